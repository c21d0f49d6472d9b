"""Builds the backends that `--search` names, and those that a program brought."""

import secrets
from dataclasses import dataclass, replace

from research_agent.config.providers import PROVIDERS
from research_agent.config.variables import api_key
from research_agent.core.errors import SetupError
from research_agent.core.outcomes import CallFailed
from research_agent.core.sources import Hit
from research_agent.core.text.words import shorten
from research_agent.sources.search.backend import Backend, Query, web_hits
from research_agent.sources.search.chain import Link
from research_agent.sources.search.keyless import Ddgs, DuckduckgoSearch
from research_agent.sources.search.papers import OPENALEX_KEY_VARIABLE, Crossref, OpenAlex
from research_agent.sources.search.services import Arxiv, Brave, Searxng, Service, Tavily, Wikipedia, Zhipu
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
