"""A table's lines into rows, where a cell may be wrapped and a label may stand under a section's."""

import itertools
import statistics
from collections import defaultdict
from dataclasses import dataclass, field

from research_agent.documents.blocks import unwrap
from research_agent.documents.pdf import placement
from research_agent.documents.pdf.cells import is_figure, is_value
from research_agent.documents.pdf.lines import has_values
from research_agent.documents.pdf.measures import BESIDE_PITCH, MIN_ROWS, WRAP_PITCH
from research_agent.documents.pdf.placement import Column, is_walled, overlapped, rule_between
from research_agent.documents.pdf.shapes import Line, Page, Rect, around

INDENT = 2.5
MAX_SECTION_CHARS = 70
OPEN_ENDS = (",", "-", "–", "/", "&", " and", " of", " to", " in", " for", " from", " the", " on", " by", " or")
RULED_FIGURES, RULED_WORDS = 0.8, 0.3  # of a table's rows that have a rule above them, if rules part its rows
NEAR_WALL, CELL_EDGE = 3, 3  # how far above a merged cell a line may end, and the points that are the cell's own edge
TIGHT_SHARE = 0.8  # of the rows' pitch; the lines of one cell stand closer than rows do
LABEL_PITCH = 1.7  # at most, within a wrapped label
LABEL_ROOM, SHORT_LABEL_WORDS = 14, 3  # a label that wraps ends this near the figures, and has more words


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
    parted = [
        rule_between(page, above, below, columns[0].left, right)
        or any(above.base < edge < below.base - below.size / 2 for edge in edges)
        for above, below in itertools.pairwise(lines)
    ]
    if of_figures:
        is_ruled = sum(parted) >= max(MIN_ROWS, RULED_FIGURES * sum(map(has_values, lines[1:])))
    else:
        is_ruled = sum(parted) > max(not is_walled(page, lines[0]), RULED_WORDS * sum(map(_starts_row, lines[1:])))
    steps = [b.base - a.base for a, b in itertools.pairwise(lines) if of_figures and has_values(a) and has_values(b)]
    tight = TIGHT_SHARE * statistics.median_low(steps or [0])
    groups = [[lines[0]]]
    for at, line in enumerate(lines[1:], 1):
        group = groups[-1]
        if is_ruled and is_walled(page, line):
            joins = not parted[at - 1] and not (of_figures and has_values(line) and any(map(has_values, group)))
        elif of_figures and line.base - group[-1].base < tight and not parted[at - 1] and _is_wrapped(group, line):
            joins = True
        elif of_figures:
            is_last = at + 1 == len(lines) or parted[at]  # before a rule
            joins = _goes_on(group, line, is_last, columns, parted[at - 1], is_ruled)
        else:
            joins = not parted[at - 1] and (is_ruled or _wraps(group, line, columns))
        if joins:
            group.append(line)
        else:
            groups.append([line])
    return [Row(group, _cells(group, columns, page)) for group in groups]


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
    return pitch < BESIDE_PITCH or (pitch < WRAP_PITCH and is_partial)


def _goes_on(
    group: list[Line], line: Line, is_last: bool, columns: list[Column], is_parted: bool, is_ruled: bool
) -> bool:
    last, label = group[-1], line.spans[0]
    pitch, is_complete = (line.base - last.base) / line.size, any(map(has_values, group))
    if pitch > LABEL_PITCH or (is_complete and any(is_value(span.text) for span in line.spans[1:])):
        return False
    if pitch < BESIDE_PITCH:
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
        walls = placement.walls_at(page, line)
        for span in line.spans:
            under = overlapped(columns, span)
            between = placement.enclosure(walls, span)
            if between and len(placement.centred_in(line.spans, between)) == 1 and _is_merged(between, line, page):
                under = placement.centred_in(columns, between) or under
            if not under or (len(under) > 1 and is_figure(span.text)):
                under = [placement.nearest(columns, span)]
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
