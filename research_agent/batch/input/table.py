"""A batch's input as rows under named columns, and the rules that find its header and its rows of totals."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence, Sized
from dataclasses import dataclass, field
from datetime import date, datetime, time
from typing import Any, Self

from research_agent.core.errors import SetupError
from research_agent.core.outcomes import CallFailed
from research_agent.core.text.amounts import read_amount
from research_agent.core.text.words import estimate_tokens, one_line, shorten
from research_agent.documents.tables import totals
from research_agent.documents.tables.number_formats import shown
from research_agent.documents.tables.table import check_size

MAX_INPUT_MB = 100
MAX_ROWS, MAX_COLUMNS, MAX_DEPTH = 2**20, 2**14, 200  # a spreadsheet has no more rows or columns
HEADER_REACH = 50  # rows within which the header is looked for
TITLE_ROWS = 8
MAX_NAME_TOKENS = 7
LIST_COLUMN = "question"  # what a list with no header calls its column

Grid = list[list[Any]]
IsHeader = Callable[[Iterable[str]], object]  # true or false, given a row's folded cells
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


def asks(cell: Any) -> bool:
    return bool(re.search(r"[?？؟]\W*$", cell_text(cell)))


def header_position(grid: Grid, is_header: IsHeader) -> int | None:
    """Of the rows above the questions that name a wanted column, the one least like a title or a note."""
    found: list[int] = []
    for at, row in enumerate(grid[:HEADER_REACH]):
        if is_header(map(folded, set(map(str, row)))) and not _is_data(row, grid[at + 1 : at + 6]):
            found.append(at)
        elif any(map(asks, row)) and (at or _filled(row) > 1 or all(_filled(other) < 2 for other in grid[:5])):
            break  # a title may ask something, but only over a wider table

    def oddity(at: int) -> tuple[bool, ...]:
        texts = [cell_text(cell).strip() for cell in grid[at]]
        has_label, has_digit = any(text.endswith((":", "：")) for text in texts), re.search(r"\d", "".join(texts))
        return has_label, _filled(grid[at]) < 2, bool(has_digit) and at == found[0] and at + 1 in found

    return min((at for at in found if at < found[0] + TITLE_ROWS), key=oddity, default=None)


def _is_data(row: Sequence[Any], below: Grid) -> bool:
    """It begins with a row's number, or has a sentence above a question. A column may still be called "Done?"."""
    above_questions = (
        cell for at, cell in enumerate(row) if any(any(map(asks, other[at : at + 1])) for other in below)
    )
    is_numbered = re.fullmatch(r"\d{1,3}", cell_text(row[0]).strip()) and len(row) > 1
    return bool(is_numbered) or any(asks(cell) or len(cell_text(cell).split()) > 4 for cell in above_questions)


def from_grid(grid: Grid, is_header: IsHeader, is_list: bool = False) -> Table:
    """`grid` has no blank row. If it `is_list`, it is a text file's lines, which seldom have a header."""
    if not grid:
        raise SetupError("It holds no questions.")
    check_shape(len(grid), max(map(len, grid)))
    notes: list[str] = []
    if (top := header_position(grid, is_header)) is None:
        grid, has_header = _without_title(grid, is_list, notes)
        if not has_header:
            width = max(map(len, grid))
            grid = [[LIST_COLUMN] if width == 1 else [""] * width, *grid]
    elif top:
        notes.append(f"Passed over {top} {'rows' if top > 1 else 'row'} above the header.")
    header, *body = grid[top or 0 :]
    width = max(max((at for at, cell in enumerate(row, 1) if cell_text(cell)), default=0) for row in (header, *body))
    check_gaps(body, width)
    written = [cell_text(cell) for cell in (*header, *[""] * width)[:width]]
    names = _own_names(written)
    return Table(written, names, [dict(zip(names, (*row, *[""] * width), strict=False)) for row in body], notes=notes)


def check_shape(rows: int, columns: int = 0) -> None:
    for count, most, unit in ((rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "cells in a row")):
        if count > most:
            raise CallFailed("too_large", f"it has more than {most:,} {unit}")


def check_gaps(rows: Sequence[Sized], width: int) -> None:
    """Each row gets every column, so a small file with one very wide row would fill the memory. Raises CallFailed."""
    check_size(sum(max(width - len(row), 0) for row in rows), 1)


def _without_title(grid: Grid, is_list: bool, notes: list[str]) -> tuple[Grid, bool]:
    """For a grid that names no wanted column: its rows from the header on, and whether there is one."""
    if 2 * sum(_filled(row) > 1 for row in grid) > len(grid):
        grid = grid[next(at for at, row in enumerate(grid) if _filled(row) > 1) :]
        return grid, not _is_data(grid[0], grid[1:6]) and (len(grid) > 1 or not any(map(asks, grid[0])))
    first, rest = " ".join(map(cell_text, grid[0])).strip(), grid[1:]
    is_name = estimate_tokens(first) <= MAX_NAME_TOKENS and len(first.split()) <= 3 and not asks(first)
    others_ask = bool(rest) and all(any(map(asks, row)) for row in rest[:HEADER_REACH])
    if is_list and others_ask and (is_name or first.endswith((":", "："))):
        notes.append(f"Took the first line, {shorten(first, 60)!r}, for a title.")
        return rest, False
    return grid, is_name and bool(rest) and not is_list


def _filled(row: Sequence[Any]) -> int:
    return sum(bool(cell_text(cell).strip()) for cell in row)


def _own_names(header: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for number, written in enumerate(header, 1):
        name = one_line(written) or f"column {number}"
        while name in names:
            name = f"{name} {number}"
        names[name] = None
    return list(names)


def total_rows(table: Table) -> list[int]:
    """By either decimal mark. The first row is always asked."""
    names = list(dict.fromkeys(name for record in table.records for name in record))
    readings = (([_reading(record.get(name), mark) for name in names] for record in table.records) for mark in ".,")
    return sorted({at for rows in readings for at in totals.total_rows(rows, len(names)) if at})


def _reading(cell: Any, decimal_mark: str) -> str | float | None:
    value = cell.value if isinstance(cell, Shown) else cell
    if isinstance(value, int | float):
        return value
    amount = read_amount(value) if isinstance(value, str) else None
    return float(amount.value(decimal_mark)) if amount and amount.is_figure else cell_text(cell).strip(" -–—") or None
