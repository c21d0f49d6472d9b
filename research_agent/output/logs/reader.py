"""Reads a run's log back into events, and says what a line may hold."""

import contextlib
import json
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic.json_schema import models_json_schema

from research_agent.core.errors import SetupError
from research_agent.core.events import EVENT_TYPES, Event, Resumed, RunFinished, RunStarted, event_of
from research_agent.core.folding import fold
from research_agent.core.result import Result
from research_agent.core.state import State
from research_agent.output.logs.lock import is_live
from research_agent.output.logs.migration import LaterFormat, Migration

POLL_SECONDS = 0.1


def read_events(path: Path) -> list[Event]:
    """Skips a torn last line."""
    try:
        *lines, last = path.read_bytes().decode("utf-8-sig", "replace").split("\n")
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    whole, migration = [*lines, last] if is_whole(last) else lines, Migration()
    events = [_event(line, number, path, migration) for number, line in enumerate(whole, 1) if line.strip()]
    if not events or not isinstance(events[0], RunStarted):
        raise SetupError(f"{path} is not a run log: it does not begin with run_started. Name a file from --log-dir.")
    if sum(isinstance(event, RunStarted) for event in events) > 1:
        raise SetupError(f"{path} holds more than one run. Split it at each run_started line.")
    return events


def follow(path: Path) -> Iterator[Event]:
    """Each event, as it is written, until no process is writing the log."""
    for group in arrivals(path):
        yield from group
        time.sleep(0 if group else POLL_SECONDS)


def arrivals(path: Path) -> Iterator[list[Event]]:
    """As `follow`, but it never waits: it gives what has been written since it was last asked."""
    if not is_live(path):
        yield read_events(path)
        return
    with path.open("rb") as log:
        number, was_live, migration = 0, True, Migration()
        while was_live:
            was_live, group = is_live(path), []
            while (line := log.readline()).endswith(b"\n"):
                number += 1
                if line.strip():
                    group.append(_event(line, number, path, migration))
            log.seek(-len(line), 1)
            yield group


def status_of(path: Path, result: Result | None) -> str:
    return result.status if result else "running" if is_live(path) else "interrupted"


def is_whole(line: str | bytes) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


@contextlib.contextmanager
def consistent(path: Path) -> Iterator[None]:
    """For work on a log's events, which fails if one of them refers to another that is not there."""
    try:
        yield
    except (LookupError, ValueError) as error:
        raise SetupError(f"{path} is damaged: a line is missing or changed. Use another copy.") from error


def _event(line: str | bytes, number: int, path: Path, migration: Migration) -> Event:
    try:
        return event_of(migration.current(json.loads(line)))
    except LaterFormat as later:
        raise SetupError(f"{path} has {later}. Upgrade research-agent to read it.") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise SetupError(f"Line {number} of {path} is not a run event. Use an undamaged copy of the log.") from None


def last_result(log: Sequence[Event]) -> Result | None:
    """None if the run has not finished, or has been resumed since."""
    ends = (event for event in reversed(log) if isinstance(event, RunFinished | Resumed))
    return last.result if isinstance(last := next(ends, None), RunFinished) else None


def logged_state(path: Path) -> State:
    with consistent(path):
        return fold(read_events(path))


def line_schema() -> dict[str, Any]:
    """The JSON Schema. A line of a type that it does not know needs only the fields that all lines have."""
    kinds: list[type[Event]] = [Event, *EVENT_TYPES.values()]
    references, definitions = models_json_schema([(kind, "validation") for kind in kinds])
    by_type = [
        {"if": {"properties": {"type": {"const": name}}}, "then": references[kind, "validation"]}
        for name, kind in EVENT_TYPES.items()
    ]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "One line of a research-agent run log",
        "required": ["v", "run_id", "seq", "ts", "type"],
        "allOf": [references[Event, "validation"], *by_type],
        **definitions,
    }
