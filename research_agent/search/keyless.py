"""Web search with no key: ddgs, and its predecessor duckduckgo-search. The two share their call and their rows."""

import asyncio
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from research_agent.core.language import NAMES, language
from research_agent.core.outcomes import CallFailed
from research_agent.core.query import MAX_HITS, Query
from research_agent.core.sources import Hit
from research_agent.search.backend import web_hits
from research_agent.web.proxy import proxy_for

# Left to itself, ddgs asks two encyclopedias first and ranks them on top.
ENGINES = "duckduckgo,brave,mojeek,startpage,yahoo"
ENGINE_SECONDS = 5
ADVERTISEMENTS = ("https://duckduckgo.com/y.js", "https://www.bing.com/aclick")
NOTHING = "no engine gave a result: they refused, or the query matches nothing"


@dataclass(frozen=True)
class Ddgs:
    name: str = "ddgs"

    async def search(self, query: Query) -> list[Hit]:
        def ask() -> list[dict[str, Any]]:
            from ddgs import DDGS

            # Its engines hold query state, so one client per call.
            client = DDGS(proxy_for("https://duckduckgo.com"), ENGINE_SECONDS)
            region = f"{query.country.replace('gb', 'uk')}-{_language(query)}" if query.country else "us-en"
            return client.text(query.with_sites(), region=region, backend=ENGINES, **_options(query))

        return await _hits(ask)


@dataclass(frozen=True)
class DuckduckgoSearch:
    name: str = "duckduckgo-search"

    async def search(self, query: Query) -> list[Hit]:
        from duckduckgo_search import DDGS

        with warnings.catch_warnings(record=True):  # it warns of its new name, and resets the warning filters
            client = DDGS(proxy=proxy_for("https://www.bing.com"), timeout=ENGINE_SECONDS)
        market = query.country and f"{_language(query)}-{query.country}"  # it asks only Bing, which puts it this way
        return await _hits(lambda: client.text(query.with_sites(), region=market, **_options(query)))


def _language(query: Query) -> str:
    return query.language or (code if (code := language(query.text)) in NAMES else "en")


def _options(query: Query) -> dict[str, Any]:
    return {"max_results": MAX_HITS, "timelimit": query.period and query.period[0]}


async def _hits(ask: Callable[[], list[dict[str, Any]]]) -> list[Hit]:
    def translated() -> list[Hit]:
        try:
            rows = ((_unwrapped(row.get("href") or ""), row.get("title"), row.get("body"), None) for row in ask())
            return web_hits(row for row in rows if not row[0].startswith(ADVERTISEMENTS))
        except Exception as error:  # only the message tells their failures apart
            raise _failure(str(error)) from None

    if hits := await asyncio.to_thread(translated):
        return hits
    raise CallFailed("rate_limited", NOTHING)


def _unwrapped(href: str) -> str:
    """DuckDuckGo sometimes links through its own counter."""
    counted = re.match(r"(?:https:)?//duckduckgo\.com/l/\?uddg=([^&]+)", href)
    return unquote(counted[1]) if counted else href


def _failure(message: str) -> CallFailed:
    if re.search("timed out|TimeoutError", message):
        return CallFailed("timeout", "the engines did not answer in time")
    if re.search("(?i)certificate", message):
        return CallFailed("tls_error", "the engines' certificates are not trusted; check SSL_CERT_FILE")
    if re.search("Connect|DNS|dns error", message):
        return CallFailed("unreachable", "no connection; the network may be down")
    return CallFailed("rate_limited", NOTHING if "No results" in message else re.sub(r"//\S+@", "//", message))
