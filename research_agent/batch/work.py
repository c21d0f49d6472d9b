"""The work of one row, whichever runner asks for it."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from research_agent.agent import Agent, logged_state
from research_agent.batch.planning import Job
from research_agent.core import events
from research_agent.core.errors import BatchStopped, SetupError
from research_agent.core.result import Result
from research_agent.core.text import one_line


@dataclass(frozen=True)
class Done:
    result: Result
    met_outage: bool  # its model was lost to a fault that may pass


async def research_row(agent: Agent, job: Job, batch: str, began: Callable[[Path], None]) -> Done:
    """`began` is told of a new log before any request. Raises BatchStopped for a fault that every row would meet."""
    stops: list[events.Stopped] = []

    def listen(event: events.Event) -> None:
        if isinstance(event, events.RunStarted):
            began(agent.log_path(event.run_id))
        elif isinstance(event, events.Stopped):
            stops.append(event)

    result = await _carried_on(agent, job, listen) or await agent.ask(job.row.question, listen, batch, job.row.number)
    outlook = stops[-1].outlook if stops and result.stop_reason == "model_error" else None
    if outlook == "lasting":
        raise BatchStopped(result.stop_detail)
    return Done(result, outlook == "passing")


async def _carried_on(agent: Agent, job: Job, listen: Callable[[events.Event], None]) -> Result | None:
    """None if the row must start afresh: its log is gone or damaged, or its rounds went on a search that was down."""
    if not job.log:
        return None
    with contextlib.suppress(SetupError):
        state = logged_state(job.log)
        if (one_line(state.started.question), state.started.fields) != (
            one_line(job.row.question),
            agent.settings.fields,
        ):
            return None
        if not (result := state.result) or result.stop_reason == "model_error":
            return await agent.resume(job.log, listen)
        return None if result.status == "degraded" and result.lost_search else result
    return None
