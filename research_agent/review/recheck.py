"""Reads each cited page afresh, and looks for each quote in it."""

import asyncio
import difflib
import heapq
import itertools
from collections.abc import Awaitable, Callable, Sequence
from typing import Literal

from research_agent.core.outcomes import CallFailed, Reason, Success
from research_agent.core.result import Citation
from research_agent.core.sources import Data
from research_agent.core.text import terms

CANDIDATES = 20


class Rechecked(Data):
    url: str
    quote: str
    status: Literal["still_there", "changed", "unreachable"]
    nearest: str | None = None  # what the page says now
    reason: Reason | None = None
    detail: str | None = None


async def recheck(citations: Sequence[Citation], read: Callable[[str], Awaitable[Success]]) -> list[Rechecked]:
    """A tool's result has no page, and is left out."""
    quotes = list(dict.fromkeys((each.url, each.quote) for each in citations if not each.url.startswith("tool:")))

    async def texts_of(url: str) -> list[str] | CallFailed:
        try:
            return [sentence.text for source in (await read(url)).sources for sentence in source.sentences]
        except CallFailed as failure:
            return failure

    urls = list(dict.fromkeys(url for url, _ in quotes))
    pages = dict(zip(urls, await asyncio.gather(*map(texts_of, urls)), strict=True))
    return [_compare(url, quote, pages[url]) for url, quote in quotes]


def _compare(url: str, quote: str, page: list[str] | CallFailed) -> Rechecked:
    if isinstance(page, CallFailed):
        return Rechecked(url=url, quote=quote, status="unreachable", reason=page.reason, detail=page.detail)
    if _stands_in(quote, page):
        return Rechecked(url=url, quote=quote, status="still_there")
    words = set(terms(quote))
    likely = heapq.nlargest(CANDIDATES, page, key=lambda text: len(words.intersection(terms(text))))
    nearest = max(likely, key=lambda text: difflib.SequenceMatcher(None, quote, text, autojunk=False).ratio())
    return Rechecked(url=url, quote=quote, status="changed", nearest=nearest)


def _stands_in(quote: str, page: list[str]) -> bool:
    """As whole sentences, however they are spaced: words put before or after a quote can reverse it."""
    wanted, texts = "".join(quote.split()), ["".join(text.split()) for text in page]
    whole, bounds = "".join(texts), set(itertools.accumulate(map(len, texts), initial=0))
    return any(start + len(wanted) in bounds and whole.startswith(wanted, start) for start in bounds)
