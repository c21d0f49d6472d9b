"""What every format is read into: blocks of text, which are then cut into sentences."""

import itertools
import re
import textwrap
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import sentencex

from research_agent.core.sources import Box, Hit, Kind, Sentence, refers_back
from research_agent.core.text.language import CJK, OTHER, language
from research_agent.core.text.words import NOTE_MARK, estimate_tokens, is_unspaced, one_line, printable

# Longer runs of text are cut, so that any sentence fits the smallest evidence budget.
MAX_SENTENCE_TOKENS = 200
MAX_CODE_TOKENS = 300
SHORT_PASSAGE_TOKENS, PASSAGE_TOKENS = 25, 110
_WORD = re.compile(r"\w")
_LIST_NUMBER = re.compile(
    r"(?:(?:Article|Section|Clause|Step|Table|§) )?(?:\d+|[A-Za-z]|[ivxlc]+|[IVXLC]+)(?:\.\d+)*\. (?=\S)"
)
_NOTE_MARKS = re.compile(rf"(?:{NOTE_MARK.pattern})+ ?")
Rest = Callable[[], Iterable[Sequence[str]]]


@dataclass
class Block:
    """A paragraph, heading, list item, table row or code block."""

    text: str
    heading: str = ""
    kind: Kind = "text"
    group: int = 0
    aside: bool = False
    page: int | None = None
    caption: str = ""
    columns: tuple[str, ...] = ()
    cells: tuple[str, ...] = ()
    boxes: tuple[Box, ...] = ()
    ocr: bool = False
    line_ends: tuple[int, ...] = ()  # where in `text` the line of each box ends
    # For a query of a row's table:
    exact: Sequence[str] = ()  # its cells by position, even with no header, and with the digits that a format hides
    guessed_columns: tuple[str, ...] = ()  # the first row, if that may be the header
    rest: Rest | None = None  # the rows after this one, of a table that is too long to give each a block


@dataclass
class Document:
    blocks: list[Block]
    title: str = ""
    date: str | None = None
    links: list[Hit] = field(default_factory=list)
    markup: str = ""  # of a whole HTML page
    refresh: str = ""  # its order to go to another page
    unread: list[str] = field(default_factory=list)  # each part that was left out and why: "page 3 is a scan"
    ran_out_of_time: bool = False  # so another try may read more


def unwrap(lines: Iterable[str]) -> str:
    """Joins hard-wrapped lines, with no space between two characters of an unspaced script."""
    parts: list[str] = []
    for line in filter(None, map(str.strip, lines)):
        glued = not parts or (is_unspaced(line) and not parts[-1][-1].isascii() and not "가" <= line[0] <= "힣")
        parts.append(line if glued else f" {line}")
    return "".join(parts)


def sentence_rules(blocks: Sequence[Block]) -> str:
    code = language(" ".join(block.text for block in blocks[:200] if not block.aside and block.kind != "code"))
    return "en" if code in (*CJK, OTHER) else code  # the English rules also split CJK text


def sentences(blocks: Sequence[Block]) -> tuple[Sentence, ...]:
    rules = sentence_rules(blocks)
    found: list[Sentence] = []
    passage = size = 0
    for block in blocks:
        pieces = list(_pieces(block, rules))
        sizes = list(map(estimate_tokens, pieces))
        left = sum(sizes)
        for at, (text, boxes) in enumerate(zip(pieces, _boxes(block, pieces), strict=True)):
            page = boxes[0][0] if boxes else block.page
            if (
                not found
                or page != found[-1].page
                or (_ends_within(size, text, sizes[at], left) if at else _ends_before(block, found[-1], size, left))
            ):
                passage, size = passage + 1, 0
            follows = at > 0 and block.kind in ("item", "row")  # only its first sentence stands for a list item
            kind: Kind = "text" if follows else block.kind
            group = 0 if follows else block.group
            is_cut_row = block.columns and len(pieces) > 1
            columns, cells = _cells_within(text, block.columns) if is_cut_row else (block.columns, block.cells)
            found.append(
                Sentence(
                    text, block.heading, kind, group, block.aside, page, passage,
                    caption=block.caption, columns=columns, cells=cells, boxes=boxes, ocr=block.ocr,
                )
            )  # fmt: skip
            size, left = size + sizes[at], left - sizes[at]
    return tuple(found)


