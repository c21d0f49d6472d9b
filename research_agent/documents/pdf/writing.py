"""Paragraphs and tables into blocks, each under its headings, and each table with its caption."""

import itertools
import re
from collections.abc import Iterable

from research_agent.core.text.amounts import scale_words, states_scale
from research_agent.core.text.words import NOTE_MARK, shorten
from research_agent.documents.blocks import Block, unwrap
from research_agent.documents.pdf.lines import BULLET
from research_agent.documents.pdf.paragraphs import Paragraph, is_ended
from research_agent.documents.pdf.rows import Grid, overlapped
from research_agent.documents.tables.table import MAX_CAPTION_CHARS, MAX_INTRODUCTION_CHARS, Table

SHORT_PREFIX = 2  # letters; "in" and "re" begin many words, though they are words too
_BROKEN = re.compile(r"([^\W\d_]+)[-‐]$")
_REST = re.compile(r"[^\W\d_]+")
_SUSPENDED = frozenset(("and", "or", "und", "oder", "og", "och", "en"))  # "short- and long-term"
MAX_ADDRESS_LINES = 5
_ADDRESS = re.compile(r"\bhttps?:|\bwww\.|(?i:doi:)10\.|\b10\.\d{4,9}/")
_ADDRESS_PART = re.compile(r"\w[/_=]|^[/.]\w|\w\.(?:[a-z]{2}|\d)|[a-z]\d")
_AFTER_ADDRESS = re.compile(r"(?:19|20)\d\d|\d\d?|and|or|for|is|was|with|which|in|on|at|to|as|by|the|accessed|visited")
MAX_TITLE_LINES = 5
TITLE_CHARS = 200  # a longer text is no title
_TITLED = re.compile(r"(?:table|tabelle|tableau|tabla|tabel|exhibit|schedule|表) ?[\dA-Z]", re.IGNORECASE)
_INTRODUCES = re.compile(r"\b(?:tables?|following|follows|below)\b|[:：]$", re.IGNORECASE)


def gap_between(before: str, line: str) -> str:
    """A space, unless a word or an address goes on in the next line."""
    if _in_address(before):
        word = line.split()[0].rstrip(".,;)")
        may_go_on = before[-1] in "/." and re.match(r"[a-z\d]", word) and not _AFTER_ADDRESS.fullmatch(word)
        goes_on = before[-1] in "-_:=?&#~%" or may_go_on or (before[-1] not in ",;" and _ADDRESS_PART.search(word))
        return "" if goes_on and not re.match(r"(?i)https?:|doi:|arxiv:|[(\[]", word) else " "
    is_suspended = _BROKEN.search(before[-40:]) and (rest := _REST.match(line)) and rest[0] in _SUSPENDED
    is_glued = before[-1] in "-‐–—/" and before[-2:-1] not in " " and not is_suspended
    return "" if is_glued else unwrap([before[-1], line])[1:].removesuffix(line.strip())


def _in_address(before: str) -> bool:
    return bool(_ADDRESS.search(before.rpartition(" ")[2]))


class Hyphens:
    """The document's own spelling decides."""

    def __init__(self, paragraphs: Iterable[list[str]]) -> None:
        whole: set[str] = set()
        breaks = []
        for lines in paragraphs:
            broken = None
            for line in lines:
                words = line.lower().split()
                if broken and (rest := _REST.match(words[0])):
                    breaks.append((broken[1], rest[0]))
                start, broken = bool(broken), _BROKEN.search(words[-1][-40:])
                whole.update(words[start : -1 if broken else None])
        self._words = {word.strip(".,;:!?()\"“”'’") for word in whole}
        broke = sum(head + rest in self._words for head, rest in breaks)
        self._breaks_words = broke >= sum(f"{head}-{rest}" in self._words for head, rest in breaks)

    def join(self, lines: list[str]) -> list[str]:
        """Each line as it stands in the paragraph, with the space before it if there is one."""
        joined = lines[:1]
        for line in lines[1:]:
            last = joined[-1]
            broken, rest = _BROKEN.search(last[-40:]), _REST.match(line)
            before = "".join(joined[-MAX_ADDRESS_LINES:])
            if broken and rest and not _in_address(before) and self._is_one_word(broken[1], rest[0]):
                joined[-1] = last[:-1]
            joined.append(gap_between(before, line) + line)
        return joined

    def _is_one_word(self, head: str, rest: str) -> bool:
        if head.isupper() != rest.isupper() or (rest.istitle() and len(rest) > 1):
            return False
        head, rest = head.lower(), rest.lower()
        if head + rest in self._words:
            return True
        if rest in _SUSPENDED or f"{head}-{rest}" in self._words:
            return False
        return self._breaks_words and not (head in self._words and rest in self._words and len(head) > SHORT_PREFIX)


