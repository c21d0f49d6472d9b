"""A batch as rows of cells. Its results file says most; where that is out of reach, its logs stand in."""

import contextlib
import functools
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from research_agent.batch.input.questions import COLUMN, Questions, Row
from research_agent.batch.input.table import Table, cell_text
from research_agent.batch.merge.merging import EDITED, Merger, open_history
from research_agent.batch.merge.table_file import TABLE_SUFFIXES, sheet_kind
from research_agent.batch.result_cells import layout_of, table_rows
from research_agent.batch.row_result import ANSWER, RowResult, backing_of, redone, state_of
from research_agent.batch.stored import Results, noted_size
from research_agent.core.errors import SetupError
from research_agent.core.fields import spelled
from research_agent.interfaces.page import library
from research_agent.interfaces.page.run_view import live_link
from research_agent.output.logs.listing import Summary

MAX_PENDING = 100_000  # rows that are listed; a damaged log may name any size
SHOWN = {"status", "unjudged", "partial", "missing", "unread", "stop_reason", "stop_detail"}  # of a result
# A row's status, where only logs tell it: a field that is still empty outweighs one that is filled.
LOGGED_STATUSES = ("running", "degraded", "answered", "direct", "failed", "interrupted")


class Entry(NamedTuple):
    row: Row
    status: str = "pending"
    standing: str = "pending"  # its status as a table shows it
    unjudged: bool = False
    said: str = ""  # its values, for a filter


class Stored(NamedTuple):
    path: Path
    version: object
    results: Results
    entries: dict[str, Entry]


_STORED: dict[Path, Stored] = {}


def batches(chosen: Sequence[Summary], every: Sequence[Summary]) -> list[dict[str, Any]]:
    """Those that have a run among the `chosen`, each counted whole. Both come newest first."""
    runs: dict[str, list[Summary]] = {run.batch_id: [] for run in chosen if run.batch_id}
    for run in every:
        runs.get(run.batch_id or "", []).append(run)
    return [_batch(own, _stored_for(own))[0] for own in runs.values()]


def grid(runs: Sequence[Summary], page: slice, status: str, text: str) -> dict[str, Any]:
    """`runs` are those of one batch, the newest first."""
    figures, entries = _batch(runs, stored := _stored_for(runs))
    table = Path(runs[0].batch_path or "")
    read = stored and table != stored.path and _table(stored.path, table, stored.version, library.version_of(table))
    edits, inputs, columns = read or ({}, [], [spec.name for spec in stored.results.fields] if stored else None)
    logged = dict.fromkeys(name for run in reversed(runs) if not run.replaced for name in run.fields)
    fields, attempts = list(logged) if columns is None else columns, _attempts(runs)
    done, taken = stored.entries if stored else {}, {each.row.number for each in entries}
    numbers = range(1, min(figures["size"] or 0, MAX_PENDING) + 1)
    names = dict(zip(sorted(set(numbers) - {each.row.number for each in done.values()}), inputs, strict=False))
    pending = [Entry(Row(number, "", names.get(number, ""), {})) for number in numbers if number not in taken]
    entries = sorted(entries + pending[: max(0, len(numbers) - len(entries))], key=lambda each: each.row.number)
    entries = [each for each in entries if text.casefold() in f"{each.row.question} {each.said}".casefold()]
    entries = [each for each in entries if status in ("", each.standing)]

    def drawn(entry: Entry) -> dict[str, Any]:
        own = attempts.get((row := entry.row).key, [])
        result = next(stored.results.read([row])) if stored and row.key in done else _logged(own, row)
        named = {"row": row.number, "question": row.question, "run": own[0].run_id if own else None}
        if not result:
            return named | {"status": entry.status, "cells": []}
        cause = next(filter(None, map(library.cause, own)), "values_missing")
        return named | {
            **result.model_dump(include=SHOWN),
            "run": result.run_id,
            "file": result.input.get(COLUMN) if result.coverage and result.coverage.files == 1 else None,
            "standing": result.standing,
            "cause": cause if result.status in ("degraded", "failed") else None,
            "cells": [_cell(result, name, edits.get(row.key, {}), runs[0].fields) for name in (ANSWER, *fields)],
        }

    figures["read_from"] = "logs" if not stored else "results" if read is None and table.exists() else "table"
    return figures | {"total": len(entries), "fields": fields, "grid": list(map(drawn, entries[page]))}


