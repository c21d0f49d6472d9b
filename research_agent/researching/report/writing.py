"""Has a report's parts written, checks each sentence and cell, and removes or repairs what fails."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from research_agent.core import events
from research_agent.core.judge import Statement
from research_agent.core.proposals import Rejection
from research_agent.core.report import lead_claims, open_gaps, sub_tasks
from research_agent.core.sources import Claim
from research_agent.core.state import TaskState
from research_agent.core.steps import final_claims
from research_agent.grounding.prose import is_plain_label, is_whole_sentence, prose_problem
from research_agent.researching.run.run import Run
from research_agent.researching.strategies.standard.write import Draft, Writing
from research_agent.researching.strategies.strategy import strategy
from research_agent.researching.verdict_checks import judged, needs_judging

MAX_SUMMARISED_CLAIMS = 80
EMPTY = Claim(text="", cites=())


@dataclass
class _Piece:
    """A sentence or a cell."""

    text: str
    statement: str  # what it says: a cell says nothing without its row and column
    basis: list[Claim]
    problem: str | None = None

    def as_claim(self, text: str) -> Claim:
        cites = tuple(dict.fromkeys(cite for claim in self.basis for cite in claim.cites))
        return Claim(
            text=text,
            cites=cites,
            disputed=any(claim.disputed for claim in self.basis),
            inferred=any(claim.inferred for claim in self.basis),
            calculation="; ".join(claim.calculation for claim in self.basis if claim.calculation),
        )


async def write_section(run: Run, task: TaskState) -> None:
    claims = final_claims(task)
    pieces = _sentences(await _written(run, task, claims), claims)
    removed = await _check(run, task, pieces)
    told = _repaired(pieces, [claims]) or tuple(claims)
    # Prose cannot retell code or a table.
    shaped = (claim for claim in claims if "\n" in claim.text and claim not in told)
    run.emit(events.Written(task=task.id, sentences=(*told, *shaped), removed=removed))


async def write_summary(run: Run, main: TaskState) -> None:
    tasks, gaps = sub_tasks(run.state), open_gaps(run.state)
    share = max(1, MAX_SUMMARISED_CLAIMS // len(tasks) >> run.state.shrinks["write"])
    claims = list(dict.fromkeys(claim for task in tasks for claim in final_claims(task)[:share]))
    writing = await _written(run, main, claims, gaps)
    pieces, table = _sentences(writing, claims), _table(writing, claims, main.question)
    removed = await _check(run, main, [*pieces, *(cell for cells in table.values() for cell in cells if cell.text)])
    rows = [
        (Claim(text=name, cites=()), *(c.as_claim(c.text) if c.text and not c.problem else EMPTY for c in cells))
        for name, cells in table.items()
    ]
    rows = [row for row in rows if any(cell.cites for cell in row)]
    disputed = _numbered(claims, writing.disputed)
    run.emit(
        events.Written(
            task=main.id,
            sentences=_repaired(pieces, map(final_claims, tasks)) or tuple(lead_claims(run.state)),
            removed=removed,
            columns=tuple(writing.columns) if rows else (),
            rows=tuple(rows),
            disputed=tuple(claim.text for claim in disputed if len(disputed) > 1),
            settled=tuple(gap for number, gap in enumerate(gaps, 1) if number in writing.settled),
        )
    )


async def _written(run: Run, task: TaskState, claims: Sequence[Claim], gaps: Sequence[str] | None = None) -> Writing:
    write, ask = strategy(run, "write").write, functools.partial(run.ask, task, "write")
    return await write(task.question, claims, run.state.sources, run.state.started.instructions, ask, gaps)


def _numbered(claims: Sequence[Claim], numbers: Sequence[int]) -> list[Claim]:
    return [claims[number - 1] for number in dict.fromkeys(numbers) if 1 <= number <= len(claims)]


def _sentences(writing: Writing, claims: Sequence[Claim]) -> list[_Piece]:
    return [
        _Piece(d.text, d.text, _numbered(claims, d.claims), None if is_whole_sentence(d.text) else "it is not whole")
        for d in writing.sentences
    ]


def _table(writing: Writing, claims: Sequence[Claim], question: str) -> dict[str, list[_Piece]]:
    """Each row's cells, by its name."""
    labels = [column.lower() if column.istitle() else column for column in writing.columns]  # its capitals are no names
    if not labels or not all(is_plain_label(label, claims, question) for label in labels):
        return {}
    return {
        row.name: [
            _Piece(cell.text, f"{labels[0]}: {row.name}; {label}: {cell.text}", _numbered(claims, cell.claims))
            for label, cell in zip(labels[1:], [*row.cells, *[Draft()] * len(labels)], strict=False)
        ]
        for row in writing.rows
    }


async def _check(run: Run, task: TaskState, pieces: Sequence[_Piece]) -> tuple[Rejection, ...]:
    """Sets each piece's problem, and gives those that have one."""
    for piece in pieces:
        piece.problem = piece.problem or prose_problem(piece.statement, piece.basis, task.question, run.state.sources)
    statements = [piece.as_claim(piece.statement) for piece in pieces]
    standing = (claim for claim, piece in zip(statements, pieces, strict=True) if not piece.problem)
    judgements = await judged(run, task, [Statement.of(c) for c in standing if needs_judging(run.state, c)])
    for statement, piece in zip(statements, pieces, strict=True):
        if judgement := judgements.get(Statement.of(statement)):
            piece.problem = piece.problem or judgement.problem
    return tuple(
        Rejection(**dict(statement), problem=piece.problem)
        for statement, piece in zip(statements, pieces, strict=True)
        if piece.problem
    )


def _repaired(pieces: Sequence[_Piece], findings: Iterable[Sequence[Claim]]) -> tuple[Claim, ...]:
    """A sentence that fails gives way to its claims that no other tells. One side of a dispute brings the others."""
    told = {claim for piece in pieces if not piece.problem for claim in piece.basis}
    kept = [[c for c in p.basis if c not in told] if p.problem else [p.as_claim(p.text)] for p in pieces]
    told.update(claim for piece in pieces for claim in piece.basis)
    for sides in ([claim for claim in claims if claim.disputed] for claims in findings):
        kept.append([] if told.isdisjoint(sides) else [side for side in sides if side not in told])
    return tuple(dict.fromkeys(claim for claims in kept for claim in claims))
