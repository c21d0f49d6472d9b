"""The output table on disk. It is written only when it would change, and never over the user's work."""

import contextlib
import csv
import functools
import hashlib
import io
import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from research_agent.batch.input.questions import Questions
from research_agent.batch.input.table import HEADER_REACH, Grid, cell_text
from research_agent.batch.merge.locating import find_header
from research_agent.batch.merge.merging import History, Merge, Merger, Sheet, open_history
from research_agent.batch.merge.spelling import Spelling
from research_agent.batch.result_cells import Layout, layout_of, table_rows
from research_agent.batch.row_result import RowResult
from research_agent.batch.stored import Ledger, Results
from research_agent.core.errors import SetupError
from research_agent.core.notices import Notice, Notify
from research_agent.core.system.decoding import decode
from research_agent.core.system.files import replacing
from research_agent.documents.tables.delimited import MAX_CELL_CHARS, SEPARATORS

IS_OPEN = "is open in another program"
Write = Callable[[Path], object]  # to a draft
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[-+]?\d[\d.,]*%?|-")
# It calls no function, and names no other program or file: a phone number, a handle or a list's dash.
_HARMLESS = re.compile(r" *[+\-@](?:[\d\s().,/+-]*|[^(（|!\[=]*)")


class CsvSheet:
    is_behind = False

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

    @staticmethod
    def write(path: Path, layout: Layout, rows: list[list[Any]], separator: str) -> None:
        table = [layout.header, *rows]
        texts = ([csv_text(cell, separator, at < layout.inputs) for at, cell in enumerate(row)] for row in table)
        _write_csv(path, texts, separator)

    def save(self, path: Path, merged: Merge, layout: Layout) -> None:
        """What a program respelt is put right too, since it may have dropped zeros, digits or letters."""
        grid, width = self.grid, max(max(merged.places.values()) + 1, len(self.grid[self.top]))
        grid.extend([] for _ in range(max(down for down, _, _ in merged.changes) + 1 - len(grid)))
        for row in grid[self.top :]:
            row += [""] * (width - len(row))
        for down, at, cell in (*merged.changes, *merged.respelt):
            grid[down][merged.places[at]] = csv_text(cell, self._separator, at < layout.inputs)
        _write_csv(path, grid, self._separator)


def _first_rows(rows: Iterator[list[str]]) -> Grid:
    """As many as this separator can read."""
    grid: Grid = []
    with contextlib.suppress(csv.Error):
        for row in itertools.islice(rows, HEADER_REACH):
            grid.append(row)
    return grid


class _UsedMeanwhile(Exception):
    """The user opened or saved the table while its next version was being made."""


