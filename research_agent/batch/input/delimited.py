"""Text as a table: CSV with any usual separator, or a plain list with a question on each line."""

import re
from collections import Counter

from research_agent.batch.input.table import Grid, IsHeader, Table, asks, folded, from_grid, header_position, is_blank
from research_agent.core.errors import SetupError
from research_agent.documents.tables.delimited import SEPARATORS, sample, sniff, split_lines, split_rows

NO_SEPARATOR = "\x1f"
_MARKER = re.compile(r"(?:[-*•]|\d{1,6}[.)])\s+|\d{1,6}、")


def read_delimited(text: str, is_header: IsHeader, is_named_table: bool) -> Table:
    """`is_named_table` if the file's name promises columns; else a comma is taken for part of a question."""
    lines, declared = split_lines(text)
    separator = declared or _separator(lines, is_header, is_named_table)
    if separator == NO_SEPARATOR:
        kept = [line for line in lines if not line.startswith("# ") or asks(line) or is_header([folded(line[2:])])]
        table = from_grid(_list(kept), is_header, is_list=not is_named_table)
        if kept != lines:
            table.notes.append('Took the lines that begin with "# " and ask nothing for comments.')
        return table
    grid = list(split_rows(lines, separator))
    if (top := header_position(grid, is_header)) is not None:
        grid[top + 1 :] = (_fitted(row, grid[top], separator, is_header) for row in grid[top + 1 :])
    table = from_grid(grid, is_header)
    table.separator = separator
    return table


def _separator(lines: list[str], is_header: IsHeader, is_named_table: bool) -> str:
    """The one that splits the header widest. With no header, most rows must split alike."""
    samples = {each: sample(lines, each) for each in SEPARATORS}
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
