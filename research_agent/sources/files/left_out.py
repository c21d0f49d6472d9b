"""Names the files and pages of a folder that a search did not cover, briefly when they are many."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from posixpath import splitext

from research_agent.documents.formats import NOT_READ

MAX_NAMED, MAX_TYPES = 5, 6
# These are the workings of a web page or a program, and say nothing themselves.
_NO_DOCUMENT = ".css .js .map .svg .ico .woff .woff2 .ttf .otf .eot .inv .pyc .so .o .dll .exe .class .lock".split()
_PICTURES = ".png .jpg .jpeg .gif .tif .tiff .bmp .webp .heic".split()
SMALLEST_SCAN_BYTES = 50_000


@dataclass(frozen=True, order=True)
class LeftOut:
    label: str
    problem: str
    is_part: bool = False  # the rest of the file was read
    is_on_purpose: bool = False  # it is no evidence, so a search lacks nothing without it


def of_another_type(label: str, size: int) -> LeftOut | None:
    """None if nobody would take the file for a document."""
    suffix = splitext(label)[1].lower()
    if suffix in _NO_DOCUMENT or (suffix in _PICTURES and size < SMALLEST_SCAN_BYTES):
        return None
    if suffix in _PICTURES:
        return LeftOut(label, "it is a picture; if it is a scan, save it as a PDF")
    if suffix == ".jsonl":
        problem = "it may be this program's own output; to read it, name it with --docs"
        return LeftOut(label, problem, is_on_purpose=True)
    return LeftOut(label, NOT_READ.get(suffix, "its type is not read"))


def in_words(left_out: Sequence[LeftOut]) -> tuple[str, ...]:
    """Rare types come first: one locked PDF matters more than the two hundredth picture."""
    types = Counter(splitext(each.label)[1].lower() for each in left_out)
    ordered = sorted(left_out, key=lambda each: (types[splitext(each.label)[1].lower()], each))
    lines = [
        f"Part of {each.label} was not read: {each.problem}."
        if each.is_part
        else f"{each.label} was not searched: {each.problem}."
        for each in ordered[:MAX_NAMED]
    ]
    if rest := Counter(splitext(each.label)[1].lower() or "no suffix" for each in ordered[MAX_NAMED:]):
        kinds = ", ".join(f"{count:,} {suffix}" for suffix, count in rest.most_common(MAX_TYPES))
        lines.append(f"{rest.total():,} more files were not searched, or only in part ({kinds}).")
    return tuple(lines)
