"""Finds the tables of words among a column's lines, by their rules or by the gaps between their cells."""

import itertools

from research_agent.documents.pdf import placement
from research_agent.documents.pdf.cells import is_figure, is_value
from research_agent.documents.pdf.lines import has_item_mark
from research_agent.documents.pdf.measures import CELL_PITCH, MIN_ROWS, SLACK, TABLE_PITCH, WRAP_PITCH
from research_agent.documents.pdf.placement import Column, columns_of, overlapped, rule_between
from research_agent.documents.pdf.rows import Grid, Row, find_rows
from research_agent.documents.pdf.shapes import Line, Page, runs

BOX_GAP, MIN_WIDTH = 4, 5  # points, between two tables and between two upright lines
UNRULED_GAP = 2  # at least, between some two cells of a table without a rule
MAX_NAME_CHARS, MAX_NAME_WORDS = 80, 3  # of a column's name, and of one that a rule alone shows to be a name


def find_word_tables(lines: list[Line], page: Page) -> list[Line | Grid]:
    found: list[Line | Grid] = []
    for walled, group in itertools.groupby(lines, lambda line: placement.is_walled(page, line)):
        run = list(group)
        for part in _boxes(run, page) if walled else [run]:
            grid = _grid(part, _walled_columns(part, page), page) if walled else None
            found += [grid] if grid else _unwalled(part, page)
    return found


def _has_cells(line: Line) -> bool:
    return len(line.spans) > 1 and not has_item_mark(line)


def _boxes(lines: list[Line], page: Page) -> list[list[Line]]:
    """Parts tables that stand one above the other: no upright line runs through the gap between them."""

    def goes_on(box: list[Line], line: Line) -> bool:
        reach = max(wall.bottom for wall in page.walls_beside(box[-1]))
        return min(wall.top for wall in page.walls_beside(line)) <= reach + BOX_GAP

    return runs(lines, goes_on)


def _walled_columns(lines: list[Line], page: Page) -> list[Column]:
    walls = sorted({x for line in lines for x in placement.walls_at(page, line)})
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
    return any(line.text[0].islower() and line.base - lines[end - 1].base < WRAP_PITCH * line.size for line in below)


def _is_above_cell(lines: list[Line], at: int, row: Line) -> bool:
    """Whether it is the first line of a wrapped cell, in a row whose other cells stand lower."""
    line, below = lines[at : at + 2]
    under = [span for span in row.spans if span.left < line.right and line.left < span.right]
    return below.base - line.base < CELL_PITCH * line.size and len(under) == 1 and under[0] is not row.spans[0]


def _end_of_words(lines: list[Line], start: int) -> int:
    """Lines go on while they leave the gaps between the columns open."""
    columns, end = columns_of([lines[start]]), start + 1
    for at in range(start + 1, len(lines)):
        line, pitch = lines[at], (lines[at].base - lines[at - 1].base) / lines[at].size
        if pitch > TABLE_PITCH or any(len(overlapped(columns, span)) > 1 for span in line.spans):
            break
        if _has_cells(line) or (at == end and (pitch < CELL_PITCH or line.left > columns[0].right)):
            end = at + 1
            columns = columns_of([line], columns)
        elif at - end > 1:
            break
    return end


def _table_of_words(lines: list[Line], page: Page) -> Grid | None:
    full = [line for line in lines if _has_cells(line)]
    columns = placement.with_names_joined(columns_of(lines), lines)
    gaps = [(b.left - a.right) / line.size for line in full for a, b in itertools.pairwise(line.spans)]
    is_ruled = rule_between(page, lines[0], lines[-1], columns[0].left, columns[-1].right)
    return _grid(lines, columns, page) if len(full) > 1 and (is_ruled or max(gaps) > UNRULED_GAP) else None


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
    is_underlined = rule_between(page, first.lines[-1], second.lines[0], left, right)
    is_short = all(len(name.split()) <= MAX_NAME_WORDS for name in names) and len(names) > 1
    return is_underlined and (is_short or not rule_between(page, second.lines[-1], rows[2].lines[0], left, right))
