"""The rules for one claim against its quotes: provenance, figures, addresses and names. Its meaning is the judge's."""

import itertools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from research_agent.core.sources import CALCULATION, Claim, Sentence, Source, locate, sentence_at
from research_agent.core.text.claim_text import Code, parts, statement
from research_agent.core.text.language import language
from research_agent.core.text.periods import YEAR
from research_agent.core.text.words import any_of, one_line, unaccented
from research_agent.grounding import names
from research_agent.grounding.calculations import offered_by_calculation, roundings, worked_out
from research_agent.grounding.cells import Columns, offered_by_row, scale_fault
from research_agent.grounding.figures import MONTH, Figure, figures, offered_by, values_in
from research_agent.grounding.matching import Figures, is_supported, with_its_unit
from research_agent.grounding.names import ADDRESS, OPTION
from research_agent.grounding.units import CURRENCIES

_WORD = re.compile(r"[^\W\d_]+")
_DAY_OF_A_PLAN = re.compile(
    r"\A(?:(?:Day|Step|Tag|Jour|Día) \d\d?|第 ?[\d一二三四五六七八九十]{1,2} ?[天步日])\s*[:：,，]\s*"
)
_NAMELESS = (CALCULATION, "tool:current_time")
_YEAR_ASKED = re.compile(r"(?<![\d,.])(?:1[5-9]|20)\d\d(?![\ds])")  # a question may be about earlier centuries
SMALL_COUNT, LAST_DAY = 20, 31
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


def asked_words(question: str, cited: Sequence[Source]) -> str:
    """The user's words that were passed to a cited tool: "14:05" is about the port that it was asked for."""
    passed = {word.casefold() for source in cited for word in _WORD.findall(source.args)}
    return "; ".join(word for word in _WORD.findall(question) if word.casefold() in passed) if passed else ""


def further_figures(question: str, cited: Sequence[Source], claimed: list[Figure], own: list[Figure]) -> list[Figure]:
    """The result's long decimals, rounded; and beside one of its figures, the user's that the tool was given."""
    if not _cites_a_result(cited):
        return []
    rounded = [
        Figure("", frozenset(roundings(value)), figure.unit)
        for figure in own
        for value in figure.numbers
        if value != round(value, 2)
    ]
    given = [*(figure for figure in own if figure.written), *rounded]
    values = {value for figure in given for value in figure.values}
    if given and all(values.isdisjoint(figure.values) for figure in claimed):
        return rounded
    passed = {value for source in cited for value in values_in(source.args)}
    return [*rounded, *(figure for figure in figures(question) if figure.values & passed)]


def misplaced(text: str, near: str, cited: Sequence[Source], others: Sequence[Source]) -> list[str]:
    """Names that no result has whole, or that belong to another row of a cited one; and money in another currency."""
    if not _cites_a_result(cited):
        return []
    known = _spaced("\n".join([near, *(each.text for source in others for each in source.sentences)]))
    rows = _spaced("\n".join(each.text for source in cited for each in source.sentences if each.group))
    found, both = [], known + rows
    for run, opens_sentence in names.capitalised_runs(text):
        name = _spaced(" ".join(run[opens_sentence and _spaced(" ".join(run)) not in both :]))
        if name.strip() and name not in known and (name in rows or len(name.split()) > 1):
            found.append(" ".join(run))
    priced = {value for figure in figures(near) if figure.counts and figure.unit is None for value in figure.values}
    money = (figure for figure in figures(text) if figure.unit in CURRENCIES)
    return found + [f"{f.written} {f.unit}" for f in money if f.values & priced]


def _cites_a_result(cited: Sequence[Source]) -> bool:
    return any(source.is_tool_result and source.origin != CALCULATION for source in cited)


def _spaced(text: str) -> str:
    return " ".join(["", *_WORD.findall(unaccented(text)), ""])


def checked_claim(
    claim: Claim, question: str, sources: Mapping[int, Source], shown: Collection[str]
) -> tuple[Claim, str | None]:
    """The claim with its calculation worked out, and all of its faults in words for the verifier, if it has any."""
    if not claim.text or not claim.cites:
        return claim, "a claim needs a text and the id of a sentence"
    if unknown := [cite for cite in claim.cites if cite not in shown]:
        return claim, f"no sentence in the evidence has the id {', '.join(unknown)}"
    if is_quoted(claim, sources):
        return claim.model_copy(update={"inferred": False, "calculation": ""}), None
    text, faults, own = _DAY_OF_A_PLAN.sub("", statement(claim.text, with_code=False)), [], list[Figure]()
    # The user's own figures and terms are no source for a fact, but a sum or a command may be fitted to them.
    asked = question if claim.inferred or claim.calculation else ""
    if claim.calculation:
        try:
            cited = [sentence_at(sources, cite) for cite in claim.cites]
            sums = [worked_out(each, cited, question, text) for each in re.split("; ?(?=.)", claim.calculation)]
        except ValueError as error:
            faults.append(f"the calculation {claim.calculation}: {error}")
        else:
            claim = claim.model_copy(update={"calculation": "; ".join(each.shown for each in sums)})
            results = [figure for each in sums for figure in each.results]
            if not any(is_supported(figure, results) for figure in figures(text) if not figure.loose):
                faults.append(f"it does not state the result of {claim.calculation}")
            own = [*results, *(figure for each in sums for figure in each.further)]
    own += [figure for figure in figures(asked) if claim.inferred or _may_name_a_period(figure)]
    faults += _figure_faults(claim, text, question, sources, own)
    faults += _word_faults(claim, text, question, asked, sources, shown)
    return claim, "; ".join(faults) or None


