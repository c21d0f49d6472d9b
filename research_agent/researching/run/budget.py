"""The tokens, money and time of a run, and the pace and money that runs share.

Each request reserves the most that it can use before it is sent.
"""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass

from research_agent.core.errors import CostCapReached
from research_agent.core.outcomes import StopReason
from research_agent.core.state import State
from research_agent.models.configured import ConfiguredModel
from research_agent.models.metering import Price, affordable_tokens, most_cost, most_prompt_tokens
from research_agent.models.model import Request, Tokens

MIN_REPLY_TOKENS, USEFUL_REPLY_TOKENS = 200, 500
QUICKEST_SHARE = 0.5  # of a model's quickest reply so far: with less time left, another would be paid for and lost


class SharedBudget:
    def __init__(
        self,
        per_minute: float | None = None,
        cap: float | None = None,
        spent: float = 0.0,
        record: Callable[[float], None] = lambda _: None,
    ) -> None:
        """`record` is told of each change in `spent` before it happens, so that a kill forgets no request."""
        self.cap, self.spent, self._record = cap, spent, record
        self._gap, self._next_start = 60 / per_minute if per_minute else 0.0, 0.0
        self._in_flight, self._settled = 0, asyncio.Event()

    async def hold(self, price: Price, sent: int, wanted: int, fewest: int) -> tuple[int, float]:
        """Waits for room and for a turn. Gives the reply tokens that can be paid for, and the dollars now held."""
        written, dollars = wanted, 0.0
        if self.cap is not None:
            while self._in_flight and affordable_tokens(price, sent, wanted, self.cap - self.spent) < wanted:
                self._settled.clear()
                await self._settled.wait()
            written = affordable_tokens(price, sent, wanted, self.cap - self.spent)
            if written < min(fewest, wanted):
                raise self.emptied()
            self._add(dollars := most_cost(price, sent, written))
        self._in_flight += 1
        try:
            await self.turn()
        except asyncio.CancelledError:
            self.settle(dollars, 0)
            raise
        return written, dollars

    async def turn(self) -> None:
        start = max(time.monotonic(), self._next_start)
        self._next_start = start + self._gap
        await asyncio.sleep(start - time.monotonic())

    def settle(self, held: float, charged: float) -> None:
        self._in_flight -= 1
        self._settled.set()
        self._add(charged - held)

    def emptied(self) -> CostCapReached:
        return CostCapReached(f"The next request could pass the batch's cap of ${self.cap:g}. Raise --max-batch-cost.")

    def _add(self, dollars: float) -> None:
        if dollars:
            self._record(dollars)
            self.spent += dollars


class RunClock:
    """A run's active time, and its deadline."""

    def __init__(self, elapsed: float, limit: Callable[[], float]) -> None:
        self._zero, self._limit = time.monotonic() - elapsed, limit
        self._pauses, self._paused_at = 0, 0.0
        self._deadlines: list[asyncio.Timeout] = []

    @property
    def elapsed(self) -> float:
        return (self._paused_at if self._pauses else time.monotonic()) - self._zero

    @property
    def seconds_left(self) -> float:
        return self._limit() - self.elapsed

    @contextlib.asynccontextmanager
    async def deadline(self) -> AsyncIterator[None]:
        """Raises TimeoutError when the run's time is up."""
        async with asyncio.timeout(None if self._pauses else self.seconds_left) as timeout:
            self._deadlines.append(timeout)
            try:
                yield
            finally:
                self._deadlines.remove(timeout)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        if not self._pauses:
            self._paused_at = time.monotonic()
            self._move_deadlines(None)
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses:
                self._zero += time.monotonic() - self._paused_at
                self._move_deadlines(asyncio.get_running_loop().time() + self.seconds_left)

    def _move_deadlines(self, when: float | None) -> None:
        for timeout in self._deadlines:
            if not timeout.expired():
                timeout.reschedule(when)


