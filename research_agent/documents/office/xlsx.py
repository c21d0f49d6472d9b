"""Excel workbooks (xlsx).

The XML is streamed here, since openpyxl's streaming mode does not tell which rows are hidden or merged, its other mode
makes an object for each cell that a merged range covers, and neither opens Strict OOXML.
"""

import datetime as dt
import functools
import io
import re
from typing import NamedTuple

import lxml.etree
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.cell import column_index_from_string, range_boundaries
from openpyxl.utils.escape import unescape

from research_agent.core.text.words import one_line
from research_agent.documents.blocks import Document
from research_agent.documents.builder import Builder
from research_agent.documents.inline import HEIGHTS, Run, line
from research_agent.documents.office.package import Element, Package, R, is_on, local, whole
from research_agent.documents.office.sheets import MAX_COLUMNS, MAX_ROWS, Sheet, add_sheet
from research_agent.documents.symbols import as_drawn
from research_agent.documents.tables.headers import Cell
from research_agent.documents.tables.number_formats import shown
from research_agent.documents.tables.visible_columns import check_size

S = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
DAYS_TO_1904 = 1462
# Formats that differ by language: those of East Asian dates, and accounting, which openpyxl gives without its ";".
FORMATS = {
    **BUILTIN_FORMATS,
    **dict.fromkeys([*range(27, 32), 36, *range(50, 59)], "yyyy-mm-dd"),
    **dict.fromkeys(range(32, 36), "h:mm:ss"),
    44: '"$"#,##0.00;"$"(#,##0.00);"$"-',
}

_column = functools.cache(column_index_from_string)


class Look(NamedTuple):
    number_format: str = "General"
    is_bold: bool = False
    is_struck: bool = False


def read_xlsx(data: bytes) -> Document:
    package, out = Package(data), Builder()
    book = _Book(package, out)
    relations = package.relations(book.main)
    for entry in book.root.iterfind(f"{S}sheets/{S}sheet"):
        sheet = Sheet(entry.get("name", ""), entry.get("state", "visible") != "visible")
        relation = relations.get(entry.get(f"{R}id"))
        if not relation or relation.target not in package:
            out.leave_out(f"the sheet {sheet.name} is missing from the file")
            continue
        if not sheet.is_hidden:
            book.fill(sheet, relation.target)
        add_sheet(sheet, out)
    return out.document(package.title())


def number(value: float, number_format: str, counts_from_1904: bool) -> str:
    is_date = counts_from_1904 and is_date_format(number_format) and not is_timedelta_format(number_format)
    return shown(value + DAYS_TO_1904 if is_date else value, number_format)


