"""The HTTP API, and the page's files. docs/web.md lists the routes."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import BaseRoute, Route

from research_agent.core.errors import SetupError
from research_agent.core.notices import Notice, Notify
from research_agent.core.text import shorten
from research_agent.runlog.filtering import filtered
from research_agent.runlog.statistics import statistics
from research_agent.runlog.summaries import Summary
from research_agent.servers.viewer.library import Library, batches
from research_agent.servers.viewer.live import Live
from research_agent.servers.viewer.streaming import event_stream

MAX_BODY_BYTES = 65_536
PAGE_SIZE, MAX_PAGE_SIZE = 50, 500
STATIC = Path(__file__).with_name("static")
# Not left to `mimetypes`, which on Windows may call a script plain text.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def as_json(value: Any, status: int = 200, headers: Any = None) -> Response:
    return Response(json.dumps(value), status, headers, "application/json")


def error_handlers(notify: Notify) -> dict[Any, Callable[[Request, Exception], Response]]:
    def as_error(request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return as_json({"error": error.detail}, error.status_code, error.headers)
        if isinstance(error, SetupError | ClientDisconnect):
            return as_json({"error": str(error)}, 400)
        notify(Notice(f"A request failed: {shorten(request.url.path, 100)}: {shorten(repr(error), 300)}"))
        return as_json({"error": "The server failed. Its terminal says why."}, 500)

    return dict.fromkeys((HTTPException, SetupError, ClientDisconnect, Exception), as_error)


def routes(library: Library, live: Live) -> list[BaseRoute]:
    def chosen(request: Request) -> list[Summary]:
        given = request.query_params
        status = filter(None, given.getlist("status"))
        return filtered(library.summaries(), status, *map(given.get, ("since", "until", "batch", "text")))

    def list_runs(request: Request) -> Response:
        given, runs = request.query_params, chosen(request)
        offset, limit = (
            _number(given.get("offset", "0")),
            min(_number(given.get("limit", f"{PAGE_SIZE}")), MAX_PAGE_SIZE),
        )
        return as_json(
            {
                "total": len(runs),
                "runs": [run.public() | {"name": Path(run.log).stem} for run in runs[offset : offset + limit]],
            }
        )

    def numbered(read: Callable[[str, int], Any]) -> Callable[[Request], Response]:
        return lambda request: as_json(read(request.path_params["name"], _number(request.path_params["number"])))

    async def log_of(request: Request) -> Path:
        return await run_in_threadpool(library.path, request.path_params["name"])

    async def start(request: Request) -> Response:
        question, follows = _asked(await _body(request))
        earlier = await run_in_threadpool(library.path, follows) if follows else None
        return as_json({"run_id": await live.start(question, earlier)}, 202)

    async def follow(request: Request) -> Response:
        last = request.headers.get("last-event-id") or request.query_params.get("after")
        stream = event_stream(await log_of(request), _number(last) if last else -1)
        return StreamingResponse(stream, headers={"X-Accel-Buffering": "no"}, media_type="text/event-stream")

    async def cancel(request: Request) -> Response:
        await live.cancel(request.path_params["name"])
        return as_json({"cancelled": True})

    async def recheck(request: Request) -> Response:
        return as_json({"quotes": [quote.model_dump() for quote in await live.recheck(await log_of(request))]})

    return [
        Route("/api/runs", list_runs),
        Route("/api/runs", start, methods=["POST"]),
        Route("/api/runs/{name}", lambda request: as_json(library.run(**request.path_params))),
        Route("/api/runs/{name}/events", follow),
        Route("/api/runs/{name}/sources/{number}", numbered(library.source)),
        Route("/api/runs/{name}/requests/{number}", numbered(library.request)),
        Route("/api/runs/{name}/cancel", cancel, methods=["POST"]),
        Route("/api/runs/{name}/recheck", recheck, methods=["POST"]),
        Route("/api/batches", lambda request: as_json({"batches": batches(chosen(request))})),
        Route("/api/stats", lambda request: as_json(statistics(chosen(request)))),
        _file("/", STATIC / "index.html"),
        *(_file(f"/static/{path.name}", path) for path in STATIC.iterdir() if path.suffix in MEDIA_TYPES),
    ]


def _file(address: str, path: Path) -> Route:
    return Route(address, lambda _: Response(path.read_bytes(), media_type=MEDIA_TYPES[path.suffix]))


def _number(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise SetupError(f"{text[:40]!r} is not a whole number from 0.")
    return int(text)


async def _body(request: Request) -> bytes:
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise HTTPException(415, "Send JSON, with Content-Type: application/json.")
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MAX_BODY_BYTES:
            raise HTTPException(413, f"A request may have {MAX_BODY_BYTES:,} bytes. Shorten the question.")
    return body


def _asked(body: bytes) -> tuple[str, str | None]:
    try:
        match json.loads(body):
            case {"question": str(question), **rest} if rest.keys() <= {"follows"}:
                if isinstance(follows := rest.get("follows"), str | None):
                    return question, follows
    except (ValueError, RecursionError):
        pass
    raise SetupError('Send {"question": "…"}, and "follows": "RUN" for a follow-up. All else is the server\'s to set.')
