"""Excel workbooks (xlsx).

The XML is streamed here, since openpyxl's streaming mode does not tell which rows are hidden or merged, its other mode
makes an object for each cell that a merged range covers, and neither opens Strict OOXML.
"""

import contextlib
import datetime as dt
import functools
import io
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import lxml.etree
from openpyxl.styles.colors import COLOR_INDEX
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_timedelta_format
from openpyxl.utils.cell import column_index_from_string, range_boundaries
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel
from openpyxl.utils.escape import unescape

from research_agent.core.text.words import one_line
from research_agent.documents.blocks import Document
from research_agent.documents.inline import HEIGHTS, Run, as_drawn, line
from research_agent.documents.office.colours import WHITE, Colour, Theme, blends, is_tiny, lit, rgb
from research_agent.documents.office.drawings import large_pictures
from research_agent.documents.office.package import Element, Package, R, is_on, local, whole
from research_agent.documents.office.sheets import MAX_COLUMNS, MAX_ROWS, IsWanted, Place, Sheet, SheetCell, as_document
from research_agent.documents.tables.number_formats import is_clock, shown

S = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_VALUE, _FORMULA, _INLINE = f"{S}v", f"{S}f", f"{S}is"
DAYS_TO_1904 = 1462
DATE_OR_TIME = "date or time"  # which of them depends on Excel's language, and the file does not name that
MAX_RESTYLED = 200  # ranges that are told apart; with more, any cell may be in one
_DECIMAL = re.compile(r"-?\d{1,4}(\.\d+)?([eE]-\d+)?")
_THEME_SLOTS = "lt1 dk1 lt2 dk2 accent1 accent2 accent3 accent4 accent5 accent6 hlink folHlink".split()
_COLOURED = re.compile(r"(?i)\[(?:black|blue|cyan|green|magenta|red|white|yellow|color ?\d+)\]")
_THAI = [*range(59, 63), *range(67, 82)]
_AS_THAI = [1, 2, 3, 4, 9, 10, 12, 13, 14, 15, 16, 17, 20, 21, 22, 45, 46, 47, 14]
# With those that openpyxl lacks, and with accounting, which it gives without its ";".
FORMATS = {
    **BUILTIN_FORMATS,
    **dict.fromkeys([*range(27, 32), 36, *range(50, 59)], "yyyy-mm-dd"),
    **dict.fromkeys((32, 33), "h:mm:ss"),
    **dict.fromkeys((34, 35, 55, 56), DATE_OR_TIME),
    **{thai: BUILTIN_FORMATS[usual] for thai, usual in zip(_THAI, _AS_THAI, strict=True)},
    44: '"$"#,##0.00;"$"(#,##0.00);"$"-',
}

_column = functools.cache(column_index_from_string)
_is_duration = functools.lru_cache(1024)(is_timedelta_format)


class Look(NamedTuple):
    """How a cell's style shows its value, in each of Excel's formats."""

    number_format: str = "General"
    is_bold: bool = False
    is_struck: bool = False
    paper: Colour = None
    is_faint: bool = False  # its font cannot be read on that paper

    def hides(self, ink: Colour, points: float | None) -> bool:
        return is_tiny(points) or (blends(ink, self.paper) and not _COLOURED.search(self.number_format))

    def cell(self, value: object, drawn: object = None) -> SheetCell:
        """`drawn` is what is formatted in place of the value, if the two differ."""
        code = "General" if self.number_format == DATE_OR_TIME else self.number_format
        text = "" if self.is_struck else shown(value if drawn is None else drawn, code)
        return SheetCell(text, is_bold=self.is_bold, value=value, number_format=code)

    def number(self, stored: float, counts_from_1904: bool) -> SheetCell:
        if self.number_format == DATE_OR_TIME:
            code = "h:mm:ss" if stored < 1 else "yyyy-mm-dd h:mm:ss" if stored % 1 else "yyyy-mm-dd"
            return self._replace(number_format=code).number(stored, counts_from_1904)
        if is_clock(self.number_format):
            is_duration = _is_duration(self.number_format)
            # Excel counts a 29 February 1900, so the days before it are off by one.
            shift = 0 if is_duration else DAYS_TO_1904 if counts_from_1904 else int(1 <= stored < 60)
            with contextlib.suppress(OverflowError, ValueError):  # no date is that far off
                value = from_excel(stored, MAC_EPOCH if counts_from_1904 else WINDOWS_EPOCH, is_duration)
                return self.cell(value, stored + shift)
        return self.cell(float(stored), stored)


def read_xlsx(data: bytes) -> Document:
    package = Package(data)
    return as_document(sheets(package, Sheet.is_visible), package.title())


