"""Walks an HTML tree into blocks, keeping its headings, lists, tables and code."""

import itertools
import re

from lxml.html import HtmlElement

from research_agent.core.sources import Kind
from research_agent.core.text import one_line, shorten
from research_agent.documents.blocks import Block, table_row, unwrap

HEADINGS = {f"h{level}": level for level in range(1, 7)}
LISTS = {"ul", "ol", "dl"}
BREAKS = {
    *"address article aside blockquote body caption center dd details div dt fieldset figcaption figure".split(),
    *"footer form header hr li main nav p pre section summary table td th tr".split(),
    *HEADINGS,
    *LISTS,
}
MAX_HEADING_CHARS = 120
MAX_SPAN = 50
_OWN_WORDS = (
    "boolean((. | p | span | dl/dt)/text()[string-length(normalize-space()) > 2] | */self::*[not(self::a or .//a)])"
)


def outline(root: HtmlElement, marks_links: bool = False) -> list[Block]:
    """If it `marks_links`, an item that is only a link, as in a table of contents, is an aside."""
    walker = _Walker(marks_links)
    walker.visit(root)
    walker.flush()
    return walker.blocks


def inline_text(element: HtmlElement) -> str:
    parts = [element.text or ""]
    for child in element:
        gap = " " if child.tag in BREAKS or child.tag == "br" else ""
        parts += [gap, inline_text(child) if len(child) else child.text or "", gap, child.tail or ""]
    return "".join(parts)


class _Walker:
    def __init__(self, marks_links: bool) -> None:
        self.marks_links = marks_links
        self.blocks: list[Block] = []
        self.pending: list[str] = []
        self.headings: dict[int, str] = {}
        self.in_footer = False
        self.terms: list[str] = []  # the <dt>s being defined
        self.opening: tuple[int, str] | None = None  # the list and term of an item whose first block is still to come
        self.groups = itertools.count(1)

    def visit(self, element: HtmlElement) -> None:
        tag = element.tag
        if tag in BREAKS:
            self.flush()
        if tag in HEADINGS:
            self._heading(HEADINGS[tag], re.sub(r" ?(¶|(?<!\b[A-G])#)$", "", one_line(inline_text(element))))
        elif tag == "pre":
            for line_break in element.iter("br"):
                line_break.text = "\n"
            self._add(element.text_content(), "code")
        elif tag == "table" and (rows := _data_rows(element)):
            self._table(element, rows)
        elif tag == "br":
            self._line_break(element)
        elif tag == "footer":
            self._footer(element)
        else:
            self._children(element)
        if tag in BREAKS:
            self.flush()

    def flush(self) -> None:
        text, self.pending = unwrap("".join(self.pending).split("\n")), []
        if not text:
            return
        if self.opening:
            (group, term), self.opening = self.opening, None
            self._add(f"{term}: {text}" if term else text, "item", group)
        else:
            self._add(text)

    def _children(self, element: HtmlElement) -> None:
        group = next(self.groups) if element.tag in LISTS else 0
        terms: list[str] = []
        self.pending.append(element.text or "")
        for child in element:
            if group and child.tag == "dt":
                terms.append(one_line(inline_text(child)).rstrip("¶:： "))
            elif group and child.tag in ("li", "dd"):
                self._item(child, group, ", ".join(terms))
                terms = []
            else:
                self.visit(child)
            self.pending.append(child.tail or "")
        self.pending += terms

    def _item(self, element: HtmlElement, group: int, term: str) -> None:
        self.flush()
        self.opening, first = (group, term), len(self.blocks)
        self.terms.append(term)
        self.visit(element)
        self.terms.pop()
        self.opening = None
        if self.marks_links and len(self.blocks) > first and not element.xpath(_OWN_WORDS):
            self.blocks[first].aside = True

    def _line_break(self, element: HtmlElement) -> None:
        wraps_a_sentence = re.match(r"\s*[a-z]", element.tail or "")
        if wraps_a_sentence:
            self.pending.append(" ")
        else:
            self.flush()

    def _heading(self, level: int, text: str) -> None:
        if not text:
            return
        self.headings = {**{above: name for above, name in self.headings.items() if above < level}, level: text}
        self._add(text, "text" if len(text) > MAX_HEADING_CHARS else "heading")

    def _footer(self, element: HtmlElement) -> None:
        """Its text belongs to none of the sections above it."""
        outside, self.headings, self.in_footer = (self.headings, self.in_footer), {}, True
        self._children(element)
        self.flush()
        self.headings, self.in_footer = outside

    def _table(self, table: HtmlElement, rows: list[HtmlElement]) -> None:
        for caption in table.xpath("(. | thead | tbody)/*[not(self::tr or .//tr)]"):  # or any stray text
            self._add(inline_text(caption))
        grid = _grid(rows)
        head = len(list(itertools.takewhile(_is_header, rows[:-1]))) or int(_names_figures(grid))
        columns = [" ".join(dict.fromkeys(filter(None, names))) for names in itertools.zip_longest(*grid[:head])]
        if len(set(columns)) == 1:  # one cell across the top is a title
            self._add(columns[0])
            columns = []
        group = next(self.groups)
        for row, cells in zip(rows[head:], grid[head:], strict=True):
            is_labelled_value = not columns and len(cells) == 2 and row[0].tag == "th"
            self._add(table_row(cells[:1], cells[1:]) if is_labelled_value else table_row(columns, cells), "row", group)

    def _add(self, text: str, kind: Kind = "text", group: int = 0) -> None:
        if not text.strip():
            return
        sections = [name for level, name in self.headings.items() if level > 1][-2:] or list(self.headings.values())
        path = [*sections, *[_brief(term) for term in self.terms if term][-2:]]
        heading = " › ".join(shorten(name, MAX_HEADING_CHARS) for name in path)
        self.blocks.append(Block(text, heading, kind, group, aside=self.in_footer))


