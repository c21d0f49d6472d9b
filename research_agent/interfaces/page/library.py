"""The folder of logs, as the routes read it and the page lists it."""

import contextlib
import functools
import os
import threading
from collections.abc import Sequence
from os.path import dirname
from pathlib import Path
from typing import Any, NamedTuple

from starlette.exceptions import HTTPException

from research_agent.agent.review.tracing import exchanges
from research_agent.batch.row_result import state_of
from research_agent.config.settings import Settings
from research_agent.core.events import Event, RunFinished
from research_agent.core.folding import fold
from research_agent.core.proposals import BROWSE
from research_agent.core.sources import Source
from research_agent.core.state import State
from research_agent.core.text.words import one_line
from research_agent.interfaces.page import choices
from research_agent.interfaces.page.run_view import SEARCHES, run_view
from research_agent.output.logs.listing import UNREADABLE, Summary, log_files, newest_first, summarise
from research_agent.output.logs.lock import is_live
from research_agent.output.logs.reader import consistent, logged_state, read_events, status_of

MAX_THREAD = 50
MAX_NAMED = 10
NOT_OUTAGES = {"no_results", "invalid_args", "not_allowed", "over_budget"}  # of a search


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
    if run.sources_read and searches <= NOT_OUTAGES:  # a follow-up begins with sources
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


class Scan(NamedTuple):
    runs: list[Summary]
    damaged: dict[str, Any]  # the `count` of the .jsonl files that are no run's log, and the first `names`


class Library:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._folder, self._reading = settings, settings.log_dir, threading.Lock()
        self._known: dict[str, tuple[object, Summary]] = {}

    def scan(self) -> Scan:
        """Reads again only the logs that have changed, or whose writer may have died."""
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
        runs = _with_moves([run for _, run in known.values()])
        return Scan(runs, {"count": len(damaged), "names": sorted(damaged)[:MAX_NAMED]})

    def path(self, name: str) -> Path:
        """Only ever a file of the folder itself."""
        path = self._folder / f"{name}.jsonl"
        if path.parent == self._folder and os.path.isfile(path):
            return path
        if renamed := next((run.log for run in self.scan().runs if run.run_id == name), None):
            return Path(renamed)
        raise HTTPException(404, f"There is no run {name[:80]!r}.")

    def run(self, name: str) -> dict[str, Any]:
        path = self.path(name)
        # In this order, or a run that ends meanwhile looks cut short.
        size, was_live, log = path.stat().st_size, is_live(path), read_events(path)
        with consistent(path):
            state, kept = fold(log), log if was_live else _kept(log)
            view = run_view(kept, state if len(kept) == len(log) else fold(kept))
        runs = newest_first(self.scan().runs)
        own = next((run for run in runs if os.path.basename(run.log) == path.name), None)
        return view | {
            "name": path.stem,
            "status": "running" if was_live and not state.result else status_of(path, state.result),
            "size": size,
            "depth": choices.depth_of(state),
            "no_resume": choices.why_no_resume(state, self._settings),
            "uploads": choices.used_uploads(state.config, self._settings),
            "resume_command": choices.resume_command(path, state, self._settings),
            "cause": own and cause(own),
            "replaced": bool(own and own.replaced),
            "batch_id": own and own.batch_id,
            **(thread(own, runs) if own else {"earlier": [], "later": []}),
        }

    def source(self, name: str, number: int) -> Source:
        state = logged_state(self.path(name))
        if number not in state.sources:
            raise HTTPException(404, f"The run has no source {number}.")
        return state.sources[number]

    def request(self, name: str, number: int) -> dict[str, Any]:
        with consistent(path := self.path(name)):
            every = exchanges(read_events(path))
        if not 1 <= number <= len(every):
            raise HTTPException(404, f"The run has no request {number}.")
        return every[number - 1]


def _is_passing(path: str) -> bool:
    """A log that has just gone, or whose first line is about to be written."""
    with contextlib.suppress(OSError):
        return is_live(path)
    return not os.path.exists(path)
