"""Finds the tables among a column's lines: of figures, and of words, by their rules or the gaps between their cells."""

import itertools

from research_agent.core.text.scales import states_scale
from research_agent.documents.pdf import column_names
from research_agent.documents.pdf.lines import has_item_mark, has_values, is_figure, is_justified, is_value, is_year
from research_agent.documents.pdf.rows import Column, Grid, Row, columns_of, find_rows, overlapped, with_sections
from research_agent.documents.pdf.shapes import MIN_ROWS, PAIR, SLACK, Line, Page, Pitch, runs

BOX_GAP, MIN_WIDTH = 4, 5  # points, between two tables and between two upright lines
UNRULED_GAP = 2  # at least, between some two cells of a table without a rule
MAX_NAME_CHARS, MAX_NAME_WORDS = 80, 3  # of a column's name, and of one that a rule alone shows to be a name
PROSE_WORDS = 8  # a cell across columns has no more
MAX_LABEL_LINES = 8  # between two rows of figures
MAX_CROSSING_LINES = 2  # of a label that reaches under the figures
LONE_ROW_GAP = 1.5  # at least, from the label to the figure in a table of one row
TITLE_SIZE = 1.2  # times that of the rows
INTRODUCTION_CHARS = 50  # a longer line that ends in a colon is no label
EVEN_PITCH = 1.15  # times that of the rows above


def find_tables(lines: list[Line], page: Page) -> list[Line | Grid]:
    """The lines in their order, with each table in the place of its own."""
    found: list[Line | Grid] = []
    done = at = 0
    while at < len(lines):
        if not has_values(lines[at]):
            at += 1
            continue
        end = _end_of_figures(lines, at)
        columns = _columns(lines[at:end], lines[max(done, at - 1)])
        top, start = column_names.header_above(lines, at, done, columns, page)
        start = column_names.end_of_header(lines, top, start, columns, page)
        count = sum(map(has_values, lines[at:end]))
        if len(columns) < PAIR or (count < MIN_ROWS and (top == start or not _is_set_apart(lines[at]))):
            at = end
            continue
        end = _end_of_last_row(lines, end, columns, page)
        grid = Grid(page, columns, with_sections(find_rows(lines[start:end], columns, page, of_figures=True)))
        is_pair = len(columns) == PAIR and top < start
        if is_pair and not column_names.heads_a_pair(lines[top:start], lines[at:end], page):
            at = end  # a list of facts, of which some are figures
            continue
        grid.names, grid.titles = column_names.name_columns(lines[top:start], columns, page)
        found += [*_word_tables(lines[done:top], page), grid]
        done = at = end
    return found + _word_tables(lines[done:], page)


def _columns(lines: list[Line], above: Line) -> list[Column]:
    columns = columns_of([line for line in lines if has_values(line)])
    columns = columns_of([line for line in lines if len(line.spans) > 1], columns)
    # Figures that are centred beside a wrapped label are on no line with it.
    near = [above, *lines] if lines[0].base - above.base < Pitch.BESIDE * above.size else lines
    labels = [line for line in near if line.right < columns[0].left]
    is_beside = any(0 < abs(label.base - lines[0].base) < Pitch.BESIDE * label.size for label in labels)
    if is_beside and all(is_figure(line.spans[0].text) for line in lines if has_values(line)):
        return [Column(min(each.left for each in labels), max(each.right for each in labels)), *columns]
    return columns


def _is_set_apart(line: Line) -> bool:
    return line.spans[1].left - line.spans[0].right > LONE_ROW_GAP * line.size or len(line.spans) > PAIR


