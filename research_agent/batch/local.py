"""Runs a batch's rows on this machine, several at once."""

import asyncio
import functools
import itertools
import os
import time
from collections import deque
from collections.abc import Callable, Sequence

from research_agent.agent.engine import Engine
from research_agent.batch.input.questions import Row
from research_agent.batch.output import Output
from research_agent.batch.planning import Job
from research_agent.batch.row_result import RowResult
from research_agent.batch.work import Done, research_row
from research_agent.core.errors import BatchStopped, SetupError, first_of
from research_agent.core.notices import Notice, Notify, next_wait
from research_agent.core.result import Result
from research_agent.core.text.words import one_line, shorten

Report = Callable[[RowResult, Result | None], None]  # the row as it now stands, and the run that it took
MIN_OUTAGE_ROWS = 5  # fewer in a row may each have a fault of their own


class LocalRunner:
    """Runs rows on this machine, several at once."""

    def __init__(self, engine: Engine, output: Output, report: Report, notify: Notify) -> None:
        self._engine, self._output, self._report, self._notify = engine, output, report, notify
        self._workers = engine.at_once
        self._jobs: deque[Job] = deque()
        self._has_answered, self._watch = False, asyncio.Lock()
        # Since the model last answered: the rows that failed, those of them that may pass, one with a lasting fault.
        self._failures: list[str] = []
        self._lost: deque[Job] = deque()
        self._suspect: tuple[Row, Done] | None = None

    async def run(self, jobs: Sequence[Job]) -> None:
        """Raises BatchStopped."""
        self._jobs.extend(jobs)
        while self._jobs:
            try:
                async with asyncio.TaskGroup() as workers:
                    for _ in range(min(self._workers, len(self._jobs))):
                        workers.create_task(self._work())
            except ExceptionGroup as group:
                raise first_of(group) from None
            await self._outlast()
            if self._has_answered:
                self._give_second_turns()
        if self._suspect and (result := self._suspect[1].result):
            raise BatchStopped(result.stop_detail)

    @property
    def _is_model_down(self) -> bool:
        failed = len(self._lost if self._has_answered else self._failures)
        return failed >= max(MIN_OUTAGE_ROWS, self._workers + 1)

    async def _work(self) -> None:
        while self._jobs:
            if self._is_model_down:
                async with self._watch:
                    await self._outlast()
            else:
                await self._do(self._jobs.popleft())

    async def _outlast(self) -> None:
        """After each wait it tries a lost row, and now and then a new one, in case the fault is the lost rows' own."""
        began, most = time.monotonic(), self._engine.settings.max_wait
        for turn in itertools.takewhile(lambda _: self._is_model_down, itertools.count(1)):
            waited, fault = time.monotonic() - began, self._failures[-1]
            if not self._has_answered or waited >= most:
                raise BatchStopped(f"Row after row has lost the model. {fault}")
            wait = min(next_wait(waited), most - waited)
            self._notify(Notice(f"The model is not answering. Waiting {wait:.0f} s. {fault}"))
            await asyncio.sleep(wait)
            if self._is_model_down:
                await self._do((self._jobs if self._jobs and not turn % 3 else self._lost).popleft(), is_trial=True)

    def _give_second_turns(self) -> None:
        self._jobs.extendleft(reversed(self._lost))
        self._lost.clear()

    async def _do(self, job: Job, is_trial: bool = False) -> None:
        row, output = job.row, self._output
        try:
            name, began = one_line(output.path.name), functools.partial(output.began, row)
            done = await research_row(self._engine, job, output.amendment(job), name, output.place(job), began)
        except (BatchStopped, SetupError, OSError) as error:
            if not (isinstance(error, SetupError) and row.file) or os.path.lexists(row.file):
                raise
            self._notify(Notice(f"Row {row.number} is left undone, since its file has gone."))
        except Exception as error:  # a fault of ours costs one row, not the night
            self._notify(Notice(f"Row {row.number} is left undone by a bug: {shorten(repr(error), 300)}"))
        else:
            self._take(job, done, is_trial)

    def _take(self, job: Job, done: Done, is_trial: bool) -> None:
        if not (result := done.result):
            self._record(job.row, done)
            return
        if done.outlook == "lasting":  # a gateway may refuse one question as it would a bad key
            if self._suspect:
                raise BatchStopped(result.stop_detail)
            self._suspect = job.row, done
            return
        self._record(job.row, done)
        if result.stop_reason == "model_error":
            self._failures = [*self._failures[-self._workers - MIN_OUTAGE_ROWS :], result.stop_detail]
            if done.outlook == "passing" and (is_trial or not job.is_second_turn):
                self._lost.append(done.second_turn(job))
        elif done.was_answered_now:
            if self._suspect:
                self._record(*self._suspect)
            self._has_answered, self._suspect = True, None
            self._give_second_turns()

    def _record(self, row: Row, done: Done) -> None:
        self._report(self._output.record(row, done), done.result)
