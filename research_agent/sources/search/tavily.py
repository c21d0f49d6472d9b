"""Tavily's Search API."""

from dataclasses import dataclass

from research_agent.core.query import MAX_HITS, Query
from research_agent.core.sources import Hit
from research_agent.sources.search.backend import web_hits
from research_agent.sources.search.service import AccountFault, Service, expecting, rows

MAX_CHARS, MAX_DOMAINS = 400, 300
# It takes English names, and refuses one that it does not know.
COUNTRIES = {
    "ar": "argentina", "at": "austria", "au": "australia", "be": "belgium", "br": "brazil", "ca": "canada",
    "ch": "switzerland", "cn": "china", "de": "germany", "es": "spain", "fr": "france", "gb": "united kingdom",
    "id": "indonesia", "in": "india", "it": "italy", "jp": "japan", "kr": "south korea", "mx": "mexico",
    "nl": "netherlands", "pl": "poland", "pt": "portugal", "ru": "russia", "se": "sweden", "sg": "singapore",
    "tr": "turkey", "tw": "taiwan", "us": "united states", "za": "south africa",
}  # fmt: skip


@dataclass(frozen=True)
class Tavily:
    service: Service
    name: str = "tavily"

    async def search(self, query: Query) -> list[Hit]:
        options = {
            "query": query.text[:MAX_CHARS],
            "max_results": MAX_HITS,
            "start_date": query.since and str(query.since),
            "include_domains": query.sites[:MAX_DOMAINS],
            "country": COUNTRIES.get(query.country or ""),
        }
        answer = await self.service.ask(
            self.service.endpoint("/search"),
            body={name: value for name, value in options.items() if value},
            headers={"Authorization": f"Bearer {self.service.key}"},
        )
        if answer.status == 401:
            raise self.service.bad_key()
        if answer.status in (432, 433):
            raise AccountFault("rate_limited", "the plan's credits are spent")
        with expecting("Tavily's JSON"):
            return web_hits(
                (row.get("url"), row.get("title"), row.get("content"), row.get("published_date"))
                for row in rows(answer.json()["results"])
            )