def _end_of_figures(lines: list[Line], start: int) -> int:
    """Rows go on until prose, a new header, or figures that stand in other columns."""
    places = [Column(span.left, span.right) for span in lines[start].spans[1:] if is_value(span.text)]
    end, crossing = start + 1, 0
    for at in range(start + 1, len(lines)):
        line = lines[at]
        if line.base - lines[at - 1].base > Pitch.TABLE * line.size or at - end > MAX_LABEL_LINES:
            break
        if len(line.spans) == 1 and line.size > TITLE_SIZE * max(lines[start].size, lines[end - 1].size):
            break  # a heading
        under = [span for span in line.spans if overlapped(places, span)]
        if len(places) == 1 and line.text.endswith(":") and len(line.text) > INTRODUCTION_CHARS:
            break  # it introduces the next table
        if has_values(line):
            values = [span for span in line.spans[1:] if is_value(span.text)]
            if any(len(overlapped(places, span)) > 1 for span in values) or (crossing and not under):
                break
            places += [Column(span.left, span.right) for span in values if span not in under]
            end, crossing = at + 1, 0
        elif under and len(line.spans) == 1 and line.left < lines[end - 1].spans[0].right:
            crossing += 1  # a long label, or prose
            is_across = line.right > max(place.left for place in places)
            is_prose = line.text.endswith(".") or line.text.startswith("[note") or states_scale(line.text)
            if crossing > MAX_CROSSING_LINES or is_across or is_prose:
                break
        elif any(not is_value(span.text) for span in under):
            if at > end or not _is_odd_row(lines[max(start, at - 2) : at], line, places):
                break
            end = at + 1
    return end


def _is_odd_row(above: list[Line], line: Line, places: list[Column]) -> bool:
    """A row with words, such as "None", in the places of figures. It is set like the rows above it."""
    pitch = above[-1].base - above[0].base if len(above) > 1 else 2 * line.size
    has_label = len(line.spans) > 1 and line.left < above[-1].spans[0].right
    fits = all(len(overlapped(places, span)) <= 1 for span in line.spans)
    is_row = not column_names.may_be_header(line) or column_names.is_dated_like(line, above[-1])
    return has_label and fits and line.base - above[-1].base < EVEN_PITCH * pitch and is_row


def _end_of_last_row(lines: list[Line], end: int, columns: list[Column], page: Page) -> int:
    while end < len(lines):
        line, pitch = lines[end], (lines[end].base - lines[end - 1].base) / lines[end].size
        fits = all(len(overlapped(columns, span)) == 1 and not is_year(span.text) for span in line.spans)
        is_inside = page.is_walled(line) and not page.rule_between(lines[end - 1], line, line.left, line.right)
        if not fits or not (pitch < Pitch.BESIDE or (pitch < Pitch.WRAP and (is_inside or line.text[0].islower()))):
            break
        end += 1
    return end


def _word_tables(lines: list[Line], page: Page) -> list[Line | Grid]:
    found: list[Line | Grid] = []
    for walled, group in itertools.groupby(lines, page.is_walled):
        run = list(group)
        for part in _boxes(run, page) if walled else [run]:
            grid = _grid(part, _walled_columns(part, page), page) if walled else None
            found += [grid] if grid else _unwalled(part, page)
    return found


def _has_cells(line: Line) -> bool:
    return len(line.spans) > 1 and not has_item_mark(line) and not is_justified(line)


def _boxes(lines: list[Line], page: Page) -> list[list[Line]]:
    """Parts tables that stand one above the other: no upright line runs through the gap between them."""

    def goes_on(box: list[Line], line: Line) -> bool:
        reach = max(wall.bottom for wall in page.walls_beside(box[-1]))
        return min(wall.top for wall in page.walls_beside(line)) <= reach + BOX_GAP

    return runs(lines, goes_on)


def _walled_columns(lines: list[Line], page: Page) -> list[Column]:
    walls = sorted({x for line in lines for x in page.walls_at(line)})
    centres = [span.centre for line in lines for span in line.spans]
    filled = [(a, b) for a, b in itertools.pairwise(walls) if any(a < x < b for x in centres)]
    return [Column(a + 1, b - 1) for a, b in filled if b - a > MIN_WIDTH]


def _unwalled(lines: list[Line], page: Page) -> list[Line | Grid]:
    found: list[Line | Grid] = []
    at = 0
    while at < len(lines):
        end = _end_of_words(lines, at) if _has_cells(lines[at]) else at + 1
        start = at
        while end - at > 1 and found[-1:] == [lines[start - 1]] and _is_above_cell(lines, start - 1, lines[at]):
            found.pop()
            start -= 1
        grid = _table_of_words(lines[start:end], page) if end - at > 1 and not _runs_on(lines, end) else None
        found += [grid] if grid else lines[start:end]
        at = end
    return found


def _runs_on(lines: list[Line], end: int) -> bool:
    """The gaps in justified text may line up, but its sentence goes on below them."""
    below = lines[end : end + 1]
    return any(line.text[0].islower() and line.base - lines[end - 1].base < Pitch.WRAP * line.size for line in below)


