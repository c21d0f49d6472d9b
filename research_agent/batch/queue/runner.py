"""Submits a batch's rows to the queue, and collects their results and logs."""

import asyncio
import functools
import json
import re
import secrets
from collections.abc import Sequence
from typing import Any

from research_agent.batch.input.questions import Row
from research_agent.batch.local import Report
from research_agent.batch.migration import as_logged, current_delivery, queued_keys
from research_agent.batch.output import Output
from research_agent.batch.planning import Job, Mode
from research_agent.batch.queue.database import IS_ALIVE, MAX_DEATHS, QUEUE, WORKFLOW, Database
from research_agent.batch.queue.messages import Delivery, Halt, Order, batch_config, unpacked
from research_agent.batch.row_result import state_of
from research_agent.batch.work import Done
from research_agent.config.settings import Settings
from research_agent.core.errors import BatchStopped, CostCapReached
from research_agent.core.notices import Notice, Notify
from research_agent.core.system.files import replacing
from research_agent.core.system.threads import in_own_thread
from research_agent.core.text.words import one_line
from research_agent.output.logs.writer import check_writable, log_name
from research_agent.researching.run.budget import SharedBudget

POLL_SECONDS, SUBMITTED_AT_ONCE, COLLECTED_AT_ONCE = 0.3, 200, 100
_TERMS = "select terms, cap, gap from research_agent.batches where id = %s"
_OPEN = """
insert into research_agent.batches (id, name, terms, cap, spent, gap) values (%s, %s, %s, %s, %s, %s)
on conflict (id) do update set terms = excluded.terms, cap = excluded.cap, gap = excluded.gap, stopped = null,
spent = batches.spent + excluded.spent,
next_start = case when batches.gap = excluded.gap then batches.next_start else now() end"""
_ENQUEUE = """
select count(dbos.enqueue_workflow(
    workflow_name => %s, queue_name => %s, positional_args => array[body::json], workflow_id => id
))
from unnest(%s::text[], %s::text[]) as submitted (id, body)"""
_WORKFLOWS = """
select workflow_uuid, status from dbos.workflow_status where starts_with(workflow_uuid, %s) and status = any(%s)"""
_STANDING = f"""
select spent, stopped, exists (select from research_agent.workers where {IS_ALIVE})
from research_agent.batches where id = %s"""
WAITING, RUNNING, ENDED = ["ENQUEUED"], ["PENDING"], ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]


