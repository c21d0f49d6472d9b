"""CSV and TSV, as spreadsheets save them."""

import csv
import io
import itertools
import re
from collections import Counter

from research_agent.core.text import one_line, shorten
from research_agent.documents.blocks import Block, Document, table_row

SEPARATORS = "\t;|,"  # a comma is last, since it is also a decimal mark
SAMPLE_ROWS = 100


def read_csv(text: str) -> Document:
    rows = _rows(re.sub(r"\Asep=.\r?\n", "", text))
    widths = Counter(sum(map(bool, row)) for row in rows[:SAMPLE_ROWS])
    usual = max(widths, key=lambda width: (width > 1, widths[width], width), default=0)
    # A title or a note above the header fills one cell.
    above = list(itertools.takewhile(lambda row: sum(map(bool, row)) == 1 < usual, rows))
    header, *body = rows[len(above) :] or [[]]
    if not body or all(re.fullmatch(r"[-+\d.,% ]*", cell) for cell in header):
        header, body = [], [header, *body]
    notes = [Block("".join(row)) for row in above]
    blocks = [*notes, *(Block(table_row(header, row), kind="row", group=1) for row in body)]
    return Document(blocks, shorten(notes[0].text, 200) if notes else "")


def _rows(text: str) -> list[list[str]]:
    csv.field_size_limit(max(len(text), csv.field_size_limit()))

    def split(separator: str, limit: int | None = None) -> list[list[str]]:
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        return [[one_line(cell) for cell in row] for row in itertools.islice(rows, limit) if "".join(row).strip()]

    def fit(separator: str) -> tuple[int, int]:
        """How many rows it splits, and how many of those into the same number of cells."""
        widths = Counter(len(row) for row in split(separator, SAMPLE_ROWS) if len(row) > 1)
        return widths.total(), max(widths.values(), default=0)

    return split(max(SEPARATORS, key=fit))