def _brief(term: str) -> str:
    """A function's name, without a long list of its parameters."""
    return re.sub(r"(?<=\w)\(.{30,}\)", "(…)", term)


def _data_rows(table: HtmlElement) -> list[HtmlElement]:
    """A table's rows, or none if it only lays the page out."""
    rows: list[HtmlElement] = table.xpath("./tr[td or th] | ./*/tr[td or th]")
    lays_out = table.xpath(".//table | .//pre | .//h1") or (
        not table.xpath(".//th")
        and (table.xpath(".//h2 | .//h3") or any(len(cell.text_content()) > 500 for cell in table.iter("td")))
    )
    return [] if lays_out or len(rows) < 2 or all(len(row) < 2 for row in rows) else rows


def _is_header(row: HtmlElement) -> bool:
    return row.getparent().tag == "thead" or not any(cell.text_content().strip() for cell in row.findall("td"))


def _names_figures(grid: list[list[str]]) -> bool:
    """A first row of words over a column of figures heads the table, though it is not marked."""
    first, *rest = grid
    is_words = len(first) > 2 and not re.search(r"\d", "".join(first))
    return is_words and any(all(re.match(r"\W?\d", cell) for cell in column) for column in zip(*rest, strict=False))


def _grid(rows: list[HtmlElement]) -> list[list[str]]:
    """Cell texts by position, with a spanning cell repeated in each place that it covers."""
    places: list[dict[int, str]] = [{} for _ in rows]
    for top, row in enumerate(rows):
        left = 0
        for cell in row.iterchildren("td", "th"):
            while left in places[top]:
                left += 1
            text = one_line(inline_text(cell))
            for below in places[top : top + _span(cell, "rowspan")]:
                below.update(dict.fromkeys(range(left, left + _span(cell, "colspan")), text))
    return [[cells.get(at, "") for at in range(max(cells, default=-1) + 1)] for cells in places]


def _span(cell: HtmlElement, name: str) -> int:
    digits = re.match(r"[1-9][0-9]{0,3}", cell.get(name, ""))
    return min(int(digits[0]), MAX_SPAN) if digits else 1
