"""Builds the web backends that `--search` names."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from research_agent.config.providers import PROVIDERS
from research_agent.config.variables import api_key
from research_agent.core.errors import SetupError
from research_agent.sources.search.arxiv import Arxiv
from research_agent.sources.search.backend import Backend
from research_agent.sources.search.brave import Brave
from research_agent.sources.search.chain import Link
from research_agent.sources.search.keyless import Ddgs, DuckduckgoSearch
from research_agent.sources.search.openalex import KEY_VARIABLE, OpenAlex
from research_agent.sources.search.searxng import Searxng
from research_agent.sources.search.service import Service
from research_agent.sources.search.tavily import Tavily
from research_agent.sources.search.wikipedia import Wikipedia, requests_per_minute
from research_agent.sources.search.zhipu import Zhipu
from research_agent.sources.web.hosts import Host


@dataclass(frozen=True)
class Offer:
    build: Callable[[Service], Backend]
    url: str = ""
    key_variables: tuple[str, ...] = ()
    gap: float = 0.0  # seconds between requests
    at_once: int = 8
    needs_key: bool = True  # if it takes one
    per_minute: Callable[[Service], int | None] = lambda _: None
    wider: Callable[[Service], Backend] | None = None


OFFERS = {
    "ddgs": Offer(lambda _: Ddgs(), gap=1, at_once=3),
    "duckduckgo-search": Offer(lambda _: DuckduckgoSearch(), gap=1, at_once=3),
    "searxng": Offer(Searxng, at_once=32),
    "wikipedia": Offer(
        Wikipedia,
        "https://{lang}.wikipedia.org",
        gap=0.2,
        at_once=3,
        per_minute=requests_per_minute,
        wider=partial(Wikipedia, any_word=True),
    ),
    "arxiv": Offer(Arxiv, "https://export.arxiv.org", gap=3, at_once=1),
    "openalex": Offer(
        OpenAlex,
        "https://api.openalex.org",
        (KEY_VARIABLE,),
        gap=0.2,
        needs_key=False,
        wider=partial(OpenAlex, any_word=True),
    ),
    "brave": Offer(Brave, "https://api.search.brave.com", ("BRAVE_API_KEY", "BRAVE_SEARCH_API_KEY"), gap=1),
    "tavily": Offer(Tavily, "https://api.tavily.com", ("TAVILY_API_KEY",)),
    "zhipu": Offer(Zhipu, "https://open.bigmodel.cn", PROVIDERS["zhipu"].key_variables),
}


def link(spec: str, contact: str | None) -> Link:
    """`spec` is NAME or NAME=URL."""
    name, _, url = spec.partition("=")
    offer = OFFERS[name]
    variable = next(filter(api_key, offer.key_variables), "")
    if offer.key_variables and offer.needs_key and not variable:
        raise SetupError(f"--search {name} needs a key. Set {offer.key_variables[0]} in the environment or in .env.")
    service = Service(url or offer.url, contact, variable, variable and api_key(variable))
    host, wider = Host(offer.at_once, offer.per_minute(service)), offer.wider(service) if offer.wider else None
    return Link(offer.build(service), f"{name}={service.url}", host, offer.gap, wider)
