"""The one reader of figures: the scale that a caption gives them, such as "in millions"; numbers in digits, English
or Chinese; a cell with what stands around its number; and whole dates.
"""

import contextlib
import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from research_agent.core.text.periods import YEAR
from research_agent.core.text.words import NOTE_MARK, unaccented

CURRENCY_CODES = (
    "USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|NZD|INR|NOK|SEK|DKK|ISK|PLN|CZK|HUF|RON|BRL|RUB|UAH|KRW|HKD|SGD|TWD|NTD|MXN"
    "|ZAR|AED|SAR|QAR|KWD|ILS|TRY|THB|MYR|IDR|PHP|VND|PKR|BDT|LKR|NGN|KES|GHS|EGP|CLP|COP|ARS"
)
_SCALE_WORDS = {
    3: r"thousands?|tausend|tsd|milliers|miles(?= de)|migliaia|milhares|tusen|duizenden|тыс\w*",
    5: r"lakhs?|lacs",
    6: r"millions?|(?-i:mn|MM)|mio|mln|millionen|millones|milioni|milhões|millioner|miljoner|miljoenen|млн",
    7: r"crores?",
    9: r"billions?|bn|mrd|milliarden|milliards|miliardi|milliarder|miljarder|млрд",
    12: r"trillions?",
}
_SIGNS = {6: "百[万萬]|백만", 9: "十[亿億]|십억", 3: "[千천]", 4: "[万萬]", 8: "[亿億억]"}
_LETTERS = {3: "k", 6: "m[mn]?|mil", 9: "b"}  # these are a scale only beside a currency
_PREFIXES = {3: "[kKT]", 6: "[mM]"}  # as in kEUR and MSEK


def _powers(powers: dict[int, str]) -> str:
    return "(?:{})".format("|".join(f"(?P<p{power}>{words})" for power, words in powers.items()))


_POWER = rf"{_powers(_SCALE_WORDS)}\b\.?"
_CODE = rf"(?-i:{CURRENCY_CODES}|RM|Rs\.?|Rp|kr\.?)"
_MONEY = rf"(?:[$€£¥₹₩]|\b{_CODE})"
_UNIT = (
    r"(?:dollars?|euros?|pounds?|sterling|yen|yuan|renminbi|francs?|franken|crowns?|kron[eo]r|rupees?|pesos?|reais|won"
    rf"|rand|руб\w*|shares|units|tonnes|tons|barrels|persons|{_CODE}|[A-Z]*[$€£¥₹₩])"
)
_IN = r"(?<!resulted )(?<!resulting )(?<!result )\b(?:in|en|em|i|в) "
_OF = r"(?:(?:of|de|di|av) |d['’])"
_END = r"(?= ?(?:$|[.,;:)）\]—–]|(?:except|unless|and|with)\b)| (?-i:[A-Z(]))"  # a title or a sentence may follow
_SCALE_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"(?:{_IN}|[(（\[:：,] ?|^){_POWER}(?: {_OF}?(?:[\w.]+ ){{0,2}}?{_UNIT})?{_END}",
        rf"(?:{_IN}|[(\[]){_POWER} {_OF}?[\w. ]{{1,30}}(?=[)\]])",
        rf"(?:{_IN}){_POWER} {_OF}\w+(?=:?$)",
        rf"\b(?:are|expressed|stated|presented|shown|given|figures|amounts) {_IN}{_POWER}",
        rf"(?:{_MONEY}|\b(?:US )?(?:dollars?|euros?)) ?['’]?{_POWER}",
        rf"{_MONEY} ?['’]?{_powers(_LETTERS)}\b(?![&.-]\w)",
        rf"(?<![\d\w])(?<!\d )(?-i:{_powers(_PREFIXES)})(?:€|(?-i:USD|EUR|GBP|CHF|NOK|SEK|DKK|kr)\b)(?! ?\d{{1,3}}\b)",
        rf"(?:{_MONEY} ?['’‘]?|(?:{_IN}|[(\[]|^)['’‘]?|(?<!\d)['’‘])(?P<p3>000)(?:['’]?s)?\b(?![.,-]?\d)",
        rf"(?:(?:{_IN}|\()(?:{_CODE} ?|[x×] ?)|{_IN}[$€£]?)(?P<p3>1[,. ]?000)(?=\)|$)|\b1,?(?P<q3>000)['’]?s\b",
        rf"(?:[(（:：,，] ?|人民币|^){_powers(_SIGNS)} ?(?=[)）元円美港股人吨원]|$)",
    )
]
_MAY_NAME = re.compile("|".join([*_SCALE_WORDS.values(), *_SIGNS.values(), "000", _MONEY, _CODE]), re.IGNORECASE)
_SHARES = re.compile(r"(?i)\b(?<!per )(?<!per-)shares?\b(?! of\b)|股")
_COUNTS_SHARES = re.compile(r"(?i)\b(?:shares|basic|diluted?|dilutive|number|options|units|awards)\b|股")


