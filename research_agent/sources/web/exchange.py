"""One request and its reply: guarded, sent to the very address that was checked, and capped in size."""

import asyncio
import contextlib
import ipaddress
import re
import socket
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field

import httpx

from research_agent.core.outcomes import CallFailed
from research_agent.core.text import urls
from research_agent.core.version import __version__
from research_agent.sources.web.connections import proxy_for, proxy_settings, tls_context
from research_agent.sources.web.failures import PassingFault, network_failures
from research_agent.sources.web.guard import Address, Guard

PRODUCT = "research-agent"
CONNECT_SECONDS = 8
LOOKUP_SECONDS_BEHIND_PROXY = 3
MAX_ERROR_BYTES = 2**19  # enough to tell a challenge from an error


@dataclass(frozen=True)
class Outgoing:
    url: str
    headers: Mapping[str, str] = field(default_factory=dict)
    method: str = "GET"
    body: bytes | None = None


@dataclass(frozen=True)
class Incoming:
    url: str
    addresses: tuple[Address, ...]  # those that the guard passed
    status: int
    headers: httpx.Headers
    body: bytes

    @property
    def content_type(self) -> str:
        return str(self.headers.get("Content-Type", ""))


def is_reachable_contact(contact: str | None) -> bool:
    """A site counts only an email address or a URL as a contact."""
    return re.search(r"\S@\S+\.\w|https?://\S", contact or "") is not None


def own_headers(contact: str | None) -> dict[str, str]:
    agent = f"{PRODUCT}/{__version__}" + (f" (+{contact})" if contact else "")
    return {"User-Agent": agent, "Accept": "*/*", "Accept-Encoding": "gzip"}


async def exchange(request: Outgoing, guard: Guard, max_bytes: int, truncate: bool = False) -> Incoming:
    """A bare transport keeps no cookies and follows nothing. With no kept connections, each name is verified."""
    guard.check_domain(request.url)
    with network_failures():
        proxy = proxy_for(request.url)
        addresses = guard.check_addresses(request.url, await _look_up(urls.hostname(request.url), bool(proxy)))
    with network_failures(bool(proxy)):
        async with httpx.AsyncHTTPTransport(verify=tls_context(), proxy=proxy_settings(proxy)) as transport:
            response = await _send(transport, request, [None] if proxy else [*addresses])
            async with contextlib.aclosing(response):
                if response.is_success:
                    body = await read_body(response, max_bytes, truncate)
                else:
                    body = await read_body(response, MAX_ERROR_BYTES, True) if response.status_code >= 400 else b""
    return Incoming(request.url, tuple(addresses), response.status_code, response.headers, body)


async def read_body(response: httpx.Response, max_bytes: int, truncate: bool = False) -> bytes:
    """httpx would inflate a whole chunk, however large."""
    encoding = response.headers.get("Content-Encoding", "").lower()
    is_packed = encoding in ("gzip", "x-gzip", "deflate")
    if response.is_success and not is_packed and ("," in encoding or encoding in ("br", "zstd", "compress")):
        raise CallFailed("unreadable", f"it is encoded as {encoding}, which was not asked for")
    inflater, body = zlib.decompressobj(47), bytearray()
    async for chunk in response.aiter_raw():
        try:
            while is_packed and chunk and len(body) <= max_bytes:
                if inflater.eof:  # another gzip member follows, or padding
                    inflater, chunk = (zlib.decompressobj(47), chunk) if chunk[0] == 0x1F else (inflater, b"")
                body += inflater.decompress(chunk, max_bytes + 1 - len(body))
                chunk = inflater.unused_data if chunk else b""
        except zlib.error:
            raise CallFailed("unreadable", "its compression is damaged") from None
        body += b"" if is_packed else chunk
        if len(body) > max_bytes:
            if truncate:
                return bytes(body[:max_bytes])
            raise CallFailed("too_large", f"more than {max_bytes // 2**20} MB")
    if is_packed and body and not inflater.eof:
        raise PassingFault("unreadable", "its compressed body was cut short")
    return bytes(body)


async def _look_up(host: str, is_proxied: bool) -> list[Address]:
    with contextlib.suppress(ValueError):
        return [ipaddress.ip_address(host)]
    try:
        async with asyncio.timeout(LOOKUP_SECONDS_BEHIND_PROXY if is_proxied else None):
            answers = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except OSError:
        if is_proxied:  # on many company networks only the proxy can look up outside names
            return []
        raise
    return sorted(dict.fromkeys(ipaddress.ip_address(answer[4][0]) for answer in answers), key=lambda ip: ip.version)


async def _send(transport: httpx.AsyncHTTPTransport, request: Outgoing, to: list[Address | None]) -> httpx.Response:
    """A second DNS answer cannot swap an address that is connected to by number. A proxy gets the name."""
    target = httpx.URL(request.url)

    async def send(address: Address | None, connect_seconds: float | None) -> httpx.Response:
        url = target.copy_with(host=str(address)) if address else target
        headers = {**request.headers, "Host": target.netloc.decode()}
        pinned = {"sni_hostname": urls.hostname(request.url), "timeout": {"connect": connect_seconds}}
        sent = httpx.Request(
            request.method, url, headers=headers, content=request.body, extensions=pinned if address else {}
        )
        return await transport.handle_async_request(sent)

    for address in to[:-1]:
        with contextlib.suppress(httpx.ConnectError, httpx.ConnectTimeout):
            return await send(address, CONNECT_SECONDS)
    return await send(to[-1], None)