def _batch(runs: Sequence[Summary], stored: Stored | None) -> tuple[dict[str, Any], list[Entry]]:
    """Its figures, and the rows that are begun. Beside results, the logs add only the rows that are under way."""
    latest, done = runs[0], stored.entries if stored else {}
    size, numbers = (stored and noted_size(stored.path)) or latest.batch_size, {e.row.number for e in done.values()}
    entries = list(done.values())
    for key, own in _attempts(runs).items():
        run = next((run for status in LOGGED_STATUSES for run in own if run.status == status), own[0])
        if not stored or (key not in done and run.tokens is None and run.row not in numbers):
            row = Row(run.row or 0, key, run.question, {})
            entries.append(Entry(row, run.status, run.status, run.unjudged, run.answer))
    entries = entries[: size and max(size, len(done))]  # any more have left the input
    costs = [run.cost_usd for run in runs if run.tokens is not None]
    return {
        "id": latest.batch_id,
        "name": latest.batch,
        "path": latest.batch_path,
        "started": latest.started,
        "rows": len(entries),
        "size": size,
        "outcomes": Counter(each.status for each in entries),
        "standings": Counter(each.standing for each in entries),
        "replaced": sum(run.replaced for run in runs),
        "unjudged": sum(each.unjudged for each in entries),
        "cost_usd": None if None in costs or not costs else round(sum(filter(None, costs)), 10),
    }, entries


def _attempts(runs: Sequence[Summary]) -> dict[str, list[Summary]]:
    attempts: dict[str, list[Summary]] = {}
    for run in runs:
        if not run.replaced:
            attempts.setdefault(run.row_key, []).append(run)
    return attempts


def _cell(result: RowResult, name: str, edits: Mapping[str, Any], asked: Sequence[str]) -> dict[str, Any]:
    if not (backing := result.backing.get(name)):
        return {"text": "", "status": "pending" if name in asked else "", "citations": []}
    citations = result.citations_of(name) if backing.support else []
    cell = {
        "text": spelled(result.value_of(name)),
        "status": result.status if name == ANSWER else result.fields[name].status,
        "support": backing.mark,
        "was": spelled(backing.was),
        "run": backing.run_id,
        "citations": [each.model_dump() | {"link": live_link(each.url)} for each in citations],
    }
    if name in edits:  # the quotes back the researched value, not this one
        return cell | {"text": cell_text(edits[name]), "researched": cell["text"], "status": EDITED, "support": None}
    return cell


def _logged(runs: Sequence[Summary], row: Row) -> RowResult | None:
    """Each run may have added a field."""
    found = None
    for run in reversed(runs):
        if (state := state_of(run.log, folder := Path(run.log).parent)) and state.result:
            cells = {COLUMN: state.started.files[0].path} if state.started.files else {}
            backing = backing_of(state.result, (), folder, state)
            new = RowResult(**dict(state.result), row=row.number, input=cells, backing=backing)
            found = (found and redone(found, new, run.fields, keeps_found=True)) or new
    return found


def _stored_for(runs: Sequence[Summary]) -> Stored | None:
    """A log may come from anyone, so the file that it names is shown only if it holds a result of these very runs."""
    named = runs[0].batch_path or ""
    path = Path(f"{named}.jsonl" if Path(named).suffix.lower() in TABLE_SUFFIXES else named)
    with contextlib.suppress(OSError, ValueError, SetupError):
        if path.is_file() and path.suffix.lower() in (".jsonl", ".ndjson"):
            if path not in _STORED or _STORED[path].version != library.version_of(path):
                version, results = library.version_of(path), Results(path)
                entries = map(_entry, results.lines, results.everything())
                _STORED[path] = Stored(path, version, results, {each.row.key: each for each in entries})
            if not {run.run_id for run in runs}.isdisjoint(e.run_id for e in _STORED[path].results.lines.values()):
                return _STORED[path]
    return None


def _entry(key: str, result: RowResult) -> Entry:
    said = " ".join([*map(cell_text, result.input.values()), result.answer, *map(spelled, result.values.values())])
    row = Row(result.row, key, result.question, result.input)
    return Entry(row, result.status, result.standing, result.unjudged, said)


@functools.lru_cache(4)
def _table(results: Path, table: Path, *_versions: object) -> tuple[dict[str, Any], list[str], list[str]] | None:
    """What the batch's next command would find corrected, each pending row's input, and the fields in their order."""
    stored = _STORED[results]
    rows = [each.row for each in stored.entries.values()]
    names = list(rows[0].cells)
    questions = Questions("", Table(names, names, []), list(rows), rows, tuple(stored.results.fields), str)
    layout = layout_of(questions, stored.results)
    try:
        sheet = sheet_kind(table.suffix.lower()).open(table.read_bytes(), layout)
        with open_history(table, layout) as history:
            merged = Merger(sheet, layout, history).merge(questions, table_rows(questions, layout, stored.results, {}))
    except (OSError, ValueError, SetupError):
        return None
    places, (answer, *fields) = merged.places, layout.values
    theirs = (dict(enumerate(row)) for row in sheet.grid)
    pending = (row for row in theirs if row.get(places[answer.status]) == "pending")
    inputs = [" · ".join(cell_text(row.get(places[at])) for at in range(layout.inputs)[:3]) for row in pending]
    edits = merged.edits | {key: merged.edits[key] | {ANSWER: text} for key, text in merged.answers.items()}
    return edits, inputs, [each.name for each in sorted(fields, key=lambda each: places[each.value])]
