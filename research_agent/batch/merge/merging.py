"""The three-way merge of a table: what was last written, what it holds now, and what the results say."""

import contextlib
import functools
import hashlib
import itertools
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any, Protocol

from research_agent.batch.input.questions import Questions, Row, row_key
from research_agent.batch.input.table import Grid, cell_text
from research_agent.batch.merge import locating
from research_agent.batch.merge.locating import Cells, column_ids, stamp_of
from research_agent.batch.merge.spelling import Spelling, day_order, mentions
from research_agent.batch.result_cells import Layout, ValueColumns
from research_agent.core.errors import SetupError
from research_agent.core.system.files import sidecar_opener
from research_agent.core.text.words import one_line
from research_agent.output.render.progress import ORDER

HISTORY_VERSION = 1
_STAMP_CHARS = 30

Version = dict[str, Any]  # a row's cells, by column
EDITED, REMOVED = "edited", "removed"
DATE_SAMPLE_ROWS = 500
Change = tuple[int, int, Any]  # a row of the table, a column of the layout, and the cell to put there


class History:
    """A hidden file with each version of a row that was ever put in the table, under the stamp that the row carries.

    So a cell is compared with what was written in that very row, also after a kill or in an older copy of the table.
    """

    def __init__(self, file: IO[bytes], layout: Layout) -> None:
        """`layout` is that of the rows that will be added."""
        self._file, columns = file, column_ids(layout.header[:-1])
        self._heading = json.dumps({"v": HISTORY_VERSION, "columns": columns}).encode() + b"\n"
        self._places: dict[str, tuple[int, list[str]]] = {}
        self._new: dict[str, bytes] = {}
        file.seek(offset := 0)
        named: list[str] = []
        for line in file:
            if line.startswith(b'["k') and line.endswith(b"]\n"):
                self._places[line[2 : 2 + _STAMP_CHARS].decode()] = offset, named
            elif line.startswith(b"{"):
                with contextlib.suppress(ValueError):  # torn
                    named = json.loads(line)["columns"]
            offset += len(line)

    def get(self, stamp: str) -> Version | None:
        if stamp not in self._places:
            return None
        offset, columns = self._places[stamp]
        self._file.seek(offset)
        with contextlib.suppress(ValueError):
            return dict(zip(columns, json.loads(self._file.readline())[1:], strict=True))
        return None

    def versions(self, key: str) -> list[Version]:
        """The latest first."""
        return [version for stamp in reversed(self._stamps.get(key, ())) if (version := self.get(stamp))]

    def add(self, key: str, cells: list[Any]) -> str:
        """Gives the row's stamp."""
        text = json.dumps(cells, ensure_ascii=False).encode()
        stamp = f"k{key}-{hashlib.sha256(self._heading + text).hexdigest()[:8]}"
        if stamp not in self._places:
            self._new[stamp] = b'["%s", %s\n' % (stamp.encode(), text[1:])
        return stamp

    def save(self) -> None:
        """Before any table shows the new stamps."""
        if self._new:
            self._file.writelines([b"\n", self._heading, *self._new.values()])
            self._file.flush()
            os.fsync(self._file.fileno())
            self._new = {}

    @functools.cached_property
    def _stamps(self) -> dict[str, list[str]]:
        stamps: dict[str, list[str]] = {}
        for stamp in self._places:
            stamps.setdefault(stamp[1:21], []).append(stamp)
        return stamps


@contextlib.contextmanager
def open_history(table: Path, layout: Layout) -> Iterator[History]:
    real = Path(os.path.realpath(table))
    with open(real.with_name(f".{real.name}.rows"), "a+b", opener=sidecar_opener) as file:
        yield History(file, layout)


@dataclass
class Merge:
    places: dict[int, int]  # the table's column for each of the layout's
    new_columns: list[int]
    changes: list[Change] = field(default_factory=list)
    respelt: list[Change] = field(default_factory=list)  # the same value in another spelling, which needs no write
    edits: dict[str, dict[str, Any]] = field(default_factory=dict)  # by row key, then by the value's name
    answers: dict[str, str] = field(default_factory=dict)  # by row key, in place of those that had a rejected value


