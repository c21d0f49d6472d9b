"""Words into spans and spans into lines, and what those hold: figures, years, an item's mark or prose."""

import functools
import itertools
import re
from bisect import bisect_left
from collections.abc import Iterable
from operator import attrgetter

from research_agent.core.text.amounts import CURRENCY_SIGN, read_amount
from research_agent.core.text.words import NOTE_MARK
from research_agent.documents.pdf.shapes import LETTER_WIDTH, PAIR, TOUCH, Line, Page, Span, Word, runs
from research_agent.documents.pdf.spelling import ACCENTS, spell

CELL_GAP = 0.75  # of the letters' size
NEAR_ROWS = 4
WORD_GAP, FIGURE_GAP = 0.34, 0.45  # a narrower one never parts cells, and a wider one parts two figures
OPENING_GAP, CLOSING_GAP = 40, 4  # from a sign or a bracket to its number, and from the number to one
ROW_WAVER, LINE_WAVER = 0.12, 0.4  # in height, of the words of a row and of the spans of a line
SPARSE = 4  # a row of figures has one in about so many cells; a header with more cells may have lone digits
DOUBLE_SHIFT = 0.3  # of a word's width, by which its shadow may be off
LEADER_DOTS = 5
JUSTIFIED_GAP, EVEN_GAPS = 3.5, 1.15  # the widest in a justified line, and that against the narrowest
# Of what is raised or lowered, against the word that it stands by.
RISE, GAP, SMALLER = (-0.4, 0.7), (-0.3, 0.7), (0.35, 0.9)
MARK_RISE = 0.25, 0.5  # of one that is no smaller
RUN_GAP = 0.5  # between its own words
RUN_CHARS, MARK_CHARS = 25, 4  # it has fewer
BULLET = re.compile(r"[•●○◦▪■□◆◇►▸‣⁃·∙*✓✔➢➤\ufffd–—-]")
NUMBERING = re.compile(r"\(?(?:\d{1,3}|[a-zA-Z]|[ivxIVX]{1,5})[.)]|\d{1,2}(?:\.\d{1,2}){1,4}\.?|\[\d{1,3}\]|\[[x ]\]")
_MARK = re.compile(r"\[note [^\]]+\]|\[[A-Z][\w^+]{2,9}\]|\d{1,2}|o")
_LEADER = re.compile(r"[.·…_]{4,}$|^[-=]{4,}$")
_OPENS = re.compile(rf"[(+−-]?{CURRENCY_SIGN}\(?|\(")  # a code such as USD is a word of its own on a page
_CLOSES = re.compile(r"\)?%?\)?")
MAX_FIGURE_CHARS = 60
_STANDS_IN = re.compile(
    rf"[-−–+( ]*{CURRENCY_SIGN}?[( ]*[—–−-]+[ )]*(?:%|pts?|bps)?[ )*]*|(?i:n/?[am]|n\.[am]\.|nil)|\*+"
)
_RANGE = re.compile(r"(.*?[^-–—( ]) ?(?:[-–—]|to) ?(.+)")
_YEAR = re.compile(r"(?:19|20)\d\d(?: ?(?:[-–—/]|to) ?(?:19|20)?\d\d)?\**|\d\d?\.\d\d?\.(?:19|20)\d\d|\d{4}-\d\d-\d\d")
_SCALE = re.compile(rf"\(?{CURRENCY_SIGN}?['’]?000\)?")
_ENDED = re.compile(r"[.!?:。！？：؟][\"”’)]*(?: ?\[note [^\]]+\])*$")
_left, _base = attrgetter("left"), attrgetter("base")


def find_spans(page: Page) -> list[Span]:
    level = runs(sorted(page.words, key=_base), lambda row, word: word.base <= row[0].base + ROW_WAVER * row[0].size)
    rows = [sorted(row, key=_left) for row in level]
    _lift_marks(rows)
    spans = []
    for row in filter(None, rows):
        walls = [(wall.left + wall.right) / 2 for wall in sorted(page.walls_beside(row[0]))]
        once = [first for first, *_ in runs(row, _is_double)]
        for words in runs(_without_leaders(once), functools.partial(_belongs, walls)):
            if text := spell(words, page.mirrored):
                spans.append(Span(words, text))
    return spans


def find_lines(spans: Iterable[Span]) -> list[Line]:
    rows = runs(sorted(spans, key=_base), lambda row, s: s.base - row[0].base < LINE_WAVER * min(s.size, row[0].size))
    return [Line(_with_signs(sorted(row, key=_left))) for row in rows]


def _with_signs(spans: list[Span]) -> list[Span]:
    """A currency sign, a bracket or a percent sign may be set apart from its number."""
    joined = spans[:1]
    for span in spans[1:]:
        last = joined[-1]
        gap = (span.left - last.right) / span.size
        if (gap < OPENING_GAP and _OPENS.fullmatch(last.text) and is_figure(span.text)) or (
            gap < CLOSING_GAP and _CLOSES.fullmatch(span.text) and is_value(last.text)
        ):
            joined[-1] = Span(last.words + span.words, last.text + span.text)
        else:
            joined.append(span)
    return joined


def has_values(line: Line) -> bool:
    """Whether it reads as a row of figures."""
    is_item = len(line.spans) == PAIR and BULLET.fullmatch(line.spans[0].text) and not line.text[-1].isdigit()
    if len(line.spans) < PAIR or is_item or is_justified(line):
        return False
    values = [span.text for span in line.spans[1:] if is_value(span.text)]
    is_mostly_words = 2 * len(values) < len(line.spans) - 1
    if is_mostly_words and all(len(text) == 1 for text in values) and len(line.spans) > SPARSE:
        return False  # a header, in which "Level 2" was wrapped
    return bool(values) and any(map(str.isalnum, line.text[:-1])) and SPARSE * len(values) >= len(line.spans) - PAIR


