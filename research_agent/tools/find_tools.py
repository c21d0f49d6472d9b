"""The decider's way to ask for the schemas of tools that it knows only by name."""

from collections.abc import Mapping
from typing import Any

from research_agent.core.outcomes import CallFailed, Success
from research_agent.core.proposals import FIND_TOOLS, ToolCard
from research_agent.core.state import State, TaskState
from research_agent.tools.relevance import ranked
from research_agent.tools.tool import Args, BuiltIn, Plan

MAX_FOUND = 4


class FindArgs(Args):
    query: str


class FindTools(BuiltIn):
    name = FIND_TOOLS
    card = ToolCard(
        hint='{"query": "names, or a need"}', description="describes more tools", parameters=FindArgs.parameters()
    )

    def __init__(self, cards: Mapping[str, ToolCard]) -> None:
        self._cards = cards

    def plan(self, args: dict[str, Any], state: State, task: TaskState) -> Plan:
        query = FindArgs.model_validate(args).query

        async def run() -> Success:
            if not (names := ranked(self._cards, {query: 1.0})[:MAX_FOUND]):
                raise CallFailed("no_results", "no tool matches that")
            return Success(tools=tuple(names))

        return Plan({"query": query.casefold()}, run)