def sheets(package: Package, is_wanted: IsWanted) -> Iterator[Sheet]:
    book = _Book(package)
    relations = package.relations(book.main)
    for entry in book.root.iterfind(f"{S}sheets/{S}sheet"):
        sheet = Sheet(entry.get("name", ""), entry.get("state", "visible") != "visible")
        relation = relations.get(entry.get(f"{R}id"))
        if not relation or relation.target not in package:
            sheet.unread.append(f"the sheet {sheet.name} is missing from the file")
        elif is_wanted(sheet):
            book.fill(sheet, relation.target)
        yield sheet


class _Book:
    def __init__(self, package: Package) -> None:
        self.package, self.main = package, package.main_part()
        self.root = package.xml(self.main)
        self.is_1904 = is_on(self.root.xpath("string(*/@date1904)") or None)
        styles = package.optional(package.related(self.main, "styles", "styles.xml"))
        self.theme = Theme(package, self.main)
        self.palette = [each.get("rgb") for each in styles.iter(f"{S}rgbColor")] or COLOR_INDEX[:64]
        self.looks = self._looks(styles)
        strings = package.optional(package.related(self.main, "sharedStrings", "sharedStrings.xml"))
        self.strings = [_text(each) for each in strings.iterfind(f"{S}si")]
        self.rich = {at: each for at, each in enumerate(strings.iterfind(f"{S}si")) if each.find(f"{S}r") is not None}

    def fill(self, sheet: Sheet, part: str) -> None:
        tags, row = (f"{S}row", f"{S}col", f"{S}mergeCell", f"{S}picture", "{*}conditionalFormatting"), -1
        readable: dict[Place, str] = {}  # what is left of each cell that has faint text
        restyled: list[str] = []  # where a rule, a table's style or a picture may give other colours
        stream = io.BytesIO(self.package.markup(part))
        for _, element in lxml.etree.iterparse(stream, tag=tags, resolve_entities=False, huge_tree=True):
            if local(element) == "row":
                row = whole(element.get("r"), row + 2) - 1
                self._row(sheet, row, element, readable)
            elif local(element) == "mergeCell":
                sheet.merged.append(_ranges(element.get("ref")))
            elif local(element) != "col":
                restyled += (element.get("sqref") or element.findtext("{*}sqref") or "A:XFD").split()
            elif is_on(element.get("hidden")):
                first, last = (min(whole(element.get(name), 1), MAX_COLUMNS) for name in ("min", "max"))
                sheet.hidden_columns.update(range(max(first - 1, 0), last))
            element.clear()
        for kind, target in self.package.relations(part).values():
            if kind in ("table", "comments", "drawing") and target in self.package:
                _annotate(sheet, root := self.package.xml(target))
                restyled += root.xpath("self::*[*[local-name()='tableStyleInfo']/@name]/@ref")
        ranges = list(map(_ranges, restyled if len(restyled) <= MAX_RESTYLED else ["A:XFD"])) if readable else []
        for place, text in readable.items():
            if place in sheet.cells and not any(place[0] in down and place[1] in across for down, across in ranges):
                sheet.cells[place].text = text

    def _row(self, sheet: Sheet, row: int, element: Element, readable: dict[Place, str]) -> None:
        if is_on(element.get("hidden")):
            sheet.hidden_rows.add(row)
        column = -1
        for cell in element.iterchildren(f"{S}c"):
            column = _column(name.rstrip("0123456789")) - 1 if (name := cell.get("r")) else column + 1
            parts = {part.tag: part for part in cell}
            stored, formula = parts.get(_VALUE), parts.get(_FORMULA)
            kind, look = cell.get("t", "n"), self.looks.get(cell.get("s", "0"), Look())
            if formula is not None and formula.text:
                sheet.formulas[row, column] = formula.text
            rich = self.rich.get(whole(stored.text)) if kind == "s" and stored is not None else parts.get(_INLINE)
            if rich is not None and any(faint := [self._is_faint(font, look) for font in _fonts(rich)]):
                readable[row, column] = "" if look.is_struck else _text(rich, faint)[1]
            elif rich is None and look.is_faint:
                readable[row, column] = ""
            if _INLINE in parts:
                sheet.put((row, column), look.cell(*_text(parts[_INLINE])))
            elif stored is not None and stored.text:
                sheet.put((row, column), self._cell(kind, stored.text, look))
            elif formula is not None and kind != "str":
                sheet.unread.append(f"a formula in {sheet.name} has no stored result; open the workbook and save it")

    def _is_faint(self, font: Element | None, look: Look) -> bool:
        if font is None:
            return look.is_faint
        size = _font(font).get("sz", "")
        return look.hides(self._colour(font.find(f"{S}color")), float(size) if _DECIMAL.fullmatch(size) else None)

    def _colour(self, stated: Element | None) -> Colour:
        if stated is None:
            return None
        slot, index, tint = whole(stated.get("theme"), -1), whole(stated.get("indexed"), -1), stated.get("tint", "")
        colour = rgb(self.palette[index] if 0 <= index < len(self.palette) else stated.get("rgb"))
        colour = self.theme[_THEME_SLOTS[slot]] if 0 <= slot < len(_THEME_SLOTS) else colour
        share = float(tint) if _DECIMAL.fullmatch(tint) else 0
        return lit(colour, 1 - abs(share), max(share, 0))

    def _paper(self, fill: Element) -> Colour:
        if local(fill) == "patternFill" and fill.get("patternType", "none") == "none":
            return WHITE
        return self._colour(fill.find(f"{S}fgColor")) if fill.get("patternType") == "solid" else None

    def _looks(self, styles: Element) -> dict[str, Look]:
        own = {whole(each.get("numFmtId")): each.get("formatCode") for each in styles.iterfind(f"{S}numFmts/{S}numFmt")}
        formats, fonts = FORMATS | own, dict(enumerate(styles.iterfind(f"{S}fonts/*")))
        papers = {at: self._paper(fill[0]) for at, fill in enumerate(styles.iterfind(f"{S}fills/*")) if len(fill)}
        looks = {}
        for at, style in enumerate(styles.iterfind(f"{S}cellXfs/{S}xf")):
            font, code = fonts.get(whole(style.get("fontId"))), formats.get(whole(style.get("numFmtId")))
            is_bold, is_struck = (is_on(_font(font).get(name)) for name in ("b", "strike"))
            look = Look(code or "General", is_bold, is_struck, papers.get(whole(style.get("fillId")), WHITE))
            looks[str(at)] = look._replace(is_faint=self._is_faint(font, look))
        return looks

    def _cell(self, kind: str, stored: str, look: Look) -> SheetCell:
        if kind == "s":
            return look.cell(*self.strings[int(stored)])
        if kind == "n" and re.fullmatch(r"\s*[-+]?[\d.]+([eE][-+]?\d+)?\s*", stored):
            return look.number(int(stored) if stored.isdigit() else float(stored), self.is_1904)
        if kind == "d":
            return look.cell((dt.datetime if "-" in stored else dt.time).fromisoformat(stored))
        if kind == "b":
            return look.cell(is_on(stored))
        return look.cell("" if kind == "e" else unescape(stored), one_line(unescape(stored)))


