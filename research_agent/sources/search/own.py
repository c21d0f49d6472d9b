"""A search backend that a program brought."""

import secrets
from dataclasses import dataclass

from research_agent.core.outcomes import CallFailed
from research_agent.core.query import Query
from research_agent.core.sources import Hit
from research_agent.core.text.words import shorten
from research_agent.sources.search.backend import Backend, web_hits
from research_agent.sources.search.chain import Link
from research_agent.sources.web.hosts import Host

AT_ONCE = 8


@dataclass(frozen=True)
class OwnBackend:
    """Its hits are cleaned as a service's are, and whatever it raises fails only that search."""

    name: str
    backend: Backend

    async def search(self, query: Query) -> list[Hit]:
        try:
            return web_hits((hit.url, hit.title, hit.snippet, hit.date) for hit in await self.backend.search(query))
        except Exception as error:
            raise CallFailed("tool_error", shorten(repr(error), 200)) from error


def own_link(name: str, backend: Backend) -> Link:
    """Another object of the same name may find other things, so they share nothing in the cache."""
    return Link(OwnBackend(name, backend), f"{name}={secrets.token_hex(8)}", Host(AT_ONCE), 0, is_own=True)
