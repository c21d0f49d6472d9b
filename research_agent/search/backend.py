"""The seam for search."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Protocol

from research_agent.core import urls
from research_agent.core.periods import PERIOD_DAYS, Period, today
from research_agent.core.sources import Hit
from research_agent.core.text import shorten

MAX_HITS = 10
MAX_SITE_OPERATORS = 5


@dataclass(frozen=True)
class Query:
    text: str
    question: str = ""  # a few keywords alone may not tell their language
    sites: tuple[str, ...] = ()
    since: date | None = None
    country: str | None = None  # ISO 3166, in lower case
    language: str | None = None  # ISO 639, if --region names one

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


def web_hits(rows: Iterable[tuple[object, object, object, object]]) -> list[Hit]:
    """Clean hits from a service's (url, title, snippet, date) rows. Raises ValueError if none names a web page."""
    rows, hits = list(rows), dict[str, Hit]()
    for address, title, snippet, stated in rows:
        if (url := urls.resolve(str(address))) and not urls.is_file(url):
            day = re.match(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", str(stated))
            hit = Hit(
                url=url,
                title=shorten(str(title or ""), 120),
                snippet=shorten(str(snippet or ""), 200),
                date=day and day[0],
            )
            hits.setdefault(url, hit)
    if rows and not hits:
        raise ValueError("no result has a link")
    return list(hits.values())
