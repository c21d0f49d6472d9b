"""What only a rendered page tells: which words leave no mark, and which pictures hold print."""

from collections import defaultdict

import pypdfium2
from pypdfium2 import raw

from research_agent.documents.pdf.drawings import UNCLIPPED, Drawings
from research_agent.documents.pdf.glyphs import Drawn
from research_agent.documents.pdf.shapes import Rect, Size, Word, area, around, runs, turned

LIKE = 0.12  # colours whose lightness is this close may not be told apart
MIN_CONTRAST = 12  # of 255
MAX_WORD_PIXELS, MAX_PICTURE_PIXELS = 2000, 1000  # along a side of the page, when those are looked at
MIN_PIXELS, SCALE = 4, 1.5  # along a side, and for each point
_BAND = 20  # points; shapes are looked up by the bands of the page that they touch
MIN_AREA = 40_000  # of a picture, in square points, or 50 cm²
MIN_PAPER = 0.6  # of a picture, in one shade; a photograph has less
MIN_STROKES = 400  # that the rows of pixels cross, which is about a line of print
PAPER_CONTRAST, INK_CONTRAST = 25, 60  # of 255, against the usual shade


def unseen(source: pypdfium2.PdfPage, places: dict[Drawn, Rect], drawings: Drawings) -> set[Word]:
    """Which of these words leave no mark. Rendering is slow, so only the doubtful ones are looked at."""
    width, height = source.get_size()[:: -1 if source.get_rotation() % 180 else 1]
    bands = defaultdict(list)
    for shape in [*drawings.fills, *((rect, order, -1.0) for rect, order in drawings.pictures)]:
        top, bottom = (int(min(max(0, side), height, 20_000) // _BAND) for side in (shape[0].top, shape[0].bottom))
        for band in range(top, bottom + 1):
            bands[band].append(shape)
    doubtful = {}
    for (word, ink, address), rect in places.items():
        x, y = (rect.left + rect.right) / 2, (rect.top + rect.bottom) / 2
        is_suspect = ink.lightness > 1 - LIKE or not drawings.clips.get(address, UNCLIPPED).is_exact
        if is_suspect or any(
            shape.left < x < shape.right
            and shape.top < y < shape.bottom
            and (order > drawings.order.get(address, 0) or abs(lightness - ink.lightness) < LIKE)
            for shape, order, lightness in bands.get(int(y // _BAND), ())
        ):
            doubtful[word] = turned(rect, source.get_rotation() // 90, width, height)
    return _blank(source, doubtful) if doubtful else set()


def _blank(source: pypdfium2.PdfPage, rects: dict[Word, Rect]) -> set[Word]:
    width, height = source.get_size()
    scale, whole = min(SCALE, MAX_WORD_PIXELS / max(width, height)), around(rects.values())
    top, bottom = max(0, min(whole.top, height) - 4), max(0, height - max(0, whole.bottom) - 4)
    if (height - top - bottom) * scale < MIN_PIXELS or width * scale < MIN_PIXELS:
        return set(rects)
    picture = source.render(scale, crop=(0, bottom, 0, top), grayscale=True, draw_annots=False, may_draw_forms=False)
    blank = set()
    for word, rect in rects.items():
        # The middle of the word, clear of its neighbours and of the edges of whatever covers it.
        dx, dy = (rect.right - rect.left) / 8, (rect.bottom - rect.top) / 5
        middle = rect.left + dx, rect.top + dy - top, rect.right - dx, rect.bottom - dy / 2 - top
        left, first, right, last = (int(side * scale) for side in middle)
        seen = _shades(picture, Rect(left, first, right + 1, last + 1))
        if not seen or max(seen) - min(seen) < MIN_CONTRAST:
            blank.add(word)
    return blank


def _shades(picture: pypdfium2.PdfBitmap, rect: Rect) -> bytes:
    left, right = (int(min(max(0, side), picture.width)) for side in (rect.left, rect.right))
    top, bottom = (int(min(max(0, side), picture.height)) for side in (rect.top, rect.bottom))
    pixels, stride = memoryview(picture.buffer), picture.stride
    return b"".join(pixels[row * stride + left : row * stride + right] for row in range(top, bottom))


def hide_text(source: pypdfium2.PdfPage) -> None:
    """Until the page is loaded again, it is rendered without its typed text."""
    for text in source.get_objects([raw.FPDF_PAGEOBJ_TEXT]):
        raw.FPDFTextObj_SetTextRenderMode(text.raw, raw.FPDF_TEXTRENDERMODE_INVISIBLE)


def large_pictures(drawings: Drawings) -> list[Rect]:
    """A scanner or a printer driver may cut a picture into strips."""
    rects = sorted((rect for rect, _ in drawings.pictures), key=lambda rect: (round(rect.left), rect.top))
    whole = map(around, runs(rects, _is_next_strip))
    return sorted((rect for rect in whole if area(rect) > MIN_AREA), key=area, reverse=True)[:8]


def _is_next_strip(strips: list[Rect], rect: Rect) -> bool:
    return max(abs(strips[0].left - rect.left), abs(strips[0].right - rect.right), rect.top - strips[-1].bottom) < 1


def holds_print(source: pypdfium2.PdfPage, pictures: list[Rect], size: Size) -> bool:
    """Whether one of them is many small strokes on plain paper, as a scan, a table or a chart is."""
    hide_text(source)
    scale = min(1, MAX_PICTURE_PIXELS / max(size))
    drawn = source.render(scale, grayscale=True, draw_annots=False, may_draw_forms=False)
    shown = (Rect(*(side * scale for side in turned(rect, source.get_rotation() // 90, *size))) for rect in pictures)
    return any(_is_print(shades) for rect in shown if (shades := _shades(drawn, rect)))


def _is_print(shades: bytes) -> bool:
    sample = sorted(shades[::97])
    paper = sample[len(sample) // 2]
    is_plain = sum(abs(shade - paper) < PAPER_CONTRAST for shade in sample) > MIN_PAPER * len(sample)
    ink = shades.translate(bytes(abs(shade - paper) > INK_CONTRAST for shade in range(256)))
    return is_plain and ink.count(b"\0\1\0") + ink.count(b"\0\1\1\0") > MIN_STROKES