def claim_problem(claim: Claim, question: str, sources: Mapping[int, Source], shown: Collection[str]) -> str | None:
    return checked_claim(claim, question, sources, shown)[1]


def offered_by_sentence(sources: Mapping[int, Source], cite: str, text: str, question: str) -> list[Figure]:
    """The figures that a sentence and its heading give to this text."""
    source, sentence = sources[locate(cite)[0]], sentence_at(sources, cite)
    if source.origin == CALCULATION:
        return offered_by_calculation(sentence.text, figures(text))
    is_cells = sentence.kind == "row" and bool(sentence.columns or sentence.caption)
    own = offered_by_row(sentence, f"{question}\n{text}") if is_cells else offered_by(sentence.text)
    return [*own, *offered_by(sentence.heading)] if sentence.heading else own


def names_not_covered(question: str, claims: Sequence[Claim], sources: Mapping[int, Source]) -> list[str]:
    """The question's names and years that no cited page has: a sign of a true fact about the wrong thing."""
    pages = [source for source in cited_sources(claims, sources) if not source.is_tool_result]
    lines = [line for source in pages for line in lines_of(source)]
    asked = OPTION.sub("", ADDRESS.sub("", question))
    near = near_text(claims, sources)
    years = [year for year in _YEAR_ASKED.findall(asked) if not any(year in line for line in (near, *lines))]
    absent = names.unsupported_names(asked, language(question), near, lines)
    return years + [name for name in absent if len(name) > 1] if pages else []  # not "I"


def _may_name_a_period(figure: Figure) -> bool:
    """As in "the 3-year average to June 30, 2023"."""
    return bool(YEAR.fullmatch(figure.written)) or all(value <= LAST_DAY for value in figure.numbers)


def _figure_faults(
    claim: Claim, text: str, question: str, sources: Mapping[int, Source], own: list[Figure]
) -> Iterator[str]:
    text, cited = ADDRESS.sub("", text), cited_sources([claim], sources)
    items = _countable([sentence_at(sources, cite) for cite in claim.cites])
    claimed = [figure for figure in figures(text) if not (claim.inferred and _is_a_count(figure, items))]
    labels = (label for each in cited for label in (each.title, each.path, query_words(each)) if label)
    own = [*own, *offered_by_dates(text, cited), *(figure for label in labels for figure in offered_by(label))]
    by_cite = {cite: offered_by_sentence(sources, cite, text, question) for cite in claim.cites}
    offered = [*own, *(figure for found in by_cite.values() for figure in found)]
    offered += further_figures(question, cited, claimed, offered)
    rows = {cite: row for cite in claim.cites if (row := sentence_at(sources, cite)).kind == "row"}
    if absent := (given := Figures(offered)).lack(claimed):
        yield f"the cited sentences do not give {', '.join(dict.fromkeys(map(with_its_unit, absent)))}"
        refused = [figure for figure in claimed if not given.support(figure)]
        if hint := scale_fault(refused, [*rows.values()]):
            yield hint
        dates = [figures(each.date) for each in cited if each.date]
        if any(is_supported(figure, date) for figure in refused for date in dates):
            yield 'a page\'s date dates only the page, as in "according to a report of" or "as of"'
    others = [*own, *(figure for cite, found in by_cite.items() if cite not in rows for figure in found)]
    if rows:
        columns = Columns([*rows.values()], f"{question}\n{text}", others)
        yield from (fault for line in text.split("\n") for fault in columns.faults(line))


def _countable(cited: Sequence[Sentence]) -> int:
    """The most things that could be counted in them."""
    named = sum(1 + len(re.findall(r"[,;、，；\n]| and ", each.text)) for each in cited)
    return max(SMALL_COUNT, named, *(each.group_size for each in cited))


def _is_a_count(figure: Figure, most: int) -> bool:
    is_of_things = figure.unit is None or (figure.unit == "year" and figure.written.isalpha())  # a table's columns
    return is_of_things and all(0 <= value <= most and value % 1 == 0 for value in figure.numbers)


def _word_faults(
    claim: Claim, text: str, question: str, asked: str, sources: Mapping[int, Source], shown: Collection[str]
) -> Iterator[str]:
    cited = cited_sources([claim], sources)
    near = "\n".join([near_text([claim], sources), asked_words(question, cited), asked, *(s.origin for s in cited)])
    in_view = [sources[id_] for id_ in {locate(cite)[0] for cite in shown}]
    others = [source for source in in_view if not source.is_tool_result or source not in cited]
    if not all(source.origin in _NAMELESS for source in cited) and (absent := misplaced(text, near, cited, others)):
        yield f"the cited results do not give {', '.join(absent)}"
    if all(source.is_tool_result for source in cited):
        # A tool's result may have no names of its own. They come from the other sources, or for a sum the question.
        cited = in_view
        near += f"\n{question}" if all(source.origin in _NAMELESS for source in cited) else ""
    whole = [line for source in cited for line in lines_of(source)]
    code = [line for part in parts(claim.text) if isinstance(part, Code) for line in part.text.splitlines()]
    literals = [found for line in code for pattern in (ADDRESS, OPTION) for found in pattern.findall(line)]
    if absent := names.absent_words("\n".join([text, *literals]), language(question), near, whole):
        yield f"the cited sentences do not mention {', '.join(absent)}"
    if not claim.inferred and names.absent_code(code, near):
        yield "its code is not that of the cited sentences; if it is fitted to the question, mark it as inferred"
