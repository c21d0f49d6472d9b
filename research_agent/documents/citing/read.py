"""Bytes to a document that can be checked. This runs in a parser process."""

import re

from research_agent.core.check import CitingDocument
from research_agent.core.outcomes import CallFailed
from research_agent.documents.blocks import Document
from research_agent.documents.citing.marks import RESERVED, without_links
from research_agent.documents.read import damage_named, digest_of, identify, no_text

MAX_CHARS, MAX_STATEMENTS, MAX_SOURCES = 500_000, 2000, 500
MAX_MARKUP_CHARS, MAX_WORD_NODES = 5_000_000, 3_000_000


def read_citing(data: bytes, content_type: str, name: str, url: str, base: str) -> CitingDocument:
    """`base` is what its relative links start from. Raises CallFailed."""
    from research_agent.documents.citing.statements import CutDocument

    with damage_named():
        document = with_links(data, content_type, url, base)
    text = "\n".join(without_links(block.text) for block in document.blocks)
    _check_size(len(text), MAX_CHARS, "characters of text")
    # Counted roughly first, which is quick. A reference has several full stops, and is no statement.
    _check_size(len(re.findall(r"[.!?] |[。\n]", text)) // 5, MAX_STATEMENTS, "statements")
    cut = CutDocument(document.blocks, url, base)
    paragraphs, statements = tuple(cut.paragraphs()), tuple(cut.statements())
    if not statements:
        raise CallFailed("empty_content", "it has no statement") if paragraphs else no_text(document)
    _check_size(len(statements), MAX_STATEMENTS, "statements")
    _check_size(len({source for each in statements for source in each.sources}), MAX_SOURCES, "sources")
    return CitingDocument(
        name=name,
        url=url,
        digest=digest_of(data),
        paragraphs=paragraphs,
        statements=statements,
        references=tuple(cut.references()),
        unread=tuple(f"Part of {name} was not read: {part}." for part in document.unread),
    )


def _check_size(size: int, most: int, unit: str) -> None:
    if size > most:
        raise CallFailed("too_large", f"it has more than {most:,} {unit}; split it, and check each part")


def with_links(data: bytes, content_type: str, url: str, base: str) -> Document:
    from research_agent.documents.citing import markup

    formats, text = identify(data, content_type, url)
    text = re.sub(f"[\0{RESERVED}]", "", text)
    match formats[-1].name:
        case "HTML":
            _check_size(len(text), MAX_MARKUP_CHARS, "characters of HTML")
            return markup.read_markup(text, base)
        case "Markdown" | "text" as name:
            _check_size(len(text), 2 * MAX_CHARS, "characters")  # its addresses take room too
            return markup.read_markup(markup.as_html(text, is_plain=name == "text"), base)
        case "docx":
            from research_agent.documents.office.package import Package
            from research_agent.documents.office.word import read_docx

            package = Package(data, MAX_WORD_NODES)
            stored = package.xml(package.main_part()).xpath("string-length(normalize-space())")
            _check_size(int(stored) // 4, MAX_CHARS, "characters of text")  # with what is deleted, and fields' codes
            return read_docx(data, keeps_links=True)
        case "PDF":
            from research_agent.documents.citing.pdf import read_linked_pdf

            return read_linked_pdf(data)
        case name:
            raise CallFailed("unsupported_type", f"its format is {name}; save it as docx, PDF, HTML, Markdown or text")
