"""The research agent that people can audit. docs/python.md describes these names."""

import importlib
from typing import TYPE_CHECKING

from research_agent.core.version import __version__ as __version__

if TYPE_CHECKING:
    from research_agent.agent.agent import Agent, Options, check, research, research_async, research_events
    from research_agent.batch.batch import research_batch
    from research_agent.batch.row_result import RowResult
    from research_agent.config.providers import ModelProfile
    from research_agent.core.check import CheckResult
    from research_agent.core.errors import BatchStopped, SetupError
    from research_agent.core.events import Event
    from research_agent.core.result import Result
    from research_agent.core.sources import Hit
    from research_agent.models.model import Model, ModelError, Reply, Request, Tokens
    from research_agent.sources.search.backend import Backend, Query
    from research_agent.tools.tool import tool

__all__ = [
    "Agent", "Backend", "BatchStopped", "CheckResult", "Event", "Hit", "Model", "ModelError", "ModelProfile",
    "Options", "Query", "Reply", "Request", "Result", "RowResult", "SetupError", "Tokens",
    "check", "research", "research_async", "research_batch", "research_events", "tool",
]  # fmt: skip
_HOMES = {
    "agent.agent": "Agent Options check research research_async research_events",
    "batch.batch": "research_batch",
    "batch.row_result": "RowResult",
    "core.check": "CheckResult",
    "core.errors": "BatchStopped SetupError",
    "core.events": "Event",
    "config.providers": "ModelProfile",
    "core.result": "Result",
    "core.sources": "Hit",
    "models.model": "Model ModelError Reply Request Tokens",
    "sources.search.backend": "Backend Query",
    "tools.tool": "tool",
}


def __getattr__(name: str) -> object:
    """Loads on first use, so that the command line starts at once."""
    for home, names in _HOMES.items():
        if name in names.split():
            return getattr(importlib.import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
