"""A batch from Python."""

import asyncio
import contextlib
import dataclasses
import os
import sys
import tempfile
from collections.abc import AsyncGenerator, Callable, Iterable
from datetime import timedelta
from pathlib import Path
from typing import Unpack

from research_agent.agent.agent import Agent
from research_agent.agent.options import Options, settings_of
from research_agent.batch.backing import RowResult
from research_agent.batch.batch import Batch, announce_reading
from research_agent.batch.input.questions import Source, read_questions
from research_agent.batch.planning import choice_of
from research_agent.config.loading import validated
from research_agent.config.settings import Settings
from research_agent.core.errors import SetupError
from research_agent.core.notices import Notice
from research_agent.core.system.loop_thread import await_on, relayed
from research_agent.output.render.progress import Progress

BATCH_SETTINGS = ("fields", "instructions", "require_sources", "concurrency", "max_batch_cost", "requests_per_minute")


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
    questions = await asyncio.to_thread(read_questions, source, chosen.fields, column, template, sheet)
    choice = choice_of(len(questions.rows), limit, retry, redo, refresh, new_settings)
    announce_reading(questions, notify)
    engine, loop = await asyncio.to_thread(agent._open) if agent else (None, asyncio.get_running_loop())

    async def work(report: Callable[[RowResult], None]) -> None:
        await await_on(loop, batch.run(lambda result, _: report(result)))
        for line in batch.changes():
            notify(Notice(line))

    with contextlib.ExitStack() as stack:
        path = Path(output or Path(stack.enter_context(tempfile.TemporaryDirectory()), "batch.jsonl"))
        batch = stack.enter_context(contextlib.closing(Batch(questions, path, choice, chosen, notify)))
        if batch.jobs:
            await asyncio.to_thread(batch.prepare, chosen, engine=engine)
        for result in batch.finished_before():
            yield result
        async with contextlib.aclosing(relayed(work)) as results:
            async for result in results:
                yield result


def _for_agent(agent: Agent, options: Options) -> Settings:
    if others := [key for key in options if key not in BATCH_SETTINGS]:
        raise SetupError(f"Give {others[0]} to the Agent. Beside agent=, a batch takes {', '.join(BATCH_SETTINGS)}.")
    changes = {key: validated(key, value, key) for key, value in options.items() if value is not None}
    return dataclasses.replace(agent._settings, **changes)
