"""One run as the page shows it: a pure function of its log."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from research_agent.core import events
from research_agent.core.events import Event
from research_agent.core.outcomes import Success
from research_agent.core.proposals import SEARCH
from research_agent.core.result import Citation
from research_agent.core.sources import Source, locate
from research_agent.core.state import State
from research_agent.core.text.language import language
from research_agent.core.text.words import shorten
from research_agent.interfaces.page.shaping import live_link, sentence_ids, shaped
from research_agent.output.render.progress import describe_outcome
from research_agent.output.render.wording import plain, wording

Mark = Literal["done", "failed", "repeat", "rejected", "unfinished"]
SEARCHES = (SEARCH, "search_wikipedia")
NAMING = {"id", "origin", "title", "path"}  # of a source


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
        span.notes = [f"{plain(event.result.reason)}: {event.result.detail}"]


def _mark_rejections(span: Span, event: events.VerdictChecked | events.Written) -> None:
    rejected = event.removed if isinstance(event, events.Written) else event.rejected
    notes = [f'Rejected "{claim.text}": {claim.problem}' for claim in rejected]
    if isinstance(event, events.VerdictChecked) and event.answer_problem:
        notes.append(f'Rejected the answer "{event.answer}": {event.answer_problem}')
    if notes:
        span.mark, span.notes = "rejected", [*span.notes, *notes]


def run_view(log: Sequence[Event], state: State) -> dict[str, Any]:
    started, result, document = state.started, state.result, state.document
    own_words = " ".join(each.text for each in document.statements[:30]) if document else started.question
    words = wording(own_words)
    ids, is_unanswered = sentence_ids(state), result and not document and result.status in ("degraded", "failed")
    stop = next((task.stopped for task in state.tasks.values() if task.stopped), None)
    return {
        **started.model_dump(mode="json", include={"run_id", "ts", "question", "follows", "batch", "row"}),
        "model": state.config.model,
        "is_check": started.is_check,
        "language": language(own_words),
        "words": words,
        "why": f"{words['incomplete']} {words[result.stop_reason]}" if result and is_unanswered else None,
        "stopped": stop and stop.model_dump(include={"reason", "detail"}),
        "lost_search": bool(result and result.lost_search),
        "result": result and result.model_dump(mode="json"),
        "shaped": result and shaped(result),
        "citations": [placed(each, ids.get(each), state) for each in result.citations] if result else [],
        "closest": [placed(each, ids.get(each), state) for each in result.closest] if result else [],
        "searches": _searches(state),
        "read": list({source.origin: source.model_dump(include=NAMING) for source in state.sources.values()}.values()),
        "tasks": {id_: task.files[0].path for id_, task in state.tasks.items() if len(task.files) == 1}
        | {task.id: task.question for task in state.planned},
        "waterfall": list(map(asdict, waterfall(log))),
    }


def source_view(source: Source) -> dict[str, Any]:
    return source.model_dump(mode="json") | {"link": live_link(source.origin)}


def placed(citation: Citation, cite: str | None, state: State) -> dict[str, Any]:
    """With its place in the stored source, if the log holds that."""
    place: dict[str, Any] = {"source": None, "sentence": None, "link": live_link(citation.url)}
    if cite:
        source, index = locate(cite)
        *above, sentence = state.sources[source].sentences[max(0, index - 1) : index + 1]
        link = live_link(citation.url, sentence, *above)
        place = {"source": source, "sentence": index + 1, "link": link}
    return citation.model_dump() | place


def _searches(state: State) -> list[dict[str, Any]]:
    calls = (call for task in state.tasks.values() for call in task.history if call.action_id in SEARCHES)
    outcomes = {call.subject: state.outcome(call) for call in calls}
    return [
        {"query": query, "hits": len(outcome.hits), "reason": None}
        if isinstance(outcome, Success)
        else {"query": query, "hits": 0, "reason": outcome.reason}
        for query, outcome in outcomes.items()
    ]
