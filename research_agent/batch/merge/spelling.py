"""Whether a cell still holds what was written, after a spreadsheet program has saved it in its own way."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from research_agent.batch.input.table import Shown, cell_text, composed
from research_agent.core.text.amounts import read_amount
from research_agent.core.text.dates import dates_in
from research_agent.grounding.figures import values_in

SHOWN_DIGITS = 9  # a program rounds a long number to at least so many; a shorter one was rounded by the user
KEPT_DIGITS = 15
DAY_ZERO = date(1899, 12, 30)
_BOOLEANS = {
    **dict.fromkeys("true =true() wahr vrai verdadero verdadeiro vero waar sant sann prawda истина".split(), True),
    **dict.fromkeys("false =false() falsch faux falso onwaar falskt usann fałsz ложь".split(), False),
}
_CLOCK = re.compile(r"(?i)(?:^|[ T])(\d{1,2}):(\d\d)(?::(\d\d))?(?: ?([ap])m)?$")
_DAY = re.compile(r"(?:\d{1,4}|[^\W\d_]{3,10})(?:[-/., 年月]{1,2}(?:\d{1,4}|[^\W\d_]{3,10})){1,2}[.日]?")

Day = tuple[int, int, int]  # the year may have two digits, and is -1 if it is not written


@dataclass(frozen=True)
class Spelling:
    """How one file writes what could be read in two ways."""

    is_text: bool = True  # CSV; a workbook's cells have types
    decimal_mark: str = "."
    day_first: bool | None = None

    def same(self, written: Any, found: Any) -> bool:
        if written == found and isinstance(written, bool) == isinstance(found, bool):
            return True
        one, other = _text(written), _text(found)
        if one == other or not one or not other:
            return one == other
        if one.lower() in ("true", "false"):
            return _BOOLEANS.get(other.lower()) is _BOOLEANS[one.lower()]
        if not self.is_text and isinstance(written, str) and isinstance(found, str):
            return False
        number = _number(one, self.decimal_mark if isinstance(written, str) else ".")
        if number and (other_number := _number(other, self.decimal_mark if isinstance(found, str) else ".")):
            return _is_same_number(number, other_number, isinstance(written, str))
        orders = (True, False) if self.day_first is None else (self.day_first,)
        return any(_is_same_moment(one, other, order) for order in orders) or _has_lost_letters(one, other)


@dataclass(frozen=True)
class _Number:
    text: str
    value: Decimal
    currency: str
    may_be_rounded: bool


def day_order(pairs: Iterable[tuple[Any, Any]]) -> bool | None:
    """Whether most of the respelt dates have their day first. A correction that swaps the two then shows."""
    votes = 0
    for written, found in pairs:
        if isinstance(written, str) and isinstance(found, str) and written != found and written[:1].isdigit():
            votes += _is_same_moment(written, found, True) - _is_same_moment(written, found, False)
    return votes > 0 if votes else None


def mentions(text: str, cell: Any) -> bool:
    """Whether `text` gives a field's value, or an item of it, however it spells a number or a date."""
    if isinstance(cell, Shown) and cell.value in dates_in(text):
        return True
    if type(cell) in (int, float) and Decimal(str(abs(cell))) in {
        abs(v) for v in values_in(text) if not isinstance(v, str)
    }:
        return True
    items = filter(None, cell_text(cell).split("; "))
    return any(re.search(rf"(?ia)(?<!\w){re.escape(item)}(?!\w)", text) for item in items)


def _text(cell: Any) -> str:
    return composed(cell_text(cell)).removeprefix("'").strip()


def _number(text: str, decimal_mark: str) -> _Number | None:
    """Only as a program would write one: a scale, a unit or a note was typed."""
    amount = read_amount(text)
    if not amount or amount.scale or amount.bound or amount.notes or amount.unit not in ("", "%"):
        return None
    value = amount.value(decimal_mark).scaleb(-2 * (amount.unit == "%"))
    return _Number(text, value, amount.currency, bool(amount.exponent) or len(value.as_tuple().digits) >= SHOWN_DIGITS)


