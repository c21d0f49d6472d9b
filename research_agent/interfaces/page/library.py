"""The folder of logs, as the routes read it: its list, a run, and a run's steps while they are written."""

import asyncio
import contextlib
import functools
import json
import os
import threading
import time
from collections.abc import AsyncIterator, Sequence
from os.path import dirname
from pathlib import Path
from typing import Any

from starlette.exceptions import HTTPException

from research_agent.agent.review.tracing import exchanges
from research_agent.batch.row_result import state_of
from research_agent.config.settings import Settings
from research_agent.core.errors import SetupError
from research_agent.core.events import Event, RunFinished
from research_agent.core.folding import fold
from research_agent.core.outcomes import NOT_OUTAGES
from research_agent.core.proposals import BROWSE
from research_agent.core.sources import Source
from research_agent.core.state import State
from research_agent.core.text.words import one_line
from research_agent.interfaces.page import choices
from research_agent.interfaces.page.run_view import SEARCHES, live_link, run_view
from research_agent.output.logs.listing import UNREADABLE, Summary, log_files, newest_first, summarise
from research_agent.output.logs.lock import is_live
from research_agent.output.logs.reader import POLL_SECONDS, arrivals, consistent, logged_state, read_events, status_of
from research_agent.output.render.timeline import Timeline, task_label

MAX_THREAD = 50
QUIET_SECONDS = 15  # a proxy closes a stream that stays silent


def listed(run: Summary) -> dict[str, Any]:
    is_damaged = run.status != "running" and _is_damaged(run.log, version_of(run.log))
    return run.model_dump() | {"name": Path(run.log).stem, "cause": cause(run), "is_damaged": is_damaged}


def cause(run: Summary) -> str | None:
    """Why it has no answer. Running out of rounds or of ideas is only how it ended."""
    if run.status not in ("degraded", "failed") or run.stop_reason == "not_passed":
        return None
    if run.stop_reason not in ("no_progress", "max_rounds"):
        return run.stop_reason
    if run.answer:
        return "values_missing"
    searches = {reason for tool, reason, _ in run.failures if tool in SEARCHES}
    if run.sources_read and searches.issubset(NOT_OUTAGES):  # a follow-up begins with sources
        return "claims_refused" if run.claims_rejected else "not_in_sources"
    if not run.sources_read and any(tool == BROWSE and reason != "unseen_url" for tool, reason, _ in run.failures):
        return "pages_failed"
    return "nothing_found" if searches == {"no_results"} else "search_failed" if searches else "nothing_read"


def thread(run: Summary, runs: Sequence[Summary]) -> dict[str, list[dict[str, Any]]]:
    """The questions that led to it, the first first, and those that were asked after it."""
    talk = [] if run.batch else [each for each in runs if not each.batch]
    by_id, earlier = {each.run_id: each for each in talk}, [run]
    while len(earlier) <= MAX_THREAD and (before := by_id.get(earlier[0].follows or "")) and before not in earlier:
        earlier.insert(0, before)
    later = sorted((each for each in talk if each.follows == run.run_id), key=lambda each: each.started)
    return {"earlier": list(map(listed, earlier[:-1])), "later": list(map(listed, later[:MAX_THREAD]))}


def kept_state(path: Path) -> State:
    with consistent(path):
        return fold(_kept(read_events(path)))


def _kept(log: list[Event]) -> list[Event]:
    """Without a resume that has not finished, so that the result before it stays."""
    return log[: max((at + 1 for at, event in enumerate(log) if isinstance(event, RunFinished)), default=None)]


def _with_moves(runs: list[Summary]) -> list[Summary]:
    """A batch's output is sought where it would be, had it moved together with the logs."""
    places = {(r.batch_path, dirname(r.first_log), dirname(r.log)) for r in runs if r.batch_path and r.first_log}
    moves: dict[str | None, str] = {}
    for output, then, now in places:
        with contextlib.suppress(ValueError):  # on another drive
            moved = os.path.realpath(os.path.join(now, os.path.relpath(output, os.path.realpath(then))))
            moves |= {output: moved} if os.path.exists(moved) and not os.path.exists(output) else {}
    return [r.model_copy(update={"batch_path": moves[r.batch_path]}) if r.batch_path in moves else r for r in runs]


def version_of(path: str | Path) -> tuple[int, int] | None:
    return ((stat := os.stat(path)).st_mtime_ns, stat.st_size) if os.path.exists(path) else None


@functools.lru_cache(4096)
def _is_damaged(log: str, _version: object) -> bool:
    """A scan reads only a log's ends. The whole is read when its run is first listed."""
    return state_of(log, Path(log).parent) is None


