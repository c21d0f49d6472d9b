"""Pages of placed words into blocks in reading order, each under its headings, and each table with its caption."""

import itertools
import re
from collections import Counter

from research_agent.core.text.scales import scale_words, states_scale
from research_agent.core.text.words import NOTE_MARK, shorten
from research_agent.documents.blocks import Block
from research_agent.documents.pdf import margins
from research_agent.documents.pdf.columns import as_drawn_if_mixed, find_columns
from research_agent.documents.pdf.lines import BULLET, find_lines, find_spans, is_ended
from research_agent.documents.pdf.paragraphs import Paragraph, find_paragraphs, join_across
from research_agent.documents.pdf.rows import Grid, overlapped
from research_agent.documents.pdf.shapes import HEADING_SIZE, Line, Page
from research_agent.documents.pdf.spelling import Hyphens
from research_agent.documents.pdf.table_finder import find_tables
from research_agent.documents.tables.table import MAX_CAPTION_CHARS, MAX_INTRODUCTION_CHARS, Table

FEW_LINES = 10  # do not tell a page's own size of type
SIZE_SLACK = 0.1  # points
MAX_TITLE_LINES = 5
TITLE_CHARS = 200  # a longer text is no title
_TITLED = re.compile(r"(?:table|tabelle|tableau|tabla|tabel|exhibit|schedule|表) ?[\dA-Z]", re.IGNORECASE)
_INTRODUCES = re.compile(r"\b(?:tables?|following|follows|below)\b|[:：]$", re.IGNORECASE)


def lay_out(pages: list[Page]) -> tuple[list[Block], str]:
    """The blocks, and the first page's largest text."""
    lined = [(page, find_lines(margins.without_line_numbers(find_spans(page), page))) for page in pages]
    columns, scales = [], {}
    asides: dict[str, Block] = {}  # what recurs is kept once
    usual = _usual_size([line for _, lines in lined for line in lines])
    for (page, lines), running in zip(lined, margins.running_lines(lined), strict=True):
        body = [line for line in lines if line not in running]
        size = max(usual, _usual_size(body)) if len(body) > FEW_LINES else usual
        for column in as_drawn_if_mixed(find_columns([span for line in body for span in line.spans], page), page):
            columns.append(find_paragraphs(find_tables(column, page), page, size))
        scales[page.number] = next((line.text for line in running if states_scale(line.text)), "")
        kept = [line for line in running if not margins.is_page_number(line)]
        around = [(margins.without_page_number(line.text, page), line.text, page.box(line.rect)) for line in kept]
        for key, text, box in around + [(text, text, box) for text, box in page.askew]:
            asides.setdefault(key, Block(text, aside=True, page=page.number, boxes=(box,), ocr=page.ocr))
        for author, text in page.comments:
            heading = f"Comment by {author or 'a reviewer'}"
            asides.setdefault(f"{page.number} {text}", Block(text, heading, aside=True, page=page.number))
    parts = join_across(columns)
    blocks = sorted([*_blocks(parts, scales), *asides.values()], key=lambda block: block.page or 0)
    return blocks, _largest_text([part for part in parts[:60] if isinstance(part, Paragraph)], usual)


def _usual_size(lines: list[Line]) -> float:
    letters: Counter[float] = Counter()
    for line in lines:
        letters[round(line.size, 1)] += len(line.text)
    return max(letters, key=letters.__getitem__, default=0)


def _largest_text(paragraphs: list[Paragraph], usual: float) -> str:
    first = [each for each in paragraphs if each.lines[0][1] is paragraphs[0].lines[0][1]]
    headings = [each for each in first if each.kind == "heading" and each.first.size >= usual - SIZE_SLACK]
    if not headings:
        return ""
    size = max(round(each.first.size) for each in headings)
    largest = [each for each in headings if round(each.first.size) == size]
    return " ".join(each.text for each in largest[: 3 if size > HEADING_SIZE * usual else 1])


def _blocks(parts: list[Paragraph | Grid], page_scales: dict[int, str]) -> list[Block]:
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
            line, follows = part.first, bool(above) and above[-1].kind == "heading"
            rank = round(line.size), line.bold, part.is_centred, line.text.isupper(), not line.italic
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
    is_in_line = (overlapped(before.columns, column) == [at] for at, column in enumerate(grid.columns) if at)
    return len(before.columns) == len(grid.columns) and all(is_in_line)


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
