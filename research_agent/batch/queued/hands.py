"""A worker's work on one row of the queue."""

import asyncio
import contextlib
import time
from concurrent.futures import Executor
from pathlib import Path

from research_agent.agent import Agent
from research_agent.batch.local import MIN_OUTAGE_ROWS
from research_agent.batch.planning import Job
from research_agent.batch.questions import Row
from research_agent.batch.queued.database import Database
from research_agent.batch.queued.messages import Delivery, Halt, Order
from research_agent.batch.queued.shared_purse import SharedPurse
from research_agent.batch.queued.terms import under_terms
from research_agent.batch.work import Done, research_row
from research_agent.core.errors import BatchStopped, CostCapReached, SetupError
from research_agent.core.notices import Notice, Notify
from research_agent.core.text import shorten
from research_agent.core.waiting import next_wait
from research_agent.purse import Purse

MAX_DEATHS = 3
_BEGIN = """
insert into research_agent.starts values (%s, 1) on conflict (workflow) do update set count = starts.count + 1"""
_END = "update research_agent.starts set count = count - 1 where workflow = %s"
_STANDING = """
select name, terms, cap, stopped, coalesce((select count from research_agent.starts where workflow = %s), 0)
from research_agent.batches where id = %s"""


class Hands:
    def __init__(self, agent: Agent, database: Database, worker: str, settling: Executor, notify: Notify) -> None:
        self._agent, self._database, self._worker, self._settling, self._notify = (
            agent,
            database,
            worker,
            settling,
            notify,
        )
        self._pace = Purse(agent.settings.requests_per_minute)
        self._building, self._suspects = asyncio.Lock(), asyncio.Lock()
        self._turns = asyncio.Semaphore(agent.at_once)
        self._has_answered, self._faults, self._lasting = False, 0, set[str]()

    async def do(self, workflow: str, order: Order) -> Delivery:
        """Raises BatchStopped if this worker can do no row at all."""
        [(name, terms, cap, stopped, deaths)] = await self._database.run(_STANDING, workflow, order.batch)
        if stopped:
            return Delivery()
        if deaths >= MAX_DEATHS:
            return Delivery(parked=f"{deaths} workers died while they had it")
        purse = SharedPurse(self._database, order.batch, self._worker, cap, self._pace, self._settling)
        try:
            async with self._building:
                settings = under_terms(self._agent.settings, terms, self._agent.tool_names)
                agent = await asyncio.to_thread(self._agent.under, settings, purse)
            # Rows that were in a worker when it died go one at a time, so that the innocent do not die again.
            async with self._suspects if deaths else contextlib.nullcontext(), self._turns:
                return await self._counted(workflow, agent, order, name)
        except (CostCapReached, SetupError) as error:
            halt = Halt(message=str(error), is_cap=isinstance(error, CostCapReached)).model_dump_json()
            await self._database.run("update research_agent.batches set stopped = %s where id = %s", halt, order.batch)
            return Delivery()

    async def _counted(self, workflow: str, agent: Agent, order: Order, name: str) -> Delivery:
        await self._database.run(_BEGIN, workflow)
        try:
            result = (await self._research(workflow, agent, Row(order.row, "", order.question, {}), name)).result
        finally:
            self._settling.submit(self._database.execute, _END, workflow)
        self._notify(
            Notice(f"{name}, row {order.row} {result.status}: {shorten(result.answer or result.stop_reason, 100)}")
        )
        return await asyncio.to_thread(Delivery.of, result, Path(result.log))

    async def _research(self, workflow: str, agent: Agent, row: Row, name: str) -> Done:
        """A worker that has lost its model must not fail one row after another, while others could do them."""
        job, began = Job(row), time.monotonic()
        while (done := await research_row(agent, job, name, lambda _: None)).result.stop_reason == "model_error":
            fault, waited = done.result.stop_detail, time.monotonic() - began
            self._faults += 1
            self._lasting.update([workflow] * (done.outlook == "lasting"))
            is_down = self._faults >= 2 * max(MIN_OUTAGE_ROWS, agent.at_once)
            never_worked = not self._has_answered and (is_down or done.outlook == "lasting")
            if never_worked or len(self._lasting) > 1 or (is_down and waited >= agent.settings.max_wait):
                raise BatchStopped(fault)
            if not done.outlook or (job.is_second_turn and not is_down):
                return done
            self._notify(Notice(f"The model failed. Waiting {next_wait(waited):.0f} s. {fault}"))
            await asyncio.sleep(next_wait(waited))
            job = Job(row, Path(done.result.log), is_second_turn=True)
        self._has_answered, self._faults, self._lasting = True, 0, set()
        return done
