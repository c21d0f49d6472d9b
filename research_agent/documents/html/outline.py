"""Walks an HTML tree into blocks, keeping its headings, lists, tables and code."""

import re

from lxml.html import HtmlElement

from research_agent.core.text.words import one_line
from research_agent.documents.blocks import Block, unwrap
from research_agent.documents.builder import Builder
from research_agent.documents.counters import counted
from research_agent.documents.office.package import whole
from research_agent.documents.tables.table import EMPTY, Cell, check_size

HEADINGS = {f"h{level}": level for level in range(1, 7)}
LISTS = {"ul", "ol", "dl"}
BREAKS = {
    *"address article aside blockquote body caption center dd details div dt fieldset figcaption figure".split(),
    *"footer form header hr li main nav p pre section summary table td th tr".split(),
    *HEADINGS,
    *LISTS,
}
LIST_STYLES = {
    "lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A", "lower-roman": "i",
    "upper-roman": "I", "decimal": "1", "none": "", "disc": "", "circle": "", "square": "",
}  # fmt: skip
MAX_SPAN = 1000  # a browser's, for columns
_BOLD = re.compile(r"(?i)font(-weight)?\s*:\s*(bold|[6-9]00\b)")
_OWN_WORDS = (
    "boolean((. | p | span | dl/dt)/text()[string-length(normalize-space()) > 2] | */self::*[not(self::a or .//a)])"
)


def outline(root: HtmlElement, marks_links: bool = False) -> list[Block]:
    """If it `marks_links`, an item that is only a link, as in a table of contents, is an aside."""
    walker = _Walker(marks_links)
    walker.visit(root)
    walker.flush()
    return walker.out.blocks


def inline_text(element: HtmlElement) -> str:
    parts = [element.text or ""]
    for child in element:
        gap = " " if child.tag in BREAKS or child.tag == "br" else ""
        parts += [gap, inline_text(child) if len(child) else child.text or "", gap, child.tail or ""]
    return "".join(parts)


class _Walker:
    def __init__(self, marks_links: bool) -> None:
        self.marks_links = marks_links
        self.out = Builder()
        self.pending: list[str] = []
        self.opening: tuple[int, str] | None = None  # the list and label of an item whose first block is still to come

    def visit(self, element: HtmlElement) -> None:
        tag = element.tag
        if tag in BREAKS:
            self.flush()
        if tag in HEADINGS:
            self.out.heading(HEADINGS[tag], re.sub(r" ?(¶|(?<!\b[A-G])#)$", "", one_line(inline_text(element))))
        elif tag == "pre":
            for line_break in element.iter("br"):
                line_break.text = "\n"
            self.out.add(element.text_content(), "code")
        elif tag == "table" and (rows := _data_rows(element)):
            self._table(element, rows)
        elif tag == "br" and re.match(r"\s*[a-z]", element.tail or ""):  # it only wraps a sentence
            self.pending.append(" ")
        elif tag == "br":
            self.flush()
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
            (group, label), self.opening = self.opening, None
            self.out.add(label + text, "item", group)
        else:
            self.out.add(text)

    def _children(self, element: HtmlElement) -> None:
        group = next(self.out.groups) if element.tag in LISTS else 0
        numbers = _numbers(element) if element.tag == "ol" else {}
        terms: list[str] = []
        self.pending.append(element.text or "")
        for child in element:
            if group and child.tag == "dt":
                terms.append(one_line(inline_text(child)).rstrip("¶:： "))
            elif group and child.tag in ("li", "dd"):
                self._item(child, group, ", ".join(terms), numbers.get(child, ""))
                terms = []
            else:
                self.visit(child)
            self.pending.append(child.tail or "")
        self.pending += terms

    def _item(self, element: HtmlElement, group: int, term: str, number: str) -> None:
        self.flush()
        blocks = self.out.blocks
        self.opening, first = (group, f"{term}: " if term else number), len(blocks)
        self.out.terms.append(_brief(term))
        self.visit(element)
        self.out.terms.pop()
        self.opening = None
        if self.marks_links and len(blocks) > first and not element.xpath(_OWN_WORDS):
            blocks[first].aside = True

    def _footer(self, element: HtmlElement) -> None:
        """Its text belongs to none of the sections above it."""
        with self.out.under("", aside=True):
            self.out.headings = {}
            self._children(element)
            self.flush()

    def _table(self, table: HtmlElement, rows: list[HtmlElement]) -> None:
        for stray in table.xpath("(. | thead | tbody)/*[not(self::tr or .//tr)]"):
            self.out.add(inline_text(stray))
        caption = " ".join(one_line(inline_text(each)) for each in table.iterchildren("caption"))
        self.out.table(_grid(rows), caption)


def _brief(term: str) -> str:
    """A function's name, without a long list of its parameters."""
    return re.sub(r"(?<=\w)\(.{30,}\)", "(…)", term)


def _numbers(ordered: HtmlElement) -> dict[HtmlElement, str]:
    """What a browser puts before each item, unless the item spells out a number of its own."""
    declared = re.findall(r"list-style[\w-]*\s*:([^;]*)", ordered.get("style", "").lower())
    stated = re.findall(r"[\w-]+", "".join(declared))
    style = next((LIST_STYLES[word] for word in stated if word in LIST_STYLES), ordered.get("type", "1"))
    items, step = ordered.findall("li"), 1 if ordered.get("reversed") is None else -1
    number, found = whole(ordered.get("start"), 1 if step > 0 else len(items)), {}
    for item in items if style else ():
        number = whole(item.get("value"), number)
        if not re.match(r"\s*(\(\w{1,4}\)|\d+[.)]\s|\d+\.\d+\.?\s+[A-Z])", item.text or ""):
            found[item] = f"{counted(number, style)}. "
        number += step
    return found


def _data_rows(table: HtmlElement) -> list[HtmlElement]:
    """A table's rows, or none if it only lays the page out."""
    rows: list[HtmlElement] = table.xpath("./tr[td or th] | ./*/tr[td or th]")
    lays_out = table.xpath(".//table | .//pre | .//h1") or (
        not table.xpath(".//th")
        and (table.xpath(".//h2 | .//h3") or any(len(cell.text_content()) > 500 for cell in table.iter("td")))
    )
    return [] if lays_out or len(rows) < 2 or all(len(row) < 2 for row in rows) else rows


def is_bold(element: HtmlElement) -> bool:
    if element.tag in ("b", "strong", "sup") or _BOLD.search(element.get("style", "")):
        return True
    return not (element.text or "").strip() and all(not (each.tail or "").strip() and is_bold(each) for each in element)


def _grid(rows: list[HtmlElement]) -> list[list[Cell]]:
    places: list[dict[int, Cell]] = [{} for _ in rows]
    size = 0
    for top, row in enumerate(rows):
        left, is_head = 0, row.getparent().tag == "thead"
        for element in row.iterchildren("td", "th"):
            while left in places[top]:
                left += 1
            is_header = is_head or (element.tag == "th" and element.get("scope") != "row")
            cell = Cell(one_line(inline_text(element)), is_header, element.get("bold") is not None)
            for below in places[top : top + _span(element, "rowspan")]:
                below.update(dict.fromkeys(range(left, left + (wide := _span(element, "colspan"))), cell))
                check_size(size := size + wide, 1)
    return [[cells.get(at, EMPTY) for at in range(max(cells, default=-1) + 1)] for cells in places]


def _span(cell: HtmlElement, name: str) -> int:
    digits = re.match(r"[1-9][0-9]{0,3}", cell.get(name, ""))
    return min(int(digits[0]), MAX_SPAN) if digits else 1
