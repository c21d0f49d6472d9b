"""Finds the whole dates in a text, and knows when a text gives a page's date as that of the page."""

import contextlib
import functools
import re
from collections.abc import Iterator, Sequence
from datetime import date

from research_agent.core.sources import Source
from research_agent.core.text.words import any_of, unaccented
from research_agent.grounding.figures import MONTH, MONTHS, Figure, offered_by, values_in

LANGUAGES = 40  # the most used of dateparser's; a month's name in two of them has its meaning in the first
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?", r"(?P<month>[^\W\d_]{3,12})\.?", r"(?P<year>\d{4})"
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
_DATE = rf"(?:{MONTH}|\d|st|nd|rd|th|[ ,./年月日-]){{1,24}}"
_SOURCE = r"(?:source|report|page|article|post)s?\b"
_DATES_A_SOURCE = any_of(
    rf"\b(?:as of|{_SOURCE}|reported|dated|published|updated|stand)[ :(]{{0,3}}"
    rf"(?:(?:of|in|on|from|early|mid|late)[ -])*{_DATE}",
    rf"\baccording to [^,;\d]{{0,40}}{_DATE}",
    rf"(?:截至|截止|据|據|来源)[^，。\d]{{0,12}}{_DATE}",
    rf"{_DATE}\)? ?(?:[a-z]+ )?(?:{_SOURCE}|[^，。\d]{{0,6}}(?:报道|资料|時点|によ))",
)


def dates_in(text: str) -> set[date]:
    """One such as 03/04/2020 gives both of its readings."""
    return set(_dates(unaccented(text)))


def _dates(text: str) -> Iterator[date]:
    for found in (found for form in _FORMS for found in form.finditer(text)):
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


def offered_by_dates(text: str, sources: Sequence[Source]) -> list[Figure]:
    """A page's date dates the page, and not what it tells. So only the parts that stand as in "as of May 2020"."""
    dated = [figure for source in sources if source.date for figure in offered_by(source.date)]
    phrases = _DATES_A_SOURCE.findall(text) if dated else []
    given = {value for phrase in phrases for value in values_in(phrase)}
    return [figure for figure in dated if figure.values & given]
