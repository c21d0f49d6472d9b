"""HTML, Markdown and pasted text as blocks whose text keeps its links and notes."""

import itertools
import re
from collections import defaultdict
from urllib.parse import quote, unquote, urlsplit

from lxml.html import HtmlElement

from research_agent.core.text.urls import resolve
from research_agent.core.text.words import is_unspaced, one_line
from research_agent.documents.blocks import Block, Document
from research_agent.documents.citing import marks
from research_agent.documents.citing.marks import CODE, HINT, OPEN, SPELLED, YEAR, hrefs_in, is_mark, linked
from research_agent.documents.citing.references import LIST_TITLE
from research_agent.documents.html.outline import inline_text, outline
from research_agent.documents.html.reader import FRONT_MATTER, markdown_renderer, parse, simplify
from research_agent.documents.html.visibility import drop_invisible
from research_agent.documents.plain import SHORT_LINE

MAX_NOTE_CHARS = 3000
_HOLDERS = ("li", "p", "dd", "div", "aside", "tr", "cite")
_NAMES_A_REFERENCE = re.compile(r"(?i)ref-|bib|cite")
_BACK_LINKS = re.compile(r"^(?:(?:[\^↑]|Jump up( to:)?|[a-z]\b|\[note \w+\]|\[\w{1,3}\]|\d{1,3}\.? ) ?)+|↩\S*")
_FURNITURE = "//nav[not(.//p)] | //*[@role='navigation' or contains(@class, 'mw-editsection')]"
_NUMBERED = re.compile(r"\s*(\[\d+\])(.*)", re.DOTALL)
LONGEST_WRAPPED_LINE = 130
_FOOTNOTE = re.compile(r"^ {0,3}\[\^([^\]\s]{1,40})\]:[ \t]*(.*(?:\n+(?: {4}|\t).*)*)", re.MULTILINE)
_NUMBER_DEFINED = re.compile(r"^ {0,3}\[(\d{1,3})\]:\s*<?([^\s>]+)>?", re.MULTILINE)
_LINK_BY_NUMBER = re.compile(r"(\[(?!\^|[\d ,–-]+\])[^\[\]]{1,500}\])\[(\d{1,3})\]")
_LABELLED = re.compile(r"\s*(?:[\[［【]\^?\d{1,3}[\]］】]|\d{1,3}[.)、）]|[⁰¹²³⁴-⁹]+)")
_RAISED = re.compile(r"(?<!\[)\^((?:\\ |[^\s^]){1,40})\^(?![\w{(])")  # as pandoc writes it
_BARE_URL = re.compile(r"""(?<![<"'=`])https?://[^\s<>`]*[A-Za-z0-9/]""")


def read_markup(page: str, url: str) -> Document:
    root = parse(page)
    base = resolve(root.xpath("string(//base/@href)") or url, url or None) or url
    home = urlsplit(root.xpath("string(//link[@rel='canonical']/@href)") or base).netloc
    drop_invisible(root)
    for part in root.xpath(_FURNITURE):
        part.clear(keep_tail=True)
    for quotes in list(root.iter("blockquote")):
        _list_quotes_as_references(quotes)
    notes = _link_notes(root, home)
    for anchor in root.iter("a"):
        href = anchor.get("href", "#")
        # Where a page cites in notes, as Wikipedia does, its links to its own site only explain a word.
        if not href.startswith("#") and not (notes and _is_on_site(anchor, home)) and not _is_menu(anchor, base):
            _wrap(anchor, OPEN, marks.link_end(_absolute(href, base)))
    for code in root.xpath("//code[not(ancestor::pre or ancestor::a or .//a)]"):
        _wrap(code, CODE, CODE)
    simplify(root)
    return Document([*outline(root), *notes])


def _absolute(href: str, base: str) -> str:
    address, mark, fragment = href.strip().partition("#")
    return (marks.address_of(address, base) or address) + mark + fragment


