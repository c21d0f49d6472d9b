"""Finds the header among the lines above a table's figures and names the columns from it, or declines to."""

import itertools
import re
from dataclasses import dataclass

from research_agent.core.text.amounts import CURRENCY_SIGN
from research_agent.core.text.scales import states_scale
from research_agent.documents.blocks import unwrap
from research_agent.documents.pdf.lines import NUMBERING, has_item_mark, has_values, is_figure, is_value, is_year
from research_agent.documents.pdf.rows import Column, centred_in, enclosure, nearest, overlapped
from research_agent.documents.pdf.shapes import PAIR, SLACK, Line, Page, Pitch, Rect, Span, Word, runs, within
from research_agent.documents.pdf.spelling import spell
from research_agent.documents.tables.grid import sharing_a_scale

MAX_HEADER_LINES = 14
MAX_SECTION_LINES = 5  # between the header and the first figures
TITLE_WIDTH, TITLE_SIZE = 12, 1.3  # a lone text that is wider, or this times the figures' size, is a title
STUB_PITCH = 1.3  # at most, from a line of the header to the name of its labels
FEW_COLUMNS = 3
MAX_NAME_CHARS = 200
WORDS_WIDTH = 120  # a wider column holds words, which need no name
MAX_CORNER_CHARS = 30  # of the name of the labels
NAME_GAP = 0.42  # a wider one may part two names
TYPED_WIDTH, TYPED_SPACE, TYPED_SLACK = 0.6, 0.62, 0.02  # a typewriter's letter, its widest space, and how letters vary
UNDERLINE_DEPTH = 1.5  # how far below a name its rule may lie
TIER_PITCH = 0.9  # at least, between two tiers of a header
OFF_ONE, OFF_SEVERAL, OFF_ALL = 0.6, 1.2, 2.5  # how far a name may be off the middle of so many columns
_MONEY = re.compile(CURRENCY_SIGN)
# What stands over the labels is often said of the whole table, as "Years ended June 30," is.
_NO_NAME = re.compile(r"^\(|(?:[:,]|\d{4})$|\b(?:ended|ending|as of|as at)\b", re.IGNORECASE)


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
    while first - start < MAX_SECTION_LINES and is_near(start, Pitch.TABLE) and is_label(lines[start - 1]):
        start -= 1
    top = start
    while start - top < MAX_HEADER_LINES and is_near(top, Pitch.TABLE if top == start else Pitch.HEADER):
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
        states_scale(lines[start].text) or lines[start].base - lines[start - 1].base < Pitch.BESIDE * lines[start].size
    ):
        start += 1
    return top, start


def _is_title(line: Line, below: Line, columns: list[Column], page: Page) -> bool:
    """A title is centred over the labels and the figures together."""
    span = line.spans[0]
    centres = ((columns[0].left + columns[-1].right) / 2, page.width / 2)
    if len(line.spans) > 1 or min(abs(span.centre - centre) for centre in centres) > line.size:
        return False
    rules = within(page.rules, line.base, below.base - below.size / 2)
    offset = min(min(abs(span.centre - other.centre), abs(span.right - other.right)) for other in below.spans)
    is_wrapped = below.base - line.base < Pitch.CELL * line.size and len(below.spans) > 1 and offset < SLACK
    return not is_wrapped and not any(rule.left > columns[0].right for rule in rules)


def end_of_header(lines: list[Line], top: int, start: int, columns: list[Column], page: Page) -> int:
    """Rows of words may come before the first row of figures. Each has a label, and a rule or bold type above."""
    first = next(line for line in lines[start:] if has_values(line))
    figures = [columns[at] for span in first.spans[1:] if is_figure(span.text) for at in overlapped(columns, span)]
    if all(is_value(span.text) for span in lines[top].spans) or is_dated_like(lines[top], first):
        return top  # a sum that has no label, or a year's row
    for at in range(top + 1, start):
        above, line = lines[at - 1], lines[at]
        is_ruled = page.rule_between(above, line, columns[0].left, columns[-1].right)
        is_over_figures = any(overlapped(figures, span) for span in line.spans)
        has_label = line.left < columns[0].right and 1 < len(line.spans) <= len(above.spans) + 1
        if any(_MONEY.match(span.text) and is_value(span.text) for span in line.spans) or is_dated_like(line, first):
            return at
        is_apart = line.base - above.base > Pitch.CELL * line.size or line.right < above.left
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
    is_near = row.base - label.base < Pitch.PARAGRAPH * row.size
    return is_near and (row.text[0].islower() or row.left > label.left + SLACK)


