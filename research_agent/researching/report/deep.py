"""A deep run: several tasks on the one loop, each written up as it ends, then a summary."""

import asyncio
import functools
from collections.abc import Awaitable, Callable

from research_agent.core import events
from research_agent.core.report import gaps_of, sub_tasks
from research_agent.core.state import TaskState
from research_agent.core.steps import final_claims
from research_agent.core.text.words import shorten, squeeze
from research_agent.grounding.prose import is_plain_label
from research_agent.researching import controller
from research_agent.researching.report.writing import write_section, write_summary
from research_agent.researching.run.run import Run
from research_agent.researching.strategies.standard.plan import PlanView, Researched, SubQuestion
from research_agent.researching.strategies.strategy import strategy

MAX_WAVES = 3
MAX_QUESTION_CHARS, MAX_HEADING_CHARS, MAX_CONTEXT_CLAIMS = 400, 80, 6


async def research_deeply(run: Run, task: events.Task) -> None:
    """Carries on from wherever the log ends."""
    state, main = run.state, controller.begin(run, task)
    await _research(run, main, state.planned or await _next_wave(run, main))
    while not any(each.stopped for each in state.tasks.values()) and _may_plan_again(run):
        await _research(run, main, await _next_wave(run, main))
    if any(map(final_claims, sub_tasks(state))):
        await _step(run, main, "write", write_summary, lambda: state.summary is not None)


async def _next_wave(run: Run, main: TaskState) -> list[events.Task]:
    waves, before = len(run.state.plans), len(run.state.planned)
    await _step(run, main, "plan", _plan, lambda: len(run.state.plans) > waves)
    return run.state.planned[before:]


async def _step(
    run: Run,
    task: TaskState,
    role: events.Role,
    work: Callable[[Run, TaskState], Awaitable[None]],
    is_done: Callable[[], bool],
) -> None:
    while not is_done() and not task.stopped:
        await controller.attempt(run, task, role, work)


def _may_plan_again(run: Run) -> bool:
    state = run.state
    has_room = len(state.planned) < state.limits.max_questions and len(state.plans) < MAX_WAVES
    # A wave that found nothing is no reason for another.
    return has_room and any(task.id in state.sections for task in state.plans[-1].questions)


async def _plan(run: Run, main: TaskState) -> None:
    state = run.state
    room = state.limits.max_questions - len(state.planned)
    headings = {task.id: task.heading for task in state.planned}
    view = PlanView(
        question=main.question,
        today=state.started.today,
        user_instructions=state.started.instructions,
        context=main.context,
        researched=[
            Researched(t.question, headings[t.id], [c.text for c in final_claims(t)], gaps_of(t))
            for t in sub_tasks(state)
        ],
        most=room if state.plans else max(1, room * 2 // 3),  # some are kept for what turns out to be missing
    )
    proposed = await strategy(run, "plan").plan(view, functools.partial(run.ask, main, "plan"))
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


def _heading(proposed: SubQuestion, main: TaskState, earlier: list[events.Task]) -> str:
    """In the spelling that an earlier task has. It cites nothing, so it may add no figure or name to the questions."""
    heading = shorten(proposed.heading, MAX_HEADING_CHARS)
    known = {squeeze(task.heading): task.heading for task in earlier}
    is_plain = is_plain_label(heading, (), f"{main.question}\n{proposed.question}")
    return known.get(squeeze(heading), heading if is_plain else "")


async def _research(run: Run, main: TaskState, planned: list[events.Task]) -> None:
    state = run.state
    ended = {task.id: asyncio.Event() for task in planned}
    takes_turns = any(run.models(role)[0].takes_turns for role in ("decide", "verify"))
    turns = asyncio.Semaphore(1 if takes_turns else len(planned))

    async def one(task: events.Task) -> None:
        for earlier in filter(ended.__contains__, task.after):
            await ended[earlier].wait()
        async with turns:
            if task.id not in state.sections:
                await controller.research(run, task.model_copy(update={"context": _context(run, main, task)}))
                if final_claims(done := state.tasks[task.id]):
                    await _step(run, done, "write", write_section, lambda: task.id in state.sections)
        ended[task.id].set()

    async with asyncio.TaskGroup() as together:
        for task in planned:
            together.create_task(one(task))


def _context(run: Run, main: TaskState, task: events.Task) -> tuple[str, ...]:
    found = [shorten(claim.text, 300) for id_ in task.after for claim in final_claims(run.state.tasks[id_])[:3]]
    return (*main.context[-1:], *found[:MAX_CONTEXT_CLAIMS])
