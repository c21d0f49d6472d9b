"""A deep run: several tasks on the one loop, each written up as it ends, then a summary. Each sentence is checked."""

import asyncio
import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from research_agent.core import events
from research_agent.core.findings import lead_claims, open_gaps, sub_tasks
from research_agent.core.proposals import Rejection, Statement
from research_agent.core.sources import Claim
from research_agent.core.state import State, TaskState, cites_of, final_claims
from research_agent.core.text.claim_text import steps_in
from research_agent.core.text.words import one_line, shorten, squeeze
from research_agent.grounding.answers import is_plain_label, is_whole_sentence, prose_problem
from research_agent.grounding.calculations import states_its_result
from research_agent.grounding.names import dictionary
from research_agent.output.render.wording import wording
from research_agent.researching.controller import Step, attempt, research, together
from research_agent.researching.run.run import Run
from research_agent.researching.strategies.standard.report import Draft, SubQuestion, Writing
from research_agent.researching.strategies.strategy import strategy
from research_agent.researching.verdict_checks import judged, needs_judging

MAX_SUMMARISED_CLAIMS = 80
EMPTY = Claim(text="", cites=())
MAX_WAVES = 3
MAX_QUESTION_CHARS, MAX_HEADING_CHARS, MAX_CONTEXT_CLAIMS = 400, 80, 6


@dataclass
class _Piece:
    """A sentence or a cell."""

    text: str
    statement: str  # what it says: a cell says nothing without its row and column
    basis: list[Claim]
    problem: str | None = None
    concludes: bool = False

    def as_claim(self, text: str) -> Claim:
        worked = (claim.calculation for claim in self.basis if states_its_result(self.text, claim.calculation))
        return Claim(
            text=text,
            cites=cites_of(self.basis),
            disputed=any(claim.disputed for claim in self.basis),
            inferred=self.concludes or any(claim.inferred for claim in self.basis),
            calculation="; ".join(worked),
        )


async def write_section(run: Run, task: TaskState) -> None:
    claims = final_claims(task)
    if any(steps_in(claim.text) for claim in claims):  # prose could leave one out, or part it from its code
        run.emit(events.Written(task=task.id, sentences=tuple(claims)))
        return
    pieces = _sentences((await _written(run, task, claims)).sentences, claims)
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
    pieces, table = _sentences(writing.sentences, claims), _table(writing, claims, main.question)
    concluding = [replace(each, concludes=True) for each in _sentences(writing.assessment, claims)]
    filled = [cell for cells in table.values() for cell in cells if cell.text]
    removed = await _check(run, main, [*pieces, *concluding, *filled])
    # Without its first sentence, the reasons for a choice would stand with no choice.
    assessment = [each.as_claim(each.text) for each in itertools.takewhile(lambda p: not p.problem, concluding)]
    lacking = [wording(main.question)["no_assessment"]] if concluding and not assessment else []
    title = shorten(writing.title, MAX_HEADING_CHARS)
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
            title=title if is_plain_label(_without_title_case(title), claims, main.question) else "",
            assessment=tuple(assessment),
            missing=(*filter(None, writing.missing), *lacking),
            removed=removed,
            columns=tuple(writing.columns) if rows else (),
            rows=tuple(rows),
            disputed=tuple(claim.text for claim in disputed if len(disputed) > 1),
            settled=tuple(gap for number, gap in enumerate(gaps, 1) if number in writing.settled),
        )
    )


async def _written(run: Run, task: TaskState, claims: Sequence[Claim], gaps: Sequence[str] | None = None) -> Writing:
    write, ask = strategy(run, "write").write, functools.partial(run.ask, task, "write")
    return await write(run.state, task.question, claims, gaps, ask)


def _without_title_case(title: str) -> str:
    """In "Three Retailers Compared", the capitals mark no names. A word that no dictionary has keeps its own."""
    return " ".join(word.lower() if dictionary().lookup(word.lower().strip(":,")) else word for word in title.split())


def _numbered(claims: Sequence[Claim], numbers: Sequence[int]) -> list[Claim]:
    return [claims[number - 1] for number in dict.fromkeys(numbers) if 1 <= number <= len(claims)]


