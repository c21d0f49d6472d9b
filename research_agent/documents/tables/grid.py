"""A grid of cells, as any format gives it, becomes tables: each with its title, scale and header, if it has them."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from research_agent.core.outcomes import CallFailed
from research_agent.core.text.amounts import CURRENCY_SIGN, states_scale
from research_agent.documents.tables.headers import (
    EMPTY,
    MAX_HEADER_ROWS,
    SAMPLE_ROWS,
    Cell,
    Row,
    contrast,
    filled,
    find_header,
    has_figures,
    is_bold,
    is_marked,
    kind,
)
from research_agent.documents.tables.table import Table
from research_agent.documents.tables.units import sharing_a_scale

MAX_CELLS = 2_000_000  # with the empty ones between those that are filled
_OPENS = re.compile(rf"{CURRENCY_SIGN} ?\(?|\(")
_CLOSES = re.compile(rf"\)? ?({CURRENCY_SIGN}|%|pts?|bps?|x)? ?\)?( ?\[note [^\]]*\])?")
MAX_NOTE_ROWS = 30
MAX_TITLE_CHARS = 200
_ABOUT_THE_FILE = re.compile(r"(?i)#.+|.*:|(?:export|generat|creat|updat|download|print|report|source|author).*")


def check_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise CallFailed("too_large", f"it has a table of more than {MAX_CELLS:,} cells")


def joined_columns(rows: Sequence[Row]) -> list[Row]:
    """Without empty columns, and with those joined that only set out one figure, as "$", "(74" and ")" do."""
    check_size(len(rows), max(map(len, rows), default=0))
    columns: list[Row] = []
    for column in itertools.zip_longest(*rows, fillvalue=EMPTY):
        if not any(cell.text for cell in column):
            continue
        if columns and _is_one_column(columns[-1], column, rows):
            joined = zip(columns[-1], column, strict=True)
            columns[-1] = [_joined(left, right) for left, right in joined]
        else:
            columns.append(column)
    return list(zip(*columns, strict=True))


def _is_one_column(lefts: Row, rights: Row, rows: Sequence[Row]) -> bool:
    is_tied = False
    for left, right, row in zip(lefts, rights, rows, strict=True):
        if left is right:
            is_tied = is_tied or (bool(left.text) and len(filled(row)) > 1)
        elif left.text and right.text:
            is_sign = _OPENS.fullmatch(left.text) and kind(right.text) in ("figure", "year", "blank")
            if not (is_sign or (_CLOSES.fullmatch(right.text) and kind(left.text) != "words")):
                return False
            is_tied = True
        elif right.text and kind(right.text) not in ("figure", "blank") and row.count(right) > 1:
            return False  # a name that starts here, over columns of its own
    return is_tied


def _joined(left: Cell, right: Cell) -> Cell:
    if left is right or not (left.text and right.text):
        return left if left.text else right
    gap = " " if right.text[0].isalpha() or right.text[0] == "[" else ""
    return Cell(f"{left.text}{gap}{right.text}", left.is_header, left.is_bold)


def tables(grid: Sequence[Row], is_data_file: bool = False) -> Iterator[Table | str]:
    """In order, with each line of text that stands above or between them."""
    rows: list[Row] = []
    gaps = {0}  # the rows that follow an empty one
    for row in grid:
        if any(cell.text for cell in row):
            rows.append(row)
        else:
            gaps.add(len(rows))
    rows = joined_columns(rows)
    starts = [0] if rows else []
    for at in range(1, len(rows)):
        if _starts_anew(rows, at, starts[-1], gaps, is_data_file):
            starts.append(at)
    scale = ""
    for start, end in itertools.pairwise([*starts, len(rows)]):
        for part in _parts(joined_columns(rows[start:end]) if len(starts) > 1 else rows, is_data_file):
            if isinstance(part, Table) and not is_data_file:  # the parts of one printed table share its scale
                scale = part.scale = part.scale or scale
            yield part


def _starts_anew(rows: Sequence[Row], at: int, start: int, gaps: set[int], is_data_file: bool) -> bool:
    """Whether another header begins here, or its title does. The old header would misname all that follows."""
    row = rows[at]
    if (at not in gaps and not (is_marked(row) or _names_periods(row))) or has_figures(row):
        return False
    above = rows[max(start, at - SAMPLE_ROWS) : at]
    is_plain = len(above) > 1 and len(filled(above[-1])) > 1 and not is_bold(above[-1])
    is_under_data = is_plain or any(map(has_figures, above[-MAX_HEADER_ROWS:]))
    if not is_under_data:
        return False
    titles = len(list(itertools.takewhile(_is_title, rows[at : at + 4]))) if at in gaps else 0
    top = at + titles
    if top + 1 >= len(rows) or has_figures(rows[top]) or len(filled(rows[top])) < 2:
        return at in gaps and top == len(rows) and is_data_file  # the notes under a table
    if is_marked(rows[top]) and rows[top][-1].is_header:
        return True
    body = [rows[n] for n in itertools.takewhile(lambda n: n not in gaps, range(top + 1, min(top + 9, len(rows))))]
    if not body:
        return False
    unlike, like = contrast(rows[top], body)
    if at in gaps and not like:
        is_set_apart = is_bold(rows[top]) and not is_bold(body[0])
        return is_set_apart or unlike > 0 or contrast(rows[top], above[1:])[0] > 0
    return unlike > 1 and not like and _names_periods(row)


def _names_periods(row: Row) -> bool:
    return (is_bold(row) or not row[0].text) and all(kind(cell.text) in ("year", "date", "blank") for cell in row[1:])


def _is_title(row: Row) -> bool:
    return len(row) > 1 and len(cells := filled(row)) == 1 and (cells[0] is row[0] or states_scale(cells[0].text))


def _parts(rows: Sequence[Row], is_data_file: bool) -> Iterator[Table | str]:
    top = _notes(rows, is_data_file)
    is_titled = top and _is_title(rows[0])
    notes, rows = [_line(row) for row in rows[:top]], rows[top:]
    yield from notes
    scale = next((note for note in reversed(notes) if _is_scale(note)), "")
    # A scale may also stand between the rows of a header.
    inner = next((row for row in rows[1:4] if _is_title(row) and _is_scale(_line(row))), None)
    if inner and _is_for_all_columns(inner, rows[: rows.index(inner)]):
        rows, scale = [row for row in rows if row is not inner], _line(inner)
    depth, certainty = find_header(rows, is_data_file)
    header = _spread([[cell.text for cell in row] for row in rows[:depth]]) if certainty == "yes" else []
    caption = notes[0] if header and is_titled and len(notes[0]) <= MAX_TITLE_CHARS and ": " not in notes[0] else ""
    if certainty == "perhaps":  # shown as it stands, for the reader to judge
        lines = ["; ".join(cell.text for cell in filled(row)) for row in rows]
        yield Table([[text] for text in lines[:depth]], scale=scale)
        first, names = f"First row: {lines[depth - 1]}", tuple(cell.text for cell in rows[depth - 1])
        yield Table(
            [[text] for text in lines[depth:]], (), first, scale, exact=_exact(rows[depth:]), guessed_columns=names
        )
        return
    units = inner if header and inner is rows[depth] else None  # of one column, and so no line across the table
    for is_across, each in itertools.groupby(rows[len(header) :], key=lambda row: row is not units and _is_across(row)):
        run = list(each)
        if is_across:
            for text in map(_line, run):
                scale = text if _is_scale(text) else scale
                yield Table([[text]], caption=caption)
        elif header:
            yield Table([[cell.text for cell in row] for row in run], header, caption, scale, exact=_exact(run))
        else:
            yield Table([[_line(row)] for row in run], (), caption, scale, exact=_exact(run))


def _exact(rows: Sequence[Row]) -> list[list[str]]:
    return [[cell.exact for cell in row] for row in rows]


def _is_for_all_columns(scale: Row, above: Sequence[Row]) -> bool:
    """Under one of several unlike columns, it is that column's unit."""
    if any(map(has_figures, above)):
        return False
    if scale[0].text or all(cell.text for cell in scale[1:]):
        return True
    names = [" ".join(cell.text for cell in column) for column in zip(*above, strict=True)][1:]
    under = (at for at, cell in enumerate(scale[1:]) if cell.text)
    return len({each for at in under for each in sharing_a_scale(names, at)}) == len(names)


