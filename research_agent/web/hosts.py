"""Manners towards a server: so many requests at once, so far apart, and none while it has asked for a pause."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator

from research_agent.core.outcomes import CallFailed
from research_agent.web.deadline import Deadline

MAX_PAUSE_SECONDS = 3600


class Host:
    def __init__(self, at_once: int) -> None:
        self._slots = asyncio.Semaphore(at_once)
        self._next_start = self._paused_until = 0.0

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + min(seconds, MAX_PAUSE_SECONDS))

    @contextlib.asynccontextmanager
    async def turn(self, deadline: Deadline, gap: float = 0.0) -> AsyncIterator[None]:
        """Runs the clock once it is this request's turn, `gap` seconds after the last one began."""
        async with self._slots:
            start = max(time.monotonic(), self._next_start)
            self._next_start = start + gap
            await asyncio.sleep(start - time.monotonic())
            if (pause := self._paused_until - time.monotonic()) >= max(deadline.left, 0.001):
                raise CallFailed("rate_limited", f"it asked for a pause, which lasts another {pause:.0f} s")
            async with deadline.running():
                await asyncio.sleep(pause)
                yield
