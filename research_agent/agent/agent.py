"""The public Agent, for many questions, and the functions that make one for a single question or check."""

import asyncio
import contextlib
import dataclasses
import os
import sys
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Mapping, Sequence
from datetime import date
from typing import Any, Literal, Self, TypedDict, TypeVar, Unpack

from pydantic import BaseModel

from research_agent.agent.checked_input import given_document, open_document
from research_agent.agent.engine import Engine
from research_agent.agent.follow_up import earlier_state, log_of
from research_agent.agent.resume import settings_to_resume
from research_agent.config.loading import load, validated
from research_agent.config.settings import Settings
from research_agent.core.check import CheckResult
from research_agent.core.errors import SetupError
from research_agent.core.events import Event
from research_agent.core.result import Result
from research_agent.core.system.threads import await_on, own_loop, relayed, run_blocking, wait_on
from research_agent.core.text.questions import checked_question
from research_agent.models.model import Model
from research_agent.output.render.progress import Progress
from research_agent.sources.search.backend import Backend
from research_agent.tools.gate import asking_at_terminal

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]
Tool = str | Callable[..., Any]
MODEL_KEYS = ("model", "verifier_model", "fallback_model")
T = TypeVar("T")
RunName = Result | PathLike  # a result, a run's id, or the path of its log


class Options(TypedDict, total=False):
    model: str | Model
    verifier_model: str | Model | None
    fallback_model: str | Model | None
    protocol: Literal["json", "native", "react"]
    prompts: Literal["standard", "small"] | None
    base_url: str | None
    search: str | Backend | Sequence[str | Backend]
    since: str | date | None
    region: str | None
    docs: Paths | None
    tools: Tool | Sequence[Tool]
    tools_from: Paths
    mcp_servers: Paths | Mapping[str, Any]
    read_dir: Paths
    allow_tool: Sequence[str]
    ask_tool: Sequence[str]
    deny_tool: Sequence[str]
    tool_limit: Sequence[str]
    tool_timeout: float
    instructions: str | None
    allow_domain: Sequence[str]
    block_domain: Sequence[str]
    allow_private: Sequence[str]
    fields: str | Sequence[str] | type[BaseModel]
    read_top: int
    evidence_tokens: int | None
    depth: Literal["quick", "normal", "deep"]
    max_questions: int
    max_files: int
    min_sources: int
    entailment: bool | None
    skim: bool | None
    max_rounds: int
    max_calls: int
    max_seconds: float
    max_tokens: int
    max_cost: float | None
    max_batch_cost: float | None
    requests_per_minute: float | None
    max_wait: float
    price: Sequence[str]
    model_timeout: float
    fetch_timeout: float
    per_host: int
    contact: str | None
    browser: str | None
    browser_sandbox: bool | None
    require_sources: bool | None
    concurrency: int
    queue: str | None
    host: str
    port: int
    log_dir: PathLike
    no_cache: bool
    cache_hours: float
    cache_mb: float
    json: bool
    approve: Callable[[str, dict[str, Any]], Any] | None


def settings_of(options: Mapping[str, Any]) -> Settings:
    """They win over the environment and the TOML files. An object goes by the name python:NAME, in logs too."""
    objects: dict[str, Any] = {}

    def named(thing: object, key: str, method: str) -> str:
        if isinstance(thing, type) or not callable(getattr(thing, method, None)):
            raise SetupError(f"{key} takes a name, or an object with an async {method} method, and not {thing!r:.80}.")
        name = f"python:{getattr(thing, 'name', type(thing).__name__)}"
        if objects.setdefault(name, thing) is not thing:
            raise SetupError(f"Two objects are both called {name}. Give each a `name` attribute of its own.")
        return name

    given = {key: value for key, value in options.items() if value is not None}
    own: dict[str, Any] = {
        key: named(given[key], key, "complete") for key in MODEL_KEYS if not isinstance(given.get(key, ""), str)
    }
    if search := given.get("search"):
        own["search"] = ()
        for each in search if isinstance(search, list | tuple) else [search]:
            is_named = isinstance(each, str)
            own["search"] += validated("search", each, "search") if is_named else (named(each, "search", "search"),)
    settings = load({key: value for key, value in given.items() if key not in own})
    origins = {**settings.origins, **{key: key for key in own}}
    return dataclasses.replace(settings, **own, objects=objects, origins=origins)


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

    def research(self, question: str, *, follows: RunName | None = None, files: Paths = ()) -> Result:
        """`files` are paths or patterns within `docs`. With any, nothing else is read."""
        return self._wait(self.research_async(question, follows=follows, files=files))

    async def research_async(self, question: str, *, follows: RunName | None = None, files: Paths = ()) -> Result:
        return await self._ask(question, follows, files, lambda _: None)

    def research_events(
        self, question: str, *, follows: RunName | None = None, files: Paths = ()
    ) -> AsyncGenerator[Event, None]:
        """Yields the log's events as they happen. The last has the result. Closing it ends the run."""
        return relayed(lambda report: self._ask(question, follows, files, report))

    def check(self, document: PathLike | None = None, *, text: str | None = None) -> CheckResult:
        """Checks the citations of a file, a URL or a `text`."""
        return self._wait(self.check_async(document, text=text))

    async def check_async(self, document: PathLike | None = None, *, text: str | None = None) -> CheckResult:
        return await self._check(document, text, lambda _: None)

    def check_events(self, document: PathLike | None = None, *, text: str | None = None) -> AsyncGenerator[Event, None]:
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

    async def _ask(
        self, question: str, follows: RunName | None, files: Paths, listener: Callable[[Event], None]
    ) -> Result:
        checked_question(question)
        earlier = await asyncio.to_thread(earlier_state, follows, self._settings)
        engine, loop = await asyncio.to_thread(self._open)
        named = [os.fspath(each) for each in ([files] if isinstance(files, str | os.PathLike) else files)]
        return await await_on(loop, engine.ask(question, listener, earlier=earlier, files=named))

    async def _check(self, place: PathLike | None, text: str | None, listener: Callable[[Event], None]) -> CheckResult:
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


def check(document: PathLike | None = None, *, text: str | None = None, **settings: Unpack[Options]) -> CheckResult:
    """Checks the citations of a file, a URL or a `text`. Raises SetupError for one that cannot be read."""
    with contextlib.closing(Agent(**settings)) as agent:  # its model is loaded only once the document has been read
        return run_blocking(agent.check_async(document, text=text))


def _agent_for(question: str, settings: Options) -> Agent:
    checked_question(question)  # before a model is downloaded
    return Agent(**settings)
