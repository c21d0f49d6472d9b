"""The date that a page states for itself.

Given the whole page, htmldate would also take one from its URL, an image's name or the prose. So it gets only the parts
that are marked as the page's date.
"""

import contextlib
import json
import re
from html import escape

import htmldate
from lxml.html import HtmlElement

_META = re.compile(
    r"(?:article:|og:|dc\.|dcterms\.|citation_|sailthru\.|parsely-)?(?:"
    r"(published_time|pub(?:lish|lication)?[-_]?date|date[._]?(?:published|issued)?|issued|created)"
    r"|modified(?:_time)?|updated_time|datemodified)",
    re.IGNORECASE,
)
_DATELINE = re.compile(
    r"(?<![a-z])(?:pub|post|entry|article)?(?:date|datum|published|posted|byline|dateline|time|timestamp)(?![a-z])"
)
_LABELLED = re.compile(
    r"\W*(?:(?:first |originally )?published|posted|(?:last )?updated|stand|veröffentlicht|publié|publicado"
    r"|发布时间|发布日期|更新时间|公開日|更新日|(?:기사)?입력)(?: on| am| le| el)?[\s:：\[]+\w+\W*\d",
    re.IGNORECASE,
)
_CJK_DATE = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
_AMBIGUOUS = re.compile(r"(?<![\d/-])(0?[1-9]|1[0-2])[/-](?!\1[/-])(0?[1-9]|1[0-2])[/-]\d{4}")  # 03/04/2024
_NEARBY_OTHER = re.compile(r"related|sidebar|widget|teaser|event|footer|birth|expir|deadline|release|today|current")
_COMMENTS = re.compile(r"(?<!\S)(?:comment|review)")
MAX_DATELINE_CHARS = 120
MAX_CHARS_BESIDE = 40


def declared(root: HtmlElement) -> str | None:
    """From its metadata: when it was published, or else when it was changed."""
    published, changed = list[str](), list[str]()
    for meta in root.iter("meta"):
        if named := _META.fullmatch(meta.get("property") or meta.get("name") or meta.get("itemprop") or ""):
            (published if named[1] else changed).append(meta.get("content", ""))
    for script in root.xpath("//script[@type='application/ld+json']/text()"):
        with contextlib.suppress(ValueError, AttributeError, TypeError):
            data = json.loads(script, strict=False)
            for thing in data if isinstance(data, list) else data.get("@graph", [data]):
                if not re.search("Review$|Comment|Book|Movie|Music", str(thing.get("@type"))):
                    published.append(str(thing.get("datePublished", "")))
                    changed.append(str(thing.get("dateModified", "")))
    return next(filter(None, map(_read, [*published, *changed])), None)


def dateline(root: HtmlElement) -> str | None:
    """From the first visible line that is marked as its date."""
    return _read(next(filter(None, map(_marked_text, root.iter("time", "abbr", "span", "p", "div", "li"))), ""))


def _read(text: str) -> str | None:
    if not text or _AMBIGUOUS.search(text):
        return None
    page = '<html><body><p class="date">{}</p></body></html>'.format(escape(_CJK_DATE.sub(r" \1-\2-\3 ", text)))
    return htmldate.find_date(page, extensive_search=False, original_date=True, min_date="1900-01-01")


def _marked_text(element: HtmlElement) -> str:
    if not (_LABELLED.match(element.text or "") or _DATELINE.search(_marks(element)) or _stands_apart(element)):
        return ""
    exact = element.get("datetime") or element.get("content") or (element.tag == "abbr" and element.get("title"))
    text = " ".join((exact or element.text_content()).split())
    return text if len(text) <= MAX_DATELINE_CHARS and re.search(r"\d{4}", text) and _is_the_pages_own(element) else ""


def _stands_apart(element: HtmlElement) -> bool:
    """A <time> that is not part of a sentence."""
    if element.tag != "time":
        return False
    before, after = element.getparent().text or "", (element.tail or "").strip()
    return len(before.strip() + after) < MAX_CHARS_BESIDE and not re.search(r"\w[.。]$", after)


def _is_the_pages_own(element: HtmlElement) -> bool:
    chain = [above for above in (element, *element.iterancestors()) if above.tag not in ("body", "html")]
    tags = {above.tag for above in chain}
    is_masthead = "header" in tags and tags.isdisjoint(("article", "main")) and element.xpath("//article | //main")
    return not (
        is_masthead
        or not tags.isdisjoint(("aside", "nav"))
        or any(_COMMENTS.search(_marks(above)) for above in chain)
        or any(above.tag == "td" or _NEARBY_OTHER.search(_marks(above)) for above in chain[:4])
    )


def _marks(element: HtmlElement) -> str:
    """With "publishDate" as two words."""
    marks = f"{element.get('class', '')} {element.get('id', '')} {element.get('itemprop', '')}"
    return marks if marks == marks.lower() else re.sub(r"(?<=[a-z])(?=[A-Z])", " ", marks).lower()
