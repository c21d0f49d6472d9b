"""robots.txt, by RFC 9309."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from protego import Protego

from research_agent.core.outcomes import CallFailed
from research_agent.core.text import urls
from research_agent.sources.web.cache import Cache, Entry, Shared
from research_agent.sources.web.exchange import PRODUCT, Incoming
from research_agent.sources.web.failures import PassingFault, contact_advice, retry_after, status_failure
from research_agent.sources.web.hosts import MAX_PAUSE_SECONDS

MAX_BYTES = 2**19
LIFETIME_SECONDS = 24 * 3600
MEMORY_SECONDS = 300
MAX_REMEMBERED = 500
MAX_CRAWL_DELAY = 5.0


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
