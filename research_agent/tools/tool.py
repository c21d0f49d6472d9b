"""What a tool is to the gate, and `@tool`, which only marks a function: it stays callable as it was."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar, overload

from pydantic import BaseModel, ConfigDict

from research_agent.core.errors import SetupError
from research_agent.core.outcomes import CallFailed, Success
from research_agent.core.proposals import ToolCard
from research_agent.core.state import State, TaskState
from research_agent.core.text.words import shorten
from research_agent.models.schemas import plain_schema, signature

F = TypeVar("F", bound=Callable[..., Any])
MARK = "__research_agent_tool__"
MAX_HINT_CHARS, MAX_DESCRIPTION_CHARS = 2000, 600


@dataclass(frozen=True)
class Traits:
    """What the gate must know of any tool, beyond its arguments."""

    side_effects: bool = False
    local: bool = False  # its arguments stay on this machine, so it may be given private text
    reuse: bool = True
    timeout: float | None = None
    max_calls: int | None = None  # in one run
    concurrency: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.local, bool):
            raise SetupError(f"A tool's local cannot be {self.local!r}: give True or False.")
        for name in ("timeout", "max_calls", "concurrency"):
            if (value := getattr(self, name)) is not None and not (isinstance(value, int | float) and value > 0):
                raise SetupError(f"A tool's {name} cannot be {value!r}: give a number above 0.")


@overload
def tool(function: F, /) -> F: ...


@overload
def tool(
    *,
    side_effects: bool = False,
    local: bool = False,
    reuse: bool = True,
    timeout: float | None = None,
    max_calls: int | None = None,
    concurrency: int | None = None,
) -> Callable[[F], F]: ...


def tool(function: F | None = None, /, **traits: Any) -> F | Callable[[F], F]:
    """Makes a typed function, sync or async, a tool. docs/tools.md describes the options."""
    declared = Traits(**traits)

    def mark(marked: F) -> F:
        if not callable(marked):
            raise SetupError(
                "@tool takes only keywords, as in @tool(side_effects=True). It is named after its function."
            )
        setattr(getattr(marked, "__func__", marked), MARK, declared)
        return marked

    return mark if function is None else mark(function)


class Args(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)

    @classmethod
    def card(cls, hint: str, description: str, cue: str | None = None) -> ToolCard:
        """With their JSON schema, in the subset that every provider takes: no titles, defaults or nulls."""
        schema = cls.model_json_schema()
        kinds = {name: field.get("anyOf", [field])[0] for name, field in schema["properties"].items()}
        plain = {name: {key: kind[key] for key in ("type", "enum") if key in kind} for name, kind in kinds.items()}
        parameters = {"type": "object", "properties": plain, "required": schema.get("required", [])}
        return ToolCard(hint=hint, description=description, parameters=parameters, cue=cue)


class WordsArgs(Args):
    query: str


@dataclass(frozen=True)
class Plan:
    identity: dict[str, Any]  # the normalised arguments, which are hashed
    run: Callable[[], Awaitable[Success]]
    needs_yes: bool = False  # whatever the tool's permission is
    cost: tuple[str, int] | None = None  # what the yes is for, and about how many tokens it may take


class Tool(ABC):
    name: str
    card: ToolCard
    origin = "built in"
    traits = Traits()

    @abstractmethod
    def plan(self, args: dict[str, Any], state: State, task: TaskState) -> Plan:
        """Checks a call, and changes nothing. Raises ValidationError or CallFailed to refuse it."""


class OwnTool(Tool):
    """A user's function, or an MCP server's tool."""

    def __init__(self, description: str, schema: dict[str, Any], seconds: float) -> None:
        self._seconds, parameters = seconds, plain_schema(schema)
        hint, description = shorten(signature(parameters), MAX_HINT_CHARS), shorten(description, MAX_DESCRIPTION_CHARS)
        self.card = ToolCard(hint=hint, description=description, parameters=parameters, is_own=True)

    def timed(self, args: dict[str, Any], work: Callable[[], Awaitable[Success]], if_late: str = "") -> Plan:
        """Its identity is the model's own JSON, since a validated set or a fresh id differs from run to run."""

        async def run() -> Success:
            try:
                return await asyncio.wait_for(work(), self._seconds)
            except TimeoutError:
                raise CallFailed("timeout", f"no result within {self._seconds:g} s{if_late}") from None

        known = self.card.parameters["properties"].items()
        defaults = {name: each["default"] for name, each in known if isinstance(each, dict) and "default" in each}
        return Plan({name: v for name, v in args.items() if name not in defaults or v != defaults[name]}, run)
