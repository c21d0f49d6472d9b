"""The table as a workbook: its sheet of results, and a sheet of the values alone. Either may be corrected."""

import copy
import io
import itertools
import re
import warnings
import zlib
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import openpyxl
from openpyxl.cell import MergedCell, WriteOnlyCell
from openpyxl.formatting.rule import Rule
from openpyxl.styles import Font, PatternFill
from openpyxl.styles.differential import DifferentialStyle
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.worksheet.table import TableColumn

from research_agent.batch.input.table import HEADER_REACH, MAX_ROWS, Grid, Shown, cell_text, is_blank, plain
from research_agent.batch.merge.locating import Cells, find_columns, find_header, find_rows, placed_rows, stamp_of
from research_agent.batch.merge.merging import Change, Merge
from research_agent.batch.merge.restoring import fragile_parts, outdated_formulas, restore
from research_agent.batch.merge.spelling import Spelling
from research_agent.batch.result_cells import Layout, ValueColumns
from research_agent.batch.row_result import DOUBTFUL_SUPPORT
from research_agent.core.errors import SetupError

SHEET, VIEW = "Results", "Values"
COLUMN_WIDTH = 24
MAX_CELL_CHARS, MAX_LINKS = 32_767, 65_000  # Excel's
DOUBTFUL_STATUSES = ("partial", "direct", "degraded", "failed", "not_found", "could_not_look")
BOLD, LINK = Font(name="Calibri", size=11, bold=True), Font(name="Calibri", size=11, color="0563C1", underline="single")
AMBER = PatternFill("solid", bgColor="FFFFEB9C")
_NOT_XML = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]")
_URL = re.compile(r"(?:https?|file)://\S{1,2000}(?!\S)")
MARKS = "values_stamp"  # the hidden column
_TRUTHS = {"TRUE": "yes", "FALSE": "no", "=TRUE()": "yes", "=FALSE()": "no"}  # LibreOffice saves them as formulas
_EMPTY = {"not_found": "not found", "could_not_look": "not read"}  # by the status, or more exactly by the support
_EMPTY |= {"part_of_file": "not found in the part read", "refused": "not confirmed"}


