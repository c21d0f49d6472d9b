"""Callers that want the same thing at the same time get one piece of work."""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Shared(Generic[T]):
    def __init__(self) -> None:
        self._tasks: dict[str, asyncio.Task[T]] = {}
        self._waiting: Counter[str] = Counter()

    async def get(self, key: str, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """The work goes on for as long as anyone waits for it."""
        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(work())
        self._waiting[key] += 1
        try:
            return await asyncio.shield(self._tasks[key])
        finally:
            self._waiting[key] -= 1
            if not self._waiting[key]:
                del self._waiting[key]
                task = self._tasks.pop(key)
                if task.cancel():  # wait, so that its sockets and browser are closed when the run ends
                    await asyncio.gather(task, return_exceptions=True)
