"""A run's shape: when each call and model request began and ended, and how."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from research_agent.core import events
from research_agent.core.text.words import shorten
from research_agent.output.render.progress import describe_outcome

Mark = Literal["done", "failed", "repeat", "rejected", "unfinished"]


@dataclass
class Span:
    task: str
    kind: Literal["model", "tool"]
    name: str  # its role or its tool
    subject: str
    start: float
    end: float
    mark: Mark = "unfinished"
    notes: list[str] = field(default_factory=list)
    request: int | None = None  # its number among the model requests
    source: int | None = None


def waterfall(log: Iterable[events.Event]) -> list[Span]:
    spans: list[Span] = []
    calls: dict[str, Span] = {}  # by hash, while in flight
    asking: dict[str, Span] = {}  # each task's latest request
    requests, now, resumed_at = 0, 0.0, 0
    for event in log:
        now = event.elapsed
        match event:
            case events.ModelRequest():
                requests += 1
                asking[event.task] = Span(event.task, "model", event.role, event.model, now, now, request=requests)
                spans.append(asking[event.task])
            case events.ModelReply():
                span, tokens = asking[event.task], f"{event.input_tokens:,} tokens in, {event.output_tokens:,} out"
                span.end, span.mark, span.notes = now, "failed" if event.error else "done", [event.error or tokens]
            case events.ToolStarted():
                spans.append(calls.setdefault(event.hash, _call(event)))
            case events.ToolResult():
                if not (started := calls.pop(event.hash, None) if event.how == "ran" else None):
                    spans.append(started := _call(event))
                _end_call(started, event)
            case events.VerdictChecked() | events.Written() if event.task in asking:
                _mark_rejections(asking[event.task], event)
            case events.Resumed():
                _end_open(spans[resumed_at:], now)
                calls, resumed_at = {}, len(spans)
    _end_open(spans[resumed_at:], now)
    return spans


def _end_open(spans: list[Span], now: float) -> None:
    for span in spans:
        span.end = now if span.mark == "unfinished" else span.end


def _call(event: events.ToolStarted | events.ToolResult) -> Span:
    return Span(
        event.task, "tool", shorten(event.action_id, 64), shorten(event.subject, 300), event.elapsed, event.elapsed
    )


def _end_call(span: Span, event: events.ToolResult) -> None:
    span.end, span.mark = event.elapsed, "repeat" if event.how == "reused" else "done" if event.result.ok else "failed"
    if event.result.ok:
        span.source = next(iter(event.result.source_ids), None)
        span.notes = [describe_outcome(event).partition(":")[0]] if event.result.hits else []
    else:
        span.notes = [f"{event.result.reason}: {event.result.detail}"]


def _mark_rejections(span: Span, event: events.VerdictChecked | events.Written) -> None:
    rejected = event.removed if isinstance(event, events.Written) else event.rejected
    notes = [f'Rejected "{claim.text}": {claim.problem}' for claim in rejected]
    if isinstance(event, events.VerdictChecked) and event.answer_problem:
        notes.append(f'Rejected the answer "{event.answer}": {event.answer_problem}')
    if notes:
        span.mark, span.notes = "rejected", [*span.notes, *notes]