class WorkbookSheet:
    """Of the user's workbook, opened to be changed in place."""

    spelling = Spelling(is_text=False)

    def __init__(self, sheet: Any, grid: Grid, top: int, fragile: list[str], data: bytes) -> None:
        self._sheet, self.grid, self.top, self.fragile, self._data = sheet, grid, top, fragile, data
        self._view: tuple[WorkbookSheet, View] | None = None
        self._changed: list[Any] = []
        self.is_behind = False

    @classmethod
    def open(cls, data: bytes, layout: Layout) -> Self:
        try:
            with warnings.catch_warnings(record=True, action="always") as dropped:
                book = openpyxl.load_workbook(io.BytesIO(data), rich_text=True)
        except Exception as error:  # openpyxl has no error type of its own
            raise ValueError(f"it is damaged, has a password, or is no xlsx file: {error}") from None
        grids = {sheet.title: _grid(sheet) for sheet in book.worksheets}
        views = {
            name: top for name, grid in grids.items() for top, row in enumerate(grid[:HEADER_REACH]) if MARKS in row
        }
        tables = ((name, find_header(grid, layout)) for name, grid in grids.items() if name not in views)
        if not (headers := {name: found for name, found in tables if found}):
            raise ValueError("none of its sheets has the batch's header")
        most = max(count for count, _ in headers.values())
        likely = [
            name
            for name, (count, top) in headers.items()
            if 2 * count > most or name == SHEET or layout.header[layout.stamp] in grids[name][top]
        ]
        name = SHEET if SHEET in likely else likely[0]
        if len(likely) > 1 and (name != SHEET or 2 * headers[name][0] <= most):
            raise SetupError(
                f"Its sheets {' and '.join(map(repr, likely))} could each be the batch's table. "
                f"Give the name {SHEET!r} to the one that is to be updated."
            )
        fragile = [*fragile_parts(data), *(["newer Excel features"] if _are_losses(dropped) else [])]
        table = cls(book[name], grids[name], headers[name][1], fragile, data)
        if title := VIEW if VIEW in views else next(iter(views), None):
            table._take_corrections(cls(book[title], grids[title], views[title], [], data), layout)
        return table

    def _take_corrections(self, other: "WorkbookSheet", layout: Layout) -> None:
        """From the sheet of values, so that the merge sees them as if they were made here."""
        places, rows = find_columns(self.grid[self.top], layout), self._rows(layout)
        self._view = other, (view := View(other.grid, other.top, layout, rows))
        self._apply(Merge(places, [], [each for each in view.corrections(rows) if each[1] in places]), layout)
        self.grid = _grid(self._sheet)
        self.is_behind = bool(self._changed or view.update(rows).changes)

    def _rows(self, layout: Layout) -> dict[int, list[Any]]:
        """With their cells in the layout's order."""
        placed = placed_rows(self.grid, self.top, find_columns(self.grid[self.top], layout))
        rows = {down: [row.get(at, "") for at in range(len(layout.header))] for down, row in placed.items()}
        return {down: row for down, row in rows.items() if not is_blank(row[layout.inputs :])}

    @staticmethod
    def as_stored(cell: Any) -> Any:
        return _read(stored_value(cell))

    @staticmethod
    def write(path: Path, layout: Layout, rows: list[list[Any]], separator: str) -> None:
        book, names = openpyxl.Workbook(write_only=True), list(view_header(layout).values())
        view, sheet = book.create_sheet(VIEW), book.create_sheet(SHEET)
        view.column_dimensions[get_column_letter(len(names))].hidden = True
        status = f"${get_column_letter(len(names) - 1)}"
        doubt = f'OR(ISNUMBER(SEARCH("; "&A$1&": ",{status}2)),AND(A$1={status}$1,A2<>"",A2<>"answered"))'
        view.conditional_formatting.add(f"A2:XFD{MAX_ROWS}", _amber_if(doubt))
        write_sheet(view, names, [list(view_row(row, layout).values()) for row in rows], [])
        write_sheet(sheet, layout.header, rows, [each.source for each in layout.values])
        for columns in layout.values:
            mark_doubts(sheet, columns, {at: at for at in range(len(layout.header))}, 0)
        book.save(path)

    def save(self, path: Path, merged: Merge, layout: Layout) -> None:
        book = self._sheet.parent
        self._apply(merged, layout)
        if self._view:
            (other, view), self.grid = self._view, _grid(self._sheet)
            other._apply(view.update(self._rows(layout)), layout)
            self._changed += other._changed
        book.calculation.fullCalcOnLoad = True
        book.save(saved := io.BytesIO())
        restore(self._data, saved.getvalue(), outdated_formulas(book, self._changed), path)

    def _apply(self, merged: Merge, layout: Layout) -> None:
        sheet, places, sources = self._sheet, merged.places, {each.source for each in layout.values}
        links = sum(bool(cell.hyperlink) for cell in sheet._cells.values())
        for down, at, cell in merged.changes:
            if isinstance(target := sheet.cell(down + 1, places[at] + 1), MergedCell):
                continue
            fill(target, cell)
            self._changed.append(target)
            if at in sources and down != self.top and (target.hyperlink or links < MAX_LINKS):
                links -= bool(target.hyperlink)
                links += link(target)
        model = sheet.cell(self.top + 1, min(places.values()) + 1)
        # Excel takes a file for damaged if two of its ranges of column widths overlap.
        sized = max((each.max or 0 for each in sheet.column_dimensions.values()), default=0)
        for at in merged.new_columns:
            sheet.cell(self.top + 1, places[at] + 1)._style = copy.copy(model._style)
            if places[at] >= sized:
                sheet.column_dimensions[get_column_letter(places[at] + 1)].width = COLUMN_WIDTH
        for columns in layout.values:
            if columns.support in merged.new_columns:
                mark_doubts(sheet, columns, places, self.top)
        self._widen_filters(merged)

    def _widen_filters(self, merged: Merge) -> None:
        """So that a sort takes the new rows and columns along."""
        sheet = self._sheet
        right = max(merged.places.values()) + 1
        bottom = max((down + 1 for down, _, _ in merged.changes if down >= len(self.grid)), default=0)

        def widened(ref: str) -> CellRange:
            area = CellRange(ref)
            if area.min_row == self.top + 1:
                area.expand(right=max(0, right - area.max_col), down=max(0, bottom - area.max_row))
            return area

        if sheet.auto_filter.ref:
            sheet.auto_filter.ref = widened(sheet.auto_filter.ref).coord
        for table in sheet.tables.values() if len(sheet.tables) == 1 else ():
            before, area = CellRange(table.ref), widened(table.ref)
            names = [sheet.cell(area.min_row, at + 1).value for at in range(before.max_col, area.max_col)]
            every = [*table.column_names, *names]
            is_well_named = all(isinstance(name, str) for name in names)
            if is_well_named and len(set(map(str.lower, every))) == len(every) and not table.totalsRowCount:
                first = max(column.id for column in table.tableColumns) + 1
                table.tableColumns += [TableColumn(id=id_, name=name) for id_, name in enumerate(names, first)]
                table.ref = area.coord
                if table.autoFilter:
                    table.autoFilter.ref = area.coord


