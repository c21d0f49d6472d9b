"""Writes a new table as CSV, TSV or xlsx, so that none of its cells becomes a formula."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from research_agent.batch.input.table import cell_text
from research_agent.batch.result_cells import Layout

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
MAX_WORKBOOK_ROWS = 1_048_576
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[-+]?\d[\d.,]*%?|-")
# It calls no function, and names no other program or file: a phone number, a handle or a list's dash.
_HARMLESS = re.compile(r" *[+\-@](?:[\d\s().,/+-]*|[^(（|!\[=]*)")


def write_table(
    path: Path, suffix: str, rows: Iterable[list[Any]], input_separator: str, layout: Layout | None = None
) -> None:
    """The header comes first."""
    if suffix == ".xlsx":
        from research_agent.batch.xlsx import write_workbook

        write_workbook(path, rows, layout)
        return
    # An input with semicolons comes from an Excel that expects them, and decimal commas too.
    separator = "\t" if suffix == ".tsv" else ";" if input_separator == ";" else ","
    inputs = layout.inputs if layout else 0
    texts = ([csv_text(cell, separator, at < inputs) for at, cell in enumerate(row)] for row in rows)
    write_csv(path, texts, separator)


def write_csv(path: Path, rows: Iterable[list[str]], separator: str) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)


def csv_text(cell: Any, separator: str, is_input: bool) -> str:
    """The user's own cell is changed only if it could run."""
    text = cell_text(cell).replace("\0", "")
    if isinstance(cell, float):
        return text.replace(".", ",") if separator == ";" else text
    is_safe = not _FORMULA.match(text) or _NUMBER.fullmatch(text) or (is_input and _HARMLESS.fullmatch(text))
    return text if is_safe else f"'{text}"
