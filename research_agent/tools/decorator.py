"""`@tool`. It only marks a function, which stays callable as it was."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, overload

from research_agent.core.errors import SetupError

F = TypeVar("F", bound=Callable[..., Any])
MARK = "__research_agent_tool__"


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
