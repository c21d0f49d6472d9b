"""Pages of placed words into blocks in reading order. Nothing here touches the file."""

from collections import Counter

from research_agent.core.text.scales import states_scale
from research_agent.documents.blocks import Block
from research_agent.documents.pdf import margins
from research_agent.documents.pdf.figure_tables import find_tables
from research_agent.documents.pdf.lines import find_lines, find_spans
from research_agent.documents.pdf.measures import HEADING_SIZE
from research_agent.documents.pdf.paragraphs import Paragraph, find_paragraphs, join_across
from research_agent.documents.pdf.reading_order import find_columns
from research_agent.documents.pdf.shapes import Line, Page
from research_agent.documents.pdf.writing import write_blocks

FEW_LINES = 10  # do not tell a page's own size of type
SIZE_SLACK = 0.1  # points


def lay_out(pages: list[Page]) -> tuple[list[Block], str]:
    """The blocks, and the first page's largest text."""
    lined = [(page, find_lines(margins.without_line_numbers(find_spans(page), page))) for page in pages]
    columns, scales = [], {}
    asides: dict[str, Block] = {}  # what recurs is kept once
    usual = _usual_size([line for _, lines in lined for line in lines])
    for (page, lines), running in zip(lined, margins.running_lines(lined), strict=True):
        body = [line for line in lines if line not in running]
        size = max(usual, _usual_size(body)) if len(body) > FEW_LINES else usual
        for column in find_columns([span for line in body for span in line.spans], page):
            columns.append(find_paragraphs(find_tables(column, page), page, size))
        scales[page.number] = next((line.text for line in running if states_scale(line.text)), "")
        kept = [line for line in running if not margins.is_page_number(line)]
        around = [(margins.without_page_number(line.text, page), line.text, page.box(line.rect)) for line in kept]
        for key, text, box in around + [(text, text, box) for text, box in page.askew]:
            asides.setdefault(key, Block(text, aside=True, page=page.number, boxes=(box,), ocr=page.ocr))
    parts = join_across(columns)
    blocks = sorted([*write_blocks(parts, scales), *asides.values()], key=lambda block: block.page or 0)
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