def _notes(rows: Sequence[Row], is_data_file: bool) -> int:
    """A title above the header fills one cell. In a data file, so may a note such as "Exported, 13 January"."""
    widths = Counter(map(_width, rows[: 2 * SAMPLE_ROWS]))
    usual = max(widths, key=lambda width: (width > 1, widths[width], width))

    def is_note(row: Row) -> bool:
        is_narrow = bool(row[0].text) and _width(row) < usual and _width(row) <= max(2, usual // 2)
        return _is_title(row) or (is_data_file and is_narrow)

    top = len(list(itertools.takewhile(is_note, rows[:MAX_NOTE_ROWS])))
    about = top + len(list(itertools.takewhile(_is_about_the_file, rows[top:MAX_NOTE_ROWS])))
    if is_data_file and top < about < len(rows) and all(kind(cell.text) == "words" for cell in rows[about]):
        body = rows[about + 1 : about + SAMPLE_ROWS]
        unlike, like = contrast(rows[about], body)
        is_data = contrast(rows[top], body)[1] and not _ABOUT_THE_FILE.fullmatch(rows[top][0].text)
        if unlike and not like and not is_data:
            return about
    # Notes may also be scattered over a sheet, above the first row that fills every column.
    full = next((at for at, row in enumerate(rows[:MAX_NOTE_ROWS]) if len(filled(row)) == len(row)), 0)
    if is_data_file and full > top:
        unlike, like = contrast(rows[full], rows[full + 1 : full + SAMPLE_ROWS])
        depth, certainty = find_header(rows[top:], is_data_file)
        if unlike > 1 and not like and not (certainty == "yes" and top + depth > full):
            return full
    return top


def _is_about_the_file(row: Row) -> bool:
    return bool(_ABOUT_THE_FILE.fullmatch(row[0].text)) or any(kind(cell.text) == "date" for cell in row)


def _width(row: Row) -> int:
    return max(at for at, cell in enumerate(row, 1) if cell.text)


def _is_across(row: Row) -> bool:
    if len(row) < 2 or (row[1].text and row[0].text and row[0] is not row[1]):
        return False
    return _is_title(row) and (row[0] is row[1] or _is_scale(_line(row)))


def _is_scale(text: str) -> bool:
    return len(text) <= MAX_TITLE_CHARS and states_scale(text)


def _line(row: Row) -> str:
    """A row with no header. Two cells are a label and its value."""
    texts = [cell.text for cell in filled(row)]
    if len(texts) == 2 and kind(texts[0]) == "words":
        return f"{texts[0].rstrip(':： ')}: {texts[1]}"
    return "; ".join(texts)


def _spread(header: list[list[str]]) -> list[list[str]]:
    """Where cells cannot span, "2023" stands over Q1 alone. It covers Q2 too if each year has the same columns."""
    for upper, lower in itertools.pairwise(header):
        starts = [at for at, name in enumerate(upper) if name and at]
        spans = list(itertools.pairwise([*starts, len(upper)]))
        if len(spans) > 1 and len({tuple(lower[start:end]) for start, end in spans}) == 1:
            for start, end in spans:
                upper[start:end] = [upper[start]] * (end - start)
    return header
