"""All the checks of a verdict, in their order: the rules, the judge, disputes and independent sites."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from research_agent.core.coverage import complete_reads, is_pointed_at, way_to_all
from research_agent.core.fields import spelled
from research_agent.core.proposals import BROWSE, UNSUPPORTED, CheckedVerdict, Judgement, Rejection, Statement, Verdict
from research_agent.core.sources import Claim, Source, locate
from research_agent.core.state import State, TaskState, cites_of, with_carried
from research_agent.core.text.claim_text import statement, steps_in
from research_agent.core.text.language import NAMES, language
from research_agent.core.text.periods import is_about_now
from research_agent.core.text.questions import asks_for_a_summary
from research_agent.core.text.words import estimate_tokens
from research_agent.grounding.agreement import backing, sites_behind, with_disputes
from research_agent.grounding.answers import by_rules
from research_agent.grounding.claims import is_quoted
from research_agent.grounding.values import labelled
from research_agent.output.render.wording import wording
from research_agent.researching.run.run import Run
from research_agent.researching.strategies.strategy import strategy

MIN_LANGUAGE_TOKENS = 8  # the language of fewer cannot be told


async def checked(run: Run, task: TaskState, verdict: Verdict) -> CheckedVerdict:
    sources, carried = run.state.sources, task.carried_in_view
    rules = functools.partial(
        by_rules, verdict, task.question, sources, task.shown, task.fields, task.values.values(), carried=carried
    )
    checked_verdict = rules()
    subjects = _to_judge(run.state, task, checked_verdict)
    asked = _answer_statement(task, checked_verdict) if verdict.answer and checked_verdict.answers else None
    if asked:  # a sum that is only the short answer means nothing without the question
        subjects |= {c: asked for c in subjects if c.calculation and (c.text, c.cites) == (asked.text, asked.cites)}
    judgements = await judged(run, task, [*subjects.values(), *filter(None, [asked])])
    doubted = {c: judgements[each] for c, each in subjects.items() if each in judgements and judgements[each].problem}
    if doubted:
        again = rules([Rejection(**dict(c), problem=own.problem or "", by_model=True) for c, own in doubted.items()])
        # An answer that the rules refused was not judged, so it cannot pass now that a claim is gone.
        problem = again.answer_problem or checked_verdict.answer_problem
        checked_verdict = again.model_copy(update={"answer_problem": problem})
    judgement = judgements.get(asked)
    if judgement and (problem := judgement.problem or _lost_backing(judgement, task, checked_verdict, doubted)):
        checked_verdict = checked_verdict.model_copy(update={"answer_problem": problem})
    return _with_gaps(run.state, task, _weighed(run.state, task, checked_verdict))


def _with_gaps(state: State, task: TaskState, verdict: CheckedVerdict) -> CheckedVerdict:
    """It is not whole if it is about all of something and rests on a selection, or if its list lost a line."""
    cites = _cites(task, verdict)
    is_a_summary = _is_a_summary(state, task, cites)
    is_about_all = verdict.about_all or is_a_summary
    is_selection = bool(is_about_all and cites and not way_to_all(state, task, cites, is_a_summary))
    kept = [step for claim in with_carried(task, verdict.claims) for step in steps_in(claim.text)]
    rejected = [*verdict.rejected, *(claim for claim in task.dropped if set(claim.cites).isdisjoint(cites))]
    failed = {step for claim in rejected for step in steps_in(claim.text)}
    lost = sorted(failed.union(range(min(kept, default=0), max(kept, default=0))).difference(kept) if kept else ())
    lost_a_line = rejected and (is_about_all or failed or (kept and any("```" in c.text for c in rejected)))
    found: dict[str, Any] = {"is_selection": is_selection, "lost_steps": tuple(lost)}
    if verdict.answers and (is_selection or lost or lost_a_line):
        found["partial"] = True
        found["missing"] = (*verdict.missing, wording(task.question)["selection" if is_selection else "lost_line"])
    return verdict.model_copy(update=found)


def _is_a_summary(state: State, task: TaskState, cites: Sequence[str]) -> bool:
    """Of a document. One of a subject, from what the web has on it, makes no claim to be of all."""
    if not asks_for_a_summary(task.question):
        return False
    has_a_page = any(call.action_id == BROWSE and is_pointed_at(call.subject, task.question) for call in task.history)
    return has_a_page or any(state.sources[locate(cite)[0]].path for cite in cites)


def step_count(verdict: CheckedVerdict) -> int:
    return sum(len(steps_in(claim.text)) for claim in (*verdict.claims, *verdict.rejected))


def _weighed(state: State, task: TaskState, verdict: CheckedVerdict) -> CheckedVerdict:
    """With what its sources say taken together: their disputes, how many sites they are, and their dates."""
    sources, min_sources = state.sources, 1 if task.parent else state.limits.min_sources
    answer = verdict.answer if verdict.answers else ""
    # Where files are gone through, the same words with another figure are each file's own fact.
    rivals = () if verdict.about_all or complete_reads(state, task) else task.shown
    claims = with_disputes(verdict.claims, task.question, answer, sources, rivals)
    found: dict[str, Any] = {"claims": claims, "wrong_language": _is_in_another_language(state, task, verdict)}
    values = (Claim(text="", cites=value.cites) for value in (*task.values.values(), *verdict.values))
    basis = [*task.carried, *claims, *values]
    if answer and min_sources > 1:
        found["sites_lacking"] = max(0, min_sources - sites_behind(answer, task.question, basis, sources))
    if answer and (is_about_now(task.question) or is_about_now(state.started.question)):
        found["as_of"] = as_of = _newest(backing(answer, task.question, basis, sources), sources)
        later = (c.text for c in claims if c.disputed and as_of and (_newest(c.cites, sources) or "") > as_of)
        found["newer"] = next(later, None)
    return verdict.model_copy(update=found)


async def judged(run: Run, task: TaskState, statements: Sequence[Statement]) -> dict[Statement | None, Judgement]:
    """Empty if the user has turned the judge off."""
    asked = list(dict.fromkeys(statements))
    if not asked or not run.state.limits.entailment:
        return {}
    context = task.context if any(each.question for each in asked) else ()
    ask = functools.partial(run.ask, task, "entail")
    return dict(zip(asked, await strategy(run, "entail").judge(asked, run.state.sources, context, ask), strict=True))


def needs_judging(state: State, claim: Claim) -> bool:
    """Not if it is its quotes word for word, or has passed before."""
    alike = (each for task in state.tasks.values() for each in task.claims if each.cites == claim.cites)
    passed = (each.model_copy(update={"disputed": claim.disputed}) for each in alike)
    return not is_quoted(claim, state.sources) and (state.has_unjudged or claim not in passed)


def _to_judge(state: State, task: TaskState, verdict: CheckedVerdict) -> dict[Claim, Statement]:
    """By the claim, or for a field's value by what its rejection would say."""
    found = {claim: Statement.of(claim) for claim in verdict.claims if needs_judging(state, claim)}
    asked = {spec.name: spec.question for spec in task.fields}
    for value in verdict.values:
        question = f"{task.question.rstrip()} {asked[value.field]}"
        text = spelled(value.typed) if isinstance(value.typed, bool) else value.text
        found[Claim(text=labelled(value), cites=value.cites)] = Statement(text, value.cites, question)
    return found


