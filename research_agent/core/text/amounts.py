"""The one reader of figures: numbers in digits, English or Chinese, and a cell with what stands around its number."""

import functools
import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from research_agent.core.text.periods import YEAR
from research_agent.core.text.words import NOTE_MARK

CURRENCY_CODES = (
    "USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|NZD|INR|NOK|SEK|DKK|ISK|PLN|CZK|HUF|RON|BRL|RUB|UAH|KRW|HKD|SGD|TWD|NTD|MXN"
    "|ZAR|AED|SAR|QAR|KWD|ILS|TRY|THB|MYR|IDR|PHP|VND|PKR|BDT|LKR|NGN|KES|GHS|EGP|CLP|COP|ARS"
)


_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety""".split()
_SMALL_ORDINALS = """zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth thirtieth fortieth fiftieth
sixtieth seventieth eightieth ninetieth""".split()
_SMALL_VALUES = [*range(20), *range(20, 100, 10)]

CARDINALS = dict(zip(_SMALL, _SMALL_VALUES, strict=True))
ORDINALS = dict(zip(_SMALL_ORDINALS, _SMALL_VALUES, strict=True))
SCALES = {
    "dozen": 12, "hundred": 100, "thousand": 10**3, "lakh": 10**5, "million": 10**6, "crore": 10**7,
    "billion": 10**9, "trillion": 10**12,
}  # fmt: skip
# After digits only: "3bn", "5 Mio.", "2 millones".
SHORT_SCALES = {
    "k": 10**3, "m": 10**6, "mn": 10**6, "mln": 10**6, "b": 10**9, "bn": 10**9, "tn": 10**12,
    "mio": 10**6, "millionen": 10**6, "millions": 10**6, "millones": 10**6, "milhões": 10**6, "milioni": 10**6,
    "miljoen": 10**6, "млн": 10**6, "mrd": 10**9, "milliarde": 10**9, "milliarden": 10**9, "milliard": 10**9,
    "milliards": 10**9, "miliardi": 10**9, "miljard": 10**9, "млрд": 10**9,
    "mil millones": 10**9, "millón": 10**6, "milhão": 10**6, "bilhão": 10**9, "bilhões": 10**9, "milione": 10**6,
    "miliardo": 10**9, "billionen": 10**12, "billones": 10**12, "md": 10**9, "mds": 10**9, "mld": 10**9, "mil": 10**3,
    "тыс": 10**3, "миллион": 10**6, "миллиард": 10**9, "трлн": 10**12,
}  # fmt: skip
HAN_DIGITS = dict(zip("〇零一二两兩三四五六七八九", (0, 0, 1, 2, 2, 2, 3, 4, 5, 6, 7, 8, 9), strict=True))
HAN_SCALES = {
    "十": 10, "百": 100, "千": 10**3, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8, "兆": 10**12,
    "천": 10**3, "만": 10**4, "억": 10**8,
}  # fmt: skip

DIGITS = (
    r"\d{1,3}(?:,\d{2,3}){0,12},\d{3}(?!\d)(?:\.\d+)?"
    r"|\d{1,3}(?:[ '’.]\d{3})+(?!\d)(?:[.,]\d+)?"
    r"|\d+(?:\.\d+|,\d{1,2}(?![\d,]))?"
    r"|(?<![\w.])\.\d+"
)
_WHOLE = re.compile(r"\d*|(?!0)\d{1,3}(?:([., '’])\d{3}(?:\1\d{3})*|(?:,\d{2,3})+,\d{3})")  # also as in India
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


def from_digits(written: str) -> dict[str, Decimal]:
    """The value by each decimal mark that the digits can be read with: "1.200" has two, and "1.2.3" has none."""
    found = {}
    for mark in ".,":
        whole, _, part = written.partition(mark)
        if _WHOLE.fullmatch(whole) and (part.isdecimal() or (whole and not part)):
            found[mark] = Decimal(re.sub(r"\D", "", whole) + f".{part}")
    return found


def from_words(written: str) -> Decimal:
    whole, _, fraction = written.lower().partition(" point ")
    parts: list[Decimal | int] = []
    for word in re.findall("[a-z]+", whole):
        if word in SCALES:
            parts.append(SCALES[word])
        elif word != "and":
            parts.append(Decimal((CARDINALS | ORDINALS)[word]))
    value = _combine(parts)
    for place, word in enumerate(fraction.split(), 1):
        value = value * SCALES[word] if word in SCALES else value + Decimal(CARDINALS[word]).scaleb(-place)
    return value


def from_han(written: str) -> Decimal:
    """四十七, 一八七一, 三点五万, 3亿5000万."""
    written = written.replace(",", "")
    if point := re.fullmatch("(.+)[点點](.+?)([万萬亿億]*)", written):
        fraction = Decimal("0." + "".join(str(HAN_DIGITS[digit]) for digit in point[2]))
        return _combine([from_han(point[1]) + fraction, *(HAN_SCALES[scale] for scale in point[3])])
    if all(character in HAN_DIGITS for character in written):
        return Decimal("".join(str(HAN_DIGITS[digit]) for digit in written))
    tokens = re.findall(r"\d+(?:\.\d+)?|\S", written)
    return _combine([HAN_SCALES.get(token) or Decimal(HAN_DIGITS.get(token, token)) for token in tokens])


def from_roman(written: str) -> Decimal:
    values = [{"I": 1, "V": 5, "X": 10, "L": 50}[letter] for letter in written]
    return Decimal(sum(-value if value < after else value for value, after in itertools.pairwise([*values, 0])))


def _combine(parts: list[Decimal | int]) -> Decimal:
    """An int is a scale, which multiplies the smaller amounts just before it; a Decimal is an amount."""
    amounts: list[tuple[Decimal, int]] = []
    for part in parts:
        if isinstance(part, Decimal):
            amounts.append((part, 1))
            continue
        smaller = []
        while amounts and amounts[-1][1] < part:
            smaller.append(amounts.pop()[0])
        amounts.append((sum(smaller, Decimal()) * part if smaller else Decimal(part), part))
    return sum((amount for amount, _ in amounts), Decimal())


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
