"""Submits a batch's rows to the queue, and collects their results and logs."""

import asyncio
import functools
import json
import re
import secrets
from collections.abc import Sequence
from typing import Literal

from research_agent.batch.local import Report
from research_agent.batch.output import Output
from research_agent.batch.planning import Job
from research_agent.batch.questions import Row
from research_agent.batch.queued.database import IS_ALIVE, QUEUE, WORKFLOW, Database
from research_agent.batch.queued.hands import MAX_DEATHS
from research_agent.batch.queued.messages import Delivery, Halt, Order
from research_agent.batch.queued.terms import terms_of
from research_agent.core.errors import BatchStopped, CostCapReached
from research_agent.core.notices import Notice, Notify
from research_agent.core.text import one_line
from research_agent.files import replacing
from research_agent.purse import Purse
from research_agent.runlog.closing import log_name
from research_agent.runlog.writer import check_writable
from research_agent.settings import Settings
from research_agent.threads import in_own_thread

Mode = Literal["watch", "detach", "cancel"]
POLL_SECONDS, SUBMITTED_AT_ONCE, COLLECTED_AT_ONCE = 0.3, 1000, 100
_OPEN = """
insert into research_agent.batches (id, name, terms, cap, spent, gap) values (%s, %s, %s, %s, %s, %s)
on conflict (id) do update set terms = excluded.terms, cap = excluded.cap, gap = excluded.gap, stopped = null,
next_start = least(batches.next_start, now() + excluded.gap * interval '1 s')"""
_ENQUEUE = """
select count(dbos.enqueue_workflow(
    workflow_name => %s, queue_name => %s, positional_args => array[body::json], workflow_id => id
))
from unnest(%s::text[], %s::text[]) as submitted (id, body)"""
_WORKFLOWS = "select workflow_uuid from dbos.workflow_status where starts_with(workflow_uuid, %s) and status = any(%s)"
_STANDING = f"""
select spent, stopped, exists (select from research_agent.workers where {IS_ALIVE})
from research_agent.batches where id = %s"""
WAITING, RUNNING, ENDED = ["ENQUEUED"], ["PENDING"], ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]