class Library:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._folder, self._reading = settings, settings.log_dir, threading.Lock()
        self._known: dict[str, tuple[object, Summary]] = {}

    def scan(self) -> tuple[list[Summary], list[str]]:
        """The runs, and the names of the files that are no run's log.

        Reads again only the logs that have changed, or whose writer may have died.
        """
        with self._reading:
            known, damaged = {}, []
            for path in log_files(self._folder):
                try:
                    version, entry = version_of(path), self._known.get(path)
                    is_current = entry and entry[0] == version and entry[1].status != "running"
                    known[path] = entry if entry and is_current else (version, summarise(path))
                except (OSError, *UNREADABLE):
                    damaged += [] if _is_passing(path) else [one_line(os.path.basename(path))]
            self._known = known
        return _with_moves([run for _, run in known.values()]), sorted(damaged)

    def path(self, name: str) -> Path:
        """Only ever a file of the folder itself."""
        path = self._folder / f"{name}.jsonl"
        if path.parent == self._folder and os.path.isfile(path):
            return path
        if renamed := next((run.log for run in self.scan()[0] if run.run_id == name), None):
            return Path(renamed)
        raise HTTPException(404, f"There is no run {name[:80]!r}.")

    def run(self, log: Path) -> dict[str, Any]:
        # In this order, or a run that ends meanwhile looks cut short.
        size, was_live, events = log.stat().st_size, is_live(log), read_events(log)
        with consistent(log):
            state, kept = fold(events), events if was_live else _kept(events)
            view = run_view(kept, state if len(kept) == len(events) else fold(kept))
        runs = newest_first(self.scan()[0])
        own = next((run for run in runs if os.path.basename(run.log) == log.name), None)
        return view | {
            "name": log.stem,
            "status": "running" if was_live and not state.result else status_of(log, state.result),
            "size": size,
            "depth": choices.depth_of(state),
            "no_resume": choices.why_no_resume(state, self._settings),
            "uploads": choices.used_uploads(state.config, self._settings),
            "resume_command": choices.resume_command(log, state, self._settings),
            "cause": own and cause(own),
            "replaced": bool(own and own.replaced),
            "batch_id": own and own.batch_id,
            **(thread(own, runs) if own else {"earlier": [], "later": []}),
        }


def stored_source(log: Path, number: int) -> Source:
    if not (source := logged_state(log).sources.get(number)):
        raise HTTPException(404, f"The run has no source {number}.")
    return source


def source_view(log: Path, number: int) -> dict[str, Any]:
    source = stored_source(log, number)
    return source.model_dump(mode="json") | {"link": live_link(source.origin)}


def model_request(log: Path, number: int) -> dict[str, Any]:
    with consistent(log):
        every = exchanges(read_events(log))
    if not 1 <= number <= len(every):
        raise HTTPException(404, f"The run has no request {number}.")
    return every[number - 1]


def _is_passing(path: str) -> bool:
    """A log that has just gone, or whose first line is about to be written."""
    with contextlib.suppress(OSError):
        return is_live(path)
    return not os.path.exists(path)


async def event_stream(path: Path, after: int) -> AsyncIterator[str]:
    """It is read from the file, so a client that comes back misses nothing."""
    timeline, groups, last_sent = Timeline(), arrivals(path), time.monotonic()

    def read() -> str | None:
        if (group := next(groups, None)) is None:
            return None
        written = [(event, _lines(event, timeline)) for event in group]
        return "".join(_message(event, lines) for event, lines in written if event.seq > after)

    try:
        while (text := await asyncio.to_thread(read)) is not None:
            if text or time.monotonic() - last_sent > QUIET_SECONDS:
                last_sent = time.monotonic()
                yield text or ":\n\n"
            await asyncio.sleep(POLL_SECONDS)
        yield "event: end\ndata: {}\n\n"
    except (SetupError, OSError) as error:
        yield f"event: end\ndata: {json.dumps({'error': str(error)})}\n\n"


def steps(path: Path, offset: int) -> dict[str, Any]:
    """For the page. A browser has six connections to a server, so six tabs of streams would leave none for Cancel."""
    was_live, stat = is_live(path), path.stat()
    return {"steps": _steps(path, stat.st_mtime_ns, stat.st_size)[offset:], "ended": not was_live, "size": stat.st_size}


@functools.lru_cache(16)
def _steps(path: Path, *_version: int) -> list[dict[str, Any]]:
    timeline = Timeline()
    _heading, *rest = [(event, _lines(event, timeline)) for event in read_events(path)]  # the page has its own
    return [line | {"elapsed": event.elapsed} for event, lines in rest for line in lines]


def _lines(event: Event, timeline: Timeline) -> list[dict[str, Any]]:
    return [{"depth": depth, "text": task_label(event) + text} for depth, text in timeline.entries(event)]


def _message(event: Event, lines: list[dict[str, Any]]) -> str:
    return f"id: {event.seq}\ndata: {json.dumps({**event.model_dump(mode='json'), 'lines': lines})}\n\n"
