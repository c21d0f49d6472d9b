"""The date that a page states for itself."""

import re
from html import escape

import htmldate
import lxml.html
from lxml.html import HtmlElement

_NAMES_A_DATE = re.compile(r"date|time|publi|created|issued|modified|updated", re.IGNORECASE)
_DATELINE = re.compile(
    r"(?<![a-z])(?:pub|post|entry|article)?(?:date|datum|published|posted|byline|dateline|pubtime|time|timestamp)(?![a-z])"
)
_LABELLED = re.compile(
    r"\W*(?:(?:first |originally )?published|posted|(?:last )?updated|stand|veröffentlicht|publié|publicado"
    r"|发布时间|发布日期|更新时间|公開日|更新日|(?:기사)?입력)(?: on| am| le| el)?[\s:：\[]+\w+\W*\d",
    re.IGNORECASE,
)
_CJK_DATE = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
_ELSEWHERE = re.compile(r"comment|related|sidebar|widget|teaser|event|footer|birth")
MAX_DATELINE_CHARS = 120


def stated_date(root: HtmlElement) -> str | None:
    """Given the whole page, htmldate would also take a date from its URL, an image's name or the prose."""
    parts = [
        f'<meta name="date" property="{escape(name)}" content="{escape(content)}">'
        if "publi" in name.lower()
        else lxml.html.tostring(meta, encoding=str, with_tail=False)
        for meta in root.iter("meta")
        if _NAMES_A_DATE.search(name := meta.get("property") or meta.get("name") or meta.get("itemprop") or "")
        and (content := meta.get("content"))
    ]
    scripts = root.xpath("//script[@type='application/ld+json']")
    parts += [lxml.html.tostring(script, encoding=str, with_tail=False) for script in scripts]
    datelines = filter(None, map(_dateline, root.iter("time", "abbr", "span", "p", "div", "li")))
    return _find("".join(parts)) or _find(next((f'<p class="date">{escape(text)}</p>' for text in datelines), ""))


def _find(markup: str) -> str | None:
    page = f"<html><head></head><body>{markup}</body></html>"
    return htmldate.find_date(page, extensive_search=False, original_date=True) if markup else None


def _dateline(element: HtmlElement) -> str:
    """The element's text, if it is marked as the page's own date."""
    stands_apart = element.tag == "time" and len((element.getparent().text or "") + (element.tail or "").strip()) < 20
    if not (stands_apart or _LABELLED.match(element.text or "") or _DATELINE.search(_marks(element))):
        return ""
    exact = element.get("datetime") or element.get("content") or (element.tag == "abbr" and element.get("title"))
    text = _CJK_DATE.sub(r" \1-\2-\3 ", " ".join((exact or element.text_content()).split()))
    if len(text) > MAX_DATELINE_CHARS or not re.search(r"\d{4}", text):
        return ""
    is_elsewhere = any(
        above.tag in ("aside", "nav", "td") or _ELSEWHERE.search(_marks(above))
        for above in [element, *element.iterancestors()][:4]
    )
    return "" if is_elsewhere else text


def _marks(element: HtmlElement) -> str:
    """With "publishDate" as two words."""
    marks = " ".join(element.get(name, "") for name in ("class", "id", "itemprop"))
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", marks).lower()
