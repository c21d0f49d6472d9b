"""The columns of a grid as a person sees them, without those that only set it out."""

import itertools
import re
from collections.abc import Sequence

from research_agent.core.outcomes import CallFailed
from research_agent.core.text.amounts import CURRENCY_SIGN
from research_agent.documents.tables.headers import EMPTY, Cell, Row, filled, kind

MAX_CELLS = 2_000_000  # with the empty ones between those that are filled
_OPENS = re.compile(rf"{CURRENCY_SIGN} ?\(?|\(")
_CLOSES = re.compile(rf"\)? ?({CURRENCY_SIGN}|%|pts?|bps?|x)? ?\)?( ?\[note [^\]]*\])?")


def check_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise CallFailed("too_large", f"it has a table of more than {MAX_CELLS:,} cells")


def joined_columns(rows: Sequence[Row]) -> list[Row]:
    """Without empty columns, and with those joined that only set out one figure, as "$", "(74" and ")" do."""
    check_size(len(rows), max(map(len, rows), default=0))
    columns: list[Row] = []
    for column in itertools.zip_longest(*rows, fillvalue=EMPTY):
        if not any(cell.text for cell in column):
            continue
        if columns and _is_one_column(columns[-1], column, rows):
            joined = zip(columns[-1], column, strict=True)
            columns[-1] = [_joined(left, right) for left, right in joined]
        else:
            columns.append(column)
    return list(zip(*columns, strict=True))


def _is_one_column(lefts: Row, rights: Row, rows: Sequence[Row]) -> bool:
    is_tied = False
    for left, right, row in zip(lefts, rights, rows, strict=True):
        if left is right:
            is_tied = is_tied or (bool(left.text) and len(filled(row)) > 1)
        elif left.text and right.text:
            is_sign = _OPENS.fullmatch(left.text) and kind(right.text) in ("figure", "year", "blank")
            if not (is_sign or (_CLOSES.fullmatch(right.text) and kind(left.text) != "words")):
                return False
            is_tied = True
        elif right.text and kind(right.text) not in ("figure", "blank") and row.count(right) > 1:
            return False  # a name that starts here, over columns of its own
    return is_tied


def _joined(left: Cell, right: Cell) -> Cell:
    if left is right or not (left.text and right.text):
        return left if left.text else right
    gap = " " if right.text[0].isalpha() or right.text[0] == "[" else ""
    return Cell(f"{left.text}{gap}{right.text}", left.is_header, left.is_bold)
