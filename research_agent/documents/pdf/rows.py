"""A table's lines into columns and rows, where a cell may be wrapped and a label may stand under another."""

import itertools
import statistics
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from research_agent.documents.blocks import unwrap
from research_agent.documents.pdf.lines import has_values, is_figure, is_value
from research_agent.documents.pdf.shapes import MIN_ROWS, PAIR, Line, Page, Pitch, Rect, Span, around, runs

LABEL_INDENT = 4  # at most
INDENT = 2.5
MAX_SECTION_CHARS = 70
OPEN_ENDS = (",", "-", "–", "/", "&", " and", " of", " to", " in", " for", " from", " the", " on", " by", " or")
RULED_FIGURES, RULED_WORDS = 0.8, 0.3  # of a table's rows that have a rule above them, if rules part its rows
NEAR_WALL, CELL_EDGE = 3, 3  # how far above a merged cell a line may end, and the points that are the cell's own edge
TIGHT_SHARE = 0.8  # of the rows' pitch; the lines of one cell stand closer than rows do
LABEL_PITCH = 1.7  # at most, within a wrapped label
LABEL_ROOM, SHORT_LABEL_WORDS = 14, 3  # a label that wraps ends this near the figures, and has more words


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


def overlapped(columns: Sequence[Column], span: Span | Column) -> list[int]:
    left, right = span.left, span.right
    return [at for at, (start, end) in enumerate(columns) if start < right and left < end]


def centred_in(columns: Sequence[Column | Span], stretch: Column | Span) -> list[int]:
    return [at for at, column in enumerate(columns) if stretch.left < column.centre < stretch.right]


def nearest(columns: Sequence[Column], span: Span) -> int:
    return min(range(len(columns)), key=lambda at: max(columns[at].left - span.right, span.left - columns[at].right))


def enclosure(walls: list[float], span: Span) -> Column | None:
    at = bisect_left(walls, span.centre)
    return Column(walls[at - 1], walls[at]) if 0 < at < len(walls) else None


@dataclass
class Row:
    lines: list[Line]
    cells: list[str]

    @property
    def rect(self) -> Rect:
        return around(line.rect for line in self.lines)


@dataclass
class Grid:
    """A table as it stands on one page."""

    page: Page
    columns: list[Column]
    rows: list[Row]
    names: list[str] = field(default_factory=list)  # of the columns, where they are sure
    titles: list[str] = field(default_factory=list)  # what else stands in its header


def find_rows(lines: list[Line], columns: list[Column], page: Page, of_figures: bool) -> list[Row]:
    """In a table of figures, each row has one line that holds them."""
    edges = sorted({side for shade in page.shades if shade.left < columns[0].right for side in shade[1::2]})
    right = columns[0 if of_figures else -1].right
    parted = {  # from the line above
        below
        for above, below in itertools.pairwise(lines)
        if page.rule_between(above, below, columns[0].left, right)
        or any(above.base < edge < below.base - below.size / 2 for edge in edges)
    }
    last = {lines[-1], *(above for above, below in itertools.pairwise(lines) if below in parted)}  # before a rule
    if of_figures:
        is_ruled = len(parted) >= max(MIN_ROWS, RULED_FIGURES * sum(map(has_values, lines[1:])))
    else:
        is_ruled = len(parted) > max(not page.is_walled(lines[0]), RULED_WORDS * sum(map(_starts_row, lines[1:])))
    steps = [b.base - a.base for a, b in itertools.pairwise(lines) if of_figures and has_values(a) and has_values(b)]
    tight = TIGHT_SHARE * statistics.median_low(steps or [0])

    def joins(group: list[Line], line: Line) -> bool:
        if not of_figures:
            return line not in parted and (is_ruled or _wraps(group, line, columns))
        if is_ruled and page.is_walled(line):
            return line not in parted and not (has_values(line) and any(map(has_values, group)))
        is_tight = line.base - group[-1].base < tight and line not in parted and _is_wrapped(group, line)
        return is_tight or _goes_on(group, line, line in last, columns, line in parted, is_ruled)

    return [Row(group, _cells(group, columns, page)) for group in runs(lines, joins)]


def _starts_row(line: Line) -> bool:
    return len(line.spans) > 1 and not any(span.text[0].islower() for span in line.spans)


def _is_wrapped(group: list[Line], line: Line) -> bool:
    is_second = any(map(has_values, group)) and any(is_value(span.text) for span in line.spans)
    return not is_second and group[-1].spans[0].bold == line.spans[0].bold and not group[-1].text.endswith(":")


