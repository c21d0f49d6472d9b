"""Finds the lines above a table's figures that are its header, and not its title or its first rows."""

import itertools
import re

from research_agent.core.text.scales import states_scale
from research_agent.documents.pdf import measures
from research_agent.documents.pdf.cells import CURRENCY, is_figure, is_value, is_year
from research_agent.documents.pdf.lines import NUMBERING, has_item_mark, has_values
from research_agent.documents.pdf.measures import BESIDE_PITCH, CELL_PITCH, PAIR, SLACK, TABLE_PITCH
from research_agent.documents.pdf.placement import Column, overlapped, rule_between, rules_within
from research_agent.documents.pdf.shapes import Line, Page

MAX_HEADER_LINES = 14
MAX_SECTION_LINES = 5  # between the header and the first figures
TITLE_WIDTH, TITLE_SIZE = 12, 1.3  # a lone text that is wider, or this times the figures' size, is a title
STUB_PITCH = 1.3  # at most, from a line of the header to the name of its labels
_MONEY = re.compile(CURRENCY)


def header_above(lines: list[Line], first: int, limit: int, columns: list[Column], page: Page) -> tuple[int, int]:
    """Where the header starts, and where the rows do: labels of sections may stand before the first figures."""
    if len(columns) < PAIR:
        return first, first

    def is_near(at: int, gap: float) -> bool:
        return at > limit and lines[at].base - lines[at - 1].base < gap * lines[at].size

    def is_label(line: Line) -> bool:
        is_long = line.right < columns[-1].left and line.left < columns[0].left + SLACK and line.text[-1] not in ".:"
        return len(line.spans) == 1 and line.left < columns[0].right and (line.right < columns[1].left or is_long)

    def is_header(line: Line) -> bool:
        stub = line.spans[0]
        crosses = stub.left < columns[0].centre and stub.right > columns[1].right
        is_wide = stub.left < columns[0].right and stub.right - stub.left > TITLE_WIDTH * stub.size
        is_title = len(line.spans) == 1 and (is_wide or line.size > TITLE_SIZE * lines[first].size)
        is_item = has_item_mark(line) or (NUMBERING.fullmatch(stub.words[0].text) and line.text.endswith("."))
        return not (is_label(line) or crosses or is_title or is_item or has_values(line))

    start = first
    while first - start < MAX_SECTION_LINES and is_near(start, TABLE_PITCH) and is_label(lines[start - 1]):
        start -= 1
    top = start
    while start - top < MAX_HEADER_LINES and is_near(top, TABLE_PITCH if top == start else measures.HEADER_PITCH):
        if top < start and _is_title(lines[top - 1], lines[top], columns, page):
            break
        if is_header(lines[top - 1]):
            top -= 1
        elif top < start and is_label(lines[top - 1]) and is_near(top - 1, STUB_PITCH) and is_header(lines[top - 2]):
            top -= 2
        else:
            break
    if top == start:  # with no header, lines above belong to the table only if they lead into its first row
        while first > start and _leads_into(lines[first - 1], lines[first]):
            first -= 1
        return first, first
    while start < first and (
        states_scale(lines[start].text) or lines[start].base - lines[start - 1].base < BESIDE_PITCH * lines[start].size
    ):
        start += 1
    return top, start


def _is_title(line: Line, below: Line, columns: list[Column], page: Page) -> bool:
    """A title is centred over the labels and the figures together."""
    span = line.spans[0]
    centres = ((columns[0].left + columns[-1].right) / 2, page.width / 2)
    if len(line.spans) > 1 or min(abs(span.centre - centre) for centre in centres) > line.size:
        return False
    rules = rules_within(page, line.base, below.base - below.size / 2)
    offset = min(min(abs(span.centre - other.centre), abs(span.right - other.right)) for other in below.spans)
    is_wrapped = below.base - line.base < CELL_PITCH * line.size and len(below.spans) > 1 and offset < SLACK
    return not is_wrapped and not any(rule.left > columns[0].right for rule in rules)


def end_of_header(lines: list[Line], top: int, start: int, columns: list[Column], page: Page) -> int:
    """Rows of words may come before the first row of figures. Each has a label, and a rule or bold type above."""
    first = next(line for line in lines[start:] if has_values(line))
    figures = [columns[at] for span in first.spans[1:] if is_figure(span.text) for at in overlapped(columns, span)]
    if all(is_value(span.text) for span in lines[top].spans):
        return top  # a sum that has no label
    if is_dated_like(lines[top], first):
        return top
    for at in range(top + 1, start):
        above, line = lines[at - 1], lines[at]
        is_ruled = rule_between(page, above, line, columns[0].left, columns[-1].right)
        is_over_figures = any(overlapped(figures, span) for span in line.spans)
        has_label = line.left < columns[0].right and 1 < len(line.spans) <= len(above.spans) + 1
        if any(_MONEY.match(span.text) and is_value(span.text) for span in line.spans) or is_dated_like(line, first):
            return at
        is_apart = line.base - above.base > CELL_PITCH * line.size or line.right < above.left
        if len(line.spans) == 1 and at + 1 == start and is_apart and not is_over_figures:
            return at  # a section's label, in a column of words
        if len(above.spans) == 1 or may_be_header(line):
            continue
        if is_ruled and not is_over_figures:
            return at  # the wrapped words of the first row
        is_dated = is_year(above.spans[-1].text) and line.spans[-1].text[0].isdigit()  # as "7 years" is
        is_complete = is_ruled or is_dated or above.spans[-1].bold
        if has_label and (is_complete or (above.left < columns[0].right and line.text[0].isupper())):
            return at
    return start


def is_dated_like(line: Line, row: Line) -> bool:
    """Where each row is a year's, figures such as 1950 do not make one of them a header."""
    ours, theirs = line.spans[0], row.spans[0]
    is_level = len(line.spans) > 1 and ours.left < theirs.right and theirs.left < ours.right
    return is_level and is_year(ours.text) and is_year(theirs.text) and all(is_figure(s.text) for s in line.spans[1:])


def may_be_header(line: Line) -> bool:
    return (
        states_scale(line.spans[0].text)
        or line.text[0] == "("
        or line.spans[-1].bold
        or any(is_year(span.text[-4:]) or is_year(span.text) for span in line.spans[1:])
    )


def _leads_into(label: Line, row: Line) -> bool:
    is_near = row.base - label.base < measures.PARAGRAPH_PITCH * row.size
    return is_near and (row.text[0].islower() or row.left > label.left + SLACK)


def heads_a_pair(header: list[Line], rows: list[Line], page: Page) -> bool:
    """Above one column of figures, "Tenant  Ada Berg" is not a header."""
    last = header[-1]
    if len(last.spans) == 1 or states_scale(last.text) or is_year(last.spans[-1].text[-4:]):
        return not last.spans[0].text.endswith(":") or len(last.spans) == 1
    left, right = last.spans[-1].left, last.right
    is_ruled = [rule_between(page, above, below, left, right) for above, below in itertools.pairwise([last, *rows[:2]])]
    return last.spans[-1].bold > rows[0].spans[-1].bold or is_ruled == [True, False]
