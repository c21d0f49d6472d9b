"""What the errors of sockets and servers mean, which of them may pass, and the one deadline of a page."""

import asyncio
import contextlib
import email.utils
import re
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import TypeVar

import httpx
import socksio

from research_agent.core.outcomes import CallFailed, Reason

STATUS_REASONS: dict[int, Reason] = {
    401: "login_required", 402: "login_required", 404: "not_found", 410: "not_found", 429: "rate_limited",
}  # fmt: skip
PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
CHALLENGE_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated")
RETRY_SECONDS = 0.5
T = TypeVar("T")


class PassingFault(CallFailed):
    """The same request may work later. `retry_after` is the wait that the server asked for."""

    def __init__(self, reason: Reason, detail: str, retry_after: float | None = None) -> None:
        super().__init__(reason, detail)
        self.retry_after = retry_after

    @property
    def wait(self) -> float:
        return RETRY_SECONDS if self.retry_after is None else self.retry_after


@contextlib.contextmanager
def network_failures(is_proxied: bool = False) -> Iterator[None]:
    try:
        yield
    except (httpx.InvalidURL, UnicodeError) as error:
        raise CallFailed("unreachable", f"not a valid address: {error}") from None
    except (httpx.ProxyError, socksio.SOCKSError) as error:
        raise CallFailed("unreachable", f"the proxy refused: {error}") from None
    except (OSError, httpx.HTTPError) as error:
        said = str(error) or type(error).__name__
        cause: BaseException | None = error
        while cause and not isinstance(cause, ssl.SSLError):
            cause = cause.__cause__ or cause.__context__
        if isinstance(error, httpx.ReadError | httpx.WriteError | httpx.RemoteProtocolError):
            raise PassingFault("unreachable", f"the connection broke: {said}") from None
        if cause:
            raise CallFailed("tls_error", said) from None
        raise CallFailed("unreachable", f"{said}; check the proxy variables" if is_proxied else said) from None


def contact_advice(status: int, is_anonymous: bool) -> str:
    is_refusal = status in (httpx.codes.FORBIDDEN, httpx.codes.TOO_MANY_REQUESTS)
    return "; some sites want --contact with your email address or URL" if is_refusal and is_anonymous else ""


def status_failure(status: int, headers: httpx.Headers, said: str = "", advice: str = "") -> CallFailed | None:
    detail = f"HTTP {status}: {said}" if said else f"HTTP {status}"
    if any(name in headers for name in CHALLENGE_HEADERS):
        return CallFailed("anti_bot", f"{detail}, with a challenge{advice}")
    if status == httpx.codes.PROXY_AUTHENTICATION_REQUIRED:
        return CallFailed("unreachable", "the proxy refused: it needs a user and password in its URL")
    reason = STATUS_REASONS.get(status, "http_error")
    if status in PASSING_STATUSES:
        wait = retry_after(headers)
        return PassingFault(reason, detail + (f"; it asks for a wait of {wait:.0f} s" if wait else "") + advice, wait)
    return None if httpx.codes.is_success(status) else CallFailed(reason, detail + advice)


def retry_after(headers: httpx.Headers) -> float | None:
    if re.fullmatch(r"[0-9]{1,12}", headers.get("Retry-After-Ms", "")):  # Azure's and OpenAI's
        return int(headers["Retry-After-Ms"]) / 1000
    value = headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value):
        return float(value)
    return max(0.0, when - time.time()) if (when := http_time(value)) else None


def http_time(text: str) -> float:
    """Of a date in a header; 0 if it is none."""
    with contextlib.suppress(ValueError, OverflowError):
        if parts := email.utils.parsedate_tz(text):
            return email.utils.mktime_tz(parts)
    return 0


class Deadline:
    """It runs only while the page is worked on, so that waiting for a turn in a busy batch costs a page nothing."""

    def __init__(self, seconds: float) -> None:
        self.seconds = self.left = seconds

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        began = time.monotonic()
        try:
            async with asyncio.timeout(self.left):
                yield
        except TimeoutError:
            raise CallFailed("timeout", f"no complete reply within {self.seconds:g} s") from None
        finally:
            self.left -= time.monotonic() - began

    async def retrying(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Once more after a passing fault, if there is time to wait as long as it asks."""
        try:
            return await attempt()
        except PassingFault as fault:
            if fault.wait >= self.left:
                raise
            async with self.running():
                await asyncio.sleep(fault.wait)
        return await attempt()
