"""The tools of the user's MCP servers. Their connections have a loop of their own, and are remade after a break."""

import asyncio
import itertools
import json
import logging
import os
import re
import tempfile
from asyncio import AbstractEventLoop, run_coroutine_threadsafe
from collections.abc import Sequence
from concurrent.futures import wait
from contextlib import AsyncExitStack, ExitStack, suppress
from typing import Any, TextIO

import httpx2
import jsonschema
import mcp
import referencing
from mcp.client import Transport
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from research_agent.config.mcp_servers import NESTED_VARIABLE, VARIABLE, McpServer
from research_agent.config.variables import is_secret_name, scrubbed, variable
from research_agent.core.errors import SetupError, first_of
from research_agent.core.outcomes import CallFailed, Success
from research_agent.core.state import State, TaskState
from research_agent.core.system.threads import own_loop
from research_agent.core.text.words import redact, shorten, terms
from research_agent.tools.output import as_evidence
from research_agent.tools.tool import OwnTool, Plan, Traits

PING_SECONDS = 3
logging.getLogger("mcp").addHandler(logging.NullHandler())  # else its tracebacks reach the terminal
START_SECONDS, CLOSE_SECONDS = 60, 10
TOKEN_CHARS = 16  # a shorter secret, such as the password "postgres", may be a word of the result


class Connection:
    """Its coroutines all run on one loop."""

    def __init__(self, server: McpServer) -> None:
        """Raises SetupError if the server's settings name a variable that is not set."""
        self.name, self.server, self._secrets = server.name, server, list[str]()
        self._args, self._url = [self._expanded(arg) for arg in server.args], self._expanded(server.url)
        self._env, self._headers = ({k: self._expanded(v) for k, v in t.items()} for t in (server.env, server.headers))
        named = (self._env | self._headers).items()
        self._secrets += [value.rpartition(" ")[2] for name, value in named if is_secret_name(name)]
        flags = itertools.pairwise(part for arg in self._args for part in arg.split("=", 1))
        self._secrets += [value for flag, value in flags if flag.startswith("-") and is_secret_name(flag)]
        self._command, self._cwd = (os.path.expanduser(self._expanded(t)) for t in (server.command, server.cwd or "."))
        self._is_doubtful, self._refusal = False, ""
        self._holding: asyncio.Task[None] | None = None
        self._ready: asyncio.Future[mcp.Client]

    async def tools(self) -> list[mcp.types.Tool]:
        client = await self._client()
        found, cursors = dict[str, mcp.types.Tool](), list[str | None]([None])
        while True:
            page = await client.list_tools(cursor=cursors[-1])
            found |= {tool.name: tool for tool in page.tools if tool.name not in self.server.left_out}
            if page.next_cursor in cursors:  # an empty one is no end, but a server that means it so starts again
                return list(found.values())
            cursors.append(page.next_cursor)

    async def call(self, tool: str, args: dict[str, Any]) -> mcp.types.CallToolResult:
        """Raises CallFailed."""
        if self._is_doubtful:  # the call that was given up on may have left the server stuck
            self._is_doubtful = False
            try:
                await asyncio.wait_for((await self._client()).list_tools(cache_mode="bypass"), PING_SECONDS)
            except Exception:
                await self.close()
        client, holding = await self._client(), self._holding
        try:
            return await client.call_tool(tool, args)
        except asyncio.CancelledError:
            self._is_doubtful = True
            raise
        except Exception as error:
            is_lost = isinstance(error, ConnectionClosedError | SessionNotFoundError) or not isinstance(error, MCPError)
            if is_lost and holding is self._holding:
                await self.close()
            raise CallFailed("tool_error", f"the server {self.name} failed: {self._words(error)}") from None

    async def close(self) -> None:
        holding, self._holding = self._holding, None
        if holding:
            holding.cancel()
            await asyncio.wait([holding])

    def redacted(self, text: str, shortest: int = 0) -> str:
        for secret in self._secrets:
            text = redact(text, secret) if len(secret) >= shortest else text
        return text

    def scrubbed(self, error: str) -> str:
        return scrubbed(self.redacted(error))

    async def _client(self) -> mcp.Client:
        if not self._holding or self._holding.done():
            self._ready = asyncio.get_running_loop().create_future()
            self._holding = asyncio.create_task(self._hold(self._ready))
        return await asyncio.shield(self._ready)

    async def _hold(self, ready: asyncio.Future[mcp.Client]) -> None:
        """The SDK's client must be opened and closed by one task."""
        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:
            try:
                async with AsyncExitStack() as stack:
                    ready.set_result(await stack.enter_async_context(mcp.Client(await self._transport(stack, errors))))
                    await asyncio.Event().wait()
            except Exception as error:
                if not ready.done():
                    errors.seek(0)
                    said = errors.read().strip().rpartition("\n")[2]
                    words = self._words(error) + (f"; it said: {shorten(self.scrubbed(said), 200)}" if said else "")
                    ready.set_exception(CallFailed("tool_error", f"the server {self.name} did not start: {words}"))

    async def _transport(self, stack: AsyncExitStack, errors: TextIO) -> Transport:
        if self.server.command:
            env = self._env | {NESTED_VARIABLE: "1"}
            started = mcp.StdioServerParameters(command=self._command, args=self._args, env=env, cwd=self._cwd)
            return stdio_client(started, errors)
        if self.server.is_sse:
            return sse_client(self._url, self._headers)
        http = httpx2.AsyncClient(headers=self._headers, timeout=None, event_hooks={"response": [self._note_status]})
        await stack.enter_async_context(http)
        return streamable_http_client(self._url, http_client=http, keep_open_on_network_error=True)

    def _words(self, error: Exception) -> str:
        cause = first_of(error)
        return (shorten(self.scrubbed(str(cause)), 200) or type(cause).__name__) + self._refusal

    async def _note_status(self, response: httpx2.Response) -> None:
        status = response.status_code
        self._refusal = f" (HTTP {status}; check its headers)" if status in (401, 403) else ""

    def _expanded(self, text: str) -> str:
        def value(named: re.Match[str]) -> str:
            if named[1] == "workspaceFolder":
                return os.getcwd()
            if not (found := variable(named[1])) and named[2] is None:
                raise SetupError(f"The MCP server {self.name} needs {named[1]}. Set it in the environment or in .env.")
            self._secrets += [found] if is_secret_name(named[1]) else []
            return found or named[2]

        return VARIABLE.sub(value, text)


