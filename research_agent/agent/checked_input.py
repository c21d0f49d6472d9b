"""Opens the document of a check, and fits the budgets to it."""

import asyncio
import contextlib
import dataclasses
import os
import re
from pathlib import Path

from research_agent.agent.resume import unset_budgets
from research_agent.config.settings import Settings
from research_agent.core.check import CitingDocument
from research_agent.core.errors import SetupError
from research_agent.core.outcomes import CallFailed
from research_agent.core.text import urls
from research_agent.core.text.words import one_line, shorten
from research_agent.documents.citing.read import read_citing
from research_agent.documents.parsers import shared_parsers
from research_agent.documents.read import MAX_BYTES
from research_agent.researching.check.works import with_dois_listed
from research_agent.sources.files.folder import FILE_SECONDS, file_url
from research_agent.tools.standard import build_reader

# For two looks by a small model on a slow machine. A standard model uses about a tenth of either.
TOKENS_EACH, SECONDS_EACH = 5000, 30


async def open_document(place: str | os.PathLike[str], settings: Settings) -> CitingDocument:
    """Of a file or a URL. Raises SetupError."""
    if isinstance(place, str) and re.match("(?i)https?://", place):
        if not (url := urls.normalise(place)):
            raise SetupError("The document's URL cannot be read. Check its spelling.")
        return await _fetched(url, settings)
    path = Path(os.path.expanduser(place))
    try:
        data = await asyncio.to_thread(_head, path)
    except (OSError, ValueError) as error:
        why = getattr(error, "strerror", None) or error
        raise SetupError(f"Cannot read {shorten(str(path), 200)}: {why}. Name a file or a URL.") from None
    url = file_url(Path(os.path.abspath(path)))
    return await _parsed(data, "", path.name, url, url)


async def given_document(content: str | bytes, name: str = "the text") -> CitingDocument:
    """Of what was pasted, piped or uploaded. The ending of `name` may tell its format. Raises SetupError."""
    is_text = isinstance(content, str)
    data = content.encode(errors="replace") if isinstance(content, str) else content
    kind = {".md": "text/markdown", ".html": "text/html", ".htm": "text/html"}.get(Path(name).suffix, "text/plain")
    return await _parsed(data, f"{kind}; charset=utf-8" if is_text else kind, name, "", file_url(Path.cwd()) + "/")


def fitted(settings: Settings, document: CitingDocument) -> Settings:
    """A budget that the user has not set grows with the document."""
    count = sum(bool(each.sources or each.references or settings.docs) for each in document.statements)
    more = {"max_tokens": TOKENS_EACH * count, "max_seconds": SECONDS_EACH * (count + len(document.references))}
    return dataclasses.replace(settings, **{key: getattr(settings, key) + more[key] for key in unset_budgets(settings)})


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


async def _fetched(url: str, settings: Settings) -> CitingDocument:
    with contextlib.ExitStack() as stack:
        reader, _ = build_reader(dataclasses.replace(settings, no_cache=True), stack)
        try:
            reply = await reader.pages.fetch(url)
        except CallFailed as failure:
            why = f"{failure.reason} ({failure.detail})"
            raise SetupError(f"Cannot read {url}: {why}. Save the page, and check that file.") from None
    return await _parsed(reply.body, reply.content_type, url, reply.url, reply.url)


async def _parsed(data: bytes, kind: str, name: str, url: str, base: str) -> CitingDocument:
    name = one_line(name)
    if len(data) > MAX_BYTES:
        raise SetupError(f"Cannot check {name}: it is larger than {MAX_BYTES // 2**20} MB; split it.")
    try:
        with shared_parsers as parsers:
            return with_dois_listed(await parsers.run(FILE_SECONDS, read_citing, data, kind, name, url, base))
    except CallFailed as failure:
        raise SetupError(f"Cannot check {name}: {failure.detail}.") from None
