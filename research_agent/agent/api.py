"""One question or check in one call. Each function makes an Agent, and closes it again."""

import contextlib
from collections.abc import AsyncGenerator
from typing import Unpack

from research_agent.agent.agent import Agent, Place, RunName
from research_agent.agent.options import Options
from research_agent.core.check import CheckResult
from research_agent.core.events import Event
from research_agent.core.question import checked_question
from research_agent.core.result import Result
from research_agent.core.system.loop_thread import run_blocking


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
