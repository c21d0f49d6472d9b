"""The table that every format is read into: its cells, any row of units under its header, and its rows as blocks."""

import functools
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from research_agent.core.outcomes import CallFailed
from research_agent.core.sources import Box
from research_agent.core.text.amounts import CURRENCY, UNIT_SYMBOL, read_amount
from research_agent.core.text.scales import scale_words, states_scale
from research_agent.core.text.words import one_line, shorten
from research_agent.documents.blocks import Block

MAX_CELLS = 2_000_000  # with the empty ones between those that are filled
MAX_CAPTION_CHARS = 300
MAX_INTRODUCTION_CHARS = 1500  # of the paragraph above a table, in which its scale is looked for
MAX_UNIT_CHARS = 40
ROWS_UNDER_UNITS = 20  # that are looked at for figures
_KINDS = re.compile(
    r"(?P<blank>(?i:[\W_]*|n[/.]?[am]\.?|nan|null|none|nil|unknown|tb[adc]|#[a-z/0]+[!?]?))"
    r"|(?P<year>(?:19|20)\d\d)"
    r"|(?P<date>\d{4}(?:[-/.年]\d\d?[-/.月]\d\d?日?|[-/年]\d\d?)(?:[ T][\d:.+Z -]+)?"
    r"|(?:19|20)\d\d\.(?:0?[1-9]|1[0-2])"  # 2023.05 is a month, and 6200.50 an amount
    r"|\d\d?[-/.]\d\d?[-/.]\d{2,4}(?: [\d: APM]+)?"
    r"|(?:\d\d?\.?[ -])?[^\W\d]{3,9}\.?[ -](?:\d\d?,? )?(?:19|20)\d\d"
    r"|(?:\d\d?\.? [^\W\d]{3,9}\.?|[^\W\d]{3,9}\.? \d\d?,) 1\d{3}"
    r"|\d\d?[ -][^\W\d]{3}[ -]\d\d|(?:19|20)\d\d[-–/]\d{2,4})"
    r"|(?P<figure>[-+(]?\d[\d.,: ]*)"  # a time or a telephone number, which has no one value
    r"|(?P<truth>(?i:true|false))"
    r"|(?P<address>\S+@\S+\.\w+|https?://\S+)"
    r"|(?P<code>(?=\S*\d)[\w./-]+)"
)
_UNITS_LABEL = re.compile(
    r"(?i)(?:units?(?: of measure(?:ment)?)?|uom|currency|einheit(?:en)?|unités?|unidad(?:es?)?|unità|eenheid|enhet"
    r"|单位|單位|単位|단위|ед\. изм\.):?"
)
_NOTHING = re.compile(r"(?i)[-–— ]*|none|n/a")
_BRACKETED = re.compile(r"\(\D.*\)|\[\D.*\]")
_UNIT_WORD = (
    r"(?i:people|persons?|heads?|headcount|employees|FTEs?|count|number|no\.|units?|pieces|pcs|items|per ?cent|index"
    r"|years?|months?|weeks?|days?|hours?|minutes?|min|seconds?|m?s|h|(?:kilo|centi|milli)?(?:met(?:er|re)|gram|lit(?:er|re))s?"
    r"|tonnes?|tons?|miles|feet|inches|acres|hectares|barrels|dollars|euros?|pounds|yen|k?m[23]|[kMh]?Pa|bar|ppm|[kmM]?[VAWJNK])"
)
_UNIT = re.compile(rf"(?:in )?(?:{CURRENCY}|{UNIT_SYMBOL}|{_UNIT_WORD})(?: ?/.+| (?:per|of) .+)?")


@dataclass(eq=False, slots=True)
class Cell:
    """One that spans stands, as the same object, in each place that it covers."""

    text: str
    is_header: bool = False  # the document marks it so
    is_bold: bool = False

    @property
    def exact(self) -> str:
        return self.text


EMPTY = Cell("")
Row = Sequence[Cell]


@functools.lru_cache(4096)
def kind(text: str) -> str:
    found = _KINDS.fullmatch(text.partition(" [note ")[0]) if len(text) < 200 else None
    name = (found and found.lastgroup) or "words"
    return "figure" if name in ("words", "code") and (amount := read_amount(text)) and amount.is_figure else name


def check_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise CallFailed("too_large", f"it has a table of more than {MAX_CELLS:,} cells")


