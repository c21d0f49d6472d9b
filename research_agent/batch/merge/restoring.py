"""Puts back what openpyxl drops from a workbook: formulas' results, the look of notes, and protected ranges."""

import bisect
import io
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from lxml import etree
from openpyxl.formula.tokenizer import Tokenizer, TokenizerError
from openpyxl.packaging.relationship import get_dependents
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import range_boundaries

from research_agent.batch.input.table import MAX_ROWS

_PARSER = etree.XMLParser(resolve_entities=False)
_UNTRACEABLE = re.compile(r"(?i)\b(?:INDIRECT|OFFSET)\(|\):")
_NOT_A_NOTE = re.compile(rb"""ObjectType=["'](?!Note)|relid=""")
# The parts of a workbook that openpyxl writes back whole, or that hold nothing of the user's.
_KEPT_PART = re.compile(
    r"\[Content_Types\]\.xml|.*\.rels|.*/|docProps/.*|xl/(?:workbook|styles|sharedStrings|calcChain|comments\d*)\.xml"
    r"|xl/(?:worksheets|theme|tables|comments|printerSettings|persons)/[^/]*|xl/drawings/[^/]*\.vml"
)
_PART_NAMES = {
    "chart": "charts", "media": "pictures", "drawing": "drawings", "pivot": "pivot tables", "vbaProject": "macros",
    "slicer": "slicers", "threadedComment": "comment threads", "externalLink": "links to other workbooks",
}  # fmt: skip
Area = tuple[str, int, int, int, int]  # a sheet's name in lower case, and its left, top, right and bottom


def outdated_formulas(book: Any, changed: Iterable[Any]) -> set[tuple[str, str]]:
    """The sheet and address of each formula that rests on a `changed` cell, or may.

    Its stored result must go, since LibreOffice and most libraries would show it as it is.
    """
    rows: dict[tuple[str, int], list[int]] = {}  # those that changed, by sheet and column

    def note(cell: Any) -> None:
        bisect.insort(rows.setdefault((cell.parent.title.lower(), cell.column), []), cell.row)

    def is_touched(area: Area) -> bool:
        name, left, top, right, bottom = area
        columns = (each for (sheet, column), each in rows.items() if sheet == name and left <= column <= right)
        return any(bisect.bisect_left(each, top) < bisect.bisect_right(each, bottom) for each in columns)

    for cell in changed:
        note(cell)
    formulas = [cell for sheet in book.worksheets for cell in sheet._cells.values() if cell.data_type == "f"]
    left, outdated, count = {cell: _areas(cell) for cell in formulas}, set[tuple[str, str]](), -1
    while count < len(outdated):
        count = len(outdated)
        for cell, areas in list(left.items())[:: -1 if count % 2 else 1]:  # a chain may run either way
            if areas is None or any(map(is_touched, areas)):
                note(cell)
                outdated.add((cell.parent.title, cell.coordinate))
                del left[cell]
    return outdated


def _areas(cell: Any) -> list[Area] | None:
    """Those that its formula reads. None if it reads through a name, or works out an address."""
    if not isinstance(text := getattr(cell.value, "text", cell.value), str) or _UNTRACEABLE.search(text):
        return None
    areas, book = [], cell.parent.parent
    try:
        for token in (each for each in Tokenizer(text).items if each.subtype == "RANGE"):
            sheet, _, cells = token.value.rpartition("!")
            sheet = sheet.strip("'").replace("''", "'") or cell.parent.title
            if sheet not in book or cells.isalpha():
                return None
            left, top, right, bottom = range_boundaries(cells)
            areas.append((sheet.lower(), left or 1, top or 1, right or MAX_ROWS, bottom or MAX_ROWS))
    except (TokenizerError, ValueError, IndexError):
        return None
    return areas


def restore(original: bytes, saved: bytes, outdated: set[tuple[str, str]], path: Path) -> None:
    """A merge moves no cell, so these parts of the `original` still fit."""
    (old, old_sheets), (new, new_sheets) = _opened(original), _opened(saved)
    parts = {name: new.read(name) for name in new.namelist()}
    for title, name in new_sheets.items():
        before, sheet = (etree.fromstring(xml, _PARSER) for xml in (old.read(old_sheets[title]), parts[name]))
        results = {cell.get("r"): cell for cell in _formulas(before) if cell.get("t") != "s"}
        for cell in _formulas(sheet):
            was = results.get(address := cell.get("r"))
            if was is not None and (title, address) not in outdated and (value := cell.find("{*}v")) is not None:
                value.text = was.findtext("{*}v")
                cell.set("t", was.get("t", "n"))
        for ranges in before.findall("{*}protectedRanges"):
            [*sheet.iterchildren("{*}sheetData", "{*}sheetProtection")][-1].addnext(ranges)
        parts[name] = etree.tostring(sheet, encoding="UTF-8", xml_declaration=True)
        notes, written = _notes(old, old_sheets[title], before), _notes(new, name, sheet)
        if len(notes) == len(written) == 2 and not has_more_than_notes(old.read(notes[1])):
            parts |= dict(zip(written, map(old.read, notes), strict=True))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in parts.items():
            archive.writestr(name, data)


def fragile_parts(data: bytes) -> list[str]:
    """In words, those that cannot be put back."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = [name for name in archive.namelist() if not _KEPT_PART.fullmatch(name)]
        # LibreOffice writes a drawing with nothing in it.
        parts = [name for name in parts if not name.startswith("xl/drawings/") or b"Anchor" in archive.read(name)]
        parts += [
            name for name in archive.namelist() if name.endswith(".vml") and has_more_than_notes(archive.read(name))
        ]
    names = (next((words for key, words in _PART_NAMES.items() if key in part), "other parts") for part in parts)
    return list(dict.fromkeys(names))


def has_more_than_notes(drawing: bytes) -> bool:
    """Such as buttons or pictures, whose other parts openpyxl drops."""
    return bool(_NOT_A_NOTE.search(drawing))


def _opened(data: bytes) -> tuple[zipfile.ZipFile, dict[str, str]]:
    """And the part of each sheet, by its title."""
    reader = ExcelReader(io.BytesIO(data))
    reader.read_manifest()
    reader.read_workbook()
    return reader.archive, {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}


def _formulas(sheet: Any) -> list[Any]:
    return [each.getparent() for each in sheet.iterfind("{*}sheetData/{*}row/{*}c/{*}f")]


def _notes(archive: zipfile.ZipFile, name: str, sheet: Any) -> list[str]:
    """The parts with a sheet's notes: their texts, then their boxes."""
    listing = "{0}/_rels/{2}.rels".format(*name.rpartition("/"))
    links = get_dependents(archive, listing) if listing in archive.namelist() else []
    boxes = [id_ for each in sheet.findall("{*}legacyDrawing") for id_ in each.attrib.values()]
    found = [each for each in links if each.Type.endswith("/comments")] + [each for each in links if each.Id in boxes]
    return [each.target for each in found if each.target in archive.namelist()]