def _wraps(group: list[Line], line: Line, columns: list[Column]) -> bool:
    """In a table of words without rules."""
    above = group[-1]
    pitch = (line.base - above.base) / line.size
    has_no_label = line.left > columns[0].right or all(each.left > columns[0].right for each in group)
    is_partial = has_no_label or (line.text[0].islower() and not above.text[0].islower())
    is_prose = _starts_row(group[0]) and any(len(span.words) >= SHORT_LABEL_WORDS for span in group[0].spans[1:])
    runs_on = 2 * sum(span.text[0].islower() for span in line.spans) > len(line.spans) and line.bold == above.bold
    is_partial = is_partial or (is_prose and runs_on and len(group[0].spans) > PAIR)
    return pitch < Pitch.BESIDE or (pitch < Pitch.WRAP and is_partial)


def _goes_on(
    group: list[Line], line: Line, is_last: bool, columns: list[Column], is_parted: bool, is_ruled: bool
) -> bool:
    last, label = group[-1], line.spans[0]
    pitch, is_complete = (line.base - last.base) / line.size, any(map(has_values, group))
    if pitch > LABEL_PITCH or (is_complete and any(is_value(span.text) for span in line.spans[1:])):
        return False
    if pitch < Pitch.BESIDE:
        return True
    starts_small = label.text[0].islower() and not label.text[1:2].isupper()
    if is_parted:
        return starts_small and not is_complete and last.text.endswith(OPEN_ENDS)
    if label.left > columns[0].right:
        return not (is_complete and is_value(label.text))
    if is_complete:
        return starts_small or (is_ruled and is_last and not label.text.endswith(":"))
    before = last.spans[0]
    if before.text.endswith(":") or before.bold != label.bold:
        return False
    if len(last.spans) > 1 and not is_ruled:
        return starts_small
    first_word = label.words[0].right - label.left
    is_full = before.right + first_word > columns[0].right and before.right > columns[1].left - LABEL_ROOM * line.size
    is_open = before.text.endswith(OPEN_ENDS) or (is_full and len(before.words) > SHORT_LABEL_WORDS)
    return starts_small or is_ruled or is_open


def _cells(lines: list[Line], columns: list[Column], page: Page) -> list[str]:
    parts: list[list[str]] = [[] for _ in columns]
    for line in lines:
        walls = page.walls_at(line)
        for span in line.spans:
            under = overlapped(columns, span)
            between = enclosure(walls, span)
            if between and len(centred_in(line.spans, between)) == 1 and _is_merged(between, line, page):
                under = centred_in(columns, between) or under
            if not under or (len(under) > 1 and is_figure(span.text)):
                under = [nearest(columns, span)]
            for at in under if under[0] else under[:1]:  # a long label may reach over empty cells
                if parts[at] and parts[at][-1][-1] == "-" and parts[at][-1][-2:-1].isalpha():
                    parts[at][-1] += span.text
                else:
                    parts[at].append(span.text)
    return [unwrap(part) for part in parts]


def _is_merged(cell: Column, line: Line, page: Page) -> bool:
    """Whether an upright line of the rows beside it breaks off at this cell."""
    near = NEAR_WALL * line.size
    inner = (wall for wall in page.walls if cell.left + CELL_EDGE < wall.left < cell.right - CELL_EDGE)
    return any(wall.top - near < line.base < wall.bottom + near for wall in inner)


def with_sections(rows: list[Row]) -> list[Row]:
    """Writes "Section › label" for a row that is indented under a label without figures."""
    sections: list[tuple[float, str]] = []
    for row in rows:
        label, left = row.cells[0], row.rect.left
        if not label:
            continue
        while sections and left < sections[-1][0] + INDENT:
            sections.pop()
        if not any(row.cells[1:]):
            sections.append((left, label.rstrip(": ")))
        elif sections and len(sections[-1][1]) <= MAX_SECTION_CHARS:
            row.cells[0] = f"{sections[-1][1]} › {label}"
        # A total may be indented further than its parts, and the next rows with it.
        if sections and label.casefold() == f"total {sections[-1][1].casefold()}":
            row.cells[0] = label
            sections.pop()
    _tell_apart(rows)
    return rows


def _tell_apart(rows: list[Row]) -> None:
    """Rows of one label, each under a section of its own, take its name though they are not indented."""
    twins: dict[str, list[tuple[str, Row]]] = defaultdict(list)
    section = ""
    for row in rows:
        if not any(row.cells[1:]):
            section = row.cells[0].rstrip(": ")
        elif " › " in row.cells[0]:
            section = ""  # its rows are indented, so it ends with them
        elif row.cells[0] and 0 < len(section) <= MAX_SECTION_CHARS:
            twins[row.cells[0]].append((section, row))
    for label, found in twins.items():
        if len({section for section, _ in found}) == len(found) > 1:
            for section, row in found:
                row.cells[0] = f"{section} › {label}"
