"""The HTTP API, and the page's files. docs/web.md lists the routes."""

import functools
import inspect
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from research_agent.core.errors import SetupError
from research_agent.core.notices import Notice, Notify
from research_agent.core.text.words import shorten
from research_agent.documents.read import MAX_BYTES
from research_agent.interfaces.page.grid import batches, grid
from research_agent.interfaces.page.library import Library, event_stream, listed, model_request, source_view
from research_agent.interfaces.page.live import Live
from research_agent.interfaces.page.originals import original_file, original_place
from research_agent.output.logs.listing import Summary, filtered, newest_first, statistics
from research_agent.output.render.wording import PLAIN

MAX_JSON_BYTES = 65_536
PAGE_SIZE, MAX_PAGE_SIZE, MAX_NAMED = 50, 500, 10
STATIC = Path(__file__).with_name("static")
# Not left to `mimetypes`, which on Windows may call a script plain text.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def routes(library: Library, live: Live) -> list[Route]:
    lists, uploads, route = Lists(library), live.uploads, functools.partial(_route, library)
    files = {f"/static/{path.name}": path for path in STATIC.iterdir() if path.suffix in MEDIA_TYPES}
    plain_words = f"export const PLAIN = {json.dumps(PLAIN)};"
    return [
        route("GET /defaults", live.defaults),
        route("GET /runs", lists.runs),
        route("GET /stats", lists.stats),
        route("GET /batches", lists.batches),
        route("GET /batches/grid", lists.grid),
        route("POST /runs", live.start, 202),
        route("POST /checks", live.check, 202),
        route("GET /runs/{log}", library.run),
        route("GET /runs/{log}/export", live.export),
        route("GET /runs/{log}/events", _follow),
        route("GET /runs/{log}/steps", live.steps),
        route("GET /runs/{log}/sources/{number}", source_view),
        route("GET /runs/{log}/sources/{number}/place", functools.partial(original_place, uploads)),
        route("GET /runs/{log}/sources/{number}/file", functools.partial(original_file, uploads)),
        route("GET /runs/{log}/requests/{number}", model_request),
        route("POST /runs/{log}/again", live.again, 202),
        route("POST /runs/{log}/resume", live.resume, 202),
        route("POST /runs/{log}/recheck", live.recheck),
        route("POST /runs/{run_id}/reply", live.reply),
        route("POST /runs/{run_id}/cancel", live.cancel),
        route("GET /uploads", uploads.listing),
        route("POST /uploads", uploads.add, 201),
        route("DELETE /uploads/{name}", uploads.delete),
        Route("/static/plain.js", lambda _: Response(plain_words, media_type=MEDIA_TYPES[".js"])),
        *(_file(address, path) for address, path in (files | {"/": STATIC / "index.html"}).items()),
    ]


def _route(library: Library, line: str, handler: Callable[..., Any], status: int = 200) -> Route:
    """A handler that is not async runs in a thread. It gives a file's bytes, a response, or what is sent as JSON."""
    (method, address), parameters = line.split(), inspect.signature(handler).parameters.values()

    async def respond(request: Request) -> Response:
        given = [await _argument(each, request, library) for each in parameters]
        is_async = inspect.iscoroutinefunction(handler)
        found = await (handler(*given) if is_async else run_in_threadpool(handler, *given))
        if isinstance(found, bytes):  # never under its own type: a page of HTML would run as this one
            return Response(found, status, {"Content-Disposition": "attachment"}, "application/octet-stream")
        return found if isinstance(found, Response) else as_json(found, status)

    return Route(f"/api{address}", respond, methods=[method])


async def _argument(parameter: inspect.Parameter, request: Request, library: Library) -> Any:
    """Four names have a meaning of their own. Any other is taken from the address or its query."""
    match parameter.name:
        case "request":
            return request
        case "log":
            return await run_in_threadpool(library.path, request.path_params["log"])
        case "data":
            too_long = f"A file may have {MAX_BYTES // 2**20} MB. Split it."
            return await _body(request, "application/octet-stream", MAX_BYTES, too_long)
        case "body":
            return await _json_body(request)
    default = "" if parameter.default is parameter.empty else str(parameter.default)
    text = request.path_params.get(parameter.name, request.query_params.get(parameter.name, default))
    if parameter.annotation is int:
        return _whole_number(text)
    return text == "true" if parameter.annotation is bool else text


