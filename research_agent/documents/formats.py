"""The table of formats. A reader is imported only when it is used, since most of them are slow to load."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType

from research_agent.documents.blocks import Document

_DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_PPTX = "application/vnd.openxmlformats-officedocument.presentationml.presentation"
_OPEN = "application/vnd.oasis.opendocument"


@dataclass(frozen=True)
class File:
    data: bytes
    text: str  # empty for a packed format
    url: str
    whole_page: bool


@dataclass(frozen=True)
class Format:
    name: str
    media_type: str
    suffixes: str
    read: Callable[[File], Document]
    is_packed: bool = False  # its words cannot be seen in its bytes


def _in(module: str) -> ModuleType:
    return importlib.import_module(f"research_agent.documents.{module}")


def _html(file: File) -> Document:
    document: Document = _in("html.reader").read_html(file.text, file.url, file.whole_page)
    return document


def _open_document(file: File) -> Document:
    document: Document = _in("office.open_document").read_open_document(file.data)
    return document


_FORMATS = (
    Format("HTML", "text/html", ".html .htm .xhtml", _html),
    Format("Markdown", "text/markdown", ".md .markdown", lambda f: _in("html.reader").read_markdown(f.text, f.url)),
    Format("text", "text/plain", ".txt .text .rst .adoc", lambda f: _in("plain").read_plain(f.text)),
    Format("CSV", "text/csv", ".csv .tsv", lambda f: _in("tables.csv_file").read_csv(f.text)),
    Format("JSON", "application/json", ".json .jsonl .ndjson", lambda f: _in("tables.structured").read_json(f.text)),
    Format("XML", "application/xml", ".xml", lambda f: _in("tables.structured").read_xml(f.text)),
    Format("feed", "application/rss+xml", ".rss .atom", lambda f: _in("feed").read_feed(f.text, f.url)),
    Format("ipynb", "application/x-ipynb+json", ".ipynb", lambda f: _in("notebook").read_notebook(f.text, f.url)),
    Format("PDF", "application/pdf", ".pdf", lambda f: _in("pdf").read_pdf(f.data), True),
    Format("docx", _DOCX, ".docx .docm .dotx", lambda f: _in("office.word").read_docx(f.data), True),
    Format("xlsx", _XLSX, ".xlsx .xlsm", lambda f: _in("office.xlsx").read_xlsx(f.data), True),
    Format("xls", "application/vnd.ms-excel", ".xls", lambda f: _in("office.xls").read_xls(f.data), True),
    Format("pptx", _PPTX, ".pptx .pptm .ppsx", lambda f: _in("office.slides").read_pptx(f.data), True),
    Format("odt", f"{_OPEN}.text", ".odt", _open_document, True),
    Format("ods", f"{_OPEN}.spreadsheet", ".ods", _open_document, True),
    Format("odp", f"{_OPEN}.presentation", ".odp", _open_document, True),
    Format("eml", "message/rfc822", ".eml", lambda f: _in("mail").read_email(f.data), True),
    Format("epub", "application/epub+zip", ".epub", lambda f: _in("epub").read_epub(f.data), True),
)  # fmt: skip
FORMATS = {each.name: each for each in _FORMATS}
TYPES = {suffix: each.media_type for each in _FORMATS for suffix in each.suffixes.split()}
PACKED = frozenset(each.media_type for each in _FORMATS if each.is_packed)

# Why a file with this suffix is not read, and what to do about it.
NOT_READ = {
    ".doc": "it is in Word's old format; save it as docx",
    ".ppt": "it is in PowerPoint's old format; save it as pptx",
    ".rtf": "it is in Rich Text Format; save it as docx",
    ".xlsb": "it is in Excel's binary format; save it as xlsx",
    ".msg": "it is in Outlook's own format; save it as eml",
    ".pages": "it is in the format of Pages; export it as docx",
    ".numbers": "it is in the format of Numbers; export it as xlsx",
    ".zip": "it is an archive; unpack it",
}
