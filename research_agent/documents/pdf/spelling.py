"""From glyphs to text: ligatures, accents, raised marks, the direction of writing, and words that wrap."""

import itertools
import re
import string
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

from research_agent.core.text.words import is_unspaced, one_line
from research_agent.documents.blocks import unwrap
from research_agent.documents.inline import as_drawn, lowered, raised
from research_agent.documents.pdf.shapes import SPACE, Word

UNKNOWN = "\ufffd"
SOFT_HYPHEN = "\xad"
RIGHT_TO_LEFT = "\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"  # without the Arabic digits
ACCENTS = dict(
    zip("´`¨ˆ˜ˇ˘˚˙¸˛˝¯", "\u0301\u0300\u0308\u0302\u0303\u030c\u0306\u030a\u0307\u0327\u0328\u030b\u0304", strict=True)
)
GARBLED_SHARE = 0.2  # of the characters
FEW_WORDS = 10  # do not tell whether glyphs are letters
UNSPACED_GAP = 0.6  # a narrower one is no space in Chinese or Japanese
MAX_OVERLAP = 0.2  # of two words that the file has a space between
_LEFTWARDS = re.compile(f"[{RIGHT_TO_LEFT}]")
_SHAPED = re.compile("[\u2e80-\u2fdf\ufb00-\ufdff\ufe70-\ufefc]")  # radicals, ligatures and joined forms
_UNREADABLE = re.compile(f"[{UNKNOWN}\u2700-\u27bf\ue000-\uf8ff]")  # some files call their letters dingbats
# Files differ on whether a bracket in such text is stored as it looks or as it is meant.
_TURNED = re.compile(r"(?<!\S)[)\]](?=\w)|(?<=[\w%])[(\[](?!\w)")
_BRACKETS = str.maketrans("()[]", ")(][")
# TeX's bitmap fonts have no name and no map to Unicode, and keep these signs at the codes of control characters.
_TEX_SIGNS = str.maketrans(
    {"\x0b": "ff", "\x0c": "fi", "\x0e": "ffi", "\x10": "“", "\x11": "”", "\x15": "–", "\x16": "—", "\x02": "-"}
    | {"\x1b": "ff", "\x1c": "fi", "\x1d": "fl", "\x1e": "ffi", "\x1f": "ffl"}
)
# TeX's other fonts have names, but PDFium does not know what some of their glyphs are called.
_LIGATURES = dict(zip("\x0b\x0c\r\x0e\x0f\x1b\x1c\x1d\x1e\x1f", "ﬀﬁﬂﬃﬄ" * 2, strict=True))
_MATHS_FONT = re.compile(r"(?:CM|LMMath)(SY|EX)", re.IGNORECASE)
_MATHS_SIGNS = {
    "SY": dict(zip("hik`bcde06", "⟨⟩‖⊢⌊⌋⌈⌉′¬", strict=True)),
    "EX": dict(zip("PXQYRZpqrs\x10\x11\x12\x13\x14\x15", "∑∑∏∏∫∫√√√√()()[]", strict=True)),
}
# Private codes, at which Adobe keeps small capitals and old-style digits.
_EXPERT_SIGNS = {0xF700 + ord(sign): sign for sign in string.digits + string.ascii_lowercase + "$&!?"}
MAX_ODD_SHARE = 0.02  # of the codes in such a font, that stand for no sign
_PLAIN_WORD = re.compile(r"[A-Z]?[a-z]*[aeiouy][a-z]*[.,]?")
SHORT_PREFIX = 2  # letters; "in" and "re" begin many words, though they are words too
_BROKEN = re.compile(r"([^\W\d_]+)[-‐]$")
_REST = re.compile(r"[^\W\d_]+")
_SUSPENDED = frozenset(("and", "or", "und", "oder", "og", "och", "en"))  # "short- and long-term"
MAX_ADDRESS_LINES = 5
_ADDRESS = re.compile(r"\bhttps?:|\bwww\.|(?i:doi:)10\.|\b10\.\d{4,9}/")
_ADDRESS_PART = re.compile(r"\w[/_=]|^[/.]\w|\w\.(?:[a-z]{2}|\d)|[a-z]\d")
_AFTER_ADDRESS = re.compile(r"(?:19|20)\d\d|\d\d?|and|or|for|is|was|with|which|in|on|at|to|as|by|the|accessed|visited")


