"""Cuts a page into its columns: by the order in which the file draws its text, or by how their lines run on."""

import itertools
from collections import Counter
from operator import attrgetter
from statistics import median

from research_agent.documents.pdf.lines import find_lines, is_ended, is_figure
from research_agent.documents.pdf.shapes import SLACK, Line, Page, Pitch, Rect, Span, Word, runs, within
from research_agent.documents.pdf.spelling import spell

MIN_WIDTH = 7  # of a column, in letter sizes
MAX_DEPTH = 6
MAX_TRIES = 6
MIN_LINES = 4  # of columns
PROSE_WIDTH, MIN_PROSE_LINES = 10, 5  # of each of two columns that are drawn in turn
CROSSING = 0.15  # of the first one's lines, at most, reach into the second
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
# Of a column of prose as the file draws it.
SURE_LINES = 12  # one with more needs no sentence that goes on in the next
PROSE_SHARE, MIN_WORDS = 0.4, 2  # of its lines, that start with a small letter; and the words of most
Rows = list[list[Word]]


def find_columns(spans: list[Span], page: Page, depth: int = 0) -> list[list[Line]]:
    lines = find_lines(spans)
    starts = Counter(round(span.left) for span in spans if span.right - span.left > MIN_WIDTH * span.size)
    margin = min(starts, default=0)
    gutters = [x - GUTTER for x, count in starts.most_common() if count > 1 and x > margin + MIN_OFFSET]
    gutters = gutters[:MAX_TRIES] if depth < MAX_DEPTH else []
    if drawn := next(filter(None, (_drawn_in_turn(spans, x, page) for x in gutters)), None):
        return [column for part in drawn if part for column in find_columns(part, page, depth + 1)]
    for x in gutters:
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


def _drawn_in_turn(spans: list[Span], x: float, page: Page) -> list[list[Span]]:
    """Most files draw one column and then the next, but a table row by row. That holds for lists and formulas too.

    Returns what is above the columns, the two of them, and what is below.
    """
    turns = runs(sorted(spans, key=lambda span: span.words[0].order), lambda run, s: (s.left < x) == (run[0].left < x))
    at = max(range(len(turns)), key=lambda at: (turns[at][0].left >= x) * sum(map(_is_prose, turns[at])))
    right = turns[at]
    top, bottom = min(span.base - span.size for span in right), max(span.base + span.size for span in right)
    beside = [span for span in turns[at - 1] if at and top < span.base < bottom]
    ours, theirs = ([span.right - span.left for span in side if _is_prose(span)] for side in (beside, right))
    is_prose = min(len(ours), len(theirs)) >= MIN_PROSE_LINES and LIKE[0] < median(ours) / median(theirs) < LIKE[1]
    is_crossed = sum(span.right > x for span in beside) > CROSSING * len(beside)
    is_ruled = any(top < rule.top < bottom for rule in _rules_across(page, x))
    if not is_prose or is_crossed or is_ruled or _start_together(find_lines(beside), find_lines(right)):
        return []
    bands = (band for band in _bands(find_lines(spans), x, page) if band[0].base < bottom)
    bottom = max(bottom, *(band[-1].base + SLACK for band in bands))  # their footnotes may be drawn later
    parts: list[list[Span]] = [[], [], [], []]
    for span in spans:
        is_below = span.base >= bottom and span not in turns[at - 1]
        parts[0 if span.base <= top else 3 if is_below else 1 + (span.left >= x)].append(span)
    return parts


def _rules_across(page: Page, x: float) -> list[Rect]:
    return [rule for rule in page.rules if rule.left < x - RULE_REACH and rule.right > x + RULE_REACH]


def _is_prose(span: Span) -> bool:
    return span.right - span.left > PROSE_WIDTH * span.size


def _bands(lines: list[Line], x: float, page: Page) -> list[list[Line]]:
    """Runs of lines through which a gutter at `x` goes unbroken. A line that crosses it is a band of its own."""
    rules = _rules_across(page, x)

    def goes_on(band: list[Line], line: Line) -> bool:
        is_cut = line.base - band[-1].base > BAND_PITCH * line.size or within(rules, band[-1].base, line.base)
        return not is_cut and not any(span.left < x < span.right for span in band[-1].spans + line.spans)

    return runs(lines, goes_on)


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
        [b for a, b in itertools.pairwise(side) if b.base - a.base > Pitch.PARAGRAPH * b.size] for side in (left, right)
    )
    ours, theirs = ({round(line.base) for line in side if not line.starts_small} for side in after_gaps)
    return len(ours & theirs) > max(1, TOGETHER_SHARE * len(ours))


def as_drawn_if_mixed(columns: list[list[Line]], page: Page) -> list[list[Line]]:
    """The columns, or if one of their lines holds words of two columns of prose, plain text in the file's own order."""
    lines = [line for column in columns for line in column]
    words = sorted((word for line in lines for span in line.spans for word in span.words), key=attrgetter("order"))
    drawn = runs(words, lambda row, word: abs(word.base - row[0].base) < word.size / 2)
    blocks = runs((sorted(row, key=attrgetter("left")) for row in drawn), _is_below)
    pairs = [pair for pair in itertools.pairwise(filter(_runs_on, blocks)) if _are_side_by_side(*pair, page)]
    places = {word: (line, span) for line in lines if pairs for span in line.spans for word in span.words}
    held = ([{places[word][0] for row in side for word in row} for side in pair] for pair in pairs)
    if page.mirrored or not any(left & right for left, right in held):
        return columns

    def line_of(row: list[Word], edge: float) -> Line:
        cells = runs(row, lambda cell, word: row[-1].right < edge or places[word] == places[cell[0]])
        return Line([Span(cell, spell(cell, mirrored=False) or cell[0].text) for cell in cells])

    edges = (median(row[-1].right + Pitch.TABLE * row[0].size for row in rows) * _runs_on(rows) for rows in blocks)
    return [[line_of(row, edge) for row in rows] for rows, edge in zip(blocks, edges, strict=True)]


def _is_below(rows: Rows, row: list[Word]) -> bool:
    return 0 < row[0].base - rows[-1][0].base < Pitch.TABLE * row[0].size and row[-1].right > rows[-1][0].left


def _runs_on(rows: Rows) -> bool:
    small = sum(row[0].text[0].islower() for row in rows)
    return len(rows) >= MIN_LINES and small > PROSE_SHARE * len(rows) and median(map(len, rows)) >= MIN_WORDS


def _are_side_by_side(left: Rows, right: Rows, page: Page) -> bool:
    """Two cells of a table may look the same, but no sentence goes on from one to the other."""
    end, start = median(row[-1].right for row in left), median(row[0].left for row in right)
    reach = Pitch.HEADER * right[0][0].size
    rules = within(page.rules, right[0][0].base, right[-1][0].base + reach)
    is_ruled = any(rule.left < end and start < rule.right for rule in rules)
    goes_on = not is_ended(left[-1][-1].text) and right[0][0].text[0].islower()
    return end < start and not is_ruled and (goes_on or min(len(left), len(right)) > SURE_LINES)
