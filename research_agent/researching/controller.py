"""The loop. The model proposes and the host disposes; each step ends in an event, and `next_step` reads the state."""

import asyncio
import functools
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from typing import Any

from research_agent.core import events
from research_agent.core.coverage import counts_source
from research_agent.core.findings import Asked, answers_of_files, askings
from research_agent.core.outcomes import BUDGETS, Every, Success
from research_agent.core.proposals import ASK_EACH, BROWSE, SEARCH, Call, CheckedVerdict, Decision
from research_agent.core.sources import locate
from research_agent.core.state import Finish, TaskState, cites_of, final_claims, may_ask_back, next_step
from research_agent.core.text.questions import asks_the_user, is_small_talk
from research_agent.core.text.urls import is_file
from research_agent.core.text.words import estimate_tokens, one_line
from research_agent.models.model import ModelError
from research_agent.researching.run.budget import Stop
from research_agent.researching.run.run import Run
from research_agent.researching.strategies.strategy import strategy
from research_agent.researching.strategies.views import DecideView, VerifyView, best_links, untried
from research_agent.researching.verdict_checks import checked, step_count
from research_agent.retrieval.candidates import by_ranker
from research_agent.retrieval.choice import choose_evidence, has_one_aim, task_candidates
from research_agent.retrieval.excerpt import excerpt
from research_agent.retrieval.pipeline import Candidate
from research_agent.tools.searching import MAX_QUERY_CHARS

MAX_SHRINKS, FILES_AT_ONCE = 4, 8
MIN_EVIDENCE_TOKENS = 30
JUDGE_TOKENS = 900  # for its instructions, the statements and a reply
Step = Callable[[Run, TaskState], Awaitable[None]]


async def research(run: Run, task: events.Task) -> None:
    """Carries a task on from wherever its log ends."""
    state = run.begin(task)
    while not isinstance(step := next_step(run.state, state), Finish):
        match step:
            case "decide":
                await attempt(run, state, "decide", _decide)
            case "calls" if asked := _waiting(run, state):
                await together(_ask_files(run, state, each) for each in asked)
            case "calls":
                await attempt(run, state, "decide", _run_calls)
            case "verify":
                await attempt(run, state, "verify", _verify)


async def together(jobs: Iterable[Coroutine[Any, Any, None]]) -> None:
    """If one fails, the others are cancelled."""
    async with asyncio.TaskGroup() as group:
        for job in jobs:
            group.create_task(job)


async def attempt(run: Run, task: TaskState, role: events.Role, step: Step) -> None:
    """Takes one step, or logs why it could not be taken."""
    try:
        if run.clock.seconds_left <= 0:
            raise Stop("max_seconds")
        async with run.clock.deadline():
            await step(run, task)
    except TimeoutError:
        run.emit(events.Stopped(task=task.id, reason="max_seconds"))
    except Stop as stop:
        run.emit(events.Stopped(task=task.id, reason=stop.reason))
    except ModelError as error:
        await _recover(run, task, role, error)


async def _decide(run: Run, task: TaskState) -> None:
    prompts = strategy(run, "decide")
    if own := prompts.own_decision(run.state, task):
        run.emit(events.Decided(task=task.id, round=task.round + 1, **dict(own)))
        return
    needs_sources = run.state.limits.require_sources or task.fields or run.state.started.is_deep
    is_closed_book = not (run.state.started.tools or needs_sources or task.has_begun)
    decide = prompts.closed_book if is_closed_book else prompts.decide[run.state.config.protocol]
    _, links = untried(run.state, task)
    links = await best_links(links, task, run.for_retrieval(task)) if links else []
    view = DecideView(run.state, task, run.gate.cards, links)
    decision = await decide(view, functools.partial(run.ask, task, "decide"))
    asks_back = not decision.calls and (decision.asks_back or asks_the_user(decision.reply))
    must_look_first = decision.asks_back and not task.has_begun
    decision = decision.model_copy(update={"asks_back": asks_back and may_ask_back(run.state, task)})
    from_memory = not decision.calls and not task.has_begun and not is_closed_book
    is_for_files = run.state.config.setup.get("docs") and not is_small_talk(task.question, decision.reply)
    if from_memory and (needs_sources or is_for_files or must_look_first or not decision.reply):
        search = Call(action_id=SEARCH, args={"query": task.question[:MAX_QUERY_CHARS]})
        decision = Decision(calls=(search,), reply=decision.reply)
    run.emit(events.Decided(task=task.id, round=task.round + 1, **dict(decision)))


async def _run_calls(run: Run, task: TaskState) -> None:
    calls = task.decisions[-1].calls if task.decisions else ()
    await together(_call_and_read(run, task, call, str(at)) for at, call in enumerate(calls))
    if not _waiting(run, task):
        await _choose_evidence(run, task)


async def _choose_evidence(run: Run, task: TaskState) -> None:
    models, loop = run.for_retrieval(task), asyncio.get_running_loop()
    found: Sequence[Candidate] = await loop.run_in_executor(run.scoring, task_candidates, run.state, task, models.near)
    if has_one_aim(run.state, task):
        found = await by_ranker(task.question, found, task.judged, models.rank)
    run.emit(await asyncio.to_thread(choose_evidence, run.state, task, found))


