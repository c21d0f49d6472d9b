"""The seam for search."""

import re
from collections.abc import Iterable
from typing import Protocol

from research_agent.core.outcomes import CallFailed
from research_agent.core.query import Query
from research_agent.core.sources import Hit, Paper
from research_agent.core.text import urls
from research_agent.core.text.words import shorten

NOTHING = "no engine gave a result: they refused, or the query matches nothing"
MAX_TITLE_CHARS, MAX_PAPER_TITLE_CHARS, MAX_SNIPPET_CHARS = 120, 300, 200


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
