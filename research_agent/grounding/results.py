"""What the check of a claim asks beyond the usual when it cites a tool's result."""

import re
from collections.abc import Sequence

from research_agent.core.sources import CALCULATION, Source
from research_agent.core.text.words import unaccented
from research_agent.grounding.computed import roundings
from research_agent.grounding.figures import Figure, figures, values_in
from research_agent.grounding.names import capitalised_runs
from research_agent.grounding.units import CURRENCIES

_WORD = re.compile(r"[^\W\d_]+")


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
    found = []
    for run, opens_sentence in capitalised_runs(text):
        name = _spaced(" ".join(run[opens_sentence and _spaced(" ".join(run)) not in known + rows :]))
        if name.strip() and name not in known and (name in rows or len(name.split()) > 1):
            found.append(" ".join(run))
    priced = {value for figure in figures(near) if figure.counts and figure.unit is None for value in figure.values}
    money = (figure for figure in figures(text) if figure.unit in CURRENCIES)
    return found + [f"{f.written} {f.unit}" for f in money if f.values & priced]


def _cites_a_result(cited: Sequence[Source]) -> bool:
    return any(source.is_tool_result and source.origin != CALCULATION for source in cited)


def _spaced(text: str) -> str:
    return " ".join(["", *_WORD.findall(unaccented(text)), ""])