def _grid(sheet: Any) -> Grid:
    """Of the filled cells only: `iter_rows` would make every cell up to the last one that has a format."""
    grid: Grid = []
    for (row, column), cell in sheet._cells.items():
        if cell.value is not None:
            grid.extend([] for _ in range(row - len(grid)))
            grid[row - 1] += [""] * (column - len(grid[row - 1]))
            grid[row - 1][column - 1] = _read(cell.value)
    return grid


def _read(value: Any) -> Any:
    """A formula is its text. Rich text is a list of runs."""
    return "" if value is None else plain(str(value) if isinstance(value, list) else value)


def _are_losses(warned: list[warnings.WarningMessage]) -> bool:
    return any("openpyxl" in each.filename and "default style" not in str(each.message) for each in warned)


def stored_value(cell: Any) -> Any:
    """As a workbook can hold it."""
    value = cell.value if isinstance(cell, Shown) else cell
    if isinstance(value, datetime):
        return value.replace(tzinfo=None)
    if isinstance(value, str | list | dict) or (isinstance(value, int) and abs(value) >= 10**15):
        return _NOT_XML.sub("", cell_text(value))[:MAX_CELL_CHARS] or None
    return value


def fill(target: Any, cell: Any) -> None:
    """A format that the user gave it stays."""
    is_plain = target.number_format == "General"
    target.value = value = stored_value(cell)
    if isinstance(value, str):
        target.data_type = "s"  # else "=1+1" would be a formula, and "#N/A" an error
    elif isinstance(cell, Shown) and is_plain:
        target.number_format = cell.number_format


def link(target: Any) -> bool:
    """To the first of its URLs, since a cell has one link."""
    found = _URL.match(str(target.value))
    target.hyperlink = found and found[0]
    if found and not target.has_style:
        target.font = LINK
    return bool(found)


def mark_doubts(sheet: Any, columns: ValueColumns, places: Mapping[int, int], top: int) -> None:
    """By a rule, which follows a row when it is sorted or corrected. `places` and `top` count from 0."""
    value, status, support = (
        get_column_letter(places[at] + 1) for at in (columns.value, columns.status, columns.support)
    )
    tests = [f'${status}{top + 2}="{word}"' for word in DOUBTFUL_STATUSES]
    tests += [f'${support}{top + 2}="{word}"' for word in DOUBTFUL_SUPPORT]
    rule = _amber_if(f"OR({','.join(tests)})")
    sheet.conditional_formatting.add(f"{value}{top + 2}:{value}{MAX_ROWS}", rule)


def write_sheet(sheet: Any, header: list[Any], rows: list[list[Any]], sources: list[int]) -> None:
    sheet.freeze_panes, links = "A2", 0
    for across in range(len(header)):
        sheet.column_dimensions[get_column_letter(across + 1)].width = COLUMN_WIDTH
    for row in (header, *rows):
        targets = [WriteOnlyCell(sheet) for _ in row]
        for target, cell in zip(targets, row, strict=True):
            fill(target, cell)
            if row is header:
                target.font = BOLD
        links += sum(link(targets[at]) for at in sources if links < MAX_LINKS)
        sheet.append(targets)
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(header))}{len(rows) + 1}"


def _amber_if(formula: str) -> Rule:
    return Rule("expression", formula=[formula], dxf=DifferentialStyle(fill=AMBER))


def view_header(layout: Layout) -> dict[int, str]:
    """By their places in the layout."""
    answer, *fields = layout.values
    shown = [*range(layout.inputs), *(each.value for each in fields), answer.value, answer.status]
    return {at: layout.header[at] for at in shown} | {layout.stamp: MARKS}


