"""The services that search for papers: arXiv and OpenAlex."""

import re
from typing import Any

from research_agent.core.outcomes import CallFailed
from research_agent.core.query import MAX_HITS, Query
from research_agent.core.sources import Hit, Paper
from research_agent.core.text.periods import today
from research_agent.core.text.words import STOPWORDS, keywords, one_line
from research_agent.documents.openalex import abstract_of, paper_of, title_of
from research_agent.sources.search.backend import distinct, web_hit
from research_agent.sources.search.service import AccountFault, Answer, Service, expecting, rows
from research_agent.sources.web.failures import PassingFault, retry_after

ARXIV_MAX_WORDS = 12
ARXIV_MAX_REQUIRED_WORDS = 4
OPENALEX_API = "/works"
OPENALEX_KEY_VARIABLE = "OPENALEX_API_KEY"
OPENALEX_MAX_ANY_WORDS = 6  # a search with more than five operators falls under a lower rate limit
OPENALEX_FIELDS = "id,doi,title,publication_year,publication_date,authorships,best_oa_location,abstract_inverted_index"


class Arxiv(Service):
    """A hit is the paper's PDF, since an abstract seldom holds the detail that is asked for."""

    async def search(self, query: Query) -> list[Hit]:
        from research_agent.documents.feed import entry_date, parse_feed

        if not (words := keywords(query.text)[:ARXIV_MAX_WORDS]):
            return []
        # No abstract holds every word of a long query, and the best matches come first anyway.
        wanted = (" AND " if len(words) <= ARXIV_MAX_REQUIRED_WORDS else " OR ").join(f"all:{word}" for word in words)
        if query.since:
            wanted = f"({wanted}) AND submittedDate:[{query.since:%Y%m%d}0000 TO {today():%Y%m%d}2359]"
        params = {"search_query": wanted, "max_results": MAX_HITS, "sortBy": "relevance"}
        answer = await self.ask("/api/query", params)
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
            return distinct(_arxiv_hit(entry, entry_date(entry)) for entry in feed.entries)


def _arxiv_hit(entry: Any, day: str | None) -> Hit | None:
    address = next((link.href for link in entry.get("links", ()) if link.get("title") == "pdf"), entry.id)
    published = entry.get("published_parsed")
    paper = Paper(
        authors=tuple(one_line(author.name) for author in entry.get("authors", ()) if author.get("name")),
        year=published.tm_year if published else None,
        doi=one_line(entry.get("arxiv_doi", "")).partition(" ")[0],  # of the version in a journal
    )
    return web_hit(address, entry.get("title"), entry.get("summary"), day, paper)


class OpenAlex(Service):
    """A hit is the open full text, or else the record that holds the abstract."""

    def is_key_refused(self, answer: Answer) -> bool:
        return answer.status in (401, 403)

    async def search(self, query: Query) -> list[Hit]:
        # Capitals and signs are its operators, and it refuses some of them.
        words = re.sub(r'[*?~"()|!]', " ", query.text).lower().split()
        if self.any_word:
            telling = dict.fromkeys(word for word in words if word not in STOPWORDS)
            words = sorted(telling, key=len, reverse=True)[:OPENALEX_MAX_ANY_WORDS]
        if len(words) < (2 if self.any_word else 1):
            return []
        params = {
            "search": (" OR " if self.any_word else " ").join(words),
            "filter": "is_retracted:false" + (f",from_publication_date:{query.since}" if query.since else ""),
            "per_page": MAX_HITS,
            "select": OPENALEX_FIELDS,
        }
        answer = await self.ask(OPENALEX_API, params)
        is_spent = "daily_budget" in answer.text or answer.headers.get("X-RateLimit-Remaining") == "0"
        if answer.status == 429 and is_spent:
            fix = "" if self.key else f"; a free key in {OPENALEX_KEY_VARIABLE} gives ten times as much"
            raise AccountFault("rate_limited", f"today's budget is spent until midnight UTC{fix}")
        with expecting("OpenAlex's JSON"):
            return distinct(filter(None, map(self._hit, rows(answer.json()["results"]))))

    def _hit(self, work: dict[str, Any]) -> Hit | None:
        """None for a work that has nothing to read."""
        abstract, copy = abstract_of(work), work.get("best_oa_location") or {}
        number = re.findall(r"/(W[0-9]+)\Z", work["id"])[0]
        record = f"{self.root(OPENALEX_API)}{OPENALEX_API}/{number}" if abstract else ""
        details = (title_of(work), abstract, work.get("publication_date"), paper_of(work))
        places = (copy.get("pdf_url"), copy.get("landing_page_url"), record, work.get("doi"))
        hit = next(filter(None, (web_hit(place, *details) for place in places)), None)
        return hit.model_copy(update={"abstract_url": record}) if hit and hit.url != record else hit
