"""Tells apart rows that share a question, as two orders from one firm do. Their keys only count them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from research_agent.batch.input.table import folded

_ID_NAME = re.compile(r"(?:.* )?(?:id|order|po|invoice|ref|reference|code|sku)(?: no\.?| number)?")
_DEAL_NAME = re.compile(r"(?:purchase )?(?:order|po|invoice)(?: id| no\.?| number)?")
_SERIAL = re.compile(r"[^\W\d]*[-/.]?\d{3,}")  # a shorter one may only count the rows
_CODE = re.compile(r"[^\W\d]+[-/.]?\d[\w/.-]*")


def paired(
    before: Mapping[int, Sequence[str]], now: Mapping[str, Sequence[str]], names: Sequence[str]
) -> Iterator[tuple[int, str]]:
    """Rows of the table and of the input, by the texts of their input cells. One that is in doubt gets no partner.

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
