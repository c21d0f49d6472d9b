"""Rules about a search's hits: whether they are about it, and which to read first."""

from collections.abc import Sequence
from urllib.parse import unquote

from research_agent.core.sources import Hit
from research_agent.core.text.language import OTHER, language
from research_agent.core.text.words import keywords, unaccented
from research_agent.grounding.agreement import site
from research_agent.sources.search.backend import Query
from research_agent.sources.search.locales import COUNTRY_OF, likeliest, written_in

STEM_CHARS = 5


def are_unrelated(hits: Sequence[Hit], query: Query) -> bool:
    """Whether they share no word with the query. Some engines answer a program so, instead of refusing it."""
    wanted, said = _stems(query.text), _words_of(hits)
    addresses = " ".join(unquote(hit.url.partition("://")[2]) for hit in hits)
    return bool(wanted and said.strip()) and wanted.isdisjoint(_stems(f"{said} {addresses}"))


def are_in_another_language(hits: Sequence[Hit], query: Query) -> bool:
    """Such hits may be right without sharing a word. It may load a model, so call it in a thread."""
    said = _words_of(hits)
    spoken = likeliest(said, COUNTRY_OF) if language(said) == OTHER else language(said)
    return spoken != written_in(query)


def spread(hits: Sequence[Hit], places: int) -> list[Hit]:
    """Gives the first places to different sites, since one site may refuse or be wrong. The rest keep their order."""
    best: dict[str, Hit] = {}
    for hit in hits:
        best.setdefault(hit.url if hit.paper else site(hit.url), hit)  # papers on one site have their own authors
    first = list(best.values())[:places]
    return [*first, *(hit for hit in hits if hit not in first)]


def _words_of(hits: Sequence[Hit]) -> str:
    return " ".join(f"{hit.title} {hit.snippet}" for hit in hits)


def _stems(text: str) -> set[str]:
    """Word endings vary, and one letter or character is in any text."""
    return {word.removesuffix("s")[:STEM_CHARS] for word in keywords(unaccented(text)) if len(word) > 1}
