"""All the checks of a verdict, in their order: the rules, the judge of support, disputes and independent sites."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from research_agent.core.fields import Value, spelled
from research_agent.core.judge import UNSUPPORTED, Judgement, Statement
from research_agent.core.proposals import CheckedVerdict, Rejection, Verdict
from research_agent.core.sources import Claim, Source, locate
from research_agent.core.state import State, TaskState
from research_agent.core.text.claim_text import statement
from research_agent.core.text.language import NAMES, language
from research_agent.core.text.periods import is_about_now
from research_agent.core.text.words import estimate_tokens
from research_agent.grounding.disputes import with_disputes
from research_agent.grounding.quotes import is_quoted
from research_agent.grounding.sites import backing, sites_behind
from research_agent.grounding.values import labelled
from research_agent.grounding.verdicts import by_rules
from research_agent.researching.run.run import Run
from research_agent.researching.strategies.strategy import strategy

MIN_LANGUAGE_TOKENS = 8  # the language of fewer cannot be told


async def checked(run: Run, task: TaskState, verdict: Verdict) -> CheckedVerdict:
    sources, limits = run.state.sources, run.state.limits
    rules = functools.partial(by_rules, verdict, task.question, sources, task.shown, task.fields, task.values.values())
    judgement = rules()
    subjects = _to_judge(run.state, task, judgement)
    asked = _answer_statement(task, judgement) if verdict.answer and judgement.answers else None
    if asked:  # a sum that is only the short answer means nothing without the question
        subjects |= {c: asked for c in subjects if c.calculation and (c.text, c.cites) == (asked.text, asked.cites)}
    checks = await judged(run, task, [*subjects.values(), *filter(None, [asked])])
    doubted = {claim: checks[each] for claim, each in subjects.items() if each in checks and checks[each].problem}
    if doubted:
        again = rules(
            [Rejection(**dict(c), problem=check.problem or "", by_model=True) for c, check in doubted.items()]
        )
        # An answer that the rules refused was not judged, so it cannot pass now that a claim is gone.
        judgement = again.model_copy(update={"answer_problem": again.answer_problem or judgement.answer_problem})
    if asked in checks and (problem := checks[asked].problem or _lost_backing(checks[asked], task, judgement, doubted)):
        judgement = judgement.model_copy(update={"answer_problem": problem})
    answer = judgement.answer if judgement.answers else ""
    claims = with_disputes(judgement.claims, task.question, answer, sources, task.shown)
    found: dict[str, Any] = {"claims": claims, "wrong_language": _is_in_another_language(run.state, task, judgement)}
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
    passed = (each.model_copy(update={"disputed": claim.disputed}) for t in state.tasks.values() for each in t.claims)
    return not is_quoted(claim, state.sources) and (state.has_unjudged or claim not in passed)


def _to_judge(state: State, task: TaskState, judgement: CheckedVerdict) -> dict[Claim, Statement]:
    """By the claim, or for a field's value by what its rejection would say."""
    found = {claim: Statement.of(claim) for claim in judgement.claims if needs_judging(state, claim)}
    labels = {spec.name: spec.label for spec in task.fields}
    for value in judgement.values:
        question = f"{task.question.rstrip()} What is the {labels[value.field]}?"
        text = spelled(value.typed) if isinstance(value.typed, bool) else value.text
        found[Claim(text=labelled(value), cites=value.cites)] = Statement(text, value.cites, question)
    return found


def _cites(task: TaskState, judgement: CheckedVerdict) -> tuple[str, ...]:
    backers: tuple[Claim | Value, ...] = (*judgement.claims, *judgement.values, *task.values.values())
    return tuple(dict.fromkeys(cite for each in backers for cite in each.cites))


def _lost_backing(
    check: Judgement, task: TaskState, judgement: CheckedVerdict, doubted: Mapping[Claim, Judgement]
) -> str | None:
    """The reply must still show what the answer was judged on, and the verifier must not have misread that."""
    kept = set(_cites(task, judgement))
    lost = {cite for c, own in doubted.items() for cite in c.cites if cite not in kept or own.verdict == "contradicted"}
    return f"{UNSUPPORTED} refused a claim that it rests on" if lost.intersection(check.cites or lost) else None


def _answer_statement(task: TaskState, judgement: CheckedVerdict) -> Statement:
    return Statement(
        judgement.answer,
        _cites(task, judgement),
        task.question,
        inferred=judgement.answer_is_inferred,
        calculations=tuple(claim.calculation for claim in judgement.claims if claim.calculation),
        partial=judgement.partial,
    )


def _is_in_another_language(state: State, task: TaskState, judgement: CheckedVerdict) -> bool:
    """A quote stays as it is, and the user's instructions may ask for any language."""
    own = (statement(c.text, with_code=False) for c in judgement.claims if not is_quoted(c, state.sources))
    text, asked_in = " ".join([*own, judgement.answer if judgement.answers else ""]), language(task.question)
    if state.started.instructions or asked_in not in NAMES or estimate_tokens(text) < MIN_LANGUAGE_TOKENS:
        return False
    return judgement.answers and language(text, asked_in) != asked_in


def _newest(cites: Iterable[str], sources: Mapping[int, Source]) -> str | None:
    return max(filter(None, (sources[locate(cite)[0]].date for cite in cites)), default=None)
