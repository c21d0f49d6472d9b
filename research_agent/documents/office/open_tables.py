"""Where the cells of an OpenDocument table stand, given that rows, columns and cells may repeat and span."""

import itertools
from collections.abc import Callable, Iterable, Iterator

from research_agent.documents.office.open_styles import Properties, attributes
from research_agent.documents.office.package import Element, local, whole
from research_agent.documents.office.sheets import MAX_COLUMNS, MAX_ROWS, Sheet
from research_agent.documents.tables.headers import Cell
from research_agent.documents.tables.visible_columns import check_size


def fill(sheet: Sheet, table: Element, read_cell: Callable[[Element, Properties], Cell]) -> None:
    for _, own, across in _placed(_parts(table, "table-column"), "columns", MAX_COLUMNS):
        if own.get("visibility", "visible") != "visible":
            sheet.hidden_columns.update(across)
    for row, own, down in _placed(rows_of(table), "rows", MAX_ROWS):
        if own.get("visibility", "visible") != "visible":
            sheet.hidden_rows.update(down)
        # A sheet's "header rows" are only those that are printed on each page.
        is_header = local(row.getparent()) == "table-header-rows" and local(table.getparent()) != "spreadsheet"
        for element, mine, across in _placed(row, "columns", MAX_COLUMNS):
            if local(element) == "table-cell" and (cell := read_cell(element, mine)).text:
                check_size(len(sheet.cells) + len(down) * len(across), 1)
                for place in itertools.product(down, across):
                    sheet.cells[place] = Cell(cell.text, is_header, cell.is_bold)
                tall, wide = (whole(mine.get(f"number-{axis}-spanned"), 1) for axis in ("rows", "columns"))
                if tall * wide > 1:
                    top, left = down.start, across.start
                    sheet.merged.append((range(top, top + tall), range(left, left + wide)))


def rows_of(table: Element) -> Iterator[Element]:
    return _parts(table, "table-row")


def _parts(table: Element, name: str) -> Iterator[Element]:
    """Its rows or columns, through the groups that hold them."""
    for child in table:
        if local(child) == name:
            yield child
        elif local(child).startswith((name, "table-header")):
            yield from _parts(child, name)


def _placed(parts: Iterable[Element], axis: str, limit: int) -> Iterator[tuple[Element, Properties, range]]:
    """Each with its attributes and the places that it fills. Repeats stop where a sheet ends."""
    at = 0
    for part in parts:
        own = attributes(part)
        times = max(1, min(whole(own.get(f"number-{axis}-repeated"), 1), limit - at))
        yield part, own, range(at, at + times)
        at += times
