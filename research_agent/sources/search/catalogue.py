"""Builds the backends that `--search` names, those that a program brought, and the look-ups of references."""

import asyncio
import secrets
from dataclasses import dataclass, field, replace

from research_agent.config.providers import PROVIDERS
from research_agent.config.settings import Settings
from research_agent.config.variables import api_key
from research_agent.core.errors import SetupError
from research_agent.core.outcomes import CallFailed
from research_agent.core.sources import Hit
from research_agent.core.text.words import shorten
from research_agent.sources.search.backend import Backend, Query, web_hits
from research_agent.sources.search.chain import Link
from research_agent.sources.search.keyless import Ddgs, DuckduckgoSearch
from research_agent.sources.search.papers import OPENALEX_KEY_VARIABLE, Crossref, OpenAlex, Record
from research_agent.sources.search.services import Arxiv, Brave, Searxng, Service, Tavily, Wikipedia, Zhipu
from research_agent.sources.web.failures import Deadline, PassingFault
from research_agent.sources.web.guard import Guard
from research_agent.sources.web.hosts import Host

AT_ONCE = 8

CATALOGUES = {"crossref": "Crossref", "openalex": "OpenAlex"}  # in the order in which they are asked
TRIES, MAX_FAULTS = 3, 3  # for one request; requests that fail in a row
DOIS_PER_SEARCH = 5  # in the same time, by Crossref's limits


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


@dataclass(frozen=True)
class Offer:
    kind: type[Service | Ddgs | DuckduckgoSearch]
    url: str = ""
    key_variables: tuple[str, ...] = ()
    gap: float = 0.0  # seconds between requests
    at_once: int = AT_ONCE
    needs_key: bool = True  # if it takes one
    widens: bool = False  # when nothing holds every word, it is asked for any


OFFERS = {
    "ddgs": Offer(Ddgs, gap=1, at_once=3),
    "duckduckgo-search": Offer(DuckduckgoSearch, gap=1, at_once=3),
    "searxng": Offer(Searxng, at_once=32),
    "wikipedia": Offer(Wikipedia, "https://{lang}.wikipedia.org", gap=0.2, at_once=3, widens=True),
    "arxiv": Offer(Arxiv, "https://export.arxiv.org", gap=3, at_once=1),
    "openalex": Offer(
        OpenAlex, "https://api.openalex.org", (OPENALEX_KEY_VARIABLE,), gap=0.2, needs_key=False, widens=True
    ),
    "crossref": Offer(Crossref, "https://api.crossref.org", gap=1, at_once=1),
    "brave": Offer(Brave, "https://api.search.brave.com", ("BRAVE_API_KEY", "BRAVE_SEARCH_API_KEY"), gap=1),
    "tavily": Offer(Tavily, "https://api.tavily.com", ("TAVILY_API_KEY",)),
    "zhipu": Offer(Zhipu, "https://open.bigmodel.cn", PROVIDERS["zhipu"].key_variables),
}


def link(spec: str, contact: str | None, own: Backend | None = None) -> Link:
    """`spec` is NAME or NAME=URL, or else the name of a program's `own` backend."""
    if own is not None:  # another object of the same name may find other things, so they share nothing in the cache
        return Link(OwnBackend(spec, own), f"{spec}={secrets.token_hex(8)}", Host(AT_ONCE), 0, is_own=True)
    name, _, url = spec.partition("=")
    offer = OFFERS[name]
    variable = next(filter(api_key, offer.key_variables), "")
    if offer.key_variables and offer.needs_key and not variable:
        raise SetupError(f"--search {name} needs a key. Set {offer.key_variables[0]} in the environment or in .env.")
    url = url or offer.url
    identity = f"{name}={url}"
    if not issubclass(offer.kind, Service):
        return Link(offer.kind(), identity, Host(offer.at_once), offer.gap)
    service = offer.kind(name, url, contact, variable, variable and api_key(variable))
    host = Host(offer.at_once, service.per_minute())
    return Link(service, identity, host, offer.gap, replace(service, any_word=True) if offer.widens else None)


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
