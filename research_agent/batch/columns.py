"""The output table's cells: the input's own, then the result's."""

from collections.abc import Iterator, Sequence
from typing import Any

from research_agent.batch.input.questions import Questions, Row
from research_agent.batch.results import RowResult
from research_agent.core.fields import FieldSpec, spelled
from research_agent.core.result import Citation

OWN_COLUMNS = ("status", "answer", "sources", "missing", "run_id")
FIELD_COLUMNS = ("", "_status", "_source", "_quote")


def table_rows(questions: Questions, fields: Sequence[FieldSpec], results: Iterator[RowResult]) -> Iterator[list[Any]]:
    """The header first. `results` come in the rows' order."""
    table = questions.table
    yield _header(table.header, fields)
    result = next(results, None)
    for entry in questions.entries:
        cells = [entry.cells.get(name) for name in table.names]
        if not isinstance(entry, Row):
            added: list[Any] = ["skipped", "", "", entry.problem]
        elif result and result.row == entry.number:
            added, result = _result_cells(result, fields), next(results, None)
        else:
            added = ["pending"]
        yield [*cells, *added, *[""] * (len(OWN_COLUMNS) + len(FIELD_COLUMNS) * len(fields) - len(added))]


def _header(written: list[str], fields: Sequence[FieldSpec]) -> list[str]:
    header = list(written)
    for name in (*OWN_COLUMNS, *(spec.name + ending for spec in fields for ending in FIELD_COLUMNS)):
        while name in header:
            name = f"research_{name}"
        header.append(name)
    return header


def _result_cells(result: RowResult, fields: Sequence[FieldSpec]) -> list[Any]:
    gaps = list(result.missing)
    if result.status in ("degraded", "failed"):
        gaps.append(f"Stopped: {result.stop_reason}. {result.stop_detail}".strip())
    cells: list[Any] = [result.status, result.answer, _urls(result.citations), "\n".join(gaps), result.run_id]
    for field in (result.fields[spec.name] for spec in fields):
        value = spelled(field.value) if isinstance(field.value, list) else field.value
        cells += [value, field.status, _urls(field.citations), "\n".join(each.quote for each in field.citations)]
    return cells


def _urls(citations: list[Citation]) -> str:
    return "\n".join(dict.fromkeys(citation.url for citation in citations))
