"""Many runs as the page shows them: pure functions of their summaries."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from research_agent.core.proposals import BROWSE
from research_agent.interfaces.page.run_view import SEARCHES
from research_agent.output.logs.summaries import Summary

MAX_THREAD = 50
# A row's status, where several runs made it: a field that is still empty outweighs one that is filled.
ROW_STATUSES = ("running", "degraded", "answered", "direct", "failed", "interrupted")


def listed(run: Summary) -> dict[str, Any]:
    return run.public() | {"name": Path(run.log).stem, "cause": cause(run)}


def cause(run: Summary) -> str | None:
    """Why it has no answer. Running out of rounds or of ideas is only how it ended."""
    if run.status not in ("degraded", "failed") or run.stop_reason == "not_passed":
        return None
    if run.stop_reason not in ("no_progress", "max_rounds"):
        return run.stop_reason
    if run.answer:
        return "values_missing"
    if run.sources_read:
        return "claims_refused" if run.claims_rejected else "not_in_sources"
    if any(tool == BROWSE and reason != "unseen_url" for tool, reason, _ in run.failures):
        return "pages_failed"
    searches = {reason for tool, reason, _ in run.failures if tool in SEARCHES}
    return "nothing_found" if searches == {"no_results"} else "search_failed" if searches else "nothing_read"


def thread(run: Summary, runs: Sequence[Summary]) -> dict[str, list[dict[str, Any]]]:
    """The questions that led to it, the first first, and those that were asked after it."""
    talk = [] if run.batch else [each for each in runs if not each.batch]
    by_id, earlier = {each.run_id: each for each in talk}, [run]
    while len(earlier) <= MAX_THREAD and (before := by_id.get(earlier[0].follows or "")) and before not in earlier:
        earlier.insert(0, before)
    later = sorted((each for each in talk if each.follows == run.run_id), key=lambda each: each.started)
    return {"earlier": list(map(listed, earlier[:-1])), "later": list(map(listed, later[:MAX_THREAD]))}


def rows_of(runs: Sequence[Summary]) -> list[Summary]:
    """The run that stands for each row of one batch. `runs` come newest first."""
    attempts: dict[str, list[Summary]] = {}
    for run in runs:
        if not run.replaced:
            attempts.setdefault(run.row_key, []).append(run)
    rows = [min(each, key=_weight) for each in attempts.values()]
    return rows[: runs[0].batch_size] if runs else []  # any more have left the input


def batches(chosen: Sequence[Summary], every: Sequence[Summary]) -> list[dict[str, Any]]:
    """Those that have a run among the `chosen`, each counted whole. Both come newest first."""
    runs: dict[str, list[Summary]] = {run.batch_id: [] for run in chosen if run.batch_id}
    for run in every:
        runs.get(run.batch_id or "", []).append(run)
    return [batch(own) for own in runs.values()]


def batch(runs: Sequence[Summary]) -> dict[str, Any]:
    latest, rows = runs[0], rows_of(runs)
    costs = [run.cost_usd for run in runs if run.tokens is not None]
    return {
        "id": latest.batch_id,
        "name": latest.batch,
        "path": latest.batch_path,
        "started": latest.started,
        "rows": len(rows),
        "size": latest.batch_size,
        "outcomes": Counter(run.status for run in rows),
        "replaced": sum(run.replaced for run in runs),
        "unjudged": sum(run.unjudged for run in rows),
        "cost_usd": None if None in costs or not costs else round(sum(filter(None, costs)), 10),
    }


def _weight(run: Summary) -> int:
    return ROW_STATUSES.index(run.status) if run.status in ROW_STATUSES else len(ROW_STATUSES)
