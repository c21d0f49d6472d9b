"""Finds the tables of figures among a column's lines."""

from research_agent.core.text.scales import states_scale
from research_agent.documents.pdf import header_lines
from research_agent.documents.pdf.cells import is_figure, is_value, is_year
from research_agent.documents.pdf.column_names import name_columns
from research_agent.documents.pdf.lines import has_values
from research_agent.documents.pdf.measures import BESIDE_PITCH, MIN_ROWS, PAIR, TABLE_PITCH, WRAP_PITCH
from research_agent.documents.pdf.placement import Column, columns_of, is_walled, overlapped, rule_between
from research_agent.documents.pdf.rows import Grid, find_rows, with_sections
from research_agent.documents.pdf.shapes import Line, Page
from research_agent.documents.pdf.word_tables import find_word_tables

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
        top, start = header_lines.header_above(lines, at, done, columns, page)
        start = header_lines.end_of_header(lines, top, start, columns, page)
        count = sum(map(has_values, lines[at:end]))
        if len(columns) < PAIR or (count < MIN_ROWS and (top == start or not _is_set_apart(lines[at]))):
            at = end
            continue
        end = _end_of_last_row(lines, end, columns, page)
        grid = Grid(page, columns, with_sections(find_rows(lines[start:end], columns, page, of_figures=True)))
        is_pair = len(columns) == PAIR and top < start
        if is_pair and not header_lines.heads_a_pair(lines[top:start], lines[at:end], page):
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
    near = [above, *lines] if lines[0].base - above.base < BESIDE_PITCH * above.size else lines
    labels = [line for line in near if line.right < columns[0].left]
    is_beside = any(0 < abs(label.base - lines[0].base) < BESIDE_PITCH * label.size for label in labels)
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
        if line.base - lines[at - 1].base > TABLE_PITCH * line.size or at - end > MAX_LABEL_LINES:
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
    is_row = not header_lines.may_be_header(line) or header_lines.is_dated_like(line, above[-1])
    return has_label and fits and line.base - above[-1].base < EVEN_PITCH * pitch and is_row


def _end_of_last_row(lines: list[Line], end: int, columns: list[Column], page: Page) -> int:
    while end < len(lines):
        line, pitch = lines[end], (lines[end].base - lines[end - 1].base) / lines[end].size
        fits = all(len(overlapped(columns, span)) == 1 and not is_year(span.text) for span in line.spans)
        is_inside = is_walled(page, line) and not rule_between(page, lines[end - 1], line, line.left, line.right)
        if not fits or not (pitch < BESIDE_PITCH or (pitch < WRAP_PITCH and (is_inside or line.text[0].islower()))):
            break
        end += 1
    return end
