"""Searches the web through several backends: in order, cached and paced. A batch waits for them when all refuse."""

import asyncio
import contextlib
import dataclasses
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from research_agent.core.errors import BatchStopped
from research_agent.core.notices import Notice, Notify, next_wait, off_the_clock
from research_agent.core.outcomes import CallFailed
from research_agent.core.sources import Hit
from research_agent.core.text import urls
from research_agent.core.text.language import language
from research_agent.core.text.periods import needs_fresh
from research_agent.sources.search.backend import NOTHING, Backend, NothingShown, Query
from research_agent.sources.search.hits import are_in_another_language, are_unrelated
from research_agent.sources.search.services import AccountFault
from research_agent.sources.web.cache import Cache, Entry, Shared
from research_agent.sources.web.failures import Deadline, PassingFault
from research_agent.sources.web.guard import Guard
from research_agent.sources.web.hosts import Host

LIFETIME_SECONDS = 3600
FIRST_REST_SECONDS, MAX_REST_SECONDS = 60, 900
BLANKS_BEFORE_A_REST = 3
UNRELATED = "its hits share no word with the query"
TRIAL_WORDS = ("weather", "history", "music", "science", "football", "river", "language", "city")
FIRST_CONTACT_SECONDS = 30  # for servers that have never been reached, which is likelier a mistake than an outage
MAX_OWN_FAULTS = 2
NOT_REACHED = ("unreachable", "tls_error", "not_found")


class StoredSearch(Entry):
    hits: tuple[Hit, ...]


@dataclass
class Link:
    backend: Backend
    identity: str  # its name and URL
    host: Host
    gap: float  # seconds between its requests
    wider: Backend | None = None  # asks the same service for less, when nothing is found
    is_own: bool = False  # a program's backend may match by meaning, so its hits need not share a word
    rest_seconds: float = 0.0
    rests_until: float = 0.0
    blanks: int = 0  # searches that showed nothing, since it last worked

    def worked(self) -> None:
        self.rest_seconds = self.rests_until = self.blanks = 0

    def failed(self, failure: CallFailed) -> None:
        self.blanks += isinstance(failure, NothingShown)
        is_excused = isinstance(failure, NothingShown) and self.blanks < BLANKS_BEFORE_A_REST
        if not is_excused and self.rests_until <= time.monotonic():
            self.rest_seconds = min(max(2 * self.rest_seconds, FIRST_REST_SECONDS), MAX_REST_SECONDS)
            self.rests_until = time.monotonic() + self.rest_seconds