class Lists:
    def __init__(self, library: Library) -> None:
        self._library = library

    def runs(self, request: Request, offset: int = 0, limit: int = PAGE_SIZE) -> dict[str, Any]:
        chosen, _, damaged = self._filtered(request)
        replaced, shown = sum(run.replaced for run in chosen), chosen[_page(offset, limit)]
        return {"total": len(chosen), "replaced": replaced, "runs": list(map(listed, shown)), **damaged}

    def stats(self, request: Request) -> dict[str, Any]:
        chosen, _, damaged = self._filtered(request)
        return statistics(chosen) | damaged

    def batches(self, request: Request) -> dict[str, Any]:
        chosen, every, damaged = self._filtered(request)
        return {"batches": batches(chosen, newest_first(every)), **damaged}

    def grid(self, batch: str, status: str, text: str, offset: int = 0, limit: int = PAGE_SIZE) -> dict[str, Any]:
        if not (own := [run for run in newest_first(self._library.scan()[0]) if run.batch_id == batch]):
            raise HTTPException(404, f"There is no batch {batch[:200]!r}.")
        return grid(own, _page(offset, limit), status, text)

    def _filtered(self, request: Request) -> tuple[list[Summary], list[Summary], dict[str, Any]]:
        """The runs that pass the filters, all runs, and what a reply says of the files that are no run's log."""
        given, (every, damaged) = request.query_params, self._library.scan()
        status = filter(None, given.getlist("status"))
        chosen = filtered(every, status, *map(given.get, ("since", "until", "batch", "text")))
        return chosen, every, {"damaged": {"count": len(damaged), "names": damaged[:MAX_NAMED]}} if damaged else {}


def _follow(request: Request, log: Path, after: str) -> Response:
    last = request.headers.get("last-event-id") or after
    stream = event_stream(log, _whole_number(last) if last else -1)
    return StreamingResponse(stream, headers={"X-Accel-Buffering": "no"}, media_type="text/event-stream")


def as_json(value: Any, status: int = 200, headers: Any = None) -> Response:
    return Response(json.dumps(value), status, headers, "application/json")


def _whole_number(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise SetupError(f"{text[:40]!r} is not a whole number from 0.")
    return int(text)


async def _json_body(request: Request) -> Any:
    too_long = f"A request may have {MAX_JSON_BYTES:,} bytes. Shorten the question."
    try:
        return json.loads(await _body(request, "application/json", MAX_JSON_BYTES, too_long))
    except (ValueError, RecursionError):
        return None


async def _body(request: Request, media_type: str, most: int, too_long: str) -> bytes:
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != media_type:
        raise HTTPException(415, f"Send it with Content-Type: {media_type}.")
    if int(request.headers.get("content-length", 0)) > most:
        raise HTTPException(413, too_long)
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise HTTPException(413, too_long)
    return bytes(body)


def error_handlers(notify: Notify) -> dict[Any, Callable[[Request, Exception], Response]]:
    def as_error(request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return as_json({"error": error.detail}, error.status_code, error.headers)
        if isinstance(error, SetupError | ClientDisconnect):
            return as_json({"error": str(error)}, 400)
        notify(Notice(f"A request failed: {shorten(request.url.path, 100)}: {shorten(repr(error), 300)}"))
        return as_json({"error": "The server failed. Its terminal says why."}, 500)

    return dict.fromkeys((HTTPException, SetupError, ClientDisconnect, Exception), as_error)


def _page(offset: int, limit: int) -> slice:
    return slice(offset, offset + min(limit, MAX_PAGE_SIZE))


def _file(address: str, path: Path) -> Route:
    return Route(address, lambda _: Response(path.read_bytes(), media_type=MEDIA_TYPES[path.suffix]))
