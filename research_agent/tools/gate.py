"""Every call passes here: its permission, the tool's own checks, and its limits."""

import asyncio
import contextlib
import difflib
import inspect
from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from research_agent.config.settings import Settings
from research_agent.core.errors import SetupError
from research_agent.core.outcomes import CallFailed, Success
from research_agent.core.proposals import Call
from research_agent.core.state import State, TaskState
from research_agent.core.system.threads import in_own_thread
from research_agent.core.waiting import off_the_clock
from research_agent.tools.find_tools import FindTools
from research_agent.tools.permissions import Rule, check_names, rule_for
from research_agent.tools.shortlist import ALL_FIT
from research_agent.tools.tool import Plan, Tool


class Gate:
    def __init__(self, tools: Sequence[Tool], settings: Settings) -> None:
        self.tools: dict[str, Tool] = {}
        for tool in tools:
            if (first := self.tools.setdefault(tool.name, tool)) is not tool or tool.name == FindTools.name:
                raise SetupError(f"Two tools are named {tool.name} ({first.origin}; {tool.origin}). Rename one.")
        check_names(list(self.tools), settings)
        self.rules = {name: rule_for(tool, settings) for name, tool in self.tools.items()}
        self.cards = {name: tool.card for name, tool in self.tools.items() if self.rules[name].permission != "deny"}
        if len(own := {name: card for name, card in self.cards.items() if card.is_own}) > ALL_FIT:
            finder = self.tools[FindTools.name] = FindTools(own)
            self.rules[finder.name], self.cards[finder.name] = Rule("allow"), finder.card
        self._approve, self._asking = settings.approve, asyncio.Lock()
        self._slots = {
            name: asyncio.Semaphore(rule.concurrency) for name, rule in self.rules.items() if rule.concurrency
        }

    def admit(self, call: Call, state: State, task: TaskState) -> Plan:
        """Raises CallFailed with the reason for a refusal."""
        if call.action_id not in self.cards:
            if call.action_id in self.tools:
                raise CallFailed("not_allowed", f"{call.action_id} is not among the tools that may run")
            near = difflib.get_close_matches(call.action_id[:80], self.cards, ALL_FIT, cutoff=0)
            raise CallFailed("unknown_tool", f"the nearest tools are {', '.join(near)}")
        try:
            return self.tools[call.action_id].plan(call.args, state, task)
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors())
            raise CallFailed("invalid_args", "; ".join(problems)) from None
        except CallFailed:
            raise
        except Exception as error:  # a user's validator, or a server's broken schema
            raise CallFailed("tool_error", f"{type(error).__name__}: {error}") from None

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
