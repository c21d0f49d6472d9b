"""A claim's quotes, and what stands around them: headings, titles, a query, and the page's date."""

import itertools
import re
from collections.abc import Mapping, Sequence

from research_agent.core.sources import Claim, Source, locate, sentence_at
from research_agent.core.text.words import any_of, one_line
from research_agent.grounding.figures import MONTH, Figure, offered_by, values_in

_DATE = rf"(?:{MONTH}|\d|st|nd|rd|th|[ ,./年月日-]){{1,24}}"
_SOURCE = r"(?:source|report|page|article|post)s?\b"
_DATES_A_SOURCE = any_of(
    rf"\b(?:as of|{_SOURCE}|reported|dated|published|updated|stand)[ :(]{{0,3}}"
    rf"(?:(?:of|in|on|from|early|mid|late)[ -])*{_DATE}",
    rf"\baccording to [^,;\d]{{0,40}}{_DATE}",
    rf"(?:截至|截止|据|據|来源)[^，。\d]{{0,12}}{_DATE}",
    rf"{_DATE}\)? ?(?:[a-z]+ )?(?:{_SOURCE}|[^，。\d]{{0,6}}(?:报道|资料|時点|によ))",
)


def is_quoted(claim: Claim, sources: Mapping[int, Source]) -> bool:
    """It is one passage, word for word, and so needs no judge. Sentences from apart may mean more when joined."""
    cited = [sentence_at(sources, cite) for cite in claim.cites]
    places = [locate(cite) for cite in claim.cites]
    if any(sources[id_].query for id_, _ in places):  # the model chose the words over a result's cells
        return False
    prose = [place for place, sentence in zip(places, cited, strict=True) if sentence.kind != "code"]
    every = set(places)
    if any((id_, at + 1) not in every or later <= (id_, at) for (id_, at), later in itertools.pairwise(prose)):
        return False
    spellings = (" ".join(each.text for each in cited if each.kind != left_out) for left_out in ("code", None))
    return any(one_line(text) == claim.text for text in spellings)


def cited_sources(claims: Sequence[Claim], sources: Mapping[int, Source]) -> list[Source]:
    return [sources[id_] for id_ in dict.fromkeys(locate(cite)[0] for claim in claims for cite in claim.cites)]


def near_text(claims: Sequence[Claim], sources: Mapping[int, Source]) -> str:
    """The cited sentences with their captions, headings and titles."""
    sentences = [sentence_at(sources, cite) for claim in claims for cite in claim.cites]
    titles = [f"{source.title}; {source.path}; {query_words(source)}" for source in cited_sources(claims, sources)]
    return "\n".join([*(f"{sentence.quote} ; {sentence.heading}" for sentence in sentences), *titles])


def query_words(source: Source) -> str:
    """What a claim may tell of how a result was reached: the query's values and columns, and the counts of rows."""
    if not (query := source.query):
        return ""
    values = re.sub(r"'%|%'|[\"'(),]", " ; ", query.sql)
    return f"{values}; {query.in_words()}; {len(source.sentences)} found"


def lines_of(source: Source) -> list[str]:
    site = source.origin.split("/")[2:3]  # "according to Reuters"
    labels = dict.fromkeys(label for sentence in source.sentences for label in (sentence.heading, sentence.caption))
    return [*map(str.title, site), source.path, *labels, *(sentence.text for sentence in source.sentences)]


def offered_by_dates(text: str, sources: Sequence[Source]) -> list[Figure]:
    """A page's date dates the page, and not what it tells. So only the parts that stand as in "as of May 2020"."""
    dated = [figure for source in sources if source.date for figure in offered_by(source.date)]
    phrases = _DATES_A_SOURCE.findall(text) if dated else []
    given = {value for phrase in phrases for value in values_in(phrase)}
    return [figure for figure in dated if figure.values & given]