def cleaned(text: str, is_symbol: bool) -> str:
    if text.isascii() and text.isprintable():
        return text
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\x02", "-")
    text = re.sub("[\x01-\x1f]", UNKNOWN, as_drawn(text, "Symbol", only_private=True) if is_symbol else text)
    text = text.translate(_EXPERT_SIGNS)
    if len(text) == 1 and "\ue000" <= text <= "\uf8ff":
        return "•"  # from a font of ornaments
    if text[1:] == "ل" and text[0] in "اأإآ":
        return text[::-1]  # PDFium turns the two letters of this ligature round
    text = _SHAPED.sub(lambda shaped: unicodedata.normalize("NFKC", shaped[0]), text)
    return one_line(text[:-1] + "-" if text.endswith(SOFT_HYPHEN) else text)


def tex_sign(code: str, font: str, beside: str) -> str:
    """What a glyph with no map to Unicode stands for, if its font or the letters beside it tell."""
    if maths := _MATHS_FONT.search(font):
        return _MATHS_SIGNS[maths[1].upper()].get(code, UNKNOWN)
    return _LIGATURES.get(code, "") if re.search("[a-z]", beside) else ""


def is_garbled(text: str) -> bool:
    """Whether its fonts do not say which letters their glyphs are."""
    return len(_UNREADABLE.findall(text)) > GARBLED_SHARE * len(text)


def looks_like_words(texts: list[str]) -> bool:
    return 2 * sum(bool(_PLAIN_WORD.fullmatch(text)) for text in texts) > len(texts) > FEW_WORDS


def as_tex_has_them(texts: list[str]) -> list[str]:
    """The words of fonts that have no name, if their codes read as letters and figures. If not, none."""
    texts = [text.translate(_TEX_SIGNS) for text in texts]
    whole, words = "".join(texts), re.findall("[A-Za-z]{2,}", " ".join(texts))
    is_odd = len(re.findall(f"[\0-\x1f{UNKNOWN}]", whole)) > MAX_ODD_SHARE * len(whole)
    return [] if is_odd or (len(words) > FEW_WORDS and not looks_like_words(words)) else texts


def reads_leftwards(text: str) -> bool:
    return not text.isascii() and 2 * len(_LEFTWARDS.findall(text)) > sum(map(str.isalpha, text))


def spell(words: list[Word], mirrored: bool) -> str:
    """The text of words that stand side by side."""
    parts, is_plain = [words[0].text], not words[0].shift
    for last, word in itertools.pairwise(words):
        parts += (" " if _is_apart(last, word, mirrored) else "", word.text)
        is_plain = is_plain and not word.shift
    text = "".join(parts)
    if is_plain and text.isascii() and not mirrored and "`" not in parts:
        return text
    if mirrored or _LEFTWARDS.search(text):
        return _in_reading_order(parts, mirrored)
    return unicodedata.normalize("NFC", _with_marks(_with_fractions(_with_accents(words))))


def _is_apart(last: Word, word: Word, mirrored: bool = False) -> bool:
    gap = (word.left - last.right) / max(word.size, last.size)
    if gap < UNSPACED_GAP and not word.text.isascii() and is_unspaced(word.text) and is_unspaced(last.text[-1]):
        return word.spaced and "가" <= word.text[0] <= "힣"
    return gap > SPACE or (word.spaced and not mirrored and gap > -MAX_OVERLAP and not _LEFTWARDS.match(word.text))


def _with_accents(words: list[Word]) -> list[Word]:
    """Some typesetters draw an accent as a glyph of its own, over its letter."""
    kept = list(words)
    for accent in (word for word in words if word.text in ACCENTS):
        middle = (accent.left + accent.right) / 2
        under = (each for each in kept if each.text not in ACCENTS and each.left < middle < each.right)
        if letter := next(under, None):
            text = letter.text[0].replace("ı", "i") + ACCENTS[accent.text] + letter.text[1:]
            is_spaced = letter.spaced or (accent.spaced and accent.order == letter.order - 1)
            marked = replace(letter, text=text, spaced=is_spaced)
            kept = [marked if each is letter else each for each in kept if each is not accent]
    return kept


def _with_fractions(words: list[Word]) -> list[Word]:
    """Digits above digits, unless they touch a letter, as indices do."""
    kept = list(words)
    for a, b in itertools.pairwise(words):
        touching = (each for each in words if not each.shift and not _is_apart(each, a) and not _is_apart(b, each))
        is_stacked = a.shift * b.shift < 0 and b.left < a.right and (a.text + b.text).isdecimal()
        if is_stacked and not any(each.text[-(each.left < a.left)].isalpha() for each in touching):
            text = f"{a.text}/{b.text}" if a.shift > 0 else f"{b.text}/{a.text}"
            kept = [replace(a, text=text, shift=0, spaced=True) if w is a else w for w in kept if w is not b]
    return kept