def _cites(task: TaskState, verdict: CheckedVerdict) -> tuple[str, ...]:
    return cites_of([*task.carried_in_view, *verdict.claims, *verdict.values, *task.values.values()])


def _lost_backing(
    judgement: Judgement, task: TaskState, verdict: CheckedVerdict, doubted: Mapping[Claim, Judgement]
) -> str | None:
    """The reply must still show what the answer was judged on, and the verifier must not have misread that."""
    kept = set(_cites(task, verdict))
    lost = {cite for c, own in doubted.items() for cite in c.cites if cite not in kept or own.verdict == "contradicted"}
    return f"{UNSUPPORTED} refused a claim that it rests on" if lost.intersection(judgement.cites or lost) else None


def _answer_statement(task: TaskState, verdict: CheckedVerdict) -> Statement:
    worked = tuple(claim.calculation for claim in verdict.claims if claim.calculation)
    cites, inferred = _cites(task, verdict), verdict.answer_is_inferred
    return Statement(verdict.answer, cites, task.question, inferred, calculations=worked, partial=verdict.partial)


def _is_in_another_language(state: State, task: TaskState, verdict: CheckedVerdict) -> bool:
    """A quote stays as it is, and the user's instructions may ask for any language."""
    if not verdict.answers or state.started.instructions or (asked_in := language(task.question)) not in NAMES:
        return False
    own = (statement(c.text, with_code=False) for c in verdict.claims if not is_quoted(c, state.sources))
    text = " ".join([*own, verdict.answer])
    return estimate_tokens(text) >= MIN_LANGUAGE_TOKENS and language(text, asked_in) != asked_in


def _newest(cites: Iterable[str], sources: Mapping[int, Source]) -> str | None:
    return max(filter(None, (sources[locate(cite)[0]].date for cite in cites)), default=None)
