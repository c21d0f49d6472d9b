"""The clipping paths of a page, outside which nothing is drawn."""

import ctypes
from typing import Any, NamedTuple

from pypdfium2 import raw

from research_agent.documents.pdf import calls
from research_agent.documents.pdf.shapes import Rect

SHOWN_SHARE = 0.15  # of a word; with less than this inside its clip, it cannot be read
MAX_PATHS, MAX_CORNERS = 16, 64  # that are looked at for one object, and in one path
BOX_CORNERS = 4


class Clip(NamedTuple):
    bounds: tuple[Rect, ...] = ()  # of each path
    is_exact: bool = True  # each path is a box, so its bounds tell all

    def cuts_off(self, word: Rect) -> bool:
        if not self.bounds:
            return False
        lefts, tops, rights, bottoms = zip(word, *self.bounds, strict=True)
        wide: float = min(rights) - max(lefts)
        tall: float = min(bottoms) - max(tops)
        return min(wide, tall) < 0 or wide * tall < SHOWN_SHARE * (word.right - word.left) * (word.bottom - word.top)


UNCLIPPED = Clip()


class Clips:
    """Of the objects of one page or form. They share their paths, so each is read once."""

    def __init__(self, matrix: Any, outer: Clip) -> None:
        self._matrix, self._outer = matrix, outer
        self._known: dict[int, Clip] = {}

    def of(self, address: int) -> Clip:
        handle, clip = calls.object_clip(address), self._outer
        count = calls.clip_paths(handle)
        for path in range(min(count, MAX_PATHS)):
            if (first := calls.clip_corner(handle, path, 0)) not in self._known:
                self._known[first] = self._read(handle, path)
            own = self._known[first]
            clip = Clip(clip.bounds + own.bounds, clip.is_exact and own.is_exact and count <= MAX_PATHS)
        return clip

    def _read(self, handle: int, path: int) -> Clip:
        count = calls.clip_corners(handle, path)
        if not 0 < count <= MAX_CORNERS:
            return Clip(is_exact=False)
        x, y, points = ctypes.c_float(), ctypes.c_float(), set()
        for at in range(count):
            raw.FPDFPathSegment_GetPoint(ctypes.cast(calls.clip_corner(handle, path, at), raw.FPDF_PATHSEGMENT), x, y)
            points.add(self._matrix.on_point(x.value, y.value))
        xs, ys = map(set, zip(*points, strict=True))
        is_box = len(points) == len(xs) * len(ys) == BOX_CORNERS and count <= BOX_CORNERS + 1
        return Clip((Rect(min(xs), min(ys), max(xs), max(ys)),), is_box)
