"""Brave's Web Search API."""

import asyncio
from dataclasses import dataclass

from research_agent.core.query import MAX_HITS, Query
from research_agent.core.sources import Hit
from research_agent.core.text.periods import today
from research_agent.sources.search.backend import web_hits
from research_agent.sources.search.locales import locale
from research_agent.sources.search.service import AccountFault, Service, expecting, rows, unmarked

MAX_CHARS, MAX_WORDS = 400, 50
# It refuses a request that names any other country or language.
COUNTRIES = """ar at au be br ca ch cl cn de dk es fi fr gb hk id in it jp kr mx my nl no nz ph pl pt ru sa se tr tw us
za""".split()
LANGUAGES = """ar bg bn ca cs da de en es et eu fi fr gl gu he hi hr hu is it kn ko lt lv ml mr ms nl pa pl ro ru sk
sl sr sv ta te th tr uk vi""".split()
RENAMED = {"ja": "jp", "no": "nb", "pt": "pt-br", "zh": "zh-hans"}
REGIONAL = {("en", "gb"): "en-gb", ("pt", "pt"): "pt-pt", ("zh", "hk"): "zh-hant", ("zh", "tw"): "zh-hant"}


@dataclass(frozen=True)
class Brave:
    service: Service
    name: str = "brave"

    async def search(self, query: Query) -> list[Hit]:
        spoken, country = await asyncio.to_thread(locale, query)
        params = {
            "q": query.with_sites(MAX_CHARS, MAX_WORDS),
            "count": MAX_HITS,
            "result_filter": "web",
            "freshness": query.since and f"{query.since}to{today()}",
            "country": query.country and (query.country.upper() if query.country in COUNTRIES else "ALL"),
            "search_lang": REGIONAL.get((spoken, country), spoken if spoken in LANGUAGES else RENAMED.get(spoken)),
        }
        headers = {"X-Subscription-Token": self.service.key, "Accept": "application/json"}
        answer = await self.service.ask(self.service.endpoint("/res/v1/web/search"), params, headers=headers)
        if answer.status in (401, 403) or (answer.status == 422 and "SUBSCRIPTION_TOKEN_INVALID" in answer.text):
            raise self.service.bad_key()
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
