"""Wikipedia's search, in the query's language; or that of any MediaWiki."""

import asyncio
import dataclasses
import re
from urllib.parse import quote

from research_agent.core.outcomes import CallFailed
from research_agent.core.query import MAX_HITS, Query
from research_agent.core.sources import Hit
from research_agent.core.text import urls
from research_agent.sources.search.backend import web_hits
from research_agent.sources.search.locales import written_in
from research_agent.sources.search.service import Service, expecting, rows, unmarked
from research_agent.sources.web.exchange import is_reachable_contact

MAX_CHARS, MAX_ANY_WORDS = 300, 15
API = "/w/api.php"
WIKIMEDIA = [
    f"{name}.org"
    for name in """wikipedia wikimedia wiktionary wikibooks wikidata wikinews wikiquote wikisource wikiversity
    wikivoyage mediawiki""".split()
]
ANONYMOUS_PER_MINUTE, WITH_CONTACT_PER_MINUTE = 10, 200


class Wikipedia(Service):
    async def search(self, query: Query) -> list[Hit]:
        text, service = query.text[:MAX_CHARS], self
        if self.any_word:  # a whole question seldom finds an article that holds every word
            text = " OR ".join(re.findall(r"\w+", text)[:MAX_ANY_WORDS])[:MAX_CHARS].removesuffix(" OR")
            if " OR " not in text:
                return []
        if "{lang}" in service.url:
            edition = await asyncio.to_thread(written_in, query)
            service = dataclasses.replace(service, url=service.url.replace("{lang}", edition))
        params = {"action": "query", "list": "search", "srsearch": text, "srlimit": MAX_HITS, "format": "json"}
        answer = await service.ask(API, params)
        site = service.root(API)
        with expecting("MediaWiki's JSON"):
            body = answer.json()
            if error := body.get("error"):  # under status 200
                is_busy = re.search("ratelimited|too-busy|maxlag", error["code"])
                raise CallFailed("rate_limited" if is_busy else "http_error", str(error.get("info") or error["code"]))
            return web_hits(
                (_article(site, row["title"]), row["title"], unmarked(row.get("snippet")), row.get("timestamp"))
                for row in rows(body["query"]["search"])
            )


def requests_per_minute(url: str, contact: str | None) -> int | None:
    """Wikimedia's limit, which holds for all its wikis together."""
    if not urls.in_domains(url.replace("{lang}", "en"), WIKIMEDIA):
        return None
    return WITH_CONTACT_PER_MINUTE if is_reachable_contact(contact) else ANONYMOUS_PER_MINUTE


def _article(site: str, title: str) -> str:
    return f"{site}/wiki/" + quote(title.replace(" ", "_"), safe="()!*,:;@$/")
