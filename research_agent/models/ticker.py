"""Tells whoever watches a run that its model is still at work."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator

from research_agent.core.notices import WATCHER

TICK_SECONDS = 2.0


@contextlib.contextmanager
def ticking(characters: Callable[[], int]) -> Iterator[None]:
    """`characters` is how much the model has written so far, thinking included."""
    if not (watcher := WATCHER.get()):
        yield
        return
    loop = asyncio.get_running_loop()
    began, has_ticked = loop.time(), False
    timer: asyncio.TimerHandle

    def tick() -> None:
        nonlocal timer, has_ticked
        timer, has_ticked = loop.call_later(TICK_SECONDS, tick), True
        seconds, count = f"{loop.time() - began:.0f} s", characters()
        watcher(
            f"the model is writing: {seconds}, {count:,} characters" if count else f"waiting for the model: {seconds}"
        )

    timer = loop.call_later(TICK_SECONDS, tick)
    try:
        yield
    finally:
        timer.cancel()
        if has_ticked:
            watcher("")
