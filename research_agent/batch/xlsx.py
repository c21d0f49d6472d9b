"""How the batch's cells and columns look in a workbook, whether it is new or the user's."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.formatting.rule import Rule
from openpyxl.styles import Font, PatternFill
from openpyxl.styles.differential import DifferentialStyle
from openpyxl.utils import get_column_letter

from research_agent.batch.input.table import Shown, cell_text
from research_agent.batch.result_cells import Layout, ValueColumns
from research_agent.batch.writing import MAX_WORKBOOK_ROWS

SHEET = "Results"
COLUMN_WIDTH = 24
MAX_CELL_CHARS, MAX_LINKS = 32_767, 65_000  # Excel's
DOUBTFUL_STATUSES = ("partial", "direct", "degraded", "failed", "not_found", "could_not_look")
DOUBTFUL_SUPPORT = ("disputed", "stale", "inferred", "unconfirmed")
BOLD, LINK = Font(name="Calibri", size=11, bold=True), Font(name="Calibri", size=11, color="0563C1", underline="single")
AMBER = PatternFill("solid", bgColor="FFFFEB9C")
_NOT_XML = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]")
_URL = re.compile(r"(?:https?|file)://\S{1,2000}(?!\S)")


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
    rule = Rule("expression", formula=[f"OR({','.join(tests)})"], dxf=DifferentialStyle(fill=AMBER))
    sheet.conditional_formatting.add(f"{value}{top + 2}:{value}{MAX_WORKBOOK_ROWS}", rule)


def write_workbook(path: Path, rows: Iterable[list[Any]], layout: Layout | None) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet, rows = book.create_sheet(SHEET), iter(rows)
    header, sources = next(rows), [each.source for each in layout.values] if layout else []
    sheet.freeze_panes = "A2"
    for across in range(len(header)):
        sheet.column_dimensions[get_column_letter(across + 1)].width = COLUMN_WIDTH

    def cells_of(row: list[Any]) -> list[Any]:
        targets = [WriteOnlyCell(sheet) for _ in row]
        for target, cell in zip(targets, row, strict=True):
            fill(target, cell)
        return targets

    for target in (targets := cells_of(header)):
        target.font = BOLD
    sheet.append(targets)
    links, count = 0, 1
    for row in rows:
        targets = cells_of(row)
        links += sum(link(targets[at]) for at in sources if links < MAX_LINKS)
        sheet.append(targets)
        count += 1
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(header))}{count}"
    for columns in layout.values if layout else ():
        mark_doubts(sheet, columns, {at: at for at in range(len(header))}, 0)
    book.save(path)
