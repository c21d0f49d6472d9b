"""Finds a table's accepted answers."""

import ast
import contextlib
import json
import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from research_agent.batch.input.table import Table, cell_text, folded
from research_agent.core.errors import SetupError
from research_agent.core.text.words import one_line, shorten

USUAL_NAMES = re.compile(
    r"(?:(?:gold|golden|correct|accepted|expected|reference|final|true) ?)?answer|gold|ground ?truth"
    r"|(?:标准|参考|正确)?答案|antwort(?:en)?|respuesta|réponse|resposta|risposta|antwoord|ответ|回答|정답"
)
LESSER_NAMES = re.compile("reference|expected|target|solution|ideal|a")  # only where no usual name stands


def answer_columns(table: Table, wanted: Sequence[str]) -> list[str]:
    """Those that are `wanted`; else the one with a usual name, or its numbered family. Raises SetupError."""
    columns = [table.column(name) for name in wanted] or _found(table)
    if all(accepted_answers(cells, columns) is None for cells in table.records):
        raise SetupError(f"Its column {columns[0]!r} holds no answers. Fill it, or name another with --answer-column.")
    return columns


def _found(table: Table) -> list[str]:
    stems = {name: re.sub(r"(?:s|\(s\))? ?\d*$", "", folded(name)) for name in table.names}
    usual, lesser = ([name for name in stems if names.fullmatch(stems[name])] for names in (USUAL_NAMES, LESSER_NAMES))
    found = usual or lesser
    if len({stems[name] for name in found}) != 1:
        cause = f"{' and '.join(map(repr, found))} could each hold" if found else "No column is named as holding"
        raise SetupError(
            f"{cause} the answers. {table.listing} Name one with --answer-column, or use `batch`, which needs none."
        )
    # An unquoted 1,000 would be read as the answer 1.
    if (after := table.names.index(found[-1]) + 1) < len(table.names) and not table.header[after]:
        for cells in table.records:
            if rest := one_line(cell_text(cells.get(table.names[after]))):
                raise SetupError(
                    f"The answer {shorten(cell_text(cells[found[-1]]), 40)!r} is followed by {shorten(rest, 40)!r} in "
                    f'a column with no name. Put "quotes" around an answer that holds {table.separator!r}, '
                    "or name that column."
                )
    return found


def accepted_answers(cells: Mapping[str, Any], columns: Sequence[str]) -> list[str] | None:
    """Empty if the question is unanswerable, and None if the cells are blank."""
    values = [_unpacked(cells.get(name)) for name in columns]
    answers = list(dict.fromkeys(text for value in values for text in _texts(value)))
    return answers if answers or [] in values else None


def _unpacked(cell: Any) -> Any:
    """A table holds a list as JSON's or Python's text, and SQuAD has its list under "text"."""
    if isinstance(cell, str) and re.match(r"""\s*(\[|\{\s*["'])""", cell):
        for read in (json.loads, ast.literal_eval):
            with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                with warnings.catch_warnings(action="ignore"):
                    value = read(cell.strip())
                return _unpacked(value) if isinstance(value, list | dict) else cell
    return cell.get("text", [cell.get("value"), cell.get("aliases")]) if isinstance(cell, dict) else cell


def _texts(value: Any) -> list[str]:
    if isinstance(value, list | dict):
        items = value if isinstance(value, list) else [_unpacked(value)]
        return [text for item in items for text in _texts(item)]
    text = one_line(cell_text(value))
    return [text, *{"true": ["yes"], "false": ["no"]}.get(text.lower(), [])] if text else []
