"""Knows a row of units under a header, such as `,people,USD millions`, from a row of data."""

import re
from collections.abc import Sequence

from research_agent.core.text.amounts import CURRENCY, UNIT_SYMBOL, read_amount, states_scale
from research_agent.core.text.periods import YEAR

MAX_UNIT_CHARS = 40
SAMPLE_ROWS = 20
_LABEL = re.compile(
    r"(?i)(?:units?(?: of measure(?:ment)?)?|uom|currency|einheit(?:en)?|unités?|unidad(?:es?)?|unità|eenheid|enhet"
    r"|单位|單位|単位|단위|ед\. изм\.):?"
)
_NOTHING = re.compile(r"(?i)[-–— ]*|none|n/a")
_BRACKETED = re.compile(r"\(\D.*\)|\[\D.*\]")
_UNIT_WORD = (
    r"(?i:people|persons?|heads?|headcount|employees|FTEs?|count|number|no\.|units?|pieces|pcs|items|per ?cent|index"
    r"|years?|months?|weeks?|days?|hours?|minutes?|min|seconds?|m?s|h|(?:kilo|centi|milli)?(?:met(?:er|re)|gram|lit(?:er|re))s?"
    r"|tonnes?|tons?|miles|feet|inches|acres|hectares|barrels|dollars|euros?|pounds|yen|k?m[23]|[kMh]?Pa|bar|ppm|[kmM]?[VAWJNK])"
)
_UNIT = re.compile(rf"(?:in )?(?:{CURRENCY}|{UNIT_SYMBOL}|{_UNIT_WORD})(?: ?/.+| (?:per|of) .+)?")
_PERIOD = re.compile(
    r"(?i)[\W\d_]+|(?<![^\W\d])(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|(?:sept?|nov|dec)(?:ember)?|oct(?:ober)?|[qh]|fy|fiscal|years?|quarters?|months?|weeks?|end(?:ed|ing)?|as|at|of"
    r"|for|the|first|second|third|fourth|three|six|nine|twelve)(?![^\W\d])"
)


def sharing_a_scale(names: Sequence[str], at: int) -> list[int]:
    """The columns that a scale under this one is for: those that differ from it only in their period, or all of them
    if its name is only a period."""
    measures = [_PERIOD.sub("", name).casefold() for name in names]
    is_by_year = len({tuple(YEAR.findall(name)) for name in names} - {()}) == len(names)
    return [other for other, each in enumerate(measures) if is_by_year or not measures[at] or each == measures[at]]


def is_row_of_units(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """It has a known unit over a column of figures. A row with a number, or a name of its own, is data."""
    is_labelled = bool(row and _LABEL.fullmatch(row[0]))
    said = {at: text for at, text in enumerate(row) if not (_NOTHING.fullmatch(text) or (is_labelled and not at))}
    if any(len(text) > MAX_UNIT_CHARS or (read_amount(text) and not states_scale(text)) for text in said.values()):
        return False
    units = {at: text for at, text in said.items() if _holds_figures(at, below[:SAMPLE_ROWS])}
    known = sum(bool(_UNIT.fullmatch(text)) or _is_set_as_a_unit(text) for text in units.values())
    if all(_is_set_as_a_unit(text) for at, text in said.items() if at not in units):
        return bool(known or (units and is_labelled))
    return 0 not in said and known + is_labelled > 1  # it also describes a column of words, as "yyyy-mm-dd" does


def as_header_row(units: Sequence[str]) -> list[str]:
    """Each in brackets, as a column's name would give it."""
    said = ["" if _NOTHING.fullmatch(text) or _LABEL.fullmatch(text) else text for text in units[:1]]
    said += ["" if _NOTHING.fullmatch(text) else text for text in units[1:]]
    return [f"({text})" if text and not text.endswith((")", "]")) else text for text in said]


def _is_set_as_a_unit(text: str) -> bool:
    return bool(_BRACKETED.fullmatch(text)) or states_scale(text)


def _holds_figures(column: int, rows: Sequence[Sequence[str]]) -> bool:
    cells = [row[column] for row in rows if column < len(row) and not _NOTHING.fullmatch(row[column])]
    return 2 * sum(read_amount(cell) is not None for cell in cells) > len(cells)
