"""Text that a reader of the page does not see, or sees struck out."""

from collections import defaultdict

import pypdfium2

from research_agent.documents.pdf.drawings import Drawings
from research_agent.documents.pdf.glyphs import Drawn
from research_agent.documents.pdf.measures import SPACE
from research_agent.documents.pdf.shapes import Page, Rect, Word, around, strokes_through, turned

MIN_SIZE = 1.5
LIKE = 0.12  # colours whose lightness is this close may not be told apart
MIN_CONTRAST = 12  # of 255
MAX_PIXELS = 2000  # along a side
MIN_PIXELS, SCALE = 4, 1.5  # along a side, and for each point
STRUCK_SHARE = 0.7  # of a word's width
NEXT_WORD = 0.6  # how far a stroke may reach past its words, and the word before may stand from them
_BAND = 20  # points; shapes are looked up by the bands of the page that they touch


def is_on_page(word: Word, width: float, height: float) -> bool:
    return word.size >= MIN_SIZE and word.right > 0 and word.left < width and 0 < word.base < height + word.size / 2


def unseen(source: pypdfium2.PdfPage, inked: list[tuple[Rect, Drawn]], drawings: Drawings) -> set[int]:
    """Which of these words leave no mark. Rendering is slow, so only the doubtful ones are looked at."""
    width, height = source.get_size()[:: -1 if source.get_rotation() % 180 else 1]
    bands = defaultdict(list)
    for shape in [*drawings.fills, *((rect, order, -1.0) for rect, order in drawings.pictures)]:
        top, bottom = (int(min(max(0, side), height, 20_000) // _BAND) for side in (shape[0].top, shape[0].bottom))
        for band in range(top, bottom + 1):
            bands[band].append(shape)
    doubtful = {}
    for at, (rect, (_, ink, address)) in enumerate(inked):
        x, y = (rect.left + rect.right) / 2, (rect.top + rect.bottom) / 2
        if ink.lightness > 1 - LIKE or any(
            shape.left < x < shape.right
            and shape.top < y < shape.bottom
            and (order > drawings.order.get(address, 0) or abs(lightness - ink.lightness) < LIKE)
            for shape, order, lightness in bands.get(int(y // _BAND), ())
        ):
            doubtful[at] = turned(rect, source.get_rotation() // 90, width, height)
    return _blank(source, doubtful) if doubtful else set()


def _blank(source: pypdfium2.PdfPage, rects: dict[int, Rect]) -> set[int]:
    width, height = source.get_size()
    scale, whole = min(SCALE, MAX_PIXELS / max(width, height)), around(rects.values())
    top, bottom = max(0, min(whole.top, height) - 4), max(0, height - max(0, whole.bottom) - 4)
    if (height - top - bottom) * scale < MIN_PIXELS or width * scale < MIN_PIXELS:
        return set(rects)
    picture = source.render(scale, crop=(0, bottom, 0, top), grayscale=True, draw_annots=False, may_draw_forms=False)
    pixels, blank = bytes(picture.buffer), set()
    for at, rect in rects.items():
        # The middle of the word, clear of its neighbours and of the edges of whatever covers it.
        dx, dy = (rect.right - rect.left) / 8, (rect.bottom - rect.top) / 5
        left, right = max(0, int((rect.left + dx) * scale)), min(picture.width, int((rect.right - dx) * scale) + 1)
        first, last = int((rect.top + dy - top) * scale), int((rect.bottom - dy / 2 - top) * scale)
        rows = range(max(0, first), min(picture.height, last + 1)) if left < right else ()
        seen = b"".join(pixels[row * picture.stride + left : row * picture.stride + right] for row in rows)
        if not seen or max(seen) - min(seen) < MIN_CONTRAST:
            blank.add(at)
    return blank


def without_struck(page: Page) -> list[Word]:
    """A stroke through words begins and ends with them, which a table's or a chart's line does not."""
    crossed = defaultdict(list)
    for word in page.words if page.rules else ():
        for rule in strokes_through(word, page.rules):
            crossed[rule].append(word)
    struck: set[int] = set()
    for rule, words in crossed.items():
        whole, slack = around(word.rect for word in words), NEXT_WORD * words[0].size
        if whole.left - slack < rule.left and rule.right < whole.right + slack:
            struck.update(id(word) for word in words if _share(word, rule) > STRUCK_SHARE)
    return _closed_up(page.words, struck) if struck else page.words


def _closed_up(words: list[Word], struck: set[int]) -> list[Word]:
    """The word before takes over the room of those that are struck, or their gap would cut its sentence into cells."""
    kept: list[Word] = []
    is_spaced = False
    for word in words:
        if id(word) not in struck:
            word.spaced, is_spaced = word.spaced or is_spaced, False
            kept.append(word)
        elif kept and abs(word.base - kept[-1].base) < 1 and abs(word.left - kept[-1].right) < NEXT_WORD * word.size:
            is_spaced = is_spaced or word.spaced or word.left - kept[-1].right > SPACE * word.size
            kept[-1].right = word.right
    return kept


def _share(word: Word, rule: Rect) -> float:
    return (min(word.right, rule.right) - max(word.left, rule.left)) / (word.right - word.left or 1)
