"""arXiv's API. A hit is the paper's PDF, since an abstract seldom holds the detail that is asked for."""

from dataclasses import dataclass
from typing import Any

from research_agent.core.outcomes import CallFailed
from research_agent.core.query import MAX_HITS, Query
from research_agent.core.sources import Hit, Paper
from research_agent.core.text.periods import today
from research_agent.core.text.words import keywords, one_line
from research_agent.sources.search.backend import distinct, web_hit
from research_agent.sources.search.service import Service, expecting
from research_agent.sources.web.failures import PassingFault, retry_after

MAX_WORDS = 12
MAX_REQUIRED_WORDS = 4


@dataclass(frozen=True)
class Arxiv:
    service: Service
    name: str = "arxiv"

    async def search(self, query: Query) -> list[Hit]:
        from research_agent.documents.feed import entry_date, parse_feed

        if not (words := keywords(query.text)[:MAX_WORDS]):
            return []
        # No abstract holds every word of a long query, and the best matches come first anyway.
        wanted = (" AND " if len(words) <= MAX_REQUIRED_WORDS else " OR ").join(f"all:{word}" for word in words)
        if query.since:
            wanted = f"({wanted}) AND submittedDate:[{query.since:%Y%m%d}0000 TO {today():%Y%m%d}2359]"
        params = {"search_query": wanted, "max_results": MAX_HITS, "sortBy": "relevance"}
        answer = await self.service.ask(self.service.endpoint("/api/query"), params)
        if answer.text.lstrip().startswith("Rate exceeded"):  # under status 200 too
            raise PassingFault("rate_limited", "arXiv says that its rate is exceeded", retry_after(answer.headers))
        answer.check()
        with expecting("arXiv's feed"):
            feed = parse_feed(answer.text)
            if feed.bozo or not feed.version:
                raise ValueError("not a whole feed")
            if errors := [entry.get("summary", "") for entry in feed.entries if "/api/errors" in entry.id]:
                raise CallFailed("http_error", errors[0])
            if not feed.entries and int(feed.feed.get("opensearch_totalresults", 0)):
                raise ValueError("it counts results and lists none")
            return distinct(_hit(entry, entry_date(entry)) for entry in feed.entries)


def _hit(entry: Any, day: str | None) -> Hit | None:
    address = next((link.href for link in entry.get("links", ()) if link.get("title") == "pdf"), entry.id)
    published = entry.get("published_parsed")
    paper = Paper(
        authors=tuple(one_line(author.name) for author in entry.get("authors", ()) if author.get("name")),
        year=published.tm_year if published else None,
        doi=one_line(entry.get("arxiv_doi", "")).partition(" ")[0],  # of the version in a journal
    )
    return web_hit(address, entry.get("title"), entry.get("summary"), day, paper)
