"""A batch from Python."""

import asyncio
import contextlib
import os
import sys
import tempfile
from collections.abc import AsyncGenerator, Iterable
from pathlib import Path
from typing import Any

from research_agent.agent.api import relayed
from research_agent.batch.batch import Batch, announce_reading
from research_agent.batch.input.questions import Row, Source, read_questions
from research_agent.batch.planning import choice_of
from research_agent.batch.results import RowResult
from research_agent.config.loading import load
from research_agent.core.result import Result
from research_agent.render.progress import Progress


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
    **settings: Any,
) -> AsyncGenerator[RowResult, None]:
    """Yields the rows that `output` already holds, then each as it finishes. Raises SetupError or BatchStopped."""
    chosen, notify = load(settings), Progress(sys.stderr).notice
    questions = await asyncio.to_thread(read_questions, source, chosen.fields, column, template, sheet)
    choice = choice_of(len(questions.rows), limit, retry, redo)
    announce_reading(questions, notify)
    finished: asyncio.Queue[RowResult | None] = asyncio.Queue()

    def report(row: Row, result: Result) -> None:
        finished.put_nowait(RowResult(**dict(result), row=row.number, input=row.cells))

    with contextlib.ExitStack() as stack:
        path = Path(output or Path(stack.enter_context(tempfile.TemporaryDirectory()), "batch.jsonl"))
        batch = stack.enter_context(contextlib.closing(Batch(questions, path, choice, chosen, notify)))
        if batch.jobs:
            await asyncio.to_thread(batch.prepare, chosen)
        for result in batch.finished_before():
            yield result
        async with contextlib.aclosing(relayed(batch.run(report), finished)) as results:
            async for result in results:
                yield result
