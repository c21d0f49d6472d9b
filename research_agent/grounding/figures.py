"""Finds the figures and dates in a text, with what its words say about each."""

import functools
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal

from research_agent.core.text import amounts
from research_agent.core.text.amounts import CARDINALS, HAN_DIGITS, HAN_SCALES, ORDINALS, SCALES, SHORT_SCALES
from research_agent.core.text.dates import MONTHS
from research_agent.core.text.language import CJK, language
from research_agent.core.text.questions import years_apart
from research_agent.core.text.scales import scales
from research_agent.core.text.words import NOTE_MARK
from research_agent.grounding import wording
from research_agent.grounding.units import CURRENCIES, TEMPERATURES, period_beside, unit_beside, unit_of_range

Value = Decimal | str  # a string is a month or a version

MONTH = "|".join(dict.fromkeys([*MONTHS, "Sept", *(month[:3] for month in MONTHS)]))
COUNT = "count"  # as a unit: it supports only a figure that has none
# Words that a claim may fairly turn into a figure.
_IMPLIED: dict[str, list[tuple[str, str | None]]] = {
    "a an single once 首": [("1", COUNT)],
    "both twice pair double doubled twin 双": [("2", COUNT)],
    "triple tripled": [("3", COUNT)],
    "half 半": [("0.5", None), ("50", "%")],
    "quarter": [("0.25", None), ("25", "%")],
    "decade": [("10", "year")],
    "century": [("100", "year")],
    "noon": [("12", "pm")],
}
_FOREIGN_SMALL = (
    "zwei drei vier fünf sechs sieben acht neun zehn elf zwölf",
    "deux trois quatre cinq six sept huit neuf dix onze douze",
    "dos tres cuatro cinco seis siete ocho nueve diez once doce",
)
_MEASURE = re.compile(
    "[个個位名人米年月日号號岁歲次座家种種条條层層届屆倍天件部本张張场場台辆艘项項所只世周秒公英吨噸小分点時时つ]|元(?![组素])"
)
_NOT_A_COUNT = re.compile(
    "十分(?![之钟鐘])|万一|千万[不别要]|一一|一两|百分(?=[之比点])|(?<=[这這])[两兩]|[两兩](?=[^，。]{0,8}[都均者])"
)

_HAN_DIGIT, _HAN_SCALE = f"[{''.join(HAN_DIGITS)}]", f"[{''.join(HAN_SCALES)}]"
_SCALE = "|".join(SCALES)
_SHORT_SCALE = "|".join(sorted(SHORT_SCALES, key=len, reverse=True))
_ONES = "|".join([*list(CARDINALS)[1:10], *list(ORDINALS)[1:10]])
_TENS = "|".join(list(CARDINALS)[20:])
_UNDER_100 = rf"(?:(?:{_TENS})[ -](?:{_ONES})|{'|'.join([*CARDINALS, *ORDINALS])})\b"
_NOT_A_PREFIX = "(?![千兆](?:[米克瓦赫帕焦]|字[节節]))"  # there 千 is kilo- and 兆 mega-
_MIXED_SCALE = rf" ?(?:{_NOT_A_PREFIX}{_HAN_SCALE})+"
_MINUS = re.compile(
    r"(?:(?:^|[\s(\[=:;|~≈<>≤≥$€£¥₹为為是温溫率达達约約至到は“‘]|(?<!\w)[\"']|(?<!\+)/)[-–]"
    r"|(?i:\bminus|\bминус|\b(?:was|is|of|to) negative) |零下|[负負]|マイナス|영하 ?)(?:[A-Z]{0,2}[$€£¥₹]|[A-Z]{3} ?)?$"
)
_BELOW_ZERO = re.compile(r" ?(?:° ?[CF]?|degrees?(?: [CF]\w*)?|Grad)? (?:below (?:zero|0\b)|unter [nN]ull)")
_AFTER_A_FIGURE = re.compile(r"\d [-–][$€£]?$")  # a range or a subtraction
_ENDS_IN_ZERO = re.compile(r"^\d+\.\d+0$")
_CONTINENTAL_MONEY = re.compile(r"\d\.\d{3}\s(?:€|kr\b|zł|Kč|Ft\b)|(?:R\$|\bkr\.?|\bRp)\s?\d+\.\d{3}\b")
_FIGURE = re.compile(
    r"(?P<iso>(?<!\d)\d{4}[-/.]\d\d?[-/.]\d\d?(?!\d))"
    r"|(?P<date>(?<!\d)\d\d?[-/.]\d\d?[-/.]\d{4}(?!\d))"
    r"|(?P<power>\d+(?:\.\d+)?(?:[eE][-+]?| ?[×x*] ?10\^-?)\d{1,3}(?![\dA-Za-z]))"
    r"|(?P<version>(?!\d{1,3}(?:\.\d{3})+(?!\.?\d))\d+(?:\.\d+){2,})"
    r"|(?P<time>\d\d?(?::\d\d)? ?(?i:[ap]\.?m)\b|\d\d?:\d\d(?!\d))"
    rf"|(?P<han>(?:\d[\d,]{{0,30}}(?:\.\d+)?{_MIXED_SCALE}(?:(?<=억) (?=\d[\d,]*[천만]))?)+(?:\d++(?![年月]))?"
    rf"|(?:{_HAN_DIGIT}|十|[百千](?={_HAN_DIGIT}|[万萬亿億]))(?:{_HAN_DIGIT}|{_NOT_A_PREFIX}[十百千万萬亿億兆])*"
    rf"(?:[点點]{_HAN_DIGIT}+[万萬亿億]*)?)"
    rf"|(?P<digits>(?P<number>{amounts.DIGITS})(?:[ -]?(?P<scale>(?ai:{_SCALE}|{_SHORT_SCALE}))(?![A-Za-z]))?)"
    rf"|(?P<words>(?<![A-Za-z])(?ai:(?:{_UNDER_100}|(?:{_SCALE})\b)"
    rf"(?:[ -](?:{_SCALE})\b(?:(?: and)?[ -]{_UNDER_100})?)*"
    rf"(?:(?:(?<=hundred)|(?<=thousand))(?: and)? {_UNDER_100})?"
    rf"(?: point(?: (?:{'|'.join(list(CARDINALS)[:10])})\b)+(?: (?:{_SCALE})\b)?)?))"
    rf"|(?P<month>(?<![A-Za-z])(?:{MONTH})(?![A-Za-z]))"
)


