"""Every call passes here: its permission, the tool's own checks, and its limits."""

import asyncio
import contextlib
import dataclasses
import difflib
import inspect
import json
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Literal

from pydantic import ValidationError

from research_agent.config.settings import Settings, flag
from research_agent.config.trust import is_attended, says_yes
from research_agent.core.errors import SetupError
from research_agent.core.notices import off_the_clock
from research_agent.core.outcomes import CallFailed, Success
from research_agent.core.proposals import BROWSE, QUERY, Call
from research_agent.core.state import State, TaskState
from research_agent.core.system.threads import in_own_thread
from research_agent.core.text.words import shorten
from research_agent.tools.private_text import private_in_args
from research_agent.tools.shortlist import ALL_FIT, FindTools
from research_agent.tools.tool import Plan, Tool

Permission = Literal["allow", "ask", "deny"]


class Gate:
    def __init__(self, tools: Sequence[Tool], settings: Settings) -> None:
        self.tools: dict[str, Tool] = {}
        for tool in tools:
            if (first := self.tools.setdefault(tool.name, tool)) is not tool or tool.name == FindTools.name:
                raise SetupError(f"Two tools are named {tool.name} ({first.origin}; {tool.origin}). Rename one.")
        _check_names(list(self.tools), settings)
        self.rules = {name: _rule_for(tool, settings) for name, tool in self.tools.items()}
        self.cards = {name: tool.card for name, tool in self.tools.items() if self.rules[name].permission != "deny"}
        if len(own := {name: card for name, card in self.cards.items() if card.is_own}) > ALL_FIT:
            finder = self.tools[FindTools.name] = FindTools(own)
            self.rules[finder.name], self.cards[finder.name] = Rule("allow"), finder.card
        self._approve, self._asking = settings.approve, asyncio.Lock()
        self._slots = {name: asyncio.Semaphore(n) for name, rule in self.rules.items() if (n := rule.concurrency)}

    def admit(self, call: Call, state: State, task: TaskState) -> Plan:
        """Raises CallFailed with the reason for a refusal."""
        if (name := call.action_id) not in self.cards:
            if name in self.tools:
                raise CallFailed("not_allowed", f"{name} is not among the tools that may run")
            near = difflib.get_close_matches(name[:80], self.cards, ALL_FIT, cutoff=0)
            raise CallFailed("unknown_tool", f"the nearest tools are {', '.join(near)}")
        tool = self.tools[name]
        try:
            plan = tool.plan(call.args, state, task)
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors())
            raise CallFailed("invalid_args", "; ".join(problems)) from None
        except CallFailed:
            raise
        except Exception as error:  # a user's validator, or a server's broken schema
            raise CallFailed("tool_error", f"{type(error).__name__}: {error}") from None
        # Text from the user's files goes to a tool that may send it on only with the user's yes.
        if not tool.card.is_own or tool.traits.local or not (private := private_in_args(call.args, tool.card, state)):
            return plan
        if not self._approve:
            fix = "local = true in its server's entry" if tool.origin.startswith("MCP server") else "@tool(local=True)"
            raise CallFailed(
                "not_allowed",
                f"{name} may get text from the user's files ({shorten(', '.join(private), 60)}) only with their yes, "
                f"and nobody can be asked. If it keeps that on this machine, the user can declare {fix}",
            )
        return dataclasses.replace(plan, needs_yes=True)

    def check_count(self, name: str, state: State) -> None:
        if (most := self.rules[name].max_calls) is not None and state.calls_begun[name] >= most:
            raise CallFailed("over_budget", f"{name} may be called only {most} time{'' if most == 1 else 's'} in a run")

    async def is_approved(self, name: str, args: dict[str, Any]) -> bool:
        """Asks about one call at a time. Raises CallFailed if there is nobody to ask."""
        if not (approve := self._approve):
            raise CallFailed("not_allowed", f"{name} needs the user's yes, and nobody can be asked; see --allow-tool")
        with off_the_clock():
            async with self._asking:
                answer = await in_own_thread(lambda: approve(name, args))
                return (await answer if inspect.isawaitable(answer) else answer) is True

    async def run(self, name: str, plan: Plan) -> Success:
        async with self._slots.get(name) or contextlib.nullcontext():
            return await plan.run()


@dataclass(frozen=True)
class Rule:
    permission: Permission
    max_calls: int | None = None
    concurrency: int | None = None


def _rule_for(tool: Tool, settings: Settings) -> Rule:
    """Of the settings that name a tool, the strictest holds."""

    def is_named(patterns: Sequence[str], names: Sequence[str] = (tool.name,)) -> bool:
        return any(fnmatchcase(name, pattern) for name in names for pattern in patterns)

    is_passed_in = tool.origin == "Python"
    permission: Permission = "ask" if tool.traits.side_effects and not is_named(settings.allow_tool) else "allow"
    reads = (tool.name, BROWSE) if tool.name == QUERY else (tool.name,)  # a query is no way round a ban on reading
    if is_named(settings.deny_tool, reads) or (settings.tools and not is_named(settings.tools) and not is_passed_in):
        permission = "deny"
    elif is_named(settings.ask_tool, reads):
        permission = "ask"
    calls, at_once = tool.traits.max_calls, tool.traits.concurrency
    for pattern, _, limits in (entry.partition("=") for entry in settings.tool_limit):
        if is_named([pattern]):
            most, _, together = limits.partition("/")
            calls, at_once = int(most) if most else calls, int(together) if together else at_once
    return Rule(permission, calls, at_once)


def _check_names(names: Sequence[str], settings: Settings) -> None:
    """A slip in a flag would leave a tool open. A settings file may speak of tools that this run has not loaded."""
    for key in ("tools", "allow_tool", "ask_tool", "deny_tool", "tool_limit"):
        if key == "tools" or settings.origins.get(key) in (key, flag(key)):
            for pattern in (entry.partition("=")[0] for entry in getattr(settings, key)):
                if not any(fnmatchcase(name, pattern) for name in names):
                    choices = ", ".join(names)
                    raise SetupError(f"{flag(key)} names {pattern!r}, which is no tool. Choose from {choices}.")


def asking_at_terminal(settings: Settings) -> Settings:
    return dataclasses.replace(settings, approve=_ask) if is_attended() and not settings.approve else settings


def _ask(name: str, args: dict[str, Any]) -> bool:
    """Whatever would be invisible is spelled out, so that what is shown is what would run."""
    written = json.dumps(args, ensure_ascii=False)
    shown = "".join(character if character.isprintable() else json.dumps(character)[1:-1] for character in written)
    return says_yes(f"\nThe agent wants to run {name} {shown}\nAllow it?")
