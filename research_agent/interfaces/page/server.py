"""Listens, and serves the routes behind the guard."""

import contextlib
import errno
import secrets
import socket
from collections.abc import AsyncIterator, Iterator

import uvicorn
from starlette.applications import Starlette

from research_agent.config.settings import Settings
from research_agent.config.variables import TOKEN_VARIABLE, api_key
from research_agent.core.errors import SetupError
from research_agent.core.notices import Notice, Notify
from research_agent.interfaces.page.guard import Guard, is_loopback
from research_agent.interfaces.page.library import Library
from research_agent.interfaces.page.live import Live
from research_agent.interfaces.page.routes import error_handlers, routes

MIN_TOKEN_CHARS, MAX_CONNECTIONS = 16, 500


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
        listener, live = stack.enter_context(_listen(settings.host, settings.port)), Live(settings, notify, stack)

        @contextlib.asynccontextmanager
        async def lifespan(_: Starlette) -> AsyncIterator[None]:
            host = f"[{settings.host}]" if listener.family == socket.AF_INET6 else settings.host
            link = f"http://{host}:{listener.getsockname()[1]}"
            link += "" if own else f"/?token={token}"  # a lasting token stays out of a service's log
            notify(Notice(f"Serving {settings.log_dir.absolute()} at {link}"))
            yield
            await live.close()

        app = Starlette(
            routes=routes(Library(settings), live), exception_handlers=error_handlers(notify), lifespan=lifespan
        )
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
