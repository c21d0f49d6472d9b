"""Fetches an address as robots.txt allows (RFC 9309), following its redirects one guarded hop at a time."""

import asyncio
import dataclasses
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping

import httpx
from protego import Protego

from research_agent.core.outcomes import CallFailed
from research_agent.core.text import urls
from research_agent.documents.read import MAX_BYTES
from research_agent.sources.web.cache import Cache, Entry, Shared
from research_agent.sources.web.exchange import PRODUCT, Incoming, Outgoing, exchange, is_reachable_contact, own_headers
from research_agent.sources.web.failures import Deadline, PassingFault, contact_advice, retry_after, status_failure
from research_agent.sources.web.guard import Guard
from research_agent.sources.web.hosts import MAX_PAUSE_SECONDS, Host

MAX_ROBOTS_BYTES = 2**19
LIFETIME_SECONDS = 24 * 3600
MEMORY_SECONDS = 300
MAX_REMEMBERED = 500
MAX_CRAWL_DELAY = 5.0
MAX_REDIRECTS = 10
REDIRECTS = (301, 302, 303, 307, 308)
ROBOTS_SHARE = 0.25  # of a page's time


class RobotsFile(Entry):
    text: str


class Robots:
    def __init__(self, cache: Cache, fetch: Callable[[str], Awaitable[Incoming]], is_anonymous: bool) -> None:
        self._cache, self._fetch, self._is_anonymous = cache, fetch, is_anonymous
        self._loading: Shared[Protego] = Shared()
        self._known: dict[str, tuple[float, Protego | PassingFault]] = {}

    async def check(self, url: str) -> float:
        """The seconds that the site wants between requests. Raises CallFailed if it bars this page."""
        origin = urls.origin(url)
        until, rules = self._known.get(origin, (0.0, None))
        if rules is None or until < time.monotonic():
            rules = await self._loading.get(origin, lambda: self._load(origin))
        if isinstance(rules, PassingFault):
            raise PassingFault(rules.reason, rules.detail, until - time.monotonic())
        if not rules.can_fetch(url, PRODUCT):
            raise CallFailed("robots_disallowed", f"{origin}/robots.txt disallows it")
        return min(rules.crawl_delay(PRODUCT) or 0.0, MAX_CRAWL_DELAY)

    async def _load(self, origin: str) -> Protego:
        stored = await self._cache.get(RobotsFile, origin)
        text = stored.text if stored and self._cache.is_fresh(stored) else await self._download(origin)
        rules = await asyncio.to_thread(Protego.parse, text)
        if len(self._known) >= MAX_REMEMBERED:
            self._known.clear()
        self._known[origin] = (time.monotonic() + MEMORY_SECONDS, rules)
        return rules

    async def _download(self, origin: str) -> str:
        try:
            reply = await self._fetch(f"{origin}/robots.txt")
        except CallFailed:
            return ""  # if the site is out of reach, the page itself will say why
        advice = contact_advice(reply.status, self._is_anonymous)
        failure = status_failure(reply.status, reply.headers, "its robots.txt failed, so its rules are unknown", advice)
        if failure and reply.status >= 500:  # whichever server error it is, it disallows every page
            failure = PassingFault(failure.reason, failure.detail, retry_after(reply.headers))
        if isinstance(failure, PassingFault):
            self._known[origin] = (time.monotonic() + min(failure.retry_after or 0, MAX_PAUSE_SECONDS), failure)
            raise failure
        text = "" if failure else reply.body.decode("utf-8-sig", "replace")
        await self._cache.put(origin, RobotsFile(stored=time.time(), lifetime=LIFETIME_SECONDS, text=text))
        return text


class Fetcher:
    def __init__(self, guard: Guard, cache: Cache, seconds: float, per_host: int, contact: str | None) -> None:
        self.guard, self.seconds, self.headers = guard, seconds, own_headers(contact)
        self.is_anonymous = not is_reachable_contact(contact)
        self._hosts: dict[tuple[str, int], Host] = defaultdict(lambda: Host(per_host))
        self._robots = Robots(cache, self._fetch_robots, self.is_anonymous)

    async def fetch(
        self, request: Outgoing, deadline: Deadline, conditions: Mapping[str, Mapping[str, str]] = {}
    ) -> list[Incoming]:
        """Each hop's reply, whatever the last one's status. `conditions` are further headers, by URL."""

        async def hop(request: Outgoing) -> Incoming:
            self.guard.check_domain(request.url)
            async with deadline.running():
                gap = await self._robots.check(request.url)
            host = self._hosts[urls.hostname(request.url), urls.port(request.url)]
            headers = {**request.headers, **self.headers, **conditions.get(request.url, {})}
            async with host.turn(deadline, gap):
                reply = await exchange(dataclasses.replace(request, headers=headers), self.guard, MAX_BYTES)
            if reply.status in (httpx.codes.TOO_MANY_REQUESTS, httpx.codes.SERVICE_UNAVAILABLE):
                host.pause(retry_after(reply.headers) or 0)
            return reply

        return await _follow(request, hop)

    async def _fetch_robots(self, url: str) -> Incoming:
        async def hop(request: Outgoing) -> Incoming:
            return await exchange(Outgoing(request.url, self.headers), self.guard, MAX_ROBOTS_BYTES, truncate=True)

        async with Deadline(self.seconds * ROBOTS_SHARE).running():
            return (await _follow(Outgoing(url), hop))[-1]


async def _follow(request: Outgoing, hop: Callable[[Outgoing], Awaitable[Incoming]]) -> list[Incoming]:
    replies = []
    for _ in range(MAX_REDIRECTS + 1):
        replies.append(reply := await hop(request))
        if reply.status not in REDIRECTS or "Location" not in reply.headers:
            return replies
        url = redirect_target(urls.resolve(reply.headers.get_list("Location")[0], request.url))
        is_repeated = reply.status in (307, 308) and urls.origin(url) == urls.origin(request.url)
        request = dataclasses.replace(request, url=url) if is_repeated else Outgoing(url)
    raise CallFailed("http_error", f"more than {MAX_REDIRECTS} redirects")


def redirect_target(url: str | None) -> str:
    if not url or urls.is_file(url):
        raise CallFailed("http_error", "it redirects to something that is not a web page")
    return url
