"""Reads each cited page afresh, and looks for each quote in it."""

import asyncio
import itertools
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Literal

from research_agent.agent.review.rewording import new_wording
from research_agent.core.outcomes import CallFailed, Reason, Success
from research_agent.core.result import Citation
from research_agent.core.sources import Data, Sentence, Source, heading_above

_IDLE_SPACE = re.compile(r"(?<![0-9A-Za-z]) | (?![0-9A-Za-z])")  # one that parts no two words


class Rechecked(Data):
    url: str
    quote: str
    status: Literal["still_there", "changed", "unreachable"]
    nearest: str | None = None  # what the page says now, unless the quote is simply gone
    reason: Reason | None = None
    detail: str | None = None


async def recheck(
    citations: Sequence[Citation], read: Callable[[str], Awaitable[Success]], stored: Iterable[Source]
) -> list[Rechecked]:
    """`stored` are the run's own copies. A tool's result has no page, and is left out."""
    copies = list(stored)
    quotes = {(each.url, each.quote): each for each in citations if not each.url.startswith("tool:")}

    async def sentences_of(url: str) -> list[Sentence] | CallFailed:
        try:
            return [sentence for source in (await read(url)).sources for sentence in source.sentences]
        except CallFailed as failure:
            return failure

    urls = list(dict.fromkeys(url for url, _ in quotes))
    pages = dict(zip(urls, await asyncio.gather(*map(sentences_of, urls)), strict=True))
    return await asyncio.to_thread(lambda: [_compare(each, pages[each.url], copies) for each in quotes.values()])


def still_stands(cited: Citation, page: list[Sentence]) -> bool:
    """Word for word, and under the same heading."""
    return cited.heading in _headings(cited, page)


def places(cited: Citation, page: Sequence[Sentence]) -> list[int]:
    """A row is also found without its table's caption."""
    return _places(cited, [each.quote for each in page]) or _places(cited, [each.text for each in page])


def _headings(cited: Citation, page: list[Sentence]) -> list[str]:
    """Those that it stands under. A definition's first sentence is under its term, and under its section too."""
    return [name for at in places(cited, page) for name in (page[at].heading, heading_above(page[at]))]


def _compare(cited: Citation, page: list[Sentence] | CallFailed, stored: list[Source]) -> Rechecked:
    url, quote = cited.url, cited.quote
    if isinstance(page, CallFailed):
        return Rechecked(url=url, quote=quote, status="unreachable", reason=page.reason, detail=page.detail)
    if headings := _headings(cited, page):
        moved = None if cited.heading in headings else f'it is now under "{headings[0]}", not "{cited.heading}"'
        return Rechecked(url=url, quote=quote, status="still_there", detail=moved)
    nearest = new_wording(cited, page, [source for source in stored if source.origin == url])
    detail = None if nearest else "it is no longer in the source"
    return Rechecked(url=url, quote=quote, status="changed", nearest=nearest, detail=detail)


def _places(cited: Citation, texts: list[str]) -> list[int]:
    """Where it stands as whole sentences, since words put before or after a quote can reverse it."""
    if cited.is_code:
        return [at for at, text in enumerate(texts) if text == cited.quote]
    wanted, *tight = (_IDLE_SPACE.sub("", text) for text in (cited.quote, *texts))
    whole, starts = "".join(tight), list(itertools.accumulate(map(len, tight), initial=0))
    ends = set(starts)
    return [
        at for at, start in enumerate(starts[:-1]) if start + len(wanted) in ends and whole.startswith(wanted, start)
    ]
