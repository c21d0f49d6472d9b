"""Excel 97-2003 workbooks (xls), and the other files that share their container."""

import io
import itertools
from collections.abc import Iterator
from typing import Any

import xlrd

from research_agent.documents.blocks import Document
from research_agent.documents.inline import Run, as_drawn, line
from research_agent.documents.office.colours import WHITE
from research_agent.documents.office.package import locked
from research_agent.documents.office.sheets import IsWanted, Sheet, SheetCell, as_document
from research_agent.documents.office.xlsx import FORMATS, Look


def streams(data: bytes) -> set[str]:
    """The names at the top of a compound file, which tell a workbook from a Word document or a locked file."""
    entries = xlrd.compdoc.CompDoc(data, logfile=io.StringIO()).dirlist
    return {entries[at].name.lower() for at in entries[0].children}


def read_xls(data: bytes) -> Document:
    return as_document(sheets(data, Sheet.is_visible))


def sheets(data: bytes, is_wanted: IsWanted) -> Iterator[Sheet]:
    try:
        book = xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    except xlrd.XLRDError as error:
        if "encrypted" in str(error) or "EncryptedPackage".encode("utf-16-le") in data:  # a locked xlsx file
            raise locked() from None
        raise
    for source in book.sheets():
        sheet = Sheet(source.name, bool(source.visibility))
        sheet.merged = [(range(top, bottom), range(left, right)) for top, bottom, left, right in source.merged_cells]
        sheet.hidden_rows = {at for at, row in source.rowinfo_map.items() if row.hidden}
        sheet.hidden_columns = {at for at, column in source.colinfo_map.items() if column.hidden}
        sheet.comments = [f"{xlrd.cellname(*place)}: {note.text}" for place, note in source.cell_note_map.items()]
        for row in range(source.nrows if is_wanted(sheet) else 0):
            for column, cell in enumerate(source.row(row)):
                if cell.value != "":
                    sheet.put((row, column), _cell(book, cell, source.rich_text_runlist_map.get((row, column), [])))
        yield sheet


def _cell(book: Any, cell: Any, changes: list[tuple[int, int]]) -> SheetCell:
    """`changes` are the places in its text where another font starts."""
    style = book.xf_list[cell.xf_index]
    font, own = book.font_list[style.font_index], book.format_map.get(style.format_key)
    code = (own and own.format_str) or FORMATS.get(style.format_key, "General")
    solid = book.colour_map.get(style.background.pattern_colour_index)
    look = Look(code, font.weight >= 700, paper={0: WHITE, 1: solid}.get(style.background.fill_pattern))

    def is_unseen(font: Any) -> bool:
        return bool(font.struck_out) or look.hides(book.colour_map.get(font.colour_index), font.height / 20)

    look = look._replace(is_struck=is_unseen(font) and not changes)
    if cell.ctype == xlrd.XL_CELL_TEXT:
        marks = [(0, style.font_index), *changes, (len(cell.value), 0)]
        parts = [(cell.value[a:b], book.font_list[index]) for (a, index), (b, _) in itertools.pairwise(marks)]
        seen = ((as_drawn(text, font.name), font.escapement) for text, font in parts if not is_unseen(font))
        return look.cell(cell.value, line(Run(text, {1: 1, 2: -1}.get(escapement, 0)) for text, escapement in seen))
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return look.cell("", xlrd.error_text_from_code.get(cell.value, "#N/A"))
    return look.cell(bool(cell.value)) if cell.ctype == xlrd.XL_CELL_BOOLEAN else look.number(cell.value, book.datemode)
