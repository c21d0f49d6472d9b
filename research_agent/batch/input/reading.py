"""Reads a batch's input, in whichever format it is, and finds its header."""

import contextlib
import json
import math
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from pathlib import Path
from typing import Any

from research_agent.batch.input.table import (
    HEADER_REACH,
    MAX_COLUMNS,
    MAX_ROWS,
    Grid,
    Table,
    cell_text,
    folded,
    is_blank,
    plain,
)
from research_agent.core.errors import SetupError
from research_agent.core.outcomes import CallFailed
from research_agent.core.system.decoding import decode
from research_agent.core.text.words import estimate_tokens, one_line, shorten
from research_agent.documents.parsers import shared_parsers
from research_agent.documents.tables.delimited import SEPARATORS, sample, sniff, split_lines, split_rows
from research_agent.documents.tables.table import check_size

IsHeader = Callable[[Iterable[str]], object]  # true or false, given a row's folded cells
TITLE_ROWS = 8
MAX_NAME_TOKENS = 7
LIST_COLUMN = "question"  # what a list with no header calls its column
MAX_INPUT_MB = 100
NO_SEPARATOR = "\x1f"
_MARKER = re.compile(r"(?:[-*•]|\d{1,6}[.)])\s+|\d{1,6}、")
_BETWEEN = re.compile(r"[\s,]*")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
MAX_JSON_VALUES = 5_000_000
WORKBOOK_SECONDS = 300
STDIN = Path("-")
FORMATS = "Save it as text, CSV, TSV, xlsx, JSON or JSONL."
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_delimited(text: str, is_header: IsHeader, is_named_table: bool) -> Table:
    """`is_named_table` if the file's name promises columns; else a comma is taken for part of a question."""
    check_shape(max(map(text.count, "\r\n")))
    lines, declared = split_lines(text)
    separator = declared or _separator(lines, is_header, is_named_table)
    if separator == NO_SEPARATOR:
        kept = [line for line in lines if not line.startswith("# ") or asks(line) or is_header([folded(line[2:])])]
        table = from_grid(_list(kept), is_header, is_list=not is_named_table)
        if kept != lines:
            table.notes.append('Took the lines that begin with "# " and ask nothing for comments.')
        return table
    grid = []
    for row in split_rows(lines, separator):
        check_shape(0, len(row))
        grid.append(row)
    if (top := header_position(grid, is_header)) is not None:
        grid[top + 1 :] = (_fitted(row, grid[top], separator, is_header) for row in grid[top + 1 :])
    table = from_grid(grid, is_header)
    table.separator = separator
    return table


def _separator(lines: list[str], is_header: IsHeader, is_named_table: bool) -> str:
    """The one that splits the header widest. With no header, most rows must split alike."""
    samples = {each: [row[:MAX_COLUMNS] for row in sample(lines, each)] for each in SEPARATORS}
    tops = {each: header_position(grid, is_header) for each, grid in samples.items()}
    if widths := {each: len(samples[each][top]) for each, top in tops.items() if top is not None}:
        widest = max(widths, key=widths.__getitem__)
        return widest if widths[widest] > 1 else NO_SEPARATOR
    best = sniff(lines) if is_named_table else "\t"
    rows = samples[best]
    is_even = any(width > 1 and 2 * count > len(rows) for width, count in Counter(map(len, rows)).items())
    # Questions that happen to hold a comma each: only their last parts end in a question mark.
    is_prose = (
        best == ","
        and all(cell.startswith(" ") for row in rows for cell in row[1:])
        and 2 * sum(asks(row[-1]) for row in rows) >= len(rows)
        and not rows[0][0].isdecimal()
    )
    return best if is_even and not is_prose else NO_SEPARATOR


def _fitted(row: list[str], header: list[str], separator: str, is_header: IsHeader) -> list[str]:
    """A row with more cells than the header has a question with a separator in it and no quotes, or a note."""
    extra = len(row) - len(header)
    if extra <= 0 or is_blank(row[len(header) :]):
        return row
    at = next((at for at, name in enumerate(header) if is_header([folded(name)])), None)
    if at is not None and asks(row[at]):
        return row
    if at is not None and (at == len(header) - 1 or asks(row[at + extra])):
        return [*row[:at], separator.join(row[at : at + extra + 1]), *row[at + extra + 1 :]]
    raise SetupError(
        f"The row {separator.join(row)[:80]!r} has more cells than the header. "
        f'Put "quotes" around a cell that holds {separator!r}, or name every column.'
    )


def _list(lines: list[str]) -> Grid:
    cells = [NO_SEPARATOR.join(row).strip() for row in split_rows(lines, NO_SEPARATOR)]
    marks = [_MARKER.match(cell) for cell in cells]
    if len(cells) > 1 and all(marks[1:]) and (marks[0] or len(cells) > 2):
        cells = [cell[mark.end() :] if mark else cell for cell, mark in zip(cells, marks, strict=True)]
    return [[cell] for cell in cells]


