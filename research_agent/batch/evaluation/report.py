"""A score or a comparison as text."""

from collections.abc import Iterator

from research_agent.batch.evaluation.summary import MARKS, Figures
from research_agent.core.text.words import one_line, shorten
from research_agent.output.render.progress import counted, dollars_text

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
