"""A run's last event, from its state."""

import os
from pathlib import Path

from research_agent.core import events
from research_agent.core.result import Findings, Result, Usage
from research_agent.core.state import State
from research_agent.core.text import shorten
from research_agent.render.markdown import reply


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
        sources_read=len(state.sources),
        calls_reused=sum(call.how == "reused" for task in state.tasks.values() for call in task.history),
        claims_rejected=state.claims_rejected,
    )
    unsure = (
        f"{call.action_id} {shorten(call.subject, 200)} was started and gave no result, so it may have happened."
        for call in state.unfinished_effects.values()
    )
    result = Result(
        **dict(found),
        run_id=state.started.run_id,
        reply=reply(found),
        warnings=[*state.warnings, *unsure],
        usage=usage,
        log=log_name(log),
    )
    return events.RunFinished(result=result, statistics=statistics)


def log_name(log: Path) -> str:
    return os.fsencode(os.path.abspath(log)).decode(errors="replace")
