"""A document's tables as data: their rows, and each column typed by what its cells hold."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Literal

from research_agent.core.sources import MAX_WHOLE_LIST, Column, Outline
from research_agent.core.text.amounts import CURRENCY, Amount, decimal_mark_of, read_amount
from research_agent.core.text.dates import dates_in
from research_agent.core.text.words import one_line, shorten, unaccented
from research_agent.documents.blocks import Block
from research_agent.documents.tables.table import kind

SAMPLE_ROWS = 1000
TYPED_SHARE = 0.6  # of a column's cells
MAX_OUTLINES, FEW_TABLES, FEW_ROWS = 5, 3, 3
FEW_VALUES, WIDE = 8, 25  # a column with so few values has all of them shown, unless its table has so many columns
AS_WRITTEN = " (text)"  # ends the name of the column that keeps the words of a typed one
NOTHING = " -–—"
_PLAIN = re.compile(r"-?\d{1,15}")
_ONE_NUMBER = re.compile(r"\D*([1-9][0-9.,]{0,20})\D*")
_ONES = str.maketrans("023456789", "1" * 9)
_CODE = re.compile(r"0\d+|\+?\d{16,}")  # as a number it would lose digits
_REMARK = re.compile(r"(?<=\S)(?: \([^()]*\)| ?\[[^][]*\]){1,4}$")
_NO_MONEY = re.compile(rf"(?:{CURRENCY}) ?-|- ?(?:{CURRENCY})")  # as a spreadsheet's accounting format writes 0
_ISO = re.compile(r"\d{4}-(?:0[1-9]|1[0-2])-[0-3]\d(?:[ T][\d:.+Z -]+)?")


@dataclass
class Typed:
    """How one column's cells are read."""

    name: str
    type: Literal["text", "number", "date"] = "text"
    unit: str = ""  # of its numbers; one in another unit is not read, since it could not be added to them
    decimal_mark: str = "."
    is_day_first: bool = True

    def value(self, cell: str) -> str | float | None:
        """None if it is not of the column's type."""
        if self.type != "number":
            return cell or None if self.type == "text" else _date(cell, self.is_day_first)
        if _PLAIN.fullmatch(cell):
            return int(cell)
        if found := _ONE_NUMBER.fullmatch(cell):  # a million cells have a few shapes, and each is read once
            step = _last_digit(cell.translate(_ONES), self.unit, self.decimal_mark)
            return float(step * int(found[1].replace(",", "").replace(".", ""))) if step else None
        number = 0 if _NO_MONEY.fullmatch(cell) else _number(cell, self.unit, self.decimal_mark)
        return None if number is None else float(number)

    def drops_words(self, cell: str) -> bool:
        has_remark = bool(_REMARK.search(cell)) and not read_amount(cell)
        return bool(cell.strip(NOTHING)) and (has_remark or self.value(cell) is None)