def _is_menu(anchor: HtmlElement, base: str) -> bool:
    """A heading, or an item of a few words, that only leads to another page of the same web site."""
    host, words = urlsplit(base).netloc, one_line(anchor.text_content())
    holder = next(anchor.iterancestors("li", "h1", "h2", "h3", "h4", "h5", "h6"), None)
    if not host or holder is None or urlsplit(_absolute(anchor.get("href"), base)).netloc != host:
        return False
    return one_line(holder.text_content()) == words and (holder.tag != "li" or not re.search(r"\d|(?: \S+){4}", words))


def _is_on_site(anchor: HtmlElement, home: str) -> bool:
    href = anchor.get("href", "")
    if host := re.match(r"(?:https?:)?//([^/?#]*)", href):
        return host[1] == home and bool(anchor.get("title"))
    return href.startswith("/") or "WikiLink" in anchor.get("rel", "")


def _wrap(element: HtmlElement, opening: str, closing: str) -> None:
    if len(element) == 1 and element[0].tag == "sup" and not (element.text or element[0].tail):
        element[0].tag = "span"
    for raised in element.iterancestors("sup"):
        raised.tag = "span"  # a raised text loses its markup
    element.text = opening + (element.text or "")
    if len(element):
        element[-1].tail = (element[-1].tail or "") + closing
    else:
        element.text += closing


def _link_notes(root: HtmlElement, home: str) -> list[Block]:
    """The notes that were linked to, which are taken out of the page."""
    places = {element: at for at, element in enumerate(root.iter())}
    targets = {name: each for each in places for name in (each.get("id"), each.tag == "a" and each.get("name")) if name}

    def note_of(anchor: HtmlElement) -> HtmlElement | None:
        name = unquote(anchor.get("href", "").partition("#")[2])
        is_inner = anchor.get("href", "").startswith("#") or name.startswith("cite_note")
        target = targets.get(name) if is_inner else None
        if target is None or places[target] < places[anchor]:  # a link back leads from a note to its mark
            return None
        note = next((each for each in (target, *target.iterancestors()) if each.tag in _HOLDERS), None)
        is_citation = is_mark(inline_text(anchor)) or _NAMES_A_REFERENCE.match(name)
        if note is None or not is_citation or places[note] < places[anchor] or note.xpath(".//h1 | .//h2 | .//h3"):
            return None
        return note if len(note.text_content()) < MAX_NOTE_CHARS else None

    cited = {anchor: note for anchor in root.iter("a") if (note := note_of(anchor)) is not None}
    labels = {note: f"#n{number}" for number, note in enumerate(dict.fromkeys(cited.values()), 1)}
    blocks = []
    for note, label in labels.items():
        works = [note, *(cited[inner] for inner in note.iter("a") if inner in cited)]  # a note may name a listed work
        links = "".join(linked("", href) for work in works for href in _addresses(work, home))
        words = _BACK_LINKS.sub("", one_line(inline_text(note)))
        blocks.append(Block(f"[^{label}] " + (f"{CODE}{words}{CODE}{links}" if links else words)))
    for anchor, note in cited.items():
        if is_mark(inline_text(anchor)) or re.fullmatch(rf"{YEAR}|[^()]+ {YEAR}", inline_text(anchor).strip("()[] ")):
            anchor.clear(keep_tail=True)
        _wrap(anchor, "", linked(f"[{labels[note][2:]}]", labels[note]))
        anchor.attrib.clear()
    for note in labels:
        note.clear(keep_tail=True)
    return blocks


def _addresses(note: HtmlElement, home: str) -> list[str]:
    anchors = [anchor for anchor in note.iter("a") if not anchor.get("href", "#").startswith("#")]
    hrefs = [anchor.get("href") for anchor in anchors if not _is_on_site(anchor, home)]
    untitled = [anchor.get("href") for anchor in anchors if not anchor.get("title")]
    return hrefs or list(hrefs_in(inline_text(note))) or untitled


