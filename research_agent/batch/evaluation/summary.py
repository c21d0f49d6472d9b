"""The figures of a set of grades, and of two sets side by side: pure rules."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any, get_args

from research_agent.batch.evaluation.files import GraderRequest
from research_agent.batch.evaluation.scoring import Graded, Mark, Unscored
from research_agent.core.result import Usage
from research_agent.core.text.words import one_line
from research_agent.output.logs.statistics import spread

MARKS = get_args(Mark)
Z = 1.959964  # for 95%
Figures = dict[str, Any]


def share(count: int, total: int) -> Figures:
    """With Wilson's interval."""
    if not total:
        return {"count": 0, "share": None, "interval": None}
    middle, half = count + Z**2 / 2, Z * math.sqrt(count * (total - count) / total + Z**2 / 4)
    interval = [round(max(0.0, end / (total + Z**2)), 4) for end in (middle - half, middle + half)]
    return {"count": count, "share": round(count / total, 4), "interval": interval}


def sign_test(wins: int, losses: int) -> float:
    """Two-sided and exact, which for paired outcomes is McNemar's test."""
    tail = sum(math.comb(wins + losses, fewer) for fewer in range(min(wins, losses) + 1))
    return min(1.0, 2 * tail / (1 << (wins + losses)))


def spending(used: Sequence[Usage | GraderRequest]) -> Figures:
    costs = [each.cost_usd for each in used]
    return {
        "input_tokens": sum(each.input_tokens for each in used),
        "output_tokens": sum(each.output_tokens for each in used),
        "cost_usd": None if None in costs else round(sum(filter(None, costs)), 10),
    }


def summary(grades: Sequence[Graded]) -> Figures:
    counts = Counter[str](each.grade for each in grades)
    scored = sum(counts[mark] for mark in MARKS)
    matched = [each for each in grades if each.f1 is not None]
    unanswerable = [each.grade for each in grades if each.accepted == [] and each.grade in MARKS]
    used = [each.usage for each in grades if each.usage]
    seconds = spread([usage.seconds for usage in used]) or {}
    return {
        "questions": len(grades),
        "scored": scored,
        **{mark: share(counts[mark], scored) for mark in MARKS},
        "right_among_attempted": share(counts["right"], counts["right"] + counts["wrong"]),
        "exact_match": share(sum(bool(each.exact_match) for each in matched), len(matched)),
        "f1": round(fmean(each.f1 or 0 for each in matched), 4) if matched else None,
        "unanswerable": {"count": len(unanswerable), "answered": unanswerable.count("wrong")},
        **{name: counts[name] for name in get_args(Unscored)},
        "lost_search": sum(each.lost_search for each in grades),
        "usage": {
            **spending(used),
            "requests_per_question": round(fmean(usage.model_requests for usage in used), 2) if used else None,
            "median_seconds": seconds.get("p50"),
            "p90_seconds": seconds.get("p90"),
        },
    }


def comparison(first: Sequence[Graded], second: Sequence[Graded]) -> Figures:
    """Every figure is of the questions that both have scored."""
    a, b = _by_question(first), _by_question(second)
    shared = [(a[key], b[key]) for key in a if key in b]
    pairs = [pair for pair in shared if all(each.grade in MARKS for each in pair)]
    sides = [summary([pair[side] for pair in pairs]) for side in (0, 1)]
    changed = [(one, other) for one, other in pairs if one.grade != other.grade]
    wins = [sum(pair[side].grade == "right" for pair in changed) for side in (0, 1)]
    before, after = (side["usage"] for side in sides)
    return {
        "paired": len(pairs),
        "only_in_a": len(a) - len(shared),
        "only_in_b": len(b) - len(shared),
        "not_scored_in_both": len(shared) - len(pairs),
        "other_accepted_answers": sum(set(one.accepted or ()) != set(other.accepted or ()) for one, other in pairs),
        "a": sides[0],
        "b": sides[1],
        "right_only_in_a": wins[0],
        "right_only_in_b": wins[1],
        "p_value": sign_test(*wins),
        "difference": {
            name: None if None in (before[name], after[name]) else round(after[name] - before[name], 10)
            for name in before
        },
        "changed": [
            {"question": one.question, "accepted": one.accepted, "a": _brief(one), "b": _brief(other)}
            for one, other in changed
        ],
    }


def _brief(each: Graded) -> Figures:
    return each.model_dump(include={"grade", "answer", "run_id"})


def _by_question(grades: Sequence[Graded]) -> dict[tuple[str, int], Graded]:
    """A repeated question is paired with its repeat."""
    found, seen = {}, Counter[str]()
    for each in grades:
        question = one_line(each.question)
        found[question, seen[question]] = each
        seen[question] += 1
    return found
