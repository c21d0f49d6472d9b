"""CSV and TSV, as spreadsheets save them."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Sequence

from research_agent.core.text import one_line, shorten
from research_agent.documents.blocks import Block, Document, table_row

SEPARATORS = "\t;|,"  # a comma is last, since it is also a decimal mark
SAMPLE_ROWS = 100


def read_csv(text: str) -> Document:
    text = re.sub(r"\Asep=.\r?\n", "", text)
    comments = re.findall(r"\A(?:(?:#(?![,;\t|]).*)?\r?\n)*", text)[0]
    rows = _rows(text[len(comments) :])
    top = _header_position(rows[:SAMPLE_ROWS])
    notes = [*re.findall(r"\w.*", comments), *(": ".join(filter(None, row)) for row in rows[:top])]
    blocks = [*map(Block, notes), *(Block(row, kind="row", group=1) for row in named_rows(rows[top:]))]
    return Document(blocks, shorten(notes[0], 200) if notes else "")


def named_rows(rows: Sequence[Sequence[str]]) -> list[str]:
    """Under the first row's names, unless that row is itself figures. Years may head columns."""
    header, *body = rows or [[]]
    if not body or all(re.fullmatch(r"(?!(19|20)\d\d$)[-+\d.,% ]*", cell) for cell in header):
        header, body = [], [header, *body]
    return [table_row(header, row) for row in body]


def _header_position(rows: list[list[str]]) -> int:
    """A title or a note above the header fills one cell, or few for the width of the table."""
    widths = Counter(max(at for at, cell in enumerate(row, 1) if cell) for row in rows)
    usual = max(widths, key=lambda width: (width > 1, widths[width], width), default=0)

    def is_note(row: list[str]) -> bool:
        filled = sum(map(bool, row))
        return bool(row[0]) and (filled == 1 < usual or (filled == 2 and usual >= 4 and not any(row[2:])))

    return len(list(itertools.takewhile(is_note, rows)))


def _rows(text: str) -> list[list[str]]:
    csv.field_size_limit(max(len(text), csv.field_size_limit()))

    def split(separator: str, limit: int | None = None) -> list[list[str]]:
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        cleaned = ([one_line(cell) for cell in row] for row in itertools.islice(rows, limit))
        return [row for row in cleaned if any(row)]

    def fit(separator: str) -> tuple[int, int]:
        """How many rows it splits, and how many of those into the same number of cells."""
        widths = Counter(len(row) for row in split(separator, SAMPLE_ROWS) if len(row) > 1)
        return widths.total(), max(widths.values(), default=0)

    return split(max(SEPARATORS, key=fit))
