"""PDFium's characters, gathered into words with their place and style."""

import ctypes
import functools
import itertools
import math
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

from research_agent.documents.pdf import calls, spelling
from research_agent.documents.pdf.shapes import LETTER_WIDTH, Rect, Word, strokes_through, turned
from research_agent.documents.pdf.spelling import ACCENTS, RIGHT_TO_LEFT, UNKNOWN, cleaned

ASKEW = 4  # in place of a number of quarter turns
MAX_HEIGHT = 4  # of a letter; a drawn font may have any scale, and then its stated size is wrong
MAX_TILT = 0.1  # of a quarter turn
MAX_ADVANCE, MAX_WAVER = 30, 0.1  # points from one letter of a word to the next, along and across its line
STRETCHED_DIGIT, STRETCHED_LETTER = 0.68, 1.4  # the room for each, in what may be two words
HIDDEN_SPACE = 0.12  # of a letter's height; a wider gap within a word may be a space
MAX_WORD = 60  # letters
OVERPRINTED = 0.42  # the room for each letter, in a word that may be drawn twice
WORD_EDGE = 0.15  # a stroke that ends this near a word's end covers all of it
# PDFium writes a hyphen at a line's end as \x02, with no break after it. Other control codes may be ligatures.
_WORD = re.compile(r"(?:[^\s\x02]|[\x1c-\x1f]|[\x0b\x0c](?=[a-z]))+\x02?|\x02")
_REPEATS = re.compile(r"^(.+)\1+$|(.)\2(.)\3")
_BY_LETTER = re.compile(f"[{''.join(ACCENTS)}{RIGHT_TO_LEFT}]")
_PLAIN_WORD = re.compile(r"[a-zA-Z]+")
_BOLD = re.compile(r"bold|black|heavy|demi|-medi?\b|-bd|cmbx|sfbx", re.IGNORECASE)
_ITALIC = re.compile(r"ital|obli|-it\b|cmti|sfti", re.IGNORECASE)
_ITALIC_FLAG = 64
_UNPAINTED = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)


class Ink(NamedTuple):
    """How a word is drawn."""

    turns: int  # clockwise quarter turns that set it upright, or ASKEW
    size: float
    bold: bool
    italic: bool
    font: str
    is_painted: bool
    lightness: float  # from 0 to 1


class Drawn(NamedTuple):
    word: Word  # placed on the page turned so that this word is upright
    ink: Ink
    address: int  # of the object that draws it


