"""Bytes to a document, by what the bytes are. This runs in a parser process, which alone imports the parsers."""

import contextlib
import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from posixpath import splitext
from urllib.parse import unquote, urlsplit

from w3lib.encoding import html_to_unicode

from research_agent.core.outcomes import CallFailed, Success
from research_agent.core.sources import Sentence, Source
from research_agent.core.system.decoding import decode
from research_agent.core.text.urls import is_file, resolve
from research_agent.core.text.words import estimate_tokens, shorten
from research_agent.documents.blocks import Document, sentences
from research_agent.documents.builder import check_text
from research_agent.documents.formats import FORMATS, NOT_READ, PACKED, TYPES, Format
from research_agent.documents.tables.columns import outlines

# Servers send these when they do not know; Windows calls a CSV file Excel's.
_VAGUE = re.compile(r"|text/plain|\w+/(x-)?(octet-stream|unknown|download|force-download)|application/vnd\.ms-excel")
_TEXT = re.compile(r"|text/.*|application/.*(json|jsonl|xml|csv|markdown|yaml|x-subrip|x-tex)")
_HTML = re.compile(r"\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)?<(!doctype html|html|head|body)\b", re.IGNORECASE | re.DOTALL)
_PDF = re.compile(rb"\W*%PDF-\d")
_FEED = re.compile(r"\s*(<[?!][^>]*>\s*)*<(\w+:)?(rss|feed|RDF)\b")
_MAIL_FIELDS = re.compile(rb"(?:[\w-]+:.*\n(?:[ \t].*\n)*){3,}")
_MAIN_PARTS = {"document": "docx", "workbook": "xlsx", "presentation": "pptx"}
_OLD_STREAMS = {"worddocument": ".doc", "powerpoint document": ".ppt"}
MAX_BYTES = 30 * 2**20
MAX_FORWARDING_TOKENS = 100  # a page that says more than this is read, though it also names another to go to
MAX_NAMED_PARTS = 5
_REFRESH = re.compile(r"""\s*\d{1,2}(?:\.\d*)?\s*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)


def identify(data: bytes, content_type: str, url: str) -> tuple[list[Format], str]:
    """The formats to try, best first, and the text of a file that is text."""
    kind, suffix = content_type.partition(";")[0].strip().lower(), splitext(urlsplit(url).path)[1].lower()
    if _VAGUE.fullmatch(kind):
        kind = TYPES.get(suffix, "text/plain" if kind == "text/plain" else "")
    if not data:
        return [FORMATS["text"]], ""
    if packed := _packed(data, kind, suffix):
        return [FORMATS[packed]], ""
    if kind not in PACKED and not _TEXT.fullmatch(kind):
        raise CallFailed("unsupported_type", NOT_READ.get(suffix, f"its type is {kind}"))
    opens_with_a_tag = data.lstrip().startswith(b"<") and (not kind or kind in PACKED)
    is_markup = kind.endswith(("html", "xml")) or _HTML.match(data[:1024].decode("latin-1")) or opens_with_a_tag
    text = html_to_unicode(content_type, data)[1] if is_markup or "charset" in content_type.lower() else decode(data)
    is_binary = len(re.findall("[\x01-\x06\x0e-\x1a]", text[:1000])) > 10 or "\0" * 4 in text[:1000]
    if kind == FORMATS["xls"].media_type and not is_binary:  # many programs export a page or a CSV under this name
        kind = "" if text.lstrip().startswith("<") else "text/csv"
    elif kind in PACKED and _HTML.match(text[:2000]):  # such as a login page in place of the file
        kind = "text/html"
    elif kind in PACKED:
        return [each for each in FORMATS.values() if each.media_type == kind], ""  # its reader says what is wrong
    if is_binary:
        raise CallFailed("unsupported_type", NOT_READ.get(suffix, "it is not text, nor in a format that is read"))
    return [FORMATS[name] for name in _text_formats(text, kind)], text


def _packed(data: bytes, kind: str, suffix: str) -> str | None:
    if data.startswith(b"PK\x03\x04"):
        return _zipped(data, suffix)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        return _compound(data, suffix)
    if data.startswith(b"{\\rtf"):
        return "rtf"
    if kind == FORMATS["mbox"].media_type:
        return "mbox"
    if kind == FORMATS["eml"].media_type or (kind in ("", "text/plain") and _is_mail(data[:20_000])):
        return "eml"
    return "PDF" if _PDF.match(data[:1024]) or (b"%PDF-" in data[:1024] and b"%%EOF" in data[-1024:]) else None


def _is_mail(head: bytes) -> bool:
    fields = _MAIL_FIELDS.match(head)
    return bool(fields and all(re.search(rb"(?im)^%b:" % name, fields[0]) for name in (b"from", b"mime-version")))


def _zipped(data: bytes, suffix: str) -> str:
    from research_agent.documents.office.package import Package

    package = Package(data)
    if "META-INF/container.xml" in package:
        return "epub"
    if "META-INF/manifest.xml" in package or "content.xml" in package:
        return "odt"  # its reader tells text from sheets and slides
    main = package.main_part()
    if main.endswith(".bin"):
        raise CallFailed("unsupported_type", NOT_READ[".xlsb"])
    if main and (name := _MAIN_PARTS.get(package.root_name(main))):
        return name
    raise CallFailed("unsupported_type", NOT_READ.get(suffix, NOT_READ[".zip"]))


def _compound(data: bytes, suffix: str) -> str:
    from research_agent.documents.office.package import locked
    from research_agent.documents.office.xls import streams

    names: set[str] = set()
    with contextlib.suppress(Exception):  # of a damaged file, the name still says what it was
        names = streams(data)
    if "encryptedpackage" in names:
        raise locked()
    if "__properties_version1.0" in names or (suffix == ".msg" and not names):
        return "msg"
    suffix = next((old for name, old in _OLD_STREAMS.items() if name in names), suffix)
    if names.isdisjoint(("workbook", "book")) and suffix in NOT_READ:
        raise CallFailed("unsupported_type", NOT_READ[suffix])
    return "xls"


def _text_formats(text: str, kind: str) -> list[str]:
    if kind.endswith("markdown"):
        return ["Markdown"]
    if named := [name for name in ("vtt", "srt", "LaTeX", "source code") if FORMATS[name].media_type == kind]:
        return [*named, "text"] if named[0] in ("vtt", "srt") else named
    if kind.endswith(("csv", "-separated-values")):
        return ["CSV"]
    start = text.lstrip()[:1]
    if "ipynb" in kind or (start == "{" and '"nbformat"' in text[:500] + text[-500:] and '"cell_type"' in text):
        return ["ipynb"]
    guesses = ["feed"] if _FEED.match(text[:2000]) else ["JSON"] if "json" in kind or start in ("{", "[") else []
    if "html" in kind or _HTML.match(text[:2000]) or (not kind and start == "<"):
        return [*guesses, "HTML"]
    return [*guesses, "XML" if kind.endswith("xml") and start == "<" else "text"]


@dataclass(frozen=True)
class Forward:
    """The page only sends its reader on."""

    url: str


def read_source(data: bytes, content_type: str, url: str) -> Success:
    document = read_document(data, content_type, url)
    return _source(document, sentences(document.blocks), url, digest_of(data))


def read_page(data: bytes, content_type: str, url: str, refresh_header: str = "") -> Success | Forward:
    """As `read_source`, for the web, where a page may not be the content that was asked for."""
    from research_agent.documents.html.walls import find_wall

    document = read_document(data, content_type, url)
    found = sentences(document.blocks)
    wall = find_wall(document.markup, document.title, found) if document.markup else None
    target = resolve(order[1], url) if (order := _REFRESH.match(document.refresh or refresh_header)) else None
    says_little = estimate_tokens("".join(s.text for s in found[:100])) < MAX_FORWARDING_TOKENS
    # A challenge forwards to the address that passes it.
    if target and target != url and says_little and not (wall and wall.reason in ("anti_bot", "login_required")):
        return Forward(target)
    if wall:
        raise wall
    return _source(document, found, url, digest_of(data) if found and found[0].page else "")


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def read_document(data: bytes, content_type: str, url: str, whole_page: bool = True) -> Document:
    with damage_named():
        document = _read(data, content_type, url, whole_page)
    check_text(sum(len(block.text) for block in document.blocks))
    return document


@contextlib.contextmanager
def damage_named() -> Iterator[None]:
    try:
        yield
    except CallFailed:
        raise
    except (RecursionError, MemoryError):
        raise CallFailed("too_large", "it is nested too deeply or needs too much memory") from None
    except Exception as error:  # each parser has its own errors for a damaged file
        raise CallFailed("unreadable", "it is damaged; save or fetch it again") from error


def no_text(document: Document) -> CallFailed:
    """The failure of a document that gave no sentence."""
    return CallFailed("empty_content", listed(document.unread) or "no text was found in it")


def listed(unread: Sequence[str]) -> str:
    named = "; ".join(shorten(part, 200) for part in unread[:MAX_NAMED_PARTS])
    return f"{named}; and {len(unread) - MAX_NAMED_PARTS} more" if len(unread) > MAX_NAMED_PARTS else named


def _source(document: Document, found: tuple[Sentence, ...], url: str, digest: str) -> Success:
    if not found:
        raise no_text(document)
    tables = outlines(document.blocks, is_own=is_file(url))
    source = Source(origin=url, title=document.title, date=document.date, sentences=found, digest=digest, tables=tables)
    name = shorten(unquote(url.rpartition("/")[2]) if is_file(url) else url, 200)
    unread = (f"Part of {name} was not read: {listed(document.unread)}.",) if document.unread else ()
    source = source.model_copy(update={"has_unread": bool(unread)})
    return Success(sources=(source,), links=tuple(document.links), unread=unread)


def _read(data: bytes, content_type: str, url: str, whole_page: bool) -> Document:
    (*guesses, surest), text = identify(data, content_type, url)
    given = {"data": data, "text": text, "url": url, "whole_page": whole_page}
    for guess in guesses:  # not all RDF is a feed, and JSON that was cut short still has words
        with contextlib.suppress(json.JSONDecodeError):
            if (document := guess.read(**given)).blocks:
                return document
    return surest.read(**given)
