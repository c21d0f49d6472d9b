"""Finds the figures that a text gives under the name of another column of their row."""

import re
from collections.abc import Sequence

from research_agent.core.sources import Sentence
from research_agent.core.text.periods import YEAR
from research_agent.core.text.sought import years_apart
from research_agent.core.text.words import keywords
from research_agent.grounding.cells import Cell, cells_of, scales_named, worded_cells_of
from research_agent.grounding.figures import Figure, figures
from research_agent.grounding.matching import Figures, gives

_DATED = re.compile(
    r"(?:(?! and| but| wh)[^\d,;.]){0,12}?(?:\b(?:in|for|at|during) (?:fiscal (?:year )?)?| \()"
    rf"({YEAR.pattern})\b(?!:)"
)
_FISCAL = re.compile(r"(?i)\bfiscal\b|\bFY")
_MAY_BE_ANOTHER_FISCAL_YEAR = re.compile(r"(?i)\b(?:three|six|nine) months|weeks|quarter ended|january|february")
_COMPARED = re.compile(r"\b(?:from|than|versus|vs\.?|against|compared (?:to|with)) [^\d\s]{0,3}$")
_ANOTHER_PERIOD = re.compile(
    r"(?i)\b(?:year|quarter|month)s? (?:before|after|earlier|later|ago)\b"
    r"|\b(?:prior|previous|preceding|following|next)[ -](?:fiscal )?(?:year|quarter|month)|[前上]一?年"
)


def column_faults(text: str, context: str, rows: Sequence[Sentence], others: Sequence[Figure]) -> list[str]:
    """`context` may name a scale, and `others` are the figures from outside the rows."""
    claimed, stated, elsewhere = figures(text), scales_named(context), Figures(others)
    is_fiscal = _FISCAL.search(text)
    said = set[str]() if _ANOTHER_PERIOD.search(text) else _words(text)  # "a year earlier" names no column
    faults: dict[Figure, list[str | None]] = {}
    for row in (cells_of(row) + worded_cells_of(row) for row in rows if row.columns):
        readings = [(cell, cell.readings(stated)) for cell in row]
        told = [(cell, figure) for cell, reading in readings for figure in claimed if gives(reading, figure)]
        used = [_words(column) for column in {cell.column for cell, _ in told}]
        years = _years_given(claimed, {figure for _, figure in told}, text)
        for cell, figure in told:
            named = None
            if not (is_fiscal and _MAY_BE_ANOTHER_FISCAL_YEAR.search(cell.column)):
                named = _of_another_year(cell, years.get(figure), row)
                if not named and not _COMPARED.search(figure.before):
                    named = _better_named(cell, row, said, used, is_alone=len(told) == 1)
            faults.setdefault(figure, []).append(
                named and f'{figure.written} stands under "{cell.column}", not "{named}"'
            )
    return [
        found[0] or ""
        for figure, found in faults.items()
        if all(found) and not YEAR.fullmatch(figure.written) and not elsewhere.support(figure)
    ]


def _years_given(claimed: Sequence[Figure], told: set[Figure], text: str) -> dict[Figure, str]:
    """The year of each figure, where the order of the words leaves no doubt."""
    years = [each for each in claimed if YEAR.fullmatch(each.written) and each not in told]
    order = "".join("f" if each in told else "y" for each in claimed if each in told or YEAR.fullmatch(each.written))
    in_turn = dict(zip((each for each in claimed if each in told), (year.written for year in years), strict=False))
    if "respectively" in text:
        return in_turn if len(years) == len(told) and re.fullmatch("f+y+|y+f+", order) else {}
    dated = {each: found[1] for each in told if (found := _DATED.match(each.after))}
    return dated or (in_turn if re.fullmatch("(?:yf){2,}", order) else {})


def _of_another_year(cell: Cell, year: str | None, row: list[Cell]) -> str | None:
    if not year or year in cell.column or not YEAR.search(cell.column):
        return None
    return next((other.column for other in row if year in other.column), None)


def _better_named(cell: Cell, row: list[Cell], said: set[str], used: list[set[str]], is_alone: bool) -> str | None:
    """A column that the text names more fully, and gives no figure of. `used` has the words of those it does."""
    own, has_year = _words(cell.column), bool(YEAR.search(cell.column))
    for other in (other for other in row if has_year == bool(YEAR.search(other.column))):
        words = _words(other.column)
        # Of unlike columns, one may be named in other words, and the other in passing.
        is_sure = has_year or own & words or (own and words <= said and is_alone)
        # In "5,308 in 2023, down from 5,853", the year is the first figure's.
        if is_sure and own & said < words & said and not any(words & said <= each for each in used):
            return other.column
    return None


def _words(text: str) -> set[str]:
    return set(keywords(years_apart(text)))
