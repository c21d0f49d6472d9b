"""The one deadline of a page."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeVar

from research_agent.core.outcomes import CallFailed
from research_agent.sources.web.failures import PassingFault

T = TypeVar("T")


class Deadline:
    """It runs only while the page is worked on, so that waiting for a turn in a busy batch costs a page nothing."""

    def __init__(self, seconds: float) -> None:
        self.seconds = self.left = seconds

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        began = time.monotonic()
        try:
            async with asyncio.timeout(self.left):
                yield
        except TimeoutError:
            raise CallFailed("timeout", f"no complete reply within {self.seconds:g} s") from None
        finally:
            self.left -= time.monotonic() - began

    async def retrying(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Once more after a passing fault, if there is time to wait as long as it asks."""
        try:
            return await attempt()
        except PassingFault as fault:
            if fault.wait >= self.left:
                raise
            async with self.running():
                await asyncio.sleep(fault.wait)
        return await attempt()
