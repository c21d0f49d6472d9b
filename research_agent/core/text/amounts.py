"""The one reader of a cell's number: its value, and what stands around it."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from research_agent.core.text.numerals import HAN_SCALES, SCALES, SHORT_SCALES, from_digits
from research_agent.core.text.periods import YEAR
from research_agent.core.text.scales import CURRENCY_CODES
from research_agent.core.text.words import NOTE_MARK

MAX_CHARS = 80
CURRENCY_SIGN = r"(?:[A-Z]{0,3}\$|[€£¥₹₩₽₺₪₫₴₦₱฿￥])"
CURRENCY = rf"(?:{CURRENCY_SIGN}|{CURRENCY_CODES}|(?:[kK]r|Rs|Fr|руб)\.?|zł|Kč|Ft|lei|Rp|RM|грн|[円元원])"
UNIT_SYMBOL = (
    r"(?:[%‰x×]|pp|pts?|bps?|°[CF]?|[kcmµμ]?[mg][²³]?|[mc]?[lL]|t|ha|ft|lbs?|oz|mph|km/h|m/s|[kMGT](?:Wh?|B|Hz))"
)
_MINUS = "-−–—‐‑‒－"
_MULTIPLES = SCALES | SHORT_SCALES | HAN_SCALES | {"mm": 10**6, "百万": 10**6, "千万": 10**7}
_SCALE = f"(?i:{'|'.join(sorted(_MULTIPLES, key=len, reverse=True))})"
_WORD = r"(?:[^\W\d_]|[%‰×°/])(?:[^\W\d_]|[/.²³])*"
_NOTES = re.compile(rf"(?:{NOTE_MARK.pattern}| ?[*†‡]| ?\[\w{{1,3}}\]| \([a-h]\))+$")
_AMOUNT = re.compile(
    rf"(?P<bound>[<>≤≥~≈±]?) ?(?P<outer>[{_MINUS}+( ]*)(?P<before>{CURRENCY}|R(?= ))?(?P<inner>[{_MINUS}+( ]*)"
    r"(?P<digits>\d+\.(?=$)|\d(?:[\d.,'’ ]*\d)?|[.,]\d+)(?P<exponent>[eE][-+]?\d{1,3})?(?:[.,][-–—])?[ )]*"
    rf"(?:(?P<scale>{_SCALE})(?:\.|\b|(?={CURRENCY})) ?)?"
    rf"(?:(?P<after>{CURRENCY})(?: ?(?P<late_scale>{_SCALE}))?(?!\w) ?)?"
    rf"(?P<unit>{_WORD}(?: (?![A-Z]){_WORD}){{0,2}})?[ )]*(?P<last>[-−]?)"
)


@dataclass(frozen=True, slots=True)
class Amount:
    """Each text is as the cell writes it, or empty."""

    digits: str  # with their separators
    exponent: str = ""  # "E+03"
    has_minus: bool = False
    in_brackets: bool = False  # as accounts write a minus
    currency: str = ""
    scale: str = ""  # "bn", "Mio" or 万
    unit: str = ""  # "%", "kg", or up to three words such as "people"
    bound: str = ""  # "<" or "~"
    notes: str = ""  # "*" or "[note 3]"

    def value(self, decimal_mark: str = ".") -> Decimal:
        """With its sign and scale; 15% is 15. The mark decides only digits that can be read in two ways, as 1.200."""
        readings = from_digits(self.digits)
        number = Decimal(f"{readings.get(decimal_mark, *list(readings.values())[:1]):f}{self.exponent}")
        number = number * _MULTIPLES[self.scale.casefold()] if self.scale else number
        return number.copy_negate() if self.has_minus or self.in_brackets else number

    @property
    def is_figure(self) -> bool:
        """It has no words, as "52 weeks" has, which may as well name a row or a column."""
        return not self.unit or bool(re.fullmatch(UNIT_SYMBOL, self.unit))


@functools.lru_cache(4096)
def read_amount(cell: str) -> Amount | None:
    """None unless the whole cell is one number. A date, a time, a range and a version such as 1.2.3 are not."""
    if len(cell) > MAX_CHARS or not re.search(r"\d", cell):
        return None
    text = " ".join(cell.split())
    notes = marks[0] if (marks := _NOTES.search(text)) else ""
    if not (found := _AMOUNT.fullmatch(text.removesuffix(notes))) or not from_digits(found["digits"]):
        return None
    part = found.groupdict("")
    if part["scale"] and part["late_scale"]:
        return None
    if YEAR.fullmatch(part["digits"]) and (part["late_scale"] or part["last"]):
        return None  # "2023 €m" names a column, and "2019-" is a span of years
    currency, scale, unit = part["before"] or part["after"], part["scale"] or part["late_scale"], part["unit"]
    if scale.casefold() not in _MULTIPLES or _is_a_unit(scale, currency, text[found.start("scale") - 1] == " "):
        scale, unit = "", text[found.start("scale") : found.end("unit" if unit else "scale")] if scale else unit
    signs = part["outer"] + part["inner"] + part["last"]
    return Amount(
        part["digits"],
        part["exponent"],
        has_minus=any(sign in _MINUS for sign in signs),
        in_brackets="(" in signs,
        currency=currency,
        scale=scale,
        unit=unit,
        bound=part["bound"],
        notes=notes.strip(),
    )


def decimal_mark_of(amounts: Iterable[Amount]) -> str | None:
    """The one that a column or a row uses, by those of its numbers that can be read in only one way."""
    marks = [mark for each in amounts if len(readings := from_digits(each.digits)) == 1 for mark in readings]
    return max(".,", key=marks.count) if marks else None


def _is_a_unit(scale: str, currency: str, is_apart: bool) -> bool:
    """ "$47m" and "47M" are millions, but "47m" and "47 mm" are lengths, and "300 K" is a temperature."""
    return not currency and (scale in ("m", "mm", "mil", "md") or (is_apart and scale in ("K", "B", "b")))
