"""HTML as blocks whose text keeps its links. A link to a note is given the note's own addresses."""

import re
from urllib.parse import quote, unquote, urlsplit

from lxml.html import HtmlElement

from research_agent.core.text.urls import resolve
from research_agent.core.text.words import one_line
from research_agent.documents.blocks import Document
from research_agent.documents.citing.links import CODE, HINT, OPEN, address_of, hrefs_in, link_end, linked
from research_agent.documents.citing.marks import is_mark
from research_agent.documents.html.outline import inline_text, outline
from research_agent.documents.html.reader import parse, simplify
from research_agent.documents.html.visibility import drop_invisible

MAX_NOTE_CHARS = 3000
_HOLDERS = ("li", "p", "dd", "div", "aside", "tr", "cite")
_NAMES_A_REFERENCE = re.compile(r"(?i)ref-|bib|cite")
_FURNITURE = "//nav[not(.//p)] | //*[@role='navigation' or contains(@class, 'mw-editsection')]"
_NUMBERED = re.compile(r"\s*(\[\d+\])(.*)", re.DOTALL)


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
        if not href.startswith("#") and not (notes and _is_on_site(anchor, home)):
            _wrap(anchor, OPEN, link_end(_absolute(href, base)))
    for code in root.xpath("//code[not(ancestor::pre or ancestor::a or .//a)]"):
        _wrap(code, CODE, CODE)
    simplify(root)
    return Document(outline(root))


def _absolute(href: str, base: str) -> str:
    address, mark, fragment = href.strip().partition("#")
    return (address_of(address, base) or address) + mark + fragment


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


def _link_notes(root: HtmlElement, home: str) -> list[HtmlElement]:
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
    found = {}
    for anchor, note in cited.items():
        works = [note, *(cited[inner] for inner in note.iter("a") if inner in cited)]  # a note may name a listed work
        found[anchor] = [href for work in works for href in _addresses(work, home)]
    for anchor, hrefs in found.items():
        first, *others = hrefs or [""]
        _wrap(anchor, OPEN, link_end(first) + "".join(linked("", href) for href in others))
        anchor.set("href", "#")
    for note in cited.values():
        note.clear(keep_tail=True)
    return list(cited.values())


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
    hrefs = [*above.xpath(".//a/@href")[-1:], *list(hrefs_in(inline_text(above)))[-1:]]
    for line in list(quotes):
        numbered = _NUMBERED.match(one_line(inline_text(line))) if line.tag == "p" else None
        line.clear()
        if numbered:
            words = numbered[2].strip()
            entry = linked(words, f"{hrefs[0]}#{HINT}{quote(words)}") if hrefs else f"{CODE}{words}{CODE}"
            line.text = f"{numbered[1]} {entry}"
    above.tag = "h6"  # it names the page, and states nothing
