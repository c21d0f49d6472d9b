"""A worker: it takes rows from the queue, and does each within its batch's money and pace, which all workers share."""

import asyncio
import contextlib
import secrets
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from dbos import DBOS, DBOSPortableJSONSerializer
from dbos import error as dbos_errors

from research_agent.agent.engine import Engine
from research_agent.batch.input.questions import Row
from research_agent.batch.planning import Job
from research_agent.batch.queue.database import DEAD_SECONDS, IS_ALIVE, MAX_DEATHS, QUEUE, WORKFLOW, Database
from research_agent.batch.queue.messages import Delivery, Halt, Order, settings_for_batch, unpacked
from research_agent.batch.work import Amendment, Done, research_row
from research_agent.config.settings import Settings
from research_agent.core.errors import BatchStopped, CostCapReached, SetupError
from research_agent.core.notices import Notice, Notify, next_wait
from research_agent.core.system.threads import in_own_thread
from research_agent.core.text.words import shorten
from research_agent.models.metering import Price, affordable_tokens, most_cost
from research_agent.output.render.wording import plain
from research_agent.researching.run.budget import SharedBudget

POLL_SECONDS, MONEY_POLL_SECONDS, BEAT_SECONDS, HAND_BACK_SECONDS = 0.1, 0.2, 2, 8
MAX_RECOVERIES = 20  # a backstop: DBOS also counts the rows that only waited in a worker that died
_BEAT = "insert into research_agent.workers values (%s, now(), %s) on conflict (id) do update set beat = now()"
_DEAD = f"""
select distinct executor_id from dbos.workflow_status where status = 'PENDING' and queue_name = %s
and executor_id not in (select id from research_agent.workers where {IS_ALIVE})"""
_MOST_AT_ONCE = f"select max(at_once) from research_agent.workers where {IS_ALIVE}"
_HELD = "select workflow_uuid from dbos.workflow_status where status = 'PENDING' and executor_id = %s"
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
_MONEY = f"""
select cap, spent, {_IS_OURS}, exists (
    select from research_agent.holds join research_agent.workers on workers.id = worker
    where batch = batches.id and count > 0 and {IS_ALIVE}
) from research_agent.batches where id = %s"""
_BEGIN = """
insert into research_agent.starts values (%s, 1) on conflict (workflow) do update set count = starts.count + 1"""
_END = "update research_agent.starts set count = count - 1 where workflow = %s"
_STANDING = """
select name, terms, cap, stopped, coalesce((select count from research_agent.starts where workflow = %s), 0)
from research_agent.batches where id = %s"""


