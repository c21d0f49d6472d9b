"""One run as the page shows it: a pure function of its log, in such shapes that the page parses nothing."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal
from urllib.parse import quote

from markdown_it import MarkdownIt

from research_agent.core import events
from research_agent.core.check import CheckResult, StatementCheck
from research_agent.core.events import Event
from research_agent.core.fields import spelled
from research_agent.core.findings import citations
from research_agent.core.outcomes import Success
from research_agent.core.proposals import SEARCH
from research_agent.core.result import Citation, CitedClaim, Result
from research_agent.core.sources import Sentence, locate, sentence_at
from research_agent.core.state import State, final_claims
from research_agent.core.text.language import language
from research_agent.core.text.words import one_line, shorten
from research_agent.output.render.check import needs_a_look, remarks, unquoted
from research_agent.output.render.export import extents
from research_agent.output.render.markdown import shapes
from research_agent.output.render.timeline import describe_outcome
from research_agent.output.render.wording import plain, wording

Mark = Literal["done", "failed", "repeat", "rejected", "unfinished"]
SEARCHES = (SEARCH, "search_wikipedia")
NAMING = {"id", "origin", "title", "path"}  # of a source
EDGE_WORDS, OPENING_CHARS = 5, 200
EDGES = (slice(EDGE_WORDS), slice(-EDGE_WORDS, None))
MAX_DEPTH = 30  # of a direct reply's elements; deeper ones are left as their text
# A link or an image stays the text that the model wrote, since no source vouches for its address.
_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False})
    .enable(["table", "strikethrough"])
    .disable(["image", "link", "autolink", "reference"])
)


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


def waterfall(log: Iterable[Event]) -> list[Span]:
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
    return {
        **started.model_dump(mode="json", include={"run_id", "ts", "question", "follows", "batch", "row"}),
        "model": state.config.model,
        "is_check": started.is_check,
        "language": language(own_words),
        "words": words,
        "why": f"{words['incomplete']} {words[result.stop_reason]}" if result and is_unanswered else None,
        "stopped": state.stopped and state.stopped.model_dump(include={"reason", "detail"}),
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


def sentence_ids(state: State) -> dict[Citation, str]:
    """By the ids that were cited, since the same words may stand twice in a page."""
    cites = [
        cite for task in state.tasks.values() for claim in (*task.claims, *final_claims(task)) for cite in claim.cites
    ]
    cites += [cite for task in state.tasks.values() for value in task.values.values() for cite in value.cites]
    cites += [cite for check in state.findings.values() for cite in check.cites]
    closest = {each: cite for each in (state.result.closest if state.result else ()) if (cite := _opening(each, state))}
    return closest | dict(zip(citations(state, cites), cites, strict=True))


def live_link(url: str, sentence: Sentence | None = None, above: Sentence | None = None) -> str | None:
    """A link that a browser opens at that sentence or its page. Only a web address is one."""
    if not url.startswith(("http://", "https://")):
        return None
    if not sentence or sentence.page:
        return f"{url}#page={sentence.page}" if sentence else url
    directives = "&".join(f"text={each}" for each in _directives(sentence, above))
    return f"{url}{'' if '#' in url else '#'}:~:{directives}"


def _opening(passage: Citation, state: State) -> str | None:
    """The first sentence of a closest passage, whose quote is several sentences, perhaps cut short."""

    def opens(cite: str) -> bool:
        text = sentence_at(state.sources, cite).text
        is_same_source = state.sources[locate(cite)[0]].origin == passage.url
        return is_same_source and passage.quote.startswith(one_line(text)[:OPENING_CHARS])

    shown = (each for task in state.tasks.values() for chosen in task.closest for each in chosen)
    return next(filter(opens, (cite for each in shown for cite in each.cites)), None)


def _directives(sentence: Sentence, above: Sentence | None) -> list[str]:
    """A browser finds a text by its two ends, whatever stands between: a footnote mark, a line break, a cell's edge."""
    text = re.sub(r"^\w{1,7}\. (?=\S)", "", sentence.text) if sentence.kind == "item" else sentence.text  # its number
    parts = text.splitlines() if sentence.kind == "code" else [text]
    if sentence.kind == "row":
        parts = list(sentence.cells) or [cell.partition(": ")[2] or cell for cell in text.split("; ")]
        if above and len(parts) > 2 and above.cells[:1] == sentence.cells[:1] != ():  # it may span both rows
            del parts[0]
        parts = [cell for cell, _ in itertools.groupby(filter(str.strip, parts))] or [text]
    starts, ends = ([_encoded(part.split()[edge]) for part in parts] for edge in EDGES)
    if sentence.kind == "row" and len(parts) > 1:  # its first cell alone may stand in the prose too
        return [",".join([f"{ends[0]}-", starts[1], *ends[2:][-1:]]), max(starts, key=len)]
    is_short = len(parts) == 1 and len(parts[0].split()) <= 2 * EDGE_WORDS
    return [_encoded(parts[0].split()) if is_short else f"{starts[0]},{ends[-1]}"]


