"""One batch, from its input to its output: what the command and the Python API share."""

import contextlib
import dataclasses
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from research_agent.agent.engine import Engine
from research_agent.batch.input.questions import Questions, Row, Skipped
from research_agent.batch.local import LocalRunner, Report
from research_agent.batch.output import Output
from research_agent.batch.planning import Choice, Job, jobs_left
from research_agent.batch.results import RowResult
from research_agent.config.settings import Settings
from research_agent.core.errors import SetupError
from research_agent.core.notices import Notice, Notify
from research_agent.core.text import shorten
from research_agent.run.shared_budget import SharedBudget

if TYPE_CHECKING:
    from research_agent.batch.queue.runner import Mode


def announce_reading(questions: Questions, notify: Notify) -> None:
    for note in questions.table.notes:
        notify(Notice(note))
    skipped = [entry for entry in questions.entries if isinstance(entry, Skipped)]
    for problem, count in Counter(entry.problem for entry in skipped).items():
        first = next(entry.cells for entry in skipped if entry.problem == problem)
        cells = shorten(", ".join(str(cell) for cell in first.values() if cell), 60)
        notify(Notice(f"Skipped {count:,} row{'s' if count > 1 else ''}, the first with {cells!r}. {problem}"))


class Batch:
    def __init__(self, questions: Questions, path: Path, choice: Choice, settings: Settings, notify: Notify) -> None:
        """Takes the output's lock. Raises SetupError."""
        self._notify, self._stack = notify, contextlib.ExitStack()
        self.rows = questions.rows[: choice.limit]
        self.output = self._stack.enter_context(contextlib.closing(Output(path, questions, settings.fields, notify)))
        ledger = self.output.ledger
        if choice.again != ledger.again:
            ledger.note(again=choice.again)
        self.jobs = jobs_left(questions.rows, self.output.results.lines, ledger.logs, choice, ledger.begun_again)
        self.shared_budget = self.new_budget(settings)
        self._workers = self._stack.enter_context(contextlib.ExitStack())
        self._is_detached = False
        self._runner: Callable[[Sequence[Job], Report], Awaitable[None]] | None = None

    def close(self) -> None:
        self._stack.close()

    def release(self) -> None:
        """Closes what `prepare` opened, and keeps the lock."""
        self._workers.close()

    def new_budget(self, settings: Settings) -> SharedBudget:
        """For one event loop. It starts from all that has been spent."""
        ledger = self.output.ledger
        return SharedBudget(
            settings.requests_per_minute, settings.max_batch_cost, ledger.spent, lambda usd: ledger.note(usd=usd)
        )

    def prepare(self, settings: Settings, mode: "Mode" = "watch", engine: Engine | None = None) -> None:
        """Connects to the queue; or builds the one engine that all rows share, which may take minutes."""
        if settings.require_sources is None:
            settings = dataclasses.replace(settings, require_sources=True)
        if not settings.queue:
            if self.output.ledger.is_queued:
                self._notify(Notice("Some of these rows are still in a queue. --queue URL --cancel withdraws them."))
            shared = engine and engine.under(settings, self.shared_budget)
            running = shared or self._workers.enter_context(
                Engine(settings, self._notify, batch_budget=self.shared_budget)
            )
            self._runner = lambda jobs, report: LocalRunner(running, self.output, report, self._notify).run(jobs)
            return
        if settings.objects:
            raise SetupError("A queue's workers cannot use this program's objects. Leave out queue, or give names.")
        from research_agent.batch.queue.database import Database
        from research_agent.batch.queue.runner import QueueRunner

        database = self._workers.enter_context(contextlib.closing(Database(settings.queue, self._notify)))
        self._runner = QueueRunner(database, settings, self.output, self.shared_budget, self._notify, mode).run
        self._is_detached = mode == "detach"

    async def run(self, report: Report) -> None:
        """However it ends, the output then holds all that is done. Raises BatchStopped."""
        try:
            if self._runner:
                await self._runner(self.jobs, report)
            if self.output.ledger.again and not self._is_detached:
                self.output.ledger.note(again="")
        finally:
            self.output.finish()

    def finished_before(self) -> Iterator[RowResult]:
        left = {job.row.key for job in self.jobs}
        return self.output.results.read([row for row in self.rows if row.key not in left])

    def status(self, row: Row) -> str:
        line = self.output.results.lines.get(row.key)
        return line.status if line else "pending"
