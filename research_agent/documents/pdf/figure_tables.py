"""Finds the tables of figures among a column's lines."""

from research_agent.core.text.scales import states_scale
from research_agent.documents.pdf.cells import is_figure, is_value, is_year
from research_agent.documents.pdf.column_names import name_columns
from research_agent.documents.pdf.header_lines import (
    end_of_header,
    header_above,
    heads_a_pair,
    is_dated_like,
    may_be_header,
)
from research_agent.documents.pdf.lines import has_values
from research_agent.documents.pdf.placement import (
    MAX_GAP,
    Column,
    columns_of,
    is_walled,
    overlapped,
    rule_between,
)
from research_agent.documents.pdf.rows import Grid, find_rows, with_sections
from research_agent.documents.pdf.shapes import Line, Page
from research_agent.documents.pdf.word_tables import find_word_tables

MAX_LABEL_LINES = 8  # between two rows of figures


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
        top, start = header_above(lines, at, done, columns, page)
        start = end_of_header(lines, top, start, columns, page)
        count = sum(map(has_values, lines[at:end]))
        if len(columns) < 2 or (count < 2 and (top == start or not _is_set_apart(lines[at]))):
            at = end
            continue
        end = _end_of_last_row(lines, end, columns, page)
        grid = Grid(page, columns, with_sections(find_rows(lines[start:end], columns, page, of_figures=True)))
        if len(columns) == 2 and top < start and not heads_a_pair(lines[top:start], lines[at:end], page):
            at = end  # a list of facts, of which some are figures
            continue
        grid.names, grid.titles = name_columns(lines[top:start], columns, page)
        found += [*find_word_tables(lines[done:top], page), grid]
        done = at = end
    return found + find_word_tables(lines[done:], page)


def _columns(lines: list[Line], above: Line) -> list[Column]:
    columns = columns_of([line for line in lines if has_values(line)])
    columns = columns_of([line for line in lines if len(line.spans) > 1], columns)
    # Figures that are centred beside a wrapped label are on no line with it.
    near = [above, *lines] if lines[0].base - above.base < 0.8 * above.size else lines
    labels = [line for line in near if line.right < columns[0].left]
    if labels and all(is_figure(line.spans[0].text) for line in lines if has_values(line)):
        is_beside = any(0 < abs(label.base - lines[0].base) < 0.8 * label.size for label in labels)
        return (
            [Column(min(each.left for each in labels), max(each.right for each in labels)), *columns]
            if is_beside
            else columns
        )
    return columns


def _is_set_apart(line: Line) -> bool:
    return line.spans[1].left - line.spans[0].right > 1.5 * line.size or len(line.spans) > 2


def _end_of_figures(lines: list[Line], start: int) -> int:
    """Rows go on until prose, a new header, or figures that stand in other columns."""
    places = [Column(span.left, span.right) for span in lines[start].spans[1:] if is_value(span.text)]
    end, crossing = start + 1, 0
    for at in range(start + 1, len(lines)):
        line = lines[at]
        if line.base - lines[at - 1].base > MAX_GAP * line.size or at - end > MAX_LABEL_LINES:
            break
        if len(line.spans) == 1 and line.size > 1.2 * max(lines[start].size, lines[end - 1].size):
            break  # a heading
        under = [span for span in line.spans if overlapped(places, span)]
        if len(places) == 1 and line.text.endswith(":") and len(line.text) > 50:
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
            if crossing > 2 or is_across or is_prose:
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
    fits = all(len(overlapped(places, span)) < 2 for span in line.spans)
    is_row = not may_be_header(line) or is_dated_like(line, above[-1])
    return has_label and fits and line.base - above[-1].base < 1.15 * pitch and is_row


def _end_of_last_row(lines: list[Line], end: int, columns: list[Column], page: Page) -> int:
    while end < len(lines):
        line, pitch = lines[end], (lines[end].base - lines[end - 1].base) / lines[end].size
        fits = all(len(overlapped(columns, span)) == 1 and not is_year(span.text) for span in line.spans)
        is_inside = is_walled(page, line) and not rule_between(page, lines[end - 1], line, line.left, line.right)
        if not fits or not (pitch < 0.8 or (pitch < 1.5 and (is_inside or line.text[0].islower()))):
            break
        end += 1
    return end
