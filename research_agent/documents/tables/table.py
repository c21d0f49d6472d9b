"""The table that every format is read into, and the rows that it gives as blocks."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from research_agent.core.sources import Box
from research_agent.core.text.amounts import scale_words, states_scale
from research_agent.core.text.words import one_line, shorten
from research_agent.documents.blocks import Block
from research_agent.documents.tables.headers import kind
from research_agent.documents.tables.units import as_header_row, is_row_of_units

MAX_CAPTION_CHARS = 300
MAX_INTRODUCTION_CHARS = 1500  # of the paragraph above a table, in which its scale is looked for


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