def is_justified(line: Line) -> bool:
    """Whether its spans are the words of prose that was stretched to fill the line, with equal gaps."""
    words = [word for span in line.spans for word in span.words]
    gaps = [b.left - a.right for a, b in itertools.pairwise(words) if b.left - a.right > TOUCH * line.size]
    is_even = len(gaps) > 1 and max(gaps) < min(EVEN_GAPS * min(gaps), JUSTIFIED_GAP * line.size)
    return is_even and 2 * sum(word.text.islower() for word in words) > len(words)


def has_item_mark(line: Line) -> bool:
    """Whether its two spans are a bullet or a number and its text, and so no cells."""
    mark = line.spans[0].text
    return len(line.spans) == PAIR and any(kind.fullmatch(mark) for kind in (BULLET, NUMBERING, _MARK))


def _lift_marks(rows: list[list[Word]]) -> None:
    """Moves words that stand a little above or below their neighbour into its row."""
    bases = [row[0].base for row in rows]
    sizes = [max(word.size for word in row) for row in rows]
    for at, row in enumerate(rows):
        near = [
            other
            for other in range(max(0, at - NEAR_ROWS), min(len(rows), at + NEAR_ROWS + 1))
            if other != at and RISE[0] < (bases[other] - bases[at]) / sizes[other] < RISE[1]
        ]
        if not near:
            continue
        stays = []
        for run in runs(row, lambda run, word: word.left - run[-1].right < RUN_GAP * word.size):
            hosts = ((rows[other], host) for other in near if (host := _host(run, rows[other])))
            if not (found := next(hosts, None)):
                stays += run
                continue
            target, host = found
            for word in run:
                if word.size < SMALLER[1] * host.size or host.base - word.base > MARK_RISE[0] * host.size:
                    word.shift = 0 if word.text in ACCENTS else 1 if word.base < host.base else -1
                word.base = host.base
                target.insert(bisect_left(target, word.left, key=_left), word)
        row[:] = stays


def _host(run: list[Word], row: list[Word]) -> Word | None:
    """The word that a short run touches, if that is the larger."""
    first, length = run[0], sum(len(word.text) for word in run)
    at = bisect_left(row, first.left, key=_left)
    for host in row[max(0, at - 1) : at + 1]:
        gap, rise = max(first.left - host.right, host.left - run[-1].right), (host.base - first.base) / host.size
        if first.text in ACCENTS and length == 1 and gap < 0:
            return host
        is_smaller = SMALLER[0] * host.size < first.size < SMALLER[1] * host.size and length < RUN_CHARS
        is_mark = first.size <= host.size and length < MARK_CHARS and gap < TOUCH * host.size
        is_near = GAP[0] < gap / host.size < GAP[1] and RISE[0] < rise < RISE[1]
        is_lowered = rise < 0 and first.text.isupper()  # as in the name of TeX
        if is_near and (is_smaller or (is_mark and (is_lowered or MARK_RISE[0] < rise < MARK_RISE[1]))):
            return host
    return None


def _is_double(drawn: list[Word], word: Word) -> bool:
    """Text is sometimes drawn twice, for a shadow or to look bold."""
    return word.text == drawn[0].text and word.left - drawn[0].left <= DOUBLE_SHIFT * (word.right - word.left)


def _without_leaders(row: list[Word]) -> list[Word]:
    """Drops the dots that lead the eye from a label to its figure."""
    groups = (list(group) for _, group in itertools.groupby(row, lambda word: word.text == "."))
    words = [word for group in groups if group[0].text != "." or len(group) < LEADER_DOTS for word in group]
    for word in words:
        if word.text[-1] in ".·…_-=" and (leader := _LEADER.search(word.text[-300:])):
            kept = word.text.rstrip(leader[0])
            word.text, word.right = kept, min(word.right, word.left + LETTER_WIDTH * word.size * len(kept))
    return [word for word in words if word.text]


def _belongs(walls: list[float], cell: list[Word], word: Word) -> bool:
    last = cell[-1]
    gap = (word.left - last.right) / max(word.size, last.size)
    if word.text == "$" and last.text[-1] == ")":  # it belongs to the next column
        return False
    if gap < TOUCH:
        return True
    if walls and bisect_left(walls, last.right - 1) < bisect_left(walls, word.left + 1):
        return False
    if gap < WORD_GAP:
        return True
    is_next_figure = _OPENS.match(word.text) or (gap > FIGURE_GAP and is_figure(word.text) and not word.shift)
    return gap < CELL_GAP and not (is_next_figure and is_figure(last.text))


@functools.lru_cache(4096)
def is_figure(text: str) -> bool:
    """A number with its signs, a range of two, or what stands in for one, such as a dash."""
    if len(text) >= MAX_FIGURE_CHARS:
        return False
    ends = _RANGE.fullmatch(text := NOTE_MARK.sub("", text))
    return _is_one_figure(text) or bool(ends and all(map(_is_one_figure, ends.groups())))


def is_value(text: str) -> bool:
    """A figure that could not be a column's name."""
    return is_figure(text) and not is_year(text) and not _SCALE.fullmatch(text)


def is_year(text: str) -> bool:
    return bool(_YEAR.fullmatch(NOTE_MARK.sub("", text)))


def _is_one_figure(text: str) -> bool:
    """Digits such as 4.2.1 have no value, but are set as figures are."""
    amount = read_amount(text)
    return amount.is_figure if amount else bool(_STANDS_IN.fullmatch(text) or re.fullmatch(r"\d[\d.,]*", text))


def is_ended(text: str) -> bool:
    return bool(_ENDED.search(text[-60:]))
