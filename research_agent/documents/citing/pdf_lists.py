"""Cuts a PDF's list of references anew. Its entries hang from their first lines, which no paragraph of prose does."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from research_agent.core.sources import Box
from research_agent.documents.blocks import Block
from research_agent.documents.citing.entries import Work
from research_agent.documents.citing.references import LIST_TITLE
from research_agent.documents.pdf.shapes import runs
from research_agent.documents.pdf.spelling import gap_between

INDENT = 6, 130  # thousandths of the page's width; a line that starts further in is in another column
_NUMBER = re.compile(r"\[?\(?(\d{1,3})[\].);]* ")


class _Line(NamedTuple):
    text: str
    box: Box
    block: Block
    is_first: bool  # of its block


def with_entries_whole(blocks: list[Block]) -> list[Block]:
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
