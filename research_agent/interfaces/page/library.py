"""The folder of logs, as the routes read it."""

import contextlib
import os
import threading
from pathlib import Path
from typing import Any, NamedTuple

from starlette.exceptions import HTTPException

from research_agent.agent.review.requests import exchanges
from research_agent.config.settings import Settings
from research_agent.core.folding import fold
from research_agent.core.sources import Source
from research_agent.core.text.words import one_line
from research_agent.interfaces.page import choices, listing
from research_agent.interfaces.page.run_view import run_view
from research_agent.output.logs.filtering import newest_first
from research_agent.output.logs.lock import is_live
from research_agent.output.logs.reader import consistent, logged_state, read_events, status_of
from research_agent.output.logs.summaries import UNREADABLE, Summary, log_files, summarise

MAX_NAMED = 10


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
            "cause": own and listing.cause(own),
            "replaced": bool(own and own.replaced),
            "batch_id": own and own.batch_id,
            **(listing.thread(own, runs) if own else {"earlier": [], "later": []}),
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
