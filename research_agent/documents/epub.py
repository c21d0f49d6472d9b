"""E-books (epub): their chapters in reading order, each read as a web page is."""

import re

from w3lib.encoding import html_to_unicode

from research_agent.core.outcomes import CallFailed
from research_agent.core.system.decoding import decode
from research_agent.documents.blocks import Document
from research_agent.documents.builder import Builder
from research_agent.documents.html.reader import read_html
from research_agent.documents.office.package import Package, beside

_SELF_CLOSED = re.compile(r"<(?!br|hr|img|link|meta)(\w+)((?:\s[^<>]*)?)/>")  # HTML would leave <title/> open
_STYLE_SHEET = re.compile(r"""<link\s[^<>]*href=["']([^"'<>]+\.css)["'][^<>]*>""")


def read_epub(data: bytes) -> Document:
    package, out = Package(data), Builder()
    main = package.xml("META-INF/container.xml").xpath("string(//@full-path)")
    book = package.xml(main)
    parts = {item.get("id"): beside(main, item.get("href", "")) for item in book.iterfind("{*}manifest/{*}item")}
    encrypted = {beside("", name) for name in package.optional("META-INF/encryption.xml").xpath("//@URI")}
    for entry in book.iterfind("{*}spine/{*}itemref"):
        part = parts.get(entry.get("idref"), "")
        if part in encrypted:
            raise CallFailed("unreadable", "it is locked by its seller (DRM); use a copy without that")
        if part in package:
            out.include(read_html(_chapter(package, part), "", whole_page=False))
        else:
            out.leave_out("a chapter is missing from the file")
    document = out.document(book.findtext(".//{*}title", ""))
    published = re.match(r"[12]\d{3}-\d\d-\d\d", book.findtext(".//{*}date", ""))
    document.date = published[0] if published else None
    return document


def _chapter(package: Package, part: str) -> str:
    """With the book's style sheets in it, since they may hide or strike out text."""

    def style(link: re.Match[str]) -> str:
        name = beside(part, link[1])
        return f"<style>{decode(package.read(name))}</style>" if name in package else ""

    text = html_to_unicode(None, package.read(part))[1]
    return _STYLE_SHEET.sub(style, _SELF_CLOSED.sub(r"<\1\2></\1>", text))
