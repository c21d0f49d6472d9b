"""Disagreements that the host can see for itself: two sources that say the same words with another figure."""

import re
from collections.abc import Collection, Mapping, Sequence

from research_agent.core.sources import Claim, Source, locate, sentence_at
from research_agent.core.text import is_unspaced, keywords
from research_agent.evidence.figures import figures, offered_by, unsupported

SAME_WORDS = 0.75
MAX_RIVALS = 3


def with_disputes(
    claims: Sequence[Claim], answer: str, sources: Mapping[int, Source], shown: Collection[str]
) -> tuple[Claim, ...]:
    """Marks the claims that are rivals, and quotes each sentence shown that is one to the answer."""
    cited = {cite for claim in claims for cite in claim.cites}
    stated = {value for figure in figures(answer) for value in figure.values}
    found, added = set[str](), list[Claim]()
    for cite in (cite for claim in claims for cite in claim.cites):
        own = {value for figure in figures(sentence_at(sources, cite).text) for value in figure.values}
        for other in (each for each in shown if own and (each in cited or own & stated)):
            if _are_rivals(cite, other, sources) and (other in cited or len(added) < MAX_RIVALS):
                if other not in cited | found:
                    added.append(Claim(text=sentence_at(sources, other).text, cites=(other,)))
                found |= {cite, other}
    marked = [
        claim.model_copy(update={"disputed": claim.disputed or not found.isdisjoint(claim.cites)})
        for claim in (*claims, *added)
    ]
    is_alone = sum(claim.disputed for claim in marked) == 1 and not found  # the other side failed its check
    return tuple(claim.model_copy(update={"disputed": False}) if is_alone else claim for claim in marked)


def _are_rivals(cite: str, other: str, sources: Mapping[int, Source]) -> bool:
    one, two = (sources[locate(each)[0]] for each in (cite, other))
    if one is two or one.is_tool_result or two.is_tool_result:
        return False
    first, second = (sentence_at(sources, each).text for each in (cite, other))
    words, other_words = _words(first), _words(second)
    if len(words) < 3 or len(words & other_words) < SAME_WORDS * len(words | other_words):
        return False
    # "The population was 4,200" is about whichever town its page is about.
    names = _names(first)
    is_about_one_thing = names == _names(second) and (
        (bool(names) and _says_subject(first, one) and _says_subject(second, two)) or one.title == two.title
    )
    changed = [unsupported(figures(a), offered_by(b)) for a, b in ((first, second), (second, first))]
    return is_about_one_thing and all(len(each) == 1 for each in changed)


def _says_subject(sentence: str, source: Source) -> bool:
    """It opens with a name, or has a word of its page's title."""
    opens_with_name = re.match(r"(?:The )?(?!(?:The|It|In|As|At|He|She|They|There|This)\b)[A-Z]", sentence)
    return bool(opens_with_name) or not _words(source.title).isdisjoint(_names(sentence))


def _words(text: str) -> set[str]:
    return {word for word in keywords(text) if not word.isdigit()}


def _names(text: str) -> set[str]:
    """In a script with no capitals, any word may be one."""
    capitalised = _words(" ".join(re.findall(r"\b[A-Z]\w*", text)))
    return capitalised | {word for word in _words(text) if is_unspaced(word)}