class QueueRunner:
    def __init__(
        self, database: Database, settings: Settings, output: Output, budget: SharedBudget, notify: Notify, mode: Mode
    ) -> None:
        """Raises SetupError."""
        check_writable(settings.log_dir)
        self._database, self._settings, self._output = database, settings, output
        self._shared_budget, self._notify = budget, notify
        self._client, self._mode, self._is_attended = database.set_up(), mode, True
        if not output.ledger.queue:
            output.ledger.note(queue=secrets.token_hex(8))
        self._id = output.ledger.queue
        self._aliases: dict[str, str] = {}  # a row's key, by another that it may have in the queue
        self._skipped = {entry.key for entry in output.questions.skipped}

    async def run(self, jobs: Sequence[Job], report: Report) -> None:
        """Raises BatchStopped."""
        left = {job.row.key: job for job in jobs}
        await self._open()
        await self._standing()
        if self._mode == "cancel":
            was_running = await self._workflows(RUNNING)
            await self._cancel([*WAITING, *RUNNING])
            if was_running:  # DBOS stops a row only if its check, once a second, finds it cancelled and not deleted
                await asyncio.sleep(2)
        await self._collect(left, report, keeps_undone=True)
        await self._submit({} if self._mode == "cancel" else left)
        halt = None
        while left and self._mode == "watch":
            halt = await self._standing() or halt
            if halt:
                await self._cancel(WAITING)
            if not await self._collect(left, report):
                await asyncio.sleep(POLL_SECONDS)
        halt = await self._standing() or halt
        self._output.ledger.note(is_queued=bool(await self._workflows([*WAITING, *RUNNING, *ENDED])))
        if halt and self._mode == "watch":
            raise (CostCapReached if halt.is_cap else BatchStopped)(halt.message)

    async def _open(self) -> None:
        settings, ledger, name = self._settings, self._output.ledger, one_line(self._output.path.name)
        gap = 60 / settings.requests_per_minute if settings.requests_per_minute else 0.0
        for terms, cap, earlier in await self._database.run(_TERMS, self._id):
            self._aliases = queued_keys(self._output.questions, ledger, terms.get("fields", []))
            is_lifted = (cap is not None and settings.max_batch_cost is None) or (earlier and not gap)
            if is_lifted and self._mode != "cancel":
                self._notify(Notice("This command lifts the batch's --max-batch-cost or --requests-per-minute."))
        terms, spent_here = json.dumps(batch_config(settings)), ledger.spent - ledger.spent_in_queue
        await self._database.run(_OPEN, self._id, name, terms, settings.max_batch_cost, spent_here, gap)
        ledger.note(is_queued=True, spent_in_queue=ledger.spent)

    async def _submit(self, jobs: dict[str, Job]) -> None:
        """A row that is done again is another workflow, and one that is submitted again is the same."""
        queued = await self._workflows([*WAITING, *RUNNING, "SUCCESS"])
        stale = list(filter(self._is_stale, queued))
        await self._forget(stale)
        covered = set(map(self._key, set(queued).difference(stale)))
        new = [job for key, job in jobs.items() if key not in covered]
        for at in range(0, len(new), SUBMITTED_AT_ONCE):
            some = new[at : at + SUBMITTED_AT_ONCE]
            ids = [f"{self._id}:{job.row.key}:{self._output.results.revision(job.row.key)}" for job in some]
            orders = [
                Order.of(self._id, job.row, self._output.amendment(job), self._output.place(job)).model_dump_json()
                for job in some
            ]
            await self._database.run(_ENQUEUE, WORKFLOW, QUEUE, ids, orders)
        if count := len(queued) - len(stale) + len(new):
            self._notify(Notice(f"In the queue: {count:,}. They go on without this command, until --cancel."))

    async def _standing(self) -> Halt | None:
        [(spent, stopped, is_attended)] = await self._database.run(_STANDING, self._id)
        if spent != self._shared_budget.spent:
            self._output.ledger.note(usd=spent - self._shared_budget.spent, spent_in_queue=spent)
            self._shared_budget.spent = spent
        if self._is_attended and not is_attended and self._mode != "cancel":
            self._notify(Notice("No worker is running. Start one with: research-agent worker --queue URL"))
        self._is_attended = is_attended
        return Halt.model_validate(stopped) if stopped else None

    async def _collect(self, left: dict[str, Job], report: Report, keeps_undone: bool = False) -> bool:
        """Takes what has ended out of the queue, and out of `left`. False if there was nothing."""
        ended = await self._workflows(ENDED)
        for at in range(0, len(ended), COLLECTED_AT_ONCE):
            ids = ended[at : at + COLLECTED_AT_ONCE]
            listing = functools.partial(self._client.list_workflows, workflow_ids=ids, load_input=False)
            for workflow in await in_own_thread(listing):
                if not self._is_stale(workflow.workflow_id):
                    row = self._output.rows[self._key(workflow.workflow_id)]
                    delivery = _delivery(workflow.status, workflow.output)
                    self._take(row, delivery, report)
                    if delivery.result or delivery.review or delivery.parked or not keeps_undone:
                        left.pop(row.key, None)
            await self._forget(ids)
        return bool(ended)

    def _is_stale(self, workflow: str) -> bool:
        """Its row has got another result since, or has left the input."""
        key = self._key(workflow)
        return key not in self._output.rows or self._output.results.revision(key) != workflow.split(":", 2)[2]

    def _key(self, workflow: str) -> str:
        key = workflow.split(":")[1]
        return key if key in self._output.rows else self._aliases.get(key, key)

    def _take(self, row: Row, delivery: Delivery, report: Report) -> None:
        if delivery.parked:
            self._notify(Notice(f"Row {row.number} is parked: {delivery.parked}. The same command submits it again."))
        state = None
        if result := delivery.result:
            log = self._settings.log_dir / f"{re.sub('[^0-9a-z-]', '', result.run_id)[:40]}.jsonl"
            if delivery.log and not log.exists():
                with replacing(log) as draft:
                    draft.write_bytes(unpacked(delivery.log))
            state = state_of(str(log), self._settings.log_dir)
            result = as_logged(result, state).model_copy(update={"log": log_name(log)})
            self._output.began(row, result.log, delivery.review)
        if result or delivery.review:
            report(self._output.record(row, Done(result, delivery.review, state=state)), result)

    async def _workflows(self, statuses: list[str]) -> list[str]:
        """The result of a row that is hidden for now is passed over, and so waits for it."""
        found = await self._database.run(_WORKFLOWS, f"{self._id}:", statuses)
        return [id_ for id_, status in found if status != "SUCCESS" or self._key(id_) not in self._skipped]

    async def _cancel(self, statuses: list[str]) -> None:
        if ids := await self._workflows(statuses):
            await in_own_thread(lambda: self._client.cancel_workflows(ids))

    async def _forget(self, ids: list[str]) -> None:
        if ids:
            await in_own_thread(lambda: self._client.delete_workflows(ids))
            await self._database.run("delete from research_agent.starts where workflow = any(%s)", ids)


def _delivery(status: str, output: Any) -> Delivery:
    if status == "SUCCESS":
        return Delivery.model_validate(current_delivery(output))
    return Delivery(parked="" if status == "CANCELLED" else f"more than {MAX_DEATHS} workers failed on it")
