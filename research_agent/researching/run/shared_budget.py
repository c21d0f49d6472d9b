"""What the runs of one agent share at the model: a pace of requests, and a batch's money."""

import asyncio
import time
from collections.abc import Callable

from research_agent.core.errors import CostCapReached
from research_agent.models.metering import affordable_tokens, most_cost
from research_agent.models.prices import Price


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
            while (
                written := affordable_tokens(price, sent, wanted, self.cap - self.spent)
            ) < wanted and self._in_flight:
                self._settled.clear()
                await self._settled.wait()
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
