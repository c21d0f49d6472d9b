"""Spans of time as search engines know them."""

from datetime import date, datetime
from typing import Literal

Period = Literal["day", "week", "month", "year"]
PERIOD_DAYS: dict[Period, int] = {"day": 1, "week": 7, "month": 31, "year": 366}


def today() -> date:
    """In the user's own time zone."""
    return datetime.now().astimezone().date()
