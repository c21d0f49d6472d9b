"""Reads a paper that a search found: its full text if that can be had, or else its abstract."""

from collections.abc import Awaitable, Callable

from research_agent.core.outcomes import CallFailed, Success
from research_agent.core.sources import Hit, Source
from research_agent.core.text.words import keywords, shorten, squeeze, unaccented

OPENING_SENTENCES = 100
MIN_SHARE_OF_TITLE = 0.7


async def read_paper(hit: Hit, read: Callable[[str], Awaitable[Success]]) -> Success:
    try:
        page = await read(hit.url)
    except CallFailed as failure:
        if abstract := await _abstract(hit, read, failure.reason):
            return abstract
        raise
    source = page.sources[0]
    if source.paper:
        return page
    if not _bears_title(source, hit.title):  # a dead link often leads to the publisher's front page
        return await _abstract(hit, read, "its link leads to another page") or page
    named = source.model_copy(update={"title": hit.title, "date": hit.date or source.date, "paper": hit.paper})
    return page.model_copy(update={"sources": (named,)})


async def _abstract(hit: Hit, read: Callable[[str], Awaitable[Success]], why: str) -> Success | None:
    if not hit.abstract_url:
        return None
    try:
        page = await read(hit.abstract_url)
    except CallFailed:
        return None
    warning = f'The full text of "{shorten(hit.title, 80)}" could not be read ({why}), so its abstract was.'
    return page.model_copy(update={"warnings": (warning,)})


def _bears_title(source: Source, title: str) -> bool:
    opening = unaccented(" ".join([source.title, *(each.text for each in source.sentences[:OPENING_SENTENCES])]))
    if not (wanted := set(keywords(unaccented(title)))):
        return False
    is_whole = squeeze(unaccented(title)) in squeeze(opening)  # a PDF may put spaces among a title's letters
    return is_whole or len(wanted.intersection(keywords(opening))) >= MIN_SHARE_OF_TITLE * len(wanted)
