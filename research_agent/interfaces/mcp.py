"""Serves research and checks as MCP tools, over stdio."""

import asyncio
import contextlib
import itertools
import re
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import Field

from research_agent.agent.checked_input import given_document, open_document
from research_agent.agent.engine import Engine
from research_agent.config.settings import APP, Settings
from research_agent.core import events
from research_agent.core.check import CheckResult
from research_agent.core.errors import SetupError
from research_agent.core.notices import Notify, watched
from research_agent.core.result import Result
from research_agent.core.system.threads import relayed
from research_agent.core.version import __version__
from research_agent.interfaces.lazy_agent import LazyAgent
from research_agent.output.render.timeline import Timeline

DESCRIPTION = (
    "Researches a question in any language, and answers with the exact sentences of the pages that it read. "
    "Check `status`: only `answered` is complete and sourced."
)
CHECK_DESCRIPTION = (
    "Checks whether the sources that a text cites say what it says. It reads each link, footnote and reference, and "
    "gives every statement a verdict with the source's own words. Only `supported` passes."
)
Work = Callable[[Engine, Callable[[events.Event], None]], Coroutine[Any, Any, Result]]


class Service:
    def __init__(self, lazy_agent: LazyAgent) -> None:
        self._lazy_agent = lazy_agent
        self._turns: asyncio.Semaphore | None = None

    async def research(
        self, question: Annotated[str, Field(description="one complete question")], context: Context
    ) -> Annotated[CallToolResult, Result]:
        return await self._answer(lambda engine, report: engine.ask(question, report), context)

    async def check(
        self,
        text: Annotated[str, Field(description="Markdown, text or HTML with its citations; or only its URL")],
        context: Context,
    ) -> Annotated[CallToolResult, CheckResult]:
        """It takes no path, since a host's model must not choose which of the user's files are read."""

        async def work(engine: Engine, report: Callable[[events.Event], None]) -> Result:
            is_url = re.fullmatch(r"https?://\S+", text.strip())
            document = await (open_document(text.strip(), engine.settings) if is_url else given_document(text))
            return await engine.check(document, report)

        return await self._answer(work, context)

    async def _answer(self, work: Work, context: Context) -> CallToolResult:
        try:
            result = await self._run(work, context)
        except SetupError as error:
            raise ToolError(str(error)) from None
        return CallToolResult(
            content=[TextContent(text=result.reply)],
            structured_content=result.model_dump(mode="json"),
            is_error=result.status == "failed",
        )

    async def _run(self, work: Work, context: Context) -> Result:
        agent = await self._lazy_agent.engine()
        self._turns = self._turns or asyncio.Semaphore(agent.at_once)
        timeline, steps = Timeline(), itertools.count(1)

        async def ask(report: Callable[[events.Event | str], None]) -> None:
            # A host may give up on a call that reports no progress.
            await watched(work(agent, report), lambda text: report(text) if text else None)

        async with self._turns, contextlib.aclosing(relayed(ask)) as stream:
            async for event in stream:
                if isinstance(event, str):
                    await context.report_progress(next(steps), message=event)
                elif entries := list(timeline.entries(event)):
                    await context.report_progress(next(steps), message=entries[0][1])
        assert isinstance(event, events.RunFinished)
        return event.result


def serve(settings: Settings, notify: Notify) -> None:
    with contextlib.ExitStack() as stack:
        server = MCPServer(APP, version=__version__, log_level="ERROR")
        hints = ToolAnnotations(read_only_hint=not settings.allow_tool, open_world_hint=True)
        service = Service(LazyAgent(settings, notify, stack))
        server.add_tool(service.research, description=DESCRIPTION, annotations=hints)
        server.add_tool(service.check, description=CHECK_DESCRIPTION, annotations=hints)
        server.run()