def read_json(text: str, is_header: IsHeader) -> Table:
    """One value or several, however they are laid out in lines."""
    # The first count is quick, but takes in the marks within strings.
    if _marks(text) > MAX_JSON_VALUES and _marks(_STRING.sub("", text, 2 * MAX_JSON_VALUES)) > MAX_JSON_VALUES:
        raise CallFailed("too_large", f"it has more than {MAX_JSON_VALUES:,} values")
    decoder = json.JSONDecoder(strict=False, parse_constant=_finite, parse_float=_finite)
    values, at = list[Any](), 0
    while (gap := _BETWEEN.match(text, at)) and (at := gap.end()) < len(text):
        try:
            value, at = decoder.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            # A value that is cut short is found out only on the line after it.
            start, stop = (text.count("\n", 0, place) + 1 for place in (at, getattr(error, "pos", at)))
            raise SetupError(
                f"At line {start if values else stop}, it is not valid JSON ({getattr(error, 'msg', 'too large')}). "
                'Each row is one object, such as {"question": "..."}.'
            ) from None
        values.append(value)
        check_shape(len(values))
    return from_records(_unwrapped(values[0], is_header) if len(values) == 1 else values, is_header)


def _marks(text: str) -> int:
    return sum(map(text.count, ",[{"))


def from_records(rows: Iterable[Any], is_header: IsHeader) -> Table:
    rows = [row for row in rows if row is not None]
    check_shape(len(rows), max((len(row) for row in rows if isinstance(row, list | tuple | Mapping)), default=0))
    if rows and all(isinstance(row, list | tuple) for row in rows):
        return from_grid([list(map(plain, row)) for row in rows if not is_blank(row)], is_header)
    names: dict[str, str] = {}  # each column's first spelling

    def named(row: Mapping[Any, Any]) -> dict[str, Any]:
        cells: dict[str, Any] = {}
        for label, cell in row.items():
            key = plain(str(label))
            name = names.setdefault(folded(key), key)
            cells[key if name in cells else name] = _finite(cell) if isinstance(cell, float) else plain(cell)
        return cells

    records = [named(row if isinstance(row, Mapping) else {LIST_COLUMN: row}) for row in rows]
    columns = list(dict.fromkeys(name for record in records for name in record))
    check_gaps(records, len(columns))
    return Table(columns, columns, [record for record in records if not is_blank([*record.values()])])


def _unwrapped(value: Any, is_header: IsHeader) -> list[Any]:
    """The rows of a whole file: a list, a list under a key, or what pandas writes."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return [value["columns"], *value["data"]]
    wanted = [cell for key, cell in value.items() if is_header([folded(key)])]
    if any(isinstance(cell, str) for cell in wanted):
        return [value]
    if len(wanted) == 1 and isinstance(rows := wanted[0], list):
        are_columns = all(isinstance(cell, list) and len(cell) == len(rows) for cell in value.values())
        if not are_columns or any(isinstance(row, dict) for row in rows):
            return rows
    if value and all(isinstance(cell, dict) for cell in value.values()):
        if not is_header([folded(key) for key in value]):
            return list(value.values())
        labels = dict.fromkeys(label for column in value.values() for label in column)
        check_gaps(list(value.values()), len(labels))
        return [{name: column.get(label) for name, column in value.items()} for label in labels]
    lists = {name: cell for name, cell in value.items() if isinstance(cell, list)}
    if len(nested := [cell for cell in lists.values() if cell and isinstance(cell[0], dict)]) == 1:
        return nested[0]
    if len({len(cell) for cell in lists.values()}) == 1:
        return [dict(zip(lists, cells, strict=True)) for cells in zip(*lists.values(), strict=True)]
    return [value]


def _finite(written: str | float) -> float | None:
    """NaN, which Python programs write for an empty cell, could not be written back as JSON."""
    return number if math.isfinite(number := float(written)) else None


def read_table(path: Path, is_header: IsHeader, sheet: str | None = None) -> Table:
    data, suffix = _bytes(path), path.suffix.lower()
    if data.startswith(_WORKBOOK):
        return _workbook(data, is_header, sheet)
    if sheet:
        raise SetupError("It is no workbook, so leave --sheet out.")
    text = decode(data).lstrip("\ufeff")
    if text.count("\0", 0, 2000) > 5 or text.startswith(("%PDF-", "{\\rtf")):
        raise SetupError(f"It is not text. {FORMATS}")
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'\s*(\[\s*)*(\{\s*"|(?<=[\[\s])"[^\n]*"\s*[,\]])', text):
        return read_json(text, is_header)
    return read_delimited(text, is_header, is_named_table=suffix in (".csv", ".tsv", ".tab", ".psv"))


def _bytes(path: Path) -> bytes:
    if path == STDIN and (not sys.stdin or sys.stdin.isatty()):
        raise SetupError("Nothing is piped in. Name a file of questions.")
    try:
        with contextlib.nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as file:
            data = file.read(MAX_INPUT_MB * 2**20 + 1)
    except OSError as error:
        raise SetupError(f"It cannot be read: {error.strerror}. Name a file of questions.") from None
    if len(data) > MAX_INPUT_MB * 2**20:
        raise SetupError(f"It is larger than {MAX_INPUT_MB} MB. Split it.")
    return data


def _workbook(data: bytes, is_header: IsHeader, sheet: str | None) -> Table:
    """In a parser process, whose memory and time are limited."""
    try:
        with shared_parsers as parsers:
            from research_agent.batch.input.workbook import read_workbook  # slow, so the process starts meanwhile

            found = parsers.run_blocking(WORKBOOK_SECONDS, read_workbook, data, is_header, sheet)
    except CallFailed as failure:
        if failure.reason != "unreadable":
            raise
        raise SetupError(f"It cannot be read as a workbook: {failure.detail}. {FORMATS}") from None
    if isinstance(found, SetupError):
        raise found
    return found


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
