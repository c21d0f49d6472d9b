"""The results as JSONL, one line a row. It is the batch's journal: only the place of each line is kept in memory."""

import functools
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from research_agent.batch.input.questions import Row
from research_agent.batch.migration import RESULTS_VERSION, current_line
from research_agent.batch.row_result import RowResult, was_cut_off
from research_agent.core.errors import SetupError
from research_agent.core.fields import FieldSpec
from research_agent.core.system.files import private_opener, replacing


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
