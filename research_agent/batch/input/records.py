"""JSON, JSONL or a program's own records as a table."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from research_agent.batch.input.table import (
    LIST_COLUMN,
    IsHeader,
    Table,
    check_gaps,
    folded,
    from_grid,
    is_blank,
    plain,
)
from research_agent.core.errors import SetupError

_BETWEEN = re.compile(r"[\s,]*")


def read_json(text: str, is_header: IsHeader) -> Table:
    """One value or several, however they are laid out in lines."""
    decoder = json.JSONDecoder(strict=False, parse_constant=_finite, parse_float=_finite)
    values, at = list[Any](), 0
    while (gap := _BETWEEN.match(text, at)) and (at := gap.end()) < len(text):
        try:
            value, at = decoder.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            # A value that is cut short is found out only on the line after it.
            start, stop = (text.count("\n", 0, place) + 1 for place in (at, getattr(error, "pos", at)))
            raise SetupError(
                f"At line {start if values else stop}, it is not valid JSON ({getattr(error, 'msg', 'too large')}). "
                'Each row is one object, such as {"question": "..."}.'
            ) from None
        values.append(value)
    return from_records(_unwrapped(values[0], is_header) if len(values) == 1 else values, is_header)


def from_records(rows: Iterable[Any], is_header: IsHeader) -> Table:
    rows = [row for row in rows if row is not None]
    if rows and all(isinstance(row, list | tuple) for row in rows):
        return from_grid([list(map(plain, row)) for row in rows if not is_blank(row)], is_header)
    names: dict[str, str] = {}  # each column's first spelling

    def named(row: Mapping[Any, Any]) -> dict[str, Any]:
        cells: dict[str, Any] = {}
        for label, cell in row.items():
            key = plain(str(label))
            name = names.setdefault(folded(key), key)
            cells[key if name in cells else name] = _finite(cell) if isinstance(cell, float) else plain(cell)
        return cells

    records = [named(row if isinstance(row, Mapping) else {LIST_COLUMN: row}) for row in rows]
    columns = list(dict.fromkeys(name for record in records for name in record))
    check_gaps(records, len(columns))
    return Table(columns, columns, [record for record in records if not is_blank([*record.values()])])


def _unwrapped(value: Any, is_header: IsHeader) -> list[Any]:
    """The rows of a whole file: a list, a list under a key, or what pandas writes."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return [value["columns"], *value["data"]]
    wanted = [cell for key, cell in value.items() if is_header([folded(key)])]
    if any(isinstance(cell, str) for cell in wanted):
        return [value]
    if len(wanted) == 1 and isinstance(rows := wanted[0], list):
        are_columns = all(isinstance(cell, list) and len(cell) == len(rows) for cell in value.values())
        if not are_columns or any(isinstance(row, dict) for row in rows):
            return rows
    if value and all(isinstance(cell, dict) for cell in value.values()):
        if not is_header([folded(key) for key in value]):
            return list(value.values())
        labels = dict.fromkeys(label for column in value.values() for label in column)
        check_gaps(list(value.values()), len(labels))
        return [{name: column.get(label) for name, column in value.items()} for label in labels]
    lists = {name: cell for name, cell in value.items() if isinstance(cell, list)}
    if len(nested := [cell for cell in lists.values() if cell and isinstance(cell[0], dict)]) == 1:
        return nested[0]
    if len({len(cell) for cell in lists.values()}) == 1:
        return [dict(zip(lists, cells, strict=True)) for cells in zip(*lists.values(), strict=True)]
    return [value]


def _finite(written: str | float) -> float | None:
    """NaN, which Python programs write for an empty cell, could not be written back as JSON."""
    return number if math.isfinite(number := float(written)) else None
