"""HTML and Markdown: all the visible text, with what lies outside the main article marked."""

import re

import lxml.etree
import lxml.html
from lxml.html import HtmlElement
from markdown_it import MarkdownIt

from research_agent.core.outcomes import CallFailed
from research_agent.core.sources import Hit
from research_agent.core.text.urls import resolve
from research_agent.core.text.words import estimate_tokens, one_line, shorten, squeeze
from research_agent.documents.blocks import Block, Document
from research_agent.documents.builder import MAX_LINKS
from research_agent.documents.html.outline import inline_text, is_bold, outline
from research_agent.documents.html.visibility import drop_invisible
from research_agent.documents.inline import lowered, raised

FRONT_MATTER = re.compile(r"\A---\n(\w[\w-]*:.*?)\n---\n", re.DOTALL)
# In Markdown, "a <script> tag" and "checkout <branch>" are words.
NOT_FORMATTING = re.compile(
    r"<(?!!--|/?(?:a|b|br|center|code|d[dlt]|details|div|em|h[1-6r]|i|img|kbd|li|[ou]l|p|picture|pre|source|span|strong"
    r"|del|ins|s|section|su[bp]|summary|t[dhr]|table|tbody|thead)[\s/>])"
)
# lxml parses control characters, but refuses to move a text that holds one.
CONTROL_BYTES = bytes([*range(9), 11, 12, *range(14, 32)])
UNPARSED = (
    re.compile(rb"\x1b\[[0-9;?]*[a-zA-Z]"),
    re.compile(rb"</(?i:html|body)\s*>"),  # a browser reads on past these, and libxml2 does not
    re.compile(rb"\xef\xbf[\xbe\xbf]"),
    re.compile(rb"&#(?:[xX]0*(?:1[0-9a-fA-F]|[1-8bcefBCEF])|0*(?:[1-8]|1[124-9]|2\d|3[01]));(?:\[[0-9;?]*[a-zA-Z])?"),
)
REFRESH_ORDER = "string(//meta[translate(@http-equiv, 'REFSH', 'refsh')='refresh'][not(ancestor::noscript)]/@content)"
MAX_DEPTH = 2048  # libxml2's
MAX_ARTICLE_SEARCH_CHARS = 2_000_000  # beyond this, trafilatura takes seconds and hundreds of megabytes
MAX_MENU_CHARS = 500
MIN_HEADLINE_TOKENS = 8


def read_html(text: str, url: str, whole_page: bool = True) -> Document:
    """The article, date and links are most of the cost, and an index or a fragment can do without them."""
    root = parse(text)
    document = Document([], root.xpath("string(//title[not(ancestor::svg)])").strip())
    if whole_page:
        from research_agent.documents.html import dates

        document.markup = text
        document.date, document.refresh = dates.declared(root), root.xpath(REFRESH_ORDER)
    base = resolve(root.xpath("string(//base/@href)"), url) or url
    drop_invisible(root)
    if whole_page:
        document.date, document.links = document.date or dates.dateline(root), _links(root, base)
    _drop_menus(root)
    simplify(root)
    document.title = shorten(document.title or next(map(inline_text, root.iter("h1")), ""), 200)
    blocks = outline(root, marks_links=not whole_page)
    name = document.title if estimate_tokens(document.title) < MIN_HEADLINE_TOKENS else None  # it is shown as the title
    document.blocks = [block for block in blocks if (block.kind, block.text) != ("heading", name)] or blocks
    if whole_page and len(text) < MAX_ARTICLE_SEARCH_CHARS:
        _mark_asides(document.blocks, _article(root))
    return document


def read_markdown(text: str, url: str) -> Document:
    # Front matter would otherwise read as a heading.
    text = FRONT_MATTER.sub(r"```\n\1\n```\n", re.sub(r"\r\n?", "\n", text))
    return read_fragment(markdown_as_html(_without_comments(text) if "%%" in text else text), url)


def _without_comments(text: str) -> str:
    """Obsidian hides what stands between two %% outside code, or after one that is alone on its line."""
    lines = text.split("\n")
    for token in markdown_renderer().disable("inline").parse(text):
        for at in range(*token.map) if token.map and token.type in ("fence", "code_block") else ():
            lines[at] = " " * len(lines[at])
    marks = [each for each in re.finditer(r"``?[^`\n]+``?|(^%%$)|%%", "\n".join(lines), re.M) if each[0] == "%%"]
    marks = marks[:-1] if len(marks) % 2 and not marks[-1][1] else marks
    edges = [0, *(mark.end() if at % 2 else mark.start() for at, mark in enumerate(marks)), len(text)]
    return "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=False))


def read_fragment(page: str, url: str) -> Document:
    """HTML that is all main text, with its links."""
    document = read_html(page, url, whole_page=False)
    document.links = _links(parse(page), url)
    return document


def markdown_as_html(text: str) -> str:
    return str(markdown_renderer().render(text))


def markdown_renderer() -> MarkdownIt:
    markdown = MarkdownIt("commonmark", {"maxNesting": 200}).enable(["table", "strikethrough"])
    for kind in ("html_inline", "html_block"):
        markdown.add_render_rule(kind, lambda _, tokens, at, *rest: NOT_FORMATTING.sub("&lt;", tokens[at].content))
    return markdown


