"""The user's MCP servers, in the usual `mcpServers` shape."""

import importlib.util
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from research_agent.core.errors import SetupError
from research_agent.core.system.decoding import decode
from research_agent.core.system.extras import install_hint

NESTED_VARIABLE = "RESEARCH_AGENT_AS_MCP_CHILD"  # set for the servers that we start
VARIABLE = re.compile(r"\$\{(?:env:|input:)?([\w-]+?)(?::-([^}]*))?\}")  # its name, and any default
MAX_FILE_BYTES = 2**26
SHAPE = 'give {"mcpServers": {"NAME": {"command": "…", "args": […]}}}, or a "url" in place of the command'


@dataclass(frozen=True, repr=False)
class McpServer:
    name: str
    command: str = ""
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: str | None = None
    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    left_out: tuple[str, ...] = ()  # of its tools
    is_sse: bool = False
    is_trusted: bool = False  # to say truly which of its tools only read
    file: Path | None = None  # the JSON file that lists it, if one does
    is_local: bool = False  # what it is given stays on this machine

    @property
    def variables(self) -> set[str]:
        """Those that its entry names."""
        texts = (self.command, self.url, self.cwd or "", *self.args, *self.env.values(), *self.headers.values())
        return {named[1] for text in texts for named in VARIABLE.finditer(text)}

    def __repr__(self) -> str:
        return self.name  # the rest may hold a secret


def require_sdk() -> None:
    if not importlib.util.find_spec("mcp"):
        raise SetupError(f"MCP needs an extra. {install_hint('mcp')}")


def mcp_servers(given: object) -> tuple[McpServer, ...]:
    """From a table of them, its JSON, or the path of that. Raises ValueError, which quotes no value."""
    if isinstance(given, list | tuple):
        return tuple({server.name: server for each in given for server in mcp_servers(each)}.values())
    file = None
    if isinstance(given, str | os.PathLike):
        given, file = _parsed(os.fspath(given))
    if isinstance(given, Mapping) and isinstance(inner := given.get("mcp"), Mapping) and "servers" in inner:
        given = inner
    table = given.get("mcpServers", given.get("servers", given)) if isinstance(given, Mapping) else None
    if not isinstance(table, Mapping) or not all(isinstance(entry, Mapping) for entry in table.values()):
        raise ValueError(SHAPE)
    enabled = (name for name, entry in table.items() if not entry.get("disabled") and entry.get("enabled", True))
    return tuple(_server(name, table[name], file) for name in enabled)


def _parsed(text: str) -> tuple[Any, Path | None]:
    """With the file that it came from, if `text` is a path."""
    import json5

    if text.lstrip().startswith("{"):
        return json5.loads(text), None
    try:
        with (path := Path(text).expanduser().absolute()).open("rb") as file:
            return json5.loads(decode(file.read(MAX_FILE_BYTES))), path
    except OSError as error:
        raise ValueError(f"{text} cannot be read ({error.strerror}); name a JSON file") from None
    except ValueError as error:
        cause = str(error).replace("<string>:", "line ")
        raise ValueError(f"{text} is not JSON ({cause}); leave only the object that has mcpServers in it") from None


def _server(name: str, entry: Mapping[str, Any], file: Path | None) -> McpServer:
    def texts(key: str) -> dict[str, str]:
        if not isinstance(table := entry.get(key) or {}, Mapping):
            raise ValueError(f"make the {key} of {name} a table of names and values")
        return {str(label): value if isinstance(value, str) else json.dumps(value) for label, value in table.items()}

    command, args = entry.get("command", ""), entry.get("args", [])
    url = entry.get("url") or entry.get("httpUrl") or entry.get("serverUrl", "")
    if not (isinstance(command, str) and isinstance(url, str) and bool(command) != bool(url)):
        raise ValueError(f"give {name} either a command or a url")
    if url and not re.match(r"https?://|\$\{", url):
        raise ValueError(f"begin the url of {name} with http:// or https://")
    if not isinstance(args, list | tuple):
        raise ValueError(f"make the args of {name} a list")
    if not isinstance(cwd := entry.get("cwd"), str | os.PathLike | None):
        raise ValueError(f"make the cwd of {name} a path")
    for key in ("trusted", "local"):
        if not isinstance(entry.get(key, False), bool):
            raise ValueError(f"make the {key} of {name} true or false, without quotes")
    return McpServer(
        name,
        command=command,
        args=tuple(map(str, args)),
        env=texts("env"),
        cwd=os.fspath(cwd) if cwd else None,
        url=url,
        headers=texts("headers"),
        left_out=tuple(map(str, entry.get("disabledTools") or entry.get("excludeTools") or ())),
        is_sse=entry.get("type", entry.get("transport")) == "sse",
        is_trusted=entry.get("trusted", False),
        file=file,
        is_local=entry.get("local", False),
    )