async def _call_and_read(run: Run, task: TaskState, call: Call, slot: str) -> None:
    """After a search, reads its top hits through the same gate, moving down the list when one fails."""
    outcome = await run.calls.make(task, call, slot)
    hits = outcome.hits if isinstance(outcome, Success) else ()
    has_passages = isinstance(outcome, Success) and outcome.source_ids  # so its files need no reading
    queue = ((rank, hit) for rank, hit in enumerate(hits) if not (has_passages and is_file(hit.url)))

    async def read_one() -> None:
        for rank, hit in queue:
            read = Call(action_id=BROWSE, args={"url": hit.url}, purpose=call.purpose)
            if isinstance(await run.calls.make(task, read, f"{slot}.{rank}"), Success):
                return

    await together(read_one() for _ in range(run.state.limits.read_top))


async def _ask_files(run: Run, task: TaskState, asked: Asked) -> None:
    """With a task for each. A spent budget stops the task that asked, so that a resume comes back here."""
    state, files = run.state, {id_: file for id_, file in asked.files.items() if file.url}
    planned = [events.Task(id=id_, question=asked.question, files=(files[id_],), parent=task.id) for id_ in files]
    for each in planned:  # the budgets grow with each, so all begin before the first is paid for
        run.begin(each)
    turns, fatal = asyncio.Semaphore(1 if run.takes_turns else FILES_AT_ONCE), list[events.Stopped]()

    async def one(each: events.Task) -> None:
        async with turns:
            if not fatal:
                await research(run, each)
                if (stop := state.tasks[each.id].stopped) and (stop.reason in BUDGETS or stop.outlook):
                    fatal.append(stop)

    await together(map(one, planned))
    if fatal:
        run.emit(fatal[0].model_copy(update={"task": task.id}))
    else:
        await run.calls.record(task, asked.call, f"{asked.call.slot}.0", _gathered(run, asked))


def _waiting(run: Run, task: TaskState) -> list[Asked]:
    """This round's askings of each file whose findings have not been gathered, once all its calls have ended."""
    has_ended = task.decisions and all(str(at) in task.results[-1] for at in range(len(task.decisions[-1].calls)))
    asked = askings(run.state, task, task.results[-1:]) if has_ended else []
    return [each for each in asked if f"{each.call.slot}.0" not in task.results[-1]]


def _gathered(run: Run, asked: Asked) -> Success:
    """The files' findings and the host's counts, as evidence."""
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


async def _verify(run: Run, task: TaskState) -> None:
    view, prompts = VerifyView(run.state, task), strategy(run, "verify")
    # A verdict that cannot be judged is paid for in vain. The judge sees only the evidence that is cited.
    spare = JUDGE_TOKENS + _half_the_evidence(run, task) if run.state.limits.entailment else 0
    verdict = await prompts.verify(view, functools.partial(run.ask, task, "verify", spare_tokens=spare))
    checked_verdict = await checked(run, task, verdict)
    drops_a_step = view.refused and step_count(checked_verdict) < step_count(view.refused)
    if drops_a_step:
        checked_verdict = checked_verdict.model_copy(update={"partial": True})
    is_worse = checked_verdict.answer_problem or drops_a_step or view.shown != task.shown  # the last saw only a part
    if view.refused and view.refused.answers and is_worse:
        newer = {"rejected": checked_verdict.rejected, "values": checked_verdict.values}
        checked_verdict = CheckedVerdict.model_validate(dict(view.refused) | newer)
    if checked_verdict.answer_problem and not prompts.can_mend:  # its claims are only where it found that answer
        checked_verdict = checked_verdict.model_copy(update={"claims": (), "missing": (one_line(task.question),)})
    has_problems = checked_verdict.rejected if task.reads_on else checked_verdict.has_problems  # only claims are kept
    retry = bool(has_problems) and prompts.can_mend and not view.refused
    run.emit(events.VerdictChecked(task=task.id, retry=retry, **dict(checked_verdict)))


def _half_the_evidence(run: Run, task: TaskState) -> int:
    return estimate_tokens(excerpt(run.state.sources, task.shown)) // 2


async def _recover(run: Run, task: TaskState, role: events.Role, error: ModelError) -> None:
    """Shortens a prompt that did not fit; else hands over to the next model; else stops."""
    may_shrink = error.remedy == "shrink" and run.state.shrinks[role] < MAX_SHRINKS
    has_calls_to_cut = role == "decide" and len(DecideView(run.state, task, run.gate.cards).calls) > 1
    if may_shrink and (has_calls_to_cut or (role == "write" and task.id == events.MAIN_TASK)):
        run.emit(events.Shrunk(task=task.id, role=role))
        return
    if may_shrink and role == "verify" and len(task.shown) > 1:
        most = max(_half_the_evidence(run, task), MIN_EVIDENCE_TOKENS)
        run.emit(events.Shrunk(task=task.id, role=role, evidence_tokens=most))
        await _choose_evidence(run, task)
        return
    lost, *successors = run.models(role)
    if error.model != lost.name:
        return  # another task has just handed over
    if successors:
        run.emit(events.ModelLost(task=task.id, model=lost.name, detail=str(error), successor=successors[0].name))
    else:
        run.emit(events.Stopped(task=task.id, reason="model_error", detail=str(error), outlook=error.outlook))
