"""Brings the results, the ledger and the queue of earlier releases up to date, as they are read.

Version 1 (0.1.0) knew a row by its fields too, asked a workbook's values without their formats, and stored no backing.
Up to version 2 (0.2.0), every answer stopped as `verified`.
"""

import copy
import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from research_agent.batch.input.questions import Questions, row_key
from research_agent.batch.input.table import Shown, plain, with_repeats
from research_agent.batch.row_result import backing_of, state_of
from research_agent.core.errors import SetupError
from research_agent.core.fields import FieldSpec
from research_agent.core.result import Result
from research_agent.core.state import State
from research_agent.core.system.files import replacing
from research_agent.core.text.words import one_line, printable
from research_agent.output.logs.migration import current_result

if TYPE_CHECKING:
    from research_agent.batch.stored import Ledger, Results

Json = dict[str, Any]
RESULTS_VERSION, LEDGER_VERSION, QUEUE_VERSION = 3, 2, 3
_OLD = "v1:"  # before a key of version 1, so that its line is taken for no row until it is adopted


def current_line(stored: Json, path: Path) -> Json:
    """Of the results at `path`; `stored` itself if it is current. Raises SetupError."""
    if (version := stored.get("v", 1)) > RESULTS_VERSION and "run_id" in stored:
        raise SetupError(f"A later version wrote {path}. Upgrade research-agent to carry it on.")
    if version == RESULTS_VERSION:
        return stored
    if version == 1:  # the judge was off by default, and only the log can say that it was on
        key = stored.get("key") or _old_key(stored["question"])
        stored = stored | {"key": _OLD + key, "unjudged": bool(Result.model_validate(stored).citations)}
    return current_result(stored) | {"v": RESULTS_VERSION}


def current_delivery(stored: Json) -> Json:
    """The workers of an earlier release may still be running, so rows stay in the queue as they were put."""
    return stored | {"result": stored.get("result") and current_result(stored["result"])}


def as_logged(result: Result, state: State | None) -> Result:
    """A result of version 1 does not say whether it was judged, or whole. Its log does."""
    if not state or not state.result or state.result.status != result.status:
        return result
    return result.model_copy(update={key: getattr(state.result, key) for key in ("stop_reason", "unjudged", "partial")})


class LedgerMigration:
    """Of one ledger, whose entries it is given in their order. It holds back what needs the input to be understood."""

    def __init__(self, output: Path) -> None:
        self._output, self._is_redoing = output, False
        self.kept: Json = {}  # what the rows in a queue still need after the ledger is cleared
        self.logs: dict[str, tuple[str, bool]] = {}  # by old key: each row's latest run, and whether it is a redo

    def current(self, entry: Json) -> Json:
        """Raises SetupError."""
        if entry["v"] > LEDGER_VERSION:
            raise SetupError(f"A later version began {self._output}. Upgrade research-agent to carry it on.")
        self.kept |= {key: entry[key] for key in ("is_old", "old_fields") if entry.get(key) is not None}
        if "again" in entry:
            self._is_redoing = bool(entry["again"])
            self.logs = {key: (log, False) for key, (log, _) in self.logs.items()}
        if entry.get("drops_runs"):
            self.logs = {}
        if entry["v"] == LEDGER_VERSION:
            return entry
        self.kept["is_old"] = True
        if "key" in entry:
            self.logs[_OLD + entry["key"]] = entry["log"], self._is_redoing
            return {}
        return entry | {"content": ""}


def adopt_old_rows(questions: Questions, results: "Results", ledger: "Ledger | None", log_dir: Path) -> None:
    """Gives the results and the half-done runs of version 1 to today's rows. With no ledger, it writes nothing."""
    old_lines, logs = {key for key in results.lines if key.startswith(_OLD)}, ledger.migration.logs if ledger else {}
    if not (stored := old_lines | logs.keys()):
        return
    for fields in _likely_fields(questions, results, ledger, log_dir):
        if not stored.isdisjoint(keys := {_OLD + old: key for old, key in _keys(questions, fields).items()}):
            break
    else:
        return
    if ledger:
        _note_fields(ledger, [spec.model_dump(mode="json") for spec in fields])
        _adopt_runs(ledger, results, keys)
    if not old_lines:
        return
    texts = _adopted_lines(copy.copy(results), keys, fields, log_dir)
    if not ledger:
        results.index(texts)
        return
    with replacing(results.path) as draft, draft.open("wb") as file:
        file.writelines(texts)
    with results.path.open("rb") as file:
        results.index(file)


