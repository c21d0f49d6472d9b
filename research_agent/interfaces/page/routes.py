"""The HTTP API, and the page's files. docs/web.md lists the routes."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import BaseRoute, Route

from research_agent.agent.checked_input import given_document
from research_agent.core.errors import SetupError
from research_agent.core.notices import Notice, Notify
from research_agent.core.sources import Source
from research_agent.core.text.words import shorten
from research_agent.documents.read import MAX_BYTES
from research_agent.interfaces.page.grid import batches, grid
from research_agent.interfaces.page.library import Library, Scan, kept_state, listed
from research_agent.interfaces.page.live import Live
from research_agent.interfaces.page.originals import original_file, original_place
from research_agent.interfaces.page.run_view import source_view
from research_agent.interfaces.page.streaming import event_stream, steps
from research_agent.interfaces.page.uploads import MAX_NAME_BYTES, file_name
from research_agent.interfaces.page.waiting import Waiting
from research_agent.output.logs.listing import Summary, filtered, newest_first, statistics
from research_agent.output.logs.reader import logged_state
from research_agent.output.render.formats import FORMATS, exported
from research_agent.output.render.wording import PLAIN

MAX_JSON_BYTES = 65_536
_ASKED: Mapping[str, Any] = {"question": str, "follows": str | None, "depth": str | None} | dict.fromkeys(
    ("uploads", "attended", "edit_plan"), bool
)
PAGE_SIZE, MAX_PAGE_SIZE = 50, 500
STATIC = Path(__file__).with_name("static")
# Not left to `mimetypes`, which on Windows may call a script plain text.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def as_json(value: Any, status: int = 200, headers: Any = None) -> Response:
    return Response(json.dumps(value), status, headers, "application/json")


def whole_number(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise SetupError(f"{text[:40]!r} is not a whole number from 0.")
    return int(text)


async def file_body(request: Request, most: int) -> bytes:
    return await _body(request, "application/octet-stream", most, f"A file may have {most // 2**20} MB. Split it.")


async def json_body(request: Request) -> Any:
    too_long = f"A request may have {MAX_JSON_BYTES:,} bytes. Shorten the question."
    try:
        return json.loads(await _body(request, "application/json", MAX_JSON_BYTES, too_long))
    except (ValueError, RecursionError):
        return None


async def asked(request: Request) -> dict[str, Any]:
    given = await json_body(request)
    if isinstance(given, dict) and "question" in given and all(isinstance(given[k], _ASKED.get(k, ())) for k in given):
        return given
    raise SetupError(
        'Send {"question": "…"}, and if you need them "follows": "RUN", "depth": "quick" and "uploads": true. '
        "All else is the server's to set."
    )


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


def routes(library: Library, live: Live) -> list[BaseRoute]:
    return [
        *_lists(library),
        *_reading(library, live),
        *_running(library, live),
        *_uploading(live),
        Route(
            "/static/plain.js",
            lambda _: Response(f"export const PLAIN = {json.dumps(PLAIN)};", media_type=MEDIA_TYPES[".js"]),
        ),
        _file("/", STATIC / "index.html"),
        *(_file(f"/static/{path.name}", path) for path in STATIC.iterdir() if path.suffix in MEDIA_TYPES),
    ]


def _lists(library: Library) -> list[Route]:
    def listing(address: str, body: Callable[[Request, list[Summary], Scan], dict[str, Any]]) -> Route:
        def respond(request: Request) -> Response:
            given, scan = request.query_params, library.scan()
            status = filter(None, given.getlist("status"))
            chosen = filtered(scan.runs, status, *map(given.get, ("since", "until", "batch", "text")))
            return as_json(body(request, chosen, scan) | ({"damaged": scan.damaged} if scan.damaged["count"] else {}))

        return Route(address, respond)

    def runs(request: Request, chosen: list[Summary], _: Scan) -> dict[str, Any]:
        replaced = sum(run.replaced for run in chosen)
        return {"total": len(chosen), "replaced": replaced, "runs": list(map(listed, chosen[_page(request)]))}

    def rows(request: Request) -> Response:
        wanted = (given := request.query_params).get("batch", "")
        if not (own := [run for run in newest_first(library.scan().runs) if run.batch_id == wanted]):
            raise HTTPException(404, f"There is no batch {wanted[:200]!r}.")
        return as_json(grid(own, _page(request), given.get("status", ""), given.get("text", "")))

    return [
        Route("/api/batches/grid", rows),
        listing("/api/runs", runs),
        listing("/api/batches", lambda _, chosen, scan: {"batches": batches(chosen, newest_first(scan.runs))}),
        listing("/api/stats", lambda _, chosen, __: statistics(chosen)),
    ]


def _reading(library: Library, live: Live) -> list[Route]:
    def numbered(request: Request) -> tuple[str, int]:
        return request.path_params["name"], whole_number(request.path_params["number"])

    async def source(request: Request) -> Source:
        return await run_in_threadpool(library.source, *numbered(request))

    async def follow(request: Request) -> Response:
        last = request.headers.get("last-event-id") or request.query_params.get("after")
        stream = event_stream(await _log(library, request), whole_number(last) if last else -1)
        return StreamingResponse(stream, headers={"X-Accel-Buffering": "no"}, media_type="text/event-stream")

    def poll(request: Request) -> Response:
        path = library.path(request.path_params["name"])
        found, waiting = steps(path, whole_number(request.query_params.get("offset", "0"))), live.waiting.get(path.stem)
        return as_json(found | ({"asks": waiting.asks} if waiting and waiting.asks else {}))

    async def place(request: Request) -> Response:
        sentence = whole_number(request.query_params.get("sentence", ""))
        return as_json(await original_place(await source(request), sentence, live.uploads.reader()))

    async def file(request: Request) -> Response:
        return _attachment(await original_file(await source(request), live.uploads.reader()))

    def export(request: Request) -> Response:
        if (form := request.query_params.get("format", "")) not in FORMATS:
            raise SetupError(f"Name a format: {', '.join(FORMATS)}.")
        if not (state := kept_state(library.path(request.path_params["name"]))).result:
            raise HTTPException(409, "The run has not finished, so there is nothing to save yet.")
        original = live.uploads.checked(state.document.digest) if state.document else b""
        return _attachment(exported(form, state.started.question, state.result, original=original))

    return [
        Route("/api/runs/{name}", lambda request: as_json(library.run(**request.path_params))),
        Route("/api/runs/{name}/export", export),
        Route("/api/runs/{name}/events", follow),
        Route("/api/runs/{name}/steps", poll),
        Route("/api/runs/{name}/sources/{number}", lambda r: as_json(source_view(library.source(*numbered(r))))),
        Route("/api/runs/{name}/sources/{number}/place", place),
        Route("/api/runs/{name}/sources/{number}/file", file),
        Route("/api/runs/{name}/requests/{number}", lambda request: as_json(library.request(*numbered(request)))),
    ]


def _running(library: Library, live: Live) -> list[Route]:
    async def start(request: Request) -> Response:
        given = await asked(request)
        earlier = await run_in_threadpool(library.path, given["follows"]) if given.get("follows") else None
        run_id = await live.start(given["question"], earlier, given)
        return as_json({"run_id": run_id}, 202)

    async def check(request: Request) -> Response:
        given, data = request.query_params, await file_body(request, MAX_BYTES)
        name = shorten(given.get("name", ""), MAX_NAME_BYTES) or "the text"
        document = await given_document(data, name)
        run_id = await live.check(document, given.get("uploads") == "true")
        if data.startswith(b"PK"):
            await run_in_threadpool(live.uploads.keep_checked, document.digest, data)
        return as_json({"run_id": run_id}, 202)

    async def again(request: Request) -> Response:
        if not (document := (await run_in_threadpool(logged_state, await _log(library, request))).document):
            raise HTTPException(409, "It is not the check of a document.")
        return as_json({"run_id": await live.check(document, request.query_params.get("uploads") == "true")}, 202)

    async def resume(request: Request) -> Response:
        is_attended = request.query_params.get("attended") == "true"
        return as_json({"run_id": await live.resume(await _log(library, request), is_attended)}, 202)

    async def reply(request: Request) -> Response:
        (live.waiting.get(request.path_params["name"]) or Waiting(0)).reply(await json_body(request))
        return as_json({"replied": True})

    async def cancel(request: Request) -> Response:
        await live.cancel(request.path_params["name"])
        return as_json({"cancelled": True})

    async def recheck(request: Request) -> Response:
        return as_json({"quotes": [quote.model_dump() for quote in await live.recheck(await _log(library, request))]})

    defaults = {"depth": live.settings.depth, "web": bool(live.settings.backends), "docs": bool(live.settings.docs)}
    return [
        Route("/api/defaults", lambda _: as_json(defaults)),
        Route("/api/runs", start, methods=["POST"]),
        Route("/api/checks", check, methods=["POST"]),
        Route("/api/runs/{name}/again", again, methods=["POST"]),
        Route("/api/runs/{name}/reply", reply, methods=["POST"]),
        Route("/api/runs/{name}/resume", resume, methods=["POST"]),
        Route("/api/runs/{name}/cancel", cancel, methods=["POST"]),
        Route("/api/runs/{name}/recheck", recheck, methods=["POST"]),
    ]


def _uploading(live: Live) -> list[Route]:
    async def add(request: Request) -> Response:
        given, data = request.query_params, await file_body(request, MAX_BYTES)
        return as_json(await live.uploads.add(file_name(given.get("name", "")), data, given.get("if_taken")), 201)

    async def delete(request: Request) -> Response:
        live.uploads.delete(request.path_params["name"])
        return as_json({"deleted": True})

    async def files(_: Request) -> Response:
        return as_json(live.uploads.listing())

    return [
        Route("/api/uploads", files),
        Route("/api/uploads", add, methods=["POST"]),
        Route("/api/uploads/{name}", delete, methods=["DELETE"]),
    ]


def _attachment(data: bytes) -> Response:
    """Never under its own type: a page of HTML would run as this one."""
    return Response(data, headers={"Content-Disposition": "attachment"}, media_type="application/octet-stream")


async def _log(library: Library, request: Request) -> Path:
    return await run_in_threadpool(library.path, request.path_params["name"])


def _page(request: Request) -> slice:
    offset = whole_number(request.query_params.get("offset", "0"))
    return slice(offset, offset + min(whole_number(request.query_params.get("limit", f"{PAGE_SIZE}")), MAX_PAGE_SIZE))


def _file(address: str, path: Path) -> Route:
    return Route(address, lambda _: Response(path.read_bytes(), media_type=MEDIA_TYPES[path.suffix]))
