"""OpenAlex's search for papers. A hit is the open full text, or else the record that holds the abstract."""

import re
from dataclasses import dataclass
from typing import Any

from research_agent.core.query import MAX_HITS, Query
from research_agent.core.sources import Hit
from research_agent.core.text.words import STOPWORDS
from research_agent.documents.openalex import abstract_of, paper_of, title_of
from research_agent.sources.search.backend import distinct, web_hit
from research_agent.sources.search.service import AccountFault, Service, expecting, rows

API = "/works"
KEY_VARIABLE = "OPENALEX_API_KEY"
MAX_ANY_WORDS = 6  # a search with more than five operators falls under a lower rate limit
FIELDS = "id,doi,title,publication_year,publication_date,authorships,best_oa_location,abstract_inverted_index"


@dataclass(frozen=True)
class OpenAlex:
    service: Service
    any_word: bool = False  # otherwise a paper must hold every word
    name: str = "openalex"

    async def search(self, query: Query) -> list[Hit]:
        # Capitals and signs are its operators, and it refuses some of them.
        words = re.sub(r'[*?~"()|!]', " ", query.text).lower().split()
        if self.any_word:
            telling = dict.fromkeys(word for word in words if word not in STOPWORDS)
            words = sorted(telling, key=len, reverse=True)[:MAX_ANY_WORDS]
        if len(words) < (2 if self.any_word else 1):
            return []
        params = {
            "search": (" OR " if self.any_word else " ").join(words),
            "filter": "is_retracted:false" + (f",from_publication_date:{query.since}" if query.since else ""),
            "per_page": MAX_HITS,
            "select": FIELDS,
        }
        key = self.service.key
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        answer = await self.service.ask(self.service.endpoint(API), params, headers=headers)
        if key and answer.status in (401, 403):
            raise self.service.bad_key()
        is_spent = "daily_budget" in answer.text or answer.headers.get("X-RateLimit-Remaining") == "0"
        if answer.status == 429 and is_spent:
            fix = "" if key else f"; a free key in {KEY_VARIABLE} gives ten times as much"
            raise AccountFault("rate_limited", f"today's budget is spent until midnight UTC{fix}")
        with expecting("OpenAlex's JSON"):
            return distinct(filter(None, map(self._hit, rows(answer.json()["results"]))))

    def _hit(self, work: dict[str, Any]) -> Hit | None:
        """None for a work that has nothing to read."""
        abstract, copy = abstract_of(work), work.get("best_oa_location") or {}
        number = re.findall(r"/(W[0-9]+)\Z", work["id"])[0]
        record = f"{self.service.root(API)}{API}/{number}" if abstract else ""
        details = (title_of(work), abstract, work.get("publication_date"), paper_of(work))
        places = (copy.get("pdf_url"), copy.get("landing_page_url"), record, work.get("doi"))
        hit = next(filter(None, (web_hit(place, *details) for place in places)), None)
        return hit.model_copy(update={"abstract_url": record}) if hit and hit.url != record else hit
