"""One batch, from its input to its output: what the command and the Python API share."""

import asyncio
import dataclasses
import os
import sys
import tempfile
from collections import Counter
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, aclosing, closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Unpack

from research_agent.agent.agent import Agent, Options, settings_of
from research_agent.agent.engine import Engine
from research_agent.batch.input.questions import Questions, Row, Source, read_input
from research_agent.batch.local import LocalRunner, Report
from research_agent.batch.output import Output
from research_agent.batch.planning import Choice, Job, Mode, choice_of, jobs_left, now_text
from research_agent.batch.row_result import ANSWER, RowResult
from research_agent.config.loading import validated
from research_agent.config.settings import Settings
from research_agent.core.errors import SetupError
from research_agent.core.fields import Typed, spelled
from research_agent.core.notices import Notice, Notify
from research_agent.core.result import Result
from research_agent.core.system.decoding import free_encoding_tables
from research_agent.core.system.threads import await_on, relayed
from research_agent.core.text.words import shorten
from research_agent.output.render.progress import Progress
from research_agent.output.render.wording import plain
from research_agent.researching.run.budget import SharedBudget

REFRESH_GOES_ON_FOR = timedelta(days=7)  # after that, the rows that it had reached are old again
BATCH_SETTINGS = ("fields", "instructions", "require_sources", "concurrency", "max_batch_cost", "requests_per_minute")
Runner = Callable[[Sequence[Job], Report], Awaitable[None]]


def announce_reading(questions: Questions, notify: Notify) -> None:
    for note in questions.table.notes:
        notify(Notice(note))
    skipped = questions.skipped
    for problem, count in Counter(entry.problem for entry in skipped).items():
        first = next(entry.cells for entry in skipped if entry.problem == problem)
        cells = shorten(", ".join(str(cell) for cell in first.values() if cell), 60)
        notify(Notice(f"Skipped {count:,} row{'s' if count > 1 else ''}, the first with {cells!r}. {problem}"))


class Batch:
    def __init__(
        self, questions: Questions, path: Path, choice: Choice, settings: Settings, notify: Notify, stack: ExitStack
    ) -> None:
        """`stack` holds the output's lock, and what `prepare` opens. Raises SetupError."""
        self.output = Output(path, questions, choice, settings, notify, stack)
        self.rows, self._choice, self._notify = questions.rows[: choice.limit], choice, notify
        if choice.again != self.output.ledger.again:
            self.output.ledger.note(again=choice.again)
        self._refresh_began = self._begin_refresh()
        self.jobs = self._jobs_left(self.rows, choice)
        self.shared_budget = self.new_budget(settings)
        self._workers = stack.enter_context(ExitStack())
        self._mode: Mode = "watch"
        self._runner: Runner | None = None

    def release(self) -> None:
        """Closes what `prepare` opened, and keeps the lock."""
        self._workers.close()

    def new_budget(self, settings: Settings) -> SharedBudget:
        """For one event loop. It starts from all that has been spent."""
        ledger, cap = self.output.ledger, settings.max_batch_cost
        return SharedBudget(settings.requests_per_minute, cap, ledger.spent, lambda usd: ledger.note(usd=usd))

    def prepare(self, settings: Settings, mode: Mode = "watch", engine: Engine | None = None) -> None:
        """Connects to the queue; or builds the one engine that all rows share, which may take minutes."""
        if settings.require_sources is None:
            settings = dataclasses.replace(settings, require_sources=True)
        if not settings.queue:
            if self.output.ledger.is_queued:
                self._notify(Notice("Some of these rows are still in a queue. --queue URL --cancel withdraws them."))
            if engine:
                running = engine.under(settings, self.shared_budget)
            else:
                running = self._workers.enter_context(Engine(settings, self._notify, batch_budget=self.shared_budget))
            self._runner = lambda jobs, report: LocalRunner(running, self.output, report, self._notify).run(jobs)
            return
        if settings.objects:
            raise SetupError("A queue's workers cannot use this program's objects. Leave out queue, or give names.")
        from research_agent.batch.queue.database import Database
        from research_agent.batch.queue.runner import QueueRunner

        database = self._workers.enter_context(closing(Database(settings.queue, self._notify)))
        self._runner = QueueRunner(database, settings, self.output, self.shared_budget, self._notify, mode).run
        self._mode = mode

    async def run(self, report: Report) -> None:
        """However it ends, the output then holds all that is done. Raises BatchStopped."""
        ledger = self.output.ledger
        free_encoding_tables()  # its input has been read
        try:
            jobs = self.jobs
            while self._runner:
                if not (jobs := await self._pass(self._runner, jobs, report)):
                    break
            if self._mode != "detach" or not ledger.is_queued:
                if ledger.again:
                    ledger.note(again="")
                if ledger.refresh_began and not any(job.refresh for job in self._amendments(self.rows)):
                    ledger.note(refresh="", refresh_began="")
        finally:
            self.output.finish()

    def changes(self) -> Iterator[str]:
        """What this refresh has found, in lines for the user."""
        results, began = self.output.results, self._refresh_began
        if not began:
            return
        rows = [row for row in self.rows if row.key in results.lines and results.lines[row.key].refreshed == began]
        found = [each for result in results.read(rows) for each in _changes(self._with_edits(result))]
        stale = sum(is_stale for _, is_stale in found)
        changed = f"Rows refreshed: {len(rows):,}. Values changed: {len(found) - stale:,}."
        yield f"{changed} Values that could not be confirmed: {stale:,}."
        yield from (line for line, _ in found)

    def finished_before(self) -> Iterator[RowResult]:
        left = {job.row.key for job in self.jobs}
        return map(self._with_edits, self.output.results.read([row for row in self.rows if row.key not in left]))

    def status(self, row: Row) -> str:
        line = self.output.results.lines.get(row.key)
        return line.status if line and not self._amendments([row]) else "pending"

    async def _pass(self, runner: Runner, jobs: Sequence[Job], report: Report) -> list[Job]:
        """Gives the jobs that follow: a run that an earlier command began knows nothing of today's new field."""
        results, following = self.output.results, list[Job]()
        revisions = {job.row.key: results.revision(job.row.key) for job in jobs}

        def finished(result: RowResult, run: Result | None) -> None:
            row = self.output.questions.rows[result.row - 1]
            has_moved = row.key in revisions and revisions[row.key] != results.revision(row.key)
            if has_moved and self._mode != "cancel" and (more := self._amendments([row])):
                following.extend(more)
            else:
                report(self._with_edits(result), run)

        await runner(jobs, finished)
        return following

    def _amendments(self, rows: Sequence[Row]) -> list[Job]:
        return [job for job in self._jobs_left(rows, Choice(refresh=self._choice.refresh)) if job.is_amendment]

    def _jobs_left(self, rows: Sequence[Row], choice: Choice) -> list[Job]:
        output, ledger = self.output, self.output.ledger
        fields, lines = output.questions.fields, output.results.lines
        return jobs_left(rows, fields, lines, ledger.logs, choice, ledger.begun_again, self._refresh_began)

    def _begin_refresh(self) -> str:
        """When it began, which was earlier if the same refresh was cut short."""
        ledger, age = self.output.ledger, self._choice.refresh
        if age is None:
            return ledger.refresh_began  # its changes are still to be listed
        is_recent = ledger.refresh_began > (datetime.now(UTC) - REFRESH_GOES_ON_FOR).isoformat()
        if ledger.refresh == str(age) and (is_recent or ledger.is_queued):
            self._notify(Notice(f"Carrying on the refresh that began on {ledger.refresh_began[:10]}."))
        else:
            ledger.note(refresh=str(age), refresh_began=now_text())
        return ledger.refresh_began

    def _with_edits(self, result: RowResult) -> RowResult:
        table, row = self.output.table, self.output.questions.rows[result.row - 1]
        return result.model_copy(update={"edits": table.edits[row.key]}) if table and row.key in table.edits else result


