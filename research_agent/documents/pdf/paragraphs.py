"""Lines into paragraphs, list items and headings."""

import itertools
import re
import statistics
from dataclasses import dataclass

from research_agent.core.sources import Kind
from research_agent.core.text.scales import states_scale
from research_agent.documents.pdf.lines import BULLET, NUMBERING, has_item_mark, is_ended
from research_agent.documents.pdf.rows import OPEN_ENDS, Column, Grid
from research_agent.documents.pdf.shapes import HEADING_SIZE, PAIR, Line, Page, Pitch, Span, within

MAX_HEADING_CHARS = 160
MAX_HEADING_LINES, MIN_HEADING_LETTERS, MIN_HEADING_SIZE = 3, 2, 0.8  # the last, of the body's size
MAX_HEADING_WORDS, MAX_SMALL_WORDS = 8, 2  # with more of either, a text that has a full stop is a sentence
ACRONYM_CHARS = 5
BOLD_LINE_CHARS = 70  # a longer line in bold may go on in plain type
UNDERLINE_DEPTH = 0.3
MIN_PITCH, USUAL_PITCH, MAX_PITCH = 1.2, 1.3, 3.0  # within a paragraph
STEP, RUN_ON_STEP = 1.22, 1.6  # times the column's pitch, to a paragraph's next line and to one that starts small
LIKE_SIZE, NOTE_SIZE = 0.13, 0.93  # by how much sizes differ in a paragraph, and a footnote's against the text's
FULL_WIDTH = 8  # at least, of a full line
LAST_ROOM, WRAP_ROOM = 0.2, 0.08  # of its column, that a full line leaves: at a paragraph's end, and within one
INDENT, CENTRED_INDENT, FIELD_GAP = 0.8, 3, 4
OFF_CENTRE = 40  # points, by which the two margins of a centred line may differ
_CAPTION = re.compile(
    r"(?i:fig(?:ure|ura|\.)|table|abb(?:ildung|\.)|tabelle|图|表) ?[\dIVX]+(?:\.\d+)*(?:[:.] | [A-Z–—|])"
)


@dataclass
class Paragraph:
    lines: list[tuple[Line, Page]]
    kind: Kind = "text"
    is_centred: bool = False
    is_full: bool = False  # its last line reaches the column's edge

    @property
    def first(self) -> Line:
        return self.lines[0][0]

    @property
    def last(self) -> Line:
        return self.lines[-1][0]

    @property
    def text(self) -> str:
        return " ".join(line.text for line, _ in self.lines)


def find_paragraphs(parts: list[Line | Grid], page: Page, body_size: float) -> list[Paragraph | Grid]:
    """`parts` are those of one column."""
    lines = [part for part in parts if isinstance(part, Line)]
    extents: list[Line | Column] = [*lines, *(c for part in parts if isinstance(part, Grid) for c in part.columns)]
    left, right = min(each.left for each in extents), max(each.right for each in extents)
    pitches = [round((b.base - a.base) / b.size, 1) for a, b in itertools.pairwise(lines) if b.starts_small]
    pitch = min(MAX_PITCH, statistics.mode(pitches or [USUAL_PITCH]))
    is_prose = 2 * len(pitches) > len(lines) > MAX_HEADING_LINES
    narrow = (right - left) / 2 if is_prose else right - left  # a line as wide may be full, even in a narrow column
    found: list[Paragraph | Grid] = []
    for part in parts:
        if isinstance(part, Grid):
            found.append(part)
            continue
        last = found[-1] if found else None
        if isinstance(last, Paragraph) and (notes := _side_notes(last.last, part)):
            found.insert(-1, Paragraph([(Line(notes), page)]))
            if notes == part.spans:
                continue
            part = Line(part.spans[len(notes) :])
        if not (isinstance(last, Paragraph) and _goes_on(last, part, pitch, right, narrow)):
            last = Paragraph([], "item" if _is_item(part) else "text")
            is_indented = part.left > left + CENTRED_INDENT * part.size
            last.is_centred = is_indented and abs(part.left + part.right - page.width) < OFF_CENTRE
            found.append(last)
        last.lines.append((part, page))
        is_wide = part.right - part.left > min(narrow, FULL_WIDTH * part.size)
        last.is_full = is_wide and part.right > right - LAST_ROOM * (right - left)
    for paragraph in found:
        if isinstance(paragraph, Paragraph) and _is_heading(paragraph, page, body_size):
            paragraph.kind = "heading"
    return found


def _side_notes(above: Line, line: Line) -> list[Span]:
    """What stands in the margin beside a sentence that goes on, and so is no part of it."""
    text = max(above.spans, key=lambda span: len(span.words))
    notes = [span for span in line.spans if span.right < text.left]
    if not notes or is_ended(above.text) or len(above.text.split()) <= MAX_HEADING_WORDS or has_item_mark(line):
        return []
    rest, pitch = line.spans[len(notes) :], (line.base - above.base) / above.size
    is_in_line = len(rest) == 1 and abs(rest[0].left - text.left) < CENTRED_INDENT * line.size
    is_full = is_in_line and rest[0].text[0].islower() and above.right > rest[0].right - above.size
    return notes if (is_full and pitch < Pitch.WRAP) or (not rest and pitch < 1) else []


