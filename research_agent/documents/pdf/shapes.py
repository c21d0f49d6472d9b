"""What stands on a page, and the thresholds that several layout rules share.

Places are in points, from the corner where the page's reader starts. A threshold, here and in each module, is in letter
sizes unless it says otherwise.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple, TypeVar

from research_agent.core.sources import Box

TOUCH = 0.1  # letters that are this near are one word
SPACE = 0.14  # a wider gap between letters is a space
LETTER_WIDTH = 0.5  # on average
HEADING_SIZE = 1.15  # of the body's size
SLACK = 2  # points, by which two edges may differ and still be in line

PAIR = 2  # of cells or columns: a label and one value, which is the least that makes a table
MIN_ROWS = 2
ASCENT, DESCENT = 0.8, 0.2  # of letters, above and below their line
STROKE_HEIGHTS = 0.5, 0.2  # above the line, between which the top of a stroke through a word lies
UNDERLINE_HEIGHT = 0.1  # a rule that reaches this low strikes nothing out
RULED_SHARE = 0.7  # of a stretch, that a rule across it covers
T = TypeVar("T")
Size = tuple[float, float]


class Pitch:
    """From one line to the next."""

    BESIDE = 0.8  # closer lines stand side by side, as a centred figure and its wrapped label do
    CELL = 1.4  # at most, within a wrapped cell
    WRAP = 1.5  # at most, to a line that shows by its words that it goes on
    PARAGRAPH = 1.6  # lines that are further apart do not belong together
    HEADER = 2.6  # at most, within a table's header
    TABLE = 4.2  # at most, within a table


class Rect(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


@dataclass(slots=True, eq=False)
class Text:
    text: str
    left: float
    right: float
    base: float  # the height of the line that it stands on
    size: float
    bold: bool = False
    italic: bool = False

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2

    @property
    def rect(self) -> Rect:
        return Rect(self.left, self.base - ASCENT * self.size, self.right, self.base + DESCENT * self.size)


@dataclass(slots=True, eq=False)
class Word(Text):
    spaced: bool = False  # the file has a space before it
    shift: int = 0  # 1 if it is raised, and -1 if it is lowered
    order: int = 0  # in which the file draws it


class Span(Text):
    """Words on one line with no wide gap between them: a cell, or a line of one column."""

    __slots__ = ("words",)

    def __init__(self, words: list[Word], text: str) -> None:
        main = [word for word in words if not word.shift and len(word.text) > 1] or words
        middle, bold, italic = main[len(main) // 2], all(word.bold for word in main), all(word.italic for word in main)
        super().__init__(text, words[0].left, words[-1].right, middle.base, middle.size, bold, italic)
        self.words = words


class Line(Text):
    """Spans side by side."""

    __slots__ = ("spans",)

    def __init__(self, spans: list[Span]) -> None:
        text, main = " ".join(span.text for span in spans), max(spans, key=lambda span: len(span.text))
        super().__init__(text, spans[0].left, spans[-1].right, main.base, main.size, main.bold, main.italic)
        self.spans = spans

    @property
    def starts_small(self) -> bool:
        """As a line does that goes on from the last, in any script."""
        return self.text[0].isalpha() and not self.text[0].isupper()


@dataclass
class Page:
    number: int
    width: float
    height: float
    words: list[Word] = field(default_factory=list)
    rules: list[Rect] = field(default_factory=list)  # level lines, from the top down
    walls: list[Rect] = field(default_factory=list)  # upright lines
    shades: list[Rect] = field(default_factory=list)
    turns: int = 0  # clockwise quarter turns from upright text to the page as it is displayed
    mirrored: bool = False  # it reads from right to left, so `left` is measured from its right edge
    ocr: bool = False
    askew: list[tuple[str, Box]] = field(default_factory=list)  # text that runs another way, such as a stamp
    comments: list[tuple[str, str]] = field(default_factory=list)  # each after its author

    def walls_beside(self, text: Text) -> list[Rect]:
        y = text.base - text.size / 3
        return [wall for wall in self.walls if wall.top < y < wall.bottom]

    def walls_at(self, text: Text) -> list[float]:
        """Where upright lines cross its height, from left to right."""
        return sorted({round((wall.left + wall.right) / 2) for wall in self.walls_beside(text)})

    def is_walled(self, line: Line) -> bool:
        walls = self.walls_at(line)
        return len(walls) > PAIR and walls[0] < line.left + 1 and line.right - 1 < walls[-1]

    def rule_between(self, above: Line, below: Line, left: float, right: float) -> bool:
        """Whether rules between two lines run along most of this stretch."""
        rules = within(self.rules, above.base, below.base - below.size / 2)
        covered = sum(max(0, min(right, rule.right) - max(left, rule.left)) for rule in rules)
        return covered > RULED_SHARE * (right - left)

    def box(self, rect: Rect) -> Box:
        left, right = rect.left / self.width, rect.right / self.width
        if self.mirrored:
            left, right = 1 - right, 1 - left
        unit = turned(Rect(left, rect.top / self.height, right, rect.bottom / self.height), self.turns, 1, 1)
        left, top, right, bottom = (round(1000 * min(1, max(0, side))) for side in unit)
        return self.number, left, top, right, bottom


def runs(items: Iterable[T], goes_on: Callable[[list[T], T], object]) -> list[list[T]]:
    """Cuts before each item that does not go on from the run so far."""
    found: list[list[T]] = []
    for item in items:
        if found and goes_on(found[-1], item):
            found[-1].append(item)
        else:
            found.append([item])
    return found


def turned(rect: Rect, turns: int, width: float, height: float) -> Rect:
    """Where it is after a page of this size is turned clockwise."""
    for _ in range(turns % 4):
        rect, width, height = Rect(height - rect.bottom, rect.left, height - rect.top, rect.right), height, width
    return rect


def around(rects: Iterable[Rect]) -> Rect:
    lefts, tops, rights, bottoms = zip(*rects, strict=True)
    return Rect(min(lefts), min(tops), max(rights), max(bottoms))


def area(rect: Rect) -> float:
    return (rect.right - rect.left) * (rect.bottom - rect.top)


def sides(size: Size, turns: int) -> Size:
    return (size[1], size[0]) if turns % 2 else size


def within(rules: list[Rect], top: float, bottom: float) -> list[Rect]:
    """Of these level lines, which are in order from the top down."""
    return rules[bisect_left(rules, top, key=attrgetter("top")) : bisect_left(rules, bottom, key=attrgetter("top"))]


def strokes_through(word: Word, rules: list[Rect]) -> list[Rect]:
    top, bottom, underline = (word.base - rise * word.size for rise in (*STROKE_HEIGHTS, UNDERLINE_HEIGHT))
    level = within(rules, top, bottom)
    return [rule for rule in level if rule.bottom < underline and rule.left < word.right and word.left < rule.right]
