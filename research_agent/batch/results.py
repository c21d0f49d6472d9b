"""The results as JSONL, one line a row. It is the batch's journal: only the place of each line is kept in memory."""

import functools
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from research_agent.batch.backing import Backing, RowResult
from research_agent.batch.input.questions import Row, row_key
from research_agent.core.errors import SetupError
from research_agent.core.fields import FieldSpec
from research_agent.core.result import Result, Status
from research_agent.core.system.files import private_opener, replacing

RESULTS_VERSION = 2
OLD = "v1:"  # before the key of a line of version 1, until its row is found


@dataclass(frozen=True, slots=True)
class Line:
    offset: int
    run_id: str
    status: Status
    was_cut_off: bool  # from its model or its search
    revision: str  # differs for each result that a row ever has
    fields: tuple[FieldSpec, ...]
    checked: str  # the oldest of its values; empty if none has a source
    refreshed: str
    place: int | None  # a hash of the row's number and cells; None in version 1


class Results:
    def __init__(self, path: Path) -> None:
        """Reads, and writes nothing. Raises SetupError for a file that holds anything else."""
        self.path, self.lines = path, dict[str, Line]()
        self._is_tidy = path.exists()  # each of its lines is in `lines`
        self._old_backing: Callable[[Result], dict[str, Backing]] = lambda _: {}
        if path.exists():
            self._index()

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
        self.lines[row.key] = _line(offset, result, _place(row.number, row.cells))

    def adopt(
        self, keys: Mapping[str, str], fields: Sequence[FieldSpec], backing: Callable[[Result], dict[str, Backing]]
    ) -> None:
        """Takes the lines of version 1 for those of today's `keys`. The next rewrite stores them as version 2."""
        self._old_backing, specs = backing, tuple(fields)
        for old, new in keys.items():
            if new not in self.lines and (line := self.lines.pop(OLD + old, None)):
                self.lines[new] = replace(line, fields=specs)

    def read(self, rows: Sequence[Row]) -> Iterator[RowResult]:
        """Those of `rows` that have a result."""
        return (
            RowResult.model_validate({**stored, "row": row.number, "input": row.cells})
            for row, stored in self._stored(rows)
        )

    def everything(self) -> Iterator[RowResult]:
        """As stored, for a reader that lacks the input."""
        return (RowResult.model_validate(json.loads(text)) for text in self.texts(self.lines))

    def texts(self, keys: Iterable[str]) -> Iterator[bytes]:
        for key in keys:
            with self.path.open("rb") as file:
                file.seek(self.lines[key].offset)
                yield file.readline().rstrip() + b"\n"

    def rewrite(self, rows: Sequence[Row]) -> None:
        """One line for each of `rows` that has a result, in their order, with today's numbers and cells."""
        if self._is_in_order(rows):
            return
        lines = {}
        with replacing(self.path) as draft, draft.open("wb") as file:
            for row, stored in self._stored(rows):
                line, place = self.lines[row.key], _place(row.number, row.cells)
                if line.place is None:
                    line = _line(0, RowResult.model_validate(stored), place)
                lines[row.key] = replace(line, offset=file.tell(), place=place)
                file.write(encoded(row, stored))
        self.lines, self._is_tidy = lines, True

    def _is_in_order(self, rows: Sequence[Row]) -> bool:
        done = [(row, line) for row in rows if (line := self.lines.get(row.key))]
        offsets = [line.offset for _, line in done]
        is_whole = self._is_tidy and len(done) == len(self.lines) and offsets == sorted(offsets)
        return is_whole and all(line.place == _place(row.number, row.cells) for row, line in done)

    def _stored(self, rows: Sequence[Row]) -> Iterator[tuple[Row, dict[str, Any]]]:
        if not self.lines:
            return
        with self.path.open("rb") as file:
            for row in rows:
                if line := self.lines.get(row.key):
                    file.seek(line.offset)
                    stored = json.loads(file.readline())
                    if line.place is None:
                        backing = self._old_backing(Result.model_validate(stored))
                        stored["backing"] = {name: each.model_dump(mode="json") for name, each in backing.items()}
                    yield row, stored

    def _index(self) -> None:
        with self.path.open("rb") as file:
            offset = number = 0
            for number, text in enumerate(file, 1):
                try:
                    if text.strip():
                        self._take(offset, json.loads(text))
                except (ValueError, ValidationError, RecursionError, TypeError, AttributeError):
                    is_torn = not text.endswith(b"\n") and (self.lines or b'{"row": '.startswith(text[:8]))
                    if not is_torn:
                        raise SetupError(
                            f"{self.path} already exists, and its line {number} is not a batch's result. "
                            "Name another file with -o" + (", or delete that line." if self.lines else ".")
                        ) from None
                offset += len(text)
                self._is_tidy &= text.endswith(b"\n")
        self._is_tidy &= number == len(self.lines)

    def _take(self, offset: int, stored: dict[str, Any]) -> None:
        if (version := stored.get("v", 1)) > RESULTS_VERSION and "run_id" in stored:
            raise SetupError(f"A later version wrote {self.path}. Upgrade research-agent to carry it on.")
        result = RowResult.model_validate(stored)
        key = stored.get("key") or row_key(result.question)
        if version == 1:
            self.lines[OLD + key] = _line(offset, result, None)
        else:
            self.lines[key] = _line(offset, result, _place(result.row, result.input))


def was_cut_off(result: Result) -> bool:
    return result.stop_reason == "model_error" or (result.status == "degraded" and result.lost_search)


def _line(offset: int, result: RowResult, place: int | None) -> Line:
    checked = [each.checked for each in result.backing.values()] or [each.read_at for each in result.citations]
    return Line(
        offset,
        result.run_id,
        result.status,
        was_cut_off(result),
        f"{result.run_id}+{result.revision}" if result.revision else result.run_id,
        _shared(tuple(each.field for each in result.backing.values() if each.field)),
        min(filter(None, checked), default=""),
        result.refreshed,
        place,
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
