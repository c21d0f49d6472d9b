"""A hidden file beside the output, with what its results cannot say: the runs begun and the money spent."""

import contextlib
import io
import json
from pathlib import Path
from typing import Any

from research_agent.core.errors import SetupError
from research_agent.runlog.lock import try_lock
from research_agent.system.files import sidecar_opener

LEDGER_VERSION = 1


def ledger_path(output: Path) -> Path:
    return output.with_name(f".{output.name}.batch")


class Ledger:
    """Holding it open is the batch's lock, which dies with the process."""

    def __init__(self, output: Path) -> None:
        self._file = io.FileIO(ledger_path(output), "a+", opener=sidecar_opener)
        self._forget()
        try:
            if not try_lock(self._file.fileno()):
                raise SetupError(f"Another batch is writing {output}. Wait for it, stop it, or name another with -o.")
            self._load(output)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._file.close()

    def clear(self) -> None:
        """Rows that are still in a queue stay within reach."""
        queue = self.queue if self.is_queued else ""
        self._file.truncate(0)
        self._forget()
        if queue:
            self.note(queue=queue, is_queued=True)

    def _forget(self) -> None:
        self.logs: dict[str, str] = {}  # by row key, the latest run's
        self.tables: set[str] = set()  # the digests of those that the batch wrote
        self.spent, self.origin = 0.0, ""
        self.queue, self.is_queued, self.spent_in_queue = "", False, 0.0  # its id there, and what was last seen of it
        self.again, self.begun_again = "", set[str]()  # an unfinished --redo or --retry, and the rows it has reached

    def note(self, **entry: Any) -> None:
        self._file.write(json.dumps({"v": LEDGER_VERSION, **entry}).encode() + b"\n")
        self._apply(entry)

    def _load(self, output: Path) -> None:
        self._file.seek(0)
        lines = (self._file.readall() or b"").split(b"\n")
        for line in lines:
            with contextlib.suppress(ValueError, TypeError, LookupError):  # torn
                if (entry := json.loads(line))["v"] > LEDGER_VERSION:
                    raise SetupError(f"A later version began {output}. Upgrade research-agent to carry it on.")
                self._apply(entry)
        if lines[-1]:
            self._file.write(b"\n")

    def _apply(self, entry: dict[str, Any]) -> None:
        if "key" in entry:
            self.logs[entry["key"]] = entry["log"]
            self.begun_again.update([entry["key"]] if self.again else [])
        if "again" in entry:
            self.again, self.begun_again = entry["again"], set()
        if "table" in entry:
            self.tables.add(entry["table"])
        self.spent += entry.get("usd", 0.0)
        self.origin, self.queue = entry.get("input", self.origin), entry.get("queue", self.queue)
        self.is_queued = entry.get("is_queued", self.is_queued)
        self.spent_in_queue = entry.get("spent_in_queue", self.spent_in_queue)
