"""The Python API. Keyword arguments are settings, and win over the environment and the TOML files."""

import asyncio
import concurrent.futures
import contextlib
import os
import sys
import threading
from collections.abc import AsyncGenerator, Coroutine
from typing import Any, TypeVar

from research_agent.agent.agent import Agent
from research_agent.agent.approval import asking_at_terminal
from research_agent.agent.follow_up import earlier_state
from research_agent.config.loading import load
from research_agent.core.events import Event
from research_agent.core.question import checked_question
from research_agent.core.result import Result
from research_agent.core.state import State
from research_agent.render.progress import Progress

T = TypeVar("T")
Earlier = Result | str | os.PathLike[str] | None  # a run, for a follow-up


def research(question: str, *, follows: Earlier = None, **settings: Any) -> Result:
    """Answers a question. Works inside a running event loop too. Raises SetupError for bad input."""
    agent, earlier = _prepare(question, follows, settings)
    with agent:
        return run_blocking(agent.ask(question, earlier=earlier))


async def research_async(question: str, *, follows: Earlier = None, **settings: Any) -> Result:
    """As `research`, without blocking the event loop."""
    agent, earlier = await asyncio.to_thread(_prepare, question, follows, settings)
    with agent:
        return await agent.ask(question, earlier=earlier)


async def research_events(question: str, *, follows: Earlier = None, **settings: Any) -> AsyncGenerator[Event, None]:
    """Yields the log's events as they happen. The last, `run_finished`, has the result. Closing it ends the run."""
    queue: asyncio.Queue[Event | None] = asyncio.Queue()
    agent, earlier = await asyncio.to_thread(_prepare, question, follows, settings)
    with agent:
        async with contextlib.aclosing(
            relayed(agent.ask(question, queue.put_nowait, earlier=earlier), queue)
        ) as stream:
            async for event in stream:
                yield event


async def relayed(work: Coroutine[Any, Any, object], queue: asyncio.Queue[T | None]) -> AsyncGenerator[T, None]:
    """Yields what `work` puts in the queue. Closing it cancels the work."""
    running = asyncio.create_task(work)
    running.add_done_callback(lambda _: queue.put_nowait(None))
    try:
        while item := await queue.get():
            yield item
        running.result()
    finally:
        running.cancel()
        await asyncio.wait([running])


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    """Runs on a loop in its own thread, since the caller's may be busy. Ctrl-C cancels the work."""
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    loop, done = runner.get_loop(), concurrent.futures.Future[None]()
    task = loop.create_task(work)

    def drive() -> None:
        with runner:  # closing waits for stray worker threads; the caller does not
            loop.run_until_complete(asyncio.wait([task]))
            done.set_result(None)

    threading.Thread(target=drive, daemon=True).start()
    try:
        done.result()
    except KeyboardInterrupt:
        with contextlib.suppress(RuntimeError):  # the loop has just closed
            loop.call_soon_threadsafe(task.cancel)
        done.result()
        raise
    return task.result()


def _prepare(question: str, follows: Earlier, given: dict[str, Any]) -> tuple[Agent, State | None]:
    checked_question(question)
    settings = asking_at_terminal(load(given))
    earlier = earlier_state(follows, settings)
    return Agent(settings, Progress(sys.stderr).notice), earlier
