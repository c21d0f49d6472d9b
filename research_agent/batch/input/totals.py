"""Finds the rows of a table that add up the others. "Total" is also a firm, so the word alone is not enough."""

import math
import re
from typing import Any

from research_agent.batch.input.table import Shown, Table, cell_text
from research_agent.core.text.amounts import read_amount

IS_TOTAL = "It is a total of other rows."
_WORDS = "totals?|totale|totaal|totaux|sum|summe|gesamt|suma|soma|合计|合計|합계"
_SURE_WORDS = "grand total|sub-?total|sum total|gesamtsumme|zwischensumme|total général|итого|всего|总计|總計|小计|小計"
_LABEL = re.compile(rf"(?i)(?P<sure>(?:{_SURE_WORDS}) ?[:：]?|(?:{_WORDS}) ?[:：])|{_WORDS}")


def total_rows(table: Table) -> list[int]:
    return [at for at, record in enumerate(table.records) if at > 1 and _is_total(record, table.records, at)]


def _is_total(record: dict[str, Any], records: list[dict[str, Any]], at: int) -> bool:
    texts = (cell.strip() for cell in record.values() if isinstance(cell, str))
    if not (label := _LABEL.fullmatch(next(filter(None, texts), ""))):
        return False
    filled = [name for name, cell in record.items() if cell_text(cell).strip(" -–—")]
    figures = [name for name in filled if _figure(record[name]) is not None]
    if len(filled) - len(figures) > 1:
        return False
    if label["sure"] or at < len(records) - 1:
        return bool(label["sure"])
    above = records[:at]
    lacks_a_cell = any(
        all(cell_text(other.get(name)).strip() for other in above) for name in records[0] if name not in filled
    )
    return lacks_a_cell or any(
        math.isclose(total, sum(_figure(other.get(name), mark) or 0 for other in above), rel_tol=1e-4)
        for name in figures
        for mark in ".,"
        if (total := _figure(record[name], mark))
    )


def _figure(cell: Any, decimal_mark: str = ".") -> float | None:
    value = cell.value if isinstance(cell, Shown) else cell
    if isinstance(value, int | float):
        return value
    amount = read_amount(value) if isinstance(value, str) else None
    return float(amount.value(decimal_mark)) if amount and amount.is_figure else None
