"""Reads a web page: from the cache, or fetched, parsed and if need be rendered, all within one deadline."""

import contextlib
import dataclasses
import re
import time
from collections.abc import Iterable
from datetime import UTC, datetime

import httpx

from research_agent.core.outcomes import CallFailed, Success
from research_agent.core.sources import Data
from research_agent.documents.openalex import may_be_record, read_record
from research_agent.documents.parsers import Parsers
from research_agent.documents.read import Forward, read_page
from research_agent.sources.web.browser import Browser
from research_agent.sources.web.cache import Cache, Entry, Shared
from research_agent.sources.web.exchange import Incoming, Outgoing
from research_agent.sources.web.failures import Deadline, contact_advice, http_time, status_failure
from research_agent.sources.web.fetch import Fetcher, redirect_target
from research_agent.sources.web.guard import Address

MAX_FORWARDS = 3
VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
UNLIMITED, NOT_TO_BE_KEPT = 10**9, -1
RULES = ("Cache-Control", "Expires", "Vary")  # these still hold after a 304 that does not repeat them
TEMPORARY_REDIRECTS = (302, 303, 307)


class Hop(Data):
    url: str
    addresses: tuple[Address, ...]


class StoredPage(Entry):
    read: Success
    hops: tuple[Hop, ...]  # another run's guard may be stricter
    conditions: dict[str, str]  # the headers that ask whether it has changed
    rules: dict[str, str]  # those that say how long it stays fresh


class Pages:
    def __init__(self, fetcher: Fetcher, cache: Cache, parsers: Parsers, browser: Browser) -> None:
        self._fetcher, self._cache, self._parsers, self._browser = fetcher, cache, parsers, browser
        self._reading: Shared[tuple[StoredPage, bool]] = Shared()

    async def read(self, url: str, fresh: bool = False) -> Success:
        """If `fresh`, the server is asked however young the cached page is."""
        page, is_confirmed = await self._reading.get(f"{fresh} {url}", lambda: self._load(url, fresh))
        read_at = datetime.fromtimestamp(page.stored, UTC).isoformat(timespec="seconds")
        stamp = {"read_at": read_at, "unconfirmed": not is_confirmed}
        sources = tuple(source.model_copy(update=stamp) for source in page.read.sources)
        return page.read.model_copy(update={"sources": sources})

    async def fetch(self, url: str) -> Incoming:
        """As it is now, and unparsed."""
        reply = (await self._fetcher.fetch(Outgoing(url), Deadline(self._fetcher.seconds)))[-1]
        if failure := status_failure(reply.status, reply.headers):
            raise failure
        return reply

    async def render(self, reply: Incoming) -> Incoming:
        return (await self._browser.render(reply, self._fetcher, Deadline(self._fetcher.seconds)))[0]

    async def _load(self, url: str, fresh: bool) -> tuple[StoredPage, bool]:
        """The page, and whether its server gave or confirmed it just now."""
        deadline, began = Deadline(self._fetcher.seconds), time.time()
        if (stored := await self._stored(url)) and self._cache.is_fresh(stored) and not fresh:
            return stored, False
        with contextlib.ExitStack() as held:
            async with deadline.running():
                await self._cache.claim(StoredPage, url, held)
            if (stored := await self._stored(url)) and self._cache.is_fresh(stored) and stored.stored >= began:
                return stored, True  # another process has just fetched it
            page = await deadline.retrying(lambda: self._visit(url, stored, deadline))
            await (self._cache.put(url, page) if page.lifetime >= 0 else self._cache.drop(StoredPage, url))
        return page, True

    async def _stored(self, url: str) -> StoredPage | None:
        page = await self._cache.get(StoredPage, url)
        try:
            for hop in page.hops if page else ():
                self._fetcher.guard.check_domain(hop.url)
                self._fetcher.guard.check_addresses(hop.url, hop.addresses)
        except CallFailed:
            return None
        return page

    async def _visit(self, url: str, stored: StoredPage | None, deadline: Deadline) -> StoredPage:
        conditions = {stored.read.sources[0].origin: stored.conditions} if stored else {}
        replies: list[Incoming] = []
        for_scripts: list[Incoming] = []
        for _ in range(MAX_FORWARDS + 1):
            replies += await self._fetcher.fetch(Outgoing(url), deadline, conditions)
            reply = replies[-1]
            if stored and reply.status == httpx.codes.NOT_MODIFIED and reply.url in conditions:
                return _confirmed(stored, replies)
            validators = {VALIDATORS[name]: value for name, value in _among(reply.headers, VALIDATORS).items() if value}
            try:
                read = await self._parse(reply, deadline)
            except CallFailed as failure:
                if failure.reason != "needs_javascript":
                    raise
                rendered, requested = await self._browser.render(reply, self._fetcher, deadline)
                for_scripts += requested
                read = await self._parse_rendered(rendered, deadline)
                validators = {}  # the same shell may show other text
            if isinstance(read, Success):
                return StoredPage(
                    stored=time.time(),
                    lifetime=_lifetime(replies),
                    read=read,
                    hops=_hops([*replies, *for_scripts]),
                    conditions=validators,
                    rules=_among(reply.headers, RULES),
                )
            url = redirect_target(read.url)
        raise CallFailed("http_error", f"more than {MAX_FORWARDS} pages that only forward to another")

    async def _parse_rendered(self, page: Incoming, deadline: Deadline) -> Success | Forward:
        try:
            return await self._parse(page, deadline)
        except CallFailed as failure:
            if failure.reason in ("empty_content", "needs_javascript"):
                raise CallFailed("needs_javascript", "its scripts were run, and made no text") from None
            raise

    async def _parse(self, reply: Incoming, deadline: Deadline) -> Success | Forward:
        advice = contact_advice(reply.status, self._fetcher.is_anonymous)
        failure = status_failure(reply.status, reply.headers, advice=advice)
        if not failure:
            if may_be_record(reply.url, reply.content_type) and (
                abstract := await self._parsers.run(deadline.left, read_record, reply.body, reply.url)
            ):
                return abstract
            refresh = reply.headers.get("Refresh", "")
            return await self._parsers.run(deadline.left, read_page, reply.body, reply.content_type, reply.url, refresh)
        if reply.body and failure.reason not in ("anti_bot", "not_found"):
            try:
                await self._parsers.run(deadline.left, read_page, reply.body, reply.content_type, reply.url)
            except CallFailed as wall:
                if wall.reason in ("anti_bot", "login_required"):
                    raise CallFailed(wall.reason, f"HTTP {reply.status}; {wall.detail}{advice}") from None
        raise failure


