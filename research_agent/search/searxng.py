"""A SearXNG server, through its JSON API."""

from dataclasses import dataclass

import httpx

from research_agent.core.language import language
from research_agent.core.outcomes import CallFailed
from research_agent.core.query import Query
from research_agent.core.sources import Hit
from research_agent.search.backend import web_hits
from research_agent.search.service import Service, expecting, rows


@dataclass(frozen=True)
class Searxng:
    service: Service
    name: str = "searxng"

    async def search(self, query: Query) -> list[Hit]:
        spoken = query.language or language(query.text).replace("und", "all")
        locale = f"{spoken}-{query.country.upper()}" if query.country and spoken != "all" else None
        params = {"q": query.with_sites(), "format": "json", "time_range": query.period, "language": locale}
        answer = await self.service.ask(self.service.endpoint("/search"), params)
        if answer.status == httpx.codes.FORBIDDEN:
            raise CallFailed("http_error", "HTTP 403; the server's settings.yml must list json under search.formats")
        with expecting("SearXNG's JSON"):
            body = answer.json()
            hits = web_hits(
                (row.get("url"), row.get("title"), row.get("content"), row.get("publishedDate"))
                for row in rows(body["results"])
            )
            refusals = [": ".join(map(str, engine)) for engine in body.get("unresponsive_engines") or ()]
        if refusals and not hits:
            raise CallFailed("rate_limited", f"its engines did not answer ({', '.join(refusals)})")
        return hits