@dataclass(frozen=True)
class Figure:
    written: str
    values: frozenset[Value]  # every way to read it
    unit: str | None = None
    counts: str = ""  # the start of the next word
    loose: bool = False  # "one", "first" or 四 in 四川: often no figure at all
    ordinal_word: bool = False
    period: str | None = None  # of a rate
    hedge: str = ""  # such as "about"
    may_be_negative: bool = False  # its sign may be in the words, as in "fell 3%"
    before: str = ""  # the text around it
    after: str = ""
    role: wording.Role = "amount"

    @property
    def numbers(self) -> set[Decimal]:
        return {value for value in self.values if isinstance(value, Decimal)}


def figures(text: str, context: str = "") -> list[Figure]:
    """`context` is what a few words belong to: an answer's question, or a cell's row."""
    return list(_figures(text, may_have_decimal_comma(text, context)))


@functools.lru_cache(64)  # each rule asks about the same few texts
def _figures(text: str, comma_is_decimal: bool) -> list[Figure]:
    text = _tidy(text)
    matches = list(_FIGURE.finditer(text))
    has_sign_words = bool(matches) and wording.may_tell_of_a_fall(text)
    is_unknown = bool(matches) and wording.has_unknown_words(text)
    return [figure for match in matches for figure in _read(match, comma_is_decimal, has_sign_words, is_unknown)]


def values_in(text: str) -> set[Value]:
    return {value for figure in figures(text) for value in figure.values}


def may_have_decimal_comma(text: str, context: str) -> bool:
    """By its language, or by a currency of the countries that write numbers so."""
    whole = f"{context} {text}" if context and re.search(r"\d\.\d{3}\b", text) else text
    is_foreign = bool(re.search(r"\d[.,]\d", text)) and language(whole) not in ("en", *CJK)
    return is_foreign or bool(_CONTINENTAL_MONEY.search(text))


def offered_by(evidence: str) -> list[Figure]:
    """Its figures, and what they fairly imply: "3 to 5 million" offers 3 million, "Henry VIII" offers 8."""
    found, lowered = figures(evidence), evidence.lower()
    words = set(re.findall(r"[^\W\d_]+", lowered))
    counts: set[Value] = set(map(amounts.from_roman, re.findall(r"\b[IVXL]{1,6}\b", evidence)))
    implied = [
        Figure("", frozenset({Decimal(value)}), unit)
        for spellings, meanings in _IMPLIED.items()
        if any(word in (words if word.isascii() else lowered) for word in spellings.split())
        for value, unit in meanings
    ]
    implied += [
        Figure("", frozenset({Decimal(1)}), unit_beside("", after) or COUNT)
        for after in re.findall(r"\b(?:an?|per|each|every|single) (\w+)", lowered)
    ]
    if language(evidence) not in ("en", *CJK):
        counts |= {f"month {n}" for n in range(1, 13)}  # its month names are unknown here; days and years still count
        numbers = {Decimal(n) for names in _FOREIGN_SMALL for n, name in enumerate(names.split(), 2) if name in words}
        implied.append(Figure("", frozenset(numbers)))
    named = {SCALES[name] for name in re.findall(rf"(?:\(|\bin )({_SCALE})s?\b", lowered)}
    named |= {10**power for power in scales(evidence)}
    implied += [replace(figure, written="", values=frozenset(_variants(figure, named))) for figure in found]
    return [*found, *implied, Figure("", frozenset(counts), COUNT)]