@dataclass
class Table:
    """Cells stand by position: an empty one is "", and one that spans is repeated in each place that it covers."""

    rows: Sequence[Sequence[str]]
    header: Sequence[Sequence[str]] = ()  # none unless the reader is sure: a wrong header is worse than none
    caption: str = ""
    scale: str = ""  # as the document words it, such as "($ in millions)", if the caption and header do not
    boxes: Sequence[Box] = ()  # of each row, in a PDF
    has_labels: bool = True  # its first column may name the rows, and a scale over those is the whole table's
    exact: Sequence[Sequence[str]] = ()  # see Block; the rows themselves, unless this is given
    guessed_columns: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        """A row of units ends the header, whether or not the format's reader took it for a part of that."""
        if self.header and self.rows and is_row_of_units(units := _own(self.rows[0], self.header[-1]), self.rows[1:]):
            self.header, self.rows, self.boxes = [*self.header, as_header_row(units)], self.rows[1:], self.boxes[1:]
            self.exact = self.exact[1:]
        elif len(self.header) > 1 and len(set(self.header[-2])) == len(self.header[-1]):
            units = _own(self.header[-1], self.header[-2])
            is_clear = all(text in ("", "%") or states_scale(text) for text in units)  # as "2023 £m" is
            if not is_clear and is_row_of_units(units, self.rows):
                self.header = [*self.header[:-1], as_header_row(units)]

    def blocks(self, heading: str, group: int, *, aside: bool = False, ocr: bool = False) -> list[Block]:
        titles, columns = _titles_and_columns(self.header, self.rows if self.has_labels else ())
        said = [shorten(part, MAX_CAPTION_CHARS) for part in (self.caption, *titles, self.scale)]
        if not any(map(states_scale, said)):  # it may have been in what was cut off
            said += [scale_words(part, MAX_CAPTION_CHARS) for part in (self.caption, *titles, self.scale)]
        caption = " ".join(part for at, part in enumerate(said) if not any(part in other for other in said[:at]))
        found = []
        for row, box, exact in itertools.zip_longest(self.rows, self.boxes, self.exact):
            pairs = list(itertools.zip_longest(columns, map(one_line, row), fillvalue=""))
            if text := _row_text(pairs):
                block = Block(text, heading, "row", group, aside, caption=caption.strip(), ocr=ocr)
                block.exact = exact or (row if columns or len(row) > 1 else ())
                block.guessed_columns = self.guessed_columns
                if columns:
                    block.columns = columns if len(pairs) == len(columns) else tuple(name for name, _ in pairs)
                    block.cells = tuple(cell for _, cell in pairs)
                if box:
                    block.page, block.boxes = box[0], (box,)
                found.append(block)
        return found


def _own(row: Sequence[str], above: Sequence[str]) -> list[str]:
    """Without the names that reach down into it."""
    return ["" if text == name else text for text, name in itertools.zip_longest(row, above, fillvalue="")]


def _titles_and_columns(
    header: Sequence[Sequence[str]], body: Sequence[Sequence[str]]
) -> tuple[list[str], tuple[str, ...]]:
    """A cell across the whole top is a title, and a scale above the rows' labels is no column's name."""
    titles, rows = [], []
    for row in (list(map(one_line, row)) for row in header):
        if len(row) > 1 and len(set(row)) == 1:
            titles.append(row[0])
        elif row and states_scale(row[0]) and not all(kind(each[0]) == "figure" for each in body[:5] if each):
            titles.append(row[0])
            rows.append(["", *row[1:]])
        else:
            rows.append(row)
    columns = tuple(" ".join(dict.fromkeys(filter(None, names))) for names in itertools.zip_longest(*rows))
    return titles, columns if any(columns) else ()


def _row_text(pairs: Sequence[tuple[str, str]]) -> str:
    """Each cell follows its column's name. Words that span columns are said once, but a figure may well recur."""
    parts: list[str] = []
    for name, cell in pairs:
        part = f"{name}: {cell}" if name and name != cell else cell
        if cell and not (parts and part == parts[-1] and any(map(str.isalpha, part))):
            parts.append(part)
    return "; ".join(parts)


def is_row_of_units(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """It has a known unit over a column of figures. A row with a number, or a name of its own, is data."""
    is_labelled = bool(row and _UNITS_LABEL.fullmatch(row[0]))
    said = {at: text for at, text in enumerate(row) if not (_NOTHING.fullmatch(text) or (is_labelled and not at))}
    if any(len(text) > MAX_UNIT_CHARS or (read_amount(text) and not states_scale(text)) for text in said.values()):
        return False
    units = {at: text for at, text in said.items() if _holds_figures(at, below[:ROWS_UNDER_UNITS])}
    known = sum(bool(_UNIT.fullmatch(text)) or _is_set_as_a_unit(text) for text in units.values())
    if all(_is_set_as_a_unit(text) for at, text in said.items() if at not in units):
        return bool(known or (units and is_labelled))
    return 0 not in said and known + is_labelled > 1  # it also describes a column of words, as "yyyy-mm-dd" does


def as_header_row(units: Sequence[str]) -> list[str]:
    """Each in brackets, as a column's name would give it."""
    said = ["" if _NOTHING.fullmatch(text) or _UNITS_LABEL.fullmatch(text) else text for text in units[:1]]
    said += ["" if _NOTHING.fullmatch(text) else text for text in units[1:]]
    return [f"({text})" if text and not text.endswith((")", "]")) else text for text in said]


def _is_set_as_a_unit(text: str) -> bool:
    return bool(_BRACKETED.fullmatch(text)) or states_scale(text)


def _holds_figures(column: int, rows: Sequence[Sequence[str]]) -> bool:
    cells = [row[column] for row in rows if column < len(row) and not _NOTHING.fullmatch(row[column])]
    return 2 * sum(read_amount(cell) is not None for cell in cells) > len(cells)
