"""A PDF as a document that cites: with its links in its text, and each entry of its list of references whole."""

import ctypes
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

from research_agent.core.sources import Box
from research_agent.documents.blocks import Block, Document
from research_agent.documents.citing.entries import Work
from research_agent.documents.citing.marks import linked
from research_agent.documents.citing.references import LIST_TITLE
from research_agent.documents.pdf.reader import read_pdf
from research_agent.documents.pdf.shapes import runs
from research_agent.documents.pdf.spelling import gap_between

_SCALE = 1000  # of a box
INDENT = 6, 130  # thousandths of the page's width; a line that starts further in is in another column
_NUMBER = re.compile(r"\[?\(?(\d{1,3})[\].);]* ")


class _Line(NamedTuple):
    text: str
    box: Box
    block: Block
    is_first: bool  # of its block


def read_linked_pdf(data: bytes) -> Document:
    document = read_pdf(data)
    document.blocks = _with_entries_whole(document.blocks)
    _add_links(data, document.blocks)
    return document


def _with_entries_whole(blocks: list[Block]) -> list[Block]:
    """Entries hang from their first lines, which no paragraph of prose does, so the list is cut anew."""
    found: list[Block] = []
    for title, *rest in runs(blocks, lambda _, block: not LIST_TITLE.fullmatch(block.text)):
        ends = (at for at, block in enumerate(rest) if not _is_listed(block, title))
        listed = rest[: next(ends, len(rest))] if LIST_TITLE.fullmatch(title.text) else []
        apart = [block for block in listed if block.aside or block.text.startswith("[note")]
        lines = [line for block in listed if block not in apart for line in _lines(block)]
        entries = runs(zip(lines, _starts(lines), strict=True), lambda _, each: not each[1])
        found += [title, *(_joined([line for line, _ in entry]) for entry in entries), *apart, *rest[len(listed) :]]
    return found


def _is_listed(block: Block, title: Block) -> bool:
    """A line in italics may have been taken for a heading. A true one leaves the list's own."""
    return block.kind != "heading" or (f"{title.text} › " in block.heading and bool(re.search(r"[.,]", block.text)))


def _lines(block: Block) -> Iterator[_Line]:
    spans = itertools.pairwise([0, *(block.line_ends or [len(block.text)])])
    for (start, end), box in zip(spans, block.boxes, strict=False):
        yield _Line(" ".join(block.cells) if block.cells else block.text[start:end], box, block, not start)


def _starts(lines: list[_Line]) -> list[bool]:
    """Whether each line begins an entry: by the next number, else by hanging, else as the paragraphs were cut."""
    starts, last = list[bool](), 0
    for line in lines:
        number = _NUMBER.match(line.text.lstrip())
        starts.append(bool(number and int(number[1]) == last + 1))
        last += starts[-1]
    depths = [_depth(line, lines) for line in lines]
    hangs = any(depths) and not depths[0]
    if starts[:1] == [True]:
        is_out = [line.is_first and (not depth or not hangs) for line, depth in zip(lines, depths, strict=True)]
        end = max(at for at, start in enumerate(starts) if start)  # the text may go on after the last entry
        return [start or (at > end and is_out[at]) for at, start in enumerate(starts)]
    cuts = [True, *(line.is_first or _opens_an_entry(above, line) for above, line in itertools.pairwise(lines))]
    return [depth == 0 if hangs and depth is not None else cut for cut, depth in zip(cuts, depths, strict=False)]


def _opens_an_entry(above: _Line, line: _Line) -> bool:
    """Where no space shows it, as at the top of a page."""
    if not re.search(r"(?:\w\w\.|\d|/\S+)$", above.text):
        return False
    work, is_labelled = Work(line.text), re.match(r" ?\[[^\]]*\d[a-z]?\] ", line.text)
    return bool(work.is_dated or is_labelled or (line.box[2] < above.box[2] and work.reference.title))


def _depth(line: _Line, lines: list[_Line]) -> int | None:
    """1 if it is indented in its column, and None if all of the column's lines are in line."""
    offsets = [line.box[1] - other.box[1] for other in lines if other.box[0] == line.box[0]]
    others = [offset for offset in offsets if INDENT[0] < abs(offset) < INDENT[1]]
    return int(max(others) > 0) if others else None


