"""The tools of a check. No model chooses its calls, and nothing that the document says leaves for a search service."""

import asyncio
import copy
import dataclasses
import hashlib
import itertools
import os
from typing import Any

from research_agent.core.check import CitingDocument
from research_agent.core.outcomes import CallFailed, Success
from research_agent.core.proposals import BROWSE, SEARCH
from research_agent.core.sources import Hit
from research_agent.core.state import State, TaskState
from research_agent.core.text.urls import is_file
from research_agent.sources.files.folder import path_of
from research_agent.tools.browse_page import BrowsePage
from research_agent.tools.gate import Gate
from research_agent.tools.search_web import SearchWeb
from research_agent.tools.tool import Plan

MAX_FILES = 3  # for one statement


class ReadCited(BrowsePage):
    """Under the same guard, and inside the same folders, as a page's links."""

    def plan(self, args: dict[str, Any], state: State, task: TaskState) -> Plan:
        if not is_file(url := args["url"]):
            self.guard.check_domain(url)
        return Plan({"url": url}, lambda: self.read(url))


class FindFiles(SearchWeb):
    """Names the user's files that best match a statement."""

    def plan(self, args: dict[str, Any], state: State, task: TaskState) -> Plan:
        async def run() -> Success:
            assert self.docs and state.document
            found = await self.docs.search(args["query"])
            hits = await asyncio.to_thread(_others, found.hits, state.document)
            if not hits:
                raise CallFailed("no_results", "no file matches it", found.unread)
            return Success(hits=hits, warnings=found.warnings, unread=found.unread)

        return Plan({"query": args["query"]}, run)


def for_a_check(gate: Gate) -> Gate:
    """With the same permissions and limits."""
    own = copy.copy(gate)
    own.tools = {**gate.tools, BROWSE: _as(ReadCited, gate.tools[BROWSE]), SEARCH: _as(FindFiles, gate.tools[SEARCH])}
    return own


def _as(kind: type[ReadCited | FindFiles], tool: Any) -> ReadCited | FindFiles:
    return kind(**{field.name: getattr(tool, field.name) for field in dataclasses.fields(tool)})


def _others(hits: tuple[Hit, ...], document: CitingDocument) -> tuple[Hit, ...]:
    """The document, or a copy of it, would bear out all that it says."""

    def is_itself(url: str) -> bool:
        if is_file(document.url) and path_of(url) == path_of(document.url):
            return True
        return os.path.isfile(path := path_of(url)) and hashlib.sha256(path.read_bytes()).hexdigest() == document.digest

    return tuple(itertools.islice((hit for hit in hits if not is_itself(hit.url)), MAX_FILES))