def write_blocks(parts: list[Paragraph | Grid], page_scales: dict[int, str]) -> list[Block]:
    """`page_scales` holds what each page's running header says of the scale."""
    hyphens = Hyphens([line.text for line, _ in part.lines] for part in parts if isinstance(part, Paragraph))
    blocks: list[Block] = []
    path: list[tuple[tuple[float, ...], str]] = []
    above: list[Block] = []  # since the last table
    earlier: tuple[Grid, Table] | None = None
    heading, group = "", 0
    for at, part in enumerate(parts):
        if isinstance(part, Grid):
            group += 1
            table = _table(part, above, earlier, page_scales.get(part.page.number, ""))
            blocks += table.blocks(heading, group, ocr=part.page.ocr)
            above, earlier = [], (part, table)
            continue
        block = _block(part, hyphens)
        if part.kind == "heading":
            rank, follows = _rank(part), at > 0 and bool(above) and above[-1].kind == "heading"
            if _titles_a_page(parts, at):
                path.clear()
            # Of two headings in a row, the first is the wider, whatever their type.
            while path and path[-1][0] <= rank and not (follows and path[-1][0] == rank):
                path.pop()
            path.append((rank, shorten(NOTE_MARK.sub("", block.text), 100)))
            heading = " › ".join(text for _, text in path[-2:])
        elif part.kind == "item":
            group += not blocks or blocks[-1].kind != "item"
            block.group = group
        block.heading = heading
        blocks.append(block)
        above.append(block)
    _demote_idle_headings(blocks)
    return blocks


def _titles_a_page(parts: list[Paragraph | Grid], at: int) -> bool:
    """A title and a table that begin a page stand alone, as a financial statement does, in whatever type."""
    pages = [part.page if isinstance(part, Grid) else part.lines[-1][1] for part in parts[max(0, at - 1) : at + 1]]
    lead = list(itertools.takewhile(lambda part: isinstance(part, Paragraph), parts[at : at + MAX_TITLE_LINES]))
    is_title = not any(is_ended(part.text) for part in lead if isinstance(part, Paragraph))
    return pages[0] is not pages[-1] and len(lead) < MAX_TITLE_LINES and is_title


def _demote_idle_headings(blocks: list[Block]) -> None:
    """A heading is found through the text under it. One with none, as on a cover, is text itself."""
    below = ""
    for block in reversed(blocks):
        if block.kind != "heading":
            below = block.heading
        elif block.heading.rpartition(" › ")[2] not in below:
            block.kind = "text"


def _block(paragraph: Paragraph, hyphens: Hyphens) -> Block:
    lines = hyphens.join([line.text for line, _ in paragraph.lines])
    if paragraph.kind == "item" and BULLET.match(lines[0]):
        lines[0] = lines[0][1:].lstrip()
    page = paragraph.lines[0][1]
    return Block(
        "".join(lines),
        kind=paragraph.kind,
        page=page.number,
        boxes=tuple(page.box(line.rect) for line, page in paragraph.lines),
        line_ends=tuple(itertools.accumulate(map(len, lines))),
        ocr=page.ocr,
    )


def _rank(heading: Paragraph) -> tuple[float, ...]:
    line = heading.first
    return round(line.size), line.bold, heading.is_centred, line.text.isupper(), not line.italic


def _table(grid: Grid, above: list[Block], earlier: tuple[Grid, Table] | None, page_scale: str) -> Table:
    caption, scale = _caption(above, grid.page.number)
    if earlier and not above and _has_same_columns(earlier[0], grid):
        before, table = earlier
        is_next_page = grid.page.number == before.page.number + 1
        if is_next_page and not grid.names and not grid.titles:
            grid.names, grid.titles = before.names, before.titles
        if not is_next_page or grid.names == before.names:
            caption, scale = table.caption, table.scale
            grid.titles = grid.titles or [title for title in before.titles if before.names and states_scale(title)]
    if not states_scale(" ".join([caption, scale, *grid.titles])) and not any(map(states_scale, grid.names)):
        scale = page_scale
    header = [[title] * len(grid.columns) for title in grid.titles if title] + [grid.names] * bool(grid.names)
    boxes = [grid.page.box(row.rect) for row in grid.rows]
    return Table([row.cells for row in grid.rows], header, caption, scale, boxes)


def _has_same_columns(before: Grid, grid: Grid) -> bool:
    return len(before.columns) == len(grid.columns) and all(
        overlapped(before.columns, column) == [at] for at, column in enumerate(grid.columns) if at
    )


def _caption(above: list[Block], page: int) -> tuple[str, str]:
    """The title lines or the sentence that introduces a table, and the line that gives its scale."""
    parts: list[str] = []
    scale, has_heading = "", False
    for block in above[: -MAX_TITLE_LINES - 1 : -1]:
        text = block.text
        first_page = page - (block is above[-1] or above[-1].boxes[-1][0] < page)
        if block.boxes[-1][0] < first_page or text.startswith("[note"):
            break
        is_title = block.kind == "heading" or (len(text) < TITLE_CHARS and not is_ended(text) and block.kind == "text")
        if is_title and states_scale(text) and not scale:
            scale = text
        elif (is_title and (block.kind == "heading" or not has_heading)) or (
            _TITLED.match(text) and len(text) < MAX_CAPTION_CHARS
        ):
            parts.insert(0, text)
            has_heading = has_heading or block.kind == "heading"
        else:
            sentences = re.split(r"(?<=[a-z)]{2}[.!?]) (?=[A-Z])", text)[-3:]
            introduction = next((each for each in reversed(sentences) if _INTRODUCES.search(each)), "")
            if introduction and (not has_heading or introduction.endswith(":")):
                parts.insert(0, introduction)
            if parts[:1] == [introduction] or not has_heading:
                scale = scale or scale_words(text[-MAX_INTRODUCTION_CHARS:], MAX_CAPTION_CHARS)
            break
    return " ".join(parts), scale
