"""Which of a folder's settings need trust, and what each would do. Any that is not known to be harmless needs it."""

import contextlib
import dataclasses
import hashlib
import os
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from research_agent.config.mcp_servers import McpServer
from research_agent.config.providers import DEFAULT_MODEL, split_model
from research_agent.config.settings import local_weights
from research_agent.config.trust import Grant
from research_agent.config.variables import is_secret_name

HARMLESS = frozenset(
    """cache_hours cache_mb concurrency contact depth entailment evidence_tokens fetch_timeout fields instructions json
    max_calls max_questions max_rounds max_seconds max_tokens max_wait min_sources model_timeout per_host port prompts
    protocol read_top region requests_per_minute require_sources since skim tool_timeout""".split()
)
# Harmless unless it replaces a stricter value of the user's own. Each rule takes the folder's value, then the user's.
AS_STRICT: dict[str, Callable[[Any, Any], bool]] = {
    **dict.fromkeys(("max_cost", "max_batch_cost", "max_files"), lambda new, own: new <= own),
    **dict.fromkeys(("block_domain", "deny_tool", "ask_tool"), lambda new, own: set(new) >= set(own)),
    "tools": lambda new, own: not own or (bool(new) and set(new) <= set(own)),
    "no_cache": lambda new, own: new >= own,
}
MODELS, FOLDERS = ("model", "verifier_model", "fallback_model"), ("docs", "read_dir", "log_dir")
EFFECTS = {
    **dict.fromkeys(MODELS, "gives your questions and what is read to the model {}"),
    **dict.fromkeys(AS_STRICT, "loosens your own setting to {}"),
    "base_url": "sends your questions, what is read and RESEARCH_AGENT_API_KEY to {}",
    "search": "sends your searches, with any key that they need, to {}",
    **dict.fromkeys(("docs", "read_dir"), "reads the files in {}"),
    "log_dir": "writes logs in {}",
    "tools_from": "runs the Python code in {}",
    "mcp_servers": "uses {}",
    "browser": "runs the program {}",
    "browser_sandbox": "runs the scripts of web pages without Chromium's sandbox",
    "allow_tool": "runs these tools without asking: {}",
    "allow_domain": "lets the model ask for any address at {}",
    "allow_private": "opens the private addresses {}",
    "tool_limit": "replaces the tools' own limits with {}",
    "price": "counts your spending at {}",
    "queue": "shares questions and results with the database {}",
    "host": "lets serve listen on {}",
}


def grant_for(key: str, value: Any, where: str, own: Mapping[str, Any]) -> Grant | None:
    """None only if the checked value is known to be harmless. `own` holds the values of the user's config file."""
    items = value if isinstance(value, tuple) else (value,)
    if key in AS_STRICT:
        if key not in own or AS_STRICT[key](value, own[key]):
            return None
    elif key in HARMLESS or (key not in own if not items else all(_is_harmless(key, item) for item in items)):
        return None
    effect = EFFECTS.get(key, "is set to {}").format(", ".join(map(_shown, items)) or "nothing")
    return Grant(where, effect, repr([_content(item) for item in items]))


def _is_harmless(key: str, item: Any) -> bool:
    if key in FOLDERS:
        real, here = Path(os.path.realpath(item)), Path(os.path.realpath("."))
        return real.is_relative_to(here) and not any(part.startswith(".") for part in real.relative_to(here).parts)
    if key in MODELS:  # a bare name goes only to the server that --base-url names
        return item == DEFAULT_MODEL or (local_weights(item) is None and not split_model(item, False)[0])
    if key == "host":
        return item in ("127.0.0.1", "localhost", "::1")
    return (key, item) in (("browser", "off"), ("browser_sandbox", True))


def _shown(item: object) -> str:
    if not isinstance(item, McpServer):
        return os.path.realpath(item) if isinstance(item, Path) else str(item)
    given = [
        f"{name}={'…' if is_secret_name(name) and '${' not in value else value}"
        for name, value in (*item.env.items(), *item.headers.items())
    ]
    parts = (
        f"the MCP server {item.name}",
        f"at {item.url}" if item.url else f"by running {shlex.join([item.command, *item.args])}",
        item.cwd and f"in {item.cwd}",
        given and f"with {' '.join(given)}",
        item.is_trusted and "(trusted)",
        item.is_local and "(local, so it gets text from your files unasked)",
    )
    return " ".join(part for part in parts if isinstance(part, str) and part)


def _content(item: object) -> object:
    """A link may be pointed elsewhere, and a file of tools rewritten, while the setting reads the same."""
    if isinstance(item, McpServer):
        fields = dataclasses.astuple(dataclasses.replace(item, file=None))  # where it is listed does not matter
        return fields if item.is_local else fields[:-1]  # so trust that was recorded without that field holds
    if not isinstance(item, Path):
        return item
    if os.path.isfile(item):
        with contextlib.suppress(OSError), item.open("rb") as file:
            return os.path.realpath(item), hashlib.file_digest(file, "sha256").hexdigest()
    return os.path.realpath(item)
