"""The seam for search."""

import re
from collections.abc import Iterable
from typing import Protocol

from research_agent.core import urls
from research_agent.core.query import Query
from research_agent.core.sources import Hit
from research_agent.core.text import shorten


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