def _list_quotes_as_references(quotes: HtmlElement) -> None:
    """This program's own list of sources has a line for each page, and under it the numbered quotes."""
    above = quotes.getprevious()
    if above is None or above.tag != "p" or not _NUMBERED.match(quotes.text_content()):
        return
    ending = ((above[-1].tail if len(above) else above.text) or "").strip()
    address = above.xpath("string((.//a)[last()])")
    rest = above.text_content().rpartition(address)[2] if address else above.text_content()
    if marks.ENDS_A_SENTENCE.search(ending) or any(mark.notes for mark in marks.take_marks(rest)[1]):
        return  # a statement, since a page's line has no full stop and no mark after its address
    hrefs = [*above.xpath(".//a/@href")[-1:], *list(hrefs_in(inline_text(above)))[-1:]]
    for line in list(quotes):
        numbered = _NUMBERED.match(one_line(inline_text(line))) if line.tag == "p" else None
        line.clear()
        if numbered:
            words = numbered[2].strip()
            entry = linked(words, f"{hrefs[0]}#{HINT}{quote(words)}") if hrefs else f"{CODE}{words}{CODE}"
            line.text = f"{numbered[1]} {entry}"
    above.tag, above.text, above[:] = "h6", f"{CODE}{inline_text(above)}{CODE}", []  # it only names the page


def as_html(text: str, is_plain: bool) -> str:
    text = FRONT_MATTER.sub("", re.sub(r"\r\n?", "\n", text))
    text = _FOOTNOTE.sub(lambda note: f"\n\\[^{note[1]}\\] {' '.join(note[2].split())}", text)
    text = _RAISED.sub(lambda found: f"<sup>{found[1]}</sup>".replace("\\ ", " "), _with_numbers_as_references(text))
    text = _BARE_URL.sub(lambda url: re.sub(r"(?<!\\)[_*~]", r"\\\g<0>", url[0]), text)
    text = re.sub(r"(?m)^([ \t]*)[•◦▪‣●][ \t]*", r"\1- ", text)
    lines = text.split("\n")
    may_be_wrapped = all(_width(line) <= LONGEST_WRAPPED_LINE or "://" in line for line in lines)
    pairs = itertools.pairwise([*lines, ""])
    parted = (line + ("\n\n" if _are_apart(line, below, is_plain, may_be_wrapped) else "\n") for line, below in pairs)
    renderer = markdown_renderer().disable("code")  # people indent prose
    renderer.validateLink = lambda url: True  # type: ignore[method-assign]  # nothing here is shown as a page
    return str(renderer.render("".join(parted)))


def _with_numbers_as_references(text: str) -> str:
    """Markdown would read [1][2] as one link, and would take the first [1] of a chat for that of every answer."""
    defined = defaultdict(list)
    for definition in _NUMBER_DEFINED.finditer(text):
        defined[definition[1]].append(definition)

    def in_line(link: re.Match[str]) -> str:
        found = defined.get(link[2])
        chosen = found and next((each for each in found if each.start() > link.start()), found[-1])
        return f"{link[1]}(<{chosen[2]}>)" if chosen else link[0]

    return _NUMBER_DEFINED.sub(_as_reference, _LINK_BY_NUMBER.sub(in_line, text))


def _as_reference(definition: re.Match[str]) -> str:
    is_a_path = re.search(r"/|\.\w", definition[2]) and not SPELLED.match(definition[2])
    return f"\n[{definition[1]}] " + (f"[{definition[2]}](<{definition[2]}>)" if is_a_path else definition[2])


def _width(line: str) -> int:
    return len(line) if line.isascii() else len(line) + sum(map(is_unspaced, line))


def _are_apart(line: str, following: str, is_plain: bool, may_be_wrapped: bool) -> bool:
    """Text that is copied from a chat has a paragraph on each line, and Markdown would run those together."""
    if not line.strip() or not following.strip():
        return False
    opens_the_list = LIST_TITLE.fullmatch(following.strip(" *")) and not following.islower()
    if opens_the_list or (_LABELLED.match(following) and SPELLED.search(following)):
        return True
    is_full = may_be_wrapped and SHORT_LINE <= _width(line) <= LONGEST_WRAPPED_LINE
    is_wrapped = is_full or SPELLED.match(following.lstrip(" <"))
    opens_a_sentence = following[0].isalpha() and not following[0].islower()
    return is_plain and opens_a_sentence and not is_wrapped and not line.lstrip().startswith(("|", ">"))
