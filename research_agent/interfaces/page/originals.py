"""The file or PDF behind a stored source, as it is now. It is read under the server's permissions, not the log's."""

import asyncio
import base64
from pathlib import Path
from typing import Any, NamedTuple

from starlette.exceptions import HTTPException

from research_agent.agent.review.recheck import places
from research_agent.core.outcomes import CallFailed
from research_agent.core.result import Citation
from research_agent.core.sources import Sentence, Source
from research_agent.core.text.urls import is_file, normalise
from research_agent.documents.picture import page_pictures
from research_agent.documents.read import digest_of, read_source
from research_agent.interfaces.page.library import stored_source
from research_agent.interfaces.page.uploads import Uploads
from research_agent.sources.files.folder import seconds_to_read
from research_agent.tools.reading import BrowsePage

MAX_PAGES = 2  # a sentence may run on to the next
PICTURE_SECONDS = 30


class Original(NamedTuple):
    data: bytes
    changed: bool | None  # None if the log has nothing to compare it with
    sentences: tuple[Sentence, ...] | None  # as they are now, unless it is known to be the same


async def original_file(uploads: Uploads, log: Path, number: int) -> bytes:
    source = await asyncio.to_thread(stored_source, log, number)
    if not is_file(source.origin):
        raise HTTPException(404, "This source is not a file.")
    return (await _read(source, uploads.reader())).data


async def original_place(uploads: Uploads, log: Path, number: int, sentence: int) -> dict[str, Any]:
    """Where a sentence stands now. The stored marks are drawn only on the very file that they were taken from."""
    source, reader = await asyncio.to_thread(stored_source, log, number), uploads.reader()
    if not 1 <= sentence <= len(source.sentences):
        raise HTTPException(404, f"The source has no sentence {sentence}.")
    stored = source.sentences[sentence - 1]
    if not (stored.page or is_file(source.origin)):
        raise HTTPException(404, "This source is neither a file nor a PDF.")
    original = await _read(source, reader)
    now = stored if original.sentences is None else _found_again(stored, original.sentences)
    boxes, page = (now.boxes, now.page) if now else ((), stored.page)
    numbers = list(dict.fromkeys(filter(None, [page, *(box[0] for box in boxes)])))[:MAX_PAGES]
    size, pictures = None, dict[int, bytes]()
    if numbers:
        try:
            size, pictures = await reader.parsers.run(PICTURE_SECONDS, page_pictures, original.data, numbers)
        except CallFailed as failure:
            raise _refusal(failure, source) from None
    pages = [
        {"page": at, "boxes": [box[1:] for box in boxes if box[0] == at], "png": base64.b64encode(png).decode()}
        for at, png in pictures.items()
    ]
    return {"changed": original.changed, "found": now is not None, "page_count": size, "pages": pages}


async def _read(source: Source, reader: BrowsePage) -> Original:
    url = normalise(source.origin) or ""
    try:
        if folder := reader.folder_of(url) if is_file(url) else None:
            data, kind, path = await asyncio.to_thread(folder.read, url)
        elif url:
            reply = await reader.pages.fetch(url)
            data, kind = reply.body, reply.content_type
        else:
            raise CallFailed("not_found", "it has no address")
        if source.digest == await asyncio.to_thread(digest_of, data):
            return Original(data, False, None)
        [now] = (await reader.parsers.run(seconds_to_read(kind), read_source, data, kind, url)).sources
        if folder:
            folder.screen(path, "\n".join(each.text for each in now.sentences))
    except CallFailed as failure:
        raise _refusal(failure, source) from None
    return Original(data, True if source.digest else None, now.sentences)


def _found_again(stored: Sentence, sentences: tuple[Sentence, ...]) -> Sentence | None:
    """Of several, the one under the same heading, and then the nearest."""
    cited = Citation(url="", title="", quote=stored.quote, is_code=stored.kind == "code")
    return min(
        (sentences[at] for at in places(cited, sentences)),
        key=lambda each: (each.heading != stored.heading, abs((each.page or 0) - (stored.page or 0))),
        default=None,
    )


def _refusal(failure: CallFailed, source: Source) -> HTTPException:
    status = {"not_allowed": 403, "blocked_address": 403, "not_found": 404}.get(failure.reason, 409)
    kind = "file" if is_file(source.origin) else "PDF"
    return HTTPException(status, f"This server cannot open the {kind} as it is now: {failure.detail}.")
