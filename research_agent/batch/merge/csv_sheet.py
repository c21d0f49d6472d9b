"""The user's CSV or TSV table, opened to be changed in place."""

import contextlib
import csv
import io
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from research_agent.batch.input.table import HEADER_REACH, Grid, cell_text
from research_agent.batch.merge.matching import find_header
from research_agent.batch.merge.merging import Merge
from research_agent.batch.merge.spelling import Spelling
from research_agent.batch.result_cells import Layout
from research_agent.batch.writing import csv_text, write_csv
from research_agent.core.system.decoding import decode
from research_agent.documents.tables.delimited import MAX_CELL_CHARS, SEPARATORS


class CsvSheet:
    def __init__(self, grid: Grid, top: int, separator: str) -> None:
        self.grid, self.top, self._separator = grid, top, separator
        self.spelling = Spelling(decimal_mark="," if separator == ";" else ".")
        self.fragile: list[str] = []

    @classmethod
    def open(cls, data: bytes, layout: Layout) -> Self:
        csv.field_size_limit(max(MAX_CELL_CHARS, csv.field_size_limit()))
        text = decode(data).lstrip("\ufeff")

        def rows(separator: str) -> Iterator[list[str]]:
            return csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)

        headers = {each: found for each in SEPARATORS if (found := find_header(_first_rows(rows(each)), layout))}
        if not headers:
            raise ValueError("it lacks the batch's header")
        separator = max(headers, key=lambda each: headers[each][0])
        try:
            return cls(list(rows(separator)), headers[separator][1], separator)
        except csv.Error as error:  # after a stray quote, whole rows would pass for one corrected cell
            raise ValueError(f"its quotes are not those of CSV: {error}") from None

    @staticmethod
    def as_stored(cell: Any) -> Any:
        return cell if type(cell) in (int, float) else cell_text(cell)

    def save(self, path: Path, merged: Merge, layout: Layout) -> None:
        """What a program respelt is put right too, since it may have dropped zeros, digits or letters."""
        grid, width = self.grid, max(merged.places.values()) + 1
        grid.extend([] for _ in range(max(down for down, _, _ in merged.changes) + 1 - len(grid)))
        for row in grid[self.top :]:
            row += [""] * (width - len(row))
        for down, at, cell in (*merged.changes, *merged.respelt):
            grid[down][merged.places[at]] = csv_text(cell, self._separator, at < layout.inputs)
        write_csv(path, grid, self._separator)


def _first_rows(rows: Iterator[list[str]]) -> Grid:
    """As many as this separator can read."""
    grid: Grid = []
    with contextlib.suppress(csv.Error):
        for row in itertools.islice(rows, HEADER_REACH):
            grid.append(row)
    return grid
