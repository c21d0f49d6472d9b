"""What a table's cell holds: a figure, a year or words."""

import re
from functools import lru_cache

from research_agent.core.text.words import NOTE_MARK

CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩])"
_NUMBER = r"(?:\d[\d,.'’]*(?: \d{3}(?:[.,]\d+)?)*|\.\d+)"
_AMOUNT = rf"[-−–+(<>~≤≥± ]*{CURRENCY}?[-−–( ]*(?:{_NUMBER}|[—–−-]+)[ )]*(?:%|[€£xkKmMbB]|bn|pts?|bps|pp)?[ )*]*"
_FIGURE = re.compile(rf"{_AMOUNT}(?:(?:[-–—]|to) ?{_AMOUNT})?|(?i:n/?[am]|n\.[am]\.|nil)|\*+")
_YEAR = re.compile(r"(?:19|20)\d\d(?: ?(?:[-–—/]|to) ?(?:19|20)?\d\d)?\**|\d\d?\.\d\d?\.(?:19|20)\d\d|\d{4}-\d\d-\d\d")
_SCALE = re.compile(rf"\(?{CURRENCY}?['’]?000\)?")


@lru_cache(4096)
def is_figure(text: str) -> bool:
    """A number with its signs, or what stands in for one, such as a dash."""
    return len(text) < 60 and bool(_FIGURE.fullmatch(_bare(text)))


def is_value(text: str) -> bool:
    """A figure that could not be a column's name."""
    return is_figure(text) and not is_year(text) and not _SCALE.fullmatch(text)


def is_year(text: str) -> bool:
    return bool(_YEAR.fullmatch(_bare(text)))


def _bare(text: str) -> str:
    return NOTE_MARK.sub("", text) if "[" in text else text
