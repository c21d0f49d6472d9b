"""The folder of logs, as the routes read it and the page lists it."""

import contextlib
import os
import threading
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from starlette.exceptions import HTTPException

from research_agent.agent.review.tracing import exchanges
from research_agent.config.settings import Settings
from research_agent.core.folding import fold
from research_agent.core.proposals import BROWSE
from research_agent.core.sources import Source
from research_agent.core.text.words import one_line
from research_agent.interfaces.page import choices
from research_agent.interfaces.page.run_view import SEARCHES, run_view
from research_agent.output.logs.listing import UNREADABLE, Summary, log_files, newest_first, summarise
from research_agent.output.logs.lock import is_live
from research_agent.output.logs.reader import consistent, logged_state, read_events, status_of

MAX_THREAD = 50
# A row's status, where several runs made it: a field that is still empty outweighs one that is filled.
ROW_STATUSES = ("running", "degraded", "answered", "direct", "failed", "interrupted")
MAX_NAMED = 10


def listed(run: Summary) -> dict[str, Any]:
    return run.public() | {"name": Path(run.log).stem, "cause": cause(run)}


def cause(run: Summary) -> str | None:
    """Why it has no answer. Running out of rounds or of ideas is only how it ended."""
    if run.status not in ("degraded", "failed") or run.stop_reason == "not_passed":
        return None
    if run.stop_reason not in ("no_progress", "max_rounds"):
        return run.stop_reason
    if run.answer:
        return "values_missing"
    if run.sources_read:
        return "claims_refused" if run.claims_rejected else "not_in_sources"
    if any(tool == BROWSE and reason != "unseen_url" for tool, reason, _ in run.failures):
        return "pages_failed"
    searches = {reason for tool, reason, _ in run.failures if tool in SEARCHES}
    return "nothing_found" if searches == {"no_results"} else "search_failed" if searches else "nothing_read"


def thread(run: Summary, runs: Sequence[Summary]) -> dict[str, list[dict[str, Any]]]:
    """The questions that led to it, the first first, and those that were asked after it."""
    talk = [] if run.batch else [each for each in runs if not each.batch]
    by_id, earlier = {each.run_id: each for each in talk}, [run]
    while len(earlier) <= MAX_THREAD and (before := by_id.get(earlier[0].follows or "")) and before not in earlier:
        earlier.insert(0, before)
    later = sorted((each for each in talk if each.follows == run.run_id), key=lambda each: each.started)
    return {"earlier": list(map(listed, earlier[:-1])), "later": list(map(listed, later[:MAX_THREAD]))}


def rows_of(runs: Sequence[Summary]) -> list[Summary]:
    """The run that stands for each row of one batch. `runs` come newest first."""
    attempts: dict[str, list[Summary]] = {}
    for run in runs:
        if not run.replaced:
            attempts.setdefault(run.row_key, []).append(run)
    rows = [min(each, key=_weight) for each in attempts.values()]
    return rows[: runs[0].batch_size] if runs else []  # any more have left the input


def batches(chosen: Sequence[Summary], every: Sequence[Summary]) -> list[dict[str, Any]]:
    """Those that have a run among the `chosen`, each counted whole. Both come newest first."""
    runs: dict[str, list[Summary]] = {run.batch_id: [] for run in chosen if run.batch_id}
    for run in every:
        runs.get(run.batch_id or "", []).append(run)
    return [batch(own) for own in runs.values()]


def batch(runs: Sequence[Summary]) -> dict[str, Any]:
    latest, rows = runs[0], rows_of(runs)
    costs = [run.cost_usd for run in runs if run.tokens is not None]
    return {
        "id": latest.batch_id,
        "name": latest.batch,
        "path": latest.batch_path,
        "started": latest.started,
        "rows": len(rows),
        "size": latest.batch_size,
        "outcomes": Counter(run.status for run in rows),
        "replaced": sum(run.replaced for run in runs),
        "unjudged": sum(run.unjudged for run in rows),
        "cost_usd": None if None in costs or not costs else round(sum(filter(None, costs)), 10),
    }


def _weight(run: Summary) -> int:
    return ROW_STATUSES.index(run.status) if run.status in ROW_STATUSES else len(ROW_STATUSES)


class Scan(NamedTuple):
    runs: list[Summary]
    damaged: dict[str, Any]  # the `count` of the .jsonl files that are no run's log, and the first `names`


class Library:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._folder, self._reading = settings, settings.log_dir, threading.Lock()
        self._known: dict[str, tuple[tuple[int, int], Summary]] = {}

    def scan(self) -> Scan:
        """Reads again only the logs that have changed, or whose writer may have died."""
        with self._reading:
            known, damaged = {}, []
            for path in log_files(self._folder):
                try:
                    version = ((stat := os.stat(path)).st_mtime_ns, stat.st_size)
                    entry = self._known.get(path)
                    is_current = entry and entry[0] == version and entry[1].status != "running"
                    known[path] = entry if entry and is_current else (version, summarise(path))
                except (OSError, *UNREADABLE):
                    damaged += [] if _is_passing(path) else [one_line(os.path.basename(path))]
            self._known = known
        return Scan([run for _, run in known.values()], {"count": len(damaged), "names": sorted(damaged)[:MAX_NAMED]})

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
        was_live, log = is_live(path), read_events(path)  # in this order, or a run that ends meanwhile looks cut short
        with consistent(path):
            view = run_view(log, state := fold(log))
        runs = newest_first(self.scan().runs)
        own = next((run for run in runs if os.path.basename(run.log) == path.name), None)
        return view | {
            "name": path.stem,
            "status": "running" if was_live and not state.result else status_of(path, state.result),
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
