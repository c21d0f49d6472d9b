"""Version 1 knew a row by its fields too, and asked a workbook's values without their formats."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from research_agent.batch.backing import backing_of, state_of
from research_agent.batch.input.questions import Questions, row_key
from research_agent.batch.input.table import Shown, plain
from research_agent.batch.ledger import Ledger
from research_agent.batch.results import OLD, Results
from research_agent.core.fields import FieldSpec
from research_agent.core.text.words import one_line, printable


def old_keys(questions: Questions, fields: Sequence[FieldSpec]) -> dict[str, str]:
    """Today's key for each row, by the one that version 1 gave it under `fields`."""
    keys, seen = {}, Counter[str]()
    for entry, record in zip(questions.entries, questions.table.records, strict=True):
        values = {name: plain(cell.value) if isinstance(cell, Shown) else cell for name, cell in record.items()}
        typed = one_line(printable(questions.wording(values)))
        keys[row_key(typed, fields, seen[typed])] = entry.key
        seen[typed] += 1
    return keys


def adopt_old_rows(questions: Questions, results: Results, ledger: Ledger | None, log_dir: Path) -> None:
    """Finds the rows of the results and the half-done runs of version 1. It only writes to the ledger."""
    logs = ledger.old_logs if ledger else {}
    if not (stored := {key.removeprefix(OLD) for key in results.lines if key.startswith(OLD)} | logs.keys()):
        return
    for fields in _likely_fields(questions, results, ledger, log_dir):
        if not stored.isdisjoint(keys := old_keys(questions, fields)):
            break
    else:
        return
    results.adopt(keys, fields, lambda result: backing_of(result, fields, log_dir))
    if not ledger:
        return
    if ledger.old_fields is None:
        ledger.note(old_fields=[spec.model_dump(mode="json") for spec in fields])
    for old, key in keys.items():
        line = results.lines.get(key)
        if old in logs and key not in ledger.logs and not (line and line.place is not None):
            after = line.revision if line and line.run_id != Path(logs[old]).stem else ""
            ledger.note(key=key, log=logs[old], after=after, is_again=old in ledger.old_again)


def _likely_fields(
    questions: Questions, results: Results, ledger: Ledger | None, log_dir: Path
) -> Iterator[Sequence[FieldSpec]]:
    """The command may already name one more, or fewer."""
    if ledger and ledger.old_fields is not None:
        yield [FieldSpec.model_validate(spec) for spec in ledger.old_fields]
    yield questions.fields
    first = next(results.everything(), None)
    if first:
        yield [spec for spec in questions.fields if spec.name in first.fields]
    for log in [*([first.log] if first else []), *list(ledger.old_logs.values() if ledger else ())[-1:]]:
        if state := state_of(log, log_dir):
            yield state.started.fields
