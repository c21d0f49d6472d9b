"""Cuts a page into the parts that are read one after another."""

import itertools
from collections import Counter
from collections.abc import Iterator

from research_agent.documents.pdf.cells import is_figure
from research_agent.documents.pdf.lines import find_lines
from research_agent.documents.pdf.shapes import Line, Page, Span

MIN_WIDTH = 7  # of a column, in letter sizes
MAX_DEPTH = 6
MAX_TRIES = 6


def find_columns(spans: list[Span], page: Page, depth: int = 0) -> list[list[Line]]:
    lines = find_lines(spans)
    starts = Counter(round(span.left) for span in spans if span.right - span.left > MIN_WIDTH * span.size)
    margin = min(starts, default=0)
    gutters = [x - 2.5 for x, count in starts.most_common() if count > 1 and x > margin + 50]
    for x in gutters[:MAX_TRIES] if depth < MAX_DEPTH else ():
        parts: list[list[Span]] = [[]]
        for band in _bands(lines, x, page):
            whole = [span for line in band for span in line.spans]
            left, right = [span for span in whole if span.right <= x], [span for span in whole if span.left >= x]
            if len(band) > 3 and left and right and _are_columns(find_lines(left), find_lines(right)):
                parts += [left, right, []]
            else:
                parts[-1] += whole
        if len(parts) > 1:
            return [column for part in parts if part for column in find_columns(part, page, depth + 1)]
    return [lines] if lines else []


def _bands(lines: list[Line], x: float, page: Page) -> Iterator[list[Line]]:
    """Runs of lines through which a gutter at `x` goes unbroken. A line that crosses it is a band of its own."""
    rules = [rule.top for rule in reversed(page.rules) if rule.left < x - 20 and rule.right > x + 20]
    band: list[Line] = []
    for line in lines:
        is_cut = bool(band) and line.base - band[-1].base > 4 * line.size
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
    level = sum(round(line.base) in bases for line in right) / min(len(left), len(right))
    if not any(flows):  # long lists side by side, as in an index, whose lines are seldom level
        is_plain = all(len(line.spans) == 1 and not is_figure(line.text) for line in left + right)
        return is_plain and level < 0.5 and min(len(left), len(right)) > max(12, 0.75 * max(len(left), len(right)))
    if all(flows):
        return level < 0.5 or (ours < 1.5 * theirs and not _start_together(left, right))
    other = right if flows[0] else left
    if flows[0] and len(right) < 3 and abs(right[0].base - left[0].base) < 2:  # the end of the text
        return len(left) > 3 and all(len(line.spans) == 1 and not is_figure(line.text) for line in right)
    return 0.75 < ours / max(1, theirs) < 1.33 and len(left if flows[0] else right) > 7 and (
        level < 0.5 or not _start_together(other, left if flows[0] else right)
    )  # fmt: skip


def _flows(lines: list[Line]) -> bool:
    if len(lines) < 2:
        return False
    wide = [line for line in lines if sum(s.right - s.left for s in line.spans) > MIN_WIDTH * line.size]
    figures = sum(len(line.spans) > 1 and is_figure(line.spans[-1].text) for line in lines)
    runs_on = sum(_runs_on(line) for line in lines[1:])
    return len(wide) > 0.55 * len(lines) and figures < 0.3 * len(lines) and runs_on > 0.3 * (len(lines) - 1)


def _runs_on(line: Line) -> bool:
    return line.text[0].isalpha() and not line.text[0].isupper()


def _start_together(left: list[Line], right: list[Line]) -> bool:
    """Whether the paragraphs of one side begin level with those of the other, as the cells of a row do."""
    ours, theirs = (
        {round(b.base) for a, b in itertools.pairwise(side) if b.base - a.base > 1.6 * b.size and not _runs_on(b)}
        for side in (left, right)
    )
    return len(ours & theirs) > max(1, 0.7 * len(ours))