def heads_a_pair(header: list[Line], rows: list[Line], page: Page) -> bool:
    """Above one column of figures, "Tenant  Ada Berg" is not a header."""
    last = header[-1]
    if len(last.spans) == 1 or states_scale(last.text) or is_year(last.spans[-1].text[-4:]):
        return not last.spans[0].text.endswith(":") or len(last.spans) == 1
    left, right = last.spans[-1].left, last.right
    is_ruled = [page.rule_between(above, below, left, right) for above, below in itertools.pairwise([last, *rows[:2]])]
    return last.spans[-1].bold > rows[0].spans[-1].bold or is_ruled == [True, False]


@dataclass
class _Cell:
    span: Span
    over: list[int]  # the columns that it names
    is_ruled: bool  # lines show which they are


def name_columns(lines: list[Line], columns: list[Column], page: Page) -> tuple[list[str], list[str]]:
    """The name of each column, and the header's other text. If a name is in doubt, it is all other text."""
    titles: list[str] = []
    placed: list[_Cell] = []
    stub: list[str] = []
    scale: Span | None = None  # alone on a line under the names
    for line in reversed(lines):
        spans = [part for span in line.spans for part in _split(span, columns, page)]
        if _is_stub(spans[0], columns, len(spans)):
            stub.insert(0, spans.pop(0).text)
        if len(spans) == 1 and states_scale(spans[0].text) and (len(columns) > PAIR and spans[0].text[0] == "("):
            scale = scale if placed else spans[0]
            titles.insert(0, spans.pop().text)
        cells = [_cell(span, spans, placed, columns, page) for span in spans]
        _share_out(cells, placed, columns)
        named = [at for cell in cells for at in cell.over]
        if len(named) > len(set(named)):
            return [], [line.text for line in lines]
        placed += [cell for cell in cells if cell.over]
        titles = [cell.span.text for cell in cells if not cell.over] + titles
    stacks = [[cell for cell in reversed(placed) if at in cell.over] for at in range(len(columns))]
    names = [_joined([cell.span.text for cell in stack]) for stack in stacks]
    if not _are_sure(names[1:], stacks[1:], columns[1:]):
        return [], [line.text for line in lines]
    if scale and scale.text in titles and (own := _scaled_alone(scale, names, placed, columns, page)):
        titles.remove(scale.text)
        names = [f"{name} {scale.text}" if at in own else name for at, name in enumerate(names)]
    titles = [text for text in stub if states_scale(text) and text[0] + text[-1] == "()"] + titles
    corner = unwrap(text for text in stub if text not in titles)
    if states_scale(corner) or _NO_NAME.search(corner) or len(corner) > MAX_CORNER_CHARS:
        return names, [corner, *titles]
    return [corner, *names[1:]], titles


def _scaled_alone(scale: Span, names: list[str], placed: list[_Cell], columns: list[Column], page: Page) -> list[int]:
    """The columns whose unit it is, if it stands under one of several unlike columns. None if it is the table's."""
    over = _cell(scale, [scale], [], columns, page).over
    if len(over) != 1:
        return []
    # In the middle of them all, it only happens to stand under one, unless it is set flush with that one.
    is_centred = abs(scale.centre - (columns[1].left + columns[-1].right) / 2) < OFF_SEVERAL * scale.size
    is_group = len(columns) - 1 > FEW_COLUMNS or any(len(cell.over) == len(columns) - 1 for cell in placed)
    if is_centred and is_group and abs(scale.right - columns[over[0]].right) > SLACK:
        return []
    own = [at + 1 for at in sharing_a_scale(names[1:], over[0] - 1)]
    return own if len(own) < len(names) - 1 else []


def _joined(parts: list[str]) -> str:
    return unwrap(parts).replace("- ", "-") if any(part.endswith("-") for part in parts) else unwrap(parts)