class McpTool(OwnTool):
    def __init__(self, listed: mcp.types.Tool, connection: Connection, loop: AbstractEventLoop, seconds: float) -> None:
        super().__init__(listed.description or listed.title or "", listed.input_schema, seconds)
        self.name = re.sub(r"[^A-Za-z0-9_-]", "_", f"{connection.name}_{listed.name}")[:64]
        self.origin = f"MCP server {connection.name}"
        only_reads = connection.server.is_trusted and listed.annotations and listed.annotations.read_only_hint
        self.traits = Traits(side_effects=not only_reads, local=connection.server.is_local)
        self._listed, self._connection, self._loop = listed, connection, loop

    def plan(self, args: dict[str, Any], state: State, task: TaskState) -> Plan:
        schema = self._listed.input_schema
        # An empty registry, so that a reference in a server's schema is never fetched.
        validator = jsonschema.validators.validator_for(schema)(schema, registry=referencing.Registry())
        problems: list[str] = []
        with suppress(re.error):  # a pattern is JavaScript's; one that Python lacks is left to the server
            problems += (f"{'.'.join(map(str, e.path)) or 'args'}: {e.message}" for e in validator.iter_errors(args))
        if problems:
            raise CallFailed("invalid_args", "; ".join(problems))
        # A server is free to ignore a cancellation.
        if_late = "; it was cancelled, but may still take effect" if self.traits.side_effects else ""
        return self.timed(args, lambda: self._run(args), if_late)

    async def _run(self, args: dict[str, Any]) -> Success:
        call = self._connection.call(self._listed.name, args)
        result = await asyncio.wrap_future(run_coroutine_threadsafe(call, self._loop))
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


def connect(servers: Sequence[McpServer], seconds: float, stack: ExitStack) -> list[McpTool]:
    """Starts them together. Raises SetupError."""
    connections, loop = list(map(Connection, servers)), stack.enter_context(own_loop())

    @stack.callback
    def close() -> None:
        wait([run_coroutine_threadsafe(each.close(), loop) for each in connections], CLOSE_SECONDS)

    tools: list[McpTool] = []
    for connection, listing in [(each, run_coroutine_threadsafe(each.tools(), loop)) for each in connections]:
        try:
            tools += [McpTool(listed, connection, loop, seconds) for listed in listing.result(START_SECONDS)]
        except Exception as error:
            silence = f"no answer within {START_SECONDS} s" if isinstance(error, TimeoutError) else ""
            cause = silence or connection.scrubbed(str(error)).removeprefix(f"the server {connection.name} ")
            raise SetupError(
                f"The MCP server {connection.name} cannot be used ({cause}). Check its entry in mcpServers."
            ) from None
    return tools
