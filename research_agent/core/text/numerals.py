"""The value of a number, however it is written: digits, English words or Chinese characters."""

import re
from decimal import Decimal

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
    r"\d{1,3}(?:,\d{2,3})*,\d{3}(?!\d)(?:\.\d+)?"
    r"|\d{1,3}(?:[ '’.]\d{3})+(?!\d)(?:[.,]\d+)?"
    r"|\d+(?:\.\d+|,\d{1,2}(?![\d,]))?"
    r"|(?<![\w.])\.\d+"
)
_WHOLE = re.compile(r"\d*|(?!0)\d{1,3}(?:([., '’])\d{3}(?:\1\d{3})*|(?:,\d{2,3})+,\d{3})")  # also as in India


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
    return Decimal(
        sum(-value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=True))
    )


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
