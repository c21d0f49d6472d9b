"""Runs a batch's rows on this machine, several at once."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path

from research_agent.agent import Agent
from research_agent.batch.output import Output
from research_agent.batch.planning import Job
from research_agent.batch.questions import Row
from research_agent.batch.work import Done, research_row
from research_agent.core.errors import BatchStopped, SetupError
from research_agent.core.notices import Notice, Notify
from research_agent.core.result import Result
from research_agent.core.text import one_line, shorten
from research_agent.core.waiting import next_wait

Report = Callable[[Row, Result], None]
MIN_OUTAGE_ROWS = 5  # fewer in a row may each have a fault of their own


class LocalRunner:
    def __init__(self, agent: Agent, output: Output, report: Report, notify: Notify) -> None:
        self._agent, self._output, self._report, self._notify = agent, output, report, notify
        self._workers = 1 if agent.takes_one_at_a_time else agent.settings.concurrency
        self._jobs: deque[Job] = deque()
        self._lost: list[Job] = []  # the rows that have lost the model since it last answered
        self._has_answered, self._fault, self._watch = False, "", asyncio.Lock()

    async def run(self, jobs: Sequence[Job]) -> None:
        """Raises BatchStopped."""
        self._jobs.extend(jobs)
        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(min(self._workers, len(jobs))):
                    workers.create_task(self._work())
        except ExceptionGroup as group:
            raise group.exceptions[0] from None

    @property
    def _is_model_down(self) -> bool:
        return len(self._lost) >= max(MIN_OUTAGE_ROWS, self._workers + 1)

    async def _work(self) -> None:
        while self._jobs:
            if self._is_model_down:
                async with self._watch:
                    await self._outlast()
            else:
                await self._do(self._jobs.popleft())

    async def _outlast(self) -> None:
        """Tries one row after each wait. Once the model is back, the rows that it failed get another turn."""
        began, settings = time.monotonic(), self._agent.settings
        while self._is_model_down and self._jobs:
            waited = time.monotonic() - began
            if not self._has_answered or waited >= settings.max_wait:
                raise BatchStopped(f"The last {len(self._lost)} rows all lost the model. {self._fault}")
            wait = min(next_wait(waited), settings.max_wait - waited)
            self._notify(Notice(f"The model is not answering. Waiting {wait:.0f} s. {self._fault}"))
            await asyncio.sleep(wait)
            if self._jobs:
                await self._do(self._jobs.popleft())

    async def _do(self, job: Job) -> None:
        if not (done := await self._research(job)):
            return
        self._output.results.append(job.row, done.result)
        self._report(job.row, done.result)
        if done.met_outage:
            self._fault = done.result.stop_detail
            self._lost += [] if job.is_second_turn else [Job(job.row, Path(done.result.log), is_second_turn=True)]
        elif done.result.stop_reason != "model_error":
            self._jobs.extendleft(reversed(self._lost) if self._is_model_down else ())
            self._has_answered, self._lost = True, []

    async def _research(self, job: Job) -> Done | None:
        row = job.row

        def began(log: Path) -> None:
            self._output.ledger.note(key=row.key, log=str(log))

        try:
            return await research_row(self._agent, job, one_line(self._output.path.name), began)
        except (BatchStopped, SetupError, OSError):
            raise
        except Exception as error:  # a fault of ours costs one row, not the night
            self._notify(Notice(f"Row {row.number} is left undone: {shorten(repr(error), 300)}"))
            return None
