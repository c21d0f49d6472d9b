"""Counts and percentiles over many runs."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from research_agent.output.logs.summaries import Summary

PERCENTILES = (50, 90, 99)


def statistics(runs: Sequence[Summary]) -> dict[str, Any]:
    """Time, tokens and cost are those of the finished runs; cost, of those whose price was known.

    An attempt that was replaced counts in those, since it was paid for, and in nothing else.
    """
    finished = [run for run in runs if run.tokens is not None]
    standing = [run for run in runs if not run.replaced]
    failures = [failure for run in standing for failure in run.failures]
    return {
        "runs": len(standing),
        "replaced": len(runs) - len(standing),
        "outcomes": _counts(run.status for run in standing),
        "stop_reasons": _counts(run.stop_reason for run in standing if run.stop_reason),
        "failures_by_tool": _grouped((tool, reason) for tool, reason, _ in failures),
        "failures_by_domain": _grouped((domain, reason) for _, reason, url in failures if (domain := _domain(url))),
        "repeats_saved": sum(run.calls_reused for run in runs),
        "seconds": spread([run.seconds for run in finished]),
        "tokens": spread([run.tokens or 0 for run in finished]),
        "cost_usd": spread([run.cost_usd for run in finished if run.cost_usd is not None]),
    }


def _counts(values: Iterable[str]) -> dict[str, int]:
    return dict(sorted(Counter(values).items(), key=lambda pair: (-pair[1], pair[0])))


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, dict[str, int]]:
    reasons: dict[str, list[str]] = defaultdict(list)
    for name, reason in pairs:
        reasons[name].append(reason)
    return {name: _counts(reasons[name]) for name in sorted(reasons, key=lambda name: (-len(reasons[name]), name))}


def _domain(url: str) -> str:
    """The URL is as the model wrote it, which may be no URL at all."""
    host = re.match(
        r"(?:https?://)?(?:[^/@]*@)?(?:www\.)?(\[[0-9a-f:]+\]|[\w.-]+)(?::\d+)?(?:[/?#]|$)", url.strip().lower()
    )
    return host[1] if host else ""


def spread(values: list[float]) -> dict[str, float] | None:
    """By nearest rank, so that each figure is one that a run really had."""
    if not (ordered := sorted(values)):
        return None
    ranks = {f"p{percent}": ordered[math.ceil(percent * len(ordered) / 100) - 1] for percent in PERCENTILES}
    return {"runs": len(ordered), **ranks, "max": ordered[-1], "total": round(sum(ordered), 10)}
