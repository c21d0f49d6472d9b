"""A spreadsheet cell's value as its number format shows it (ECMA-376, 18.8.31), with English marks and names."""

import datetime as dt
import functools
import math
import operator
import re
import unicodedata
from collections import Counter
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

from research_agent.core.text.amounts import CURRENCY_CODES
from research_agent.core.text.dates import MONTHS

EPOCH = dt.datetime.fromisoformat("1899-12-30")  # day 0, for dates from March 1900 on
MAX_FORMAT_CHARS = 255  # Excel's
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
_ERAS = {"2019-05-01": "R令和", "1989-01-08": "H平成", "1926-12-25": "S昭和", "1912-07-30": "T大正", "1868": "M明治"}
_LETTERS = "ymdhsgebปดวชนท"  # g is an era, e its year, and b the Buddhist year
_FROM_THAI = str.maketrans("ปดวชนท", "bmdhms")
_RUNS = "|".join(f"{letter}+" for letter in _LETTERS) + "|aaa+"  # aaa is the day of the week
_SYNONYMS = {"g/標準": "General", "g/通用格式": "General", "上午/下午": "am/pm", "b1": '""', "b2": '""'}
_TOKEN = re.compile(
    rf'(?is)"[^"]*"?|[\\_*].|\[[^\]]*\]|general|am/pm|a/p|{"|".join(_SYNONYMS)}|e[+-](?=[0#?])|{_RUNS}|(?<=[sท\]])\.0+|.'
)
_CLOCK = re.compile(rf"(?i){_RUNS}|\[(h+|m+|s+|ช+)\]")
_TAIWAN = re.compile(r"(?i)\[\$-(?:\w*404|zh-tw.*)\]")
_JAPAN = re.compile(r"(?i)\[\$-(?:\w*411|ja-jp.*)\]|g+")
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) *(-?\d+(?:\.\d+)?)\]")
_TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq, "<>": operator.ne}
_PLACES = ("0", "#", "?")
_EXACT = Context(prec=1200, rounding=ROUND_HALF_UP)

Tokens = tuple[str, ...]


def shown(value: object, number_format: str | None = None) -> str:
    """A year has four digits, and a date that is all figures reads 2024-03-04, since 03/04/24 could be three days."""
    sections = _sections((number_format or "General")[:MAX_FORMAT_CHARS])
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, dt.date | dt.time | dt.timedelta):
        return _moment(_serial(value), sections[0] if _is_clock(sections[0]) else _usual_format(value))
    if not isinstance(value, int | float) or not math.isfinite(value):
        for_text = sections[-1] if len(sections) == 4 or "@" in sections[-1] else ("@",)
        return "".join(str(value) if token == "@" else _literal(token) for token in for_text).strip()
    tokens, is_signed = _choose(sections, value)
    if _is_clock(tokens):
        return _moment(value, tokens)
    text = " ".join(_number(Decimal(f"{abs(value):.15g}" if value % 1 else int(abs(value))), tokens).split())
    return f"-{text}" if is_signed and value < 0 and re.search("[1-9]", text) else text


@functools.lru_cache(1024)
def _sections(number_format: str) -> list[Tokens]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(_SYNONYMS.get(token.lower(), token))
    return list(map(tuple, sections))


def _choose(sections: list[Tokens], value: float) -> tuple[Tokens, bool]:
    """The section for this number, and whether a minus sign is still to be written."""
    if len(sections) == 1 and "@" not in sections[0]:
        return sections[0], True
    usable = [tokens for tokens in sections[:3] if "@" not in tokens] or [("General",)]
    implied = {1: [], 2: [(">=", "0")], 3: [(">", "0"), ("<", "0")]}[len(usable)]
    for at, tokens in enumerate(usable):
        stated = [found.groups() for token in tokens if (found := _CONDITION.fullmatch(token))]
        if all(_TESTS[test](value, float(limit)) for test, limit in stated or implied[at : at + 1]):
            is_for_negatives = at == 1 and not stated and not any(map(_CONDITION.fullmatch, usable[0]))
            if is_for_negatives:  # red alone may mark them, and text has no colour
                return tokens, not _marks(tokens) - _marks(usable[0])
            return tokens, not any(_literal(token) in ("-", "−", "(") for token in tokens)
    return ("General",), True


