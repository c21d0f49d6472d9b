"""The output table's cells: the input's own, then the result's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from research_agent.batch.input.questions import Questions, Row
from research_agent.batch.input.table import plain
from research_agent.batch.results import Results
from research_agent.batch.row_result import ANSWER, RowResult
from research_agent.core.fields import FieldSpec, Typed, spelled
from research_agent.core.result import Citation

OWN_COLUMNS = ("status", "answer", "sources", "missing", "run_id")
FIELD_PARTS = ("value", "status", "source", "quote", "support", "was")
ANSWER_PARTS = ("quote", "support", "was")
LAST_COLUMNS = ("model", "checked", "row_stamp")
PREFIX = "research_"  # before a name that is taken
FIRST_EXCEL_DAY = "1900-03-01"


@dataclass(frozen=True)
class ValueColumns:
    """Where the answer, or one field, stands."""

    name: str
    value: int
    status: int
    source: int
    support: int


@dataclass(frozen=True)
class Layout:
    header: list[str]
    inputs: int  # how many of its first columns are the input's
    values: list[ValueColumns]  # the answer's first
    fields: list[FieldSpec]
    shows_was: bool

    @property
    def run_id(self) -> int:
        return self.inputs + OWN_COLUMNS.index("run_id")

    @property
    def stamp(self) -> int:
        return len(self.header) - 1


def layout_of(questions: Questions, results: Results) -> Layout:
    """A field that the command no longer names keeps its columns, since its values were paid for."""
    asked = {spec.name: spec for spec in questions.fields}
    fields = list(({spec.name: spec for spec in (*questions.fields, *results.fields)} | asked).values())
    shows_was = any(line.refreshed for line in results.lines.values())
    header = list(questions.table.header)

    def add(name: str) -> int:
        while name in header:
            name = PREFIX + name
        header.append(name)
        return len(header) - 1

    def add_parts(name: str, parts: Sequence[str]) -> dict[str, int]:
        return {part: add(name if part == "value" else f"{name}_{part}") for part in _shown(parts, shows_was)}

    own, values = {name: add(name) for name in OWN_COLUMNS}, []
    for spec in fields:
        at = add_parts(spec.name, FIELD_PARTS)
        values.append(ValueColumns(spec.name, at["value"], at["status"], at["source"], at["support"]))
    support = add_parts("answer", ANSWER_PARTS)["support"]
    answer = ValueColumns(ANSWER, own["answer"], own["status"], own["sources"], support)
    for name in LAST_COLUMNS:
        add(name)
    return Layout(header, len(questions.table.header), [answer, *values], fields, shows_was)


def table_rows(
    questions: Questions, layout: Layout, results: Results, hidden: Mapping[str, RowResult]
) -> Iterator[tuple[str, list[Any]]]:
    """Each row's key, and its cells up to its stamp. `hidden` are the results of rows that are skipped for now."""
    stored = results.read(questions.rows)
    for entry in questions.entries:
        cells = [entry.cells.get(name) for name in questions.table.names]
        if entry.key in hidden:
            cells += _result_cells(hidden[entry.key], layout, questions.fields)
        elif not isinstance(entry, Row):
            cells += ["skipped", "", "", entry.problem]
        elif entry.key in results.lines:
            cells += _result_cells(next(stored), layout, questions.fields)
        else:
            cells += ["pending"]
        yield entry.key, cells + [""] * (layout.stamp - len(cells))


def _shown(parts: Sequence[str], shows_was: bool) -> list[str]:
    return [part for part in parts if shows_was or part != "was"]


def _result_cells(result: RowResult, layout: Layout, asked: Sequence[FieldSpec]) -> list[Any]:
    gaps = list(result.missing)
    if not result.answer or any(field.status == "could_not_look" for field in result.fields.values()):
        gaps += result.unread
    if result.standing in ("degraded", "failed"):
        gaps.append(f"Stopped: {result.stop_reason}. {result.stop_detail}".strip())
    cells: list[Any] = [result.standing, result.answer, _urls(result.citations), "\n".join(gaps), result.run_id]
    for spec in layout.fields:
        if spec.name in result.backing and result.backing[spec.name].field == spec:
            parts = _parts(result, spec.name) | {"status": result.fields[spec.name].status}
        else:
            parts = {"status": "pending" if spec in asked else ""}
        cells += [parts.get(part, "") for part in _shown(FIELD_PARTS, layout.shows_was)]
    parts = _parts(result, ANSWER)
    cells += [parts[part] for part in _shown(ANSWER_PARTS, layout.shows_was)]
    models = ", ".join(dict.fromkeys(each.model for each in result.backing.values() if each.model))
    return [*cells, models, result.checked and plain(date.fromisoformat(result.checked[:10]))]


def _parts(result: RowResult, name: str) -> dict[str, Any]:
    backing = result.backing[name]
    citations = result.citations_of(name) if backing.support else []
    return {
        "value": _cell(result.value_of(name), backing.field),
        "source": _urls(citations),
        "quote": "\n".join(dict.fromkeys(each.quote for each in citations)),
        "support": backing.mark or "",
        "was": _cell(backing.was, backing.field),
    }


def _cell(value: Typed | None, field: FieldSpec | None) -> Any:
    if isinstance(value, str) and field and field.type == "date" and value >= FIRST_EXCEL_DAY:
        return plain(date.fromisoformat(value))
    return spelled(value) if value is None or isinstance(value, list) else value


def _urls(citations: list[Citation]) -> str:
    return "\n".join(dict.fromkeys(citation.url for citation in citations))
