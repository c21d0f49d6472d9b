"""A batch's money and pace, kept in its row of the database, so that they hold across all workers."""

import asyncio
from concurrent.futures import Executor

from research_agent.batch.queue.database import IS_ALIVE, Database
from research_agent.models.metering import affordable_tokens, most_cost
from research_agent.models.prices import Price
from research_agent.researching.run.shared_budget import SharedBudget

POLL_SECONDS = 0.2
_IS_OURS = "exists (select from dbos.workflow_status where (workflow_uuid, executor_id, status) = (%s, %s, 'PENDING'))"
_HOLD = f"""
with taken as (
    update research_agent.batches
    set spent = spent + %s, next_start = greatest(next_start, clock_timestamp()) + gap * interval '1 s'
    where id = %s and (cap is null or spent + %s <= cap) and {_IS_OURS}
    returning id, extract(epoch from next_start - clock_timestamp())::float - gap as wait
), counted as (
    insert into research_agent.holds select id, %s, 1 from taken
    on conflict (batch, worker) do update set count = holds.count + 1
)
select wait from taken"""
_SETTLE = """
with counted as (update research_agent.holds set count = count - 1 where batch = %s and worker = %s)
update research_agent.batches set spent = spent + %s where id = %s"""
_STANDING = f"""
select cap, spent, {_IS_OURS}, exists (
    select from research_agent.holds join research_agent.workers on workers.id = worker
    where batch = batches.id and count > 0 and {IS_ALIVE}
) from research_agent.batches where id = %s"""


class Withdrawn(Exception):
    """The row was cancelled, or given to another worker, so nothing more may be spent on it."""


class QueueBudget(SharedBudget):
    def __init__(
        self,
        database: Database,
        batch: str,
        workflow: str,
        worker: str,
        cap: float | None,
        own: SharedBudget,
        settling: Executor,
    ) -> None:
        """`own` has the worker's own pace. What a dead worker had reserved stays spent."""
        super().__init__(cap=cap)
        self._row = workflow, worker
        self._database, self._batch, self._worker, self._own, self._settling = database, batch, worker, own, settling

    async def hold(self, price: Price, sent: int, wanted: int, fewest: int) -> tuple[int, float]:
        await self._own.turn()
        written = wanted
        while True:
            dollars = 0.0 if self.cap is None else most_cost(price, sent, written)
            if taken := await self._database.run(_HOLD, dollars, self._batch, dollars, *self._row, self._worker):
                break
            written = await self._affordable(price, sent, wanted, fewest)
        try:
            await asyncio.sleep(taken[0][0])
        except asyncio.CancelledError:
            self.settle(dollars, 0)
            raise
        return written, dollars

    def settle(self, held: float, charged: float) -> None:
        self._settling.submit(self._database.execute, _SETTLE, self._batch, self._worker, charged - held, self._batch)

    async def _affordable(self, price: Price, sent: int, wanted: int, fewest: int) -> int:
        while True:
            [(self.cap, spent, is_ours, is_busy)] = await self._database.run(_STANDING, *self._row, self._batch)
            if not is_ours:
                raise Withdrawn
            written = wanted if self.cap is None else affordable_tokens(price, sent, wanted, self.cap - spent)
            if written < wanted and is_busy:
                await asyncio.sleep(POLL_SECONDS)
            elif written < min(fewest, wanted):
                raise self.emptied()
            else:
                return written