class Worker:
    def __init__(self, settings: Settings, url: str, notify: Notify, stack: contextlib.ExitStack) -> None:
        """Raises SetupError."""
        self._id, self._notify = f"{socket.gethostname()}-{secrets.token_hex(4)}", notify
        self._database = stack.enter_context(contextlib.closing(Database(url, notify)))
        self._client = self._database.set_up()
        self._engine = stack.enter_context(Engine(settings, notify, batch_budget=SharedBudget()))
        self._executor = RowExecutor(self._engine, self._database, self._id, notify)
        self._rows: set[asyncio.Task[Delivery]] = set()
        self._is_leaving = False

    async def work(self) -> None:
        """Until it is cancelled. Raises BatchStopped."""
        fault = asyncio.get_running_loop().create_future()
        with contextlib.closing(Heartbeat(self._database.url, self._id, self._engine.at_once, self._notify)):
            try:
                self._launch(fault)
                # DBOS keeps one limit for all workers, so a smaller one holds some rows that wait their turn.
                [(most,)] = await self._database.run(_MOST_AT_ONCE)
                await DBOS.register_queue_async(QUEUE, worker_concurrency=most, polling_interval_sec=POLL_SECONDS)
                self._notify(Notice(f"Worker {self._id} takes {self._engine.at_once} rows at once."))
                await fault
            finally:
                with contextlib.suppress(TimeoutError):  # with the database away, they are taken over later
                    await asyncio.wait_for(self._hand_back(), HAND_BACK_SECONDS)

    def _launch(self, fault: asyncio.Future[None]) -> None:
        DBOS(
            config={
                "name": "research-agent",
                "system_database_url": self._database.url,
                # DBOS would hash the source for this, and any upgrade would then strand the rows in flight.
                "application_version": "v1",
                "executor_id": self._id,
                "serializer": DBOSPortableJSONSerializer(),  # the default is pickle
                "sys_db_pool_size": 5,
                "run_migrations": False,
            }
        )

        @DBOS.step(name="research", preemptible=True)
        async def step(workflow: str, order: dict[str, Any]) -> dict[str, Any]:
            return (await self._deliver(workflow, order, fault)).model_dump(mode="json")

        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=MAX_RECOVERIES)
        async def workflow(order: dict[str, Any]) -> dict[str, Any]:
            return await step(DBOS.workflow_id or "", order)

        DBOS.launch()

    async def _deliver(self, workflow: str, order: dict[str, Any], fault: asyncio.Future[None]) -> Delivery:
        """For a row that is to be handed back it never returns, since DBOS would store any ending as the row's."""
        if not self._is_leaving:
            self._rows.add(row := asyncio.create_task(self._executor.do(workflow, Order.model_validate(order))))
            try:
                return await row
            except asyncio.CancelledError:
                if not self._is_leaving:  # the batch was cancelled
                    raise
            except BatchStopped as stop:
                if not fault.done():
                    fault.set_exception(stop)
            except Exception as error:
                return Delivery(parked=shorten(f"a worker met a bug: {error!r}", 300))
            finally:
                self._rows.discard(row)
        forever: asyncio.Future[Delivery] = asyncio.get_running_loop().create_future()
        return await forever

    async def _hand_back(self) -> None:
        self._is_leaving = True
        for row in (rows := list(self._rows)):
            row.cancel()
        await asyncio.gather(*rows, return_exceptions=True)
        await in_own_thread(self._leave)

    def _leave(self) -> None:
        DBOS.destroy()
        self._executor.settling.shutdown()
        if held := [workflow for (workflow,) in self._database.execute(_HELD, self._id)]:
            with contextlib.suppress(dbos_errors.DBOSNonExistentWorkflowError):  # then they are taken over
                self._client.resume_workflows(held, queue_name=QUEUE)
        self._database.execute("delete from research_agent.workers where id = %s", self._id)
        self._notify(Notice(f"Handed back {len(held)} rows."))


class Heartbeat:
    """Says that this worker lives, and puts the rows of dead ones back in the queue, which DBOS itself does not.

    It has a thread and a connection of its own, so that a busy worker is not taken for a dead one.
    """

    def __init__(self, url: str, worker: str, at_once: int, notify: Notify) -> None:
        self._database, self._identity, self._notify = Database(url, lambda _: None), (worker, at_once), notify
        self._stopping = threading.Event()
        self._database.execute("delete from research_agent.workers where beat < now() - interval '1 day'")
        self._database.execute(_BEAT, *self._identity)
        threading.Thread(target=self._beat, daemon=True).start()

    def close(self) -> None:
        self._stopping.set()

    def _beat(self) -> None:
        with contextlib.closing(self._database):
            while not self._stopping.wait(BEAT_SECONDS):
                try:
                    self._database.execute(_BEAT, *self._identity)
                    self._take_over()
                except Exception as error:  # the next beat tries again
                    self._notify(Notice(f"A heartbeat failed: {type(error).__name__}."))

    def _take_over(self) -> None:
        dead = [worker for (worker,) in self._database.execute(_DEAD, QUEUE)]
        # After an outage every heartbeat is stale, until the others have connected again too.
        is_settled = time.monotonic() - self._database.connected_at > DEAD_SECONDS
        if dead and is_settled and (rows := DBOS.recover_workflows(dead)):
            self._notify(Notice(f"Put {len(rows)} rows of a dead worker back in the queue."))


class Withdrawn(Exception):
    """The row was cancelled, or given to another worker, so nothing more may be spent on it."""


