"""An HTML table as a grid of cells."""

import re
from collections.abc import Callable

from lxml.html import HtmlElement

from research_agent.core.text.words import one_line
from research_agent.documents.tables.headers import EMPTY, Cell
from research_agent.documents.tables.visible_columns import check_size

MAX_SPAN = 1000  # a browser's, for columns
_BOLD = re.compile(r"(?i)font(-weight)?\s*:\s*(bold|[6-9]00\b)")


def data_rows(table: HtmlElement) -> list[HtmlElement]:
    """A table's rows, or none if it only lays the page out."""
    rows: list[HtmlElement] = table.xpath("./tr[td or th] | ./*/tr[td or th]")
    lays_out = table.xpath(".//table | .//pre | .//h1") or (
        not table.xpath(".//th")
        and (table.xpath(".//h2 | .//h3") or any(len(cell.text_content()) > 500 for cell in table.iter("td")))
    )
    return [] if lays_out or len(rows) < 2 or all(len(row) < 2 for row in rows) else rows


def mark_if_bold(cell: HtmlElement) -> None:
    """Called before the tags that tell are stripped."""
    if _is_bold(cell):
        cell.set("bold", "")


def _is_bold(element: HtmlElement) -> bool:
    if element.tag in ("b", "strong", "sup") or _BOLD.search(element.get("style", "")):
        return True
    return not (element.text or "").strip() and all(
        not (each.tail or "").strip() and _is_bold(each) for each in element
    )


def grid(rows: list[HtmlElement], text_of: Callable[[HtmlElement], str]) -> list[list[Cell]]:
    places: list[dict[int, Cell]] = [{} for _ in rows]
    size = 0
    for top, row in enumerate(rows):
        left, is_head = 0, row.getparent().tag == "thead"
        for element in row.iterchildren("td", "th"):
            while left in places[top]:
                left += 1
            is_header = is_head or (element.tag == "th" and element.get("scope") != "row")
            cell = Cell(one_line(text_of(element)), is_header, element.get("bold") is not None)
            for below in places[top : top + _span(element, "rowspan")]:
                below.update(dict.fromkeys(range(left, left + (wide := _span(element, "colspan"))), cell))
                check_size(size := size + wide, 1)
    return [[cells.get(at, EMPTY) for at in range(max(cells, default=-1) + 1)] for cells in places]


def _span(cell: HtmlElement, name: str) -> int:
    digits = re.match(r"[1-9][0-9]{0,3}", cell.get(name, ""))
    return min(int(digits[0]), MAX_SPAN) if digits else 1
