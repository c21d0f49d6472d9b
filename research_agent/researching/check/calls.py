"""A check's calls. No model chooses them, and nothing that the document says widens a permission."""

import asyncio
import copy
import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from research_agent.config.settings import Settings
from research_agent.core.check import Reference
from research_agent.core.outcomes import CallFailed, Success
from research_agent.core.proposals import BROWSE, SEARCH
from research_agent.core.sources import Hit, Source
from research_agent.core.state import State, TaskState
from research_agent.core.text.urls import is_file
from research_agent.documents.blocks import Block, sentences
from research_agent.researching.check.works import OPENING_PASSAGES, Opening, files_of, likeness
from research_agent.sources.search.backend import web_hit
from research_agent.sources.search.catalogue import Lookup, lookups
from research_agent.tools.gate import Gate
from research_agent.tools.reading import BrowsePage
from research_agent.tools.searching import SearchWeb
from research_agent.tools.tool import Plan


class ReadCited(BrowsePage):
    """Under the same guard, and inside the same folders, as a page's links. The site is always asked."""

    def plan(self, args: dict[str, Any], state: State, task: TaskState) -> Plan:
        if not is_file(url := args["url"]):
            self.guard.check_domain(url)
        return Plan({"url": url}, lambda: self.read(url, fresh=True))


@dataclass(frozen=True)
class Find(SearchWeb):
    """Finds the user's files that best match a statement, or a reference's work among them or in a catalogue."""

    catalogues: Mapping[str, Lookup] = dataclasses.field(default_factory=dict)

    def plan(self, args: dict[str, Any], state: State, task: TaskState) -> Plan:
        assert state.document
        if "reference" not in args:
            return Plan(args, lambda: self._matching(args["query"]))
        reference = state.document.references[args["reference"]]
        return Plan(args, lambda: self._record(reference, args) if "catalogue" in args else self._files(reference))

    async def _matching(self, query: str) -> Success:
        assert self.docs
        found = await self.docs.search(query)
        if not found.hits:
            raise CallFailed("no_results", "no file matches it", found.unread)
        return Success(hits=found.hits[:10], warnings=found.warnings, unread=found.unread)

    @functools.cached_property
    def _openings(self) -> "asyncio.Future[list[Opening]]":
        docs = self.docs
        assert docs
        return asyncio.ensure_future(asyncio.to_thread(lambda: list(map(Opening.of, docs.openings(OPENING_PASSAGES)))))

    async def _files(self, reference: Reference) -> Success:
        """Its links are the files that fit but for their date, author or part."""
        found = await asyncio.to_thread(files_of, reference, await self._openings)
        hits, links = (tuple(Hit(url=each.origin, title=each.path) for each in files) for files in found)
        return Success(hits=hits, links=links)

    async def _record(self, reference: Reference, args: dict[str, Any]) -> Success:
        """A hit for the work, links to its open copies, and its abstract. A DOI gives its work, whichever that is."""
        doi = args["query"] if args["by"] == "doi" else ""
        found = []
        for record in await self.catalogues[args["catalogue"]].records(doi, reference.title, args["query"]):
            year = next((year for year in record.years if str(year) == reference.year), record.paper.year)
            paper = record.paper.model_copy(update={"year": year})
            if (worth := likeness(reference, record.title, paper)) or doi:
                found.append((worth, record, Hit(url=record.url, title=record.title, paper=paper)))
        if not found:
            return Success()
        _, record, hit = max(found, key=lambda each: each[0])
        said, paper = (
            sentences([Block(record.abstract, "Abstract")]),
            record.paper.model_copy(update={"abstract_only": True}),
        )
        abstract = Source(origin=record.url, title=record.title, date=record.date, sentences=said, paper=paper)
        copies = filter(None, (web_hit(url, record.title, "") for url in record.copies))
        return Success(hits=(hit,), links=tuple(copies), sources=(abstract,) if said else ())


def for_a_check(gate: Gate, settings: Settings) -> Gate:
    """With the same permissions and limits."""
    own = copy.copy(gate)
    reader, search = (
        {field.name: getattr(tool, field.name) for field in dataclasses.fields(tool)}  # type: ignore[arg-type]
        for tool in (gate.tools[BROWSE], gate.tools[SEARCH])
    )
    own.tools = {**gate.tools, BROWSE: ReadCited(**reader), SEARCH: Find(**search, catalogues=lookups(settings))}
    return own