class QueueBudget(SharedBudget):
    def __init__(self, executor: "RowExecutor", batch: str, workflow: str, cap: float | None) -> None:
        """What a dead worker had reserved stays spent."""
        super().__init__(cap=cap)
        self._executor, self._database, self._worker = executor, executor.database, executor.worker
        self._batch, self._row = batch, (workflow, executor.worker)

    async def hold(self, price: Price, sent: int, wanted: int, fewest: int) -> tuple[int, float]:
        await self._executor.pace.turn()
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
        values = self._batch, self._worker, charged - held, self._batch
        self._executor.settling.submit(self._database.execute, _SETTLE, *values)

    async def _affordable(self, price: Price, sent: int, wanted: int, fewest: int) -> int:
        while True:
            [(self.cap, spent, is_ours, is_busy)] = await self._database.run(_MONEY, *self._row, self._batch)
            if not is_ours:
                raise Withdrawn
            written = wanted if self.cap is None else affordable_tokens(price, sent, wanted, self.cap - spent)
            if written < wanted and is_busy:
                await asyncio.sleep(MONEY_POLL_SECONDS)
            elif written < min(fewest, wanted):
                raise self.emptied()
            else:
                return written


class RowExecutor:
    def __init__(self, engine: Engine, database: Database, worker: str, notify: Notify) -> None:
        self._engine, self.database, self.worker, self._notify = engine, database, worker, notify
        self.pace, self.settling = SharedBudget(engine.settings.requests_per_minute), ThreadPoolExecutor(1)
        self._building, self._suspects = asyncio.Lock(), asyncio.Lock()
        self._turns = asyncio.Semaphore(engine.at_once)
        self._has_answered = False

    async def do(self, workflow: str, order: Order) -> Delivery:
        """Raises BatchStopped if this worker can do no row at all."""
        [(name, config, cap, stopped, deaths)] = await self.database.run(_STANDING, workflow, order.batch)
        if stopped:
            return Delivery()
        if deaths >= MAX_DEATHS:
            return Delivery(parked=f"{deaths} workers died while they had it")
        budget = QueueBudget(self, order.batch, workflow, cap)
        try:
            async with self._building:
                settings = settings_for_batch(self._engine.settings, config, self._engine.tool_names)
                engine = await asyncio.to_thread(self._engine.under, settings, budget)
            # Rows that were in a worker when it died go one at a time, so that the innocent do not die again.
            async with self._suspects if deaths else contextlib.nullcontext(), self._turns:
                return await self._counted(workflow, engine, order, name)
        except Withdrawn:
            return Delivery()
        except (CostCapReached, SetupError) as error:
            is_cap = isinstance(error, CostCapReached)
            message = str(error) if is_cap else f"The settings of the worker {self.worker} do not suit it. {error}"
            self._notify(Notice(f"{name} is stopped. {message}"))
            halt = Halt(message=message, is_cap=is_cap).model_dump_json()
            await self.database.run("update research_agent.batches set stopped = %s where id = %s", halt, order.batch)
            return Delivery()

    async def _counted(self, workflow: str, engine: Engine, order: Order, name: str) -> Delivery:
        await self.database.run(_BEGIN, workflow)
        try:
            done = await self._research(engine, order, name)
        finally:
            self.settling.submit(self.database.execute, _END, workflow)
        outcome = "is refreshed"
        if result := done.result:
            said = shorten(result.answer or plain(result.stop_reason), 100)
            outcome = f"{plain('partial' if result.partial else result.status)}: {said}"
        self._notify(Notice(f"{name}, row {order.row} {outcome}"))
        return await asyncio.to_thread(Delivery.of, result, done.review)

    async def _research(self, engine: Engine, order: Order, name: str) -> Done:
        """A worker that has lost its model must not fail one row after another, while others could do them."""
        job = Job(Row(order.row, "", order.question, {}))
        amendment = Amendment.model_validate_json(unpacked(order.amendment)) if order.amendment else None
        while True:
            done = await research_row(engine, job, amendment, name, order.place, lambda log, review: None)
            if not done.result or done.result.stop_reason != "model_error":
                self._has_answered |= bool(done.result)
                return done
            was_down = await self._outlast(engine)
            if not was_down and (job.is_second_turn or done.outlook != "passing"):
                return done
            job = done.second_turn(job)

    async def _outlast(self, engine: Engine) -> bool:
        """Waits until the model answers. False if it does at once."""
        began, was_down = time.monotonic(), False
        while fault := await engine.model_fault():
            waited, was_down = time.monotonic() - began, True
            if fault.outlook != "passing" or not self._has_answered or waited >= engine.settings.max_wait:
                raise BatchStopped(str(fault))
            self._notify(Notice(f"The model is not answering. Waiting {next_wait(waited):.0f} s. {fault}"))
            await asyncio.sleep(next_wait(waited))
        return was_down
