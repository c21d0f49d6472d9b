"""Wikipedia's search, in the query's language; or that of any MediaWiki."""

import asyncio
import re
from dataclasses import dataclass
from urllib.parse import quote

from research_agent.core.language import OTHER, language, likelihoods
from research_agent.core.outcomes import CallFailed
from research_agent.core.query import MAX_HITS, Query
from research_agent.core.sources import Hit
from research_agent.search.backend import web_hits
from research_agent.search.service import Service, expecting, rows, unmarked

MAX_CHARS = 300
# The smaller editions of closely related languages would win by chance.
EDITIONS = frozenset(
    "ar bg bn ca cs da de el en es et fa fi fr he hi hr hu hy id it ja ka ko lt lv nl no pl pt ro ru sk sl sr sv sw ta "
    "te th tr uk ur vi zh".split()
)


@dataclass(frozen=True)
class Wikipedia:
    service: Service
    name: str = "wikipedia"

    async def search(self, query: Query) -> list[Hit]:
        site = self.service.url.removesuffix("/w/api.php")
        if "{lang}" in site:
            site = site.replace("{lang}", await asyncio.to_thread(edition, query))
        text = query.text[:MAX_CHARS]
        # An article must hold every word, which a whole question seldom finds.
        either = " OR ".join(re.findall(r"\w+", text)[:15])[:MAX_CHARS].removesuffix(" OR")
        return await self._find(site, text) or (await self._find(site, either) if " OR " in either else [])

    async def _find(self, site: str, text: str) -> list[Hit]:
        params = {"action": "query", "list": "search", "srsearch": text, "srlimit": MAX_HITS, "format": "json"}
        answer = await self.service.ask(f"{site}/w/api.php", params)
        with expecting("MediaWiki's JSON"):
            body = answer.json()
            if error := body.get("error"):  # under status 200
                is_busy = re.search("ratelimited|too-busy|maxlag", error["code"])
                raise CallFailed("rate_limited" if is_busy else "http_error", str(error.get("info") or error["code"]))
            return web_hits(
                (_article(site, row["title"]), row["title"], unmarked(row.get("snippet")), row.get("timestamp"))
                for row in rows(body["query"]["search"])
            )


def _article(site: str, title: str) -> str:
    return f"{site}/wiki/" + quote(title.replace(" ", "_"), safe="()!*,:;@$/")


def edition(query: Query) -> str:
    """A decider searches in the question's language or in English, so a few Latin words need only tell those apart."""
    candidates = {"en", language(query.text), language(query.question)}
    if candidates == {"en"}:
        return "en"
    if language(query.text) == "zh" and "ja" in candidates:
        return "ja"  # Japanese keywords may be all kanji
    if OTHER in candidates:
        foreign = query.question if language(query.question) == OTHER else query.text
        candidates.add(next(iter(likelihoods(foreign, EDITIONS))))
    return next(iter(likelihoods(query.text, candidates)))
