"""Live progress: a line for each event of a run that a person cares about, and a batch's bar or line for each row."""

import os
import shutil
import time
from collections import Counter
from collections.abc import Mapping
from datetime import timedelta
from typing import TextIO

from research_agent.core import events
from research_agent.core.fields import spelled
from research_agent.core.notices import Notice
from research_agent.core.result import Result
from research_agent.core.text.words import one_line, shorten
from research_agent.output.render import timeline
from research_agent.output.render.wording import counted, dollars_text, plain, spending

BOLD, DIM, GREEN, YELLOW = "1", "2", "32", "33"
QUIET_SECONDS = 15  # between the lines that only say that a model is still working
BAR_WIDTH = 20
ORDER = ("answered", "partial", "not_found", "direct", "degraded", "failed", "pending", "skipped")


class Progress:
    """Coloured at a terminal; plain lines anywhere else."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.is_terminal = stream.isatty() and os.environ.get("TERM") != "dumb"
        self._meter = ("", -1)  # the running notice, and its last printed percentage
        self._line_is_open = False
        self._status = self._label = ""
        self._questions: dict[str, str] = {}
        self._files: dict[str, str] = {}  # by the task that asks each
        self._warned: set[str] = set()
        self._last_error, self._timeline = "", timeline.Timeline()
        self._printed_at = time.monotonic()

    def status(self, text: str) -> None:
        """At a terminal, a line that stays below the others."""
        if self.is_terminal:
            self._status = text[: shutil.get_terminal_size().columns - 1]
            print(f"\r{self._status}\x1b[K", end="", file=self._stream, flush=True)

    def line(self, text: str, style: str = "") -> None:
        text = self._label + text
        if style and self.is_terminal and not os.environ.get("NO_COLOR"):
            text = f"\x1b[{style}m{text}\x1b[0m"
        start = "\r\x1b[K" if self._status else "\n" if self._line_is_open else ""
        print(f"{start}{text}\n{self._status}", end="", file=self._stream, flush=True)
        self._line_is_open, self._printed_at = False, time.monotonic()

    def working(self, text: str) -> None:
        """How a slow request stands. A deep run's tasks share the terminal, also with a question to the user."""
        if self.is_terminal and not self._questions:
            self.status(text and f"  {text}")
        elif text and time.monotonic() - self._printed_at >= QUIET_SECONDS:
            self.line(f"  {text}", DIM)

    def notice(self, notice: Notice) -> None:
        text = one_line(notice.text)
        if notice.fraction is None:
            self.line(text, DIM)
            return
        step = 1 if self.is_terminal else 20
        meter = (text, int(notice.fraction * 100) // step * step)
        if meter == self._meter:
            return
        self._meter = meter
        if self.is_terminal:
            self._line_is_open = meter[1] < 100
            print(f"\r{text}: {meter[1]}%\x1b[K", end="" if self._line_is_open else "\n", file=self._stream, flush=True)
        else:
            self.line(f"{text}: {meter[1]}%")

    def event(self, event: events.Event) -> None:
        if isinstance(event, events.TaskStarted) and event.parent:
            self._files[event.task] = one_line(event.files[0].path)
        if file := self._files.get(getattr(event, "task", "")):  # each of a hundred files gets only its answer
            if isinstance(event, events.VerdictChecked) and event.answers and not event.retry:
                self.line(f"    {file}: {shorten(event.answer, 100)}", DIM)
            return
        self._label = timeline.task_label(event)
        try:
            self._show(event)
        finally:
            self._label = ""

    def _show(self, event: events.Event) -> None:
        entries = list(self._timeline.entries(event))
        self._last_error = "" if isinstance(event, events.RunConfig) else self._last_error
        match event:
            case events.Planned(questions=[_, *_]) | events.Decided(calls=[_, *_]) | events.DocumentRead():
                for depth, text in entries:
                    self.line("  " * depth + one_line(text), "" if depth else BOLD)
            case events.TaskStarted() if self._label:
                self._questions[event.task] = one_line(event.question)
            case events.Written():
                heading = self._questions.get(event.task, "Section") if self._label else "Summary"
                self.line(heading, BOLD)
                self.line("  " + one_line(" ".join(sentence.text for sentence in event.sentences)), GREEN)
            case events.Recalled() if event.sources:
                self.line(f"Looking first in the {counted(len(event.sources), 'source')} already read", DIM)
            case events.StatementChecked() if event.verdict != "uncited":
                self.line(f"  {timeline.describe_check(event)}", GREEN if event.verdict == "supported" else YELLOW)
            case events.ToolResult() if not (event.by_host and event.how == "reused"):
                self.line(f"    {timeline.describe_outcome(event)}", DIM if event.result.ok else YELLOW)
            case events.ModelRequest(role="verify"):
                self.line("  verifying", DIM)
            case events.ModelReply(error=str(error)):
                self.line("  the same fault again" if error == self._last_error else f"  {error}", YELLOW)
                self._last_error = error
            case events.ModelReply(warning=str(warning)) | events.ModelLost(warning=warning):
                self.warn(warning)
            case events.Shrunk():
                self.line("  asking again with a shorter prompt", DIM)
            case events.VerdictChecked():
                self._verdict(event)
            case events.Resumed():
                self.line(f"Resuming {one_line(event.run_id)}", BOLD)
            case events.RunFinished(result=result):
                for warning in result.warnings:
                    self.warn(warning)
                self.line(f"{timeline.describe_ending(event)}. Log: {one_line(result.log)}", DIM)

    def warn(self, warning: str) -> None:
        if warning not in self._warned:
            self._warned.add(warning)
            self.line(f"Warning: {one_line(warning)}", YELLOW)

    def _verdict(self, verdict: events.VerdictChecked) -> None:
        for problem in filter(None, [*(claim.problem for claim in verdict.rejected), verdict.answer_problem]):
            self.line(f"    rejected: {shorten(problem, 160)}", YELLOW)
        if verdict.abstained:
            self.line(f"    no answer taken: {shorten(verdict.abstained, 160)}", YELLOW)
        if verdict.retry:
            return
        checked = counted(len(verdict.claims) + len(verdict.values), "checked claim")
        if verdict.answers:
            self.line(f"  verdict: enough, with {checked}", GREEN)
        else:
            missing = f"; missing: {shorten('; '.join(verdict.missing), 200)}" if verdict.missing else ""
            lacking = f"; {counted(verdict.sites_lacking, 'more site')} needed" if verdict.sites_lacking else ""
            self.line(f"  verdict: not enough, with {checked}{missing}{lacking}")


class Tally:
    def __init__(self, progress: Progress, finished: Mapping[int, str], total: int) -> None:
        """`finished` has the status of each row that is done already."""
        self._progress, self._statuses, self._total = progress, dict(finished), total
        self._counts, self._before = Counter(finished.values()), len(finished)
        self._began, self._tokens, self._is_priced = time.monotonic(), 0, True

    def add(self, number: int, status: str, result: Result, spent: float) -> None:
        if number in self._statuses:
            self._counts[self._statuses[number]] -= 1
        self._statuses[number] = status
        self._counts[status] += 1
        self._tokens += result.usage.input_tokens + result.usage.output_tokens
        self._is_priced &= result.usage.cost_usd is not None
        for warning in result.warnings:
            self._progress.warn(warning)
        if not self._progress.is_terminal or result.status == "failed":
            self._progress.line(f"[{self._figures(spent)}] row {number} {plain(status)}: {_outcome(result)}")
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
    said = "" if lists_values else shorten(result.answer or result.stop_detail or plain(result.stop_reason), 200)
    return "; ".join(filter(None, [said, *(f"{name}: {shorten(text, 80)}" for name, text in found.items())]))


def counts_text(counts: Counter[str]) -> str:
    return ", ".join(f"{counts[status]:,} {plain(status)}" for status in ORDER if counts[status]) or "none done"