def _joined(lines: list[_Line]) -> Block:
    texts = [lines[0].text.lstrip()]
    for line in lines[1:]:
        texts.append(gap_between("".join(texts), line.text) * line.is_first + line.text)
    ends, boxes = tuple(itertools.accumulate(map(len, texts))), tuple(line.box for line in lines)
    return Block("".join(texts), lines[0].block.heading, page=boxes[0][0], boxes=boxes, line_ends=ends)


def _add_links(data: bytes, blocks: list[Block]) -> None:
    """A link is a rectangle on a page, apart from the words under it."""
    lines: dict[int, list[tuple[int, int, Box]]] = defaultdict(list)  # by page
    for number, block in enumerate(blocks):
        for line, box in enumerate(block.boxes):
            lines[box[0]].append((number, line, box))
    spans: dict[int, list[tuple[int, int, str]]] = defaultdict(list)  # by block
    with pypdfium2.PdfDocument(data) as pdf:
        for page, own in lines.items():
            for href, label, x, y in _links(pdf, page):
                number, line, box = min(own, key=lambda each: _distance(x, y, each[2]))
                spans[number].append((*_span(blocks[number], line, box, label, x), href))
    for number, found in spans.items():
        text, limit = blocks[number].text, len(blocks[number].text)
        for start, end, href in reversed(_whole_links(text, found)):
            end = min(end, limit)
            text, limit = text[:start] + linked(text[start:end], href) + text[end:], start
        blocks[number].text = text


def _whole_links(text: str, spans: list[tuple[int, int, str]]) -> list[tuple[int, int, str]]:
    """A link that wraps has a rectangle on each line."""
    found: list[tuple[int, int, str]] = []
    for start, end, href in sorted(spans):
        if found and found[-1][2] == href and not re.search(r"[^\W_]|[.!?] ", text[found[-1][1] : start]):
            start = found.pop()[0]
        found.append((start, end, href))
    return found


def _distance(x: int, y: int, box: Box) -> int:
    _, left, top, right, bottom = box
    return max(left - x, x - right, 0) + abs(2 * y - top - bottom)


def _span(block: Block, line: int, box: Box, label: str, x: int) -> tuple[int, int]:
    """Where the link's words are in the block. If they are not found, it is the end of the word at its place."""
    ends = block.line_ends or (len(block.text),)
    line = min(line, len(ends) - 1)
    start = ends[line - 1] if line else 0
    share = min(1, max(0, (x - box[1]) / max(1, box[3] - box[1])))
    place = start + round(share * (ends[line] - start))
    letters = re.findall(r"[^\W_]", label)  # small punctuation may lie outside the rectangle
    found = re.compile(r"[\W_]{0,4}".join(letters) + "/?").finditer(block.text, max(0, start - 1), ends[line] + 1)
    if letters and (nearest := min(found, key=lambda each: abs(sum(each.span()) - 2 * place), default=None)):
        return nearest.span()
    end = len(block.text) if (space := block.text.find(" ", place)) < 0 else space
    return end, end


def _links(pdf: pypdfium2.PdfDocument, number: int) -> Iterator[tuple[str, str, int, int]]:
    """The address and the words of each, and its middle as a box would give it."""
    with closing(pdf[number - 1]) as page, closing(page.get_textpage()) as text:
        position, link, rect = ctypes.c_int(0), raw.FPDF_LINK(), raw.FS_RECTF()
        while raw.FPDFLink_Enumerate(page, position, ctypes.byref(link)):
            action = raw.FPDFLink_GetAction(link)
            size = raw.FPDFAction_GetURIPath(pdf, action, None, 0) if action else 0
            if not size or not raw.FPDFLink_GetAnnotRect(link, rect):
                continue
            href, x, y = ctypes.create_string_buffer(size), ctypes.c_int(), ctypes.c_int()
            raw.FPDFAction_GetURIPath(pdf, action, href, size)
            across, up = (rect.left + rect.right) / 2, (rect.top + rect.bottom) / 2
            raw.FPDF_PageToDevice(page, 0, 0, _SCALE, _SCALE, 0, across, up, x, y)
            # A letter that the rectangle only touches is not the link's.
            left, right = sorted((rect.left, rect.right))
            label = text.get_text_bounded(left + 1.5, up - 2, right - 1.5, up + 2)
            yield href.value.decode(errors="replace"), label, x.value, y.value