def _changes(result: RowResult) -> Iterator[tuple[str, bool]]:
    """A line for each value that the last refresh changed or could not confirm, and whether it is the latter."""
    for name, backing in result.backing.items():
        if backing.was is not None or backing.stale:
            now = _words(result.value_of(name))
            news = f"{now} is {plain('stale')}" if backing.stale else f"{_words(backing.was)} is now {now}"
            kept = "; your correction stays" if name in result.edits else ""
            subject = f"Row {result.row} ({shorten(result.question, 60)}), {'answer' if name == ANSWER else name}"
            yield f"  {subject}: {news}{kept}", backing.stale


def _words(value: Typed | None) -> str:
    return f'"{shorten(spelled(value), 100)}"'


async def research_batch(
    source: Source,
    output: str | os.PathLike[str] | None = None,
    *,
    column: str | None = None,
    template: str | None = None,
    sheet: str | None = None,
    limit: int | None = None,
    retry: str | Iterable[str] = (),
    redo: str | Iterable[int] = (),
    refresh: bool | str | timedelta = False,
    new_settings: bool = False,
    agent: Agent | None = None,
    **settings: Unpack[Options],
) -> AsyncGenerator[RowResult, None]:
    """Yields the rows that `output` already holds, then each as it finishes. Raises SetupError or BatchStopped."""
    chosen, notify = _for_agent(agent, settings) if agent else settings_of(settings), Progress(sys.stderr).notice
    questions, chosen = await asyncio.to_thread(read_input, source, output, chosen, column, template, sheet)
    choice = choice_of(len(questions.rows), limit, retry, redo, refresh, new_settings)
    announce_reading(questions, notify)
    engine, loop = await asyncio.to_thread(agent._open) if agent else (None, asyncio.get_running_loop())

    async def work(report: Callable[[RowResult], None]) -> None:
        await await_on(loop, batch.run(lambda result, _: report(result)))
        for line in batch.changes():
            notify(Notice(line))

    with ExitStack() as stack:
        path = Path(output or Path(stack.enter_context(tempfile.TemporaryDirectory()), "batch.jsonl"))
        batch = Batch(questions, path, choice, chosen, notify, stack)
        if batch.jobs:
            await asyncio.to_thread(batch.prepare, chosen, engine=engine)
        for result in batch.finished_before():
            yield result
        async with aclosing(relayed(work)) as results:
            async for result in results:
                yield result


def _for_agent(agent: Agent, options: Options) -> Settings:
    if others := [key for key in options if key not in BATCH_SETTINGS]:
        raise SetupError(f"Give {others[0]} to the Agent. Beside agent=, a batch takes {', '.join(BATCH_SETTINGS)}.")
    changes = {key: validated(key, value, key) for key, value in options.items() if value is not None}
    return dataclasses.replace(agent._settings, **changes)
