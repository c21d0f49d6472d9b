"""A hidden file beside the output, with what its results cannot say: the runs begun and the money spent."""

import contextlib
import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from research_agent.batch.old_keys import LEDGER_VERSION, LedgerMigration
from research_agent.core.errors import SetupError
from research_agent.core.system.files import sidecar_opener
from research_agent.output.logs.lock import try_lock

_LATEST = ("queue", "is_queued", "spent_in_queue", "job", "refresh", "refresh_began")


@dataclass(frozen=True, slots=True)
class Begun:
    """A row's latest run."""

    log: str
    after: str  # the revision of the row's result when it began, which its own result replaces
    review: dict[str, Any] | None  # if it is an amendment


def ledger_path(output: Path) -> Path:
    return output.with_name(f".{output.name}.batch")


class Ledger:
    """Holding it open is the batch's lock, which dies with the process."""

    def __init__(self, output: Path) -> None:
        self._output = output
        self._file = io.FileIO(ledger_path(output), "a+", opener=sidecar_opener)
        self._forget()
        try:
            if not try_lock(self._file.fileno()):
                raise SetupError(f"Another batch is writing {output}. Wait for it, stop it, or name another with -o.")
            self._load()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._file.close()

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
        self.spent, self.origin = 0.0, ""
        self.queue, self.is_queued, self.spent_in_queue = "", False, 0.0  # its id there, and what was last seen of it
        self.again, self.begun_again = "", set[str]()  # an unfinished --redo or --retry, and the rows it has reached
        self.refresh, self.refresh_began = "", ""  # an unfinished --refresh
        self.migration = LedgerMigration(self._output)

    def note(self, **entry: Any) -> None:
        entry = {"v": LEDGER_VERSION, **entry}
        self._file.write(json.dumps(entry).encode() + b"\n")
        self._apply(entry)

    def _load(self) -> None:
        self._file.seek(0)
        lines = (self._file.readall() or b"").split(b"\n")
        for line in lines:
            with contextlib.suppress(ValueError, TypeError, LookupError):  # torn
                self._apply(json.loads(line))
        if lines[-1]:
            self._file.write(b"\n")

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
