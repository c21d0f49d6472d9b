"""Asks one question of each file: a task for each, and then their findings and the host's counts as evidence."""

import asyncio
from collections.abc import Awaitable, Callable

from research_agent.core import events
from research_agent.core.coverage import counts_source
from research_agent.core.findings import Asked, answers_of_files, askings
from research_agent.core.outcomes import BUDGETS, Every, Success
from research_agent.core.proposals import ASK_EACH
from research_agent.core.sources import locate
from research_agent.core.state import TaskState, cites_of, final_claims
from research_agent.researching.run.run import Run

AT_ONCE = 8
Research = Callable[[Run, events.Task], Awaitable[None]]


async def ask_files(run: Run, task: TaskState, asked: Asked, research: Research) -> None:
    """A spent budget stops the task that asked, so that a resume comes back here."""
    state, files = run.state, {id_: file for id_, file in asked.files.items() if file.url}
    planned = [events.Task(id=id_, question=asked.question, files=(files[id_],), parent=task.id) for id_ in files]
    for each in planned:  # the budgets grow with each, so all begin before the first is paid for
        run.begin(each)
    turns, fatal = asyncio.Semaphore(1 if run.takes_turns else AT_ONCE), list[events.Stopped]()

    async def one(each: events.Task) -> None:
        async with turns:
            if not fatal:
                await research(run, each)
                if (stop := state.tasks[each.id].stopped) and (stop.reason in BUDGETS or stop.outlook):
                    fatal.append(stop)

    async with asyncio.TaskGroup() as together:
        for each in planned:
            together.create_task(one(each))
    if fatal:
        run.emit(fatal[0].model_copy(update={"task": task.id}))
    else:
        await run.record(task, asked.call, f"{asked.call.slot}.0", _gathered(run, asked))


def waiting(run: Run, task: TaskState) -> list[Asked]:
    """This round's, whose findings have not been gathered."""
    return [
        each for each in askings(run.state, task, task.results[-1:]) if f"{each.call.slot}.0" not in task.results[-1]
    ]


def _gathered(run: Run, asked: Asked) -> Success:
    rows = answers_of_files(run.state, asked)
    claims = (final_claims(run.state.tasks[id_]) for id_, file in asked.files.items() if file.url)
    findings = tuple(filter(None, map(cites_of, claims)))
    found, absent, unread = ([r.path for r in rows if r.status == each] for each in ("found", "not_found", "not_read"))
    in_part = [row.path for row in rows if row.status != "not_read" and row.note]
    opening = (
        f'Each of {len(rows)} files was asked "{asked.question}": {len(found)} gave an answer, '
        f"nothing was found in {len(absent)}, and {len(unread)} were not read."
    )
    lists = {"Nothing on that question was found in": absent, "Not read:": unread, "Read only in part:": in_part}
    lists["Only the best passages were read of"] = searched = [row.path for row in rows if row.is_searched]
    return Success(
        sources=(counts_source(ASK_EACH, asked.call.args, [opening], lists),),
        known=tuple(dict.fromkeys(locate(cite)[0] for cites in findings for cite in cites)),
        every=Every(is_whole=not (unread or in_part or searched), findings=findings),
    )