def _annotate(sheet: Sheet, part: Element) -> None:
    """With a table's header, the comments on cells, or the text boxes and pictures that lie over the sheet."""
    if local(part) == "table" and part.get("headerRowCount") != "0":
        rows, columns = _ranges(part.get("ref"))
        for cell in filter(None, (sheet.cells.get((rows.start, column)) for column in columns)):
            cell.is_header = True
    for comment in part.iter(f"{S}comment"):
        sheet.comments.append(f"{comment.get('ref')}: {' '.join(_text(each)[1] for each in comment)}")
    for paragraph in part.iterfind(".//{*}txBody/{*}p"):
        sheet.comments.append("".join(paragraph.itertext()))
    sheet.unread += large_pictures(part)


def _ranges(reference: str) -> tuple[range, range]:
    left, top, right, bottom = range_boundaries(reference)
    return range((top or 1) - 1, bottom or MAX_ROWS), range((left or 1) - 1, right or MAX_COLUMNS)


def _font(element: Element | None) -> dict[str, str]:
    return {local(each): each.get("val", "1") for each in (() if element is None else element)}


def _fonts(string: Element) -> list[Element | None]:
    """Of each of its runs, or of its plain text. None is the cell's."""
    return [run.find(f"{S}rPr") for run in string.iterfind(f"{S}r")] or [None]


def _text(string: Element, faint: Sequence[bool] = ()) -> tuple[str, str]:
    """As it was typed, and as it is drawn. `faint` tells which of its `_fonts` cannot be read."""
    typed = [unescape(string.findtext(f"{S}t", ""))]
    runs = [Run("" if faint and all(faint) else typed[0])]
    for at, run in enumerate(string.iterfind(f"{S}r")):
        font = _font(run.find(f"{S}rPr"))
        typed.append(unescape(run.findtext(f"{S}t", "")))
        if faint and faint[at]:
            runs.append(Run(" "))
        elif not is_on(font.get("strike")):
            runs.append(Run(as_drawn(typed[-1], font.get("rFont", "")), HEIGHTS.get(font.get("vertAlign", ""), 0)))
    return "".join(typed), line(runs)
