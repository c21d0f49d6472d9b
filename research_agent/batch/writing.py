"""Writes cells as CSV, TSV or xlsx, so that none of them becomes a formula."""

import csv
import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

from research_agent.batch.input.table import Moment, cell_text

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
MAX_CELL_CHARS = 32_767  # Excel's
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[-+]?\d[\d.,]*%?|-")


def write_table(path: Path, suffix: str, rows: Iterable[list[Any]], input_separator: str) -> None:
    if suffix == ".xlsx":
        _write_workbook(path, rows)
        return
    # An input with semicolons comes from an Excel that expects them, and decimal commas too.
    separator = "\t" if suffix == ".tsv" else ";" if input_separator == ";" else ","
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([_inert(cell, separator) for cell in row] for row in rows)


def _inert(cell: Any, separator: str) -> str:
    text = cell_text(cell).replace("\0", "")
    if isinstance(cell, float):
        return text.replace(".", ",") if separator == ";" else text
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _write_workbook(path: Path, rows: Iterable[list[Any]]) -> None:
    import xlsxwriter

    try:
        with xlsxwriter.Workbook(path, {"constant_memory": True, "remove_timezone": True}) as book:
            sheet, bold = book.add_worksheet("Results"), book.add_format({"bold": True})
            dated = [book.add_format({"num_format": f"yyyy-mm-dd{clock}"}) for clock in ("", " hh:mm:ss")]
            sheet.freeze_panes(1, 0)
            for down, row in enumerate(rows):
                if not down:
                    sheet.set_column(0, len(row) - 1, 24)
                for across, cell in enumerate(row):
                    if isinstance(cell, bool):
                        sheet.write_boolean(down, across, cell)
                    elif isinstance(cell, Moment):
                        sheet.write_datetime(down, across, datetime.fromisoformat(cell), dated[" " in cell])
                    elif isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < 10**15):
                        sheet.write_number(down, across, cell)
                    elif text := cell_text(cell):
                        sheet.write_string(down, across, _plain_string(text), None if down else bold)
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None


def _plain_string(text: str) -> str:
    """XlsxWriter copies a string of the form <r>…</r> into the file as markup."""
    text = text[:MAX_CELL_CHARS]
    return f"{text} " if text.startswith("<r>") and text.endswith("</r>") else text
