"""Finds the whole dates in a text: a day, a month and a year that are written together."""

import contextlib
import re
from collections.abc import Iterator
from datetime import date

from research_agent.core.text import unaccented

# How each month begins in English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTH_STEMS = (
    "jan ene genn", "feb fev", "mar maa mrz", "apr avr abr", "may mai magg mei", "jun juin giu",
    "jul juil lug", "aug aou ago", "sep set", "oct okt ott out", "nov", "dec dez dic",
)  # fmt: skip
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?", r"(?P<month>[a-z]{3,9})\.?", r"(?P<year>\d{4})"
_FORMS = [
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
    for found in (found for form in _FORMS for found in form.finditer(text)):
        named = (n for n, stems in enumerate(_MONTH_STEMS, 1) if found["month"].startswith(tuple(stems.split())))
        with contextlib.suppress(ValueError):
            yield date(int(found["year"]), next(named, None) or int(found["month"]), int(found["day"]))
