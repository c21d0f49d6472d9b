"""A run's active time, and its deadline."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Iterator


class RunClock:
    def __init__(self, elapsed: float, limit: float) -> None:
        self._zero, self._limit = time.monotonic() - elapsed, limit
        self._pauses, self._paused_at = 0, 0.0
        self._deadlines: list[asyncio.Timeout] = []

    @property
    def elapsed(self) -> float:
        return (self._paused_at if self._pauses else time.monotonic()) - self._zero

    @property
    def seconds_left(self) -> float:
        return self._limit - self.elapsed

    @contextlib.asynccontextmanager
    async def deadline(self) -> AsyncIterator[None]:
        """Raises TimeoutError when the run's time is up."""
        async with asyncio.timeout(None if self._pauses else self.seconds_left) as timeout:
            self._deadlines.append(timeout)
            try:
                yield
            finally:
                self._deadlines.remove(timeout)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        if not self._pauses:
            self._paused_at = time.monotonic()
            self._move_deadlines(None)
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses:
                self._zero += time.monotonic() - self._paused_at
                self._move_deadlines(asyncio.get_running_loop().time() + self.seconds_left)

    def _move_deadlines(self, when: float | None) -> None:
        for timeout in self._deadlines:
            if not timeout.expired():
                timeout.reschedule(when)