def parse(text: str) -> HtmlElement:
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    parser.set_element_class_lookup(lxml.etree.ElementDefaultClassLookup(HtmlElement))  # lxml.html's own is in Python
    data = text.encode(errors="replace").replace(b"\f", b" ")
    for code in UNPARSED:
        data = code.sub(b"", data)
    root = lxml.html.document_fromstring(data.translate(None, CONTROL_BYTES) + b"<p></p>", parser)
    if any("Excessive depth" in error.message for error in parser.error_log):  # all that follows would be lost
        raise CallFailed("too_large", f"its tags are nested more than {MAX_DEPTH} deep")
    return root


def _article(root: HtmlElement) -> str:
    """Spoils the tree. trafilatura's time goes by the number of elements, so those that it would drop go first."""
    import trafilatura

    for menu in root.xpath("//ul[li/a][not(ancestor::article or .//p or li[text()[normalize-space()]])]"):
        menu.drop_tree()
    lxml.etree.strip_elements(root, "head", "img", "picture", "input", "link", "meta", "footer", with_tail=False)
    lxml.etree.strip_tags(root, "em", "strong", "sup", "sub", "small", "abbr", "cite", "code")
    # With any format but its default, the tree comes back without being written out as text, twice.
    found = trafilatura.bare_extraction(root, fast=True, favor_recall=True, include_comments=False, output_format="txt")
    return squeeze("".join(found.body.itertext())) if isinstance(found, trafilatura.settings.Document) else ""


def _drop_menus(root: HtmlElement) -> None:
    """A footer may state a fact, and an unclosed <nav> may hold the whole page. Only their bare links go."""
    for part in root.xpath("//nav | //footer"):
        for parent in dict.fromkeys(anchor.getparent() for anchor in part.iter("a")):
            holder = parent.getparent() if parent.tag in ("b", "strong", "em", "span") else parent
            if not any(len(text.strip()) > 2 for text in (holder.text, *(child.tail for child in holder)) if text):
                for anchor in parent.iterchildren("a"):
                    anchor.clear(keep_tail=True)
        if part.tag == "nav" and len(one_line(part.text_content())) < MAX_MENU_CHARS and not part.xpath(".//p | .//h1"):
            part.clear(keep_tail=True)


def simplify(root: HtmlElement) -> None:
    for cell in filter(is_bold, root.iter("td")):
        cell.set("bold", "")  # before the tags that tell are stripped
    for head in root.xpath("//thead[th]"):
        head.tag = "tr"
    for picture in root.xpath("//td[not(normalize-space())]//img[@alt]"):
        picture.text = shorten(picture.get("alt"), 40)  # a tick or a flag
    for wrapper in root.xpath("//dl/div"):
        wrapper.tag = "span"
    for element in root.iter("a", "span", "font"):
        marks = element.attrib
        if "noteref" in marks.get("role", marks.get("epub:type", "")) and element.getparent().tag != "sup":
            element.text = raised("", element.text or "", is_link=True)  # a style raises it
    lxml.etree.strip_tags(root, "font", "span", "b", "i")
    # Or 10<sup>3</sup> would read as 103. One that stands within another comes first.
    for _, shifted in list(lxml.etree.iterwalk(root, tag=("sup", "sub"))):
        before, text, after = _text_before(shifted), inline_text(shifted), shifted.tail or ""
        if not re.match(r"[\w)\]}]", before[-1:]) and shifted.xpath(f"ancestor::{shifted.tag}"):
            continue  # it stands on nothing, so it only repeats the outer tag
        is_link = shifted.getparent().tag == "a" or shifted.find(".//a") is not None
        shifted[:] = []
        shifted.text = raised(before, text, after, is_link) if shifted.tag == "sup" else lowered(before, text)


def _text_before(element: HtmlElement) -> str:
    previous, parent = element.getprevious(), element.getparent()
    if previous is not None:
        return str(previous.tail or previous.text_content())
    return str(parent.text or (_text_before(parent) if parent.tag in ("a", "em", "strong", "small") else ""))


def _links(root: HtmlElement, base: str) -> list[Hit]:
    """Those in running text first, since a page may have more than are kept."""
    found: dict[str, Hit] = {}
    seen = set()
    for anchor in sorted(root.iter("a"), key=lambda anchor: anchor.getparent().tag != "p"):
        href = anchor.get("href", "#")
        if href in seen or href.startswith("#") or not (label := "".join(anchor.itertext()).strip()):
            continue
        seen.add(href)
        if target := resolve(href, base):
            found.setdefault(target, Hit(url=target, title=shorten(label, 80)))
            if len(found) == MAX_LINKS:
                break
    return list(found.values())


def _mark_asides(blocks: list[Block], article: str) -> None:
    if not article:
        return
    window = 24
    pieces = {article[at : at + window] for at in range(0, len(article), window // 2)}
    for block in blocks:
        if block.kind in ("text", "item") and not block.aside:
            text = squeeze(block.text[-200:])
            if len(text) < 2 * window:
                block.aside = len(article) < 200_000 and text[-window:] not in article
            else:
                block.aside = not any(text[at : at + window] in pieces for at in range(len(text) - window))
