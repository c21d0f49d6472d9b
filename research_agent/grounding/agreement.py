"""How many independent sites back an answer, and where two sources say the same words with another figure."""

import functools
import itertools
import re
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from typing import Any

from research_agent.core.sources import CALCULATION, Claim, Source, locate, sentence_at
from research_agent.core.text import urls
from research_agent.core.text.dates import dates_in
from research_agent.core.text.words import UNSPACED, estimate_tokens, is_unspaced, keywords, squeeze
from research_agent.grounding.figures import MONTH, Figure, figures, offered_by, values_in
from research_agent.grounding.matching import Figures, unsupported

COPIED_SHARE = 0.5  # of the shorter page's main text
COPIED_TOKENS = 15  # a sentence this long is not in two pages by chance
NAME_WORDS = 4
_AS_OF = re.compile(r"(?i)(?:as of|截至|截止)[^,，;)]*?\d{4}[\d年月日-]*")
MAX_DISPUTES = 3
SAME_PAIRS = 0.7  # of two sentences in an unspaced script, where one more particle changes two pairs
ROUNDING = Decimal("0.1")
_ROUGHLY = re.compile(r"(?i)\b(?:about|around|approximately|roughly|nearly|almost|some|over)\b|约|約|左右|近")


def sites_behind(answer: str, question: str, claims: Sequence[Claim], sources: Mapping[int, Source]) -> int:
    """Copies of one text count once."""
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


def with_disputes(
    claims: Sequence[Claim], question: str, answer: str, sources: Mapping[int, Source], shown: Collection[str]
) -> tuple[Claim, ...]:
    """Marks the claims that dispute each other, and quotes each shown sentence that disputes the answer."""
    cited, stated = dict.fromkeys(cite for claim in claims for cite in claim.cites), values_in(answer)
    found, added = set[str](), list[Claim]()
    for cite in cited:
        own = values_in(sentence_at(sources, cite).text)
        for other in (each for each in shown if own and (each in cited or own & stated)):
            if (other in cited or len(added) < MAX_DISPUTES) and _disagree(cite, other, question, sources):
                if other not in cited and other not in found:
                    added.append(Claim(text=sentence_at(sources, other).text, cites=(other,)))
                found |= {cite, other}
    marked = [
        claim.model_copy(update={"disputed": claim.disputed or not found.isdisjoint(claim.cites)})
        for claim in (*claims, *added)
    ]
    is_alone = sum(claim.disputed for claim in marked) == 1 and not found  # the other side failed its check
    return tuple(claim.model_copy(update={"disputed": False}) if is_alone else claim for claim in marked)


def _disagree(cite: str, other: str, question: str, sources: Mapping[int, Source]) -> bool:
    one, two = (sources[locate(each)[0]] for each in (cite, other))
    first, second = (sentence_at(sources, each) for each in (cite, other))
    if one is two or one.is_tool_result or two.is_tool_result or not _say_the_same(first.text, second.text):
        return False
    labels = [f"{source.title} {each.heading}" for source, each in ((one, first), (two, second))]
    # "The population was 4,200" is about whichever town and year its page is about.
    is_named = _names_its_subject(first.text, question) or all(_names_its_subject(first.text, f"- {t}") for t in labels)
    if not (is_named or labels[0] == labels[1]) or values_in(labels[0]) != values_in(labels[1]):
        return False
    days = dates_in(first.text), dates_in(second.text)
    if all(len(each) == 1 for each in days) and days[0] != days[1]:
        return len(figures(first.text)) == len(figures(second.text)) == 3
    changed = _lacking(first.text, second.text), _lacking(second.text, first.text)
    return all(len(each) == 1 for each in changed) and not _is_rounded(f"{first.text} {second.text}", *changed)


def _say_the_same(first: str, second: str) -> bool:
    one, two = (set(keywords(_ROUGHLY.sub("", re.sub(rf"\d|\b(?:{MONTH})\b", " ", text)))) for text in (first, second))
    if any(map(is_unspaced, one)):
        return len(one & two) >= SAME_PAIRS * len(one | two)
    return len(one) >= 2 and one == two


def _names_its_subject(sentence: str, asked: str) -> bool:
    """It has a name that `asked` has; in a script with no capitals, it opens with four of its characters."""
    if opening := re.match(f"[{UNSPACED}]{{4}}", sentence):
        return opening[0] in asked
    return any(re.search(rf"\b{name}\b", sentence) for name in re.findall(r"(?<= )[A-Z]\w+", asked))


def _lacking(text: str, other: str) -> list[Figure]:
    """The first two, since a dispute is about one."""
    offered = Figures(offered_by(other))
    return list(itertools.islice((figure for figure in figures(text) if offered.lack([figure])), 2))


def _is_rounded(text: str, one: list[Figure], two: list[Figure]) -> bool:
    is_close = any(abs(a - b) <= ROUNDING * abs(a) for a in one[0].numbers for b in two[0].numbers)
    return one[0].unit != two[0].unit or (is_close and bool(_ROUGHLY.search(text)))