def _confirmed(stored: StoredPage, replies: list[Incoming]) -> StoredPage:
    """The last reply is a 304, whose headers replace those that were stored."""
    headers = httpx.Headers(stored.rules)
    headers.update(replies[-1].headers)
    lifetime = _lifetime([*replies[:-1], dataclasses.replace(replies[-1], headers=headers)])
    renewed = {"stored": time.time(), "lifetime": lifetime, "hops": _hops(replies), "rules": _among(headers, RULES)}
    return stored.model_copy(update=renewed)


def _hops(replies: list[Incoming]) -> tuple[Hop, ...]:
    return tuple(dict.fromkeys(Hop(url=reply.url, addresses=reply.addresses) for reply in replies))


def _lifetime(replies: list[Incoming]) -> float:
    """A page is only as fresh as the redirects that lead to it."""
    return min(seconds_left(reply.status, reply.headers, time.time()) for reply in replies)


def _among(headers: httpx.Headers, names: Iterable[str]) -> dict[str, str]:
    return {name: headers[name] for name in names if name in headers and headers[name].isascii()}


def seconds_left(status: int, headers: httpx.Headers, now: float) -> float:
    """How long a reply that has just arrived may be reused without asking its server again, by RFC 9111."""
    rules = headers.get("Cache-Control", "").lower()
    if "no-store" in rules:
        return NOT_TO_BE_KEPT
    if "no-cache" in rules or "*" in headers.get_list("Vary", split_commas=True):
        return 0
    sent = http_time(headers.get("Date", "")) or now
    if stated := re.search(r'(?<![\w-])max-age="?([^\s,;"]*)', rules):
        lifetime = _seconds(stated[1])
    elif "Expires" in headers:
        lifetime = http_time(headers.get_list("Expires")[0]) - sent  # one that is no date, such as 0, is past
    else:
        return 0 if status in TEMPORARY_REDIRECTS else UNLIMITED
    age = max(now - sent, _seconds(headers.get("Age", "").partition(",")[0].strip()))
    return max(0, lifetime - age)


def _seconds(text: str) -> float:
    return min(float(text), UNLIMITED) if re.fullmatch("[0-9]+", text) else 0