def join_across(columns: list[list[Paragraph | Grid]]) -> list[Paragraph | Grid]:
    """Joins a sentence that goes on in the next column or on the next page, past any footnotes and figures."""
    found: list[Paragraph | Grid] = []
    for column in filter(None, columns):
        first = _past_a_figure(column)
        if isinstance(first, Paragraph) and first.kind == "text":
            for earlier in found[:-12:-1]:
                if isinstance(earlier, Grid):
                    break
                if earlier.last.size < NOTE_SIZE * first.first.size or _CAPTION.match(earlier.text):
                    continue
                if _carries_over(earlier, first):
                    earlier.lines += first.lines
                    earlier.is_full, column = first.is_full, [part for part in column if part is not first]
                break
        found += column
    return found


def _past_a_figure(column: list[Paragraph | Grid]) -> Paragraph | Grid | None:
    """The column's first part, unless that belongs to a figure or a table that has a caption."""
    has_caption = False
    for part in column:
        if isinstance(part, Paragraph) and _CAPTION.match(part.text):
            has_caption = True
        elif isinstance(part, Paragraph) and (has_caption or part.is_full or part.lines[1:]):
            return part if has_caption else column[0]
    return None if has_caption else column[0]


def _carries_over(earlier: Paragraph, later: Paragraph) -> bool:
    if earlier.kind == "heading" or is_ended(earlier.last.text) or not _is_like(earlier.last, later.first):
        return False
    if earlier.lines[-1][1].ocr != later.lines[0][1].ocr or later.lines[0][1].number > earlier.lines[-1][1].number + 1:
        return False
    is_cut = earlier.is_full or (earlier.kind == "text" and len(earlier.lines) > 1 and earlier.last.text[-1].islower())
    return later.first.text[0].islower() or (is_cut and (len(later.lines) > 1 or is_ended(later.last.text)))


def _is_like(above: Line, line: Line) -> bool:
    return abs(above.size - line.size) < LIKE_SIZE * line.size


def _is_item(line: Line) -> bool:
    mark, _, rest = line.text.partition(" ")
    return bool(rest and (BULLET.fullmatch(mark) or NUMBERING.fullmatch(mark))) or line.text[0] in "•●▪◦"


def _goes_on(paragraph: Paragraph, line: Line, pitch: float, right: float, narrow: float) -> bool:
    above = paragraph.last
    step, is_open = (line.base - above.base) / line.size, not is_ended(above.text)
    runs_on = is_open and line.text[0].islower()
    if step > max(pitch, MIN_PITCH) * (RUN_ON_STEP if runs_on else STEP) or not (_is_like(above, line) or runs_on):
        return False
    word = line.spans[0].words[0]
    room = min(word.right - word.left, 12 * line.size) + line.size
    is_wide = above.right - above.left > min(narrow, FULL_WIDTH * line.size)
    is_full = is_wide and above.right + room > right - WRAP_ROOM * (right - above.left)
    if _is_item(line):
        # A wrapped sentence may go on with "12." or a dash.
        is_plain = len(line.spans) == 1 and line.text[0] not in "•●▪◦" and not above.text.endswith((";", " and", " or"))
        return is_plain and is_open and is_full and (paragraph.kind != "item" or line.left > paragraph.first.left + 2)
    if line.text.startswith("[note") or any(_has_gap(each) for each in (above, line)):
        return runs_on
    if runs_on or above.text.endswith(OPEN_ENDS):
        return True
    is_long = is_full and is_open and len(above.text) > BOLD_LINE_CHARS
    if above.bold != line.bold and (len(paragraph.lines) == 1 or not is_open) and not is_long:
        return False
    is_indented = line.left > above.left + INDENT * line.size and paragraph.kind != "item"
    return is_full and (is_open or not is_indented)


def _has_gap(line: Line) -> bool:
    """As between the fields of a form."""
    return not _is_item(line) and any(b.left - a.right > FIELD_GAP * a.size for a, b in itertools.pairwise(line.spans))


def _is_heading(paragraph: Paragraph, page: Page, body_size: float) -> bool:
    line, text = paragraph.first, paragraph.text
    if len(paragraph.lines) > MAX_HEADING_LINES or len(text) > MAX_HEADING_CHARS or len(line.spans) > PAIR:
        return False
    if text[0].islower() or text[0] == "[" or BULLET.match(text) or text.endswith((",", ";")):
        return False
    if (states_scale(text) and " (" not in text) or (text[0] == "(" and text[-1] == ")"):
        return False
    if sum(map(str.isalpha, text)) < MIN_HEADING_LETTERS or line.size < MIN_HEADING_SIZE * body_size:
        return False
    is_wordy = len(text.split()) > MAX_HEADING_WORDS or sum(map(str.islower, text.split())) > MAX_SMALL_WORDS
    if line.size > HEADING_SIZE * body_size or all(each.bold for each, _ in paragraph.lines):
        return not (is_wordy and is_ended(text))
    if text.isupper() and paragraph.is_centred:
        return True
    if len(paragraph.lines) > 1 or is_ended(text) or paragraph.is_full or len(line.spans) > 1:
        return False
    rules = within(page.rules, line.base, line.base + UNDERLINE_DEPTH * line.size)
    is_underlined = any(abs(rule.left - line.left) + abs(rule.right - line.right) < line.size for rule in rules)
    is_in_capitals = text.isupper() and len(text) > ACRONYM_CHARS and not any(map(str.isdigit, text))
    return line.italic or is_underlined or is_in_capitals