def _is_above_cell(lines: list[Line], at: int, row: Line) -> bool:
    """Whether it is the first line of a wrapped cell, in a row whose other cells stand lower."""
    line, below = lines[at : at + 2]
    under = [span for span in row.spans if span.left < line.right and line.left < span.right]
    return below.base - line.base < Pitch.CELL * line.size and len(under) == 1 and under[0] is not row.spans[0]


def _end_of_words(lines: list[Line], start: int) -> int:
    """Lines go on while they leave the gaps between the columns open."""
    columns, end = columns_of([lines[start]]), start + 1
    for at in range(start + 1, len(lines)):
        line, pitch = lines[at], (lines[at].base - lines[at - 1].base) / lines[at].size
        if pitch > Pitch.TABLE or any(len(overlapped(columns, span)) > 1 for span in line.spans):
            break
        if _has_cells(line) or (at == end and (pitch < Pitch.CELL or line.left > columns[0].right)):
            end = at + 1
            columns = columns_of([line], columns)
        elif at - end > 1:
            break
    return end


def _table_of_words(lines: list[Line], page: Page) -> Grid | None:
    full = [line for line in lines if _has_cells(line)]
    columns = _with_names_joined(columns_of(lines), lines)
    gaps = [(b.left - a.right) / line.size for line in full for a, b in itertools.pairwise(line.spans)]
    is_ruled = page.rule_between(lines[0], lines[-1], columns[0].left, columns[-1].right)
    sentences = (span for line in lines for span in line.spans if len(span.words) > PROSE_WORDS)
    if not is_ruled and any(len(overlapped(columns[1:], span)) > 1 for span in sentences):
        return None  # its columns are a guess
    return _grid(lines, columns, page) if len(full) > 1 and (is_ruled or max(gaps) > UNRULED_GAP) else None


def _with_names_joined(columns: list[Column], lines: list[Line]) -> list[Column]:
    """A name that is centred, over cells that are not, may overlap none of them."""
    named = {at for span in lines[0].spans for at in overlapped(columns, span)}
    filled = {at for line in lines[1:] for span in line.spans for at in overlapped(columns, span)}
    if len(named) != len(filled) or named == filled:
        return columns
    pairs = [sorted((columns[name], columns[cells])) for name, cells in zip(sorted(named), sorted(filled), strict=True)]
    joined = [Column(first.left, second.right) for first, second in pairs]
    return joined if all(a.right <= b.left for a, b in itertools.pairwise(joined)) else columns


def _grid(lines: list[Line], columns: list[Column], page: Page) -> Grid | None:
    rows = find_rows(lines, columns, page, of_figures=False) if len(columns) > 1 else []
    if len(rows) < MIN_ROWS:
        return None
    return Grid(page, columns, rows[1:], rows[0].cells) if _is_header(rows, page) else Grid(page, columns, rows)


def _is_header(rows: list[Row], page: Page) -> bool:
    """The first row of a table of words names its columns only if it is set differently from the others."""
    first, second = rows[:2]
    names = first.cells[1:]
    if not all(names) or len(set(names)) < len(names) or max(map(len, names)) > MAX_NAME_CHARS:
        return False
    if first.cells[0].endswith(":") or any(map(is_value, first.cells)):
        return False
    if all(span.bold for line in first.lines for span in line.spans[-1:]):
        return not all(row.lines[0].spans[-1].bold for row in rows[1:])
    left, right = first.rect.left, first.rect.right
    shaded = [
        any(s.top < row.lines[0].base < s.bottom and s.left < right < s.right + SLACK for s in page.shades)
        for row in rows[:4]
    ]
    if shaded[0] and not any(shaded[1:]):
        return True
    if len(rows[1:]) < MIN_ROWS or any(map(str.isdigit, "".join(names))):
        return False
    if len(names) > 1 and any(all(is_figure(row.cells[at]) for row in rows[1:]) for at in range(1, len(first.cells))):
        return True
    is_underlined = page.rule_between(first.lines[-1], second.lines[0], left, right)
    is_short = all(len(name.split()) <= MAX_NAME_WORDS for name in names) and len(names) > 1
    return is_underlined and (is_short or not page.rule_between(second.lines[-1], rows[2].lines[0], left, right))
