"""All the checks of a verdict, in their order: the host's own, entailment, disputes and independent sites."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from research_agent.core.periods import is_about_now
from research_agent.core.proposals import Judgement, Rejection, Verdict
from research_agent.core.sources import Claim, Source, locate
from research_agent.core.state import TaskState
from research_agent.grounding.disputes import with_disputes
from research_agent.grounding.quotes import is_quoted
from research_agent.grounding.sites import backing, sites_behind
from research_agent.grounding.values import judge_with_fields
from research_agent.run.run import Run
from research_agent.strategies.strategy import strategy


async def checked(run: Run, task: TaskState, verdict: Verdict) -> Judgement:
    sources, limits = run.state.sources, run.state.limits

    def judge(unsupported: Sequence[Rejection] = ()) -> Judgement:
        known = task.values.values()
        return judge_with_fields(verdict, task.question, sources, task.shown, task.fields, known, unsupported)

    judgement = judge()
    if rejections := await unentailed(run, task, judgement.claims):
        judgement = judge(rejections)
    answer = judgement.answer if judgement.answers else ""
    claims = with_disputes(judgement.claims, task.question, answer, sources, task.shown)
    found: dict[str, Any] = {"claims": claims}
    basis = [*claims, *(Claim(text="", cites=value.cites) for value in (*task.values.values(), *judgement.values))]
    if answer and limits.min_sources > 1:
        found["sites_lacking"] = max(0, limits.min_sources - sites_behind(answer, task.question, basis, sources))
    if answer and (is_about_now(task.question) or is_about_now(run.state.started.question)):
        found["as_of"] = as_of = _newest(backing(answer, task.question, basis, sources), sources)
        later = (
            claim.text for claim in claims if claim.disputed and as_of and (_newest(claim.cites, sources) or "") > as_of
        )
        found["newer"] = next(later, None)
    return judgement.model_copy(update=found)


def _newest(cites: Iterable[str], sources: Mapping[int, Source]) -> str | None:
    return max(filter(None, (sources[locate(cite)[0]].date for cite in cites)), default=None)


async def unentailed(run: Run, task: TaskState, claims: Sequence[Claim]) -> list[Rejection]:
    """Asks only about those that are neither quoted word for word nor have passed before."""
    if not run.state.limits.entailment:
        return []
    passed = {(claim.text, claim.cites) for each in run.state.tasks.values() for claim in each.claims}
    open_ = [
        c for c in dict.fromkeys(claims) if (c.text, c.cites) not in passed and not is_quoted(c, run.state.sources)
    ]
    if not open_:
        return []
    failed = await strategy(run, "entail").entail(open_, run.state.sources, functools.partial(run.ask, task, "entail"))
    return [Rejection(text=c.text, cites=c.cites, problem=why, by_model=True) for c, why in failed.items()]
