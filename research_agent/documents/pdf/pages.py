"""One page as its reader sees it: upright, with its lines, and without text that is hidden or struck out."""

import functools
import itertools
import re
import statistics
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from typing import Literal

import pypdfium2

from research_agent.documents.pdf import forms, rendered, shapes
from research_agent.documents.pdf.drawings import UNCLIPPED, WHITE, Drawings
from research_agent.documents.pdf.glyphs import ASKEW, Drawn, Glyphs
from research_agent.documents.pdf.shapes import Page, Rect, Size, Word, area, around, runs, sides, turned
from research_agent.documents.pdf.spelling import UNKNOWN, is_garbled, reads_leftwards

MIN_SIZE = 1.5
STRUCK_SHARE = 0.7  # of a word's width
NEXT_WORD = 0.6  # how far a stroke may reach past its words, and the word before may stand from them
Fault = Literal["scan", "garbled", "picture", "signs", "damaged", ""]
SCAN_SHARE = 0.3  # of a page that pictures cover
STAMP_CHARS = 150  # a scan may bear this much real text, such as a number or a signature's stamp
BACKGROUND_CHARS = 600  # a picture under this much typed text is a background
OUTLINED_SHAPES = 200  # a page of this many shapes and no text has letters that are drawn
WHOLE_SHARE, LOGO_SHARE = 0.8, 0.02  # of a page, that a scan of all of it covers and a mere logo does not
BODY = 0.2, 0.8  # of a page's height, where a stamp seldom stands
LABEL_DEPTH = 24  # points from the top of a form's field, within which its label stands
# Of recognised words.
SCAN_WAVER, SCAN_SIZES = 0.5, (0.7, 1.3)  # in height within a line, and in size against the usual one
SLOPE_WIDTH = 80  # points; a shorter line does not tell how the sheet lay