class Sheet(Protocol):
    """The user's table, opened to be changed in place."""

    grid: Grid
    top: int  # the header's row
    spelling: Spelling
    fragile: list[str]  # what the file holds that saving it may change or drop
    is_behind: bool  # it needs saving even if the merge changes nothing

    @classmethod
    def open(cls, data: bytes, layout: Layout) -> "Sheet":
        """Raises ValueError if it does not hold the batch's table, and SetupError if it may hold two."""

    @staticmethod
    def as_stored(cell: Any) -> Any:
        """One of the batch's cells, as it would be read back."""

    @staticmethod
    def write(path: Path, layout: Layout, rows: list[list[Any]], separator: str) -> None:
        """A new table, in which no cell becomes a formula."""

    def save(self, path: Path, merged: Merge, layout: Layout) -> None: ...


class Merger:
    """For one merge. It moves and deletes no row or column. It raises SetupError rather than guess."""

    def __init__(self, sheet: Sheet, layout: Layout, history: History) -> None:
        self._sheet, self._layout, self._history, self._spelling = sheet, layout, history, sheet.spelling
        self._ids = tuple(column_ids(layout.header[:-1]))
        header, width = sheet.grid[sheet.top], max(map(len, sheet.grid))
        places = locating.find_columns([*header, *[""] * (width - len(header))], layout)
        self._theirs = locating.placed_rows(sheet.grid, sheet.top, places)
        new = [at for at in range(len(layout.header)) if at not in places]
        self._merged = Merge(places | dict(zip(new, itertools.count(width))), new)
        self._merged.changes += [(sheet.top, at, layout.header[at]) for at in new]

    def merge(self, questions: Questions, rows: Iterable[tuple[str, list[Any]]]) -> Merge:
        """`rows` are what the results say, by their keys."""
        theirs, changes, cells = self._theirs, self._merged.changes, dict(rows)
        ours = {key: list(map(self._sheet.as_stored, row)) for key, row in cells.items()}
        self._check_stamps()
        keys = locating.find_rows(theirs, ours, self._layout, self._spelling)
        keys |= self._changed_rows(questions, ours, keys)
        bases = {down: self._base(theirs[down], key, ours[key]) for down, key in keys.items()}
        sample = itertools.islice(bases.items(), DATE_SAMPLE_ROWS)
        pairs = ((cell, theirs[down].get(at)) for down, base in sample for at, cell in enumerate(base))
        self._spelling = replace(self._spelling, day_first=day_order(pairs))
        for columns in self._layout.values:
            self._check_renamed(columns, bases)
        for down, row in theirs.items():
            if key := keys.get(down):
                self._merge_row(down, key, bases[down], cells[key], ours[key])
            elif stamp_of(row, self._layout) and row.get(status := self._layout.values[0].status) in (*ORDER, EDITED):
                changes.append((down, status, REMOVED))
                self._mark_corrections(down)
        shown, end = set(keys.values()), max(theirs, default=self._sheet.top) + 1
        for down, key in enumerate((key for key in cells if key not in shown), end):
            changes += [(down, at, cell) for at, cell in enumerate([*cells[key], self._history.add(key, ours[key])])]
        return self._merged

    def _written(self, row: Cells) -> Version | None:
        return self._history.get(stamp[0]) if (stamp := stamp_of(row, self._layout)) else None

    def _cells(self, version: Version) -> list[Any]:
        """In today's columns."""
        ids = locating.earlier_ids(tuple(version), self._ids, self._layout.inputs)
        return ["" if id_ is None else version[id_] for id_ in ids]

    def _check_stamps(self) -> None:
        """For a row that was copied, and for a column of the batch's whose name the input has taken or given up."""
        seen, inputs, header = dict[str, int](), self._layout.inputs, column_ids(self._sheet.grid[self._sheet.top])
        for down, row in self._theirs.items():
            stamp = stamp_of(row, self._layout)
            if stamp and row.get(self._layout.values[0].status) != REMOVED and seen.setdefault(stamp[0], down) != down:
                raise SetupError(
                    f"Its rows {seen[stamp[0]] + 1} and {down + 1} are copies of one row. "
                    f"Clear {self._layout.header[-1]!r} in the one that is not to be updated."
                )
        version = next(filter(None, (self._written(self._theirs[down]) for down in seen.values())), {})
        earlier = locating.earlier_ids(tuple(version), self._ids, inputs)
        for old, new in zip(earlier[inputs:], self._ids[inputs:], strict=True):
            if old != new and old in header and (new not in header or old not in self._ids):
                raise SetupError(
                    f"The input's columns have changed, so the batch's column {old!r} is now called {new!r}. "
                    "Rename it so in the table, or undo the change to the input."
                )

    def _check_renamed(self, columns: ValueColumns, bases: Mapping[int, Sequence[Any]]) -> None:
        """Adding the column again would bring back the values that the user has rejected in it."""
        places, grid, same = self._merged.places, self._sheet.grid, self._spelling.same
        written = {down: base[columns.value] for down, base in bases.items()}
        filled = [down for down, cell in written.items() if not _is_empty(cell)]
        if columns.value not in self._merged.new_columns or not (
            filled or any(base[columns.status] == EDITED for base in bases.values())
        ):
            return
        for across, name in enumerate(grid[self._sheet.top]):
            if across in places.values():
                continue
            cells = {down: grid[down][across] if across < len(grid[down]) else "" for down in bases}
            alike = {down for down, cell in written.items() if same(cell, cells[down])}
            is_in_place = across - places[columns.status] == columns.value - columns.status
            if (is_in_place or alike.intersection(filled)) and len(alike) < len(written):
                own = self._layout.header[columns.value]
                raise SetupError(
                    f"Its column {own!r} is gone, and {cell_text(name)!r} looks like it, with corrections. "
                    f"Name it {own!r} again. If it is your own, move it to another file for one run."
                )

    def _changed_rows(
        self, questions: Questions, ours: Mapping[str, Sequence[Any]], keys: Mapping[int, str]
    ) -> dict[int, str]:
        """The keys of rows whose cells were changed, in the input or in the table. Each is known by its question."""
        layout, theirs, taken = self._layout, self._theirs, set(keys.values())
        if len(keys) == len(theirs) or len(taken) == len(ours):
            return {}
        asked = {
            e.key: e.question if isinstance(e, Row) else questions.wording(e.cells) or e.key for e in questions.entries
        }
        now: dict[str, list[str]] = {}
        for key, question in asked.items():
            now.setdefault(question, []).append(key)
        for question in {asked[key] for key in ours if key not in taken}:  # a twin that has left had a higher count
            asked |= {row_key(question, len(now[question]) + more): question for more in range(locating.MAX_LOOKALIKES)}
        runs = {str(row[layout.run_id]): key for key, row in ours.items() if row[layout.run_id]}
        before: dict[str, list[int]] = {}
        for down, row in theirs.items():
            stamp = stamp_of(row, layout)
            key = keys.get(down) or (stamp[1] if stamp else runs.get(cell_text(row.get(layout.run_id)), ""))
            before.setdefault(asked.get(key, ""), []).append(down)
        inputs = [at for at in range(layout.inputs) if at not in self._merged.new_columns]

        def texts(row: Any) -> list[str]:
            return [one_line(cell_text(row[at])) for at in inputs]

        def written(down: int) -> list[str]:
            return texts(self._cells(version) if (version := self._written(theirs[down])) else theirs[down])

        pairs, names = list[tuple[int, str]](), [layout.header[at] for at in inputs]
        for question, twins in now.items():
            if len(twins) == len(downs := before.get(question, [])) == 1:
                if not locating.is_replaced(written(downs[0]), texts(ours[twins[0]]), names):
                    pairs.append((downs[0], twins[0]))
            elif downs and not taken.issuperset(twins):
                had = {down: written(down) for down in downs}
                pairs += locating.paired(had, {key: texts(ours[key]) for key in twins}, names)
        return {down: key for down, key in pairs if down not in keys and key not in taken}

    def _mark_corrections(self, down: int) -> None:
        """Of a row that is leaving, and so is merged no more."""
        row = self._theirs[down]
        base = self._cells(version) if (version := self._written(row)) else None
        for columns in self._layout.values[1:]:
            if base and columns.value in row and not self._spelling.same(base[columns.value], row[columns.value]):
                self._merged.changes += [(down, columns.status, EDITED), (down, columns.support, "")]

    def _base(self, row: Cells, key: str, ours: list[Any]) -> list[Any]:
        """What the batch wrote in this row. With no stamp to go by, it is the version that is most like the row."""
        layout, ids = self._layout, self._ids

        def differences(base: Sequence[Any], places: Iterable[int]) -> int:
            return sum(not self._spelling.same(base[at], row[at]) for at in places if at in row)

        if (stamp := stamp_of(row, layout)) and (version := self._history.get(stamp[0])):
            base = self._cells(version)
            if stamp[1] == key or not differences(base, range(layout.inputs)):
                return base
        pending = [*ours[: layout.inputs], "pending", *[""] * (len(ours) - layout.inputs - 1)]
        known = [*map(self._cells, self._history.versions(key)), ours, pending]
        return min(known, key=lambda base: (differences(base, [layout.run_id]), differences(base, range(len(ids)))))

    def _merge_row(self, down: int, key: str, base: list[Any], cells: list[Any], ours: list[Any]) -> None:
        """`ours` are `cells` as they would be read back."""
        row, merged, same, stamp_at = self._theirs[down], self._merged, self._spelling.same, self._layout.stamp
        kept = {at for at in row if at != stamp_at and not same(base[at], row[at])}
        cells, ours, corrections = list(cells), list(ours), dict[str, Any]()
        for columns in self._layout.values:
            if row.get(columns.status) in (EDITED, REMOVED) or _is_empty(row.get(columns.status)):
                kept.discard(columns.status)
            if not _is_edited(columns, row, base, kept):
                kept.discard(columns.value)
                continue
            kept.add(columns.value)
            corrections[columns.name] = row.get(columns.value, "")
            merged.edits[key] = corrections
            cells[columns.status] = ours[columns.status] = EDITED
            cells[columns.support] = ours[columns.support] = ""  # the sources back the batch's value, not this one
        if corrections and (restated := _restated(self._layout, cells, corrections)) is not None:
            answer = self._layout.values[0]
            cells[answer.value] = merged.answers[key] = restated
            ours[answer.value] = self._sheet.as_stored(restated)
            cells[answer.support] = ours[answer.support] = ""
        for at, cell in enumerate(ours):
            if at in kept or cell_text(found := row.get(at)) == cell_text(cell):
                continue
            is_respelt = at in row and cell == base[at] and same(cell, found)
            (merged.respelt if is_respelt else merged.changes).append((down, at, cells[at]))
        if (stamp := self._history.add(key, ours)) != row.get(stamp_at):
            merged.changes.append((down, stamp_at, stamp))


def _is_edited(columns: ValueColumns, row: Cells, base: Sequence[Any], differing: set[int]) -> bool:
    """A correction stays one, whatever the research comes to say, until both it and its mark are cleared."""
    if columns.value not in row:
        return bool(row.get(columns.status, base[columns.status]) == EDITED)
    if base[columns.status] == EDITED:
        return not (_is_empty(row[columns.value]) and columns.status in row and _is_empty(row[columns.status]))
    return columns.value in differing or row.get(columns.status) == EDITED


def _restated(layout: Layout, cells: Sequence[Any], corrections: Mapping[str, Any]) -> str | None:
    """The row's values as they now stand, for an answer that gives one which the user has rejected."""
    answer, *fields = layout.values
    said = cell_text(cells[answer.value])
    rejected = [each for each in fields if each.name in corrections and mentions(said, cells[each.value])]
    if not rejected or answer.name in corrections:
        return None
    now = {each.name: cell_text(corrections.get(each.name, cells[each.value])) for each in fields}
    if said == cell_text(cells[rejected[0].value]):
        return now[rejected[0].name]
    return "; ".join(f"{name}: {text}" for name, text in now.items() if text)


def _is_empty(cell: Any) -> bool:
    return not cell_text(cell).strip()
