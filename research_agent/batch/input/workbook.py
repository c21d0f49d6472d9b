"""A workbook's sheet as a table, read as it is shown."""

import itertools
import re
from collections.abc import Iterator
from datetime import time, timedelta
from typing import Any

from openpyxl.utils import get_column_letter

from research_agent.batch.input.reading import MAX_INPUT_MB, IsHeader, from_grid, header_position
from research_agent.batch.input.table import HEADER_REACH, IS_TOTAL, Shown, Table, folded, is_blank, unformatted
from research_agent.core.errors import SetupError
from research_agent.core.outcomes import CallFailed
from research_agent.documents.office import open_document, xls, xlsb, xlsx
from research_agent.documents.office.package import Package
from research_agent.documents.office.sheets import IsWanted, Sheet, SheetCell, covered
from research_agent.documents.read import damage_named
from research_agent.documents.tables.number_formats import shown
from research_agent.documents.tables.table import check_size

IS_HIDDEN = "It is hidden in the workbook."
_SUM = re.compile(r"(?i)(?:SUM\(|SUBTOTAL\(\d+, ?)\$?([A-Z]+)\$?(\d+):\$?\1\$?(\d+)\)")


def read_workbook(data: bytes, is_header: IsHeader, wanted: str | None) -> Table | SetupError:
    """A job for a parser process, which passes on no error but CallFailed."""

    def is_wanted(sheet: Sheet) -> bool:
        return folded(sheet.name) == folded(wanted) if wanted else not sheet.is_hidden

    with damage_named():
        sheets, is_xlsx = _sheets(data, is_wanted)
        try:
            table = _table(_meant(list(_limited(sheets)), is_header, wanted), is_header)
        except SetupError as error:
            return error
    table.is_keyed_by_value = not is_xlsx
    return table


def _sheets(data: bytes, is_wanted: IsWanted) -> tuple[Iterator[Sheet], bool]:
    """And whether the file is xlsx."""
    if not data.startswith(b"PK"):
        return xls.sheets(data, is_wanted), False
    package = Package(data)
    reader = open_document if "content.xml" in package else xlsb if package.main_part().endswith(".bin") else xlsx
    return reader.sheets(package, is_wanted), reader is xlsx


def _limited(sheets: Iterator[Sheet]) -> Iterator[Sheet]:
    chars = 0
    for sheet in sheets:
        chars += sum(len(cell.value) for cell in sheet.cells.values() if isinstance(cell.value, str))
        if chars > MAX_INPUT_MB * 2**20:
            raise CallFailed("too_large", f"its cells hold {chars:,} characters")
        yield sheet


def _meant(sheets: list[Sheet], is_header: IsHeader, wanted: str | None) -> Sheet:
    if not sheets:
        raise CallFailed("unreadable", "it has no sheets")
    if wanted and folded(wanted) not in (folded(sheet.name) for sheet in sheets):
        raise SetupError(f"It has no sheet {wanted!r}. Its sheets are {', '.join(repr(s.name) for s in sheets)}.")
    tops = [(sheet, top) for sheet in sheets if (top := _rows(sheet, _columns(sheet), 2 * HEADER_REACH))]
    headed = [sheet for sheet, top in tops if header_position(list(top.values()), is_header) is not None]
    likely = headed or [sheet for sheet, _ in tops] or sheets[:1]
    if len(likely) > 1:
        names = ", ".join(repr(sheet.name) for sheet in likely)
        raise SetupError(f"Its sheets {names} could each be meant. Name one with --sheet.")
    return likely[0]


def _table(sheet: Sheet, is_header: IsHeader) -> Table:
    rows = _rows(sheet, columns := _columns(sheet))
    table = from_grid(list(rows.values()), is_header)
    body = list(rows)[len(rows) - len(table.records) :]
    records, names = dict(zip(body, table.records, strict=True)), dict(zip(columns, table.names, strict=False))
    # A merged cell counts for each of its rows, in its first column. One in the header is no question.
    sheet.merged = [(down, across[:1]) for down, across in sheet.merged if down.start in records]
    for (down, across), cell in covered(sheet, body, list(names)).items():
        records[down][names[across]] = _as_shown(cell)
    reasons = {place[0]: IS_TOTAL for place, formula in sheet.formulas.items() if _adds_up_a_column(formula, *place)}
    reasons |= dict.fromkeys(sheet.hidden_rows, IS_HIDDEN)
    table.unasked = {at: reasons[down] for at, down in enumerate(body) if down in reasons}
    table.notes += [f"Part of it was not read: {part}." for part in dict.fromkeys(sheet.unread)]
    return table


def _columns(sheet: Sheet) -> range:
    used = {across for _, across in sheet.cells}
    return range(min(used, default=0), max(used, default=0) + 1)


def _rows(sheet: Sheet, columns: range, most: int | None = None) -> dict[int, list[Any]]:
    """The first of those that are filled, by their place in the sheet."""
    used = sorted({down for down, _ in sheet.cells})
    check_size(len(used[:most]), len(columns))
    rows = ((down, [_as_shown(sheet.cells.get((down, across))) for across in columns]) for down in used)
    return dict(itertools.islice(((down, row) for down, row in rows if not is_blank(row)), most))


def _as_shown(cell: SheetCell | None) -> Any:
    """Text is as it was typed, whatever its font."""
    if cell is None:
        return ""
    if isinstance(cell.value, str | bool) or cell.number_format in ("General", "@"):
        return unformatted(cell.value)
    if cell.number_format:
        return Shown(cell.text or shown(cell.value, cell.number_format), cell.value, cell.number_format)
    bare = unformatted(cell.value)
    if cell.text in ("", str(bare)) or "E+" in cell.text:  # a narrow column cuts a long number short
        return bare
    usual = "[h]:mm:ss" if isinstance(cell.value, time | timedelta) else "General"  # for a workbook of results
    return Shown(cell.text, cell.value, bare.number_format if isinstance(bare, Shown) else usual)


def _adds_up_a_column(formula: str, down: int, across: int) -> bool:
    """Its own column, above it. A running total sums another."""
    found = _SUM.fullmatch(formula)
    return bool(found and found[1] == get_column_letter(across + 1) and int(found[2]) < int(found[3]) <= down)
