"""What a search is asked."""

from dataclasses import dataclass, field
from datetime import date

from research_agent.core.text.periods import PERIOD_DAYS, Period, today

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
