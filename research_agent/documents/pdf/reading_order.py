"""Cuts a page into the parts that are read one after another."""

import itertools
from collections import Counter
from collections.abc import Iterator

from research_agent.documents.pdf.cells import is_figure
from research_agent.documents.pdf.lines import find_lines
from research_agent.documents.pdf.measures import PARAGRAPH_PITCH, SLACK
from research_agent.documents.pdf.shapes import Line, Page, Span

MIN_WIDTH = 7  # of a column, in letter sizes
MAX_DEPTH = 6
MAX_TRIES = 6
MIN_LINES = 4  # of columns
MIN_OFFSET = 50  # points from the margin to a second column
GUTTER = 2.5  # points before a column's start, where it is looked for
RULE_REACH = 20  # points on each side of a gutter; a rule this long cuts it
BAND_PITCH = 4  # so does a gap this large
LEVEL_SHARE = 0.5  # of the lines; with fewer level across the gutter, they are no rows
LIKE = 0.75, 1.33  # of one column's width or length to the other's
WIDER = 1.5  # the first column is no more than this times the second
INDEX_LINES, LONG_LINES, END_LINES = 12, 7, 2  # a list and a sure column have more, and a text's last lines no more
WIDE_SHARE, FIGURE_SHARE, RUN_ON_SHARE = 0.55, 0.3, 0.3  # of the lines of flowing text: at least, at most, at least
TOGETHER_SHARE = 0.7  # of paragraphs that start level in a table


def find_columns(spans: list[Span], page: Page, depth: int = 0) -> list[list[Line]]:
    lines = find_lines(spans)
    starts = Counter(round(span.left) for span in spans if span.right - span.left > MIN_WIDTH * span.size)
    margin = min(starts, default=0)
    gutters = [x - GUTTER for x, count in starts.most_common() if count > 1 and x > margin + MIN_OFFSET]
    for x in gutters[:MAX_TRIES] if depth < MAX_DEPTH else ():
        parts: list[list[Span]] = [[]]
        for band in _bands(lines, x, page):
            whole = [span for line in band for span in line.spans]
            left, right = [span for span in whole if span.right <= x], [span for span in whole if span.left >= x]
            if len(band) >= MIN_LINES and left and right and _are_columns(find_lines(left), find_lines(right)):
                parts += [left, right, []]
            else:
                parts[-1] += whole
        if len(parts) > 1:
            return [column for part in parts if part for column in find_columns(part, page, depth + 1)]
    return [lines] if lines else []


def _bands(lines: list[Line], x: float, page: Page) -> Iterator[list[Line]]:
    """Runs of lines through which a gutter at `x` goes unbroken. A line that crosses it is a band of its own."""
    rules = [rule.top for rule in reversed(page.rules) if rule.left < x - RULE_REACH and rule.right > x + RULE_REACH]
    band: list[Line] = []
    for line in lines:
        is_cut = bool(band) and line.base - band[-1].base > BAND_PITCH * line.size
        while rules and rules[-1] < line.base:
            is_cut = bool(rules.pop()) or is_cut
        crosses = any(span.left < x < span.right for span in line.spans)
        if band and (is_cut or crosses):
            yield band
            band = []
        if crosses:
            yield [line]
        else:
            band.append(line)
    yield band


def _are_columns(left: list[Line], right: list[Line]) -> bool:
    """Text runs on from line to line in a column. In a table it runs across."""
    flows = _flows(left), _flows(right)
    ours, theirs = (max(line.right for line in side) - min(line.left for line in side) for side in (left, right))
    bases = {round(line.base) for line in left}
    fewer, more = sorted((len(left), len(right)))
    is_uneven = sum(round(line.base) in bases for line in right) / fewer < LEVEL_SHARE
    if not any(flows):  # long lists side by side, as in an index, whose lines are seldom level
        is_plain = all(len(line.spans) == 1 and not is_figure(line.text) for line in left + right)
        return is_plain and is_uneven and fewer > max(INDEX_LINES, LIKE[0] * more)
    if all(flows):
        return is_uneven or (ours < WIDER * theirs and not _start_together(left, right))
    if flows[0] and len(right) <= END_LINES and abs(right[0].base - left[0].base) < SLACK:  # the end of the text
        return len(left) >= MIN_LINES and all(len(line.spans) == 1 and not is_figure(line.text) for line in right)
    flowing, other = (left, right) if flows[0] else (right, left)
    is_alike = LIKE[0] < ours / max(1, theirs) < LIKE[1]
    return is_alike and len(flowing) > LONG_LINES and (is_uneven or not _start_together(other, flowing))


def _flows(lines: list[Line]) -> bool:
    wide = [line for line in lines if sum(s.right - s.left for s in line.spans) > MIN_WIDTH * line.size]
    figures = sum(len(line.spans) > 1 and is_figure(line.spans[-1].text) for line in lines)
    runs_on = sum(line.starts_small for line in lines[1:])
    is_prose = len(wide) > WIDE_SHARE * len(lines) and figures < FIGURE_SHARE * len(lines)
    return is_prose and runs_on > RUN_ON_SHARE * (len(lines) - 1)


def _start_together(left: list[Line], right: list[Line]) -> bool:
    """Whether the paragraphs of one side begin level with those of the other, as the cells of a row do."""
    after_gaps = (
        [b for a, b in itertools.pairwise(side) if b.base - a.base > PARAGRAPH_PITCH * b.size] for side in (left, right)
    )
    ours, theirs = ({round(line.base) for line in side if not line.starts_small} for side in after_gaps)
    return len(ours & theirs) > max(1, TOGETHER_SHARE * len(ours))
