"""Live progress: a line for each event of a run that a person cares about, and a batch's bar or line for each row."""

import os
import shutil
import time
from collections import Counter
from collections.abc import Mapping
from datetime import timedelta
from typing import TextIO

from research_agent.core import events
from research_agent.core.check import CheckResult, in_words
from research_agent.core.fields import spelled
from research_agent.core.notices import Notice
from research_agent.core.outcomes import Failure
from research_agent.core.proposals import BROWSE, SEARCH, STEERING, Call
from research_agent.core.result import Result
from research_agent.core.text.urls import is_file
from research_agent.core.text.words import one_line, shorten
from research_agent.output.render.wording import plain, tool_name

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
        self._last_error, self._files_only = "", False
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
        self._label = task_label(event)
        try:
            self._show(event)
        finally:
            self._label = ""

    def _show(self, event: events.Event) -> None:
        if isinstance(event, events.RunConfig):
            self._files_only, self._last_error = event.has_only_files, ""
        match event:
            case events.Planned() if event.questions:
                self.line("Plan", BOLD)
                for task in event.questions:
                    self.line(f"  {describe_task(task)}")
            case events.TaskStarted() if self._label:
                self._questions[event.task] = one_line(event.question)
            case events.Written():
                heading = self._questions.get(event.task, "Section") if self._label else "Summary"
                self.line(heading, BOLD)
                self.line("  " + one_line(" ".join(sentence.text for sentence in event.sentences)), GREEN)
            case events.Recalled() if event.sources:
                self.line(f"Looking first in the {counted(len(event.sources), 'source')} already read", DIM)
            case events.DocumentRead():
                self.line(describe_document(event), BOLD)
            case events.StatementChecked() if event.verdict != "uncited":
                self.line(f"  {describe_check(event)}", GREEN if event.verdict == "supported" else YELLOW)
            case events.Decided() if event.calls:
                self.line(f"Round {event.round}", BOLD)
                for call in event.calls:
                    self.line(f"  {describe_call(call, self._files_only)}")
            case events.ToolResult() if not (event.by_host and event.how == "reused"):
                self.line(f"    {describe_outcome(event)}", DIM if event.result.ok else YELLOW)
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
                self.line(f"{describe_ending(event)}. Log: {one_line(result.log)}", DIM)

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


def task_label(event: events.Event) -> str:
    """Tells apart the lines of a deep run's tasks."""
    task = getattr(event, "task", events.MAIN_TASK)
    return "" if task == events.MAIN_TASK else f"[{one_line(task)}] "


def describe_task(task: events.Task) -> str:
    return one_line(f"{task.id}. {task.question}" + (f" (after {', '.join(task.after)})" if task.after else ""))


def describe_document(read: events.DocumentRead) -> str:
    statements = read.document.statements
    works = sum(not each.addresses for each in read.document.references)
    sources = counted(len({url for statement in statements for url in statement.sources}) + works, "source")
    return f"Checking {one_line(read.document.name)}: {counted(len(statements), 'statement')}, {sources}"


def describe_check(checked: events.StatementChecked) -> str:
    return f"{checked.statement + 1}. {in_words(checked.verdict)}: {shorten(checked.text, 100)}"


def describe_call(call: Call, files_only: bool) -> str:
    """One tool searches both, and its name would suggest that a question about files had gone to the web."""
    name = "search your files" if files_only and call.action_id == SEARCH else shorten(tool_name(call.action_id), 40)
    purpose = f" ({shorten(call.purpose, 100)})" if call.purpose not in ("", call.subject) else ""
    return f"{name}: {shorten(call.subject, 200)}{purpose}"


def describe_ending(finished: events.RunFinished) -> str:
    result, usage = finished.result, finished.result.usage
    spent = spending(usage.input_tokens + usage.output_tokens, usage.cost_usd, usage.seconds)
    is_check = isinstance(result, CheckResult)
    ending = plain(result.stop_reason if is_check else result.status)
    why = "" if is_check or result.stop_reason in ("verified", "direct") else f" ({plain(result.stop_reason)})"
    steps = counted(usage.model_requests, "request") if is_check else counted(usage.rounds, "round")
    return f"{ending}{why}: {steps}, {counted(finished.statistics.sources_read, 'page')}, {spent}"


def spending(tokens: int, dollars: float | None, seconds: float) -> str:
    return f"{tokens:,} tokens, {'cost unknown' if dollars is None else dollars_text(dollars)}, {seconds:.1f} s"


def dollars_text(dollars: float) -> str:
    digits = 2 if dollars < 1e-9 or dollars >= 1 else 4 if dollars >= 0.001 else 6
    return f"${abs(dollars):.{digits}f}"


def describe_outcome(call: events.ToolResult) -> str:
    subject, result = shorten(call.subject, 200), call.result
    if isinstance(result, Failure):
        return f"{plain(result.reason)}: {subject} ({result.detail})"
    if call.how == "reused" and call.action_id == BROWSE and any(call.args.get(key) for key in STEERING):
        return f"read again, for another part: {subject}"
    if call.how == "reused":
        return f"a repeat, reused: {subject}"
    if "reference" in call.args and call.action_id == SEARCH:
        return f"{'found' if result.hits else 'not'} in {call.args.get('catalogue', 'your files')}: {subject}"
    if result.files:
        return f"asking {counted(len(result.files), 'file')}: {subject}"
    if result.every:
        return shorten(
            "".join(each.sentences[0].text for each in result.sources if each.is_tool_result) or subject, 200
        )
    if files := len(result.source_ids) if result.hits else 0:
        web = sum(not is_file(hit.url) for hit in result.hits)
        others = f", and {counted(web, 'hit')}" if web else ""
        return f"passages in {counted(files, 'file')}{others}: {subject}"
    if result.hits and all(is_file(hit.url) for hit in result.hits) and call.by_host:
        return f"matches in {counted(len(result.hits), 'file')}: {subject}"
    if result.hits:
        return f"{counted(len(result.hits), 'hit')}: {subject}"
    if result.tools:
        return f"found {', '.join(result.tools)}"
    if result.sources and (result.sources[0].is_tool_result or result.sources[0].query):
        return shorten(result.sources[0].sentences[0].text, 200)
    return f"read: {subject}" if result.sources else f"the same text as before: {subject}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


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
