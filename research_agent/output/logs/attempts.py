"""Which runs of a batch's row a later one has replaced."""

from collections.abc import Iterable

from research_agent.output.logs.summaries import Summary

CUT_OFF = ("failed", "running", "interrupted")


def newest_first(runs: Iterable[Summary]) -> list[Summary]:
    """With `replaced` set."""
    ordered = sorted(runs, key=lambda run: run.started, reverse=True)
    attempts: dict[tuple[str, str], list[Summary]] = {}
    for at, run in enumerate(ordered):
        if run.batch_id:
            later = attempts.setdefault((run.batch_id, run.row_key), [])
            if any(_replaces(each, run) for each in later):
                ordered[at] = run._replace(replaced=True)
            later.append(run)
    return ordered


def _replaces(later: Summary, earlier: Summary) -> bool:
    """A batch keeps a result over a run that was cut off, and a run for one more field leaves the others standing."""
    if earlier.status == "running" or (later.status in CUT_OFF and earlier.status not in CUT_OFF):
        return False
    if not later.follows:
        return True
    keeps_its_answer = earlier.answer and later.fields and not earlier.fields
    return set(later.fields).issuperset(earlier.fields) and not keeps_its_answer
