"""Lines into paragraphs, list items and headings."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass

from research_agent.core.sources import Kind
from research_agent.core.text.scales import states_scale
from research_agent.documents.pdf.lines import BULLET, NUMBERING
from research_agent.documents.pdf.placement import Column, rules_within
from research_agent.documents.pdf.rows import OPEN_ENDS, Grid
from research_agent.documents.pdf.shapes import Line, Page

MAX_HEADING_CHARS = 160
_ENDED = re.compile(r"[.!?:。！？：؟][\"”’)]*(?: ?\[note [^\]]+\])*$")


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
    extents: list[Line | Column] = [
        *lines,
        *(column for part in parts if isinstance(part, Grid) for column in part.columns),
    ]
    left, right = min(each.left for each in extents), max(each.right for each in extents)
    pitches = Counter(
        round((b.base - a.base) / b.size, 1) for a, b in itertools.pairwise(lines) if _starts_small(b.text)
    )
    pitch = min(3.0, max(pitches, key=pitches.__getitem__, default=1.3))
    found: list[Paragraph | Grid] = []
    for part in parts:
        if isinstance(part, Grid):
            found.append(part)
            continue
        last = found[-1] if found else None
        if not (isinstance(last, Paragraph) and _goes_on(last, part, pitch, right)):
            last = Paragraph([], "item" if _is_item(part) else "text")
            last.is_centred = part.left > left + 3 * part.size and abs(part.left + part.right - page.width) < 40
            found.append(last)
        last.lines.append((part, page))
        last.is_full = part.right > right - 0.2 * (right - left) and part.right - part.left > 8 * part.size
    for paragraph in found:
        if isinstance(paragraph, Paragraph) and _is_heading(paragraph, page, body_size):
            paragraph.kind = "heading"
    return found


def join_across(columns: list[list[Paragraph | Grid]]) -> list[Paragraph | Grid]:
    """Joins a sentence that goes on in the next column or on the next page, past any footnotes."""
    found: list[Paragraph | Grid] = []
    for column in filter(None, columns):
        first = column[0]
        if isinstance(first, Paragraph) and first.kind == "text":
            for earlier in found[:-12:-1]:
                if isinstance(earlier, Grid):
                    break
                if earlier.last.size < 0.93 * first.first.size:
                    continue
                if _carries_over(earlier, first):
                    earlier.lines += first.lines
                    earlier.is_full, column = first.is_full, column[1:]
                break
        found += column
    return found


def is_ended(text: str) -> bool:
    return bool(_ENDED.search(text[-60:]))


def _carries_over(earlier: Paragraph, later: Paragraph) -> bool:
    if earlier.kind == "heading" or is_ended(earlier.last.text) or not _is_like(earlier.last, later.first):
        return False
    if earlier.lines[-1][1].ocr != later.lines[0][1].ocr or later.lines[0][1].number > earlier.lines[-1][1].number + 1:
        return False
    is_cut = earlier.is_full or (earlier.kind == "text" and len(earlier.lines) > 1 and earlier.last.text[-1].islower())
    return later.first.text[0].islower() or (is_cut and (len(later.lines) > 1 or is_ended(later.last.text)))


def _starts_small(text: str) -> bool:
    return text[0].isalpha() and not text[0].isupper()


def _is_like(above: Line, line: Line) -> bool:
    return abs(above.size - line.size) < 0.13 * line.size


def _is_item(line: Line) -> bool:
    mark, _, rest = line.text.partition(" ")
    return bool(rest and (BULLET.fullmatch(mark) or NUMBERING.fullmatch(mark))) or line.text[0] in "•●▪◦"


def _goes_on(paragraph: Paragraph, line: Line, pitch: float, right: float) -> bool:
    above = paragraph.last
    step, is_open = (line.base - above.base) / line.size, not is_ended(above.text)
    runs_on = is_open and line.text[0].islower()
    if step > max(pitch, 1.2) * (1.6 if runs_on else 1.22) or not (_is_like(above, line) or runs_on):
        return False
    word = line.spans[0].words[0]
    room = min(word.right - word.left, 12 * line.size) + line.size
    is_full = above.right + room > right - 0.08 * (right - above.left) and above.right - above.left > 8 * line.size
    if _is_item(line):
        # A wrapped sentence may go on with "12." or a dash.
        is_plain = len(line.spans) == 1 and line.text[0] not in "•●▪◦" and not above.text.endswith((";", " and", " or"))
        return is_plain and is_open and is_full and (paragraph.kind != "item" or line.left > paragraph.first.left + 2)
    if line.text.startswith("[note") or any(_has_gap(each) for each in (above, line)):
        return runs_on
    if runs_on or above.text.endswith(OPEN_ENDS):
        return True
    if (
        above.bold != line.bold
        and (len(paragraph.lines) == 1 or not is_open)
        and not (is_full and is_open and len(above.text) > 70)
    ):
        return False
    is_indented = line.left > above.left + 0.8 * line.size and paragraph.kind != "item"
    return is_full and (is_open or not is_indented)


def _has_gap(line: Line) -> bool:
    """As between the fields of a form."""
    return not _is_item(line) and any(b.left - a.right > 4 * a.size for a, b in itertools.pairwise(line.spans))


def _is_heading(paragraph: Paragraph, page: Page, body_size: float) -> bool:
    line, text = paragraph.first, paragraph.text
    if len(paragraph.lines) > 3 or len(text) > MAX_HEADING_CHARS or sum(map(str.isalpha, text)) < 2:
        return False
    if text[0].islower() or text[0] == "[" or BULLET.match(text) or text.endswith((",", ";")):
        return False
    if (states_scale(text) and " (" not in text) or (text[0] == "(" and text[-1] == ")"):
        return False
    if len(line.spans) > 2 or line.size < 0.8 * body_size:
        return False
    is_sentence = is_ended(text) and (len(text.split()) > 8 or sum(map(str.islower, text.split())) > 2)
    if line.size > 1.15 * body_size or all(each.bold for each, _ in paragraph.lines):
        return not is_sentence
    if text.isupper() and paragraph.is_centred:
        return True
    if len(paragraph.lines) > 1 or is_ended(text) or paragraph.is_full or len(line.spans) > 1:
        return False
    rules = rules_within(page, line.base, line.base + 0.3 * line.size)
    is_underlined = any(abs(rule.left - line.left) + abs(rule.right - line.right) < line.size for rule in rules)
    return line.italic or is_underlined or (text.isupper() and len(text) > 5 and not any(map(str.isdigit, text)))