class Glyphs:
    def __init__(self, text: pypdfium2.PdfTextPage, rules: Callable[[int], list[Rect]]) -> None:
        """`rules` gives the page's level lines, after so many turns."""
        self._rules = rules
        self._source, self._page, self._frame = text, calls.address_of(text.raw), text.page.get_bbox()
        self._inks: dict[tuple[object, ...], Ink] = {}
        self._unmapped: list[tuple[Word, str]] = []  # with what is sure of their text
        self._unsized: dict[int, list[Word]] = defaultdict(list)  # by their ink
        self._nameless: dict[Word, str] = {}  # with their codes
        # PDFium writes its answers into these.
        self._point, self._colour = (ctypes.c_double * 2)(), (ctypes.c_uint * 4)()
        self._box, self._matrix = raw.FS_RECTF(), raw.FS_MATRIX()
        self._to_point = [ctypes.addressof(self._point) + 8 * at for at in range(2)]
        self._to_colour = [ctypes.addressof(self._colour) + 4 * at for at in range(4)]
        codes = map(calls.char_code, itertools.repeat(self._page), range(text.count_chars()))
        self._text = "".join([chr(code) if 0 < code <= sys.maxunicode else UNKNOWN for code in codes])
        self._unknown = self._read_signs()
        self._accents = [self._middle(found.start()) for found in re.finditer(f"[{''.join(ACCENTS)}]", self._text)]

    def words(self) -> list[Drawn]:
        found = list(self._drawn())
        # Without a map to Unicode, a glyph's code is given. In old fonts that is often the letter's own.
        if not spelling.looks_like_words([word.text for word, sure in self._unmapped if sure[:1] == UNKNOWN]):
            for word, sure in self._unmapped:
                word.text = sure or word.text
        for words in self._unsized.values():  # one size for a font, whichever letters its words end in
            width = sum(word.right - word.left for word in words) / sum(len(word.text) for word in words)
            size = max(width / LETTER_WIDTH, *(word.size for word in words))
            for word in words:
                word.size = size
        for word, text in zip(self._nameless, spelling.as_tex_has_them(list(self._nameless.values())), strict=False):
            word.text = cleaned(text, is_symbol=False) or word.text
        return found

    def _read_signs(self) -> set[int]:
        """Reads the glyphs with no map to Unicode that can be told, and returns the places of the rest."""
        text, places = list(self._text), range(len(self._text))
        unknown = set(itertools.compress(places, map(calls.char_is_unmapped, itertools.repeat(self._page), places)))
        ink = functools.cache(lambda address: self._ink(at, address))
        for at in sorted(unknown):
            font = ink(calls.char_object(self._page, at)).font
            if sign := spelling.tex_sign(text[at], font, self._text[max(0, at - 1) : at + 2]):
                text[at] = sign
                unknown.remove(at)
        self._text = "".join(text)
        return unknown

    def _drawn(self) -> Iterator[Drawn]:
        ink, last = None, 0
        for match in _WORD.finditer(self._text):
            for start, end in self._pieces(match):
                address = calls.char_object(self._page, start)
                if not ink or address != last:
                    ink, last = self._ink(start, address), address
                word = self._word(start, end, ink)
                if word and self._is_several(word, ink):
                    parts = (self._word(first, after, ink) for first, after in self._letters(start, end))
                    yield from (Drawn(part, ink, address) for part in parts if part)
                elif word:
                    yield Drawn(word, ink, address)

    def _is_several(self, word: Word, ink: Ink) -> bool:
        """Whether its letters must be placed one by one."""
        step = (word.right - word.left) / (len(word.text) * word.size or 1)
        if step < OVERPRINTED and _REPEATS.search(word.text[:MAX_WORD]):
            return True
        if len(word.text) > 1 and step > (STRETCHED_DIGIT if word.text[-1].isdigit() else STRETCHED_LETTER):
            return True  # PDFium sees no space where a file sets cells apart by the spacing of letters
        if any(word.left < x < word.right and abs(y - word.base) < word.size / 2 for x, y in self._accents):
            return True  # an accent may be drawn long after the word under it
        # A figure is partly struck out if its replacement follows with no space.
        left, right = word.left + WORD_EDGE * word.size, word.right - WORD_EDGE * word.size
        strokes = strokes_through(word, rules) if (rules := self._rules(ink.turns)) else ()
        return any(left < stroke.left < right or left < stroke.right < right for stroke in strokes)

    def _middle(self, at: int) -> tuple[float, float]:
        """Of a glyph, on its line."""
        calls.char_box(self._page, at, ctypes.addressof(self._box))
        return (self._box.left + self._box.right) / 2 - self._frame[0], self._frame[3] - self._look(at)[1]

    def _pieces(self, match: re.Match[str]) -> list[tuple[int, int]]:
        """A word is cut where its height or its ink changes, as at a raised mark."""
        page, text, (start, end) = self._page, match[0], match.span()
        if not text.isascii() and _BY_LETTER.search(text):
            return self._letters(start, end)
        if end - start == 1 or calls.char_object(page, start) == calls.char_object(page, end - 1):
            return [(start, end)]
        cuts = self._hidden_spaces(start, end)
        # Some files draw each glyph apart. For a plain word, a look at its two ends is enough.
        if not (_PLAIN_WORD.fullmatch(text) and _is_next(self._look(start), self._look(end - 1), len(text))):
            looks = [self._look(at) for at in range(start, end)]
            cuts |= {start + at for at in range(1, len(looks)) if not _is_next(looks[at - 1], looks[at], 1)}
        return list(itertools.pairwise([start, *sorted(cuts), end]))

    def _hidden_spaces(self, start: int, end: int) -> set[int]:
        """Ghostscript may draw the letters on both sides of a space as one wide-set pair, which PDFium joins."""
        objects = list(map(calls.char_object, itertools.repeat(self._page), range(start, end)))
        box, cuts = self._box, set()
        for at in (start + n for n in range(1, end - start) if objects[n - 1] == objects[n]):
            calls.char_box(self._page, at - 1, ctypes.addressof(box))
            right = box.right
            calls.char_box(self._page, at, ctypes.addressof(box))
            if box.left - right > HIDDEN_SPACE * (box.top - box.bottom):
                cuts.add(at)
        return cuts if 2 * len(cuts) < end - start else set()  # or all of it is set wide

    def _letters(self, start: int, end: int) -> list[tuple[int, int]]:
        """Glyph by glyph, for text whose order only its places tell. One glyph may stand for several letters."""
        places = [(*self._look(at)[:2], self._text[at] in ACCENTS) for at in range(start, end)]
        cuts = [start + at for at in range(1, len(places)) if places[at] != places[at - 1]]
        return list(itertools.pairwise([start, *cuts, end]))

    def _look(self, at: int) -> tuple[float, float, bytes, int]:
        """A character's place, colour and way of painting."""
        calls.char_origin(self._page, at, *self._to_point)
        calls.char_fill(self._page, at, *self._to_colour)
        return self._point[0], self._point[1], bytes(self._colour), calls.text_mode(calls.char_object(self._page, at))

    def _ink(self, at: int, address: int) -> Ink:
        page, matrix, mode = self._page, self._matrix, calls.text_mode(address)
        calls.char_matrix(page, at, ctypes.addressof(matrix))
        (calls.char_stroke if mode == raw.FPDF_TEXTRENDERMODE_STROKE else calls.char_fill)(page, at, *self._to_colour)
        size = calls.char_size(page, at)
        key = calls.text_font(address), mode, size, bytes(self._colour), matrix.a, matrix.b, matrix.d
        if key not in self._inks:
            angle = math.atan2(matrix.b, matrix.a) / (math.pi / 2) + (2 if size < 0 else 0)
            red, green, blue, alpha = (part / 255 for part in self._colour)
            buffer, flags = ctypes.create_string_buffer(200), ctypes.c_int()
            raw.FPDFText_GetFontInfo(self._source, at, buffer, len(buffer), flags)
            font = buffer.value.decode("latin-1")
            self._inks[key] = Ink(
                turns=round(angle) % 4 if math.isfinite(angle) and abs(angle - round(angle)) < MAX_TILT else ASKEW,
                size=abs(size) * math.hypot(matrix.c, matrix.d),
                bold=bool(_BOLD.search(font)) or mode == raw.FPDF_TEXTRENDERMODE_FILL_STROKE,
                italic=bool(_ITALIC.search(font) or flags.value & _ITALIC_FLAG),
                font=font,
                is_painted=mode not in _UNPAINTED and alpha > 0,
                lightness=1 - alpha * (1 - (red + green + blue) / 3),
            )
        return self._inks[key]

    def _word(self, start: int, end: int, ink: Ink) -> Word | None:
        page, box, (x0, y0, x1, y1) = self._page, self._box, self._frame
        text = cleaned(self._text[start:end], "symbol" in ink.font.lower())
        calls.char_origin(page, start, *self._to_point)
        x, y = self._point[0] - x0, y1 - self._point[1]
        calls.char_box(page, end - 1, ctypes.addressof(box))
        left, top, right, bottom = box.left - x0, y1 - box.top, box.right - x0, y1 - box.bottom
        if end - start > 1 and not text.isascii():  # a ligature's letters may run either way
            calls.char_box(page, start, ctypes.addressof(box))
            right = max(right, box.right - x0)
        if ink.turns % ASKEW:
            x, y, _, _ = turned(Rect(x, y, x, y), ink.turns, x1 - x0, y1 - y0)
            left, top, right, bottom = turned(Rect(left, top, right, bottom), ink.turns, x1 - x0, y1 - y0)
        size = ink.size if ink.size > (bottom - top) / MAX_HEIGHT else bottom - top
        if not text or not math.isfinite(x + y + right + size):
            return None
        word = Word(text, x, max(x, right), y, size, ink.bold, ink.italic, self._text[start - 1 : start] == " ")
        word.order = start
        if size != ink.size:
            self._unsized[id(ink)].append(word)
        if self._unknown and not self._unknown.isdisjoint(range(start, end)):
            sure = "".join(UNKNOWN if at in self._unknown else self._text[at] for at in range(start, end))
            self._unmapped.append((word, cleaned(sure, is_symbol=False)))
        if not ink.font:
            self._nameless[word] = self._text[start:end]
        return word


def _is_next(before: tuple[float, float, bytes, int], look: tuple[float, float, bytes, int], letters: int) -> bool:
    along, across = look[0] - before[0], abs(look[1] - before[1])
    return -1 < along < MAX_ADVANCE * letters and across < MAX_WAVER and look[2:] == before[2:]