def scales(text: str) -> set[int]:
    """The powers of ten that it names. "In millions, except shares in thousands" names two."""
    return {power for _, power in _scales_found(text)}


def states_scale(text: str) -> bool:
    return bool(_scales_found(text))


def scales_for(caption: str, label: str) -> set[int]:
    """Of a caption's two scales, one that is said of shares holds only for a row or column that counts them."""
    found, general, start = _scales_found(caption), set(), 0
    for end, power in found:
        if not _SHARES.search(caption, start, end):
            general.add(power)
        start = end
    return general if general and not _COUNTS_SHARES.search(label) else {power for _, power in found}


def scale_words(text: str, limit: int) -> str:
    """The last sentence that states a scale. Of one that is longer than `limit`, the words around the scale."""
    for sentence in reversed(re.split(r"(?<=[a-z)]{2}[a-z)]\.) (?=[A-Z(])", text)):
        if not (found := _scales_found(sentence)):
            continue
        if len(sentence) <= limit:
            return sentence
        brackets = [each for each in re.findall(r"\([^()]*\)", sentence) if len(each) <= limit and states_scale(each)]
        return brackets[-1] if brackets else "…" + sentence[: found[-1][0]][1 - limit // 3 :].partition(" ")[2]
    return ""


def _scales_found(text: str) -> list[tuple[int, int]]:
    """Where each ends, and its power of ten."""
    matches = (each for form in _SCALE_FORMS for each in form.finditer(text)) if _MAY_NAME.search(text) else ()
    by_start = {each.start(name): (each.end(), int(name[1:])) for each in matches if (name := each.lastgroup)}
    return sorted(by_start.values())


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


MONTHS = "January February March April May June July August September October November December".split()
LANGUAGES = 40  # the most used of dateparser's; a month's name in two of them has its meaning in the first
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?", r"(?P<month>[^\W\d_]{3,12})\.?", r"(?P<year>\d{4})"
_DATE_FORMS = [
    re.compile(rf"(?<![\d.]){form}(?!\d)")
    for form in (
        rf"{_YEAR} ?[-/.年] ?(?P<month>\d\d?) ?[-/.月] ?(?P<day>\d\d?)",
        rf"{_DAY}[ -](?:of |de )?{_MONTH},?[ -](?:de )?{_YEAR}",
        rf"\b{_MONTH} {_DAY},? {_YEAR}",
        rf"(?P<day>\d\d?)[-/.] ?(?P<month>\d\d?)[-/.] ?{_YEAR}",
        rf"(?P<month>\d\d?)[-/](?P<day>\d\d?)[-/]{_YEAR}",
    )
]


def dates_in(text: str) -> set[date]:
    """One such as 03/04/2020 gives both of its readings."""
    return set(_dates(unaccented(text)))


def _dates(text: str) -> Iterator[date]:
    for found in (found for form in _DATE_FORMS for found in form.finditer(text)):
        month = found["month"]
        with contextlib.suppress(ValueError, KeyError):
            yield date(int(found["year"]), int(month) if month.isdecimal() else _months()[month], int(found["day"]))


@functools.cache
def _months() -> dict[str, int]:
    """By name, from dateparser. Its own search would take most of a second over a word that is no month."""
    from dateparser.data import language_order  # type: ignore[import-untyped]
    from dateparser.languages.loader import default_loader  # type: ignore[import-untyped]

    return {
        unaccented(name).rstrip("."): number
        for code in reversed(language_order[:LANGUAGES])
        for number, month in enumerate(MONTHS, 1)
        for name in default_loader.get_locale(code).info[month.lower()]
    }
