"""Runs a batch on this machine, writing each row's result as it finishes."""

import asyncio
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from research_agent.agent import Agent
from research_agent.batch.questions import Row
from research_agent.core.errors import SetupError
from research_agent.core.result import Result
from research_agent.core.text import one_line


def check_output(path: Path) -> None:
    """Refuses to overwrite anything, the input included."""
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        raise SetupError(f"Results are written as JSONL. Name a file such as {path.with_suffix('.jsonl')}.")
    if os.path.isfile(path) and path.stat().st_size:
        raise SetupError(f"{path} already exists. Name another file with -o, or delete it.")
    _append(path, b"")


async def run_batch(agent: Agent, rows: Sequence[Row], output: Path, report: Callable[[Row, Result], None]) -> None:
    waiting = iter(rows)

    async def work() -> None:
        for row in waiting:
            result = await agent.ask(row.question, batch=one_line(output.name), row=row.number)
            line = {"row": row.number, "input": row.cells, **result.model_dump(mode="json")}
            # A lone surrogate in an input cell goes back to the JSON escape that it came from.
            _append(output, json.dumps(line, ensure_ascii=False).encode(errors="backslashreplace") + b"\n")
            report(row, result)

    workers = 1 if agent.takes_one_at_a_time else min(agent.settings.concurrency, len(rows))
    await asyncio.gather(*(work() for _ in range(workers)))


def _append(path: Path, data: bytes) -> None:
    try:
        with path.open("ab") as file:
            file.write(data)
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}. Name another file with -o.") from None
