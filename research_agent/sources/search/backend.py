"""The seam for search: what it is asked, and how its hits are cleaned."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import Protocol

from research_agent.core.outcomes import CallFailed
from research_agent.core.sources import Hit, Paper
from research_agent.core.text import urls
from research_agent.core.text.periods import PERIOD_DAYS, Period, today
from research_agent.core.text.words import shorten

MAX_HITS = 10
MAX_SITE_OPERATORS = 5

NOTHING = "no engine gave a result: they refused, or the query matches nothing"
MAX_TITLE_CHARS, MAX_PAPER_TITLE_CHARS, MAX_SNIPPET_CHARS = 120, 300, 200


@dataclass(frozen=True)
class Query:
    text: str
    question: str = ""  # a few keywords alone may not tell their language
    sites: tuple[str, ...] = ()
    since: date | None = None
    country: str | None = None  # ISO 3166, in lower case
    language: str | None = None  # ISO 639, if --region names one
    is_fresh: bool = field(default=False, repr=False)  # no stored hits will do; left out of the cache's key

    @property
    def period(self) -> Period | None:
        """The shortest that reaches back to `since`, for an engine that takes no date."""
        days = (today() - self.since).days if self.since else None
        return next((name for name, most in PERIOD_DAYS.items() if days is not None and days <= most), None)

    def with_sites(self, max_chars: int = 500, max_words: int = 100) -> str:
        """The text with site: operators, cut to an engine's limits."""
        sites = " OR ".join(f"site:{site}" for site in self.sites) if len(self.sites) <= MAX_SITE_OPERATORS else ""
        sites = f" ({sites})" if " " in sites else f" {sites}".rstrip()
        return " ".join(self.text.split()[: max_words - len(sites.split())])[: max(max_chars - len(sites), 50)] + sites


class Backend(Protocol):
    @property
    def name(self) -> str: ...

    async def search(self, query: Query) -> list[Hit]:
        """No hits means that the search worked and found nothing. A refusal raises CallFailed."""


class NothingShown(CallFailed):
    """A page of results with none on it. Once, that is likely the query; again and again, it is a block."""


def web_hit(
    address: object, title: object, snippet: object, stated: object = None, paper: Paper | None = None
) -> Hit | None:
    """A clean hit from what a service gave. None if it names no web page."""
    if not (url := urls.resolve(str(address))) or urls.is_file(url):
        return None
    day = re.match(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", str(stated))
    return Hit(
        url=url,
        title=shorten(str(title or ""), MAX_PAPER_TITLE_CHARS if paper else MAX_TITLE_CHARS),
        snippet=shorten(str(snippet or ""), MAX_SNIPPET_CHARS),
        date=day and day[0],
        paper=paper,
    )


def web_hits(rows: Iterable[tuple[object, object, object, object]]) -> list[Hit]:
    """Clean hits from a service's (url, title, snippet, date) rows. Raises ValueError if none names a web page."""
    return distinct(web_hit(*row) for row in rows)


def distinct(hits: Iterable[Hit | None]) -> list[Hit]:
    """The first hit for each page. Raises ValueError if there were results, and none made a hit."""
    hits, by_url = list(hits), dict[str, Hit]()
    for hit in filter(None, hits):
        by_url.setdefault(hit.url, hit)
    if hits and not by_url:
        raise ValueError("no result has a link")
    return list(by_url.values())
