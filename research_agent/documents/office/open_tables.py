"""Where the cells of an OpenDocument table stand, given that they may repeat and span, and what they store."""

import contextlib
import datetime as dt
import itertools
import re
from collections.abc import Callable, Iterable, Iterator

from research_agent.documents.office.package import Element, Properties, attributes, local, whole
from research_agent.documents.office.sheets import MAX_COLUMNS, MAX_ROWS, Sheet, SheetCell
from research_agent.documents.tables.headers import Cell
from research_agent.documents.tables.number_formats import EPOCH
from research_agent.documents.tables.visible_columns import check_size

MAX_SPACES = 1000  # in a run


def fill(sheet: Sheet, table: Element, read_cell: Callable[[Element, Properties], Cell]) -> None:
    for _, own, across in _placed(parts(table, "table-column"), "columns", MAX_COLUMNS):
        if own.get("visibility", "visible") != "visible":
            sheet.hidden_columns.update(across)
    hidden: list[range] = []  # a million may follow the last cell, and those are of no account
    for row, own, down in _placed(parts(table, "table-row"), "rows", MAX_ROWS):
        if own.get("visibility", "visible") != "visible":
            hidden.append(down)
        # A sheet's "header rows" are only those that are printed on each page.
        is_header = local(row.getparent()) == "table-header-rows" and local(table.getparent()) != "spreadsheet"
        for element, mine, across in _placed(row, "columns", MAX_COLUMNS):
            if local(element) != "table-cell" or not (len(element) or "value-type" in mine):
                continue
            cell, value, top, left = read_cell(element, mine), _value(element, mine), down.start, across.start
            if formula := mine.get("formula"):
                sheet.formulas[top, left] = re.sub(r"^\w*:?=|\[\.|(?<=:)\.|\]", "", formula).replace(";", ",")
            if not cell.text and value == "":
                continue
            check_size(len(sheet.cells) + len(down) * len(across), 1)
            for place in itertools.product(down, across):
                sheet.cells[place] = SheetCell(cell.text, is_header, cell.is_bold, value=value, number_format="")
            while hidden:
                sheet.hidden_rows.update(hidden.pop())
            tall, wide = (whole(mine.get(f"number-{axis}-spanned"), 1) for axis in ("rows", "columns"))
            if tall * wide > 1:
                sheet.merged.append((range(top, top + tall), range(left, left + wide)))


def _value(cell: Element, own: Properties) -> object:
    if own.get("value-type") == "error":
        return ""
    with contextlib.suppress(ValueError, OverflowError):  # then its text stands for it
        if "date-value" in own:
            return dt.datetime.fromisoformat(own["date-value"])
        if clock := re.fullmatch(r"PT(\d+)H(\d+)M([\d.]+)S", own.get("time-value", "")):
            span = dt.timedelta(hours=int(clock[1]), minutes=int(clock[2]), seconds=float(clock[3]))
            return span if span.days else (EPOCH + span).time()
        if "boolean-value" in own:
            return own["boolean-value"] == "true"
        if "value" in own and own.get("value-type") != "string":
            return float(own["value"])
    return own.get("string-value") or "\n".join(map(_typed, cell.iterfind("{*}p")))


def _typed(element: Element) -> str:
    spaces = {"s": " " * min(whole(attributes(element).get("c"), 1), MAX_SPACES), "tab": "\t", "line-break": "\n"}
    inner = (_typed(child) + (child.tail or "") for child in element)
    return spaces.get(local(element)) or "".join([element.text or "", *inner])


def parts(table: Element, name: str) -> Iterator[Element]:
    """Its rows or columns, through the groups that hold them."""
    for child in table:
        if local(child) == name:
            yield child
        elif local(child).startswith((name, "table-header")):
            yield from parts(child, name)


def _placed(elements: Iterable[Element], axis: str, limit: int) -> Iterator[tuple[Element, Properties, range]]:
    """Each with its attributes and the places that it fills. Repeats stop where a sheet ends."""
    at = 0
    for part in elements:
        own = attributes(part)
        times = max(1, min(whole(own.get(f"number-{axis}-repeated"), 1), limit - at))
        yield part, own, range(at, at + times)
        at += times
