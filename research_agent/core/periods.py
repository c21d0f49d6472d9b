"""Dates and spans of time, as people type them and as search engines know them."""

import calendar
import contextlib
import re
from datetime import date, datetime, timedelta
from typing import Literal

Period = Literal["day", "week", "month", "year"]
PERIOD_DAYS: dict[Period, int] = {"day": 1, "week": 7, "month": 31, "year": 366}
_NOW = re.compile(
    r"\b(?:current(?:ly)?|now(?:adays)?|today|latest|newest|still|at present|these days|this (?:year|month|week)"
    r"|aktuell\w*|derzeit\w*|actuel\w*|actualmente|who is the (?:ceo|president|mayor|chief|head|leader))\b"
    r"|现在|現在|目前|当前|如今|最新|现任|現任|今年",
    re.IGNORECASE,
)


def today() -> date:
    """In the user's own time zone."""
    return datetime.now().astimezone().date()


def past_date(typed: object, last: bool = False) -> date:
    """The first day that `typed` covers; or the `last`, which may lie ahead. Raises ValueError."""
    text = {"today": "0d", "yesterday": "1d"}.get(text := str(typed).strip().lower(), text)
    if span := re.fullmatch(r"([0-9]{0,3}) ?(d(?:ays?)?|w(?:eeks?)?|m(?:onths?)?|y(?:ears?)?)", text):
        return today() - timedelta(int(span[1] or 1) * next(n for p, n in PERIOD_DAYS.items() if p[0] == span[2][0]))
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        year, *rest = map(int, re.split("[-/.]", text))
        month, *day = rest or [12 if last else 1]
        found = date(year, month, *day or [calendar.monthrange(year, month)[1] if last else 1])
        if 1900 <= year < 3000 and (last or found <= today()):
            return found
    raise ValueError("give a past date such as 2026-03-31, 2026-03 or 2026, or a span such as 7d, 2w, 6m or 1y")


def is_about_now(question: str) -> bool:
    return _NOW.search(question) is not None
