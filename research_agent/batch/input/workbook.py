"""A workbook's sheet as a table, read as it is shown."""

import io
import itertools
import re
import warnings
import zipfile
from dataclasses import dataclass, field
from typing import IO, Any

from research_agent.batch.input.table import (
    HEADER_REACH,
    Grid,
    IsHeader,
    Shown,
    Table,
    folded,
    from_grid,
    header_position,
    is_blank,
    plain,
)
from research_agent.batch.input.totals import IS_TOTAL
from research_agent.core.errors import SetupError
from research_agent.documents.tables.number_formats import shown

IS_HIDDEN = "It is hidden in the workbook."
_SUM = re.compile(r"(?i)=(?:SUM\(|SUBTOTAL\(\d+, ?)\$?([A-Z]+)\$?(\d+):\$?\1\$?(\d+)\)")


@dataclass
class _Look:
    """What xlsx says of a sheet beside its values. Rows and columns count from 0."""

    formats: dict[int, dict[int, str]] = field(default_factory=dict)
    unasked: dict[int, str] = field(default_factory=dict)


def read_workbook(data: bytes, is_header: IsHeader, wanted: str | None) -> Table:
    """Raises SetupError, or CalamineError for a file that is no workbook."""
    name, left, rows = _sheet(data, is_header, wanted)
    look, notes = _Look(), []
    try:
        look = _look(data, name, left) if rows and _is_xlsx(data) else look
    except Exception as error:  # openpyxl is stricter than calamine, and has no error type of its own
        notes.append(f"Its formats and hidden rows cannot be read ({error}), so all its cells are read as values.")
    formats = (look.formats.get(down, {}) for down in rows)
    table = from_grid([_as_shown(row, own) for row, own in zip(rows.values(), formats, strict=True)], is_header)
    body = list(rows)[len(rows) - len(table.records) :]
    table.unasked = {at: look.unasked[down] for at, down in enumerate(body) if down in look.unasked}
    table.notes += notes
    return table


def _sheet(data: bytes, is_header: IsHeader, wanted: str | None) -> tuple[str, int, dict[int, list[Any]]]:
    """The name of the sheet that is meant, the column in which its values begin, and its filled rows by their place."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    names = [
        each.name
        for each in sheets
        if (folded(each.name) == folded(wanted) if wanted else each.visible == SheetVisibleEnum.Visible)
    ]
    if wanted and not names:
        raise SetupError(f"It has no sheet {wanted!r}. Its sheets are {', '.join(repr(s.name) for s in sheets)}.")
    grids: dict[str, dict[int, list[Any]]] = {}
    lefts: dict[str, int] = {}
    for name in names:
        sheet = book.get_sheet_by_name(name)
        top, lefts[name] = sheet.start or (0, 0)
        if rows := {down: row for down, row in enumerate(sheet.to_python(), top) if not is_blank(row)}:
            grids[name] = rows
    likely = [name for name in grids if header_position(_top(grids[name]), is_header) is not None] or list(grids)
    if len(likely) > 1:
        raise SetupError(f"Its sheets {', '.join(map(repr, likely))} could each be meant. Name one with --sheet.")
    return (likely[0], lefts[likely[0]], grids[likely[0]]) if likely else ("", 0, {})


def _top(rows: dict[int, list[Any]]) -> Grid:
    return [list(map(plain, row)) for row in itertools.islice(rows.values(), 2 * HEADER_REACH)]


def _as_shown(row: list[Any], formats: dict[int, str]) -> list[Any]:
    cells = list(map(plain, row))
    for across, value in enumerate(row):
        number_format = formats.get(across, "General")
        has_noise = isinstance(value, float) and float(f"{value:.15g}") != value  # as 0.1 + 0.2 has
        if has_noise or (across in formats and not isinstance(value, str | bool)):
            cells[across] = Shown(shown(value, number_format), value, number_format)
    return cells


def _is_xlsx(data: bytes) -> bool:
    return zipfile.is_zipfile(file := io.BytesIO(data)) and "xl/workbook.xml" in zipfile.ZipFile(file).namelist()


def _look(data: bytes, name: str, left: int) -> _Look:
    import openpyxl

    look = _Look()
    with warnings.catch_warnings(action="ignore"):  # of what it would drop in saving
        sheet: Any = openpyxl.load_workbook(io.BytesIO(data), read_only=True, keep_links=False)[name]
        sheet.reset_dimensions()
        for down, row in enumerate(sheet.iter_rows()):
            for across, cell in enumerate(row):
                if cell.value is None or cell.data_type == "s":
                    continue
                if cell.number_format not in ("General", "@"):
                    look.formats.setdefault(down, {})[across - left] = cell.number_format
                if cell.data_type == "f" and _adds_up_a_column(str(cell.value), cell.column_letter, down):
                    look.unasked[down] = IS_TOTAL
    with sheet._get_source() as source:  # a sheet that is streamed does not tell which rows are hidden
        look.unasked |= dict.fromkeys(_hidden_rows(source), IS_HIDDEN)
    return look


def _adds_up_a_column(formula: str, column: str, down: int) -> bool:
    """Its own column, above it. A running total sums another."""
    found = _SUM.fullmatch(formula)
    return bool(found and found[1] == column and int(found[2]) < int(found[3]) <= down)


def _hidden_rows(source: IO[bytes]) -> list[int]:
    from lxml import etree

    hidden, number = [], 0
    for _, row in etree.iterparse(source, tag="{*}row", resolve_entities=False):
        number = int(row.get("r", number + 1))
        if row.get("hidden") in ("1", "true"):
            hidden.append(number - 1)
        row.clear()
    return hidden