def queued_keys(questions: Questions, ledger: "Ledger", queued_fields: list[Json]) -> dict[str, str]:
    """Today's key for each that version 1 may have put in a queue. `queued_fields` are the batch's there."""
    if not ledger.migration.kept:
        return {}
    _note_fields(ledger, queued_fields)
    return _keys(questions, [FieldSpec(**spec) for spec in ledger.migration.kept["old_fields"]])


def _note_fields(ledger: "Ledger", fields: list[Json]) -> None:
    """Those that the old keys were made from, before a command that names others leaves no trace of them."""
    if "old_fields" not in ledger.migration.kept:
        ledger.note(old_fields=fields)


def _adopt_runs(ledger: "Ledger", results: "Results", keys: Mapping[str, str]) -> None:
    for old, (log, is_again) in ledger.migration.logs.items():
        if (key := keys.get(old)) and key not in ledger.logs and key not in results.lines:
            line = results.lines.get(old)
            after = line.revision if line and line.run_id != Path(log).stem else ""
            ledger.note(key=key, log=log, after=after, is_again=is_again)


def _adopted_lines(
    results: "Results", keys: Mapping[str, str], fields: Sequence[FieldSpec], log_dir: Path
) -> Iterator[bytes]:
    """Also those whose rows have left the input, so that they are known if the rows return."""
    for old, text in zip(results.lines, results.texts(results.lines), strict=True):
        result = Result.model_validate(stored := current_line(json.loads(text), results.path))
        key = keys.get(old)
        if not key and old == _OLD + _old_key(result.question, fields):
            key = row_key(result.question)
        if not key or key in results.lines:
            yield text
            continue
        state = state_of(result.log, log_dir)
        backing = backing_of(result, fields, log_dir, state)
        line = {"row": stored["row"], "v": RESULTS_VERSION, "key": key, "input": stored["input"]}
        line |= as_logged(result, state).model_dump(mode="json")
        line["backing"] = {name: each.model_dump(mode="json") for name, each in backing.items()}
        yield json.dumps(line, ensure_ascii=False).encode() + b"\n"


def _likely_fields(
    questions: Questions, results: "Results", ledger: "Ledger | None", log_dir: Path
) -> Iterator[Sequence[FieldSpec]]:
    """The command may already name one more, or fewer."""
    if ledger and "old_fields" in ledger.migration.kept:
        yield [FieldSpec(**spec) for spec in ledger.migration.kept["old_fields"]]
    yield questions.fields
    logs = [log for log, _ in ledger.migration.logs.values()][-1:] if ledger else []
    if first := next(results.everything(), None):
        yield [spec for spec in questions.fields if spec.name in first.fields]
        logs.insert(0, first.log)
    for log in logs:
        if state := state_of(log, log_dir):
            yield state.started.fields


def _keys(questions: Questions, fields: Sequence[FieldSpec]) -> dict[str, str]:
    """Today's key for each row, by the one that version 1 gave it under `fields`."""
    typed = with_repeats(one_line(printable(questions.wording(_values(cells)))) for cells in questions.table.records)
    return {_old_key(text, fields, repeat): e.key for e, (text, repeat) in zip(questions.entries, typed, strict=True)}


def _values(cells: Json) -> Json:
    return {name: plain(cell.value) if isinstance(cell, Shown) else cell for name, cell in cells.items()}


def _old_key(question: str, fields: Sequence[FieldSpec] = (), repeat: int = 0) -> str:
    content = json.dumps([one_line(question), sorted(spec.model_dump_json() for spec in fields), repeat])
    return hashlib.sha256(content.encode()).hexdigest()[:20]