@dataclass
class Grid:
    caption: str
    names: dict[str, int] = field(default_factory=dict)  # each column's place
    head: list[Sequence[str]] = field(default_factory=list)
    rest: Callable[[], Iterable[Sequence[str]]] | None = None

    def add(self, names: tuple[str, ...], cells: Sequence[str]) -> None:
        """Records need not all have the same keys."""
        places = [self.names.setdefault(name, len(self.names)) for name in _distinct(names, len(cells))]
        row = [""] * len(self.names)
        for place, cell in zip(places, cells, strict=False):
            row[place] = one_line(cell)
        self.head.append(row)

    def rows(self) -> Iterator[Sequence[str]]:
        """Without the header, where it is repeated."""
        header = list(self.names)
        for row in itertools.chain(self.head, self.rest() if self.rest else ()):
            if row != header:
                yield row if len(row) == len(header) else [*row, *[""] * (len(header) - len(row))]

    @cached_property
    def sampled(self) -> tuple[int, list[Sequence[str]]]:
        """The number of its rows, and by column the cells of some that are spread evenly over it."""
        kept, step, count = list[Sequence[str]](), 1, 0
        for count, row in enumerate(self.rows(), 1):
            if (count - 1) % step == 0:
                kept.append(row)
                if len(kept) == 2 * SAMPLE_ROWS:
                    kept, step = kept[::2], 2 * step
        return count, [[row[at] for row in kept] for at in range(len(self.names))]

    @cached_property
    def columns(self) -> list[Typed]:
        cells = self.sampled[1]
        mark = decimal_mark_of(amount for own in cells for cell in own[:100] if (amount := _amount(cell)))
        return [_typed(name, own, mark) for name, own in zip(self.names, cells, strict=True)]

    @cached_property
    def worded(self) -> dict[int, list[str]]:
        """By place, the typed columns of which some cells say more than their values, with those cells."""
        pairs = enumerate(zip(self.columns, self.sampled[1], strict=True))
        found = {at: list(filter(each.drops_words, own)) for at, (each, own) in pairs if each.type != "text"}
        return {at: own for at, own in found.items() if own and self.columns[at].name + AS_WRITTEN not in self.names}

    def outline(self, number: int) -> Outline:
        is_wide, columns = len(self.names) > WIDE, []
        for at, (each, cells) in enumerate(zip(self.columns, self.sampled[1], strict=True)):
            read = ((cell, each.value(cell)) for cell in cells if cell.strip(NOTHING))
            values = [cell if each.type == "number" else str(value) for cell, value in read if value is not None]
            is_few = each.type == "text" and len(set(values)) <= FEW_VALUES and len("".join(set(values))) < 150
            most = 1 if is_wide else FEW_VALUES if is_few else 2
            columns.append(Column(name=each.name, type=each.type, values=_commonest(values, most)))
            if at in self.worded:
                columns.append(Column(name=each.name + AS_WRITTEN, values=_commonest(self.worded[at], most)))
        caption = shorten(self.caption, 80)
        return Outline(name=f"t{number}", caption=caption, rows=self.sampled[0], columns=tuple(columns))


def plain(cell: str) -> str:
    """Two cells that are the same in this are one value, spelled in two ways."""
    return unaccented(re.sub(r"(?:[.,*†‡ ]|\[[^][]*\]){1,9}$", "", cell))


def grids(blocks: Sequence[Block]) -> list[Grid]:
    """In order. A table that goes on under the same header on the next page is one."""
    found: dict[tuple[int, bool], Grid] = {}
    last: tuple[Block, Grid] | None = None
    for block in (block for block in blocks if block.exact and block.group):
        names = block.columns or block.guessed_columns
        if (key := (block.group, bool(names))) not in found:
            goes_on = last and last[0].page and names and _goes_on(last[0], block)
            found[key] = last[1] if last and goes_on else Grid(block.caption if block.columns else "")
            found[key].caption = found[key].caption or block.heading
        found[key].add(names, block.exact)
        found[key].rest, last = block.rest, (block, found[key])
    return list({id(grid): grid for grid in found.values() if len(grid.head) * len(grid.names) > 1}.values())


def outlines(blocks: Sequence[Block], is_own: bool) -> tuple[Outline, ...]:
    """Of the longest tables. In a user's `own` file that has few, a short one may be what a question is about."""
    numbered = list(enumerate(grids(blocks), 1))
    fewest = FEW_ROWS if is_own and len(numbered) <= FEW_TABLES else MAX_WHOLE_LIST
    longest = sorted(numbered, key=lambda pair: -len(pair[1].head))[:MAX_OUTLINES]
    return tuple(grid.outline(at) for at, grid in sorted(longest, key=lambda pair: pair[0]) if len(grid.head) > fewest)


def _goes_on(last: Block, block: Block) -> bool:
    is_alike = (last.columns, last.heading) == (block.columns, block.heading) and block.caption in ("", last.caption)
    return is_alike and block.page == (last.page or 0) + 1


