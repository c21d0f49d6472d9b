"""Manners towards a server: so many requests at once and in a minute, so far apart, and none during a pause."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import AsyncIterator

from research_agent.core.outcomes import CallFailed
from research_agent.sources.web.failures import Deadline

MAX_PAUSE_SECONDS = 3600
MINUTE_SECONDS = 61  # the server counts when a request arrives, which is a little later


class Host:
    def __init__(self, at_once: int, per_minute: int | None = None) -> None:
        self._slots = asyncio.Semaphore(at_once)
        self._next_start = self._paused_until = 0.0
        self._starts: deque[float] = deque(maxlen=per_minute or 0)

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + min(seconds, MAX_PAUSE_SECONDS))

    @contextlib.asynccontextmanager
    async def turn(self, deadline: Deadline, gap: float = 0.0) -> AsyncIterator[None]:
        """Runs the clock once it is this request's turn, `gap` seconds after the last one began."""
        async with self._slots:
            start = max(time.monotonic(), self._next_start)
            if self._starts and len(self._starts) == self._starts.maxlen:
                start = max(start, self._starts[0] + MINUTE_SECONDS)
            self._starts.append(start)
            self._next_start = start + gap
            await asyncio.sleep(start - time.monotonic())
            if (pause := self._paused_until - time.monotonic()) >= max(deadline.left, 0.001):
                raise CallFailed("rate_limited", f"it asked for a pause, which lasts another {pause:.0f} s")
            async with deadline.running():
                await asyncio.sleep(pause)
                yield
