"""What a table's row lets a claim state: each cell under its own column, with its table's scale and currency."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from research_agent.core.sources import Sentence
from research_agent.core.text.amounts import Amount, decimal_mark_of, read_amount
from research_agent.core.text.periods import YEAR
from research_agent.core.text.questions import years_apart
from research_agent.core.text.scales import scales, scales_for
from research_agent.core.text.words import NOTE_MARK, keywords
from research_agent.grounding.figures import (
    Figure,
    figures,
    hedge_beside,
    may_have_decimal_comma,
    may_tell_of_a_fall,
    offered_by,
)
from research_agent.grounding.matching import Figures, gives
from research_agent.grounding.units import CURRENCIES, currencies, last_words, unit_beside, unit_of_label

# In such a row, brackets are a minus. In another, they may mark an amount that was paid out.
_HAS_TWO_DIRECTIONS = re.compile(r"(?i)\((?:loss(?:es)?|deficit|decrease|used (?:in|for))\)")
# A caption's scale may not be meant for such a row or column.
_MAY_BE_UNSCALED = re.compile(
    r"\b(?:per|percent\w*|ratios?|rates?|margins?|number|count|headcount|employees|stores|days|years|price|eps|shares"
    r"|basic|diluted)\b|[%率每数]",
    re.IGNORECASE,
)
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


@dataclass(frozen=True)
class Cell:
    column: str
    figure: Figure  # as it is written
    powers: frozenset[int]  # of ten, by its table's scale
    may_be_unscaled: bool

    def readings(self, stated_scales: set[int]) -> Figure:
        """The bare figure counts where the claim or its question says "in millions" itself."""
        powers = {*self.powers, *([0] if self.may_be_unscaled or self.powers & stated_scales else [])}
        scaled = {value.scaleb(power) for value in self.figure.numbers for power in powers}
        return replace(self.figure, values=self.figure.values - self.figure.numbers | scaled)


def cells_of(row: Sentence) -> list[Cell]:
    """Those that hold just a figure."""
    pairs = _pairs(row)
    amounts = [(column, text, amount) for column, text in pairs if (amount := _plain_amount(text))]
    label = " ".join(text for _, text in pairs if not _plain_amount(text))
    has_commas = decimal_mark_of(amount for _, _, amount in amounts) == ","
    # Accounts leave the sign of a cost to its label, in words of their own.
    may_be_negative = bool(amounts and (row.caption or row.page or may_tell_of_a_fall(row.text)))
    found = []
    for column, text, amount in amounts:
        own_scales = scales(column) or scales(last_words(column, 1)) or scales(last_words(column, 2))
        powers = own_scales or scales(label) or scales_for(row.caption, f"{label} {column}")
        unit = unit_beside(amount.currency, amount.unit or amount.currency)
        unit = unit or (None if own_scales else unit_of_label(column))
        powers = powers if unit in (None, *CURRENCIES) and not amount.scale else set()
        is_bare = not powers or YEAR.fullmatch(text) or _MAY_BE_UNSCALED.search(f"{label} {_unscaled(column)}")
        if not (unit or amount.currency or is_bare or "(" in label):
            money = currencies(f"{row.caption} {column} {label}")
            unit = money[0] if len(money) == 1 else None
        marks = ".," if has_commas or may_have_decimal_comma(text, row.text) else "."
        values: set[Decimal | str] = {amount.value(mark) for mark in marks}
        is_signed = "%" in (unit, *column) or _HAS_TWO_DIRECTIONS.search(label.rpartition("›")[2])
        if amount.in_brackets and not (is_signed or amount.has_minus):
            values |= {-amount.value(mark) for mark in marks}
        if re.fullmatch(r"\d+\.\d+0", text):  # it may be a version
            values.add(text)
        written, hedge = amount.digits + amount.exponent + amount.scale, hedge_beside(amount.bound, "")
        figure = Figure(written, frozenset(values), unit, hedge=hedge, may_be_negative=may_be_negative or bool(powers))
        found.append(Cell(column, figure, frozenset(powers), bool(is_bare)))
    return found


def worded_cells_of(row: Sentence) -> list[Cell]:
    """The other figures that are a column's own: one with a unit, and any under a year. A row's label has none."""
    return [
        Cell(column, figure, frozenset(), True)
        for at, (column, text) in enumerate(_pairs(row))
        if not _plain_amount(text)
        if (at and read_amount(text)) or (YEAR.search(column) and not re.search(rf"\b{YEAR.pattern}\b", text))
        for figure in figures(text, row.text)
        if figure.numbers and not figure.loose
    ]


def offered_by_row(row: Sentence, context: str) -> list[Figure]:
    """`context` is the claim and its question."""
    labels = [each for _, text in _pairs(row) if not _plain_amount(text) for each in offered_by(text)]
    stated, powers = scales_named(context), frozenset(scales(row.caption))
    # As in "Receivables, net of allowances of $23".
    amounts = [
        Cell("", each, powers, False) for each in labels if each.unit in CURRENCIES and each.written[-1:].isdigit()
    ]
    headers = (each for text in (row.caption, *row.columns) for each in offered_by(text))
    return [*(cell.readings(stated) for cell in (*cells_of(row), *amounts)), *labels, *headers]


def scales_named(text: str) -> set[int]:
    """Also where words go on after it, as in "in millions and to two decimals"."""
    return scales(re.sub(r"(?i)\b(?:in|of) (?:[A-Z$€£]{1,3} )?(thousand|million|billion)s\b", r"(in \1s)", text))


def scale_fault(claimed: Sequence[Figure], rows: Sequence[Sentence]) -> str | None:
    """Names the scale, if a figure that was refused is a cell without it."""
    for row in rows:
        for cell in cells_of(row):
            if cell.powers and any(gives(cell.figure, figure) for figure in claimed):
                return f"the table's figures are in units of {Decimal(10) ** max(cell.powers):,}, so say that"
    return None


def _pairs(row: Sentence) -> list[tuple[str, str]]:
    pairs = zip(row.columns, row.cells, strict=False) if row.columns else (("", each) for each in row.text.split("; "))
    return [(column, NOTE_MARK.sub("", text)) for column, text in pairs]


def _plain_amount(text: str) -> Amount | None:
    """One with another unit is read as prose is, and so is "3M", which may be a name."""
    amount = read_amount(text)
    is_plain = amount and amount.unit in ("", "%") and (amount.currency or len(amount.scale) != 1)
    return amount if is_plain else None


def _unscaled(column: str) -> str:
    """ "Years ended June 30" heads columns of money, and "Employees (thousands)" has the scale that it names."""
    if re.search(r"\([^(),]*\)$", column) and scales(column) and "except" not in column.lower():
        return ""
    return re.sub(r"(?i)\b(?:years|days) ended\b", "", column)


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
