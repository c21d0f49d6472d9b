"""Whether each tool is allowed, denied or needs the user's yes, and its limits: pure rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

from research_agent.config.settings import Settings, flag
from research_agent.core.errors import SetupError
from research_agent.tools.tool import Tool

Permission = Literal["allow", "ask", "deny"]


@dataclass(frozen=True)
class Rule:
    permission: Permission
    max_calls: int | None = None
    concurrency: int | None = None


def rule_for(tool: Tool, settings: Settings) -> Rule:
    """Of the settings that name a tool, the strictest holds."""

    def is_named(patterns: Sequence[str]) -> bool:
        return any(fnmatchcase(tool.name, pattern) for pattern in patterns)

    is_passed_in = tool.origin == "Python"
    permission: Permission = "ask" if tool.traits.side_effects and not is_named(settings.allow_tool) else "allow"
    if is_named(settings.deny_tool) or (settings.tools and not is_named(settings.tools) and not is_passed_in):
        permission = "deny"
    elif is_named(settings.ask_tool):
        permission = "ask"
    calls, at_once = tool.traits.max_calls, tool.traits.concurrency
    for pattern, _, limits in (entry.partition("=") for entry in settings.tool_limit):
        if is_named([pattern]):
            most, _, together = limits.partition("/")
            calls, at_once = int(most) if most else calls, int(together) if together else at_once
    return Rule(permission, calls, at_once)


def check_names(names: Sequence[str], settings: Settings) -> None:
    """A slip in a flag would leave a tool open. A settings file may speak of tools that this run has not loaded."""
    for key in ("tools", "allow_tool", "ask_tool", "deny_tool", "tool_limit"):
        if key == "tools" or settings.origins.get(key) in (key, flag(key)):
            for pattern in (entry.partition("=")[0] for entry in getattr(settings, key)):
                if not any(fnmatchcase(name, pattern) for name in names):
                    raise SetupError(
                        f"{flag(key)} names {pattern!r}, which is no tool. Choose from {', '.join(names)}."
                    )
