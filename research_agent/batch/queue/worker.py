"""A worker: it takes rows from the queue until it is told to stop, and then hands back those that it holds."""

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
from research_agent.batch.queue.database import DEAD_SECONDS, IS_ALIVE, QUEUE, WORKFLOW, Database
from research_agent.batch.queue.messages import Delivery, Order
from research_agent.batch.queue.row_executor import RowExecutor
from research_agent.config.settings import Settings
from research_agent.core.errors import BatchStopped
from research_agent.core.notices import Notice, Notify
from research_agent.core.system.threads import in_own_thread
from research_agent.core.text.words import shorten
from research_agent.researching.run.budget import SharedBudget

POLL_SECONDS, BEAT_SECONDS, HAND_BACK_SECONDS = 0.1, 2, 8
MAX_RECOVERIES = 20  # a backstop: DBOS also counts the rows that only waited in a worker that died
_BEAT = "insert into research_agent.workers values (%s, now(), %s) on conflict (id) do update set beat = now()"
_DEAD = f"""
select distinct executor_id from dbos.workflow_status where status = 'PENDING' and queue_name = %s
and executor_id not in (select id from research_agent.workers where {IS_ALIVE})"""
_MOST_AT_ONCE = f"select max(at_once) from research_agent.workers where {IS_ALIVE}"
_HELD = "select workflow_uuid from dbos.workflow_status where status = 'PENDING' and executor_id = %s"


class Worker:
    def __init__(self, settings: Settings, url: str, notify: Notify, stack: contextlib.ExitStack) -> None:
        """Raises SetupError."""
        self._id, self._notify = f"{socket.gethostname()}-{secrets.token_hex(4)}", notify
        self._database = stack.enter_context(contextlib.closing(Database(url, notify)))
        self._client = self._database.set_up()
        self._engine = stack.enter_context(Engine(settings, notify, batch_budget=SharedBudget()))
        self._settling = ThreadPoolExecutor(1)
        self._executor = RowExecutor(self._engine, self._database, self._id, self._settling, notify)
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
                return Delivery(parked=shorten(f"a worker met {error!r}", 300))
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
        self._settling.shutdown()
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
