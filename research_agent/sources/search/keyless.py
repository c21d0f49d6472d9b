"""Web search with no key: ddgs, and its predecessor duckduckgo-search.

Their own calls decode URLs, reorder hits and hide why an engine gave none. So this reaches one level further in,
and the tests run the installed libraries to show when that level changes.
"""

import asyncio
import itertools
import os
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace
from typing import Any
from urllib.parse import unquote

from research_agent.core.outcomes import CallFailed
from research_agent.core.sources import Hit
from research_agent.sources.search.backend import MAX_HITS, NOTHING, NothingShown, Query, distinct, web_hit
from research_agent.sources.search.hits import are_unrelated
from research_agent.sources.search.locales import duckduckgo_region, locale
from research_agent.sources.web.connections import proxy_for

ENGINES = ("duckduckgo", "brave", "mojeek", "startpage", "yahoo")
IGNORES_DATES = ("mojeek",)
LIMITS: dict[str | None, str] = {"day": "d", "week": "w", "month": "m", "year": "y"}
ENGINES_AT_ONCE = 2
ENGINE_SECONDS = 5
ADVERTISEMENTS = ("https://duckduckgo.com/y.js", "https://www.bing.com/aclick")
SAYS_NO_RESULTS = re.compile(r">\s*No\s+results\.\s*<|There are no results for")  # DuckDuckGo, Bing

Rows = Iterable[dict[str, str]]
Outcome = list[Hit] | CallFailed


class Ddgs:
    name = "ddgs"

    async def search(self, query: Query) -> list[Hit]:
        return await asyncio.to_thread(self._search, query)

    def _search(self, query: Query) -> list[Hit]:
        from ddgs.engines import ENGINES as INSTALLED

        spoken, country = locale(query)
        limit = LIMITS.get(query.period)

        def rows(name: str, client: _Watched) -> Rows:
            plain = type(name, (INSTALLED["text"][name],), {"result_type": SimpleNamespace})  # its own decodes URLs
            engine = plain(proxy_for("https://duckduckgo.com") or os.environ.get("DDGS_PROXY"), ENGINE_SECONDS)
            client.replace_in(engine.http_client)
            region = duckduckgo_region(spoken, country) if name == "duckduckgo" else f"{country}-{spoken}"
            return map(vars, engine.search(query.with_sites(), region=region, timelimit=limit) or ())

        # ddgs switches an engine off when it stops working.
        names = [name for name in ENGINES if name in INSTALLED["text"] and not (query.period and name in IGNORES_DATES)]
        outcomes: list[Outcome] = []
        with ThreadPoolExecutor(ENGINES_AT_ONCE) as threads:
            for at in range(0, len(names), ENGINES_AT_ONCE):
                outcomes += threads.map(_outcome, [partial(rows, name) for name in names[at : at + ENGINES_AT_ONCE]])
                found = [each for each in outcomes if isinstance(each, list) and not are_unrelated(each, query)]
                if any(found):
                    return _merged(found)
        return _concluded(outcomes)


class DuckduckgoSearch:
    """Whatever its name, it asks only Bing."""

    name = "duckduckgo-search"

    async def search(self, query: Query) -> list[Hit]:
        from duckduckgo_search import duckduckgo_search as library

        vars(library)["_normalize_url"] = str  # it would decode URLs, and has no setting or method to override
        with warnings.catch_warnings(record=True):  # it warns of its new name, and resets the warning filters
            engine = library.DDGS(proxy=proxy_for("https://www.bing.com"), timeout=ENGINE_SECONDS)

        def rows(client: _Watched) -> Rows:
            client.replace_in(engine)
            # Without max_results it asks for one page, so a refusal of the second cannot lose the first.
            return engine.text(query.with_sites(), region="-".join(locale(query)), timelimit=LIMITS.get(query.period))

        return _concluded([await asyncio.to_thread(_outcome, rows)])


class _Watched:
    """Wraps a library's HTTP client, to follow redirects and to see what the engine really answered."""

    last: Any = None  # a reply, or an error
    _client: Any = None

    def replace_in(self, owner: Any) -> None:
        self._client, owner.client = owner.client, self

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)

    def request(self, *args: Any, **options: Any) -> Any:
        try:
            self.last = self._client.request(*args, **options | {"follow_redirects": True})
        except Exception as error:
            self.last = error
            raise
        return self.last


def _outcome(ask: Callable[[_Watched], Rows]) -> Outcome:
    client = _Watched()
    try:
        hits = [web_hit(_unwrapped(row["href"]), row["title"], row["body"]) for row in ask(client)]
    except Exception as error:  # its text holds the query, so it is no guide to the cause
        hits = []
        if client.last is None:
            return CallFailed("tool_error", f"the search library failed ({type(error).__name__})")
    if isinstance(client.last, Exception):
        return _network_failure(client.last)
    if client.last.status_code != 200:
        return CallFailed("rate_limited", f"the engines refused (HTTP {client.last.status_code})")
    kept = [hit for hit in hits if hit and not hit.url.startswith(ADVERTISEMENTS)]
    return kept if kept or SAYS_NO_RESULTS.search(client.last.text) else NothingShown("rate_limited", NOTHING)


def _merged(lists: Sequence[list[Hit]]) -> list[Hit]:
    """Each engine's first hit, then each one's second, and so on."""
    return distinct(hit for rank in itertools.zip_longest(*lists) for hit in rank if hit)[:MAX_HITS]


def _concluded(outcomes: Sequence[Outcome]) -> list[Hit]:
    """The hits, or else the failure of the engine that got furthest."""
    if lists := [each for each in outcomes if isinstance(each, list)]:
        return _merged(lists)
    failures = [each for each in outcomes if isinstance(each, CallFailed)]
    if not failures:
        raise CallFailed("tool_error", f"this version of ddgs has none of the engines {', '.join(ENGINES)}")
    raise max(failures, key=lambda each: (isinstance(each, NothingShown), each.reason == "rate_limited"))


def _unwrapped(href: str) -> str:
    """DuckDuckGo sometimes links through its own counter. Some releases of ddgs cut that off, and leave the escapes."""
    counted = re.match(r"(?:(?:https:)?//duckduckgo\.com/l/\?uddg=|(?=https?%3[Aa]))([^&]+)", href)
    return unquote(counted[1]) if counted else href


def _network_failure(error: Exception) -> CallFailed:
    import primp

    if isinstance(error, primp.TimeoutError):
        return CallFailed("timeout", "the engines did not answer in time")
    if isinstance(error, primp.RedirectError):
        return CallFailed("http_error", "the engines redirect without end")
    if "certificate" in re.sub(r"\w+://\S+", "", str(error)).lower():  # the URL holds the query
        return CallFailed("tls_error", "the engines' certificates are not trusted; check SSL_CERT_FILE")
    return CallFailed("unreachable", "no connection; the network may be down")
