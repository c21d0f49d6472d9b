"""A batch's progress: a bar at a terminal, and a line for each row anywhere else."""

import time
from collections import Counter
from collections.abc import Mapping
from datetime import timedelta

from research_agent.core.fields import spelled
from research_agent.core.result import Result
from research_agent.core.text.words import shorten
from research_agent.output.render.progress import Progress, dollars_text, spending

BAR_WIDTH = 20
ORDER = ("answered", "direct", "degraded", "failed", "pending", "skipped")


class Tally:
    def __init__(self, progress: Progress, finished: Mapping[int, str], total: int) -> None:
        """`finished` has the status of each row that is done already."""
        self._progress, self._statuses, self._total = progress, dict(finished), total
        self._counts, self._before = Counter(finished.values()), len(finished)
        self._began, self._tokens, self._is_priced = time.monotonic(), 0, True

    def add(self, number: int, result: Result, spent: float) -> None:
        if number in self._statuses:
            self._counts[self._statuses[number]] -= 1
        self._statuses[number] = result.status
        self._counts[result.status] += 1
        self._tokens += result.usage.input_tokens + result.usage.output_tokens
        self._is_priced &= result.usage.cost_usd is not None
        for warning in result.warnings:
            self._progress.warn(warning)
        if not self._progress.is_terminal or result.status == "failed":
            self._progress.line(f"[{self._figures(spent)}] row {number} {result.status}: {_outcome(result)}")
        self.draw(spent)

    def draw(self, spent: float) -> None:
        filled = BAR_WIDTH * min(len(self._statuses), self._total) // self._total
        self._progress.status(f"[{'#' * filled:-<{BAR_WIDTH}}] {self._figures(spent)}; {counts_text(self._counts)}")

    def summary(self, counts: Counter[str], spent: float) -> str:
        used = spending(self._tokens, spent if self._is_priced else None, time.monotonic() - self._began)
        return f"{counts_text(counts)}: {used}"

    def _figures(self, spent: float) -> str:
        done = len(self._statuses)
        parts = [f"{done:,}/{self._total:,}", dollars_text(spent) if self._is_priced else f"{self._tokens:,} tokens"]
        if self._before < done < self._total:
            seconds = (time.monotonic() - self._began) / (done - self._before) * (self._total - done)
            parts.append(f"{timedelta(seconds=round(seconds))} left")
        return ", ".join(parts)


def _outcome(result: Result) -> str:
    """With each value that the row has now. Its answer is as old as its first run, and may only list that run's."""
    found = {name: spelled(value) for name, value in result.values.items() if value is not None}
    lists_values = result.answer.startswith(tuple(f"{name}: " for name in found))
    said = "" if lists_values else shorten(result.answer or result.stop_detail or result.stop_reason, 200)
    return "; ".join(filter(None, [said, *(f"{name}: {shorten(text, 80)}" for name, text in found.items())]))


def counts_text(counts: Counter[str]) -> str:
    return ", ".join(f"{counts[status]:,} {status}" for status in ORDER if counts[status]) or "none done"
