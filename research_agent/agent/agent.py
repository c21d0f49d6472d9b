"""The public Agent, for many questions, and the functions that make one for a single question or check."""

import asyncio
import contextlib
import os
import sys
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Any, Self, TypeVar, Unpack

from research_agent.agent.approval import asking_at_terminal
from research_agent.agent.checked_input import given_document, open_document
from research_agent.agent.engine import Engine
from research_agent.agent.follow_up import earlier_state, log_of
from research_agent.agent.options import Options, settings_of
from research_agent.agent.resume import settings_to_resume
from research_agent.core.check import CheckResult
from research_agent.core.errors import SetupError
from research_agent.core.events import Event
from research_agent.core.question import checked_question
from research_agent.core.result import Result
from research_agent.core.system.loop_thread import await_on, own_loop, relayed, run_blocking, wait_on
from research_agent.output.render.progress import Progress

T = TypeVar("T")
Place = str | os.PathLike[str]  # of a document: a path or a URL
RunName = Result | str | os.PathLike[str]  # a result, a run's id, or the path of its log


class Agent:
    """Loads its models and indexes once, and answers many questions, from any thread or event loop.

    Its runs share locks and connections, so they all go on one loop: the caller's under `async with`, else its own.
    """

    def __init__(self, **settings: Unpack[Options]) -> None:
        """Raises SetupError."""
        self._settings, self._notify = asking_at_terminal(settings_of(settings)), Progress(sys.stderr).notice
        self._stack, self._lock = contextlib.ExitStack(), threading.Lock()
        self._built: tuple[Engine, asyncio.AbstractEventLoop] | None = None
        self._is_closed = False

    def __enter__(self) -> Self:
        self._open()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        await asyncio.to_thread(self._open, asyncio.get_running_loop())
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the child processes of its models and tools."""
        with self._lock:
            self._is_closed = True
            self._stack.close()

    def research(self, question: str, *, follows: RunName | None = None) -> Result:
        return self._wait(self.research_async(question, follows=follows))

    async def research_async(self, question: str, *, follows: RunName | None = None) -> Result:
        return await self._ask(question, follows, lambda _: None)

    def research_events(self, question: str, *, follows: RunName | None = None) -> AsyncGenerator[Event, None]:
        """Yields the log's events as they happen. The last has the result. Closing it ends the run."""
        return relayed(lambda report: self._ask(question, follows, report))

    def check(self, document: Place | None = None, *, text: str | None = None) -> CheckResult:
        """Checks the citations of a file, a URL or a `text`."""
        return self._wait(self.check_async(document, text=text))

    async def check_async(self, document: Place | None = None, *, text: str | None = None) -> CheckResult:
        return await self._check(document, text, lambda _: None)

    def check_events(self, document: Place | None = None, *, text: str | None = None) -> AsyncGenerator[Event, None]:
        """As `research_events`, for a check."""
        return relayed(lambda report: self._check(document, text, report))

    def resume(self, run: RunName) -> Result:
        """Continues a run that was cut short or reached a limit, as `runs resume` does."""
        return self._wait(self.resume_async(run))

    async def resume_async(self, run: RunName) -> Result:
        path = log_of(run, self._settings)
        settings = await asyncio.to_thread(settings_to_resume, path, self._settings, self._notify)
        if isinstance(settings, Result):
            return settings
        engine, loop = await asyncio.to_thread(self._open)
        return await await_on(loop, (await asyncio.to_thread(engine.under, settings)).resume(path))

    async def _ask(self, question: str, follows: RunName | None, listener: Callable[[Event], None]) -> Result:
        checked_question(question)
        earlier = await asyncio.to_thread(earlier_state, follows, self._settings)
        engine, loop = await asyncio.to_thread(self._open)
        return await await_on(loop, engine.ask(question, listener, earlier=earlier))

    async def _check(self, place: Place | None, text: str | None, listener: Callable[[Event], None]) -> CheckResult:
        if (place is None) == (text is None):
            raise SetupError("Give either the path or URL of a document, or its content as text=.")
        document = await (given_document(text or "") if place is None else open_document(place, self._settings))
        engine, loop = await asyncio.to_thread(self._open)
        return await await_on(loop, engine.check(document, listener))

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        with contextlib.closing(work):
            loop = self._open()[1]
            if asyncio._get_running_loop() is loop:
                raise SetupError("This call would block the agent's own event loop. Await its async form.")
            return wait_on(loop, work)

    def _open(self, loop: asyncio.AbstractEventLoop | None = None) -> tuple[Engine, asyncio.AbstractEventLoop]:
        with self._lock:
            if self._is_closed:
                raise SetupError("This Agent is closed. Make a new one, or ask inside its `with` block.")
            if not self._built:
                engine = self._stack.enter_context(Engine(self._settings, self._notify))
                self._built = engine, loop or self._stack.enter_context(own_loop())
            return self._built


def research(question: str, *, follows: RunName | None = None, **settings: Unpack[Options]) -> Result:
    """Answers a question. Works inside a running event loop too. Raises SetupError for bad input."""
    with _agent_for(question, settings) as agent:
        return agent.research(question, follows=follows)


async def research_async(question: str, *, follows: RunName | None = None, **settings: Unpack[Options]) -> Result:
    """As `research`, without blocking the event loop."""
    async with _agent_for(question, settings) as agent:
        return await agent.research_async(question, follows=follows)


async def research_events(
    question: str, *, follows: RunName | None = None, **settings: Unpack[Options]
) -> AsyncGenerator[Event, None]:
    """Yields the log's events as they happen. The last, `run_finished`, has the result. Closing it ends the run."""
    async with (
        _agent_for(question, settings) as agent,
        contextlib.aclosing(agent.research_events(question, follows=follows)) as stream,
    ):
        async for event in stream:
            yield event


def check(document: Place | None = None, *, text: str | None = None, **settings: Unpack[Options]) -> CheckResult:
    """Checks the citations of a file, a URL or a `text`. Raises SetupError for one that cannot be read."""
    with contextlib.closing(Agent(**settings)) as agent:  # its model is loaded only once the document has been read
        return run_blocking(agent.check_async(document, text=text))


def _agent_for(question: str, settings: Options) -> Agent:
    checked_question(question)  # before a model is downloaded
    return Agent(**settings)
