"""How many independent sites back an answer. Copies of one text count once."""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any

from research_agent.core.sources import CALCULATION, Claim, Source, locate, sentence_at
from research_agent.core.text import urls
from research_agent.core.text.words import estimate_tokens, keywords, squeeze
from research_agent.grounding.figures import figures, offered_by
from research_agent.grounding.matching import Figures, unsupported

COPIED_SHARE = 0.5  # of the shorter page's main text
COPIED_TOKENS = 15  # a sentence this long is not in two pages by chance
NAME_WORDS = 4
_AS_OF = re.compile(r"(?i)(?:as of|截至|截止)[^,，;)]*?\d{4}[\d年月日-]*")


def sites_behind(answer: str, question: str, claims: Sequence[Claim], sources: Mapping[int, Source]) -> int:
    quotes: dict[int, list[str]] = {}
    for cite in backing(answer, question, claims, sources):
        quotes.setdefault(locate(cite)[0], []).append(sentence_at(sources, cite).text)
    groups: list[list[int]] = []
    for id_ in quotes:
        joined = [g for g in groups if any(_are_one(sources[id_], quotes[id_], sources[other]) for other in g)]
        groups = [*(g for g in groups if g not in joined), [id_, *(other for g in joined for other in g)]]
    return len(groups)


def backing(answer: str, question: str, claims: Sequence[Claim], sources: Mapping[int, Source]) -> list[str]:
    """The cited sentences that give the answer. "Yes", or a translation, stands in none; then the claims' count."""
    cites = [cite for claim in claims for cite in claim.cites if sources[locate(cite)[0]].origin != CALCULATION]
    other_sides = {cite for claim in [each for each in claims if each.disputed][1:] for cite in claim.cites}
    holders = [cite for cite in cites if holds(sentence_at(sources, cite).text, answer, question)]
    return holders or [cite for cite in cites if cite not in other_sides]


def holds(sentence: str, answer: str, question: str) -> bool:
    """It has the figures that the answer adds to the question; or with none, its words."""
    answer, asked = _AS_OF.sub(" ", answer), Figures(offered_by(question))
    if stated := [figure for figure in figures(answer) if not figure.loose and asked.lack([figure])]:
        return not unsupported(stated, offered_by(sentence))
    words = set(keywords(answer)) - set(keywords(question))
    share = 1 if len(words) <= NAME_WORDS else 0.75
    return bool(words) and len(words.intersection(keywords(sentence))) >= share * len(words)


def _are_one(source: Source, quotes: list[str], other: Source) -> bool:
    if site(source.origin) == site(other.origin):
        return True
    own, theirs = ({squeeze(s.text) for s in each.sentences if not s.aside} for each in (source, other))
    is_passed_on = all(estimate_tokens(quote) >= COPIED_TOKENS and squeeze(quote) in theirs for quote in quotes)
    shared, shorter = sum(map(len, own & theirs)), min(sum(map(len, texts)) for texts in (own, theirs))
    return is_passed_on or shared > COPIED_SHARE * shorter


def site(origin: str) -> str:
    """The registered domain; a server that has none, a file or a tool is a site of its own."""
    if not origin.startswith("http"):
        return origin
    host = urls.hostname(origin)
    return (not re.fullmatch(r"[\d.]+|.*:.*", host) and _suffixes().privatesuffix(host)) or urls.origin(origin)


@functools.cache
def _suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
