"""What a request sends, within limits, and the JSON of a response."""

import json
from collections.abc import Mapping
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from research_agent.core.errors import SetupError

MAX_JSON_BYTES = 65_536
_ASKED: Mapping[str, Any] = {"question": str, "follows": str | None, "depth": str | None, "uploads": bool}


def as_json(value: Any, status: int = 200, headers: Any = None) -> Response:
    return Response(json.dumps(value), status, headers, "application/json")


def whole_number(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise SetupError(f"{text[:40]!r} is not a whole number from 0.")
    return int(text)


async def file_body(request: Request, most: int) -> bytes:
    return await _body(request, "application/octet-stream", most, f"A file may have {most // 2**20} MB. Split it.")


async def asked(request: Request) -> dict[str, Any]:
    too_long = f"A request may have {MAX_JSON_BYTES:,} bytes. Shorten the question."
    try:
        given = json.loads(await _body(request, "application/json", MAX_JSON_BYTES, too_long))
    except (ValueError, RecursionError):
        given = None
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
