"""Text as a table: CSV with any usual separator, or a plain list with a question on each line."""

import csv
import io
import itertools
import re
from collections.abc import Iterator

from research_agent.batch.input.table import (
    HEADER_REACH,
    Grid,
    IsHeader,
    Table,
    asks,
    folded,
    from_grid,
    header_position,
    is_blank,
)
from research_agent.core.errors import SetupError

SEPARATORS = "\t;|,"
NO_SEPARATOR = "\x1f"
MAX_CELL_CHARS = 1_000_000
_MARKER = re.compile(r"(?:[-*•]|\d{1,6}[.)])\s+|\d{1,6}、")


def read_delimited(text: str, is_header: IsHeader, is_named_table: bool) -> Table:
    """`is_named_table` if the file's name promises columns; else a comma is taken for part of a question."""
    declared = re.match(r'"?sep=(.)"?[,;\t]*\r?\n', text, re.IGNORECASE)
    lines = list(io.StringIO(text[declared.end() if declared else 0 :], newline=""))
    separator = declared[1] if declared else _separator(lines, is_header, is_named_table)
    if separator == NO_SEPARATOR:
        kept = [line for line in lines if not line.startswith("# ") or asks(line) or is_header([folded(line[2:])])]
        table = from_grid(_list(kept), is_header, is_list=not is_named_table)
        table.notes += ['Took the lines that begin with "# " and ask nothing for comments.'] * (kept != lines)
        return table
    grid = list(_rows(lines, separator))
    if (top := header_position(grid, is_header)) is not None:
        grid[top + 1 :] = (_fitted(row, grid[top], separator, is_header) for row in grid[top + 1 :])
    table = from_grid(grid, is_header)
    table.separator = separator
    return table


def _separator(lines: list[str], is_header: IsHeader, is_named_table: bool) -> str:
    samples = {each: list(itertools.islice(_rows(lines, each), HEADER_REACH)) for each in SEPARATORS}
    tops = {each: header_position(grid, is_header) for each, grid in samples.items()}
    if widths := {each: len(samples[each][top]) for each, top in tops.items() if top is not None}:
        widest = max(widths, key=widths.__getitem__)
        return widest if widths[widest] > 1 else NO_SEPARATOR

    def evenly_split(separator: str) -> int:
        widths = [len(row) for row in samples[separator] if len(row) > 1]
        return max(map(widths.count, widths), default=0)

    best = max(SEPARATORS if is_named_table else "\t", key=evenly_split)
    rows = samples[best]
    # Questions that happen to hold a comma each: only their last parts end in a question mark.
    is_prose = (
        best == ","
        and all(cell.startswith(" ") for row in rows for cell in row[1:])
        and 2 * sum(asks(row[-1]) for row in rows) >= len(rows)
        and not rows[0][0].isdecimal()
    )
    return best if 2 * evenly_split(best) > len(rows) and not is_prose else NO_SEPARATOR


def _rows(lines: list[str], separator: str) -> Iterator[list[str]]:
    """A line whose quotes are not CSV's, as in `"Hamlet" is by whom?`, is split as it stands."""
    csv.field_size_limit(max(MAX_CELL_CHARS, csv.field_size_limit()))
    at = 0
    while at < len(lines):
        is_padded = f'{separator} "' in lines[at] and separator != "\t"
        following = (lines[number] for number in range(at, len(lines)))
        reader = csv.reader(following, delimiter=separator, strict=True, skipinitialspace=is_padded)
        try:
            row = next(reader)
            at += reader.line_num
        except csv.Error:
            row = [_unquoted(cell) for cell in re.findall(_cell_pattern(separator), lines[at].rstrip("\r\n"))]
            at += 1
        if not is_blank(row):
            yield row


def _cell_pattern(separator: str) -> str:
    mark = re.escape(separator)
    return rf'(?:^|{mark})( *"(?:[^"]|"")*" *(?={mark}|$)|[^{mark}]*)'


def _unquoted(cell: str) -> str:
    quoted = re.fullmatch(r' *"((?:[^"]|"")*)" *', cell)
    return quoted[1].replace('""', '"') if quoted else cell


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
    cells = [NO_SEPARATOR.join(row).strip() for row in _rows(lines, NO_SEPARATOR)]
    marks = [_MARKER.match(cell) for cell in cells]
    if len(cells) > 1 and all(marks[1:]) and (marks[0] or len(cells) > 2):
        cells = [cell[mark.end() :] if mark else cell for cell, mark in zip(cells, marks, strict=True)]
    return [[cell] for cell in cells]