def _are_sure(names: list[str], stacks: list[list[_Cell]], columns: list[Column]) -> bool:
    """Two columns of one name have lost what tells them apart, unless one cell stands over both."""
    lowest: dict[str, _Cell] = {}
    pairs = [(name, stack[-1]) for name, stack in zip(names, stacks, strict=True) if stack]
    twins = {name for name, cell in pairs if lowest.setdefault(name, cell) is not cell}
    # Between names that differ, one may well recur: "2021, Added, 2022, Added, 2023".
    is_flat = all(len(cell.over) == 1 for stack in stacks for cell in stack) and all(cell.is_ruled for _, cell in pairs)
    if twins and (not is_flat or twins & {names[0], names[-1]}):
        return False
    unnamed = sum(not name and right - left < WORDS_WIDTH for name, (left, right) in zip(names, columns, strict=True))
    return len(pairs) > unnamed and max(map(len, names)) <= MAX_NAME_CHARS


def _is_stub(span: Span, columns: list[Column], count: int) -> bool:
    """Whether it stands over the labels."""
    if span.left < columns[0].right:
        return span.centre < (columns[0].right + columns[1].left) / 2 or span.right < columns[1].left
    return span.right < columns[1].left and count >= len(columns)


def _split(span: Span, columns: list[Column], page: Page) -> list[Span]:
    """The names of narrow columns may stand little more than a space apart."""
    if len(overlapped(columns, span)) <= 1:
        return [span]
    rules = within(page.rules, span.base, span.base + span.size)

    def goes_on(group: list[Word], word: Word) -> bool:
        last = group[-1]
        is_wide = word.left - last.right > NAME_GAP * span.size and not word.shift
        is_between = not any(left < last.right - SLACK and word.left + SLACK < right for left, right in columns)
        rule_ends = any(last.right - 1 < rule.right < word.left + 1 for rule in rules)
        is_even = len(span.words) > PAIR and word.left - last.right < TYPED_SPACE * span.size and _is_typed(span)
        return not is_between or is_even or not (is_wide or (rule_ends and len(rules) > 1))

    groups = runs(span.words, goes_on)
    return [Span(words, spell(words, page.mirrored)) for words in groups] if len(groups) > 1 else [span]


def _is_typed(span: Span) -> bool:
    """In a typewriter's font, a space is as wide as a letter."""
    widths = ((word.right - word.left) / len(word.text) / span.size for word in span.words)
    return all(abs(width - TYPED_WIDTH) < TYPED_SLACK for width in widths)


def _cell(span: Span, beside: list[Span], placed: list[_Cell], columns: list[Column], page: Page) -> _Cell:
    """A cell names columns by the lines around it, by the cell that it continues, or by its place."""
    below = [cell for cell in placed if cell.span.left < span.right and span.left < cell.span.right]
    floor = min([span.base + UNDERLINE_DEPTH * span.size, *(cell.span.base - cell.span.size / 2 for cell in below)])
    under = [rule for rule in within(page.rules, span.base, floor) if rule.left < span.centre < rule.right]
    for stretch in _stretches(span, under, page):
        inside = centred_in(columns, stretch) or overlapped(columns, stretch)
        is_alone = not centred_in([other for other in beside if other is not span], stretch)
        is_underline = stretch.right - stretch.left < span.right - span.left + SLACK and not inside
        if is_alone and not is_underline and (0 not in inside or abs(stretch.centre - span.centre) < 2 * span.size):
            return _Cell(span, [at for at in inside if at], True)
    top = [cell for cell in below if below[-1].span.base == cell.span.base]
    if len(top) == 1 and not under and _is_aligned(span, top[0].span):
        return _Cell(span, top[0].over, top[0].is_ruled)
    return _Cell(span, _by_place(span, beside, placed, columns), False)


def _stretches(span: Span, under: list[Rect], page: Page) -> list[Column]:
    """That of the rule under it and that between the upright lines beside it, the narrower first."""
    found = [Column(rule.left, rule.right) for rule in under[:1] if rule.right - rule.left > span.right - span.left - 2]
    if between := enclosure(page.walls_at(span), span):
        found.append(between)
    return sorted(found, key=lambda stretch: stretch.right - stretch.left)


