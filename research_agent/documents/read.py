"""Bytes to a document, by what the bytes are. This runs in a parser process, which alone imports the parsers."""

import contextlib
import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from research_agent.core.outcomes import CallFailed, Success
from research_agent.core.sources import Sentence, Source
from research_agent.core.text.urls import is_file, resolve
from research_agent.core.text.words import estimate_tokens, shorten
from research_agent.documents.blocks import Document, sentences
from research_agent.documents.builder import check_text
from research_agent.documents.identify import identify

MAX_BYTES = 30 * 2**20
MAX_FORWARDING_TOKENS = 100  # a page that says more than this is read, though it also names another to go to
MAX_NAMED_PARTS = 5
_REFRESH = re.compile(r"""\s*\d{1,2}(?:\.\d*)?\s*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)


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
    target = _refresh_target(document.refresh or refresh_header, url)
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
        raise CallFailed(
            "unreadable", f"it is damaged; save or fetch it again ({type(error).__name__}: {error})"
        ) from error


def no_text(document: Document) -> CallFailed:
    """The failure of a document that gave no sentence."""
    return CallFailed("empty_content", listed(document.unread) or "no text was found in it")


def listed(unread: Sequence[str]) -> str:
    named = "; ".join(shorten(part, 200) for part in unread[:MAX_NAMED_PARTS])
    return f"{named}; and {len(unread) - MAX_NAMED_PARTS} more" if len(unread) > MAX_NAMED_PARTS else named


def _refresh_target(order: str, url: str) -> str | None:
    named = _REFRESH.match(order)
    return resolve(named[1], url) if named else None


def _source(document: Document, found: tuple[Sentence, ...], url: str, digest: str) -> Success:
    if not found:
        raise no_text(document)
    source = Source(origin=url, title=document.title, date=document.date, sentences=found, digest=digest)
    name = shorten(unquote(url.rpartition("/")[2]) if is_file(url) else url, 200)
    unread = (f"Part of {name} was not read: {listed(document.unread)}.",) if document.unread else ()
    return Success(sources=(source,), links=tuple(document.links), unread=unread)


def _read(data: bytes, content_type: str, url: str, whole_page: bool) -> Document:
    (*guesses, surest), text = identify(data, content_type, url)
    given = {"data": data, "text": text, "url": url, "whole_page": whole_page}
    for guess in guesses:  # not all RDF is a feed, and JSON that was cut short still has words
        with contextlib.suppress(json.JSONDecodeError):
            if (document := guess.read(**given)).blocks:
                return document
    return surest.read(**given)