def _is_same_number(one: _Number, other: _Number, was_text: bool) -> bool:
    """A program drops zeros, so whoever added some meant them: `02134`, or version `3.10`."""
    has_gained_zeros = re.fullmatch(f"0*{re.escape(one.text)}{'0*' if was_text else ''}", other.text)
    if has_gained_zeros or (was_text and one.currency != other.currency):
        return False
    written, found = one.value, other.value
    if written == found or not other.may_be_rounded:
        return written == found
    last_place = int(found.as_tuple().exponent)
    if found.adjusted() >= KEPT_DIGITS and last_place == 0:  # the digits after those have become zeros
        return not found % (unit := 10 ** (found.adjusted() + 1 - KEPT_DIGITS)) and abs(written - found) < unit
    return last_place != 0 and abs(written - found) <= Decimal(5).scaleb(last_place - 1)


def _is_same_moment(one: str, other: str, day_first: bool) -> bool:
    (one, clock), (other, other_clock) = _without_clock(one), _without_clock(other)
    is_same_time = clock[: len(other_clock)] == other_clock or (*clock, 0) == other_clock  # seconds are seldom shown
    if not is_same_time or one == other:
        return is_same_time
    if re.fullmatch(r"\d{1,5}", other):
        return str(DAY_ZERO + timedelta(int(other))) == one
    if not (_DAY.fullmatch(one) and _DAY.fullmatch(other)):
        return False
    return any(
        written[1:] == found[1:] and _is_same_year(written[0], found[0])
        for written in _days(one, day_first)
        for found in _days(other, day_first)
    )


def _is_same_year(one: int, other: int) -> bool:
    return one == other or (max(one, other) >= 1000 and max(one, other) % 100 == min(one, other))


def _without_clock(text: str) -> tuple[str, tuple[int, ...]]:
    """And the hour, the minute and perhaps the second."""
    if not (found := _CLOCK.search(text)):
        return text, (0, 0)
    hour = int(found[1]) % 12 + 12 * (found[4].lower() == "p") if found[4] else int(found[1])
    return text[: found.start()], (hour, *(int(part) for part in found.group(2, 3) if part))


def _days(text: str, day_first: bool) -> list[Day]:
    """Each way to read it. A month alone stands for its first day."""
    figures, words = re.findall(r"\d+", text), re.findall(r"[^\W\d_年月日]+", text)
    numbers = list(map(int, figures))
    if not numbers or len(words) > 1 or (words and not (month := _month(words[0].lower()))):
        return []
    if words:
        if len(numbers) == 1:
            return [(numbers[0], month, 1), (-1, month, numbers[0])]
        day, year = numbers[::-1] if len(figures[0]) == 4 else numbers
        return [(year, month, day)]
    if len(figures[0]) == 4:
        return [(numbers[0], numbers[1], (*numbers, 1)[2])]
    if len(numbers) == 2 and "." in text[:-1] and not text.endswith("."):
        return []  # a decimal
    first, second, year = (*numbers, -1)[:3]
    return [(year, second, first) if day_first else (year, first, second)]


@functools.lru_cache(1000)
def _month(word: str) -> int:
    """0 for any other word."""
    days = dates_in(f"15 {word} 2000")
    return days.pop().month if len(days) == 1 else 0


def _has_lost_letters(written: str, found: str) -> bool:
    """Saved in a national encoding, a letter that it lacks becomes a question mark, or two."""
    if "?" not in found or written.isascii():
        return False
    halves = "".join("\ufffd\ufffd" if ord(letter) > 0xFFFF else letter for letter in written)
    return any(
        len(text) == len(found)
        and all(a == b or (b == "?" and not a.isascii()) for a, b in zip(text, found, strict=True))
        for text in (written, halves)
    )
