"""A hidden file beside the output, with what its results cannot say: the runs begun, the money spent, and the settings.

Those are the settings that make a batch the job that it is. Models, search backends and budgets may change.
"""

import contextlib
import io
import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from research_agent.batch.migration import LEDGER_VERSION, LedgerMigration
from research_agent.config.settings import Settings, flag
from research_agent.core.errors import SetupError
from research_agent.core.fields import FieldSpec
from research_agent.core.state import State
from research_agent.core.system.files import sidecar_opener
from research_agent.core.text.periods import today
from research_agent.core.text.words import shorten
from research_agent.output.logs.lock import try_lock

_LATEST = ("queue", "is_queued", "spent_in_queue", "job", "refresh", "refresh_began", "size")
PATHS = ("docs", "read_dir", "tools_from")
DOMAINS = ("allow_domain", "block_domain")
OF_A_WORKER = (*PATHS, "search")  # on a queue, the command's own count for nothing
_NOT_COMPARED = ("fields", "since_days")


@dataclass(frozen=True, slots=True)
class Begun:
    """A row's latest run."""

    log: str
    after: str  # the revision of the row's result when it began, which its own result replaces
    review: dict[str, Any] | None  # if it is an amendment


def ledger_path(output: Path) -> Path:
    return output.with_name(f".{output.name}.batch")


def noted_size(output: Path) -> int | None:
    """How many rows the input had at the latest command, for a reader that holds no lock."""
    with contextlib.suppress(OSError, LookupError):
        return int(re.findall(rb'(?m)^{"v": \d+, "size": (\d{1,7})}$', ledger_path(output).read_bytes())[-1])
    return None


class Ledger:
    def __init__(self, output: Path, stack: contextlib.ExitStack) -> None:
        """Takes the batch's lock, which ends with `stack` or with the process. Raises SetupError."""
        self._output = output
        self._file = stack.enter_context(io.FileIO(ledger_path(output), "a+", opener=sidecar_opener))
        if not try_lock(self._file.fileno()):
            raise SetupError(f"Another batch is writing {output}. Wait for it, stop it, or name another with -o.")
        self._forget()
        self._file.seek(0)
        lines = (self._file.readall() or b"").split(b"\n")
        for line in lines:
            with contextlib.suppress(ValueError, TypeError, LookupError):  # torn
                self._apply(json.loads(line))
        if lines[-1]:
            self._file.write(b"\n")

    def clear(self) -> None:
        """Rows that are still in a queue stay within reach."""
        was_queued, kept = self.is_queued, {"queue": self.queue, "is_queued": True, **self.migration.kept}
        self._file.truncate(0)
        self._forget()
        if was_queued:
            self.note(**kept)

    def _forget(self) -> None:
        self.logs: dict[str, Begun] = {}  # by row key
        self.tables: dict[str, str] = {}  # by their digests, those written with nothing of the user's; their content
        self.merged: set[str] = set()  # the digests of those written with the user's work
        self.set_aside: list[str] = []  # the names of the files with results whose rows left the input
        self.job: dict[str, Any] | None = None
        self.spent, self.origin, self.size = 0.0, "", 0
        self.queue, self.is_queued, self.spent_in_queue = "", False, 0.0  # its id there, and what was last seen of it
        self.again, self.begun_again = "", set[str]()  # an unfinished --redo or --retry, and the rows it has reached
        self.refresh, self.refresh_began = "", ""  # an unfinished --refresh
        self.migration = LedgerMigration(self._output)

    def note(self, **entry: Any) -> None:
        entry = {"v": LEDGER_VERSION, **entry}
        self._file.write(json.dumps(entry).encode() + b"\n")
        self._apply(entry)

    def _apply(self, entry: dict[str, Any]) -> None:
        entry = self.migration.current(entry)
        if "key" in entry:
            self.logs[entry["key"]] = Begun(entry["log"], entry["after"], entry.get("review"))
            self.begun_again.update([entry["key"]] if self.again and entry["is_again"] else [])
        if "again" in entry:
            self.again, self.begun_again = entry["again"], set()
        if entry.get("drops_runs"):
            self.logs = {}
        if "table" in entry:
            self.tables[entry["table"]] = entry["content"]
        if "merged" in entry:
            self.merged.add(entry["merged"])
        if "set_aside" in entry:
            self.set_aside.append(entry["set_aside"])
        self.spent += entry.get("usd", 0.0)
        self.origin = entry.get("input", self.origin)
        for key in entry.keys() & _LATEST:
            setattr(self, key, entry[key])


def job_of(settings: Settings, folder: Path) -> dict[str, Any]:
    """As JSON. Paths start from the output's `folder`, so that both can be moved together."""
    job: dict[str, Any] = {key: _relative(getattr(settings, key), folder) for key in PATHS}
    job |= {key: sorted(set(getattr(settings, key))) for key in DOMAINS}
    job |= {
        "search": "the web too" if settings.docs and settings.search else "",
        "instructions": settings.instructions or "",
        "region": settings.region or "",
        "since": str(settings.since or ""),
        "since_days": (today() - settings.since).days if settings.since else None,
        "min_sources": settings.min_sources,
        "depth": "deep" if settings.depth == "deep" else "",
        "fields": fields_of(settings.fields),
    }
    return {key: value for key, value in job.items() if not (settings.queue and key in OF_A_WORKER)}


def logged_job(state: State, folder: Path, was_queued: bool) -> dict[str, Any]:
    """For a batch whose ledger does not say. A worker's log mixes its own restrictions with the batch's."""
    setup, started = state.config.setup, state.started
    job: dict[str, Any] = {"instructions": started.instructions, "depth": "deep" if started.is_deep else ""}
    job |= {key: "".join(setup.get(key, ())) for key in ("since", "region")} | {"min_sources": state.limits.min_sources}
    if job["since"]:
        job["since_days"] = (date.fromisoformat(started.today) - date.fromisoformat(job["since"])).days
    if not was_queued:
        job |= {key: _relative(setup.get(key, ()), folder) for key in PATHS}
        job |= {key: sorted(set(setup.get(key, ()))) for key in DOMAINS}
    return job


def fields_of(specs: Iterable[FieldSpec]) -> dict[str, Any]:
    return {spec.name: spec.model_dump(mode="json") for spec in specs}


def other_settings(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """In words. `--since 7d` is another date each day, and the same setting."""
    is_same_span = now["since"] and before.get("since_days") == now["since_days"]
    keys = [key for key in now if key in before and key not in _NOT_COMPARED and before[key] != now[key]]
    return [
        f"{flag(key)} was {_words(before[key])}, and is now {_words(now[key])}"
        for key in keys
        if not (key == "since" and is_same_span)
    ]


def other_fields(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """Those that have kept their names and changed their meaning."""
    return [
        f"--field was {_words(FieldSpec(**before['fields'][name]))}, and is now {_words(FieldSpec(**spec))}"
        for name, spec in now["fields"].items()
        if before["fields"].get(name, spec) != spec
    ]


def _relative(paths: Iterable[str | Path], folder: Path) -> list[str]:
    real, start = {Path(os.path.realpath(path)) for path in paths}, Path(os.path.realpath(folder))
    return sorted(os.path.relpath(path, start) if path.anchor == start.anchor else str(path) for path in real)


def _words(value: object) -> str:
    return repr(shorten(", ".join(value) if isinstance(value, list) else str(value), 100)) if value else "unset"
