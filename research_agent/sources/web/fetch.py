"""Fetches an address with good manners, following its redirects one guarded hop at a time."""

import dataclasses
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping

import httpx

from research_agent.core.outcomes import CallFailed
from research_agent.core.text import urls
from research_agent.documents.read import MAX_BYTES
from research_agent.sources.web import robots
from research_agent.sources.web.cache import Cache
from research_agent.sources.web.deadline import Deadline
from research_agent.sources.web.exchange import Incoming, Outgoing, exchange, is_reachable_contact, own_headers
from research_agent.sources.web.failures import retry_after
from research_agent.sources.web.guard import Guard
from research_agent.sources.web.hosts import Host

MAX_REDIRECTS = 10
REDIRECTS = (301, 302, 303, 307, 308)
ROBOTS_SHARE = 0.25  # of a page's time


class Fetcher:
    def __init__(self, guard: Guard, cache: Cache, seconds: float, per_host: int, contact: str | None) -> None:
        self.guard, self.seconds, self.headers = guard, seconds, own_headers(contact)
        self.is_anonymous = not is_reachable_contact(contact)
        self._hosts: dict[tuple[str, int], Host] = defaultdict(lambda: Host(per_host))
        self._robots = robots.Robots(cache, self._fetch_robots, self.is_anonymous)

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
            return await exchange(Outgoing(request.url, self.headers), self.guard, robots.MAX_BYTES, truncate=True)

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
