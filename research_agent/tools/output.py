"""Makes citable evidence of whatever a tool returned. Unlike a page, it is taken literally."""

import contextlib
import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic_core import to_jsonable_python

from research_agent.core.outcomes import CallFailed, Success
from research_agent.core.sources import Sentence, Source
from research_agent.core.text.claim_text import Rows, parts
from research_agent.core.text.words import one_line, shorten
from research_agent.documents.blocks import Block, sentences
from research_agent.documents.tables.delimited import all_rows, sniff
from research_agent.documents.tables.grid import contrast, find_header
from research_agent.documents.tables.records import Path, Records, heading_of
from research_agent.documents.tables.table import Cell, Table, is_row_of_units

MAX_RESULT_CHARS, MAX_ITEMS, MAX_DEPTH = 2_000_000, 50_000, 30
MAX_LINE_CHARS = 300  # a longer line or value is prose, and is cut into sentences
OWNER_CHARS = 80


def as_evidence(name: str, args: Mapping[str, Any], value: Any, has_side_effects: bool = False) -> Success:
    """Raises CallFailed."""
    found, size = list[Sentence](), 0
    for sentence in (each for block in _Result().blocks(_plain(value, 0)) for each in _sentences(block)):
        found.append(sentence)
        if (size := size + len(sentence.text)) > MAX_RESULT_CHARS:
            raise _too_large()
    if not found and not has_side_effects:
        raise CallFailed("no_results", f"{name} returned nothing")
    source = Source(
        origin=f"tool:{name}",
        title=name,
        args=shorten(json.dumps(args, ensure_ascii=False), 400) if args else "",
        sentences=tuple(found) or (Sentence(text=f"{name} was carried out, and returned nothing."),),
    )
    return Success(sources=(source,))


def _too_large() -> CallFailed:
    return CallFailed("too_large", f"it returned over {MAX_RESULT_CHARS:,} characters or {MAX_ITEMS:,} items")


def _plain(value: Any, depth: int) -> Any:
    """As JSON has it."""
    value = value.decode(errors="replace") if isinstance(value, bytes) else value
    if depth > MAX_DEPTH or (isinstance(value, str) and len(value) > MAX_RESULT_CHARS):
        raise _too_large()
    if isinstance(value, str) and depth < 2 and value.lstrip().startswith(("{", "[")):
        with contextlib.suppress(ValueError):
            return _plain(json.loads(value, parse_float=str), depth + 2)
    if value is None or isinstance(value, str | int | float):
        return to_jsonable_python(value)
    if hasattr(value, "_asdict"):
        value = value._asdict()
    elif hasattr(value, "columns") and hasattr(value, "to_dict"):  # a data frame
        value = value.to_dict("records")
    elif hasattr(value, "tolist") and not hasattr(value, "keys"):
        return _plain(value.tolist(), depth + 1)
    if hasattr(value, "keys"):
        return {str(key): _plain(value[key], depth + 2) for key in value.keys()}  # noqa: SIM118 (a database's row)
    if isinstance(value, list | tuple | set | frozenset | Iterator):
        if len(items := list(itertools.islice(value, MAX_ITEMS + 1))) > MAX_ITEMS:
            raise _too_large()
        return [_plain(item, depth + 1) for item in items]
    return _plain(to_jsonable_python(value, fallback=_described), depth + 1)


def _described(value: Any) -> Any:
    has_own_text = any("__str__" in vars(kind) for kind in type(value).__mro__[:-1]) or not hasattr(value, "__dict__")
    return str(value) if has_own_text else {key: each for key, each in vars(value).items() if not key.startswith("_")}


class _Result(Records):
    """Each line stays as it is, a null is said, and nothing is a table unless it surely has a header."""

    max_cell_chars = MAX_LINE_CHARS
    nothing = "none"

    def text(self, text: str, heading: str, group: int) -> Iterator[Block]:
        for is_markdown, run in itertools.groupby(text.splitlines(), lambda line: line.lstrip().startswith("|")):
            lines = [line for line in run if line.strip()]
            if table := self._table_in(lines, is_markdown, heading):
                yield from table
            else:
                yield from (Block(one_line(line), heading, "item" if group else "text", group) for line in lines)

    def items(self, items: list[Any], path: Path, group: int) -> Iterator[Block]:
        if group and items and (row := self.cell(items)):
            return iter([Block(row, heading_of(path), "row", group)])
        return super().items(items, path, group)

    def grid(self, rows: Sequence[Sequence[str]], heading: str, group: int) -> list[Block]:
        """A first row such as "Ann, Oslo, pending" is data, though one of its cells is unlike those below."""
        if len(set(map(len, rows))) != 1:
            return []
        cells = [list(map(Cell, row)) for row in rows]
        depth, certainty = find_header(cells, is_data_file=False)
        if certainty != "yes":
            return []
        table = Table(rows[depth:], rows[:depth])
        is_sure = len(table.header) > 1 and is_row_of_units(table.header[-1], table.rows)
        return table.blocks(heading, group) if is_sure or contrast(cells[depth - 1], cells[depth:])[0] > 1 else []

    def fields(self, record: Mapping[str, Any]) -> Mapping[str, Any]:
        """A small record inside another joins its row, so that a figure stays with what it is about."""
        is_index = len(record) > 1 and all(isinstance(inner, dict) for inner in record.values())
        found: dict[str, Any] = {}
        for key, inner in record.items():
            is_small = isinstance(inner, dict) and inner and not is_index and len(json.dumps(inner)) <= MAX_LINE_CHARS
            joined = {f"{key}.{name}": each for name, each in self.fields(inner).items()} if is_small else {}
            found |= joined if joined and joined.keys().isdisjoint(record) else {key: inner}
        return found

    def owner(self, row: Mapping[str, str]) -> str:
        return shorten("; ".join(f"{key}: {cell}" for key, cell in row.items()), OWNER_CHARS)

    def _table_in(self, lines: list[str], is_markdown: bool, heading: str) -> list[Block]:
        if len(lines) < 2:
            return []
        if not is_markdown:
            rows = [list(map(one_line, row)) for row in all_rows(lines, sniff(lines))]
            return self.grid(rows, heading, next(self.groups))
        match parts("\n".join(lines)):
            case [Rows(header, body)]:
                return Table(body, [header]).blocks(heading, next(self.groups))
        return []


def _sentences(block: Block) -> Sequence[Sentence]:
    """A short line is not cut, even if it looks like two sentences or has no word."""
    if len(block.text) > MAX_LINE_CHARS or block.columns:
        return sentences([block])
    return [Sentence(block.text, block.heading, block.kind, block.group)] if block.text else []
