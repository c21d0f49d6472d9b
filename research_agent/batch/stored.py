"""What a batch stores, and goes on from: its results, and its ledger."""

import contextlib
import functools
import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from research_agent.batch.input.questions import Questions, Row, row_key
from research_agent.batch.input.table import composed, with_repeats
from research_agent.batch.migration import LEDGER_VERSION, RESULTS_VERSION, LedgerMigration, current_line
from research_agent.batch.row_result import RowResult, was_cut_off
from research_agent.core.errors import SetupError
from research_agent.core.fields import FieldSpec
from research_agent.core.system.files import private_opener, replacing, sidecar_opener
from research_agent.output.logs.lock import try_lock

_LATEST = ("queue", "is_queued", "spent_in_queue", "job", "refresh", "refresh_began", "size")


@dataclass(frozen=True, slots=True)
class Line:
    offset: int
    run_id: str
    status: str  # as a table shows it
    was_cut_off: bool  # from its model or its search
    revision: str  # differs for each result that a row ever has
    fields: tuple[FieldSpec, ...]
    checked: str
    refreshed: str
    place: int  # a hash of the row's number and cells


class Results:
    """As JSONL, one line a row. It is the batch's journal: only the place of each line is kept in memory."""

    def __init__(self, path: Path) -> None:
        """Reads, and writes nothing. Raises SetupError for a file that holds anything else."""
        self.path, self.lines = path, dict[str, Line]()
        self._is_tidy = False  # each line of the file is current, and `lines` has them all in their order
        if path.exists():
            with path.open("rb") as file:
                self.index(file)

    @property
    def fields(self) -> list[FieldSpec]:
        """All that any row has."""
        distinct = {id(line.fields): line.fields for line in self.lines.values()}
        return list(dict.fromkeys(spec for fields in distinct.values() for spec in fields))

    def revision(self, key: str) -> str:
        return line.revision if (line := self.lines.get(key)) else ""

    def append(self, row: Row, result: RowResult) -> None:
        with open(self.path, "ab", opener=private_opener) as file:
            offset = file.tell()
            file.write(encoded(row, result.model_dump(mode="json")))
            file.flush()
            os.fsync(file.fileno())
        self._is_tidy &= row.key not in self.lines
        self.lines[row.key] = _line(offset, result)

    def read(self, rows: Sequence[Row]) -> Iterator[RowResult]:
        """Those of `rows` that have a result."""
        done = [row for row in rows if row.key in self.lines]
        for row, stored in zip(done, self._stored(row.key for row in done), strict=True):
            yield RowResult.model_validate(stored | {"row": row.number, "input": row.cells})

    def everything(self, keys: Iterable[str] | None = None) -> Iterator[RowResult]:
        """As stored, for a reader that lacks the input."""
        return map(RowResult.model_validate, self._stored(self.lines if keys is None else keys))

    def texts(self, keys: Iterable[str]) -> Iterator[bytes]:
        if offsets := [self.lines[key].offset for key in keys]:
            with self.path.open("rb") as file:
                for offset in offsets:
                    file.seek(offset)
                    yield file.readline().rstrip() + b"\n"

    def rewrite(self, rows: Sequence[Row]) -> None:
        """One line for each of `rows` that has a result, in their order, with today's numbers and cells."""
        done = [row for row in rows if row.key in self.lines]
        places = {row.key: _place(row.number, row.cells) for row in done}
        if self._is_tidy and list(places.items()) == [(key, line.place) for key, line in self.lines.items()]:
            return
        lines = {}
        with replacing(self.path) as draft, draft.open("wb") as file:
            for row, stored in zip(done, self._stored(places), strict=True):
                lines[row.key] = replace(self.lines[row.key], offset=file.tell(), place=places[row.key])
                file.write(encoded(row, stored))
        self.lines, self._is_tidy = lines, True

    def _stored(self, keys: Iterable[str]) -> Iterator[dict[str, Any]]:
        return (current_line(json.loads(text), self.path) for text in self.texts(keys))

    def index(self, texts: Iterable[bytes]) -> None:
        """Takes these for the lines of the file. Raises SetupError."""
        self.lines, self._is_tidy = {}, True
        offset = number = 0
        for number, text in enumerate(texts, 1):
            try:
                if text.strip():
                    current = current_line(stored := json.loads(text), self.path)
                    self.lines[current["key"]] = _line(offset, RowResult.model_validate(current))
                    self._is_tidy &= current is stored
            except (ValueError, RecursionError, TypeError, AttributeError, KeyError):
                is_torn = not text.endswith(b"\n") and (self.lines or b'{"row": '.startswith(text[:8]))
                if not is_torn:
                    raise SetupError(
                        f"{self.path} already exists, and its line {number} is not a batch's result. "
                        "Name another file with -o" + (", or delete that line." if self.lines else ".")
                    ) from None
            offset += len(text)
            self._is_tidy &= text.endswith(b"\n")
        self._is_tidy &= number == len(self.lines)


def keep_spellings(questions: Questions, results: Results) -> None:
    """A row whose accents were saved in another way gets back the question of its result, and so its key."""
    gone = results.lines.keys() - {entry.key for entry in questions.entries}
    spellings = {composed(result.question): result.question for result in results.everything(gone)}
    rows = {at: entry for at, entry in enumerate(questions.entries) if isinstance(entry, Row)}
    asked = with_repeats(composed(row.question) for row in rows.values())
    for (at, row), (text, repeat) in zip(rows.items(), asked, strict=True):
        if text in spellings and row.key not in results.lines and (key := row_key(spellings[text], repeat)) in gone:
            questions.entries[at] = questions.rows[row.number - 1] = replace(row, key=key, question=spellings[text])


def _line(offset: int, result: RowResult) -> Line:
    return Line(
        offset,
        result.run_id,
        result.standing,
        was_cut_off(result),
        f"{result.run_id}+{result.revision}" if result.revision else result.run_id,
        _shared(tuple(each.field for each in result.backing.values() if each.field)),
        result.checked,
        result.refreshed,
        _place(result.row, result.input),
    )


@functools.lru_cache(64)
def _shared(fields: tuple[FieldSpec, ...]) -> tuple[FieldSpec, ...]:
    """One copy for all the lines that have these."""
    return fields


def _place(number: int, cells: dict[str, Any]) -> int:
    return hash((number, json.dumps(cells)))


def encoded(row: Row, result: dict[str, Any]) -> bytes:
    own = {"row": row.number, "v": RESULTS_VERSION, "key": row.key, "input": row.cells}
    return json.dumps(own | result | own, ensure_ascii=False).encode() + b"\n"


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
    """A hidden file with what the results cannot say: the runs begun, the money spent, and the settings."""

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
