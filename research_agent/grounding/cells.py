"""What a table's row lets a claim state: each cell has its table's scale and currency."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from research_agent.core.sources import Sentence
from research_agent.core.text.periods import YEAR
from research_agent.core.text.scales import scales, scales_for
from research_agent.core.text.words import NOTE_MARK
from research_agent.grounding.figures import Figure, figures, offered_by
from research_agent.grounding.matching import gives
from research_agent.grounding.units import CURRENCIES, currencies, unit_of_label

_NUMERIC = re.compile(r"(?:[A-Z]{2,3} ?)?[-−–+$€£¥( ]*\d[\d.,'’ ]*[ )%]*")
# In such a row, brackets are a minus. In another, they may mark an amount that was paid out.
_HAS_TWO_DIRECTIONS = re.compile(r"(?i)\((?:loss(?:es)?|deficit|decrease|used (?:in|for))\)")
# A caption's scale may not be meant for such a row or column.
_MAY_BE_UNSCALED = re.compile(
    r"\b(?:per|percent\w*|ratios?|rates?|margins?|number|count|headcount|employees|stores|days|years|price|eps|shares"
    r"|basic|diluted)\b|[%率每数]",
    re.IGNORECASE,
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
        return replace(self.figure, values=frozenset(v.scaleb(p) for v in self.figure.numbers for p in powers))


def cells_of(row: Sentence) -> list[Cell]:
    """Those that hold just a figure."""
    pairs = _pairs(row)
    label, found = " ".join(text for _, text in pairs if not _is_numeric(text)), []
    for column, text in ((column, text) for column, text in pairs if _is_numeric(text)):
        for figure in figures(re.sub("[()]", "", text), row.text)[:1]:
            named = unit_of_label(column)
            powers = scales(column) or scales(label) or scales_for(row.caption, f"{label} {column}")
            unit = figure.unit or (None if scales(column) else named)
            powers = powers if unit in (None, *CURRENCIES) else set()
            negatives = {-value for value in figure.numbers} if "(" in text else set()  # or an amount paid out
            is_signed = "%" in (unit, *column) or _HAS_TWO_DIRECTIONS.search(label.rpartition("›")[2])
            values = negatives if negatives and is_signed else figure.values | negatives
            is_bare = not powers or YEAR.fullmatch(text) or _MAY_BE_UNSCALED.search(f"{label} {_unscaled(column)}")
            if (
                not (unit or is_bare or "(" in label)
                and len(money := currencies(f"{row.caption} {column} {label}")) == 1
            ):
                unit = money[0]
            figure = replace(figure, values=frozenset(values), unit=unit, may_be_negative=True)
            found.append(Cell(column, figure, frozenset(powers), bool(is_bare)))
    return found


def offered_by_row(row: Sentence, context: str) -> list[Figure]:
    """`context` is the claim and its question."""
    labels = [each for _, text in _pairs(row) if not _is_numeric(text) for each in offered_by(text)]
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


def _is_numeric(text: str) -> bool:
    return bool(_NUMERIC.fullmatch(text)) and len(figures(re.sub("[()]", "", text))) == 1


def _unscaled(column: str) -> str:
    """ "Years ended June 30" heads columns of money."""
    return re.sub(r"(?i)\b(?:years|days) ended\b", "", column)
