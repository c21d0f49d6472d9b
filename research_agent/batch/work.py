"""The work of one row, whichever runner asks for it."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from research_agent.agent.engine import Engine
from research_agent.batch.input.questions import row_key
from research_agent.batch.planning import Job
from research_agent.core import events
from research_agent.core.errors import SetupError
from research_agent.core.result import Result
from research_agent.runlog.reader import logged_state


@dataclass(frozen=True)
class Done:
    result: Result
    outlook: events.Outlook | None  # of the fault that it lost its model to
    was_answered_now: bool  # by the model, and not only in an earlier log


async def research_row(engine: Engine, job: Job, batch: str, began: Callable[[Path], None]) -> Done:
    """`began` is told of a new log before any request. Raises BatchStopped."""
    stops: list[events.Stopped] = []
    replies: list[events.ModelReply] = []

    def listen(event: events.Event) -> None:
        if isinstance(event, events.RunStarted):
            began(engine.log_path(event.run_id))
        elif isinstance(event, events.Stopped):
            stops.append(event)
        elif isinstance(event, events.ModelReply):
            replies.append(event)

    result = await _carried_on(engine, job, listen) or await engine.ask(job.row.question, listen, batch, job.row.number)
    outlook = stops[-1].outlook if stops and result.stop_reason == "model_error" else None
    return Done(result, outlook, bool(replies))


async def _carried_on(engine: Engine, job: Job, listen: Callable[[events.Event], None]) -> Result | None:
    """None if the row must start afresh: its log is gone or damaged, or its rounds went on a search that was down."""
    if not job.log:
        return None
    with contextlib.suppress(SetupError):
        state = logged_state(job.log)
        if row_key(state.started.question, state.started.fields) != row_key(job.row.question, engine.settings.fields):
            return None
        if state.started.is_deep != (engine.settings.depth == "deep"):
            return None
        if not (result := state.result) or result.stop_reason == "model_error":
            return await engine.resume(job.log, listen)
        return None if result.status == "degraded" and result.lost_search else result
    return None
