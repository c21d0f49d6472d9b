"""The tools of the user's MCP servers. Their connections live on a loop of their own, and outlast any one run."""

import asyncio
import contextlib
import json
import re
import threading
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import Future
from typing import Any

import jsonschema
import mcp
import referencing

from research_agent.config.mcp_servers import McpServer
from research_agent.core.errors import SetupError
from research_agent.core.outcomes import CallFailed, Success
from research_agent.core.state import State, TaskState
from research_agent.core.text.words import terms
from research_agent.tools.decorator import Traits
from research_agent.tools.mcp_connection import Connection
from research_agent.tools.output import as_evidence
from research_agent.tools.tool import Plan, own_card, within, without_defaults

START_SECONDS, CLOSE_SECONDS = 60, 10
TOKEN_CHARS = 16  # a shorter secret, such as the password "postgres", may be a word of the result
Submit = Callable[[Coroutine[Any, Any, Any]], Future[Any]]


class McpTool:
    def __init__(self, listed: mcp.types.Tool, connection: Connection, submit: Submit, seconds: float) -> None:
        self.name = re.sub(r"[^A-Za-z0-9_-]", "_", f"{connection.name}_{listed.name}")[:64]
        self.origin = f"MCP server {connection.name}"
        only_reads = connection.is_trusted and listed.annotations and listed.annotations.read_only_hint
        self.traits = Traits(side_effects=not only_reads)
        self.card = own_card(listed.description or listed.title or "", listed.input_schema)
        self._listed, self._connection, self._submit, self._seconds = listed, connection, submit, seconds

    def plan(self, args: dict[str, Any], state: State, task: TaskState) -> Plan:
        schema = self._listed.input_schema
        # An empty registry, so that a reference in a server's schema is never fetched.
        validator = jsonschema.validators.validator_for(schema)(schema, registry=referencing.Registry())
        if problems := [f"{'.'.join(map(str, e.path)) or 'args'}: {e.message}" for e in validator.iter_errors(args)]:
            raise CallFailed("invalid_args", "; ".join(problems))
        return Plan(without_defaults(args, self.card), lambda: self._run_in_time(args))

    async def _run_in_time(self, args: dict[str, Any]) -> Success:
        try:
            return await within(self._seconds, self._run(args))
        except CallFailed as failure:
            if failure.reason == "timeout" and self.traits.side_effects:  # a server is free to ignore a cancellation
                raise CallFailed("timeout", f"{failure.detail}; it was cancelled, but may still take effect") from None
            raise

    async def _run(self, args: dict[str, Any]) -> Success:
        result = await asyncio.wrap_future(self._submit(self._connection.call(self._listed.name, args)))
        texts = [self._connection.redacted(text, TOKEN_CHARS) for text in _texts(result)]
        if result.is_error:
            raise CallFailed("tool_error", self._connection.scrubbed(" ".join(texts)))
        if result.content and not texts:
            raise CallFailed("unsupported_type", f"it returned only {result.content[0].type} content")
        value = texts[0] if len(texts) == 1 else texts
        return await asyncio.to_thread(as_evidence, self.name, args, value, self.traits.side_effects)


def _texts(result: mcp.types.CallToolResult) -> list[str]:
    """Its blocks of text, and its structured content unless they only spell that out."""
    parts = (
        getattr(getattr(part, "resource", part), "text", None) or getattr(part, "uri", "") for part in result.content
    )
    texts = [str(part) for part in parts if part]
    data = json.dumps(result.structured_content, ensure_ascii=False)
    is_new = result.structured_content and set(terms(data.replace("\\n", " "))) - {"result", *terms(" ".join(texts))}
    return [*texts, data] if is_new else texts


def connect(servers: Sequence[McpServer], seconds: float, stack: contextlib.ExitStack) -> list[McpTool]:
    """Starts them together. Raises SetupError."""
    connections, loop = list(map(Connection, servers)), asyncio.new_event_loop()

    def submit(work: Coroutine[Any, Any, Any]) -> Future[Any]:
        return asyncio.run_coroutine_threadsafe(work, loop)

    def close() -> None:
        for closing in [submit(connection.close()) for connection in connections]:
            with contextlib.suppress(TimeoutError):
                closing.result(CLOSE_SECONDS)
        loop.call_soon_threadsafe(loop.stop)

    threading.Thread(target=lambda: (loop.run_forever(), loop.close()), daemon=True).start()
    stack.callback(close)
    tools: list[McpTool] = []
    for connection, listing in [(each, submit(each.tools())) for each in connections]:
        try:
            tools += [McpTool(listed, connection, submit, seconds) for listed in listing.result(START_SECONDS)]
        except Exception as error:
            silence = f"no answer within {START_SECONDS} s" if isinstance(error, TimeoutError) else ""
            cause = silence or connection.scrubbed(str(error)).removeprefix(f"the server {connection.name} ")
            raise SetupError(
                f"The MCP server {connection.name} cannot be used ({cause}). Check its entry in mcpServers."
            ) from None
    return tools
