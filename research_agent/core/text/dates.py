"""The whole dates in a text, in many languages."""

import contextlib
import functools
import re
from collections.abc import Iterator
from datetime import date

from research_agent.core.text.words import unaccented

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
