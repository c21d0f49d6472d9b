"""Every call passes here: the whitelist, then the tool's own checks, then the hash."""

from collections.abc import Collection, Sequence

from pydantic import ValidationError

from research_agent.core.errors import SetupError
from research_agent.core.outcomes import CallFailed, Reason
from research_agent.core.proposals import Call, ToolCard
from research_agent.core.state import State, TaskState
from research_agent.tools.tool import Plan, Tool


class Gate:
    def __init__(self, tools: Sequence[Tool], whitelist: Collection[str] = ()) -> None:
        self._known = [tool.name for tool in tools]
        if unknown := [name for name in whitelist if name not in self._known]:
            raise SetupError(f"--tools names {unknown[0]!r}, which is no tool. Choose from {', '.join(self._known)}.")
        self.allowed = {tool.name: tool for tool in tools if not whitelist or tool.name in whitelist}

    @property
    def cards(self) -> dict[str, ToolCard]:
        return {name: tool.card for name, tool in self.allowed.items()}

    def admit(self, call: Call, state: State, task: TaskState) -> Plan:
        """Raises CallFailed with the reason for a refusal."""
        if call.action_id not in self.allowed:
            reason: Reason = "not_allowed" if call.action_id in self._known else "unknown_tool"
            raise CallFailed(reason, f"the tools are {', '.join(self.allowed)}")
        try:
            return self.allowed[call.action_id].plan(call.args, state, task)
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors())
            raise CallFailed("invalid_args", "; ".join(problems)) from None