@functools.lru_cache(1024)
def _marks(tokens: Tokens) -> Counter[str]:
    """What a section writes beside the figure and its currency."""
    text = "".join(_literal(token) for token in tokens if token[0] != "[" and token.lower() != "general")
    text = re.sub(rf"{CURRENCY_CODES}|[0#?,.%\s]", "", text)
    return Counter(sign for sign in text if unicodedata.category(sign) != "Sc")


@functools.lru_cache(1024)
def _literal(token: str) -> str:
    if token.startswith("["):
        return token[2:-1].partition("-")[0] if token.startswith("[$") else ""  # a currency, else a colour or a test
    if token.startswith(("_", "*")):  # padding
        return ""
    return token.strip('"') if token.startswith('"') else token.removeprefix("\\")


def _number(value: Decimal, tokens: Tokens) -> str:
    places = [at for at, token in enumerate(tokens) if token in _PLACES]
    if not places:
        return "".join(_general(value) if token.lower() == "general" else _literal(token) for token in tokens)
    value = value.scaleb(2 * tokens.count("%"), _EXACT)
    if "/" in tokens[places[0] :] and (fraction := _fraction(value, tokens)):
        return fraction
    mark = next((at for at, token in enumerate(tokens) if token.lower() in ("e+", "e-")), None)
    if mark is None:
        return _fixed(value, tokens)
    whole, decimals = (sum(token in _PLACES for token in part) for part in _halves(tokens[:mark]))
    step = max(whole, 1)
    power = Context(decimals + step, ROUND_HALF_UP).plus(value).adjusted() // step * step if value else 0
    sign = "-" if power < 0 else tokens[mark][1].strip("-")
    return f"{_fixed(value.scaleb(-power), tokens[:mark])}E{sign}{_fixed(Decimal(abs(power)), tokens[mark + 1 :])}"


def _general(value: Decimal) -> str:
    return f"{value:f}" if -10 < value.adjusted() < 21 else f"{float(value):.15G}"


def _halves(tokens: Tokens) -> tuple[Tokens, Tokens]:
    """Before and after the decimal point."""
    point = tokens.index(".") if "." in tokens else len(tokens)
    return tokens[:point], tokens[point + 1 :]


def _fixed(value: Decimal, tokens: Tokens) -> str:
    left, right = _halves(tokens)
    shape = "".join("0" if token in _PLACES else token if token in (",", ".") else "x" for token in tokens)
    thousands = sum(map(len, re.findall(r"(?<=[0.]),+(?![,0])", shape)))  # a comma after the digits divides
    decimals = sum(token in _PLACES for token in right)
    rounded = _EXACT.quantize(value.scaleb(-3 * thousands, _EXACT), Decimal(1).scaleb(-decimals))
    whole, _, part = f"{rounded:f}".partition(".")
    whole = whole.lstrip("0").zfill(left.count("0")) or ("0" if part.strip("0") else "")
    if "0,0" in shape:
        whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole)
    after = _fill(right, list(part.rstrip("0").ljust(right.count("0"), "0")))
    before = _fill(left[::-1], re.findall(r"\d,?", whole[::-1]))[::-1]
    point = "." if part.strip("0") or "0" in right else ""
    return "".join([*before, point, *after])


def _fill(tokens: Tokens, digits: list[str]) -> list[str]:
    """Outwards from the decimal point. The last place takes all the digits that are left."""
    tokens = tokens if any(token in _PLACES for token in tokens) else ("#", *tokens)
    places = sum(token in _PLACES for token in tokens)
    shares = iter([*(digits + [""] * places)[: places - 1], "".join(digits[places - 1 :])])
    return [next(shares)[::-1] if token in _PLACES else "" if token == "," else _literal(token) for token in tokens]