@lru_cache(64)
def _distinct(names: tuple[str, ...], width: int) -> list[str]:
    """A name that recurs, as "Votes" after each party's, takes the one before it."""
    counts, found = Counter(name.lower() for name in names), dict[str, str]()
    for at, name in enumerate([*names, *[""] * (width - len(names))]):
        if name and at and counts[name.lower()] > 1 and counts[names[at - 1].lower()] == 1:
            name = f"{names[at - 1]} {name}"
        name = shorten(name, 100) or f"c{at + 1}"
        while name.lower() in found:
            name = f"{name} {at + 1}"
        found[name.lower()] = name
    return list(found.values())


def _typed(name: str, cells: Sequence[str], table_mark: str | None) -> Typed:
    cells = [cell for cell in cells if kind(cell) != "blank"]
    amounts = [amount for cell in cells if (amount := _amount(cell))]
    units = Counter(filter(None, map(_unit, amounts)))
    unit = max(units, key=units.__getitem__, default="")
    is_usual = 2 * units[unit] > len(amounts) or (len(units) == 1 and all(each.is_figure for each in amounts))
    decimal_mark = decimal_mark_of(amounts) or table_mark or _likely_mark(amounts)
    column = Typed(name, "number", unit if is_usual else "", decimal_mark)
    if sum(kind(cell) == "date" for cell in cells) > len(amounts):
        # 03/04/2020 is read as the column's other dates must be. If none of them tells, the column stays text.
        pairs = [found.groups() for cell in cells if (found := re.match(r"(\d\d?)([-/.]) ?(\d\d?)\2", cell))]
        telling = [(day, mark) for day, mark, month in pairs if int(day) > 12 or int(month) > 12 or mark == "."]
        orders = {int(day) > 12 or mark == "." for day, mark in telling}
        column = Typed(name, "date", is_day_first=all(orders)) if len(orders) == 1 or not pairs else Typed(name)
    elif any(map(_CODE.fullmatch, cells)):
        return Typed(name)
    return column if sum(column.value(cell) is not None for cell in cells) > TYPED_SHARE * len(cells) else Typed(name)


def _likely_mark(amounts: Sequence[Amount]) -> str:
    """Beside 950, 1.200 is whole: a column of decimals would have 1.2 or 950.000."""
    shapes = (r"\d{3}", r"\d+\.\d\d0")
    return "," if all(any(re.fullmatch(shape, each.digits) for each in amounts) for shape in shapes) else "."


def _number(cell: str, unit: str, decimal_mark: str) -> Decimal | None:
    amount = _amount(cell)
    return amount.value(decimal_mark) if amount and not amount.bound and _unit(amount) in ("", unit) else None


@lru_cache(1024)
def _last_digit(ones: str, unit: str, decimal_mark: str) -> Decimal | None:
    """What it is worth: a cent in $1,111.11."""
    number = _number(ones, unit, decimal_mark)
    return number and number / int("1" * ones.count("1"))


def _amount(cell: str) -> Amount | None:
    """Also before a remark, as in "50 km/h (31 mph)"."""
    return read_amount(cell) or read_amount(_REMARK.sub("", cell))


def _unit(amount: Amount) -> str:
    word = "" if amount.unit in ("st", "nd", "rd", "th") else amount.unit
    return f"{amount.currency} {word.removesuffix('s') if len(word) > 3 else word}".strip()


@lru_cache(2**14)
def _date(cell: str, is_day_first: bool) -> str | None:
    text = _REMARK.sub("", cell)
    if _ISO.fullmatch(text):
        return text.replace("T", " ")
    if not (readings := dates_in(text) if kind(text) == "date" else ()):
        return None
    first = int(re.findall(r"\d+", text)[0])
    return min(readings, key=lambda each: (each.day if is_day_first else each.month) != first).isoformat()


def _commonest(values: Iterable[str], most: int) -> tuple[str, ...]:
    return tuple(shorten(value, 40) for value, _ in Counter(values).most_common(most))
