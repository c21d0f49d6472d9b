"""What a table's row lets a claim state: each cell under its own column, with its table's scale and currency."""

import functools
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from research_agent.core.sources import Sentence
from research_agent.core.text.amounts import Amount, decimal_mark_of, read_amount
from research_agent.core.text.periods import YEAR
from research_agent.core.text.questions import years_apart
from research_agent.core.text.scales import scales, scales_for
from research_agent.core.text.words import NOTE_MARK, keywords
from research_agent.grounding.figures import Figure, figures, may_have_decimal_comma, offered_by
from research_agent.grounding.matching import Figures, essence
from research_agent.grounding.units import CURRENCIES, TEMPERATURES, currencies, last_words, unit_beside, unit_of_label
from research_agent.grounding.wording import has_unknown_words, hedge_beside, may_tell_of_a_fall, role_of

ROUNDING = Decimal("0.1")  # of a percentage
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
    may_be_negative = bool(
        amounts and (row.caption or row.page or may_tell_of_a_fall(row.text) or has_unknown_words(row.text))
    )
    label_scales, label_powers = scales(label), scales_for(row.caption, label)
    label_is_bare, label_money = _MAY_BE_UNSCALED.search(label), currencies(f"{row.caption} {label}")
    has_two_directions, has_brackets = _HAS_TWO_DIRECTIONS.search(label.rpartition("›")[2]), "(" in label
    found = []
    for column, text, amount in amounts:
        own_scales = scales(column) or scales(last_words(column, 1)) or scales(last_words(column, 2))
        powers = own_scales or label_scales or label_powers | scales_for(row.caption, column)
        unit = unit_beside(amount.currency, amount.unit or amount.currency)
        unit = unit or (None if own_scales else unit_of_label(column))
        powers = powers if unit in (None, *CURRENCIES) and not amount.scale else set()
        is_bare = not powers or YEAR.fullmatch(text) or label_is_bare or _MAY_BE_UNSCALED.search(_unscaled(column))
        if not (unit or amount.currency or is_bare or has_brackets):
            money = {*label_money, *currencies(column)}
            unit = money.pop() if len(money) == 1 else None
        marks = ".," if has_commas or may_have_decimal_comma(text, row.text) else "."
        values: set[Decimal | str] = {amount.value(mark) for mark in marks}
        is_signed = "%" in (unit, *column) or has_two_directions
        if amount.in_brackets and not (is_signed or amount.has_minus):
            values |= {-amount.value(mark) for mark in marks}
        if re.fullmatch(r"\d+\.\d+0", text):  # it may be a version
            values.add(text)
        written, hedge = amount.digits + amount.exponent + amount.scale, hedge_beside(amount.bound, "")
        is_unsigned = (may_be_negative or bool(powers)) and unit not in TEMPERATURES
        role = "amount" if unit or (powers and not is_bare) else role_of(written, f"{column.replace('_', ' ')}: ", "")
        figure = Figure(written, frozenset(values), unit, hedge=hedge, may_be_negative=is_unsigned, role=role)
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
    cells = cells_of(row)
    return [*(cell.readings(stated) for cell in (*cells, *amounts, *_in_points(cells))), *labels, *headers]


def _in_points(cells: Sequence[Cell]) -> Iterator[Cell]:
    """Accounts write a change in a margin as a percentage: 19.1, 20.8 and (1.7)%."""
    for before, after, change in zip(cells, cells[1:], cells[2:], strict=False):
        steps = (abs(one - two) for one in before.figure.numbers for two in after.figure.numbers)
        gaps = (abs(step - abs(number)) for step in steps for number in change.figure.numbers)
        if change.figure.unit == "%" and any(gap <= ROUNDING for gap in gaps):
            yield replace(change, figure=replace(change.figure, unit="pp"))


@functools.lru_cache(8)  # a claim is asked once for each row that it cites
def scales_named(text: str) -> set[int]:
    """Also where words go on after it, as in "in millions and to two decimals"."""
    return scales(re.sub(r"(?i)\b(?:in|of) (?:[A-Z$€£]{1,3} )?(thousand|million|billion)s\b", r"(in \1s)", text))


def scale_fault(claimed: Sequence[Figure], rows: Sequence[Sentence]) -> str | None:
    """Names the scale, if a figure that was refused is a cell without it."""
    powers = {cell.figure: max(cell.powers) for row in reversed(rows) for cell in cells_of(row) if cell.powers}
    scaled = Figures([*powers])
    cell = next((cell for figure in claimed for cell in scaled.giving(figure)), None)
    return f"the table's figures are in units of {Decimal(10) ** powers[cell]:,}, so say that" if cell else None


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


