"""A grid of cells, as any format gives it, becomes tables: each with its title, scale and header, if it has them."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from research_agent.core.text.amounts import CURRENCY_SIGN
from research_agent.core.text.periods import YEAR
from research_agent.core.text.scales import states_scale
from research_agent.documents.tables.table import EMPTY, Cell, Row, Table, check_size, is_row_of_units, kind

MAX_NOTE_ROWS = 30
MAX_TITLE_CHARS = 200
MAX_HEADER_ROWS = 4
MAX_NAME_CHARS = 80
SAMPLE_ROWS = 50
Certainty = Literal["yes", "perhaps", "no"]

_OPENS = re.compile(rf"{CURRENCY_SIGN} ?\(?|\(")
_CLOSES = re.compile(rf"\)? ?({CURRENCY_SIGN}|%|pts?|bps?|x)? ?\)?( ?\[note [^\]]*\])?")
_ABOUT_THE_FILE = re.compile(r"(?i)#.+|.*:|(?:export|generat|creat|updat|download|print|report|source|author).*")
COLUMN_NAME = re.compile(
    r"(?i)(?:\w+[ _])?(?:name|id|title|type|category|description|date|status|address|e-?mail"
    r"|phone|url|code|notes?|comments?|question|answer|item|value|amount|price|role|term|definition|meaning)"
    r"|country|city|town|region|company|product|person|location|department|language|species|surname|occupation"
    r"|nom|nombre|nome|navn|naam|titel|typ|datum|ort|stadt|ville|имя|название|.{0,4}(?:名称|姓名|名前|类型)"
)
# These are also what a cell may say, as in a column of roles, so one alone is no evidence.
_LIKELY_NAME = re.compile(
    r"(?i)owner|manager|author|editor|customer|client|supplier|vendor|employee|contact|team|office|site|state|capital"
    r"|currency|position|job|task|project|topic|subject|genre|colou?r|size|brand|model|source|group|class|word|priority"
)
_PERIOD = re.compile(
    r"(?i)[\W\d_]+|(?<![^\W\d])(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|(?:sept?|nov|dec)(?:ember)?|oct(?:ober)?|[qh]|fy|fiscal|years?|quarters?|months?|weeks?|end(?:ed|ing)?|as|at|of"
    r"|for|the|first|second|third|fourth|three|six|nine|twelve)(?![^\W\d])"
)


def joined_columns(rows: Sequence[Row]) -> list[Row]:
    """Without empty columns, and with those joined that only set out one figure, as "$", "(74" and ")" do."""
    check_size(len(rows), max(map(len, rows), default=0))
    columns: list[Row] = []
    for column in itertools.zip_longest(*rows, fillvalue=EMPTY):
        if not any(cell.text for cell in column):
            continue
        if columns and _is_one_column(columns[-1], column, rows):
            columns[-1] = list(map(_joined, columns[-1], column))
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
    header = _spread(list(map(_texts, rows[:depth]))) if certainty == "yes" else []
    caption = notes[0] if header and is_titled and len(notes[0]) <= MAX_TITLE_CHARS and ": " not in notes[0] else ""
    if certainty == "perhaps":  # shown as it stands, for the reader to judge
        lines = [["; ".join(cell.text for cell in filled(row))] for row in rows]
        yield Table(lines[:depth], scale=scale)
        first, names = f"First row: {lines[depth - 1][0]}", tuple(_texts(rows[depth - 1]))
        yield Table(lines[depth:], (), first, scale, exact=_exact(rows[depth:]), guessed_columns=names)
        return
    units = inner if header and inner is rows[depth] else None  # of one column, and so no line across the table
    for is_across, each in itertools.groupby(rows[len(header) :], key=lambda row: row is not units and _is_across(row)):
        run = list(each)
        if is_across:
            for text in map(_line, run):
                scale = text if _is_scale(text) else scale
                yield Table([[text]], caption=caption)
        elif header:
            yield Table(list(map(_texts, run)), header, caption, scale, exact=_exact(run))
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


def sharing_a_scale(names: Sequence[str], at: int) -> list[int]:
    """The columns that a scale under this one is for: those that differ from it only in their period, or all of them
    if its name is only a period."""
    measures = [_PERIOD.sub("", name).casefold() for name in names]
    is_by_year = len({tuple(YEAR.findall(name)) for name in names} - {()}) == len(names)
    return [other for other, each in enumerate(measures) if is_by_year or not measures[at] or each == measures[at]]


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


def filled(row: Row) -> list[Cell]:
    return [cell for cell in dict.fromkeys(row) if cell.text]


def is_marked(row: Row) -> bool:
    return all(cell.is_header for cell in row if cell.text)


def is_bold(row: Row) -> bool:
    return all(cell.is_bold or cell.is_header for cell in row if cell.text)


def has_figures(row: Row) -> bool:
    return any(kind(cell.text) == "figure" for cell in row if cell.text)


def find_header(rows: Sequence[Row], is_data_file: bool) -> tuple[int, Certainty]:
    """How many rows would be the header, and whether they are. A data file is expected to have one."""
    if len(rows) < 2 or all(map(_is_pairs, rows[:2])):
        return 0, "no"
    marked = len(list(itertools.takewhile(is_marked, rows[:-1])))
    if 0 < marked <= 2 * MAX_HEADER_ROWS:  # more is a table that is all set in header cells
        while marked > 1 and _is_label(rows[marked - 1]):
            marked -= 1
        return marked, "yes"
    depth = 1
    while depth < min(MAX_HEADER_ROWS, len(rows) - 1) and _goes_on(rows[depth - 1], rows[depth]):
        depth += 1
    if _has_units_at(depth, rows) or (depth > 1 and _has_units_at(depth - 1, rows)):
        return depth, "yes"  # only names have units under them
    names, body = rows[depth - 1], rows[depth : depth + SAMPLE_ROWS]
    used = [at for at in range(1, len(names)) if any(row[at].text for row in body)]
    if sum(any(row[at].text for row in rows[:depth]) for at in used) < len(used) / 2:  # scattered words
        return depth, "no"
    is_set_apart = is_bold(names) and not all(map(is_bold, body))
    if is_set_apart and not has_figures(names):
        return depth, "yes"
    unlike, like = contrast(names, body)
    if like:
        return depth, "perhaps" if unlike or is_set_apart else "no"
    if len(names) == 2 and names[0].text and not is_data_file:  # most often a label and its value
        are_names = all(COLUMN_NAME.fullmatch(cell.text) for cell in names)
        return depth, "yes" if are_names else "perhaps" if unlike and len(body) > 1 else "no"
    is_named = _has_usual_names(names) and (is_data_file or _is_brief(names))
    repeats = depth == 1 and len(filled(names[1:])) > 1 and len({cell.text for cell in filled(names[1:])}) == 1
    if is_named or (unlike and not repeats) or (is_data_file and _is_written_apart(names, body)):
        return depth, "yes"
    return depth, "perhaps" if _is_brief(names) and len(filled(names)) > 1 else "no"


def contrast(names: Row, body: Sequence[Row]) -> tuple[int, int]:
    """In how many columns the top cell is unlike the values below, and in how many it is one of them."""
    years = [int(cell.text[:4]) for cell in filled(names) if kind(cell.text) == "year"]
    is_series = len(years) > 1 and all(abs(a - b) <= 10 for a, b in itertools.pairwise(years))
    unlike = like = 0
    for at, name in enumerate(names):
        top = kind(name.text)
        below = [(text, each) for row in body if (each := kind(text := row[at].text)) != "blank"]
        if top == "blank" or not below:
            continue
        kinds = Counter(each for _, each in below)
        values = Counter(text for text, _ in below)
        if top == "year" and kinds["year"] < len(below) / 2:
            unlike += is_series or not names[0].text
        elif top in ("figure", "year") or (top != "words" and kinds[top] >= len(below) / 2):
            like += 1
        elif name.text in values and not any(_texts(row) == _texts(names) for row in body):
            like += kinds["words"] >= len(below) / 2
        else:
            unlike += kinds["words"] <= len(below) / 3 or (len(below) > 9 and len(values) <= len(below) / 5)
    return unlike, like


def _goes_on(upper: Row, lower: Row) -> bool:
    """Whether a header has another row: under a cell that spans or has room to, or beside an empty corner."""
    if has_figures(lower) or not filled(lower[1:]) or (len(filled(lower)) == 1 and lower[0].text):
        return False
    if all(re.fullmatch(r"\(.*\)|\[.*\]", cell.text) for cell in filled(lower)):  # units
        return True
    spans = any(a is b and a.text for a, b in itertools.pairwise(upper))
    has_gap = any(b.text and not a.text for a, b in zip(upper[1:], lower[1:], strict=True))
    has_room = has_gap and not (upper[0].text and lower[0].text)
    return spans or has_room or (lower[0] is upper[0] and bool(lower[0].text)) or not (lower[0].text or upper[0].text)


def _has_units_at(at: int, rows: Sequence[Row]) -> bool:
    """A name that reaches down from the row above is no part of this one."""
    own = ["" if cell is above else cell.text for above, cell in zip(rows[at - 1], rows[at], strict=True)]
    return not has_figures(rows[at - 1]) and is_row_of_units(own, list(map(_texts, rows[at + 1 : at + SAMPLE_ROWS])))


def _is_pairs(row: Row) -> bool:
    """Labels and their values side by side, as in a form."""
    labels = [cell.is_bold or cell.is_header or cell.text.endswith(":") for cell in row if cell.text]
    return len(labels) > 2 and labels == [True, False] * (len(labels) // 2)


def _is_label(row: Row) -> bool:
    """Header cells that open a section, or that name a row whose values are empty."""
    return bool(row[0].text) and (len(filled(row)) == 1 or not row[-1].is_header)


def _has_usual_names(row: Row) -> bool:
    likely = {cell.text for cell in row if _LIKELY_NAME.fullmatch(cell.text)}
    return len(likely) > max(1, len(row) / 2) or any(COLUMN_NAME.fullmatch(cell.text) for cell in row)


def _is_written_apart(names: Row, body: Sequence[Row]) -> bool:
    """All in small letters or all in capitals, above two or more rows of which none is."""
    first, *others = ("".join(_texts(row)) for row in (names, *body))
    is_apart = any(is_so(first) and not any(map(is_so, others)) for is_so in (str.islower, str.isupper))
    return is_apart and len(others) > 1 and all(_texts(names))


def _is_brief(row: Row) -> bool:
    return all(len(cell.text) <= MAX_NAME_CHARS for cell in row)


def _texts(row: Row) -> list[str]:
    return [cell.text for cell in row]
