"""A SearXNG server, through its JSON API."""

import asyncio
import dataclasses
from dataclasses import dataclass

import httpx

from research_agent.core.outcomes import CallFailed
from research_agent.core.query import Query
from research_agent.core.sources import Hit
from research_agent.sources.search.backend import web_hits
from research_agent.sources.search.locales import written_in
from research_agent.sources.search.service import Service, expecting, rows

LIMITER = "; SearXNG's limiter allows few JSON requests, so list this machine under pass_ip in its limiter.toml"


@dataclass(frozen=True)
class Searxng:
    service: Service
    name: str = "searxng"

    async def search(self, query: Query) -> list[Hit]:
        spoken = query.language or await asyncio.to_thread(written_in, query)
        locale = query.country and f"{spoken}-{query.country.upper()}"
        params = {"q": query.with_sites(), "format": "json", "time_range": query.period, "language": locale}
        headers = {"Accept-Language": locale or spoken}  # its limiter refuses a request without one
        answer = await self.service.ask(self.service.endpoint("/search"), params, headers=headers)
        if answer.status == httpx.codes.TOO_MANY_REQUESTS:
            answer = dataclasses.replace(answer, advice=LIMITER)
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
