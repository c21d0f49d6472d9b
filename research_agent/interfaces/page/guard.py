"""What every request must pass, and the headers of every response."""

import ipaddress
import secrets
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from research_agent.config.variables import TOKEN_VARIABLE

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def refusal(headers: Headers, is_api: bool, token: str, any_name: bool) -> tuple[int, str] | None:
    host = headers.get("host", "")
    # A page elsewhere can point its own name at this machine.
    if not any_name and not is_loopback(host if host.endswith("]") else host.rsplit(":", 1)[0]):
        return 403, f"This server answers only as localhost. To use another name, set {TOKEN_VARIABLE}."
    is_foreign = headers.get("origin", f"http://{host}") not in (f"http://{host}", f"https://{host}")
    if is_foreign or (is_api and headers.get("sec-fetch-site", "none") not in ("none", "same-origin")):
        return 403, "Requests from other sites are refused."
    given = headers.get("authorization", "").encode("latin-1")
    if is_api and not secrets.compare_digest(given, f"Bearer {token}".encode()):
        return (
            401,
            f"Open the link that serve printed, or send its token or {TOKEN_VARIABLE} as: Authorization: Bearer TOKEN",
        )
    return None


@dataclass
class Guard:
    app: ASGIApp
    token: str
    any_name: bool  # whoever sets a token may reach the server through a proxy, or from another machine

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        app = self.app
        if scope["type"] == "http" and (
            why := refusal(Headers(scope=scope), scope["path"].startswith("/api"), self.token, self.any_name)
        ):
            app = JSONResponse({"error": why[1]}, why[0])
        await app(scope, receive, with_headers)
