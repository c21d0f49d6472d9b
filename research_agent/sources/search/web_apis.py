"""The services that search the whole web through an API: SearXNG, Brave, Tavily and Zhipu."""

import asyncio
import dataclasses
import re
from typing import Any

import httpx

from research_agent.core.outcomes import CallFailed
from research_agent.core.query import MAX_HITS, Query
from research_agent.core.sources import Hit
from research_agent.core.text.periods import today
from research_agent.sources.search.backend import web_hits
from research_agent.sources.search.locales import locale, written_in
from research_agent.sources.search.service import AccountFault, Answer, Service, expecting, rows, unmarked
from research_agent.sources.web.failures import PassingFault

SEARXNG_LIMITER = "; SearXNG's limiter allows few JSON requests, so list this machine under pass_ip in its limiter.toml"

BRAVE_MAX_CHARS, BRAVE_MAX_WORDS = 400, 50
# Brave refuses a request that names any other country or language.
BRAVE_COUNTRIES = """ar at au be br ca ch cl cn de dk es fi fr gb hk id in it jp kr mx my nl no nz ph pl pt ru sa se tr
tw us za""".split()
BRAVE_LANGUAGES = """ar bg bn ca cs da de en es et eu fi fr gl gu he hi hr hu is it kn ko lt lv ml mr ms nl pa pl ro
ru sk sl sr sv ta te th tr uk vi""".split()
BRAVE_RENAMED = {"ja": "jp", "no": "nb", "pt": "pt-br", "zh": "zh-hans"}
BRAVE_REGIONAL = {("en", "gb"): "en-gb", ("pt", "pt"): "pt-pt", ("zh", "hk"): "zh-hant", ("zh", "tw"): "zh-hant"}

TAVILY_MAX_CHARS, TAVILY_MAX_DOMAINS = 400, 300
# Tavily takes English names, and refuses one that it does not know.
TAVILY_COUNTRIES = {
    "ar": "argentina", "at": "austria", "au": "australia", "be": "belgium", "br": "brazil", "ca": "canada",
    "ch": "switzerland", "cn": "china", "de": "germany", "es": "spain", "fr": "france", "gb": "united kingdom",
    "id": "indonesia", "in": "india", "it": "italy", "jp": "japan", "kr": "south korea", "mx": "mexico",
    "nl": "netherlands", "pl": "poland", "pt": "portugal", "ru": "russia", "se": "sweden", "sg": "singapore",
    "tr": "turkey", "tw": "taiwan", "us": "united states", "za": "south africa",
}  # fmt: skip

ZHIPU_MAX_CHARS = 70
ZHIPU_ENGINE = "search_pro_sogou"  # Zhipu's own engines are reported to give results with no link


class Searxng(Service):
    """A SearXNG server, through its JSON API."""

    async def search(self, query: Query) -> list[Hit]:
        spoken = query.language or await asyncio.to_thread(written_in, query)
        region = query.country and f"{spoken}-{query.country.upper()}"
        params = {"q": query.with_sites(), "format": "json", "time_range": query.period, "language": region}
        headers = {"Accept-Language": region or spoken}  # its limiter refuses a request without one
        answer = await self.ask("/search", params, headers=headers)
        if answer.status == httpx.codes.TOO_MANY_REQUESTS:
            answer = dataclasses.replace(answer, advice=SEARXNG_LIMITER)
        if answer.status == httpx.codes.FORBIDDEN:
            raise CallFailed("http_error", "HTTP 403; the server's settings.yml must list json under search.formats")
        with expecting("SearXNG's JSON"):
            body = answer.json()
            hits = _hits(body["results"], "url", "content", "publishedDate")
            refusals = [": ".join(map(str, engine)) for engine in body.get("unresponsive_engines") or ()]
        if refusals and not hits:
            raise CallFailed("rate_limited", f"its engines did not answer ({', '.join(refusals)})")
        return hits


class Brave(Service):
    def headers(self) -> dict[str, str]:
        return {"X-Subscription-Token": self.key, "Accept": "application/json"}

    def is_key_refused(self, answer: Answer) -> bool:
        return answer.status in (401, 403) or (answer.status == 422 and "SUBSCRIPTION_TOKEN_INVALID" in answer.text)

    async def search(self, query: Query) -> list[Hit]:
        spoken, country = await asyncio.to_thread(locale, query)
        language = spoken if spoken in BRAVE_LANGUAGES else BRAVE_RENAMED.get(spoken)
        params = {
            "q": query.with_sites(BRAVE_MAX_CHARS, BRAVE_MAX_WORDS),
            "count": MAX_HITS,
            "result_filter": "web",
            "freshness": query.since and f"{query.since}to{today()}",
            "country": query.country and (query.country.upper() if query.country in BRAVE_COUNTRIES else "ALL"),
            "search_lang": BRAVE_REGIONAL.get((spoken, country), language),
        }
        answer = await self.ask("/res/v1/web/search", params)
        if answer.status == 402 or (answer.status == 429 and "QUOTA_LIMITED" in answer.text):
            raise AccountFault("rate_limited", "the plan's quota is spent")
        with expecting("Brave's JSON"):
            body = answer.json()
            if "web" not in body and body["type"] == "search":
                return []
            return web_hits(
                (row.get("url"), unmarked(row.get("title")), unmarked(row.get("description")), row.get("page_age"))
                for row in rows(body["web"]["results"])
            )


class Tavily(Service):
    async def search(self, query: Query) -> list[Hit]:
        options = {
            "query": query.text[:TAVILY_MAX_CHARS],
            "max_results": MAX_HITS,
            "start_date": query.since and str(query.since),
            "include_domains": query.sites[:TAVILY_MAX_DOMAINS],
            "country": TAVILY_COUNTRIES.get(query.country or ""),
        }
        answer = await self.ask("/search", body={name: value for name, value in options.items() if value})
        if answer.status in (432, 433):
            raise AccountFault("rate_limited", "the plan's credits are spent")
        with expecting("Tavily's JSON"):
            return _hits(answer.json()["results"], "url", "content", "published_date")


class Zhipu(Service):
    """It is reachable from mainland China."""

    async def search(self, query: Query) -> list[Hit]:
        body = {
            "search_query": query.text[:ZHIPU_MAX_CHARS],
            "search_engine": ZHIPU_ENGINE,
            "search_intent": False,
            "count": MAX_HITS,
            "search_recency_filter": f"one{query.period.title()}" if query.period else "noLimit",
            **({"search_domain_filter": query.sites[0]} if len(query.sites) == 1 else {}),
        }
        answer = await self.ask("/api/paas/v4/web_search", body=body)
        match (error := re.search(r'"error"\s*:\s*\{[^{}]*?"code"\s*:\s*"?(\d+)', answer.text[:1000])) and error[1]:
            case "1113":
                raise AccountFault("rate_limited", "the account has no balance")
            case "1701":
                raise PassingFault("rate_limited", "too many searches at once")
            case "1702" | "1703":
                raise CallFailed("http_error", "its engine is down or gave no valid data")
        with expecting("Zhipu's JSON with links"):
            return _hits(answer.json()["search_result"], "link", "content", "publish_date")


def _hits(results: Any, url: str, snippet: str, date: str) -> list[Hit]:
    """The texts are the keys under which this service gives each part."""
    return web_hits((row.get(url), row.get("title"), row.get(snippet), row.get(date)) for row in rows(results))