class QueueRunner:
    def __init__(
        self, database: Database, settings: Settings, output: Output, purse: Purse, notify: Notify, mode: Mode
    ) -> None:
        """Raises SetupError."""
        check_writable(settings.log_dir)
        self._database, self._settings, self._output, self._purse, self._notify = (
            database,
            settings,
            output,
            purse,
            notify,
        )
        self._client, self._mode, self._is_attended = database.set_up(), mode, True
        if not output.ledger.queue:
            output.ledger.note(queue=secrets.token_hex(8))
        self._id = output.ledger.queue

    async def run(self, jobs: Sequence[Job], report: Report) -> None:
        """Raises BatchStopped."""
        # A row that is done again is another workflow, and one that is submitted again is the same.
        lines = self._output.results.lines
        left = {f"{self._id}:{job.row.key}:{getattr(lines.get(job.row.key), 'run_id', '')}": job.row for job in jobs}
        if self._mode == "cancel":
            await self._cancel([*WAITING, *RUNNING])
        await self._collect(left, report, keeps_undone=True)
        if self._mode == "cancel":
            return
        await self._submit(left)
        halt = None
        while left and self._mode == "watch":
            halt = await self._standing() or halt
            if halt:
                await self._cancel(WAITING)
            if not await self._collect(left, report):
                await asyncio.sleep(POLL_SECONDS)
        if halt := (self._mode == "watch" and await self._standing()) or halt:
            raise (CostCapReached if halt.is_cap else BatchStopped)(halt.message)

    async def _submit(self, rows: dict[str, Row]) -> None:
        settings, name, spent = self._settings, one_line(self._output.path.name), self._purse.spent
        gap = 60 / settings.requests_per_minute if settings.requests_per_minute else 0.0
        terms = json.dumps(terms_of(settings))
        await self._database.run(_OPEN, self._id, name, terms, settings.max_batch_cost, spent, gap)
        queued = set(await self._workflows([*WAITING, *RUNNING]))
        await self._forget([id_ for id_ in queued if not self._output.has_row(id_.split(":")[1])])
        new = [id_ for id_ in rows if id_ not in queued]
        for at in range(0, len(new), SUBMITTED_AT_ONCE):
            ids = new[at : at + SUBMITTED_AT_ONCE]
            orders = [
                Order(batch=self._id, row=rows[i].number, question=rows[i].question).model_dump_json() for i in ids
            ]
            await self._database.run(_ENQUEUE, WORKFLOW, QUEUE, ids, orders)
        self._notify(
            Notice(f"{len(rows):,} rows are in the queue, and go on without this command. --cancel ends them.")
        )

    async def _standing(self) -> Halt | None:
        [(spent, stopped, is_attended)] = await self._database.run(_STANDING, self._id)
        self._purse.add(spent - self._purse.spent)
        if self._is_attended and not is_attended:
            self._notify(Notice("No worker is running. Start one with: research-agent worker --queue URL"))
        self._is_attended = is_attended
        return Halt.model_validate(stopped) if stopped else None

    async def _collect(self, left: dict[str, Row], report: Report, keeps_undone: bool = False) -> bool:
        """Takes what has ended out of the queue, and out of `left`. False if there was nothing."""
        ended = [id_ for id_ in await self._workflows(ENDED) if id_ in left or self._is_stale(id_)]
        for at in range(0, len(ended), COLLECTED_AT_ONCE):
            ids = ended[at : at + COLLECTED_AT_ONCE]
            listing = functools.partial(self._client.list_workflows, workflow_ids=ids, load_input=False)
            for workflow in await in_own_thread(listing):
                if row := left.get(workflow.workflow_id):
                    delivery = _delivery(workflow.status, workflow.output)
                    self._take(row, delivery, report)
                    if delivery.result or delivery.parked or not keeps_undone:
                        del left[workflow.workflow_id]
            await self._forget(ids)
        return bool(ended)

    def _is_stale(self, workflow: str) -> bool:
        """Its result was taken before, or its row is gone. One that is only past --limit stays."""
        _, key, earlier = workflow.split(":", 2)
        return not self._output.has_row(key) or getattr(self._output.results.lines.get(key), "run_id", "") != earlier

    def _take(self, row: Row, delivery: Delivery, report: Report) -> None:
        if delivery.parked:
            self._notify(Notice(f"Row {row.number} is parked: {delivery.parked}. The same command submits it again."))
        if not (result := delivery.result):
            return
        log = self._settings.log_dir / f"{re.sub('[^0-9a-z-]', '', result.run_id)[:40]}.jsonl"
        if delivery.log and not log.exists():
            with replacing(log) as draft:
                draft.write_bytes(delivery.log_bytes())
        result = result.model_copy(update={"log": log_name(log)})
        self._output.results.append(row, result)
        self._output.ledger.note(key=row.key, log=result.log)
        report(row, result)

    async def _workflows(self, statuses: list[str]) -> list[str]:
        return [id_ for (id_,) in await self._database.run(_WORKFLOWS, f"{self._id}:", statuses)]

    async def _cancel(self, statuses: list[str]) -> None:
        if ids := await self._workflows(statuses):
            await in_own_thread(lambda: self._client.cancel_workflows(ids))

    async def _forget(self, ids: list[str]) -> None:
        if ids:
            await in_own_thread(lambda: self._client.delete_workflows(ids))
            await self._database.run("delete from research_agent.starts where workflow = any(%s)", ids)


def _delivery(status: str, output: object) -> Delivery:
    if status == "SUCCESS":
        return Delivery.model_validate(output)
    return Delivery(parked="" if status == "CANCELLED" else f"more than {MAX_DEATHS} workers failed on it")
