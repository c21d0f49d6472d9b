"""Runs of text become a line as it is shown: a raised figure joins no number, and a symbol font has its own letters."""

import itertools
import re
from collections.abc import Iterable
from typing import NamedTuple

from research_agent.core.text.words import note_mark, one_line

HEIGHTS = {"superscript": 1, "subscript": -1}
_LEVEL_WITH_THE_LINE = re.compile(r"st|nd|rd|th|[eè]me|[eè]?re?|er|e|[ºª°®™©℠+]|TM|SM|\[.*\]|:.*|[^\w*†‡§¶]+")
_NOTE_LABEL = re.compile(
    r"\(?((?:\d{1,3}|[a-z])(?:\)? ?[,–-]? ?\(?(?:\d{1,3}|(?<=[,( ])[a-z]))*|[*†‡§¶]+|[ivx]{2,4})\)?,?"
)
# What a power stands on: a digit or a round number, a letter, a unit, or a bracketed sum.
_BASE = re.compile(
    r"(?:(?<![\w,.$€£-])(?:\d|10+|16|32|64|128|256|512|1024)|(?<=[\dx×])10|(?<![^\W\d])(?:[^\W\d]|[kcdmnµμ][msg]|ft|in|mi|yd"
    r"|Hz|sec|sin|cos|tan|log|mc|[πa-z][rx](?<!or)(?<!ex))|\([^()]*[-+−/][^()]*\))$"
)
_SMALL_FIGURE = re.compile(r"(?<![\w,.$€£-])(?:\d\d|\d\.\d+)$")
_TAB_BETWEEN_FIGURES = re.compile(r"(?<=\d) *\t[ \t]*(?=\d{3}(?!\d))")  # or 1 and 305 would read as 1 305
_SYMBOL = {
    **dict(zip(range(0x41, 0x5B), "ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ", strict=True)),
    **dict(zip(range(0x61, 0x7B), "αβχδεφγηιϕκλμνοπθρστυϖωξψζ", strict=True)),
    **dict(zip(range(0xA1, 0xC1), "ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…|—↵ℵ", strict=True)),
    **dict(zip(range(0xC4, 0xE6), "⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑", strict=True)),
    **{ord(same): same for same in " !#%&()+,./0123456789:;<=>?[]_{|}"},
    **dict(zip(b'"$*-@\\^~\xa0\xf2', "∀∃∗−≅∴⊥∼€∫", strict=True)),
}
_FONTS = {
    "symbol": _SYMBOL,
    "wingdings": dict(zip(b" JLloq\x9f\xa7\xa8\xdf\xe0\xe8\xfb\xfc\xfd\xfex", " ☺☹●☐☐•▪☐←→→✗✓☒☑☒", strict=True)),
    "wingdings 2": dict(zip(b" OPQRST\xa3", " ✗✓☒☑☒☒☐", strict=True)),
    "wingdings 3": {0x20: " "},
    "webdings": dict(zip(b" ar", " ✓✗", strict=True)),
}


class Run(NamedTuple):
    text: str
    height: int = 0  # 1 is raised, and -1 is lowered


def line(runs: Iterable[Run]) -> str:
    parts: list[str] = []
    before = ""
    groups = itertools.groupby((run for run in runs if run.text), key=lambda run: run.height)
    joined = [Run("".join(run.text for run in same), height) for height, same in groups]
    for (text, height), after in itertools.pairwise([*joined, Run("")]):
        parts.append(raised(before, text, after.text) if height > 0 else lowered(before, text) if height else text)
        before = parts[-1]
    return one_line(_TAB_BETWEEN_FIGURES.sub("; ", "".join(parts)))


def raised(before: str, text: str, after: str = "", is_link: bool = False) -> str:
    """A power, a note's mark, or an ending such as "th", by what it says and the level text on each side."""
    label, before = text.strip(), before[-40:]
    gap = " " if text[-1:].isspace() else ""
    is_fifth_note = label == "e" and re.search(r"[\d.,]{3}$", before)  # and not the French ending
    if not label or (_LEVEL_WITH_THE_LINE.fullmatch(label) and not is_fifth_note):
        return text
    if len(label) > 12 and re.fullmatch(r"\d{1,3}(?: ?[,–-] ?\d{1,3})+", label):  # too many for one mark
        return "".join(note_mark(each.strip()) for each in label.split(",")) + gap
    if len(label) > 12:
        return f" {text}" if before[-1:].isdigit() else text
    if label.isdigit() and after in ("/", "⁄"):  # a fraction, whose other half is lowered
        return f" {label}"
    note = _NOTE_LABEL.fullmatch(label)
    is_power = label.isalnum() and not is_link and (_is_power(before, label) or not before[-1:].strip())
    if note and not is_power:
        return note_mark(re.sub(r"\) ?,? ?\(", ",", note[1])) + gap
    if label.isalpha() and len(label) > 1 and not before[-1:].isdigit():  # as in "Mme"
        return text
    return (f"^{label}" if re.fullmatch(r"[-−–+]?[\w.]+|\(.*\)", label) else f"^({label})") + gap


def _is_power(before: str, label: str) -> bool:
    """Nothing is raised to the first power, and on a figure such as 85 or 4.5 a digit or an early letter is a note."""
    if label == "1" or (label in tuple("abcdefg") and re.search(r"(?<![\d.,])[13-9]$", before)):
        return False
    is_marks_label = len(label) == 1 and label in "0123456789abcdefg"
    return bool(_BASE.search(before) or (not is_marks_label and _SMALL_FIGURE.search(before)))


def lowered(before: str, text: str) -> str:
    return f"_{text}" if before[-1:].isdigit() and text[:1].isdigit() else text


def as_drawn(text: str, font: str, only_private: bool = False) -> str:
    """Office keeps such a character at its code, or at U+F000 plus its code. One that is not known becomes U+FFFD."""
    signs = _FONTS.get(font.lower())
    if signs is None:
        return text
    ranges = (0xF0,) if only_private else (0, 0xF0)
    return "".join(signs.get(ord(each) & 0xFF, "\ufffd") if ord(each) >> 8 in ranges else each for each in text)