@dataclass
class Chain:
    links: Sequence[Link]
    guard: Guard
    cache: Cache
    seconds: float
    name: str = "web"
    _searching: Shared[list[Hit]] = field(default_factory=Shared)

    async def search(self, query: Query) -> list[Hit]:
        """Asks each backend until one has hits that may be used. It fails only if all of them do."""
        failures: list[tuple[str, CallFailed]] = []
        unrelated: list[tuple[str, list[Hit]]] = []
        found = False
        # When all rest, asking again is better than failing every question of a batch at once.
        asked = [link for link in self.links if link.rests_until <= time.monotonic()] or self.links
        for link in asked:
            try:
                hits = await self._hits(link, query, may_retry=link is asked[-1])
            except CallFailed as failure:
                failures.append((link.backend.name, failure))
                continue
            if not (usable := [hit for hit in hits if self._is_usable(hit, query)]):
                found = found or bool(hits)
            elif self._doubts(link, hits, query):
                unrelated.append((link.backend.name, usable))
            else:
                return usable
        for _, hits in unrelated:
            if await asyncio.to_thread(are_in_another_language, hits, query):
                return hits
        failures += [(name, CallFailed("no_results", UNRELATED)) for name, _ in unrelated]
        if len(failures) == len(asked):
            raise self._failure(failures)
        if found:
            raise CallFailed("no_results", "every hit is outside the allowed domains, the site or the dates")
        return []

    async def is_answering(self, trial: Query) -> bool:
        """Asks past the cache, and wakes the first backend that works."""
        for link in self.links:
            with contextlib.suppress(CallFailed):
                if not self._doubts(link, await self._ask(link, link.backend, trial, may_retry=False), trial):
                    link.worked()
                    return True
        return False

    def _doubts(self, link: Link, hits: list[Hit], query: Query) -> bool:
        return len(self.links) > 1 and not link.is_own and are_unrelated(hits, query)

    def _failure(self, failures: list[tuple[str, CallFailed]]) -> CallFailed:
        is_hopeless = len(failures) == len(self.links) and all(isinstance(f, AccountFault) for _, f in failures)
        kind = AccountFault if is_hopeless else CallFailed
        return kind(failures[0][1].reason, "; ".join(f"{name}: {fault.detail}" for name, fault in failures))

    def _is_usable(self, hit: Hit, query: Query) -> bool:
        is_too_old = hit.date and query.since and hit.date < str(query.since)
        is_elsewhere = query.sites and not urls.in_domains(hit.url, query.sites)
        return self.guard.permits_domain(hit.url) and not is_too_old and not is_elsewhere

    async def _hits(self, link: Link, query: Query, may_retry: bool) -> list[Hit]:
        # A backend takes only the language from the question.
        key = f"{link.identity} {dataclasses.replace(query, question=language(query.question))}"
        is_fresh = query.is_fresh or query.period == "day" or needs_fresh(query.text)

        async def load() -> list[Hit]:
            if not is_fresh and (stored := await self.cache.get(StoredSearch, key)) and self.cache.is_fresh(stored):
                return list(stored.hits)
            try:
                hits = await self._ask(link, link.backend, query, may_retry)
                if not hits and link.wider:
                    hits = await self._ask(link, link.wider, query, may_retry)
            except CallFailed as failure:
                link.failed(failure)
                raise
            link.worked()
            if hits:
                await self.cache.put(key, StoredSearch(stored=time.time(), lifetime=LIFETIME_SECONDS, hits=tuple(hits)))
            return hits

        return await self._searching.get(f"{is_fresh} {key}", load)

    async def _ask(self, link: Link, backend: Backend, query: Query, may_retry: bool) -> list[Hit]:
        deadline = Deadline(self.seconds)

        async def attempt() -> list[Hit]:
            try:
                async with link.host.turn(deadline, link.gap):
                    return await backend.search(query)
            except PassingFault as fault:
                link.host.pause(fault.retry_after or 0)
                raise

        return await (deadline.retrying(attempt) if may_retry else attempt())


@dataclass
class OutageTolerantSearch:
    chain: Chain
    max_wait: float
    notify: Notify
    name: str = "web"
    _watch: asyncio.Lock = field(default_factory=asyncio.Lock)  # one row keeps asking, and the others queue
    _was_reached: bool = False

    async def search(self, query: Query) -> list[Hit]:
        failure = None
        if not self._watch.locked():
            if isinstance(outcome := await self._try(query), list):
                return outcome
            failure = outcome
        with off_the_clock():
            is_first = not self._watch.locked()
            async with self._watch:
                return await self._outlast(query, failure if is_first else None)

    async def _outlast(self, query: Query, failure: CallFailed | None) -> list[Hit]:
        began, own_faults, is_told = time.monotonic(), 0, False
        while isinstance(outcome := failure or await self._try(query), CallFailed):
            failure, waited = None, time.monotonic() - began
            # An engine may refuse just this query, and the keyless ones cannot tell "nothing found" from a block.
            if await self.chain.is_answering(Query(secrets.choice(TRIAL_WORDS))):
                if (own_faults := own_faults + 1) >= MAX_OWN_FAULTS:
                    is_blank = NOTHING in outcome.detail
                    raise CallFailed("no_results", "nothing matches the query") if is_blank else outcome
                continue
            is_mistake = not self._was_reached and waited >= FIRST_CONTACT_SECONDS
            if is_mistake or waited >= self.max_wait:
                fix = "Check the network and --search" if is_mistake else "Try later, or raise --max-wait"
                raise BatchStopped(f"Search has not worked for {waited:.0f} s ({outcome.detail}). {fix}.")
            wait, is_told = min(next_wait(waited), self.max_wait - waited), True
            self.notify(Notice(f"Every search backend is resting ({outcome.detail}). Waiting {wait:.0f} s."))
            await asyncio.sleep(wait)
        if is_told:
            self.notify(Notice("Search works again."))
        return outcome

    async def _try(self, query: Query) -> list[Hit] | CallFailed:
        """A failure that waiting may cure is returned; any other is raised."""
        try:
            outcome: list[Hit] | CallFailed = await self.chain.search(query)
        except AccountFault as fault:
            raise BatchStopped(f"Search cannot work ({fault.detail}). Mend that, or name another --search.") from None
        except CallFailed as failure:
            if failure.reason == "no_results":
                raise
            outcome = failure
        self._was_reached |= isinstance(outcome, list) or outcome.reason not in NOT_REACHED
        return outcome