def view_row(row: Sequence[Any], layout: Layout) -> dict[int, Any]:
    """An empty value says why it is empty, and the status names each value that is in doubt."""
    cells = {at: row[at] for at in view_header(layout) if at != layout.stamp}
    for each in layout.values[1:]:
        empty = _EMPTY.get(row[each.support]) or _EMPTY.get(row[each.status], "")
        text = cell_text(row[each.value])
        cells[each.value] = _TRUTHS.get(text, row[each.value]) if text else empty
    supports = {layout.header[each.value]: row[each.support] for each in layout.values}
    doubts = (f"; {name}: {support}" for name, support in supports.items() if support in DOUBTFUL_SUPPORT)
    cells[layout.values[0].status] = cell_text(row[layout.values[0].status]) + "".join(doubts)
    marks = (_mark(layout, row, at, cell) for at, cell in cells.items())
    return cells | {layout.stamp: " ".join([cell_text(row[layout.stamp]), *marks])}


def _mark(layout: Layout, source: Sequence[Any], at: int, cell: Any) -> str:
    """With the row's key, since a sort that leaves the hidden column out gives a row the marks of another."""
    key = cell_text(source[layout.stamp]).partition("-")[0]
    return f"{zlib.crc32(f'{key} {layout.header[at]}={cell_text(cell)}'.encode()):08x}"


class View:
    """The sheet of values as the user left it. A `table` is the rows of the other sheet, by their places there.

    A hidden cell in each row has its stamp and a checksum of each cell, which tell on which sheet a cell was changed.
    """

    def __init__(self, grid: Grid, top: int, layout: Layout, table: Mapping[int, Sequence[Any]]) -> None:
        self._layout, self._top, self._width = layout, top, max(map(len, grid))
        found = find_columns(grid[top], layout) | {layout.stamp: grid[top].index(MARKS)}
        self._places = {at: found[at] for at in view_header(layout) if at in found}
        self._rows = placed_rows(grid, top, self._places)
        self._partners = self._paired(table, {})

    def corrections(self, table: Mapping[int, Sequence[Any]]) -> Iterator[Change]:
        """To make in the table. Raises SetupError for a cell that was changed on both sheets."""
        layout = self._layout
        for down, here in self._partners.items():
            row, source, shown = self._rows[here], table[down], view_row(table[down], layout)
            for at in row.keys() - {layout.values[0].status, layout.stamp}:
                if not self._is_new(row, source, at, row[at]) or Spelling(is_text=False).same(shown[at], row[at]):
                    continue
                if self._is_new(row, source, at, shown[at]) and cell_text(source[at]) != cell_text(row[at]):
                    raise SetupError(
                        f"Its {layout.header[at]!r} was changed in row {here + 1} of the sheet of values, and "
                        f"otherwise in row {down + 1} of the sheet with the sources. Make the two the same."
                    )
                yield down, at, row[at]

    def update(self, table: Mapping[int, Sequence[Any]]) -> Merge:
        """What to change here, once the table has the corrections and the new results."""
        header, partners = view_header(self._layout), self._paired(table, self._partners)
        new, free = [at for at in header if at not in self._places], itertools.count(max([self._top, *self._rows]) + 1)
        merged = Merge(self._places | dict(zip(new, itertools.count(self._width))), new)
        merged.changes += [(self._top, at, header[at]) for at in new]
        for down, cells in table.items():
            row = self._rows.get(here := partners.get(down) or next(free), {})
            merged.changes += [
                (here, at, cell)
                for at, cell in view_row(cells, self._layout).items()
                if cell_text(row.get(at)) != cell_text(cell) and (at not in row or self._is_new(row, cells, at, cell))
            ]
        return merged

    def _is_new(self, row: Cells, source: Sequence[Any], at: int, cell: Any) -> bool:
        return _mark(self._layout, source, at, cell) not in cell_text(row[self._layout.stamp])

    def _paired(self, table: Mapping[int, Sequence[Any]], known: Mapping[int, int]) -> dict[int, int]:
        """The row here for each of the table's: by the input's cells, and failing that by the stamp."""
        layout, taken, downs = self._layout, set(known.values()), dict[str, int]()
        for down in (down for down in table if down not in known):
            stamp = stamp_of({layout.stamp: table[down][layout.stamp]}, layout)
            downs[stamp[1] if stamp and stamp[1] not in downs else str(down)] = down
        rows = {
            here: {**row, layout.stamp: cell_text(row[layout.stamp]).partition(" ")[0]}
            for here, row in self._rows.items()
            if here not in taken
        }
        keys = find_rows(rows, {key: table[down] for key, down in downs.items()}, layout, Spelling(is_text=False))
        stamped = {s[1]: here for here, row in rows.items() if here not in keys and (s := stamp_of(row, layout))}
        found = stamped | {key: here for here, key in keys.items()}
        return {**known, **{downs[key]: here for key, here in found.items() if key in downs}}
