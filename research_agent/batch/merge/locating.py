"""Finds the batch's header, columns and rows in a table that the user has rearranged."""

import functools
import itertools
import re
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from research_agent.batch.input.table import HEADER_REACH, Grid, cell_text, composed, folded, is_blank, with_repeats
from research_agent.batch.merge.spelling import Spelling
from research_agent.batch.result_cells import OWN_COLUMNS, PREFIX, Layout
from research_agent.core.errors import SetupError
from research_agent.core.text.words import one_line

MAX_LOOKALIKES = 50
STAMP = re.compile(r"k([0-9a-f]{20})-[0-9a-f]{8}")  # the letter keeps a spreadsheet from taking it for a number

Cells = Mapping[int, Any]  # by their places in the layout; a column that the table lacks is absent
_ID_NAME = re.compile(r"(?:.* )?(?:id|order|po|invoice|ref|reference|code|sku)(?: no\.?| number)?")
_DEAL_NAME = re.compile(r"(?:purchase )?(?:order|po|invoice)(?: id| no\.?| number)?")
_SERIAL = re.compile(r"[^\W\d]*[-/.]?\d{3,}")  # a shorter one may only count the rows
_CODE = re.compile(r"[^\W\d]+[-/.]?\d[\w/.-]*")


def column_ids(header: Iterable[Any], spell: Callable[[str], str] = one_line) -> list[str]:
    """Names may be blank or repeated."""
    names = (spell(cell_text(cell).removeprefix("'")) for cell in header)
    return [f"{name}\n{repeat}" if repeat else name for name, repeat in with_repeats(names)]


def find_header(grid: Grid, layout: Layout) -> tuple[int, int] | None:
    """How many of the batch's columns it names, and its place."""
    added, every = (set(map(folded, names)) for names in (layout.header[layout.inputs :], layout.header))
    rows = ({folded(cell_text(cell)) for cell in row} for row in grid[:HEADER_REACH])
    found = [(len(names & every), top) for top, names in enumerate(rows) if names & added and len(names & every) > 1]
    return max(found, key=lambda each: each[0], default=None)


def find_columns(header: Sequence[Any], layout: Layout) -> dict[int, int]:
    """The place in the table of each column of the layout that it has."""
    places: dict[int, int] = {}
    for spell in (one_line, folded):
        ours = [at for at in range(len(layout.header)) if at not in places]
        theirs = [across for across in range(len(header)) if across not in places.values()]
        free = dict(zip(column_ids((header[across] for across in theirs), spell), theirs, strict=True))
        wanted = zip(ours, column_ids((layout.header[at] for at in ours), spell), strict=True)
        places |= {at: free[id_] for at, id_ in wanted if id_ in free}
    names = [one_line(cell_text(cell)) for cell in header]
    taken = {names[across] for across in places.values()} - {""}
    if copied := [name for across, name in enumerate(names) if name in taken and across not in places.values()]:
        raise SetupError(f"It has more than one column {copied[0]!r}. Rename the one that is not to be updated.")
    return places


def placed_rows(grid: Grid, top: int, places: Mapping[int, int]) -> dict[int, Cells]:
    """Those under the header that are not blank, by their places in the sheet."""
    rows = ((down, row) for down, row in enumerate(grid) if down > top and not is_blank(row))
    return {down: {at: row[across] if across < len(row) else "" for at, across in places.items()} for down, row in rows}


@functools.lru_cache(16)
def earlier_ids(earlier: tuple[str, ...], ids: tuple[str, ...], inputs: int) -> list[str | None]:
    """What each of today's columns was called. One of the batch's makes way when the input takes its name."""

    def bare(names: Sequence[str]) -> list[str]:
        return [re.sub(f"^(?:{PREFIX})+", "", name) for name in names]

    names = bare(earlier)
    start = max((at for at in range(len(names)) if names[at : at + len(OWN_COLUMNS)] == list(OWN_COLUMNS)), default=0)
    own = dict(zip(column_ids(names[start:]), earlier[start:], strict=True))
    given = [id_ if id_ in earlier[:start] else None for id_ in ids[:inputs]]
    return [*given, *map(own.get, column_ids(bare(ids[inputs:])))]