def _variants(figure: Figure, multiples: set[int]) -> Iterator[Value]:
    if re.fullmatch(r"\d+( \d{3})+", figure.written):  # one number, or a table's neighbouring cells
        yield from map(Decimal, figure.written.split())
    for value in figure.values:
        if isinstance(value, Decimal):
            yield from (value * multiple for multiple in multiples)
        elif value.count(".") > 1:
            release = ".".join(value.split(".")[:2])
            yield release if _ENDS_IN_ZERO.search(release) else Decimal(release)


def _tidy(text: str) -> str:
    text = re.sub(r"(?<=\d)(?=[⁻²³¹⁰-⁹])", "^", re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", "\t", text))
    text = unicodedata.normalize("NFKC", text.replace("，", "; ")).replace("⁄", "/")
    text = re.sub("[−‐‒]", "-", re.sub(r"(?<=\d) (?=−\d)", "; ", text))  # "in 2021 −12 °C" is no range
    text = re.sub(r"\[\d{1,3}\]", "", NOTE_MARK.sub("", years_apart(text)))
    text = re.sub(
        r"(?<![A-Za-z])([kc]?m)\^?([23])\b", lambda area: ("square ", "cubic ")[area[2] == "3"] + area[1], text
    )
    text = re.sub(r"([$€£])\((\d[\d,.]*)\)|\((\d[\d,.]*)\)(?= ?%)", r"-\1\2\3", text)  # as accounts write a minus
    text = re.sub(rf"(?<=[\d十百千])[+多余](?= ?(?:{_SCALE}|[万萬亿億]))", "", text)
    text = re.sub(rf"(?i)\bhalf an? (?={_SCALE})", "0.5 ", text)
    text = re.sub(rf"(?i)\b(?:a )?quarter of a (?={_SCALE})", "0.25 ", text)
    text = re.sub(r"(?i)(?<=[a-z])[ -]and[ -]a[ -]half\b", " point five", text)

    def decade(match: re.Match[str]) -> str:
        century, tens = (int(part if part.isdecimal() else amounts.from_han(part)) for part in match.groups())
        return f"{(century - 1) * 100 + tens}s"

    return re.sub(rf"(\d\d|二?十{_HAN_DIGIT}?)世[纪紀](\d0|{_HAN_DIGIT}十)年代", decade, text)


def _read(
    match: re.Match[str], comma_is_decimal: bool, has_sign_words: bool, words_are_unknown: bool
) -> Iterator[Figure]:
    kind, written = match.lastgroup, match[0]
    lead = match.string[max(0, match.start() - wording.REACH) : match.start()]
    before, after = lead[-20:], match.string[match.end() : match.end() + 40]
    if kind in ("iso", "date", "time", "version", "month"):
        unit = _half_of_day(written) if kind == "time" else COUNT if kind in ("iso", "date") else None
        for readings in _calendar(kind, written, before, after):
            yield Figure(written, frozenset(readings), unit, role="label")
        return
    following = re.match(r"(?:st|nd|rd|th)?[ -]?([A-Za-z]{1,4}|\w{2})", after)
    is_a_year = re.fullmatch(r"[12]\d{3}", written)
    figure = Figure(
        written,
        frozenset(),
        unit_beside(before, after) or (None if is_a_year else unit_of_range(before, after)),
        following[1].lower().rstrip("s") if following else "",
        period=None if is_a_year and not unit_beside(before, after) else period_beside(before, after),
        hedge=wording.hedge_beside(before, after),
        before=before,
        after=after,
    )
    values: set[Value]
    if kind == "power":
        values = {Decimal(re.sub(r" ?[×x*] ?10\^", "e", written))}
    elif kind == "digits":
        values = {*_digit_values(match, before, after, comma_is_decimal)}
        if _ENDS_IN_ZERO.match(written) and not figure.unit:  # Python 3.10 is not Python 3.1
            values = {written} if re.search(r"(?:[A-Z]\w+|version|\bv|版本) ?$", before) else {written, *values}
        if (match["scale"] or "").lower() == "m" and not figure.unit:
            figure = replace(figure, unit="m" if " " in written else None)
    elif kind == "words":
        values, word = {amounts.from_words(written)}, written.lower()
        is_idiom = (word == "two" and re.search(r"(?i)\b(the|these|those) $", before)) or (
            word == "second" and re.search(r"(\b(per|a|one|each|every)|\d)[ -]$", before)
        )
        loose = bool(is_idiom) or after.startswith("-party") or (word in ("one", "first", "zero") and not figure.unit)
        figure = replace(figure, loose=loose, ordinal_word=word in ORDINALS)
    else:
        values, is_ordinal = {amounts.from_han(written)}, before.endswith("第")
        is_counted = is_ordinal or figure.unit or len(written) > 1 or _MEASURE.match(after)
        is_idiom = _NOT_A_COUNT.match(match.string, match.start())
        loose = bool(is_idiom) or not is_counted or (written == "一" and not figure.unit and not after.startswith("月"))
        figure = replace(figure, loose=loose, ordinal_word=is_ordinal)
    if re.match(" ?[月월]", after):
        values = {f"month {value}" for value in values}
    elif (_MINUS.search(before) and not _AFTER_A_FIGURE.search(before)) or _BELOW_ZERO.match(after):
        values = {-value for value in values if isinstance(value, Decimal)}
    is_a_temperature = figure.unit in TEMPERATURES or bool(re.match(" ?(?:°|degree|度)", after))
    may_be_negative = has_sign_words and wording.carries_a_minus(lead, after, is_a_temperature)
    may_be_negative |= words_are_unknown and not is_a_temperature and not wording.is_surely_positive(before)
    role = "amount" if figure.unit else wording.role_of(written, lead, after)
    yield replace(figure, values=frozenset(values), may_be_negative=may_be_negative, role=role)


def _digit_values(match: re.Match[str], before: str, after: str, comma_is_decimal: bool) -> set[Decimal]:
    readings, scale = amounts.from_digits(match["number"]), (match["scale"] or "").lower()
    plain = {readings["."]} if "." in readings and not comma_is_decimal else set(readings.values())
    scaled = {value * (SCALES | SHORT_SCALES).get(scale, 1) for value in plain}
    is_money = unit_beside(before, "") in CURRENCIES
    if scale in ("m", "k", "b") and " " in match[0] and not is_money:  # "47 m" is metres
        return plain
    if scale in ("m", "k", "b", "mil", "md") and not is_money and not match[0].endswith("k"):  # "47m" may be either
        return plain | scaled
    if scale:
        return scaled
    if upper := re.match(rf" ?(?:[-–~至到]|to|and|or) ?[$€£]?[\d.,]+ ?({_SCALE}|{_HAN_SCALE})", after):
        return plain | {value * (SCALES | HAN_SCALES)[upper[1]] for value in plain}
    if len(match[0]) == 2 and (century := re.search(r"\b(\d\d)\d\d[-–/]$", before)):
        return plain | {Decimal(century[1] + match[0])}
    return plain or {Decimal(part) for part in re.findall(r"\d+", match[0])}


def _half_of_day(time: str) -> str | None:
    letter = re.search("[ap]", time.lower())
    return f"{letter[0]}m" if letter else "pm" if int(time.partition(":")[0]) > 12 else None


def _calendar(kind: str, written: str, before: str, after: str) -> list[set[Value]]:
    numbers = [Decimal(digits) for digits in re.findall(r"\d+", written)]
    if kind == "version":
        return [{".".join(map(str, numbers))}]
    if kind == "iso":
        return [{numbers[0]}, {f"month {numbers[1]}"}, {numbers[2]}]
    if kind == "date":
        return [{numbers[0], f"month {numbers[0]}"}, {numbers[1], f"month {numbers[1]}"}, {numbers[2]}]
    if kind == "time":
        hour = numbers[0]
        hours: set[Value] = {hour, hour % 12, hour % 12 + 12} if _half_of_day(written) == "pm" else {hour}
        return [hours, {numbers[1]}] if any(numbers[1:]) else [hours]
    is_verb_or_name = (written == "May" and not before) or written in ("Jan", "Mar")
    if is_verb_or_name and not re.search(r"\d", before[-3:] + after[:3]):
        return []
    return [{f"month {[month[:3] for month in MONTHS].index(written[:3]) + 1}"}]
