"""Tells a table's rows of totals and averages from its data, by their labels and by adding up the other rows."""

import itertools
import math
import re
from collections.abc import Iterable, Sequence

_WORDS = "totals?|totale|totaal|totaux|sum|summe|gesamt|suma|soma|合计|合計|합계"
_SURE_WORDS = "grand total|sub-?total|sum total|gesamtsumme|zwischensumme|total général|итого|всего|总计|總計|小计|小計"
_MEANS = "average|avg|mean|durchschnitt|mittelwert|moyenne|promedio|平均"
_LABEL = re.compile(rf"(?i)(?P<sure>(?:{_SURE_WORDS}) ?[:：]?|(?:{_WORDS}) ?[:：])|{_WORDS}")
_MENTION = re.compile(rf"(?i)\b(?:(?P<mean>{_MEANS})|{_SURE_WORDS}|{_WORDS})\b(?: for\b| of\b)?")
_NOTE = re.compile(r"(?i)(?:sources?|notes?|quelle|fuente) ?:")
_HINT = re.compile(f"{_MEANS}|{_SURE_WORDS}|{_WORDS}")  # several times as fast, on small letters
MAX_GROUPS, MEAN_TOLERANCE = 50, 0.01  # so many subtotals may stand under one total
TOLERANCE = 1e-4
LOOSE, MANY_ROWS = 0.05, 10  # under so many rows, a total is often rounded or out of date
FEWEST_ADDED = 3  # unless the label says plainly that it is a total

Row = Sequence[str | float | None]  # words, a figure, or nothing


def total_rows(rows: Iterable[Row], width: int, with_notes: bool = False) -> dict[int, str]:
    """Their labels, by their places from 0. The notes are the groups' headings, and the lines under the table."""
    found, lone = dict[int, str](), dict[int, str]()  # the lone rows have nothing but a label
    sums, figures, filled = [0.0] * width, [0] * width, [0] * width
    marks, size, end = [(sums.copy(), filled.copy())], 0, 0  # the sums at the top, and at the latest totals
    first: Row = ()
    last = opening = first  # of the rows of data; the one that opens a group
    for at, (row, below) in enumerate(itertools.pairwise(itertools.chain(rows, [()]))):
        words = " ".join([cell for cell in row if isinstance(cell, str)])
        if with_notes and width > 2 and row[0] == words and row.count(None) == width - 1:
            lone[at], opening = words, opening or row
            continue
        if size and (_HINT.search(words.lower()) or (not words and _label(last))):
            groups = ((_less(sums, before), _less(filled, counted)) for before, counted in marks)
            if _sums_up(row, {*opening, *last}, below, groups):
                found[at], opening = words or f"row {at + 1}", ()
                marks[1:] = [*marks[1:][-MAX_GROUPS:], (sums.copy(), filled.copy())]
                continue
        first, opening, last, size, end = first or row, opening or row, row, size + 1, at
        for column, cell in enumerate(row):
            filled[column] += cell is not None
            if cell and not isinstance(cell, str):
                sums[column] += cell
                figures[column] += 1
    lacks_a_cell = any(cell is None and count == size - 1 for cell, count in zip(last, filled, strict=False))
    top = next(at for at in itertools.count() if at not in lone)
    for place, edge in ((end, last), (top, first)) if size > 2 else ():
        label, rest, is_last = _label(edge), _less(sums, edge), place == end
        exact, near = (
            sum(figures[column] > FEWEST_ADDED for column in _adds_up(edge, rest, tolerance))
            for tolerance in (TOLERANCE, LOOSE if is_last and end > MANY_ROWS else TOLERANCE)
        )
        is_bare = is_last and lacks_a_cell
        is_named = _LABEL.fullmatch(label) and _has_one_label(edge) and (is_bare or _adds_up(edge, rest, LOOSE))
        word = _MENTION.match(label)
        is_marked = word and not word["mean"] and (near or label[word.end() :][:1] == ":" or edge.count(label) > 1)
        # With no such label, most of its figures must be sums, or it must lack a cell that all other rows have.
        if is_named or (is_last and is_marked) or near > max(1, (len(_figures(edge)) - 1) // 2) or (exact and is_bare):
            found[place] = label or f"row {place + 1}"
            break
    named, is_closed = set(map(_others, found.values())), max(found, default=-1) >= end
    notes = {at: text for at, text in lone.items() if text in named or (at > end and (is_closed or _NOTE.match(text)))}
    return found | notes


def _sums_up(row: Row, group: set[object], below: Row, groups: Iterable[tuple[list[float], list[float]]]) -> bool:
    """`groups` has the sums and counts of runs of the rows above, and `group` has cells of the nearest."""
    texts, size = [cell for cell in row if isinstance(cell, str)], len(_figures(row))
    word, others = next(filter(None, map(_MENTION.search, texts)), None), set(map(_others, texts)) - {""}
    if texts and not word:
        return False
    # "North total" and "Total North" are plain under rows of the North, but "Total Wine" is a firm.
    is_plain = word and (others <= group or (_has_one_label(row) and not word.string[word.end() :].strip(" :：")))
    if word and word["mean"]:  # among data, "Average" is a rating
        is_apart = others or not _figures(below) or (word.string not in below and _MENTION.search(_label(below)))
        means = ([a / n if n > 1 else math.nan for a, n in zip(*each, strict=True)] for each in groups)
        return bool(is_plain and is_apart) and any(0 < size == len(_adds_up(row, m, MEAN_TOLERANCE)) for m in means)
    if word and is_plain and (named := _LABEL.fullmatch(word.string)) and named["sure"]:
        return True
    added = ([counts[column] for column in _adds_up(row, sums)] for sums, counts in groups)
    # How many rows it must add up, if it does so in some of its columns, or in every one.
    some, every = (2, 1) if is_plain else (FEWEST_ADDED if word else math.inf, FEWEST_ADDED)
    return any(max(each) >= (every if len(each) == size else some) for each in added if each)


def _others(label: str) -> str:
    return _MENTION.sub("", label).strip(" :：.-–()")


def _label(row: Row) -> str:
    return next((cell for cell in row if isinstance(cell, str)), "")


def _has_one_label(row: Row) -> bool:
    return len({cell for cell in row if isinstance(cell, str)}) == 1


def _figures(row: Row) -> dict[int, float]:
    return {column: cell for column, cell in enumerate(row) if cell and not isinstance(cell, str)}


def _less(sums: Sequence[float], row: Row) -> list[float]:
    own = _figures(row)
    return [total - own.get(column, 0) for column, total in enumerate(sums)]


def _adds_up(row: Row, sums: Sequence[float], tolerance: float = TOLERANCE) -> list[int]:
    """The columns in which it does."""
    return [column for column, cell in _figures(row).items() if math.isclose(cell, sums[column], rel_tol=tolerance)]