def _by_place(span: Span, beside: list[Span], placed: list[_Cell], columns: list[Column]) -> list[int]:
    over = [at for at in overlapped(columns, span) if at]
    if centred := _centred(span, over, placed, columns):
        return centred
    if len(over) > 1:  # a name that is wider than its figures may reach a little into the next column
        covers = [at for at in over if span.left < columns[at].centre < span.right]
        flush = [at for at in over if abs(columns[at].right - span.right) < span.size]
        return flush if flush and len(beside) >= len(columns) - 1 else covers or over
    if over:
        return over
    if len(beside) == len(columns) - 1:
        return [beside.index(span) + 1]
    near = nearest(columns, span)
    return [near] if near and not any(near in overlapped(columns, other) for other in beside) else []


def _is_aligned(span: Span, below: Span) -> bool:
    is_next = below.base - span.base < Pitch.PARAGRAPH * span.size
    sides = (span.left - below.left, span.centre - below.centre, span.right - below.right)
    return is_next and min(map(abs, sides)) < OFF_ONE * span.size


def _extent(over: list[int], placed: list[_Cell], columns: list[Column]) -> Column:
    """Of these columns, with the names that they have so far."""
    left = min([columns[over[0]].left, *(cell.span.left for cell in placed if cell.over == over[:1])])
    return Column(left, max([columns[over[-1]].right, *(cell.span.right for cell in placed if cell.over == over[-1:])]))


def _centre_of_cells(run: list[int], columns: list[Column]) -> float:
    """Figures stand at the right of their cells, so a cell begins about where the figures before it end."""
    first = run[0]
    left = columns[first - 1].right if first > 1 else 2 * columns[first].right - columns[first + 1].right
    return (left + columns[run[-1]].right) / 2


def _centred(span: Span, over: list[int], placed: list[_Cell], columns: list[Column]) -> list[int]:
    """The fewest columns that it is centred over."""
    near = over or [max(1, nearest(columns, span))]
    named = {at for cell in placed if cell.span.base - span.base > TIER_PITCH * span.size for at in cell.over}
    for extra in range(4):
        for before in range(extra + 1):
            run = list(range(near[0] - before, near[-1] + extra - before + 1))
            if named.issuperset(run):
                off = abs(_extent(run, placed, columns).centre - span.centre)
                if len(run) > 1:
                    off = min(off, abs(_centre_of_cells(run, columns) - span.centre))
                if off < (OFF_SEVERAL if len(run) > 1 else OFF_ONE) * span.size:
                    return run
    return []


def _share_out(cells: list[_Cell], placed: list[_Cell], columns: list[Column]) -> None:
    """Where the names below repeat, as in "Q1 Q2 Q1 Q2", each cell stands over one round of them."""
    names = [tuple(cell.span.text for cell in placed if at in cell.over) for at in range(len(columns))]
    named = [at for at, name in enumerate(names) if name]
    if not cells or len(named) < 2 * len(cells) or len({cell.span.text for cell in cells}) < len(cells):
        return
    if len(cells) == 1:
        extent, span = _extent(named, placed, columns), cells[0].span
        is_over_dates = all(names[at][0][-4:].isdigit() for at in named) and not cells[0].span.text.isdigit()
        is_wide = len(cells[0].over) > 1 or is_over_dates
        if is_wide and not cells[0].is_ruled and abs(extent.centre - span.centre) < OFF_ALL * span.size:
            cells[0].over = sorted({*named, *cells[0].over})
        return
    starts = [at for at in named if names[at] == names[named[0]]]
    rounds = [list(range(start, end)) for start, end in itertools.pairwise([*starts, named[-1] + 1])]
    is_regular = len(rounds) == len(cells) and len({len(each) for each in rounds}) == 1
    is_ruled = all(cell.is_ruled and len(cell.over) > 1 for cell in cells)
    if is_regular and not is_ruled and all(set(cell.over) & set(own) for cell, own in zip(cells, rounds, strict=True)):
        for cell, each in zip(cells, rounds, strict=True):
            cell.over = each