def stamp_of(row: Cells, layout: Layout) -> re.Match[str] | None:
    return STAMP.fullmatch(cell_text(row.get(layout.stamp)).strip())


def find_rows(
    theirs: Mapping[int, Cells], ours: Mapping[str, Sequence[Any]], layout: Layout, spelling: Spelling
) -> dict[int, str]:
    """The key of each row of the table that still has the cells of a row of the input.

    A stamp is not trusted over the row's own cells, since a sort may have left its column out.
    """
    inputs = [at for at in next(iter(theirs.values()), ()) if at < layout.inputs]
    stamped = {down: found[1] for down, row in theirs.items() if (found := stamp_of(row, layout)) and found[1] in ours}

    def agrees(row: Cells, key: str) -> bool:
        return all(spelling.same(ours[key][at], row[at]) for at in inputs)

    def texts(row: Any) -> tuple[str, ...]:
        return tuple(composed(cell_text(row[at])) for at in inputs)

    def words(row: Any) -> tuple[str, ...]:
        return tuple("" if re.search(r"\d", text) else text.removeprefix("'") for text in texts(row))

    keys = {down: key for down, key in stamped.items() if agrees(theirs[down], key)}

    def pair(ours_by: Callable[[str], Hashable], theirs_by: Callable[[int], Hashable], checks: bool = False) -> None:
        taken, free = set(keys.values()), dict[Hashable, deque[str]]()
        left = [down for down in theirs if down not in keys]
        for key in ours if left else ():
            if key not in taken and (sign := ours_by(key)):
                free.setdefault(sign, deque()).append(key)
        for down in left:
            alike = free.get(theirs_by(down), deque())
            for key in itertools.islice(alike, MAX_LOOKALIKES):
                if not checks or agrees(theirs[down], key):
                    keys[down] = key
                    alike.remove(key)
                    break

    def run_of(key: str) -> Hashable:
        return str(ours[key][layout.run_id])

    pair(run_of, lambda down: theirs[down].get(layout.run_id), checks=True)
    pair(lambda key: texts(ours[key]), lambda down: texts(theirs[down]))
    pair(lambda key: words(ours[key]), lambda down: words(theirs[down]), checks=True)
    return keys


def paired(
    before: Mapping[int, Sequence[str]], now: Mapping[str, Sequence[str]], names: Sequence[str]
) -> Iterator[tuple[int, str]]:
    """Tells apart rows that share a question, as two orders from one firm do. Their keys only count them.

    The rows of the table and of the input are the texts of their input cells. One that is in doubt gets no partner.
    An id decides. Without one, an edit looks just like a new row, so every cell that told them apart must agree.
    """
    rows = list(before.values() if len(before) > 1 else now.values())
    telling = [at for at in range(len(names)) if len({row[at] for row in rows}) == len(rows)]
    ids = [at for at in telling if _ID_NAME.fullmatch(folded(names[at]))]
    ids = ids or [at for at in telling if all(_CODE.fullmatch(row[at]) for row in rows)]
    # A postcode or a stage "S1" also passes for an id. The row's own number stands before it, under any name.
    ids += [at for at in telling if at < max(ids, default=0) and all(_SERIAL.fullmatch(row[at]) for row in rows)]

    def sign(row: Sequence[str]) -> tuple[str, ...]:
        return tuple(row[at] for at in ids or telling or range(len(names)))

    keys = {sign(row): key for key, row in now.items()}
    counts = Counter(map(sign, (*before.values(), *now.values())))
    return ((down, keys[own]) for down, row in before.items() if (own := sign(row)) in keys and counts[own] == 2)


def is_replaced(before: Sequence[str], now: Sequence[str], names: Sequence[str]) -> bool:
    """A question's only row is another one if it has another order's number. A mere id may have been renumbered."""
    changed = ((name, old) for name, old, new in zip(names, before, now, strict=True) if old != new)
    return any(
        _DEAL_NAME.fullmatch(folded(name)) and (_SERIAL.fullmatch(old) or _CODE.fullmatch(old)) for name, old in changed
    )
