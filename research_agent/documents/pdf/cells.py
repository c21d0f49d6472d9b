"""What a table's cell holds: a figure, a year or words."""

import re
from functools import lru_cache

from research_agent.core.text.amounts import CURRENCY_SIGN, read_amount
from research_agent.core.text.words import NOTE_MARK

MAX_FIGURE_CHARS = 60
CURRENCY = CURRENCY_SIGN  # a code such as USD is a word of its own on a page
_STANDS_IN = re.compile(rf"[-−–+( ]*{CURRENCY}?[( ]*[—–−-]+[ )]*(?:%|pts?|bps)?[ )*]*|(?i:n/?[am]|n\.[am]\.|nil)|\*+")
_RANGE = re.compile(r"(.*?[^-–—( ]) ?(?:[-–—]|to) ?(.+)")
_YEAR = re.compile(r"(?:19|20)\d\d(?: ?(?:[-–—/]|to) ?(?:19|20)?\d\d)?\**|\d\d?\.\d\d?\.(?:19|20)\d\d|\d{4}-\d\d-\d\d")
_SCALE = re.compile(rf"\(?{CURRENCY}?['’]?000\)?")


@lru_cache(4096)
def is_figure(text: str) -> bool:
    """A number with its signs, a range of two, or what stands in for one, such as a dash."""
    if len(text) >= MAX_FIGURE_CHARS:
        return False
    ends = _RANGE.fullmatch(text := _bare(text))
    return _is_one_figure(text) or bool(ends and all(map(_is_one_figure, ends.groups())))


def is_value(text: str) -> bool:
    """A figure that could not be a column's name."""
    return is_figure(text) and not is_year(text) and not _SCALE.fullmatch(text)


def is_year(text: str) -> bool:
    return bool(_YEAR.fullmatch(_bare(text)))


def _is_one_figure(text: str) -> bool:
    """Digits such as 4.2.1 have no value, but are set as figures are."""
    amount = read_amount(text)
    return amount.is_figure if amount else bool(_STANDS_IN.fullmatch(text) or re.fullmatch(r"\d[\d.,]*", text))


def _bare(text: str) -> str:
    return NOTE_MARK.sub("", text) if "[" in text else text
