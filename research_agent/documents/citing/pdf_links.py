"""Puts a PDF's links into the text of its blocks. A link is a rectangle on a page, apart from the words under it."""

import ctypes
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

import pypdfium2
from pypdfium2 import raw

from research_agent.core.sources import Box
from research_agent.documents.blocks import Block
from research_agent.documents.citing.marks import linked

_SCALE = 1000  # of a box


@dataclass(frozen=True)
class _Link:
    href: str
    label: str
    x: int  # of its middle, as in a box
    y: int


def add_links(data: bytes, blocks: list[Block]) -> None:
    lines: dict[int, list[tuple[int, int, Box]]] = defaultdict(list)  # by page
    for number, block in enumerate(blocks):
        for line, box in enumerate(block.boxes):
            lines[box[0]].append((number, line, box))
    spans: dict[int, list[tuple[int, int, str]]] = defaultdict(list)  # by block
    with pypdfium2.PdfDocument(data) as pdf:
        for page, own in lines.items():
            for link in _links(pdf, page):
                number, line, box = min(own, key=lambda each: _distance(link, each[2]))
                spans[number].append((*_span(blocks[number], line, box, link), link.href))
    for number, found in spans.items():
        text, limit = blocks[number].text, len(blocks[number].text)
        for start, end, href in reversed(_joined(text, found)):
            end = min(end, limit)
            text, limit = text[:start] + linked(text[start:end], href) + text[end:], start
        blocks[number].text = text


def _joined(text: str, spans: list[tuple[int, int, str]]) -> list[tuple[int, int, str]]:
    """A link that wraps has a rectangle on each line."""
    found: list[tuple[int, int, str]] = []
    for start, end, href in sorted(spans):
        if found and found[-1][2] == href and not re.search(r"[^\W_]|[.!?] ", text[found[-1][1] : start]):
            start = found.pop()[0]
        found.append((start, end, href))
    return found


def _distance(link: _Link, box: Box) -> int:
    _, left, top, right, bottom = box
    return max(left - link.x, link.x - right, 0) + abs(2 * link.y - top - bottom)


def _span(block: Block, line: int, box: Box, link: _Link) -> tuple[int, int]:
    """Where the link's words are in the block. If they are not found, it is the end of the word at its place."""
    ends = block.line_ends or (len(block.text),)
    line = min(line, len(ends) - 1)
    start = ends[line - 1] if line else 0
    share = min(1, max(0, (link.x - box[1]) / max(1, box[3] - box[1])))
    place = start + round(share * (ends[line] - start))
    letters = re.findall(r"[^\W_]", link.label)  # small punctuation may lie outside the rectangle
    found = re.compile(r"[\W_]{0,4}".join(letters) + "/?").finditer(block.text, max(0, start - 1), ends[line] + 1)
    if letters and (nearest := min(found, key=lambda each: abs(sum(each.span()) - 2 * place), default=None)):
        return nearest.span()
    end = len(block.text) if (space := block.text.find(" ", place)) < 0 else space
    return end, end


def _links(pdf: pypdfium2.PdfDocument, number: int) -> Iterator[_Link]:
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
            yield _Link(href.value.decode(errors="replace"), label, x.value, y.value)
