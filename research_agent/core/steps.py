"""What a task does next, and what it has found: pure functions of the state."""

from collections.abc import Iterable
from dataclasses import dataclass

from research_agent.core.outcomes import Failure
from research_agent.core.proposals import BROWSE, CALCULATE, SEARCH
from research_agent.core.result import Citation, CitedClaim, FailedCall, FieldValue, Findings, Status, StopReason
from research_agent.core.sources import Claim, locate
from research_agent.core.state import State, TaskState

MAX_STALE_ROUNDS = 2
WEB_AND_SUMS = frozenset({SEARCH, BROWSE, CALCULATE, "search_wikipedia", "current_time"})


class Decide:
    pass


class RunCalls:
    pass


class Verify:
    pass


@dataclass(frozen=True)
class Finish:
    reason: StopReason
    detail: str = ""


def next_step(state: State, task: TaskState) -> Decide | RunCalls | Verify | Finish:
    if task.stopped:
        return Finish(task.stopped.reason, task.stopped.detail)
    if task.phase == "calls":
        return RunCalls()
    if task.phase == "verify":
        return Verify()
    if task.is_answered:
        return Finish("verified")
    if task.decisions and not task.has_begun:
        return Finish("direct")
    reason = _why_no_more_rounds(state, task)
    return Finish(reason) if reason else Decide()


def rounds_left(state: State, task: TaskState) -> int:
    """How many more decisions the task can have."""
    return 0 if _why_no_more_rounds(state, task) else state.limits.max_rounds - task.round


def _why_no_more_rounds(state: State, task: TaskState) -> StopReason | None:
    recent = [call for round_ in task.results[task.reopened_at :] for call in round_.values()]
    searches = [call.result for call in recent if call.action_id == SEARCH and call.how != "refused"]
    is_down = searches and all(isinstance(result, Failure) and result.reason != "no_results" for result in searches)
    has_a_page_to_try = "://" in task.question and all(call.action_id != BROWSE for call in task.history)
    has_another_way = has_a_page_to_try or not WEB_AND_SUMS.issuperset(state.started.tools)
    if is_down and not task.source_ids and not (has_another_way and task.round < min(2, state.limits.max_rounds)):
        return "search_unavailable"
    if task.round >= state.limits.max_rounds:
        return "max_rounds"
    asked_to_finish = task.round > task.reopened_at and not task.decisions[-1].calls
    return "no_progress" if asked_to_finish or task.round - task.last_progress >= MAX_STALE_ROUNDS else None


def final_claims(task: TaskState) -> list[Claim]:
    """Those that carry the answer; or, with no answer, all that have passed."""
    return list(task.verdict.claims) if task.verdict and task.verdict.answers else task.claims


def findings(state: State, task: TaskState, finish: Finish) -> Findings:
    status: Status = "failed" if finish.reason == "model_error" and not (task.claims or task.values) else "degraded"
    answer = ""
    if finish.reason == "direct":
        status, answer = "direct", task.decisions[-1].reply
    elif task.verdict and task.verdict.answers:  # also when the one more try at a dropped claim was cut short
        answer = task.verdict.answer
        if task.is_answered:
            status, finish = "answered", Finish("verified")
    elif task.verdict and task.verdict.sites_lacking and not finish.detail:
        wanted = state.limits.min_sources
        finish = Finish(
            finish.reason,
            f"Only {wanted - task.verdict.sites_lacking} of {wanted} independent sites back it (--min-sources).",
        )
    failures = {
        (call.hash, call.result.reason): FailedCall(
            action_id=call.action_id, args=call.args, reason=call.result.reason, detail=call.result.detail
        )
        for call in task.history
        if isinstance(call.result, Failure)
    }
    found = Findings(
        question=task.question,
        status=status,
        stop_reason=finish.reason,
        stop_detail=finish.detail,
        answer=answer,
        claims=[cited(state, claim) for claim in final_claims(task)],
        missing=list(task.missing),
        failures=list(failures.values()),
    )
    return found.model_copy(
        update={"fields": _fields(state, task, found), "as_of": task.verdict.as_of if task.verdict and answer else None}
    )


def _fields(state: State, task: TaskState, found: Findings) -> dict[str, FieldValue]:
    """A value is "not found" only if the research ran its course, and read something or met no obstacle."""
    is_barred = not task.source_ids and any(call.reason != "no_results" for call in found.failures)
    has_looked = found.stop_reason in ("max_rounds", "no_progress") and not found.lost_search and not is_barred
    empty = FieldValue(value=None, status="not_found" if has_looked else "could_not_look", citations=[])
    filled = {
        name: FieldValue(value=value.typed, status="found", citations=citations(state, value.cites))
        for name, value in task.values.items()
    }
    return {spec.name: filled.get(spec.name, empty) for spec in task.fields}


def cited(state: State, claim: Claim) -> CitedClaim:
    return CitedClaim(text=claim.text, citations=citations(state, claim.cites), disputed=claim.disputed)


def citations(state: State, cites: Iterable[str]) -> list[Citation]:
    found = []
    for id_, index in map(locate, cites):
        source = state.sources[id_]
        sentence = source.sentences[index]
        found.append(
            Citation(
                url=source.origin,
                title=source.title,
                quote=sentence.text,
                heading=sentence.heading,
                date=source.date,
                read_at=source.read_at,
                unconfirmed=source.unconfirmed,
                args=source.args,
                page=sentence.page,
                is_code=sentence.kind == "code",
                assumed=source.assumed,
            )
        )
    return found