class Columns:
    """The cited rows' cells by their figures, to say which of a text's figures stand under another column."""

    def __init__(self, rows: Sequence[Sentence], context: str, others: Sequence[Figure]) -> None:
        """`context` may name a scale, and `others` are the figures from outside the rows."""
        self._rows = [cells_of(row) + worded_cells_of(row) for row in rows if row.columns]
        self._places: dict[Figure, list[tuple[int, str]]] = defaultdict(list)
        for at, row in enumerate(self._rows):
            for cell in row:
                self._places[essence(cell.readings(scales_named(context)))].append((at, cell.column))
        self._cells, self._elsewhere = Figures([*self._places]), Figures(others)
        self._under = functools.cache(self._columns_by_row)

    def _columns_by_row(self, figure: Figure) -> dict[int, list[str]]:
        found = defaultdict(list)
        for at, column in sorted(place for cell in self._cells.giving(figure) for place in self._places[cell]):
            found[at].append(column)
        return found

    def faults(self, text: str) -> list[str]:
        claimed, positions = figures(text), defaultdict[Figure, list[int]](list)
        for position, figure in enumerate(claimed):
            positions[essence(figure)].append(position)
        years = {position for position, each in enumerate(claimed) if YEAR.fullmatch(each.written)}
        said = set[str]() if _ANOTHER_PERIOD.search(text) else _words(text)  # "a year earlier" names no column
        is_fiscal, is_in_turn = bool(_FISCAL.search(text)), "respectively" in text

        @functools.cache
        def years_given(told: frozenset[Figure]) -> dict[int, str]:
            return _years_given(claimed, {each for key in told for each in positions[key]}, years, is_in_turn)

        @functools.cache
        def reading(at: int) -> tuple["_Naming", dict[int, str]]:
            told = frozenset(key for key in in_rows if at in in_rows[key])
            used = [column for key in told for column in in_rows[key][at]]
            is_alone = len(used) == 1 and all(len(positions[key]) == 1 for key in told)
            return _Naming([cell.column for cell in self._rows[at]], said, used, is_alone, is_fiscal), years_given(told)

        def found(position: int, key: Figure) -> Iterator[str | None]:
            for at, columns in in_rows[key].items():
                naming, dated = reading(at)
                yield naming.fault(key, columns, dated.get(position), bool(_COMPARED.search(claimed[position].before)))

        in_rows, faults = {key: under for key in positions if (under := self._under(key))}, []
        for key in in_rows:
            for position in (each for each in positions[key] if each not in years):
                if all(found(position, key)) and not self._elsewhere.support(claimed[position]):
                    faults.append(next(found(position, key)) or "")
        return list(dict.fromkeys(faults))


def _years_given(claimed: Sequence[Figure], told: set[int], years: set[int], respectively: bool) -> dict[int, str]:
    """The year of each figure that a row gives, by their positions, where the order of the words leaves no doubt."""
    in_turn, order = {}, ""
    if len(years) - len(years & told) == len(told):
        order = "".join("f" if each in told else "y" for each in sorted(years | told))
        in_turn = {each: claimed[year].written for each, year in zip(sorted(told), sorted(years - told), strict=True)}
    if respectively:
        return in_turn if re.fullmatch("f+y+|y+f+", order) else {}
    dated = {each: found[1] for each in told if (found := _DATED.match(claimed[each].after))}
    return dated or (in_turn if re.fullmatch("(?:yf){2,}", order) else {})


class _Naming:
    """Which of a row's columns a text names. It has the words `said`, and gives the figures of the `used` columns."""

    def __init__(
        self, columns: list[str], said: set[str], used: Collection[str], is_alone: bool, is_fiscal: bool
    ) -> None:
        self._said, self._is_alone, self._is_fiscal = said, is_alone, is_fiscal
        self._of_year = {year: column for column in reversed(columns) for year in YEAR.findall(column)}
        users = defaultdict[str, set[str]](set)
        for column in used:
            for word in _words(column) & said:
                users[word].add(column)
        # In "5,308 in 2023, down from 5,853", the year is the first figure's.
        self._spare = defaultdict[str, list[tuple[str, set[str]]]](list)
        for column, words in ((column, _words(column)) for column in dict.fromkeys(columns)):
            named = words & said
            if named and column not in users[min(named)] and not set.intersection(*(users[word] for word in named)):
                for word in ("", *named):
                    self._spare[word].append((column, words))
        self._faults: dict[tuple[Figure, str | None, bool], str | None] = {}

    def fault(self, figure: Figure, columns: list[str], year: str | None, is_compared: bool) -> str | None:
        """If the text names another column than each of those that the figure stands under."""
        if (key := (figure, year, is_compared)) not in self._faults:
            is_wrong = all(self._other(column, year, is_compared) for column in columns)
            named = is_wrong and self._other(columns[0], year, is_compared)
            self._faults[key] = f'{figure.written} stands under "{columns[0]}", not "{named}"' if named else None
        return self._faults[key]

    def _other(self, column: str, year: str | None, is_compared: bool) -> str | None:
        """The column of the figure's year, or else one that the text names more fully and gives no figure of."""
        own, said, has_year = _words(column), self._said, bool(YEAR.search(column))
        if self._is_fiscal and _MAY_BE_ANOTHER_FISCAL_YEAR.search(column):
            return None
        if year and has_year and year not in column and year in self._of_year:
            return self._of_year[year]
        rivals = min((self._spare[word] for word in ("", *own & said)), key=len)
        for other, words in () if is_compared else rivals:
            # Of unlike columns, one may be named in other words, and the other in passing.
            is_sure = has_year or own & words or (own and words <= said and self._is_alone)
            if is_sure and has_year == bool(YEAR.search(other)) and own & said < words & said:
                return other
        return None


def _words(text: str) -> set[str]:
    return set(keywords(years_apart(text)))
