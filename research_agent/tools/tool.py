"""What a tool is to the gate."""

import functools
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Protocol

from pydantic import BaseModel, ConfigDict

from research_agent.core.outcomes import Success
from research_agent.core.proposals import ToolCard
from research_agent.core.state import State, TaskState


class Args(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)

    @classmethod
    @functools.cache
    def parameters(cls) -> dict[str, Any]:
        """Their JSON schema, in the subset that every provider takes: no titles, defaults or nulls."""
        schema = cls.model_json_schema()
        kinds = {name: field.get("anyOf", [field])[0] for name, field in schema["properties"].items()}
        plain = {name: {key: kind[key] for key in ("type", "enum") if key in kind} for name, kind in kinds.items()}
        return {"type": "object", "properties": plain, "required": schema["required"]}


@dataclass(frozen=True)
class Plan:
    identity: dict[str, Any]  # the normalised arguments, which are hashed
    run: Callable[[], Awaitable[Success]]


class Tool(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def card(self) -> ToolCard: ...

    def plan(self, args: dict[str, Any], state: State, task: TaskState) -> Plan:
        """Checks a call and does no I/O. Raises ValidationError or CallFailed to refuse it."""