def _sentences(drafts: Sequence[Draft], claims: Sequence[Claim]) -> list[_Piece]:
    return [
        _Piece(d.text, d.text, _numbered(claims, d.claims), None if is_whole_sentence(d.text) else "it is not whole")
        for d in drafts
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
    stated = [(piece, piece.as_claim(piece.statement)) for piece in pieces]
    asked = [Statement.of(claim) for piece, claim in stated if not piece.problem and needs_judging(run.state, claim)]
    judgements = await judged(run, task, asked)
    for piece, claim in stated:
        if judgement := judgements.get(Statement.of(claim)):
            piece.problem = piece.problem or judgement.problem
    return tuple(Rejection(**dict(claim), problem=piece.problem) for piece, claim in stated if piece.problem)


def _repaired(pieces: Sequence[_Piece], findings: Iterable[Sequence[Claim]]) -> tuple[Claim, ...]:
    """A sentence that fails gives way to its claims that no other tells. One side of a dispute brings the others."""
    told = {claim for piece in pieces if not piece.problem for claim in piece.basis}
    kept = [[c for c in p.basis if c not in told] if p.problem else [p.as_claim(p.text)] for p in pieces]
    told.update(claim for piece in pieces for claim in piece.basis)
    for sides in ([claim for claim in claims if claim.disputed] for claims in findings):
        kept.append([] if told.isdisjoint(sides) else [side for side in sides if side not in told])
    return tuple(dict.fromkeys(claim for claims in kept for claim in claims))


async def research_deeply(run: Run, task: events.Task) -> None:
    """Carries on from wherever the log ends."""
    state, main = run.state, run.begin(task)
    await _research(run, main, state.planned or await _next_wave(run, main))
    while not state.stopped and _may_plan_again(state):
        await _research(run, main, await _next_wave(run, main))
    if any(map(final_claims, sub_tasks(state))):
        await _step(run, main, "write", write_summary, lambda: state.summary is not None)


async def _next_wave(run: Run, main: TaskState) -> list[events.Task]:
    waves, before = len(run.state.plans), len(run.state.planned)
    await _step(run, main, "plan", _plan, lambda: len(run.state.plans) > waves)
    return run.state.planned[before:]


async def _step(run: Run, task: TaskState, role: events.Role, work: Step, is_done: Callable[[], bool]) -> None:
    while not is_done() and not task.stopped:
        await attempt(run, task, role, work)


def _may_plan_again(state: State) -> bool:
    has_room = len(state.planned) < state.limits.max_questions and len(state.plans) < MAX_WAVES
    # A wave that found nothing is no reason for another.
    return has_room and any(task.id in state.sections for task in state.plans[-1].questions)


async def _plan(run: Run, main: TaskState) -> None:
    state = run.state
    room = state.limits.max_questions - len(state.planned)
    most = room if state.plans else max(1, room * 2 // 3)  # some are kept for what turns out to be missing
    proposed = await strategy(run, "plan").plan(state, main, most, functools.partial(run.ask, main, "plan"))
    if run.person.edits_plan and not state.plans:
        with run.clock.paused():
            edited = await run.person.edits_plan([each.question for each in proposed[:room]] or [main.question])
        proposed = _as_edited(proposed, edited)
    ids, seen = {number: task.id for number, task in enumerate(state.planned, 1)}, {""}
    seen.update(squeeze(task.question) for task in state.planned)
    tasks: list[events.Task] = []
    for number, each in enumerate(proposed, len(ids) + 1):
        if squeeze(each.question) not in seen and len(tasks) < room:
            after = tuple(ids[earlier] for earlier in each.after if earlier in ids)  # only earlier ones, so no cycle
            ids[number] = str(len(state.planned) + len(tasks) + 1)
            question = shorten(each.question, MAX_QUESTION_CHARS)
            heading = _heading(each, main, [*state.planned, *tasks])
            tasks.append(events.Task(id=ids[number], question=question, after=after, heading=heading))
            seen.add(squeeze(each.question))
    if not tasks and not state.plans:
        tasks.append(events.Task(id="1", question=main.question))
    run.emit(events.Planned(task=main.id, questions=tuple(tasks)))


def _as_edited(proposed: Sequence[SubQuestion], questions: Sequence[str]) -> list[SubQuestion]:
    """One that the user kept keeps its heading, and waits for the same ones as before, wherever they now stand."""
    questions = [one_line(each) for each in questions if each.strip()]
    asked = enumerate((each.question for each in proposed), 1)
    places = {old: questions.index(question) + 1 for old, question in asked if question in questions}
    kept = {
        each.question: each.model_copy(update={"after": [places[n] for n in each.after if n in places]})
        for each in proposed
    }
    return [kept.get(question) or SubQuestion(question=question) for question in questions]


def _heading(proposed: SubQuestion, main: TaskState, earlier: list[events.Task]) -> str:
    """In the spelling that an earlier task has. It cites nothing, so it may add no figure or name to the questions."""
    heading = shorten(proposed.heading, MAX_HEADING_CHARS)
    known = {squeeze(task.heading): task.heading for task in earlier}
    is_plain = is_plain_label(heading, (), f"{main.question}\n{proposed.question}")
    return known.get(squeeze(heading), heading if is_plain else "")


async def _research(run: Run, main: TaskState, planned: list[events.Task]) -> None:
    state = run.state
    ended = {task.id: asyncio.Event() for task in planned}
    turns = asyncio.Semaphore(1 if run.takes_turns else len(planned))

    async def one(task: events.Task) -> None:
        for earlier in filter(ended.__contains__, task.after):
            await ended[earlier].wait()
        async with turns:
            if task.id not in state.sections:
                found = [shorten(c.text, 300) for id_ in task.after for c in final_claims(state.tasks[id_])[:3]]
                context = (*main.context[-1:], *found[:MAX_CONTEXT_CLAIMS])
                await research(run, task.model_copy(update={"context": context, "files": main.files}))
                if final_claims(done := state.tasks[task.id]):
                    await _step(run, done, "write", write_section, lambda: task.id in state.sections)
        ended[task.id].set()

    await together(map(one, planned))
