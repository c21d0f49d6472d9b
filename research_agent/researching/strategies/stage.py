"""The seams for the two requests."""

from collections.abc import Awaitable, Callable
from typing import Protocol, TypeVar

from research_agent.core.proposals import Decision
from research_agent.models.model import Reply, Request
from research_agent.researching.strategies.views import DecideView

T = TypeVar("T")


class Ask(Protocol):
    def __call__(self, request: Request, parse: Callable[[Reply], T]) -> Awaitable[T]: ...


Decider = Callable[[DecideView, Ask], Awaitable[Decision]]
