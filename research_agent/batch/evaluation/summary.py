"""The figures of a set of grades, and of two sets side by side, and both as text: pure rules."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any, get_args

from research_agent.batch.evaluation.scoring import Graded, GraderRequest, Mark, Unscored
from research_agent.batch.input.table import with_repeats
from research_agent.core.result import Usage
from research_agent.core.text.words import one_line, shorten
from research_agent.output.logs.listing import spread
from research_agent.output.render.wording import counted, dollars_text

MARKS = get_args(Mark)
Z = 1.959964  # for 95%
Figures = dict[str, Any]
APART = {
    "failed": "failed, because the model stopped answering; the same command tries them again",
    "pending": "not yet run; the same command carries on",
    "ungraded": "left ungraded; the same command asks the grader again",
    "not_scorable": "not scorable, since the accepted answer is blank",
    "skipped": "skipped, since the question is empty or too long",
}
USAGE = {
    "input_tokens": "Tokens in", "output_tokens": "Tokens out", "cost_usd": "Cost",
    "requests_per_question": "Requests per question", "median_seconds": "Median seconds", "p90_seconds": "p90 seconds",
}  # fmt: skip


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
    # A repeated question is paired with its repeat.
    a, b = (dict(zip(with_repeats(one_line(g.question) for g in side), side, strict=True)) for side in (first, second))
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


def score_lines(score: Figures) -> Iterator[str]:
    yield f"{_made(score)}: {score['scored']:,} of {counted(score['questions'], 'question')} scored\n"
    yield from _table([score])
    if usage := score["judge_usage"]:
        tokens = f"{usage['input_tokens']:,} tokens in, {usage['output_tokens']:,} out"
        requests = counted(usage["requests"], "request")
        yield f"{'The grader, apart':23}{requests}, {tokens}, cost {_used(usage, 'cost_usd')}"
    yield ""
    yield from (f"Not in the shares: {score[name]:,} {why}." for name, why in APART.items() if score[name])
    if score["lost_search"]:
        yield f"Of those not attempted, {score['lost_search']:,} lost the search; the same command tries them again."
    yield _grading(score)
    yield f"Results: {one_line(score['results'])}\nEach question's grade: {one_line(score['grades'])}"


def comparison_lines(both: Figures) -> Iterator[str]:
    a, b = both["a"], both["b"]
    for change in both["changed"]:
        yield shorten(change["question"], 300)
        yield f"  {'accepted':17}{shorten(' | '.join(change['accepted']), 200) or '(unanswerable)'}"
        for side in "ab":
            grade, answer = change[side]["grade"].replace("_", " "), shorten(change[side]["answer"], 200)
            yield f"  {side.upper()} {grade:15}{answer}".rstrip() + ("\n" if side == "b" else "")
    yield f"A: {one_line(a['results'])} ({_made(a)})\nB: {one_line(b['results'])} ({_made(b)})"
    yield (
        f"{counted(both['paired'], 'question')} scored in both, {len(both['changed']):,} with another grade. Left out: "
        f"{both['only_in_a']:,} only in A, {both['only_in_b']:,} only in B, {both['not_scored_in_both']:,} unscored.\n"
    )
    yield f"{'':23}{'A':32}{'B':32}B - A"
    yield from _table([a, b], both["difference"])
    yield (
        f"\nRight only in A: {both['right_only_in_a']:,}. Right only in B: {both['right_only_in_b']:,}. "
        f"p = {both['p_value']:.3g} (exact McNemar test, two-sided)."
    )
    if other := both["other_accepted_answers"]:
        yield f"The accepted answers differ for {counted(other, 'question')}. Run `eval` again on both to score alike."
    if a["judge"] != b["judge"]:
        yield "They were not graded by the same grader, so the rule grades both."
    yield _grading(both)


def _table(scores: list[Figures], difference: Figures | None = None) -> Iterator[str]:
    shares = (*MARKS, "right_among_attempted", "exact_match")
    rows = {name.replace("_", " ").capitalize(): [_share(score[name]) for score in scores] for name in shares}
    rows["F1"] = ["-" if score["f1"] is None else f"{score['f1']:.1%}" for score in scores]
    if any(score["unanswerable"]["count"] for score in scores):
        rows["Unanswerable"] = ["{answered:,} of {count:,} got an answer".format(**s["unanswerable"]) for s in scores]
    for name, label in USAGE.items():
        rows[label] = [_used(score["usage"], name) for score in scores]
        if difference:
            sign = "" if not difference[name] else "-" if difference[name] < 0 else "+"
            rows[label].append(sign + _used(difference, name))
    return (f"{label:23}{''.join(f'{cell:32}' for cell in cells)}".rstrip() for label, cells in rows.items())


def _share(share: Figures) -> str:
    if share["share"] is None:
        return "-"
    low, high = share["interval"]
    return f"{share['count']:<5,} {share['share']:6.1%} ({low:.1%} to {high:.1%})"


def _used(usage: Figures, name: str) -> str:
    if (value := usage[name]) is None:
        return "unknown"
    return dollars_text(value) if name == "cost_usd" else f"{abs(round(value, 2)):,}"


def _made(score: Figures) -> str:
    return one_line(", ".join([*score["models"], "closed book" if score["closed_book"] else "with tools"]))


def _grading(score: Figures) -> str:
    how = f"Graded by {one_line(score['judge'])}" if score["judge"] else f"Graded by rule: {score['rule']}"
    return f"{how}.\nIn brackets: Wilson 95% intervals."
