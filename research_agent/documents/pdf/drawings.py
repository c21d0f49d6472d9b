"""The lines, filled shapes and pictures of a page."""

import ctypes
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pypdfium2
from pypdfium2 import raw

from research_agent.documents.pdf import calls
from research_agent.documents.pdf.clips import UNCLIPPED, Clip, Clips
from research_agent.documents.pdf.shapes import Rect, around

THIN = 2.5
WHITE = 0.98
MAX_SHAPES = 5000  # more than this is a map or a chart, where lines say nothing about the text
MAX_CORNERS = 30_000  # that are looked at on one page
MAX_DEPTH = 8
BOX_CORNERS = 5  # the first is also the last


@dataclass
class Drawings:
    """Placed from the top left of the page before it is turned."""

    lines: list[Rect] = field(default_factory=list)
    fills: list[tuple[Rect, int, float]] = field(default_factory=list)  # with the order and the lightness
    pictures: list[tuple[Rect, int]] = field(default_factory=list)  # with the order
    order: dict[int, int] = field(default_factory=dict)  # in which texts are drawn, by their address
    clips: dict[int, Clip] = field(default_factory=dict)  # of the texts that have one, by their address
    shapes: int = 0
    corners: int = 0


def read_drawings(page: pypdfium2.PdfPage, frame: tuple[float, float, float, float]) -> Drawings:
    found = Drawings()
    place = pypdfium2.PdfMatrix(1, 0, 0, -1, -frame[0], frame[3])
    handle = calls.address_of(page.raw)
    children = [calls.page_child(handle, at) for at in range(raw.FPDFPage_CountObjects(page.raw))]
    for order, (address, kind, matrix, clips) in enumerate(_objects(children, place, UNCLIPPED, 0)):
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            found.order[address] = order
            if (clip := clips.of(address)) is not UNCLIPPED:
                found.clips[address] = clip
        elif kind == raw.FPDF_PAGEOBJ_IMAGE:
            found.pictures.append((_bounds(ctypes.cast(address, raw.FPDF_PAGEOBJECT), matrix), order))
        elif kind == raw.FPDF_PAGEOBJ_PATH and found.shapes < MAX_SHAPES:
            found.shapes += 1
            _add_path(found, ctypes.cast(address, raw.FPDF_PAGEOBJECT), matrix, order)
    return found


def _objects(children: list[int], matrix: Any, outer: Clip, depth: int) -> Iterator[tuple[int, int, Any, Clips]]:
    clips = Clips(matrix, outer)
    for address in children:
        kind = calls.object_kind(address)
        if kind != raw.FPDF_PAGEOBJ_FORM:
            yield address, kind, matrix, clips
        elif depth < MAX_DEPTH:
            form = ctypes.cast(address, raw.FPDF_PAGEOBJECT)
            inner = [calls.form_child(address, at) for at in range(raw.FPDFFormObj_CountObjects(form))]
            yield from _objects(inner, _matrix(form).multiply(matrix), clips.of(address), depth + 1)


def _add_path(found: Drawings, path: Any, matrix: Any, order: int) -> None:
    filled, stroked = ctypes.c_int(), ctypes.c_int()
    raw.FPDFPath_GetDrawMode(path, filled, stroked)
    fill = _lightness(raw.FPDFPageObj_GetFillColor, path) if filled else None
    stroke = _lightness(raw.FPDFPageObj_GetStrokeColor, path) if stroked else None
    bounds, corners = _bounds(path, matrix), raw.FPDFPath_CountSegments(path)
    found.corners += corners
    is_plain = found.corners > MAX_CORNERS or (corners <= BOX_CORNERS and (stroke is None or _is_thin(bounds)))
    for outline in [[bounds]] if is_plain else _outlines(path, corners, _matrix(path).multiply(matrix)):
        whole = around(outline)
        if not math.isfinite(sum(whole)):
            continue
        if _is_thin(whole):
            if stroke is not None or (fill is not None and fill < WHITE):
                found.lines.append(whole)
            continue
        if fill is not None:
            found.fills.append((whole, order, fill))
        if stroke is not None:
            found.lines += filter(_is_thin, outline)


def _lightness(read_colour: Any, path: Any) -> float | None:
    """None if the colour is clear."""
    red, green, blue, alpha = (ctypes.c_uint() for _ in "rgba")
    read_colour(path, red, green, blue, alpha)
    return (red.value + green.value + blue.value) / 765 if alpha.value else None


def _outlines(path: Any, corners: int, matrix: Any) -> list[list[Rect]]:
    """The straight sides of each figure in a path."""
    outlines: list[list[Rect]] = [[]]
    x, y, last = ctypes.c_float(), ctypes.c_float(), (0.0, 0.0)
    for at in range(corners):
        segment = raw.FPDFPath_GetPathSegment(path, at)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        point, kind = matrix.on_point(x.value, y.value), raw.FPDFPathSegment_GetType(segment)
        if kind == raw.FPDF_SEGMENT_MOVETO:
            outlines.append([])
        elif kind == raw.FPDF_SEGMENT_LINETO:
            outlines[-1].append(Rect(*map(min, last, point), *map(max, last, point)))
        last = point
    return [outline for outline in outlines if outline]


def _is_thin(rect: Rect) -> bool:
    return min(rect.right - rect.left, rect.bottom - rect.top) <= THIN


def _matrix(thing: Any) -> Any:
    matrix = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(thing, matrix)
    return pypdfium2.PdfMatrix.from_raw(matrix)


def _bounds(thing: Any, matrix: Any) -> Rect:
    sides = [ctypes.c_float() for _ in "lbrt"]
    raw.FPDFPageObj_GetBounds(thing, *sides)
    return Rect(*matrix.on_rect(*(side.value for side in sides)))
