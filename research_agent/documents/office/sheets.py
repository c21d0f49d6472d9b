"""A worksheet of any format: its cells as they are stored and shown, and the tables that a person sees in it."""

import bisect
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

from research_agent.core.text.amounts import from_digits, read_amount
from research_agent.documents.blocks import Document
from research_agent.documents.builder import Builder
from research_agent.documents.tables.table import EMPTY, Cell, check_size, kind

MAX_ROWS, MAX_COLUMNS = 2**20, 2**14
Place = tuple[int, int]  # a row and a column, from 0


@dataclass(eq=False, slots=True)
class SheetCell(Cell):
    """Its text is what it shows, which is nothing if it is struck out."""

    value: object = ""  # text as it was typed, a float, a bool, a date, a time or a duration; "" for an error
    number_format: str = "General"  # "" if only the text that it gives is known

    @property
    def exact(self) -> str:
        """With the digits that its format rounds away, since the sheet's own sums count those."""
        if isinstance(self.value, date) and self.text:
            return str(self.value).removesuffix(" 00:00:00")
        if isinstance(self.value, float) and (amount := read_amount(self.text)) and not amount.exponent:
            stored = abs(Decimal(f"{self.value:.15g}")).scaleb(2 * (amount.unit == "%"))
            readings = from_digits(amount.digits).values()
            if {*readings} != {stored} and any(abs(stored - shown) < 1 for shown in readings):
                digits = f"{stored:f}"  # 1.234 could be read in two ways, and 1.2340 cannot
                return self.text.replace(amount.digits, digits + "0" * (digits[-4:-3] == "."))
        return self.text


@dataclass
class Sheet:
    name: str
    is_hidden: bool = False
    cells: dict[Place, SheetCell] = field(default_factory=dict)
    formulas: dict[Place, str] = field(default_factory=dict)  # as in SUM(A1:A3), where the file keeps them as text
    merged: list[tuple[range, range]] = field(default_factory=list)  # rows and columns
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    comments: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)

    def is_visible(self) -> bool:
        return not self.is_hidden

    def put(self, place: Place, cell: SheetCell) -> None:
        if cell.text or cell.value != "":
            self.cells[place] = cell
            check_size(len(self.cells), 1)

    def shown(self) -> dict[Place, Cell]:
        return {place: cell for place, cell in self.cells.items() if cell.text}

    def grid(self) -> list[list[Cell]]:
        """All of it as one table, for a table in a text."""
        cells = self.shown()
        rows, columns = (sorted({place[axis] for place in cells}) for axis in (0, 1))
        check_size(len(rows), len(columns))
        cells |= covered(self, rows, columns)
        return [[cells.get((row, column), EMPTY) for column in columns] for row in rows]


IsWanted = Callable[[Sheet], bool]  # a reader gives the other sheets too, but without their cells


def as_document(sheets: Iterable[Sheet], title: str = "") -> Document:
    out = Builder()
    for sheet in sheets:
        add_sheet(sheet, out)
    return out.document(title)


def add_sheet(sheet: Sheet, out: Builder) -> None:
    if sheet.is_hidden:
        out.leave_out(f"the sheet {sheet.name} is hidden")
        return
    for unread in sheet.unread:
        out.leave_out(unread)
    cells = sheet.shown()
    rows, columns = ({place[axis] for place in cells} for axis in (0, 1))
    for name, hidden in (("row", rows & sheet.hidden_rows), ("column", columns & sheet.hidden_columns)):
        if hidden:
            many = f"{len(hidden):,} {name}s" if len(hidden) > 1 else f"a {name}"
            out.leave_out(f"the sheet {sheet.name} hides {many}")
    seen_rows, seen_columns = sorted(rows - sheet.hidden_rows), sorted(columns - sheet.hidden_columns)
    check_size(len(seen_rows), len(seen_columns))
    cells |= covered(sheet, seen_rows, seen_columns)
    out.headings = {1: sheet.name}
    for part in _side_by_side(cells, seen_rows, seen_columns, sheet.hidden_columns):
        grid: list[list[Cell]] = []
        for above, row in itertools.pairwise([-1, *seen_rows]):
            if any(between not in sheet.hidden_rows for between in range(above + 1, row)):
                grid.append([])
            grid.append([cells.get((row, column), EMPTY) for column in part])
        out.table(grid, is_data_file=True)
    with out.under("Comments", aside=True):
        for comment in sheet.comments:
            out.add(comment)


def covered(sheet: Sheet, rows: list[int], columns: list[int]) -> dict[Place, SheetCell]:
    """A merged cell in each place that it covers. It may cover a million rows, so only those in use count."""
    found: dict[Place, SheetCell] = {}
    size = 0
    for down, across in sheet.merged:
        if (cell := sheet.cells.get((down.start, across.start))) and cell.text:
            inside = _within(rows, down), _within(columns, across)
            check_size(size := size + len(inside[0]) * len(inside[1]), 1)
            found |= dict.fromkeys(itertools.product(*inside), cell)
    return found


def _within(used: list[int], span: range) -> list[int]:
    return used[bisect.bisect_left(used, span.start) : bisect.bisect_left(used, span.stop)]


def _side_by_side(
    cells: dict[Place, Cell], rows: list[int], columns: list[int], hidden: set[int]
) -> Iterator[Sequence[int]]:
    """The columns of each table. Past an empty column, labels with figures or other rows start another."""
    runs: list[list[int]] = []
    for left, column in itertools.pairwise([-2, *columns]):
        if not runs or not hidden.issuperset(range(left + 1, column)):
            runs.append([])
        runs[-1].append(column)

    table: list[int] = []
    ours: set[int] = set()  # the rows in which it has several cells
    for run in runs:
        texts = {row: [cells[row, column].text for column in run if (row, column) in cells] for row in rows if run[1:]}
        theirs = {row: found for row, found in texts.items() if len(found) > 1}
        labels = sum(kind(found[0]) == "words" for found in theirs.values())
        has_figures = any(kind(found[-1]) == "figure" for found in theirs.values())
        if ours and len(theirs) > 1 and labels > len(theirs) * 2 / 3 and (has_figures or ours != theirs.keys()):
            yield table
            table, ours = [], set()
        table += run
        ours |= theirs.keys()
    yield table
