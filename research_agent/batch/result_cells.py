"""The output table's cells: the input's own, then the result's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from research_agent.batch.input.questions import Questions, Row
from research_agent.batch.input.table import plain
from research_agent.batch.row_result import ANSWER, RowResult
from research_agent.batch.stored import Results
from research_agent.core.fields import FieldSpec, Typed, spelled
from research_agent.core.result import Citation

OWN_COLUMNS = {"status": "status", "answer": "value", "sources": "source", "missing": "missing", "run_id": "run_id"}
FIELD_PARTS = ("value", "status", "source", "quote", "support", "was")
ANSWER_PARTS = ("quote", "support", "was")
LAST_COLUMNS = ("model", "checked", "row_stamp")
PREFIX = "research_"  # before a name that is taken
FIRST_EXCEL_DAY = "1900-03-01"

Column = tuple[str, str]  # the name of a field or of the answer, and the part of it that the column shows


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
    places: dict[Column, int]  # of the batch's own columns

    @property
    def run_id(self) -> int:
        return self.places[ANSWER, "run_id"]

    @property
    def stamp(self) -> int:
        return len(self.header) - 1


def layout_of(questions: Questions, results: Results) -> Layout:
    """A field that the command no longer names keeps its columns, since its values were paid for."""
    asked = {spec.name: spec for spec in questions.fields}
    fields = list(({spec.name: spec for spec in (*questions.fields, *results.fields)} | asked).values())
    names = {(ANSWER, part): name for name, part in OWN_COLUMNS.items()}
    for spec in fields:
        names |= {(spec.name, part): spec.name if part == "value" else f"{spec.name}_{part}" for part in FIELD_PARTS}
    names |= {(ANSWER, part): f"answer_{part}" for part in ANSWER_PARTS}
    names |= {(ANSWER, name): name for name in LAST_COLUMNS}
    shows_was = any(line.refreshed for line in results.lines.values())
    header, places = list(questions.table.header), dict[Column, int]()
    for (owner, part), name in names.items():
        if shows_was or part != "was":
            while name in header:
                name = PREFIX + name
            places[owner, part] = len(header)
            header.append(name)
    values = [
        ValueColumns(name, *(places[name, part] for part in ("value", "status", "source", "support")))
        for name in (ANSWER, *(spec.name for spec in fields))
    ]
    return Layout(header, len(questions.table.header), values, fields, places)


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


def _result_cells(result: RowResult, layout: Layout, asked: Sequence[FieldSpec]) -> list[Any]:
    gaps = list(result.missing)
    if not result.answer or any(field.status == "could_not_look" for field in result.fields.values()):
        gaps += result.unread
    if result.standing in ("degraded", "failed"):
        gaps.append(f"Stopped: {result.stop_reason}. {result.stop_detail}".strip())
    own = {"status": result.standing, "value": result.answer, "source": _urls(result.citations)}
    own |= {"missing": "\n".join(gaps), "run_id": result.run_id}
    own["model"] = ", ".join(dict.fromkeys(each.model for each in result.backing.values() if each.model))
    own["checked"] = result.checked and plain(date.fromisoformat(result.checked[:10]))
    parts = {ANSWER: _parts(result, ANSWER) | own}
    for spec in layout.fields:
        if spec.name in result.backing and result.backing[spec.name].field == spec:
            parts[spec.name] = _parts(result, spec.name) | {"status": result.fields[spec.name].status}
        else:
            parts[spec.name] = {"status": "pending" if spec in asked else ""}
    return [parts[name].get(part, "") for (name, part), at in layout.places.items() if at != layout.stamp]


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
