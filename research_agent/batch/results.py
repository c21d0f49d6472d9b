"""The results as JSONL, one line a row. It is the batch's journal: only the place of each line is kept in memory."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from research_agent.batch.input.questions import Row, row_key
from research_agent.core.errors import SetupError
from research_agent.core.result import Result, Status
from research_agent.system.files import private_opener, replacing


class RowResult(Result):
    row: int
    input: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Line:
    offset: int
    run_id: str
    status: Status
    was_cut_off: bool  # from its model or its search


class Results:
    def __init__(self, path: Path) -> None:
        """Reads, and writes nothing. Raises SetupError for a file that holds anything else."""
        self.path, self.lines = path, dict[str, Line]()
        if path.exists():
            self._index()

    def append(self, row: Row, result: Result) -> None:
        """A run that was cut off does not replace one that was not."""
        earlier = self.lines.get(row.key)
        if earlier and not earlier.was_cut_off and _line(0, result).was_cut_off:
            return
        with open(self.path, "ab", opener=private_opener) as file:
            offset = file.tell()
            file.write(_encoded(row, result.model_dump(mode="json")))
            file.flush()
            os.fsync(file.fileno())
        self.lines[row.key] = _line(offset, result)

    def read(self, rows: Sequence[Row]) -> Iterator[RowResult]:
        """Those of `rows` that have a result."""
        return (
            RowResult.model_validate({**stored, "row": row.number, "input": row.cells})
            for row, stored in self._stored(rows)
        )

    def everything(self) -> Iterator[RowResult]:
        """As stored, for a reader that lacks the input."""
        for line in self.lines.values():
            with self.path.open("rb") as file:
                file.seek(line.offset)
                yield RowResult.model_validate(json.loads(file.readline()))

    def rewrite(self, rows: Sequence[Row]) -> None:
        """One line for each of `rows` that has a result, in their order, with today's numbers and cells."""
        lines = {}
        with replacing(self.path) as draft, draft.open("wb") as file:
            for row, stored in self._stored(rows):
                earlier = self.lines[row.key]
                lines[row.key] = Line(file.tell(), earlier.run_id, earlier.status, earlier.was_cut_off)
                file.write(_encoded(row, stored))
        self.lines = lines

    def _stored(self, rows: Sequence[Row]) -> Iterator[tuple[Row, dict[str, Any]]]:
        if not self.lines:
            return
        with self.path.open("rb") as file:
            for row in rows:
                if line := self.lines.get(row.key):
                    file.seek(line.offset)
                    yield row, json.loads(file.readline())

    def _index(self) -> None:
        with self.path.open("rb") as file:
            offset = 0
            for number, text in enumerate(file, 1):
                try:
                    if text.strip():
                        result = RowResult.model_validate(stored := json.loads(text))
                        self.lines[stored.get("key") or row_key(result.question)] = _line(offset, result)
                except (ValueError, ValidationError, RecursionError, TypeError):
                    is_torn = not text.endswith(b"\n") and (self.lines or b'{"row": '.startswith(text[:8]))
                    if not is_torn:
                        raise SetupError(
                            f"{self.path} already exists, and its line {number} is not a batch's result. "
                            "Name another file with -o" + (", or delete that line." if self.lines else ".")
                        ) from None
                offset += len(text)


def _line(offset: int, result: Result) -> Line:
    was_cut_off = result.stop_reason == "model_error" or (result.status == "degraded" and result.lost_search)
    return Line(offset, result.run_id, result.status, was_cut_off)


def _encoded(row: Row, result: dict[str, Any]) -> bytes:
    own = {"row": row.number, "key": row.key, "input": row.cells}
    return json.dumps(own | result | own, ensure_ascii=False).encode() + b"\n"
