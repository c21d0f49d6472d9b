"""Looks a document's references up in the catalogues."""

import asyncio
from dataclasses import dataclass, field

from research_agent.config.settings import Settings
from research_agent.core.outcomes import CallFailed
from research_agent.sources.search.catalogue import OFFERS, link
from research_agent.sources.search.chain import Link
from research_agent.sources.search.papers import Crossref, OpenAlex, Record
from research_agent.sources.web.failures import Deadline, PassingFault
from research_agent.sources.web.guard import Guard

CATALOGUES = {"crossref": "Crossref", "openalex": "OpenAlex"}  # in the order in which they are asked
TRIES, MAX_FAULTS = 3, 3  # for one request; requests that fail in a row
DOIS_PER_SEARCH = 5  # in the same time, by Crossref's limits


@dataclass
class Lookup:
    """Asks a catalogue about one reference after another, at its pace, until it is plainly down."""

    link: Link
    seconds: float
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    _faults: dict[bool, list[CallFailed]] = field(default_factory=dict)  # OpenAlex may refuse searches alone

    async def records(self, doi: str, title: str, entry: str) -> list[Record]:
        """By the DOI if there is one. Raises CallFailed unless the catalogue answered."""
        service = self.link.backend
        assert isinstance(service, Crossref | OpenAlex)
        async with self._turn:
            if len(faults := self._faults.setdefault(bool(doi), [])) >= MAX_FAULTS:
                raise CallFailed(faults[-1].reason, faults[-1].detail)
            deadline, gap = Deadline(self.seconds), self.link.gap / (DOIS_PER_SEARCH if doi else 1)
            for tried in range(1, TRIES + 1):
                try:
                    async with self.link.host.turn(deadline, gap):
                        found = await (service.by_doi(doi) if doi else service.by_words(title, entry))
                    break
                except CallFailed as fault:
                    if isinstance(fault, PassingFault):
                        self.link.host.pause(fault.wait * tried)
                    if tried == TRIES or not isinstance(fault, PassingFault):
                        faults.append(fault)
                        raise
            faults.clear()
            return found


def lookups(settings: Settings) -> dict[str, Lookup]:
    """The catalogues among --search. With none, both, unless the check is kept to some files or to other domains."""
    guard = Guard((), settings.allow_domain, settings.block_domain)
    default = [name for name in CATALOGUES if not settings.docs and guard.permits_domain(OFFERS[name].url)]
    specs = {spec.partition("=")[0]: spec for spec in settings.search or default if spec not in settings.objects}
    named = (name for name in CATALOGUES if name in specs)
    return {name: Lookup(link(specs[name], settings.contact), settings.fetch_timeout) for name in named}
