"""Excel's binary workbooks (xlsb): the parts of an xlsx file, each as a row of records ([MS-XLSB])."""

import struct
from collections.abc import Iterator

import xlrd

from research_agent.core.text.words import one_line
from research_agent.documents.office.package import Package
from research_agent.documents.office.sheets import IsWanted, Sheet, SheetCell
from research_agent.documents.office.xlsx import FORMATS, Look

# The kinds of record. Those of cells come in pairs: one that was typed, and a formula's result.
ROW, SHORT_NUMBER, SHARED_TEXT, RICH_TEXT, MERGE = 0, 2, 7, 62, 176
ERRORS, TRUTHS, NUMBERS, TEXTS = (3, 11), (4, 10), (5, 9), (6, 8)
STRING, FORMAT, STYLE, CELL_STYLES, BOOK, SHEET = 19, 44, 47, 617, 153, 156
_CELLS = {SHORT_NUMBER, SHARED_TEXT, RICH_TEXT, *ERRORS, *TRUTHS, *NUMBERS, *TEXTS}


def sheets(package: Package, is_wanted: IsWanted) -> Iterator[Sheet]:
    """Fonts, comments and hidden columns are not read."""
    main = package.main_part()
    relations, is_1904 = package.relations(main), False
    looks = _looks(_records(package, package.related(main, "styles")))
    shared = _records(package, package.related(main, "sharedStrings"))
    strings = [_text(body[1:]) for kind, body in shared if kind == STRING]

    def cell(kind: int, look: Look, stored: bytes) -> SheetCell:
        if kind in ERRORS:
            return look.cell("", xlrd.error_text_from_code.get(stored[0], "#N/A"))
        if kind in TRUTHS:
            return look.cell(bool(stored[0]))
        if kind in NUMBERS:
            return look.number(struct.unpack_from("<d", stored)[0], is_1904)
        if kind == SHORT_NUMBER:
            return look.number(xlrd.sheet.unpack_RK(stored[:4]), is_1904)
        text = strings[_whole(stored)] if kind == SHARED_TEXT else _text(stored[kind == RICH_TEXT :])
        return look.cell(text, one_line(text))

    def fill(sheet: Sheet, part: str) -> None:
        row = 0
        for kind, body in _records(package, part):
            if kind == ROW:
                row = _whole(body)
                sheet.hidden_rows.update([row] if body[11] & 0x10 else [])
            elif kind == MERGE:
                top, bottom, left, right = struct.unpack_from("<4I", body)
                sheet.merged.append((range(top, bottom + 1), range(left, right + 1)))
            elif kind in _CELLS:
                sheet.put((row, _whole(body)), cell(kind, looks.get(_whole(body[4:7]), Look()), body[8:]))

    for kind, body in _records(package, main):
        if kind == BOOK:
            is_1904 = bool(body[0] & 1)
        elif kind == SHEET:
            sheet = Sheet(_text(body[12 + 2 * _whole(body[8:]) :]), bool(_whole(body)))
            if is_wanted(sheet):
                fill(sheet, relations[_text(body[8:])].target)
            yield sheet


def _looks(styles: Iterator[tuple[int, bytes]]) -> dict[int, Look]:
    formats, looks = dict(FORMATS), list[Look]()
    for kind, body in styles:
        if kind == FORMAT:
            formats[_whole(body[:2])] = _text(body[2:])
        elif kind == CELL_STYLES:  # those before it are named styles
            looks = []
        elif kind == STYLE:
            looks.append(Look(formats.get(_whole(body[2:4])) or "General"))
    return dict(enumerate(looks))


def _records(package: Package, part: str) -> Iterator[tuple[int, bytes]]:
    data, at = package.read(part) if part else b"", 0
    while at < len(data):
        kind, at = _varying(data, at)
        size, at = _varying(data, at)
        if at + size > len(data):
            raise ValueError(f"{part} is cut short")
        yield kind, data[at : (at := at + size)]


def _varying(data: bytes, at: int) -> tuple[int, int]:
    """A number that has seven bits in each of up to four bytes, and the place after it."""
    number = 0
    for count in range(4):
        number |= (data[at + count] & 0x7F) << 7 * count
        if data[at + count] < 0x80:
            break
    return number, at + count + 1


def _whole(data: bytes) -> int:
    return int.from_bytes(data[:4], "little")


def _text(data: bytes) -> str:
    return data[4 : 4 + 2 * _whole(data)].decode("utf-16-le", "replace")
