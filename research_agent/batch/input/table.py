"""A batch's input as rows under named columns, and the cells that it and the output hold."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from typing import Any, Self

from research_agent.core.errors import SetupError
from research_agent.core.text.words import one_line, shorten
from research_agent.documents.tables.number_formats import shown

MAX_ROWS, MAX_COLUMNS, MAX_DEPTH = 2**20, 2**14, 200  # a spreadsheet has no more rows or columns
HEADER_REACH = 50  # rows within which the header is looked for

Grid = list[list[Any]]
IS_TOTAL = "It is a total of other rows."


@dataclass
class Table:
    header: list[str]  # as written: blank or repeated, perhaps
    names: list[str]  # a name of its own for each column
    records: list[dict[str, Any]]
    separator: str = ","
    notes: list[str] = field(default_factory=list)  # what was assumed in reading it
    unasked: dict[int, str] = field(default_factory=dict)  # why, by the record's place
    is_keyed_by_value: bool = False  # stored results know the rows of xls, xlsb and ods without their formats

    def column(self, name: str) -> str:
        """Raises SetupError."""
        alike = [own for own in self.names if folded(own) == folded(name)]
        if not alike:
            raise SetupError(f"It has no column {name!r}. {self.listing}")
        return name if name in alike else alike[0]

    @property
    def listing(self) -> str:
        return "Its columns are " + ", ".join(repr(shorten(name, 40)) for name in self.names[:30]) + "."


def folded(name: object) -> str:
    """The same for each way of typing a column's name."""
    text = unicodedata.normalize("NFKC", one_line(str(name))).casefold()
    return re.sub(r"[\s_-]+", " ", text).strip(" :*\"'").removeprefix("# ")


def composed(text: str) -> str:
    """A program may save "é" as one character or as two."""
    return unicodedata.normalize("NFC", one_line(text))


def cell_text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False)
    return "" if cell is None else str(cell)


class Shown(str):
    """A formatted number or date: its text to everything else, and its value and format again in a workbook."""

    value: Any
    number_format: str

    def __new__(cls, text: str, value: Any = None, number_format: str = "General") -> Self:
        cell = super().__new__(cls, text)
        cell.value, cell.number_format = value, number_format
        return cell


def plain(cell: Any) -> Any:
    """A spreadsheet's cell as JSON can hold it. Its 7 arrives as 7.0, which matters for an id."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return int(cell)
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    if isinstance(cell, date):
        return Shown(str(cell), cell, "yyyy-mm-dd hh:mm:ss" if isinstance(cell, datetime) else "yyyy-mm-dd")
    return _encodable(cell if cell is None or isinstance(cell, str | int | float | list | dict) else str(cell))


def unformatted(value: Any) -> Any:
    """A workbook's value as the format General shows it: 0.1 + 0.2 is 0.3, and an id of 16 digits has no ".0"."""
    if isinstance(value, float) and (float(f"{value:.15g}") != value or 1e15 <= abs(value) < 1e16):
        return Shown(shown(value), value)
    return plain(value)


def _encodable(value: Any, depth: int = 0) -> Any:
    """JSON can escape half of a character, a lone surrogate, which no output file can hold. It becomes "?"."""
    if depth > MAX_DEPTH:
        raise SetupError(f"A cell is nested more than {MAX_DEPTH} deep. Flatten it.")
    if isinstance(value, list):
        return [_encodable(each, depth + 1) for each in value]
    if isinstance(value, dict):
        return {_encodable(key): _encodable(each, depth + 1) for key, each in value.items()}
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def is_blank(row: Sequence[Any]) -> bool:
    return not any(one_line(cell_text(cell)) for cell in row)


def with_repeats(names: Iterable[str]) -> Iterator[tuple[str, int]]:
    """Each with how often it has come before."""
    seen = Counter[str]()
    for name in names:
        yield name, seen[name]
        seen[name] += 1
