"""Finds the pictures that hold print, on a page that also has typed text."""

import pypdfium2
from pypdfium2 import raw

from research_agent.documents.pdf.shapes import Rect, turned

MIN_AREA = 40_000  # square points, or 50 cm²
MAX_PIXELS = 1000  # along a side
MIN_PAPER = 0.6  # of a picture, in one shade; a photograph has less
MIN_STROKES = 400  # that the rows of pixels cross, which is about a line of print
PAPER_CONTRAST, INK_CONTRAST = 25, 60  # of 255, against the usual shade


def area(rect: Rect) -> float:
    return (rect.right - rect.left) * (rect.bottom - rect.top)


def hide_text(source: pypdfium2.PdfPage) -> None:
    """Until the page is loaded again, it is rendered without its typed text."""
    for text in source.get_objects([raw.FPDF_PAGEOBJ_TEXT]):
        raw.FPDFTextObj_SetTextRenderMode(text.raw, raw.FPDF_TEXTRENDERMODE_INVISIBLE)


def large_pictures(pictures: list[Rect]) -> list[Rect]:
    """A scanner or a printer driver may cut a picture into strips."""
    whole: list[Rect] = []
    for rect in sorted(pictures, key=lambda rect: (round(rect.left), rect.top)):
        last = whole[-1] if whole else None
        if last and max(abs(last.left - rect.left), abs(last.right - rect.right), rect.top - last.bottom) < 1:
            whole[-1] = last._replace(bottom=max(last.bottom, rect.bottom))
        else:
            whole.append(rect)
    return sorted((rect for rect in whole if area(rect) > MIN_AREA), key=area, reverse=True)[:8]


def holds_print(source: pypdfium2.PdfPage, pictures: list[Rect], size: tuple[float, float]) -> bool:
    """Whether one of them is many small strokes on plain paper, as a scan, a table or a chart is."""
    hide_text(source)
    scale = min(1, MAX_PIXELS / max(size))
    drawn = source.render(scale, grayscale=True, draw_annots=False, may_draw_forms=False)
    pixels = bytes(drawn.buffer)
    for rect in (turned(rect, source.get_rotation() // 90, *size) for rect in pictures):
        left, right = (int(min(max(0, side * scale), drawn.width)) for side in (rect.left, rect.right))
        top, bottom = (int(min(max(0, side * scale), drawn.height)) for side in (rect.top, rect.bottom))
        shades = b"".join(pixels[row * drawn.stride + left : row * drawn.stride + right] for row in range(top, bottom))
        if shades and _is_print(shades):
            return True
    return False


def _is_print(shades: bytes) -> bool:
    sample = sorted(shades[::97])
    paper = sample[len(sample) // 2]
    is_plain = sum(abs(shade - paper) < PAPER_CONTRAST for shade in sample) > MIN_PAPER * len(sample)
    ink = shades.translate(bytes(abs(shade - paper) > INK_CONTRAST for shade in range(256)))
    return is_plain and ink.count(b"\0\1\0") + ink.count(b"\0\1\1\0") > MIN_STROKES