class TableFile:
    def __init__(
        self,
        path: Path,
        questions: Questions,
        results: Results,
        hidden: Mapping[str, RowResult],
        ledger: Ledger,
        notify: Notify,
    ) -> None:
        """Reads the user's corrections, and notes today's rows for those of the table that have no stamp."""
        self.path, self._questions, self._results, self._ledger, self._notify = path, questions, results, ledger, notify
        self.edits: dict[str, dict[str, Any]] = {}  # by row key, then by the value's name
        self._kind, self._hidden = sheet_kind(suffix := path.suffix.lower()), hidden
        # An input with semicolons comes from an Excel that expects them, and decimal commas too.
        self._separator = "\t" if suffix == ".tsv" else ";" if questions.table.separator == ";" else ","
        self._opened: tuple[tuple[str, Layout], Sheet] | None = None
        with contextlib.suppress(ValueError, PermissionError):  # `update` says so
            if (data := self._bytes()) and not ledger.tables.get(_digest(data)):
                with self._history() as (layout, history):
                    self._merge(self._open(data, layout), layout, history)

    def update(self) -> None:
        while True:
            with contextlib.suppress(_UsedMeanwhile), self._history() as (layout, history):
                return self._update(layout, history)

    def _update(self, layout: Layout, history: History) -> None:
        try:
            data = self._bytes()
        except PermissionError:
            self._write_beside(self._new_table(layout, history)[1], IS_OPEN)
            return
        if not data or (digest := _digest(data)) in self._ledger.tables:
            content, write = self._new_table(layout, history)
            if not data or content != self._ledger.tables[digest]:
                self._replace(write, data)
            return
        try:
            sheet = self._open(data, layout)
        except ValueError as problem:
            loss = f"cannot be merged ({problem}), so it was written anew"
            self._replace(self._new_table(layout, history)[1], data, loss, "edited")
            return
        if (merged := self._merge(sheet, layout, history)).changes or sheet.is_behind:
            self._opened, is_at_risk = None, sheet.fragile and digest not in self._ledger.merged
            loss = f"has {', '.join(sheet.fragile)}, which saving may have changed or dropped" if is_at_risk else ""
            self._replace(functools.partial(self._save, sheet, merged, layout), data, loss, "before")

    def _save(self, sheet: Sheet, merged: Merge, layout: Layout, draft: Path) -> None:
        sheet.save(draft, merged, layout)
        self._ledger.note(merged=_digest(draft.read_bytes()))

    def _replace(self, write: Write, before: bytes, loss: str = "", label: str = "") -> None:
        """With a `loss`, the user's version is first copied to a name with this `label`."""
        if lock := self._lock():
            self._write_beside(write, f"{IS_OPEN} (if it is not, delete {lock})")
            return
        written = b""
        try:
            with replacing(self.path) as draft:
                write(draft)
                written = draft.read_bytes()
                if self._bytes() != before or self._lock():
                    raise _UsedMeanwhile
                if loss:
                    with replacing(kept := unused_name(self.path, label)) as copy:
                        copy.write_bytes(before)
                    self._notify(Notice(f"{self.path} {loss}. Your version is kept whole as {kept}."))
        except PermissionError:
            if not written:
                raise
            self._write_beside(lambda draft: draft.write_bytes(written), IS_OPEN)

    def _write_beside(self, write: Write, why: str) -> None:
        def is_spare(path: Path) -> bool:
            digest = _digest(path.read_bytes())
            return not self._lock(path) and (digest in self._ledger.tables or digest in self._ledger.merged)

        with replacing(other := unused_name(self.path, "new", is_spare)) as draft:
            write(draft)
        self._notify(Notice(f"{self.path} {why}. Close it and run the same command. Until then, see {other}."))

    def _lock(self, path: Path | None = None) -> Path | None:
        """Excel and LibreOffice each keep a file beside one that they have open."""
        real = Path(os.path.realpath(path or self.path))
        return next(filter(os.path.lexists, map(real.with_name, (f"~${real.name}", f".~lock.{real.name}#"))), None)

    def _new_table(self, layout: Layout, history: History) -> tuple[str, Write]:
        """A digest of its cells, and the way to write it."""
        rows = table_rows(self._questions, layout, self._results, self._hidden)
        table = [[*cells, history.add(key, list(map(self._kind.as_stored, cells)))] for key, cells in rows]
        content = _digest(" ".join(row[-1] for row in table).encode())
        history.save()
        self.edits = {}

        def write(draft: Path) -> None:
            self._kind.write(draft, layout, table, self._separator)
            self._ledger.note(table=_digest(draft.read_bytes()), content=content)

        return content, write

    def _merge(self, sheet: Sheet, layout: Layout, history: History) -> Merge:
        rows = table_rows(self._questions, layout, self._results, self._hidden)
        merged = Merger(sheet, layout, history).merge(self._questions, rows)
        history.save()
        self.edits = merged.edits
        return merged

    def _open(self, data: bytes, layout: Layout) -> Sheet:
        """Raises ValueError."""
        if not self._opened or self._opened[0] != (_digest(data), layout):
            self._opened = (_digest(data), layout), self._kind.open(data, layout)
        return self._opened[1]

    @contextlib.contextmanager
    def _history(self) -> Iterator[tuple[Layout, History]]:
        layout = layout_of(self._questions, self._results)
        with open_history(self.path, layout) as history:
            try:
                yield layout, history
            except SetupError as doubt:
                raise SetupError(f"{self.path} is left as it is. {doubt} Then run the same command.") from None

    def _bytes(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else b""


def sheet_kind(suffix: str) -> type[Sheet]:
    if suffix != ".xlsx":
        return CsvSheet
    from research_agent.batch.merge.workbook import WorkbookSheet  # openpyxl is slow to import

    return WorkbookSheet


def unused_name(path: Path, label: str, is_spare: Callable[[Path], bool] = lambda _: False) -> Path:
    names = (path.with_stem(f"{path.stem}.{label}-{number}") for number in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name) or (name.is_file() and is_spare(name)))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _write_csv(path: Path, rows: Iterable[list[str]], separator: str) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)


def csv_text(cell: Any, separator: str, is_input: bool) -> str:
    """The user's own cell is changed only if it could run."""
    text = cell_text(cell).replace("\0", "")
    if isinstance(cell, float):
        return text.replace(".", ",") if separator == ";" else text
    is_safe = not _FORMULA.match(text) or _NUMBER.fullmatch(text) or (is_input and _HARMLESS.fullmatch(text))
    return text if is_safe else f"'{text}"
