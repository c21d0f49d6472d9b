"""Listens, and serves the routes behind the guard that every request must pass."""

import contextlib
import errno
import ipaddress
import secrets
import socket
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from research_agent.config.settings import Settings
from research_agent.config.trust import TOKEN_VARIABLE
from research_agent.config.variables import api_key
from research_agent.core.errors import SetupError
from research_agent.core.notices import Notice, Notify
from research_agent.interfaces.page.library import Library
from research_agent.interfaces.page.live import Live
from research_agent.interfaces.page.routes import error_handlers, routes

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
MIN_TOKEN_CHARS, MAX_CONNECTIONS = 16, 500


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


def serve(settings: Settings, notify: Notify) -> None:
    """Until it is interrupted."""
    with listening(settings, notify) as (server, listener):
        server.run([listener])


@contextlib.contextmanager
def listening(settings: Settings, notify: Notify) -> Iterator[tuple[uvicorn.Server, socket.socket]]:
    own = api_key(TOKEN_VARIABLE)
    if (own or not is_loopback(settings.host)) and len(own) < MIN_TOKEN_CHARS:
        cause = "The token is too short." if own else "Listening beyond this machine needs a token of your own."
        raise SetupError(
            f"{cause} Set {TOKEN_VARIABLE} to {MIN_TOKEN_CHARS} or more random characters, in the environment or .env."
        )
    token = own or secrets.token_hex(24)
    with contextlib.ExitStack() as stack:
        listener, library = stack.enter_context(_listen(settings.host, settings.port)), Library(settings)
        live = Live(settings, library, notify, stack)

        @contextlib.asynccontextmanager
        async def lifespan(_: Starlette) -> AsyncIterator[None]:
            host = f"[{settings.host}]" if listener.family == socket.AF_INET6 else settings.host
            link = f"http://{host}:{listener.getsockname()[1]}"
            link += "" if own else f"/?token={token}"  # a lasting token stays out of a service's log
            notify(Notice(f"Serving {settings.log_dir.absolute()} at {link}"))
            yield
            await live.close()

        app = Starlette(routes=routes(library, live), exception_handlers=error_handlers(notify), lifespan=lifespan)
        config = uvicorn.Config(
            Guard(app, token, any_name=bool(own)),
            log_level="critical",
            lifespan="on",
            ws="none",
            proxy_headers=False,
            server_header=False,
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=1,  # an event stream would hold it open
        )
        yield uvicorn.Server(config), listener


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        fix = "Name another --port" if error.errno in (errno.EADDRINUSE, errno.EACCES) else "Check --host"
        raise SetupError(
            f"Cannot listen on {host}, port {port}: {str(error.strerror).partition(' (')[0]}. {fix}."
        ) from None
