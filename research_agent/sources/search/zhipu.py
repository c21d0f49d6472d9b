"""Zhipu's Web Search API, which is reachable from mainland China."""

import re
from dataclasses import dataclass

from research_agent.core.outcomes import CallFailed
from research_agent.core.query import MAX_HITS, Query
from research_agent.core.sources import Hit
from research_agent.sources.search.backend import web_hits
from research_agent.sources.search.service import AccountFault, Service, expecting, rows
from research_agent.sources.web.failures import PassingFault

MAX_CHARS = 70
ENGINE = "search_pro_sogou"  # Zhipu's own engines are reported to give results with no link


@dataclass(frozen=True)
class Zhipu:
    service: Service
    name: str = "zhipu"

    async def search(self, query: Query) -> list[Hit]:
        body = {
            "search_query": query.text[:MAX_CHARS],
            "search_engine": ENGINE,
            "search_intent": False,
            "count": MAX_HITS,
            "search_recency_filter": f"one{query.period.title()}" if query.period else "noLimit",
            **({"search_domain_filter": query.sites[0]} if len(query.sites) == 1 else {}),
        }
        answer = await self.service.ask(
            self.service.endpoint("/api/paas/v4/web_search"),
            body=body,
            headers={"Authorization": f"Bearer {self.service.key}"},
        )
        if answer.status == 401:
            raise self.service.bad_key()
        match (error := re.search(r'"error"\s*:\s*\{[^{}]*?"code"\s*:\s*"?(\d+)', answer.text[:1000])) and error[1]:
            case "1113":
                raise AccountFault("rate_limited", "the account has no balance")
            case "1701":
                raise PassingFault("rate_limited", "too many searches at once")
            case "1702" | "1703":
                raise CallFailed("http_error", "its engine is down or gave no valid data")
        with expecting("Zhipu's JSON with links"):
            return web_hits(
                (row.get("link"), row.get("title"), row.get("content"), row.get("publish_date"))
                for row in rows(answer.json()["search_result"])
            )
