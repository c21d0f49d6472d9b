"""What is printed around the text: running headers and footers, page numbers and line numbers."""

import itertools
import re
from collections import defaultdict

from research_agent.documents.pdf.lines import find_lines, is_value
from research_agent.documents.pdf.shapes import PAIR, SLACK, Line, Page, Pitch, Span

EDGE_LINES = 4
MARGIN = 0.13  # of the page's height
NEARBY_PAGES = 4
UNCOUNTED_PAGES = 60
SHORT_FILE_PAGES = 3  # in such a file, a line that recurs once is a running line
DRIFT = 3  # of a running line's height, from page to page
HEADER_SIZE, CELL_WORDS = 0.75, 4  # a table's header is no smaller against its rows, and their cells are no longer
# Of numbers that count lines.
MIN_NUMBERS, MAX_DIGITS = 3, 4
STEPS = {1: 4, 5: 2, 10: 2}  # what they may count by, and how many such steps show it
LINES_PER_STEP = 3  # there are more where they count by fives or tens
STEADY_SHARE, CELLS_SHARE = 0.8, 0.4  # at least so many steps are the same, and at most so many lines have cells
RUN_ON_SHARE, FILLED_SHARE = 0.2, 0.9  # a list has fewer lines that start small, and text by more of its numbers
PAGE_NUMBERS, PAGE_HEIGHT, PAGE_EDGE = 20, 0.6, 0.12  # so many, down this share of a page and within this of its side
_PAGE_NUMBER = re.compile(
    r"(?:page |p\. ?|seite )?[-–— ]*(?:[A-Z]-)?(?:\d{1,4}|[ivx]{1,6})[-–— ]*(?:(?:of|/|von|de|sur) ?\d{1,4})?",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d{1,9}")


def is_page_number(line: Line) -> bool:
    return bool(_PAGE_NUMBER.fullmatch(line.text))


def without_page_number(text: str, page: Page) -> str:
    """A cover and a preface may be left out of the count, so the printed number is only near the page's own."""
    text = _NUMBER.sub(lambda number: "" if abs(int(number[0]) - page.number) < UNCOUNTED_PAGES else number[0], text)
    return "" if re.fullmatch("[ivx]+", text) else text


def running_lines(pages: list[tuple[Page, list[Line]]]) -> list[list[Line]]:
    """For each page, the lines at its top and bottom that recur on the pages around it."""
    seen: dict[tuple[int, str], dict[int, Line]] = defaultdict(dict)
    for at, (_, lines) in enumerate(pages):
        for side, edge in enumerate(_edges(lines)):
            for line in edge[:EDGE_LINES]:
                seen[side, _NUMBER.sub("#", line.text)][at] = line

    def recurs(at: int, side: int, line: Line) -> bool:
        page, others = pages[at][0], seen[side, _NUMBER.sub("#", line.text)]
        near = [n for n in range(at - NEARBY_PAGES, at + NEARBY_PAGES + 1) if n != at and n in others]
        twins = [others[n] for n in near if _is_same(line, others[n], n - at)]
        is_in_margin = (page.height - line.base if side else line.base - line.size) < MARGIN * page.height
        # A footer may follow the text up a short page, but then it counts the pages.
        may_float = side and not line.text.endswith(".")
        staying = {twin for twin in twins if is_in_margin and abs(twin.base - line.base) < DRIFT * line.size}
        floating = {twin for twin in twins if may_float and twin.text != line.text}
        return len(staying | floating) > (len(pages) > SHORT_FILE_PAGES)

    def counts_pages(at: int, side: int, line: Line) -> bool:
        """A header may name each chapter beside the page's number."""
        near = [n for n in (at - 2, at - 1, at + 1, at + 2) if 0 <= n < len(pages) and pages[n][1]]
        level = {n: other for n in near if abs((other := pages[n][1][-side]).base - line.base) < 1}
        return sum(any(own + n - at in _end_numbers(level[n]) for own in _end_numbers(line)) for n in level) > 1

    found = []
    for at, (page, lines) in enumerate(pages):
        running: list[Line] = []
        for side, edge in enumerate(_edges(lines)):
            count = 0
            for depth, (line, inner) in enumerate(itertools.pairwise(edge[: EDGE_LINES + 1])):
                is_own_number = not depth and is_page_number(line) and without_page_number(line.text, page) != line.text
                is_running = not _is_in_table(line, inner) and (is_own_number or recurs(at, side, line))
                if not is_running and (depth or not counts_pages(at, side, line)):
                    break
                is_apart = abs(inner.base - line.base) > Pitch.PARAGRAPH * min(line.size, inner.size)
                if is_apart or (is_page_number(line) and recurs(at, side, line)):
                    count = depth + 1
            running += edge[:count]
        found.append(running if len(set(running)) < len(lines) else [*filter(is_page_number, running)])
    return found


def _edges(lines: list[Line]) -> tuple[list[Line], list[Line]]:
    return lines[: EDGE_LINES + 1], lines[: -EDGE_LINES - 2 : -1]


def _end_numbers(line: Line) -> set[int]:
    ends = (line.spans[0].text, line.spans[-1].text) if len(line.spans) == PAIR else ()
    return {int(text) for text in ends if _NUMBER.fullmatch(text)}


def _is_same(line: Line, other: Line, pages_on: int) -> bool:
    """The same but for a number that counts the pages."""
    pairs = zip(_NUMBER.findall(line.text), _NUMBER.findall(other.text), strict=False)
    return all(int(theirs) - int(ours) in (0, pages_on) for ours, theirs in pairs)


def _is_in_table(line: Line, inner: Line) -> bool:
    """A header that is repeated on each page of a long table stays with its table."""
    is_close = abs(inner.base - line.base) < Pitch.HEADER * line.size and line.size > HEADER_SIZE * inner.size
    is_short = all(len(span.words) <= CELL_WORDS for span in inner.spans[1:])
    is_row = len(inner.spans) > 1 and is_short and (len(inner.spans) > PAIR or is_value(inner.spans[1].text))
    is_over_cells = line.left > inner.left - line.size and any(span.left > inner.spans[0].right for span in line.spans)
    return is_close and is_row and is_over_cells and (len(line.spans) > 1 or inner.base > line.base)


def without_line_numbers(spans: list[Span], page: Page) -> list[Span]:
    """Drops a count of the lines, by ones or by fives, that runs down the margin."""
    numbers = [span for span in spans if span.text.isdecimal() and len(span.text) <= MAX_DIGITS]
    if len(numbers) < MIN_NUMBERS:
        return spans
    others = [span for span in spans if not span.text.isdecimal()]
    lefts, rights = sorted(span.left for span in others), sorted(span.right for span in others)
    for margin in (
        [span for span in numbers if lefts and span.right < lefts[len(lefts) // 10]],
        [span for span in numbers if rights and span.left > rights[-1 - len(rights) // 10]],
    ):
        if len(margin) >= MIN_NUMBERS and _counts_lines(margin, others, page):
            dropped = set(margin)
            spans = [span for span in spans if span not in dropped]
    return spans


def _counts_lines(numbers: list[Span], others: list[Span], page: Page) -> bool:
    steps = [int(b.text) - int(a.text) for a, b in itertools.pairwise(numbers)]
    step = max(set(steps), key=steps.count)
    if step not in STEPS or steps.count(step) < max(STEADY_SHARE * len(steps), STEPS[step]):
        return False
    lines = [line for line in find_lines(others) if numbers[0].base - SLACK < line.base < numbers[-1].base + SLACK]
    if not lines or sum(len(line.spans) > 1 for line in lines) > CELLS_SHARE * len(lines):
        return False  # they number the rows of a table
    if step > 1:
        return len(lines) > LINES_PER_STEP * len(steps)
    # A list's items each begin a sentence, and have no number beside an empty line.
    bases = {round(span.base) for span in numbers}
    runs_on = sum(line.text[0].islower() for line in lines if round(line.base) in bases)
    fills_page = len(numbers) >= PAGE_NUMBERS and numbers[-1].base - numbers[0].base > PAGE_HEIGHT * page.height
    is_no_list = runs_on > RUN_ON_SHARE * len(numbers) or len(lines) < FILLED_SHARE * len(numbers)
    return is_no_list or (fills_page and numbers[0].left < PAGE_EDGE * page.width)