def read_page(source: pypdfium2.PdfPage, number: int) -> tuple[Page, Fault]:
    drawings = Drawings(source)
    drawings.lines += forms.strokes(source, drawings.matrix)
    size, rules = drawings.size, functools.cache(drawings.rules)
    with closing(source.get_textpage()) as text:
        drawn = _placed(Glyphs(text, rules).words(), drawings)
    visible = _visible(source, drawn, drawings)
    covered, letters = sum(area(rect) for rect, _ in drawings.pictures) / (size[0] * size[1]), _letters(visible)
    is_scan = covered > SCAN_SHARE and letters < STAMP_CHARS
    has_layer = (is_scan or covered > WHOLE_SHARE) and _letters(drawn) > 2 * letters
    page = _upright(number, list(drawn) if has_layer else visible, size, source.get_rotation() // 90)
    turns = source.get_rotation() // 90 - page.turns
    page.rules, page.walls = rules(turns % 4), drawings.walls(turns)
    page.shades = [turned(rect, turns, *size) for rect, _, lightness in drawings.fills if lightness < WHITE]
    page.words, page.ocr, page.comments = _without_struck(page), has_layer, list(forms.comments(source))
    if has_layer:
        steady(page.words)
    for entry, rect in forms.entries(source, drawings.matrix):
        _add_entry(page, entry, turned(rect, turns, *size))
    if is_garbled(" ".join(word.text for word in page.words)):
        return Page(number, page.width, page.height, comments=page.comments), "garbled"
    face_reader(page)
    is_picture = not page.words and (covered > LOGO_SHARE or drawings.shapes > OUTLINED_SHAPES)
    is_typed = any(BODY[0] < word.base / page.height < BODY[1] for word in page.words)  # as a slide is
    if is_picture or (is_scan and not has_layer and not is_typed):
        return page, "scan"
    pictures = [] if has_layer else rendered.large_pictures(drawings)
    pictures = [r for r in pictures if _letters(each for each in visible if _is_in(drawn[each], r)) < BACKGROUND_CHARS]
    if pictures and rendered.holds_print(source, pictures, size):
        return page, "picture"
    return page, "signs" if _has_lost_signs(page.words) else ""


def _placed(drawn: list[Drawn], drawings: Drawings) -> dict[Drawn, Rect]:
    """Those that are on the page and inside their clips, with their places on it before it is turned."""
    found = {}
    for each in drawn:
        word, (width, height) = each.word, sides(drawings.size, each.ink.turns)
        if word.size >= MIN_SIZE and word.right > 0 and word.left < width and 0 < word.base < height + word.size / 2:
            place = turned(word.rect, -each.ink.turns, width, height)
            if not drawings.clips.get(each.address, UNCLIPPED).cuts_off(place):
                found[each] = place
    return found


def _visible(source: pypdfium2.PdfPage, drawn: dict[Drawn, Rect], drawings: Drawings) -> list[Drawn]:
    # Some scanners put their text under the picture.
    scans = [at for r, at in drawings.pictures if area(r) > WHOLE_SHARE * drawings.size[0] * drawings.size[1]]
    if scans and len(drawings.pictures) == 1 and all(drawings.order.get(each.address, 0) < scans[0] for each in drawn):
        return []
    painted = {each: place for each, place in drawn.items() if each.ink.is_painted}
    blank = rendered.unseen(source, painted, drawings)
    return [each for each in painted if each.word not in blank]


def _letters(drawn: Iterable[Drawn]) -> int:
    return sum(len(each.word.text) for each in drawn)


def _is_in(word: Rect, picture: Rect) -> bool:
    return picture.left < word.left < picture.right and picture.top < word.top < picture.bottom


def _without_struck(page: Page) -> list[Word]:
    """A stroke through words begins and ends with them, which a table's or a chart's line does not."""
    crossed = defaultdict(list)
    for word in page.words if page.rules else ():
        for rule in shapes.strokes_through(word, page.rules):
            crossed[rule].append(word)
    struck: set[Word] = set()
    for rule, words in crossed.items():
        whole, slack = around(word.rect for word in words), NEXT_WORD * words[0].size
        if whole.left - slack < rule.left and rule.right < whole.right + slack:
            struck.update(word for word in words if _share(word, rule) > STRUCK_SHARE)
    return _closed_up(page.words, struck) if struck else page.words


def _closed_up(words: list[Word], struck: set[Word]) -> list[Word]:
    """The word before takes over the room of those that are struck, or their gap would cut its sentence into cells."""
    kept: list[Word] = []
    is_spaced = False
    for word in words:
        if word not in struck:
            word.spaced, is_spaced = word.spaced or is_spaced, False
            kept.append(word)
        elif kept and abs(word.base - kept[-1].base) < 1 and abs(word.left - kept[-1].right) < NEXT_WORD * word.size:
            is_spaced = is_spaced or word.spaced or word.left - kept[-1].right > shapes.SPACE * word.size
            kept[-1].right = word.right
    return kept


def _share(word: Word, rule: Rect) -> float:
    return (min(word.right, rule.right) - max(word.left, rule.left)) / (word.right - word.left or 1)


def _has_lost_signs(words: list[Word]) -> bool:
    """One that stands alone before a line's words is a bullet."""
    return any(
        word.text != UNKNOWN or not after.text[0].isalpha() or abs(before.base - word.base) < word.size / 2
        for before, word, after in zip([*words[-1:], *words], words, [*words[1:], *words[-1:]], strict=False)
        if UNKNOWN in word.text
    )


def face_reader(page: Page) -> None:
    """Mirrors a page that reads from right to left, so that the layout rules need to know one direction only."""
    page.mirrored = reads_leftwards("".join(word.text for word in page.words))
    if page.mirrored:
        for word in page.words:
            word.left, word.right = page.width - word.right, page.width - word.left
        for rects in (page.rules, page.walls, page.shades):
            rects[:] = [Rect(page.width - r.right, r.top, page.width - r.left, r.bottom) for r in rects]


def steady(words: list[Word]) -> list[Word]:
    """Recognised words waver, and the sheet may have lain askew. Gives those of each line one height and one size."""
    lines = runs(words, lambda line, word: abs(word.base - line[-1].base) < SCAN_WAVER * word.size)
    ends = [(line[0], line[-1]) for line in lines if abs(line[-1].left - line[0].left) > SLOPE_WIDTH]
    slope = statistics.median([(b.base - a.base) / (b.left - a.left) for a, b in ends] or [0])
    usual = statistics.median([word.size for word in words] or [0])
    for line in lines:
        base = statistics.median(word.base - slope * (word.left - 300) for word in line)
        size = statistics.median(word.size for word in line)
        for word in line:
            word.base, word.size = base, usual if SCAN_SIZES[0] * usual < size < SCAN_SIZES[1] * usual else size
    return words


def _upright(number: int, drawn: list[Drawn], size: Size, shown_turns: int) -> Page:
    """The page is turned the way that most of its text runs."""
    main = statistics.mode([ink.turns for _, ink, _ in drawn if ink.turns != ASKEW] or [shown_turns])
    page = Page(number, *sides(size, main), turns=shown_turns - main)
    for turns, run in itertools.groupby(drawn, lambda each: each.ink.turns):
        words = [each.word for each in run]
        if turns == main:
            page.words += words
        else:
            rect = turned(around(word.rect for word in words), main - turns, *sides(size, turns))
            text = words[0].text + "".join(
                f" {word.text}" if word.spaced or (turns != ASKEW and abs(word.base - last.base) > 1) else word.text
                for last, word in itertools.pairwise(words)
            )
            page.askew.append((text, page.box(rect)))
    return page


def _add_entry(page: Page, text: str, rect: Rect) -> None:
    """It takes the line of the nearest words beside it, which are its label."""
    floor = min(rect.bottom, rect.top + LABEL_DEPTH)
    beside = [word for word in page.words if rect.top < word.base - word.size / 3 < floor]
    label = min(beside, key=lambda word: abs(word.right - rect.left), default=None)
    base, size = (label.base, label.size) if label else (min(rect.bottom - 2, rect.top + 12), 10)
    for word in beside:
        if rect.left < word.right and word.left < rect.right:
            word.text = re.sub(r"_{2,}|\.{4,}", "", word.text)  # the line to write on
    page.words = [word for word in page.words if word.text]
    right = min(rect.right, rect.left + shapes.LETTER_WIDTH * size * len(text))
    page.words.append(Word(text, rect.left, right, base, size, spaced=True))
