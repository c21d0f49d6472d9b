"""One run as the page shows it: a pure function of its log."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from research_agent.agent.review.locating import live_link, sentence_ids
from research_agent.agent.review.waterfall import waterfall
from research_agent.core.events import Event
from research_agent.core.outcomes import Success
from research_agent.core.proposals import SEARCH
from research_agent.core.result import Citation
from research_agent.core.sources import Source, locate, sentence_at
from research_agent.core.state import State
from research_agent.core.text.language import language
from research_agent.interfaces.page.shaping import shaped
from research_agent.output.render.wording import wording

SEARCHES = (SEARCH, "search_wikipedia")
NAMING = {"id", "origin", "title", "path"}  # of a source


def run_view(log: Sequence[Event], state: State) -> dict[str, Any]:
    started, result, document = state.started, state.result, state.document
    own_words = " ".join(each.text for each in document.statements[:30]) if document else started.question
    words = wording(own_words)
    ids, is_unanswered = sentence_ids(state), result and not document and result.status in ("degraded", "failed")
    return {
        **started.model_dump(mode="json", include={"run_id", "ts", "question", "follows", "batch", "row"}),
        "model": state.config.model,
        "is_deep": started.is_deep,
        "is_check": started.is_check,
        "language": language(own_words),
        "words": words,
        "why": f"{words['incomplete']} {words[result.stop_reason]}" if result and is_unanswered else None,
        "result": result and result.model_dump(mode="json"),
        "shaped": result and shaped(result),
        "citations": [placed(each, ids.get(each), state) for each in result.citations] if result else [],
        "closest": [placed(each, ids.get(each), state) for each in result.closest] if result else [],
        "searches": _searches(state),
        "read": list({source.origin: source.model_dump(include=NAMING) for source in state.sources.values()}.values()),
        "tasks": {task.id: task.question for task in state.planned},
        "waterfall": list(map(asdict, waterfall(log))),
    }


def source_view(source: Source) -> dict[str, Any]:
    return source.model_dump(mode="json") | {"link": live_link(source.origin)}


def placed(citation: Citation, cite: str | None, state: State) -> dict[str, Any]:
    """With its place in the stored source, if the log holds that."""
    place: dict[str, Any] = {"source": None, "sentence": None, "link": live_link(citation.url)}
    if cite:
        link, (source, index) = live_link(citation.url, sentence_at(state.sources, cite)), locate(cite)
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
