"""The research agent that people can audit. docs/python.md describes these names."""

import importlib
from typing import TYPE_CHECKING

from research_agent.core.version import __version__ as __version__

if TYPE_CHECKING:
    from research_agent.agent.api import research, research_async, research_events
    from research_agent.batch.api import research_batch
    from research_agent.batch.results import RowResult
    from research_agent.core.errors import BatchStopped, SetupError
    from research_agent.core.events import Event
    from research_agent.core.result import Result
    from research_agent.tools.decorator import tool

__all__ = [
    "BatchStopped", "Event", "Result", "RowResult", "SetupError",
    "research", "research_async", "research_batch", "research_events", "tool",
]  # fmt: skip
_HOMES = {
    "BatchStopped": "core.errors",
    "Event": "core.events",
    "Result": "core.result",
    "RowResult": "batch.results",
    "SetupError": "core.errors",
    "research_batch": "batch.api",
    "tool": "tools.decorator",
}


def __getattr__(name: str) -> object:
    """Loads on first use, so that the command line starts at once."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'agent.api')}"), name)
