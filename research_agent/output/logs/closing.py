"""A run's last event, from its state."""

import os
from collections.abc import Iterator
from pathlib import Path

from research_agent.core import events
from research_agent.core.check import CheckResult
from research_agent.core.report import checked_statements
from research_agent.core.result import Findings, Result, Usage
from research_agent.core.state import State
from research_agent.core.text.words import shorten
from research_agent.output.render.check import reply_of


def closing_event(state: State, found: Findings, seconds: float, log: Path) -> events.RunFinished:
    usage = Usage(
        rounds=sum(task.round for task in state.tasks.values()),
        model_requests=state.model_requests,
        tool_calls=state.calls_run,
        input_tokens=state.input_tokens,
        cached_tokens=state.cached_tokens,
        output_tokens=state.output_tokens,
        cost_usd=state.cost_usd and round(state.cost_usd, 10),
        seconds=round(seconds, 2),
    )
    statistics = events.Statistics(
        sources_read=len({source.origin for source in state.sources.values()}),
        calls_reused=sum(call.how == "reused" for task in state.tasks.values() for call in task.history),
        claims_rejected=state.claims_rejected,
    )
    result = Result(
        **dict(found),
        run_id=state.started.run_id,
        reply="",
        warnings=[*state.warnings, *_effects(state, found)],
        usage=usage,
        log=log_name(log),
    )
    if document := state.document:
        parts = {"statements": checked_statements(state), "paragraphs": document.paragraphs}
        result = CheckResult.model_validate({**dict(result), "document": document.name, **parts})
    return events.RunFinished(result=result.model_copy(update={"reply": reply_of(result)}), statistics=statistics)


def _effects(state: State, found: Findings) -> Iterator[str]:
    """The side effects that the reply does not tell of."""
    for hash_, call in state.effects.items():
        name, outcome = f"{call.action_id} {shorten(call.subject, 200)}", state.outcomes.get(hash_)
        if hash_ in state.unfinished_effects or not (outcome and outcome.ok):
            yield f"{name} was started and gave no result, so it may have happened."
        elif all(citation.url != f"tool:{call.action_id}" for citation in found.citations):
            yield f"{name} was carried out."


def log_name(log: Path) -> str:
    return os.fsencode(os.path.abspath(log)).decode(errors="replace")