def _cells_within(piece: str, columns: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The columns and cells of one piece of a row that was too long. A cell that was cut in two loses its name."""
    parts = [(part, *part.partition(": ")) for part in piece.rstrip(";").split("; ")]
    pairs = [(name, cell) if cell and name in columns else ("", part) for part, name, _, cell in parts]
    names, cells = tuple(name for name, _ in pairs), tuple(cell for _, cell in pairs)
    return (names, cells) if any(names) else ((), ())


def _boxes(block: Block, pieces: list[str]) -> Iterator[tuple[Box, ...]]:
    """The boxes of the lines that each piece touches."""
    if not block.line_ends or len(pieces) == 1:
        yield from itertools.repeat(block.boxes, len(pieces))
        return
    end, ends = 0, block.line_ends
    for piece in pieces:
        start = max(end, block.text.find(piece, end))
        end = min(start + len(piece), ends[-1])
        first = min(bisect_right(ends, start), len(ends) - 1)
        yield block.boxes[first : max(first, bisect_left(ends, end)) + 1]


def _ends_before(block: Block, last: Sentence, size: int, block_size: int) -> bool:
    """Whether a passage of this size ends before the next block."""
    if block.heading != last.heading or block.kind == "heading":
        return True
    if last.kind == "heading":
        return False
    if block.aside != last.aside:
        return True
    is_introduced = block.kind == "code" or last.text.endswith((":", "："))
    belongs = is_introduced or size < SHORT_PASSAGE_TOKENS or bool(block.group and block.group == last.group)
    return not belongs or size + block_size > PASSAGE_TOKENS * (1.5 if is_introduced else 1)


def _ends_within(size: int, sentence: str, sentence_size: int, left: int) -> bool:
    """A long paragraph is cut, but neither just before its end nor before a sentence such as "He won"."""
    stays = left < SHORT_PASSAGE_TOKENS or refers_back(sentence)
    return size >= SHORT_PASSAGE_TOKENS and size + sentence_size > PASSAGE_TOKENS * (1.5 if stays else 1)


def _pieces(block: Block, rules: str) -> Iterator[str]:
    if block.kind == "code":
        code = textwrap.dedent(printable(block.text)).strip("\n").rstrip()
        yield from (piece.rstrip() for piece in _pack(code, r"(?<=\n)", MAX_CODE_TOKENS) if piece.strip())
        return
    text = one_line(block.text)
    limit = MAX_CODE_TOKENS if block.kind == "row" else MAX_SENTENCE_TOKENS
    for sentence in [text] if block.kind == "row" else split_sentences(text, rules):
        for piece in _pack(sentence, r"(?<=[.;,] )|(?<=[。；，、])", limit):
            if _WORD.search(piece):
                yield piece.strip()


def split_sentences(text: str, rules: str) -> list[str]:
    joined: list[list[str]] = []
    number = found[0] if (found := _LIST_NUMBER.match(text)) else ""  # "3. " is no sentence
    # sentencex does not split after a full-width stop that a digit or a small letter follows.
    # Its time on such text also grows with the square of the length.
    boundary = r"(?<=[。！？])(?=[0-9a-z])" if len(text) < 5000 else r"(?<=[。！？])(?=\w)"
    parts = [text] if text.isascii() else re.split(boundary, text)
    for piece in (piece for part in parts for piece in sentencex.segment(rules, part) if piece):
        if joined and (marks := _NOTE_MARKS.match(piece)):  # they belong to the sentence that they follow
            joined[-1].append(marks[0])
            if not (piece := piece[marks.end() :]):
                continue
        if joined == [[number]] or (joined and joined[-1][-1][-1] in ".!?" and piece[0].isascii()):
            joined[-1].append(piece)
        else:
            joined.append([piece])
    return ["".join(parts) for parts in joined]


def _pack(text: str, boundary: str, limit: int) -> Iterator[str]:
    """Pieces within `limit` tokens, cut at `boundary` where there is one, else between words."""
    if estimate_tokens(text) <= limit:
        yield text
        return
    piece = ""
    for part in re.split(boundary, text):
        for atom in [part] if estimate_tokens(part) <= limit else re.findall(r"\s{1,100}|\S{1,100}", part):
            if piece and estimate_tokens(piece + atom) > limit:
                yield piece
                piece = ""
            piece += atom
    yield piece