def _fraction(value: Decimal, tokens: Tokens) -> str:
    code = "".join(map(_literal, tokens))
    found = re.search(r"([0#?,]+ +)?[0#?]+/(?:([1-9]\d*)|([0#?]+))", code)
    if not found:
        return ""
    whole, rest = divmod(Fraction(value), 1) if found[1] else (0, Fraction(value))
    below = int(found[2]) if found[2] else rest.limit_denominator(10 ** len(found[3]) - 1).denominator
    above = round(rest * below)
    text = f"{whole or ''} {above}/{below}".strip() if above % below else str(whole + above // below)
    return code[: found.start()] + text + code[found.end() :]


@functools.lru_cache(1024)
def is_clock(number_format: str) -> bool:
    """Whether it shows a date, a time or a duration."""
    return _is_clock(_sections(number_format[:MAX_FORMAT_CHARS])[0])


@functools.lru_cache(1024)
def _is_clock(tokens: Tokens) -> bool:
    return any(map(_CLOCK.fullmatch, tokens)) and not any(token.lower() in ("0", "#", "general") for token in tokens)


def _serial(value: dt.date | dt.time | dt.timedelta) -> float:
    if isinstance(value, dt.time):
        value = dt.datetime.combine(EPOCH, value)
    if isinstance(value, dt.date):
        value = dt.datetime.fromisoformat(value.isoformat()).replace(tzinfo=None) - EPOCH
    return value / dt.timedelta(days=1)


def _usual_format(value: dt.date | dt.time | dt.timedelta) -> Tokens:
    if isinstance(value, dt.date):
        return _sections("yyyy-mm-dd hh:mm:ss" if _serial(value) % 1 else "yyyy-mm-dd")[0]
    return _sections("[h]:mm:ss")[0]


def _moment(serial: float, tokens: Tokens) -> str:
    codes = _clock_codes(tokens)
    decimals = max((len(code) - 1 for code in codes if re.fullmatch(r"\.0+", code)), default=0)
    is_elapsed = any(re.fullmatch(r"\[[hms]+\]", code) for code in codes)
    try:
        seconds = round((abs(serial) if is_elapsed else serial) * 86400, decimals)
        when = EPOCH + dt.timedelta(seconds=seconds)
    except OverflowError:
        return shown(serial)
    hour = (when.hour % 12 or 12) if {"am/pm", "a/p"} & set(codes) else when.hour
    month, day, half = MONTHS[when.month - 1], _DAYS[when.weekday()], "PM" if when.hour > 11 else "AM"
    words = {"yyyy": f"{when.year:04}", "mmm": month[:3], "mmmm": month, "ddd": day[:3], "dddd": day}
    words |= {"am/pm": half, "a/p": half[0], f".{'0' * decimals}": f".{when.microsecond:06}"[: decimals + 1]}
    counts = {"m": when.month, "d": when.day, "h": hour, "minute": when.minute, "s": when.second}
    if not {"g", "gg", "ggg", "e", "ee", "bbbb"}.isdisjoint(codes):
        start, era = next((each for each in _ERAS.items() if each[0] <= when.isoformat()), ("0001", "??"))
        is_japan, is_taiwan = any(map(_JAPAN.match, tokens)), any(map(_TAIWAN.match, tokens))
        counts["e"] = when.year + 1 - (int(start[:4]) if is_japan else 1912 if is_taiwan else 1)
        words |= {"g": era[0], "gg": era[1], "ggg": era[1:], "bbbb": str(when.year + 543)}
    for code, count in counts.items():
        words |= {code: str(count), code * 2: f"{count:02}"}
    for code, size in {"h": 3600, "m": 60, "s": 1}.items():
        words |= {f"[{code}]": str(int(seconds // size)), f"[{code * 2}]": f"{int(seconds // size):02}"}
    text = "".join(words.get(code) or _literal(code) for code in codes).strip()
    return f"-{text}" if is_elapsed and serial < 0 else text


@functools.lru_cache(1024)
def _clock_codes(tokens: Tokens) -> list[str]:
    """In lower case, with minutes told from months, and a date in figures put in ISO order."""
    codes = list(map(_clock_code, tokens))
    parts = [at for at, code in enumerate(codes) if _CLOCK.fullmatch(code)]
    letters = ["", *(codes[at].strip("[")[0] for at in parts), ""]
    for before, at, after in zip(letters, parts, letters[2:], strict=False):
        if codes[at] in ("m", "mm") and (before == "h" or after == "s"):
            codes[at] = "minute" * len(codes[at])
    date = [at for at in parts if codes[at] in ("yyyy", "bbbb", "e", "ee", "m", "mm", "d", "dd")]
    if len(date) == 3 and "g" not in letters:
        between = "".join(_literal(code) for code in codes[date[0] : date[2]] if not _CLOCK.match(code))
        if not any(map(str.isalpha, between)):
            codes[date[0] : date[2] + 1] = ["yyyy", "-", "mm", "-", "dd"]
    return codes


def _clock_code(token: str) -> str:
    if not _CLOCK.fullmatch(token):
        return token.lower() if token.lower() in ("am/pm", "a/p") else token
    code = token.lower().translate(_FROM_THAI).replace("a", "d")
    if code[0] in "yb":
        return code[0] * 4
    return code if code[0] == "[" else code[: {"m": 4, "d": 4, "g": 3}.get(code[0], 2)]
