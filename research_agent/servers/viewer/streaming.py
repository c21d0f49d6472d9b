"""A run's log as server-sent events. They are read from the file, so a client that comes back misses none."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from pathlib import Path

from research_agent.core.errors import SetupError
from research_agent.core.events import Event
from research_agent.render.progress import task_label
from research_agent.render.timeline import Timeline
from research_agent.runlog.reader import POLL_SECONDS, arrivals

QUIET_SECONDS = 15  # a proxy closes a stream that stays silent


async def event_stream(path: Path, after: int) -> AsyncIterator[str]:
    timeline, groups, last_sent = Timeline(), arrivals(path), time.monotonic()

    def read() -> str | None:
        if (group := next(groups, None)) is None:
            return None
        written = [(event, list(timeline.entries(event))) for event in group]
        return "".join(_message(event, entries) for event, entries in written if event.seq > after)

    try:
        while (text := await asyncio.to_thread(read)) is not None:
            if text or time.monotonic() - last_sent > QUIET_SECONDS:
                last_sent = time.monotonic()
                yield text or ":\n\n"
            await asyncio.sleep(POLL_SECONDS)
        yield "event: end\ndata: {}\n\n"
    except (SetupError, OSError) as error:
        yield f"event: end\ndata: {json.dumps({'error': str(error)})}\n\n"


def _message(event: Event, entries: list[tuple[int, str]]) -> str:
    lines = [{"depth": depth, "text": task_label(event) + text} for depth, text in entries]
    return f"id: {event.seq}\ndata: {json.dumps({**event.model_dump(mode='json'), 'lines': lines})}\n\n"
