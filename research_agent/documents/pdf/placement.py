"""Where a table's cells stand: in which columns, and between which drawn lines."""

import itertools
from bisect import bisect_left
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from research_agent.documents.pdf.measures import PAIR
from research_agent.documents.pdf.shapes import Line, Page, Rect, Span

LABEL_INDENT = 4  # at most
RULED_SHARE = 0.7  # of a stretch, that a rule across it covers


class Column(NamedTuple):
    left: float
    right: float

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2


def columns_of(lines: list[Line], known: Sequence[Column] = ()) -> list[Column]:
    """The stretches that cells cover. The fullest rows come first, so that a cell across columns does not join them."""
    columns = list(known)
    for line in sorted(lines, key=lambda line: -len(line.spans)):
        for span in line.spans:
            under = overlapped(columns, span)
            if not under:
                columns.insert(bisect_left(columns, (span.left,)), Column(span.left, span.right))
            elif len(under) == 1:
                old = columns[under[0]]
                columns[under[0]] = Column(min(old.left, span.left), max(old.right, span.right))
    return _without_splits(columns, lines) if not known else columns


def _without_splits(columns: list[Column], lines: list[Line]) -> list[Column]:
    """Short labels at different indents are one column."""
    while len(columns) > PAIR and columns[1].left - columns[0].left < LABEL_INDENT * lines[0].size:
        pair = columns[:2]
        if any(sum(bool(overlapped(pair, span)) for span in line.spans[:2]) > 1 for line in lines):
            break
        columns[:2] = [Column(pair[0].left, pair[1].right)]
    return columns


def with_names_joined(columns: list[Column], lines: list[Line]) -> list[Column]:
    """A name that is centred, over cells that are not, may overlap none of them."""
    named = {at for span in lines[0].spans for at in overlapped(columns, span)}
    filled = {at for line in lines[1:] for span in line.spans for at in overlapped(columns, span)}
    if len(named) != len(filled) or named == filled:
        return columns
    pairs = [sorted((columns[name], columns[cells])) for name, cells in zip(sorted(named), sorted(filled), strict=True)]
    joined = [Column(first.left, second.right) for first, second in pairs]
    return joined if all(a.right <= b.left for a, b in itertools.pairwise(joined)) else columns


def overlapped(columns: Sequence[Column], span: Span | Column) -> list[int]:
    left, right = span.left, span.right
    return [at for at, (start, end) in enumerate(columns) if start < right and left < end]


def centred_in(columns: Sequence[Column | Span], stretch: Column | Span) -> list[int]:
    return [at for at, column in enumerate(columns) if stretch.left < column.centre < stretch.right]


def nearest(columns: Sequence[Column], span: Span) -> int:
    return min(range(len(columns)), key=lambda at: max(columns[at].left - span.right, span.left - columns[at].right))


def walls_at(page: Page, line: Line | Span) -> list[float]:
    """Where upright lines cross this height, from left to right."""
    return sorted({round((wall.left + wall.right) / 2) for wall in page.walls_beside(line)})


def enclosure(walls: list[float], span: Span) -> Column | None:
    at = bisect_left(walls, span.centre)
    return Column(walls[at - 1], walls[at]) if 0 < at < len(walls) else None


def is_walled(page: Page, line: Line) -> bool:
    walls = walls_at(page, line)
    return len(walls) > PAIR and walls[0] < line.left + 1 and line.right - 1 < walls[-1]


def rules_within(page: Page, top: float, bottom: float) -> list[Rect]:
    start, end = (bisect_left(page.rules, height, key=attrgetter("top")) for height in (top, bottom))
    return page.rules[start:end]


def rule_between(page: Page, above: Line, below: Line, left: float, right: float) -> bool:
    """Whether rules between two lines run along most of this stretch."""
    rules = rules_within(page, above.base, below.base - below.size / 2)
    return sum(max(0, min(right, rule.right) - max(left, rule.left)) for rule in rules) > RULED_SHARE * (right - left)