def _encoded(words: list[str]) -> str:
    return quote(" ".join(words), safe="", errors="ignore").replace("-", "%2D")


def shaped(result: Result) -> dict[str, Any]:
    """`cites` are places in the result's citations, from 0."""
    quotes = {citation: at for at, citation in enumerate(result.citations)}

    def each(claims: Iterable[CitedClaim]) -> list[dict[str, Any]]:
        return [_claim(claim, quotes) for claim in claims]

    report = result.report
    return {
        "check": _check(result, quotes) if isinstance(result, CheckResult) else None,
        "direct": markdown_tree(result.answer) if result.status == "direct" else None,
        "claims": each(result.in_order if result.inferred_at else result.claims),
        "inferences": each([] if result.inferred_at else result.inferences),
        "files": [dict(row) | {"citations": _places(row.citations, quotes)} for row in result.files],
        "fields": [
            {"name": name, "text": spelled(f.value), "status": f.status, "cites": _places(f.citations, quotes)}
            for name, f in result.fields.items()
        ],
        "report": report
        and {
            "summary": each(report.summary),
            "assessment": each(report.assessment),
            "charts": [
                {"title": chart.title, "bars": [[bar.name, bar.text, *ends] for bar, *ends in extents(chart)]}
                for chart in report.charts
            ],
            "columns": report.columns,
            "rows": [each(row) for row in report.rows],
            "sections": [{"heading": part.heading, "sentences": each(part.sentences)} for part in report.sections],
        },
    }


def markdown_tree(text: str) -> list[Any]:
    """Each node is a text, or an element with `tag` and `children`."""
    stack: list[list[Any]] = [[]]
    for token in (inner for block in _MARKDOWN.parse(text) for inner in block.children or [block]):
        children = stack[-1]
        if token.nesting < 0:
            stack.pop()
        elif token.nesting and (token.hidden or len(stack) > MAX_DEPTH):
            stack.append(children)
        elif token.nesting:
            stack.append([])
            children.append({"tag": token.tag, "start": token.attrs.get("start"), "children": stack[-1]})
        elif token.tag:
            is_block = token.type in ("fence", "code_block")
            children.append({"tag": "pre" if is_block else token.tag, "children": [token.content.rstrip("\n")]})
        else:
            children.append(token.content)
    return stack[0]


def _check(result: CheckResult, quotes: Mapping[Citation, int]) -> dict[str, Any]:
    statements = [
        {
            **each.model_dump(include={"text", "verdict", "note", "paragraph"}),
            "marks": each.marks,
            "references": each.references,
            "is_problem": needs_a_look(each, result),
            "cites": _places(each.citations, quotes),
            "others": [{"url": url, "link": live_link(url)} for url in unquoted(each)],
        }
        for each in result.statements
    ]
    may_change = any(StatementCheck(verdict=each.verdict, reason=each.reason).may_change for each in result.statements)
    may_change |= any(each.catalogue == "unavailable" for each in result.references)
    references = [dict(each) | {"is_problem": each.is_problem} for each in result.references]
    return {"remarks": remarks(result), "statements": statements, "references": references, "may_change": may_change}


def _claim(claim: CitedClaim, quotes: Mapping[Citation, int]) -> dict[str, Any]:
    return {
        **claim.model_dump(exclude={"citations"}),
        "is_quote": bool(claim.as_quote),
        "parts": [{"kind": type(part).__name__.lower(), **asdict(part)} for part in shapes(claim)],
        "cites": _places(claim.citations, quotes),
    }


def _places(citations: Iterable[Citation], quotes: Mapping[Citation, int]) -> list[int]:
    """A report need not use every claim, so a claim's quote may have no number."""
    return [quotes[each] for each in dict.fromkeys(citations) if each in quotes]
