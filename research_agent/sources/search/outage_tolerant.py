"""A batch's search: when every backend refuses, it waits for them, with the rows' clocks stopped."""

import asyncio
import secrets
import time
from dataclasses import dataclass, field

from research_agent.core.errors import BatchStopped
from research_agent.core.notices import Notice, Notify
from research_agent.core.outcomes import CallFailed
from research_agent.core.query import Query
from research_agent.core.sources import Hit
from research_agent.core.waiting import next_wait, off_the_clock
from research_agent.sources.search.backend import NOTHING
from research_agent.sources.search.chain import Chain
from research_agent.sources.search.service import AccountFault

TRIAL_WORDS = ("weather", "history", "music", "science", "football", "river", "language", "city")
FIRST_CONTACT_SECONDS = 30  # for servers that have never been reached, which is likelier a mistake than an outage
MAX_OWN_FAULTS = 2
NOT_REACHED = ("unreachable", "tls_error", "not_found")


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
