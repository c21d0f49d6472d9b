"""The lines, filled shapes and pictures of a page, and its clipping paths, outside which nothing is drawn."""

import ctypes
import itertools
import math
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

from research_agent.documents.pdf import calls
from research_agent.documents.pdf.shapes import Rect, area, around, turned

THIN = 2.5
JOINT = 0.8  # points between two pieces of one drawn line
WHITE = 0.98
MAX_SHAPES = 5000  # more than this is a map or a chart, where lines say nothing about the text
MAX_CORNERS = 30_000  # that are looked at on one page
MAX_CLIPS, MAX_CLIP_CORNERS = 16, 64  # paths that are looked at for one object, and corners in one of them
MAX_DEPTH = 8
BOX_CORNERS = 4  # a path may name the first one again
SHOWN_SHARE = 0.15  # of a word; with less than this inside its clip, it cannot be read


class Clip(NamedTuple):
    bounds: tuple[Rect, ...] = ()  # of each path
    is_exact: bool = True  # each path is a box, so its bounds tell all

    def cuts_off(self, word: Rect) -> bool:
        if not self.bounds:
            return False
        lefts, tops, rights, bottoms = zip(word, *self.bounds, strict=True)
        wide: float = min(rights) - max(lefts)
        tall: float = min(bottoms) - max(tops)
        return min(wide, tall) < 0 or wide * tall < SHOWN_SHARE * area(word)


UNCLIPPED = Clip()


class Drawings:
    """Placed from the top left of the page before it is turned."""

    def __init__(self, page: pypdfium2.PdfPage) -> None:
        left, bottom, right, top = page.get_bbox()
        self.size = max(1, right - left), max(1, top - bottom)
        self.matrix = pypdfium2.PdfMatrix(1, 0, 0, -1, -left, top)  # from the file's own places
        self.lines: list[Rect] = []
        self.fills: list[tuple[Rect, int, float]] = []  # with the order and the lightness
        self.pictures: list[tuple[Rect, int]] = []  # with the order
        self.order: dict[int, int] = {}  # in which texts are drawn, by their address
        self.clips: dict[int, Clip] = {}  # of the texts, by their address
        self.shapes, self._corners, self._orders = 0, 0, itertools.count()
        handle, count = calls.address_of(page.raw), raw.FPDFPage_CountObjects(page.raw)
        self._add([calls.page_child(handle, at) for at in range(count)], self.matrix, UNCLIPPED, 0)

    def rules(self, turns: int) -> list[Rect]:
        """The level lines after so many turns, from the top down."""
        return sorted(_joined([turned(line, turns, *self.size) for line in self.lines], THIN), key=lambda r: r.top)

    def walls(self, turns: int) -> list[Rect]:
        lines = [_flipped(turned(line, turns, *self.size)) for line in self.lines]
        return [_flipped(line) for line in _joined(lines, 2 * THIN)]

    def _add(self, children: list[int], matrix: Any, outer: Clip, depth: int) -> None:
        known: dict[int, Clip] = {}
        for address in children:
            kind = calls.object_kind(address)
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                self.order[address], self.clips[address] = next(self._orders), _clip(address, matrix, outer, known)
                continue
            thing = ctypes.cast(address, raw.FPDF_PAGEOBJECT)
            if kind == raw.FPDF_PAGEOBJ_IMAGE:
                self.pictures.append((_bounds(thing, matrix), next(self._orders)))
            elif kind == raw.FPDF_PAGEOBJ_PATH and self.shapes < MAX_SHAPES:
                self._add_path(thing, matrix, next(self._orders))
            elif kind == raw.FPDF_PAGEOBJ_FORM and depth < MAX_DEPTH:
                inner = [calls.form_child(address, at) for at in range(raw.FPDFFormObj_CountObjects(thing))]
                self._add(inner, _matrix(thing).multiply(matrix), _clip(address, matrix, outer, known), depth + 1)

    def _add_path(self, path: Any, matrix: Any, order: int) -> None:
        filled, stroked = ctypes.c_int(), ctypes.c_int()
        raw.FPDFPath_GetDrawMode(path, filled, stroked)
        fill = _lightness(raw.FPDFPageObj_GetFillColor, path) if filled else None
        stroke = _lightness(raw.FPDFPageObj_GetStrokeColor, path) if stroked else None
        bounds, corners = _bounds(path, matrix), raw.FPDFPath_CountSegments(path)
        self.shapes, self._corners = self.shapes + 1, self._corners + corners
        is_plain = self._corners > MAX_CORNERS or (corners <= BOX_CORNERS + 1 and (stroke is None or _is_thin(bounds)))
        for outline in [[bounds]] if is_plain else _outlines(path, corners, _matrix(path).multiply(matrix)):
            whole = around(outline)
            if not math.isfinite(sum(whole)):
                continue
            if _is_thin(whole):
                if stroke is not None or (fill is not None and fill < WHITE):
                    self.lines.append(whole)
                continue
            if fill is not None:
                self.fills.append((whole, order, fill))
            if stroke is not None:
                self.lines += filter(_is_thin, outline)


