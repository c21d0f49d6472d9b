"""The table of formats. A reader is imported only when it is used, since most of them are slow to load."""

import pkgutil
from dataclasses import dataclass

from research_agent.documents.blocks import Document

_OFFICE = "application/vnd.openxmlformats-officedocument"
_OPEN = "application/vnd.oasis.opendocument"
_CODE = """.py .js .mjs .jsx .ts .tsx .java .kt .scala .c .h .cc .cpp .hpp .cs .go .rs .swift .rb .php .pl .lua .r .jl
.sql .sh .ps1"""


@dataclass(frozen=True)
class Format:
    name: str
    media_type: str
    suffixes: str
    reader: str  # its module and its name
    takes: str = "data"  # the reader's arguments; one that takes text is for words that can be seen in the bytes

    def read(self, **given: object) -> Document:
        reader = pkgutil.resolve_name(f"research_agent.documents.{self.reader}")
        document: Document = reader(*(given[name] for name in self.takes.split()))
        return document


_FORMATS = (
    Format("HTML", "text/html", ".html .htm .xhtml", "html.reader:read_html", "text url whole_page"),
    Format("Markdown", "text/markdown", ".md .markdown", "html.reader:read_markdown", "text url"),
    Format("text", "text/plain", ".txt .text .rst .adoc", "plain:read_plain", "text"),
    Format("CSV", "text/csv", ".csv .tsv", "tables.delimited:read_csv", "text"),
    Format("JSON", "application/json", ".json .jsonl .ndjson", "tables.records:read_json", "text"),
    Format("XML", "application/xml", ".xml", "tables.records:read_xml", "text"),
    Format("feed", "application/rss+xml", ".rss .atom", "feed:read_feed", "text url"),
    Format("ipynb", "application/x-ipynb+json", ".ipynb", "notebook:read_notebook", "text url"),
    Format("PDF", "application/pdf", ".pdf", "pdf.reader:read_pdf"),
    Format("docx", f"{_OFFICE}.wordprocessingml.document", ".docx .docm .dotx", "office.word:read_docx"),
    Format("xlsx", f"{_OFFICE}.spreadsheetml.sheet", ".xlsx .xlsm", "office.xlsx:read_xlsx"),
    Format("xls", "application/vnd.ms-excel", ".xls", "office.xls:read_xls"),
    Format("pptx", f"{_OFFICE}.presentationml.presentation", ".pptx .pptm .ppsx", "office.slides:read_pptx"),
    Format("odt", f"{_OPEN}.text", ".odt", "office.open_document:read_open_document"),
    Format("ods", f"{_OPEN}.spreadsheet", ".ods", "office.open_document:read_open_document"),
    Format("odp", f"{_OPEN}.presentation", ".odp", "office.open_document:read_open_document"),
    Format("eml", "message/rfc822", ".eml", "mail:read_email"),
    Format("mbox", "application/mbox", ".mbox", "mail:read_mailbox"),
    Format("msg", "application/vnd.ms-outlook", ".msg", "mail:read_outlook"),
    Format("rtf", "application/rtf", ".rtf", "rich_text:read_rtf"),
    Format("vtt", "text/vtt", ".vtt", "transcript:read_transcript", "text"),
    Format("srt", "application/x-subrip", ".srt", "transcript:read_transcript", "text"),
    Format("LaTeX", "application/x-tex", ".tex .latex", "latex:read_latex", "text url"),
    Format("source code", "text/x-source-code", _CODE, "plain:read_code", "text"),
    Format("epub", "application/epub+zip", ".epub", "epub:read_epub"),
)
FORMATS = {each.name: each for each in _FORMATS}
TYPES = {suffix: each.media_type for each in _FORMATS for suffix in each.suffixes.split()}
CODE = frozenset(_CODE.split())
PACKED = frozenset(each.media_type for each in _FORMATS if each.takes == "data")

# Why a file with this suffix is not read, and what to do about it.
NOT_READ = {
    ".doc": "it is in Word's old format; save it as docx",
    ".ppt": "it is in PowerPoint's old format; save it as pptx",
    ".xlsb": "it is in Excel's binary format; save it as xlsx",
    ".pages": "it is in the format of Pages; export it as docx",
    ".numbers": "it is in the format of Numbers; export it as xlsx",
    ".zip": "it is an archive; unpack it",
}