def _with_marks(words: list[Word]) -> str:
    runs = [list(run) for _, run in itertools.groupby(words, lambda word: word.shift)]
    parts = [
        run[0].text + "".join(f" {b.text}" if _is_apart(a, b) else b.text for a, b in itertools.pairwise(run))
        for run in runs
    ]
    text, last = "", None
    for run, (part, after) in zip(runs, itertools.pairwise([*parts, ""]), strict=True):
        gap = " " if last and _is_apart(last, run[0]) else ""
        if run[0].shift > 0:
            mark = raised(text, part.strip("[]"), after, is_link=not text or part[0] == "[")  # a note begins so
            text += gap + mark if mark == part and part not in ("st", "nd", "rd", "th") else mark
        elif run[0].shift < 0 and text[-1:].isdigit():
            text += lowered(text, part)
        else:
            text += (" " if last and last.shift > 0 and text.endswith("]") and part[0].isalnum() else gap) + part
        last = run[-1]
    return text.strip()


def _in_reading_order(parts: list[str], mirrored: bool) -> str:
    """`parts` are words and the gaps between them. Those that run against the page's direction are put back."""
    against = re.compile(rf"[^\W_{RIGHT_TO_LEFT}]|[%$€£]") if mirrored else _LEFTWARDS
    along = _LEFTWARDS if mirrored else re.compile(rf"[^\W\d_{RIGHT_TO_LEFT}]")
    ordered: list[str] = []
    for is_along, group in itertools.groupby(parts, lambda part: bool(along.search(part))):
        run = list(group)
        inner = [] if is_along else [at for at, part in enumerate(run) if against.search(part)]
        if inner and mirrored and not any(map(str.isalpha, "".join(run))):  # numbers follow one another leftwards
            inner = inner if " " not in run[inner[0] : inner[-1]] else []
        if inner:
            run[inner[0] : inner[-1] + 1] = reversed(run[inner[0] : inner[-1] + 1])
        ordered += run
    return unicodedata.normalize("NFC", _TURNED.sub(lambda bracket: bracket[0].translate(_BRACKETS), "".join(ordered)))


def gap_between(before: str, line: str) -> str:
    """A space, unless a word or an address goes on in the next line."""
    if _in_address(before):
        word = line.split()[0].rstrip(".,;)")
        may_go_on = before[-1] in "/." and re.match(r"[a-z\d]", word) and not _AFTER_ADDRESS.fullmatch(word)
        goes_on = before[-1] in "-_:=?&#~%" or may_go_on or (before[-1] not in ",;" and _ADDRESS_PART.search(word))
        return "" if goes_on and not re.match(r"(?i)https?:|doi:|arxiv:|[(\[]", word) else " "
    is_suspended = _BROKEN.search(before[-40:]) and (rest := _REST.match(line)) and rest[0] in _SUSPENDED
    is_glued = before[-1] in "-‐–—/" and before[-2:-1] not in " " and not is_suspended
    return "" if is_glued else unwrap([before[-1], line])[1:].removesuffix(line.strip())


def _in_address(before: str) -> bool:
    return bool(_ADDRESS.search(before.rpartition(" ")[2]))


class Hyphens:
    """The document's own spelling decides."""

    def __init__(self, paragraphs: Iterable[list[str]]) -> None:
        whole: set[str] = set()
        breaks = []
        for lines in paragraphs:
            broken = None
            for line in lines:
                words = line.lower().split()
                if broken and (rest := _REST.match(words[0])):
                    breaks.append((broken[1], rest[0]))
                start, broken = bool(broken), _BROKEN.search(words[-1][-40:])
                whole.update(words[start : -1 if broken else None])
        self._words = {word.strip(".,;:!?()\"“”'’") for word in whole}
        broke = sum(head + rest in self._words for head, rest in breaks)
        self._breaks_words = broke >= sum(f"{head}-{rest}" in self._words for head, rest in breaks)

    def join(self, lines: list[str]) -> list[str]:
        """Each line as it stands in the paragraph, with the space before it if there is one."""
        joined = lines[:1]
        for line in lines[1:]:
            last = joined[-1]
            broken, rest = _BROKEN.search(last[-40:]), _REST.match(line)
            before = "".join(joined[-MAX_ADDRESS_LINES:])
            if broken and rest and not _in_address(before) and self._is_one_word(broken[1], rest[0]):
                joined[-1] = last[:-1]
            joined.append(gap_between(before, line) + line)
        return joined

    def _is_one_word(self, head: str, rest: str) -> bool:
        if head.isupper() != rest.isupper() or (rest.istitle() and len(rest) > 1):
            return False
        head, rest = head.lower(), rest.lower()
        if head + rest in self._words:
            return True
        if rest in _SUSPENDED or f"{head}-{rest}" in self._words:
            return False
        return self._breaks_words and not (head in self._words and rest in self._words and len(head) > SHORT_PREFIX)