def _clip(address: int, matrix: Any, clip: Clip, known: dict[int, Clip]) -> Clip:
    """An object's own, inside `clip`. The objects of one page or form share their paths, so each is read once."""
    handle = calls.object_clip(address)
    count = calls.clip_paths(handle)
    for path in range(min(count, MAX_CLIPS)):
        if (first := calls.clip_corner(handle, path, 0)) not in known:
            known[first] = _clipping_path(handle, path, matrix)
        clip = Clip(clip.bounds + known[first].bounds, clip.is_exact and known[first].is_exact and count <= MAX_CLIPS)
    return clip


def _clipping_path(handle: int, path: int, matrix: Any) -> Clip:
    count = calls.clip_corners(handle, path)
    if not 0 < count <= MAX_CLIP_CORNERS:
        return Clip(is_exact=False)
    segments = (ctypes.cast(calls.clip_corner(handle, path, at), raw.FPDF_PATHSEGMENT) for at in range(count))
    points = {_point(segment, matrix) for segment in segments}
    xs, ys = map(set, zip(*points, strict=True))
    is_box = len(points) == len(xs) * len(ys) == BOX_CORNERS and count <= BOX_CORNERS + 1
    return Clip((Rect(min(xs), min(ys), max(xs), max(ys)),), is_box)


def _joined(lines: list[Rect], shortest: float) -> list[Rect]:
    """The level ones. Such a line is often drawn cell by cell."""
    found: list[Rect] = []
    for line in sorted((r for r in lines if r.bottom - r.top <= THIN), key=lambda line: (round(line.top), line.left)):
        if found and round(found[-1].top) == round(line.top) and line.left < found[-1].right + JOINT:
            found[-1] = found[-1]._replace(right=max(found[-1].right, line.right))
        else:
            found.append(line)
    return [line for line in found if line.right - line.left > shortest]


def _flipped(rect: Rect) -> Rect:
    return Rect(rect.top, rect.left, rect.bottom, rect.right)


def _lightness(read_colour: Any, path: Any) -> float | None:
    """None if the colour is clear."""
    red, green, blue, alpha = (ctypes.c_uint() for _ in "rgba")
    read_colour(path, red, green, blue, alpha)
    return (red.value + green.value + blue.value) / 765 if alpha.value else None


def _outlines(path: Any, corners: int, matrix: Any) -> list[list[Rect]]:
    """The straight sides of each figure in a path."""
    outlines: list[list[Rect]] = [[]]
    last = [0.0, 0.0]
    for at in range(corners):
        segment = raw.FPDFPath_GetPathSegment(path, at)
        point, kind = _point(segment, matrix), raw.FPDFPathSegment_GetType(segment)
        if kind == raw.FPDF_SEGMENT_MOVETO:
            outlines.append([])
        elif kind == raw.FPDF_SEGMENT_LINETO:
            outlines[-1].append(Rect(*map(min, last, point), *map(max, last, point)))
        last = point
    return [outline for outline in outlines if outline]


def _point(segment: Any, matrix: Any) -> Any:
    x, y = ctypes.c_float(), ctypes.c_float()
    raw.FPDFPathSegment_GetPoint(segment, x, y)
    return matrix.on_point(x.value, y.value)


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