class _Book:
    def __init__(self, package: Package, out: Builder) -> None:
        self.package, self.out, self.main = package, out, package.main_part()
        self.root = package.xml(self.main)
        self.is_1904 = is_on(self.root.xpath("string(*/@date1904)") or None)
        self.looks = _looks(package.optional(package.related(self.main, "styles", "styles.xml")))
        strings = package.optional(package.related(self.main, "sharedStrings", "sharedStrings.xml"))
        self.strings = [_text(each) for each in strings.iterfind(f"{S}si")]

    def fill(self, sheet: Sheet, part: str) -> None:
        tags, row = (f"{S}row", f"{S}col", f"{S}mergeCell"), -1
        stream = io.BytesIO(self.package.markup(part))
        for _, element in lxml.etree.iterparse(stream, tag=tags, resolve_entities=False, huge_tree=True):
            if local(element) == "row":
                row = whole(element.get("r"), row + 2) - 1
                self._row(sheet, row, element)
            elif local(element) == "mergeCell":
                sheet.merged.append(_ranges(element.get("ref")))
            elif is_on(element.get("hidden")):
                first, last = (min(whole(element.get(name), 1), MAX_COLUMNS) for name in ("min", "max"))
                sheet.hidden_columns.update(range(max(first - 1, 0), last))
            element.clear()
        for kind, target in self.package.relations(part).values():
            if kind in ("table", "comments", "drawing") and target in self.package:
                _annotate(sheet, self.package.xml(target))

    def _row(self, sheet: Sheet, row: int, element: Element) -> None:
        if is_on(element.get("hidden")):
            sheet.hidden_rows.add(row)
        column = -1
        for cell in element.iterchildren(f"{S}c"):
            column = _column(name.rstrip("0123456789")) - 1 if (name := cell.get("r")) else column + 1
            look = self.looks.get(cell.get("s", "0"), Look())
            if len(cell) and not look.is_struck and (text := self._value(sheet, cell, look.number_format)):
                sheet.cells[row, column] = Cell(text, is_bold=look.is_bold)
        check_size(len(sheet.cells), 1)

    def _value(self, sheet: Sheet, cell: Element, number_format: str) -> str:
        kind, stored = cell.get("t", "n"), cell.findtext(f"{S}v")
        if kind == "inlineStr":
            return shown("".join(map(_text, cell.iterfind(f"{S}is"))), number_format)
        if not stored:
            if cell.find(f"{S}f") is not None and kind != "str":
                self.out.leave_out(f"a formula in {sheet.name} has no stored result; open the workbook and save it")
            return ""
        if kind == "n" and re.fullmatch(r"\s*[-+]?[\d.]+([eE][-+]?\d+)?\s*", stored):
            return number(int(stored) if stored.isdigit() else float(stored), number_format, self.is_1904)
        if kind == "d":
            return shown((dt.datetime if "-" in stored else dt.time).fromisoformat(stored), number_format)
        if kind == "b":
            return shown(is_on(stored))
        return shown(self.strings[int(stored)] if kind == "s" else one_line(stored), number_format)


def _annotate(sheet: Sheet, part: Element) -> None:
    """With a table's header, the comments on cells, or the text boxes that lie over the sheet."""
    if local(part) == "table" and part.get("headerRowCount") != "0":
        rows, columns = _ranges(part.get("ref"))
        for cell in filter(None, (sheet.cells.get((rows.start, column)) for column in columns)):
            cell.is_header = True
    for comment in part.iter(f"{S}comment"):
        sheet.comments.append(f"{comment.get('ref')}: {' '.join(map(_text, comment))}")
    for paragraph in part.iterfind(".//{*}txBody/{*}p"):
        sheet.comments.append("".join(paragraph.itertext()))


def _ranges(reference: str) -> tuple[range, range]:
    left, top, right, bottom = range_boundaries(reference)
    return range((top or 1) - 1, bottom or MAX_ROWS), range((left or 1) - 1, right or MAX_COLUMNS)


def _font(element: Element | None) -> dict[str, str]:
    return {local(each): each.get("val", "1") for each in (() if element is None else element)}


def _looks(styles: Element) -> dict[str, Look]:
    own = {whole(each.get("numFmtId")): each.get("formatCode") for each in styles.iterfind(f"{S}numFmts/{S}numFmt")}
    formats, fonts = FORMATS | own, dict(enumerate(map(_font, styles.iterfind(f"{S}fonts/*"))))
    looks = {}
    for at, style in enumerate(styles.iterfind(f"{S}cellXfs/{S}xf")):
        font, code = fonts.get(whole(style.get("fontId")), {}), formats.get(whole(style.get("numFmtId")))
        looks[str(at)] = Look(code or "General", is_on(font.get("b")), is_on(font.get("strike")))
    return looks


def _text(string: Element) -> str:
    runs = [Run(unescape(string.findtext(f"{S}t", "")))]
    for run in string.iterfind(f"{S}r"):
        font = _font(run.find(f"{S}rPr"))
        if not is_on(font.get("strike")):
            text = as_drawn(unescape(run.findtext(f"{S}t", "")), font.get("rFont", ""))
            runs.append(Run(text, HEIGHTS.get(font.get("vertAlign", ""), 0)))
    return line(runs)