class Stop(Exception):
    """A budget is spent."""

    def __init__(self, reason: StopReason) -> None:
        self.reason: StopReason = reason


@dataclass(eq=False)
class Reservation:
    prompt_tokens: int
    reply_tokens: int
    dollars: float
    limit: Exception | None  # the budget that shortened the reply
    is_tight: bool = False  # after this request, another as large would leave too little for a round
    charged: float | None = None  # in dollars, once the request has ended


class Budget:
    def __init__(self, state: State, clock: RunClock, shared_budget: SharedBudget) -> None:
        self._state, self._clock, self._shared_budget = state, clock, shared_budget
        self._held: list[Reservation] = []
        self._settled = asyncio.Event()
        self._quickest: dict[tuple[str, str], float] = {}
        self._unforeseen: dict[str, int] = {}  # prompt tokens that a server counts beyond ours

    @contextlib.asynccontextmanager
    async def reserve(self, model: ConfiguredModel, request: Request, spare: int = 0) -> AsyncIterator[Reservation]:
        """Leaves `spare` tokens, and their price. Raises Stop, or CostCapReached for a batch."""
        if self._clock.seconds_left < QUICKEST_SHARE * self._quickest.get((model.name, request.instructions_id), 0):
            raise Stop("max_seconds")
        self._held.append(held := await self._fit_in_turn(model, request, spare))
        try:
            with self._clock.paused():
                written, dollars = await self._shared_budget.hold(
                    model.price, held.prompt_tokens, held.reply_tokens, USEFUL_REPLY_TOKENS
                )
            if written < held.reply_tokens:
                held.reply_tokens, held.limit, held.is_tight = written, self._shared_budget.emptied(), True
            held.dollars = dollars or held.dollars
            try:
                yield held
            finally:
                self._shared_budget.settle(dollars, dollars if held.charged is None else held.charged)
        finally:
            self._held.remove(held)
            self._settled.set()

    async def _fit_in_turn(self, model: ConfiguredModel, request: Request, spare: int) -> Reservation:
        """What other tasks hold is mostly given back, so it is waited for."""
        while self._held:
            with contextlib.suppress(Stop):
                if not (reservation := self._fit(model, request, spare)).limit:
                    return reservation
            self._settled.clear()
            await self._settled.wait()
        return self._fit(model, request, spare)

    def learn(self, model: ConfiguredModel, request: Request, tokens: Tokens, seconds: float) -> None:
        kind = (model.name, request.instructions_id)
        self._quickest[kind] = min(seconds, self._quickest.get(kind, seconds))
        beyond = tokens.input - most_prompt_tokens(request)
        self._unforeseen[model.name] = max(beyond, self._unforeseen.get(model.name, 0))

    def _fit(self, model: ConfiguredModel, request: Request, spare: int) -> Reservation:
        """A reply may have half of what is left, so that losing it does not end the run."""
        state, limits = self._state, self._state.limits
        sent = most_prompt_tokens(request) + self._unforeseen.get(model.name, 0)
        held = sum(other.prompt_tokens + other.reply_tokens for other in self._held)
        tokens = int(state.budget("max_tokens")) - state.charged_tokens
        room: dict[StopReason, int] = {"max_tokens": tokens - held - sent - spare}
        if limits.max_cost is not None:
            dollars = limits.max_cost - state.charged_usd - sum(other.dollars for other in self._held)
            room["max_cost"] = affordable_tokens(model.price, sent + spare, 3 * request.max_tokens, dollars)
        tightest = min(room, key=room.__getitem__)
        if room[tightest] < min(MIN_REPLY_TOKENS, request.max_tokens):
            raise Stop(tightest)
        written = min(room[tightest], max(room[tightest] // 2, USEFUL_REPLY_TOKENS), request.max_tokens)
        dollars = 0.0 if limits.max_cost is None else most_cost(model.price, sent, written)
        limit = Stop(tightest) if written < request.max_tokens else None
        return Reservation(sent, written, dollars, limit, room[tightest] < 3 * request.max_tokens)
