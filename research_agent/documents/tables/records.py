"""JSON and XML files, and tools' results: each record becomes a row that carries its columns' names."""

import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from research_agent.core.outcomes import CallFailed
from research_agent.core.text.words import one_line, shorten
from research_agent.documents.blocks import Block, Document
from research_agent.documents.tables.grid import tables
from research_agent.documents.tables.table import Cell, Table, kind

MAX_DEPTH = 200
NAMING_KEYS = ("name", "title", "label", "id")
# A header and its rows may stand side by side, as pandas and SQL services write them.
HEADER_KEYS, BODY_KEYS = ("columns", "header", "headers", "fields"), ("data", "rows", "values", "records", "results")
Path = tuple[str, ...]


class Records:
    """Each record becomes a row under its keys. What does not fit in a cell follows, under the path to it."""

    max_cell_chars = 200  # a longer value is prose, and is cut into sentences
    nothing = ""  # the cell of a null or an empty list

    def __init__(self) -> None:
        self.groups = itertools.count(1)

    def blocks(self, value: Any, path: Path = (), group: int = 0) -> Iterator[Block]:
        if len(path) > MAX_DEPTH:
            raise CallFailed("too_large", f"it is nested more than {MAX_DEPTH} deep")
        if isinstance(value, dict):
            yield from self._records([value], path, group)
        elif isinstance(value, list):
            yield from self.items(value, path, group)
        elif value is not None:
            yield from self.text(value if isinstance(value, str) else json.dumps(value), heading_of(path), group)

    def text(self, text: str, heading: str, group: int) -> Iterator[Block]:
        yield Block(one_line(text), heading, "item" if group else "text", group)

    def items(self, items: list[Any], path: Path, group: int) -> Iterator[Block]:
        """`group` is that of the list which this one is an item of."""
        members = next(self.groups)
        if _is_grid(items) and (rows := self.grid(self._cells(items), heading_of(path), members)):
            yield from rows
            return
        for are_records, run in itertools.groupby(items, lambda item: isinstance(item, dict)):
            if are_records:
                yield from self._records(list(run), (*path, ""), members)
            else:
                yield from (block for item in run for block in self.blocks(item, (*path, ""), members))

    def grid(self, rows: Sequence[Sequence[str]], heading: str, group: int) -> list[Block]:
        """Empty if the rows are not to be read as a table."""
        found = []
        for part in tables([list(map(Cell, row)) for row in rows], is_data_file=True):
            found += [Block(part, heading)] if isinstance(part, str) else part.blocks(heading, group)
        return found

    def fields(self, record: Mapping[str, Any]) -> Mapping[str, Any]:
        return record

    def owner(self, row: Mapping[str, str]) -> str:
        """What the values below a record are about."""
        return name_of(row)

    def cell(self, value: Any) -> str | None:
        """None if it needs rows or sentences of its own."""
        items = value if isinstance(value, list) else [] if value == {} else [value]
        if not _is_flat(items) or len(text := ", ".join(map(self._spelled, items))) > self.max_cell_chars:
            return None
        return text or self.nothing

    def _records(self, records: Sequence[Mapping[str, Any]], path: Path, group: int) -> Iterator[Block]:
        """Neighbours with the same columns are one table."""
        records = list(map(self.fields, records))
        rows = [{key: cell for key in each if (cell := self.cell(each[key])) is not None} for each in records]
        widest = max((tuple(row) for row in rows), key=len)
        headers, table = [_columns(row, widest) for row in rows], []
        for record, row, header, following in itertools.zip_longest(records, rows, headers, headers[1:]):
            table.append([row.get(key, "") for key in header])
            if header != following or len(row) < len(record):
                has_labels = any(kind(cell) == "words" for cell in table[-1][:1])
                yield from Table(table, [header], has_labels=has_labels).blocks(heading_of(path), group)
                table = []
            for key in (key for key in record if key not in row):
                yield from self._below(record, key, (*path, f"{self.owner(row)} › {key}".removeprefix(" › ")))

    def _below(self, record: Mapping[str, Any], key: str, path: Path) -> Iterator[Block]:
        value = record[key]
        for names in (record.get(name) for name in HEADER_KEYS if key in BODY_KEYS):
            if isinstance(names, list) and isinstance(value, list) and _is_grid(grid := [names, *value]):
                header, *rows = self._cells(grid)
                if all(len(row) == len(header) for row in rows):
                    return iter(Table(rows, [header]).blocks(heading_of(path), next(self.groups)))
        return self.blocks(value, path)

    def _cells(self, grid: list[list[Any]]) -> list[list[str]]:
        return [list(map(self._spelled, row)) for row in grid]

    def _spelled(self, value: Any) -> str:
        return self.nothing if value is None else one_line(value) if isinstance(value, str) else json.dumps(value)


def heading_of(path: Path) -> str:
    return " › ".join(shorten(step, 120) for step in [step for step in path if step][-3:])


def name_of(record: Mapping[str, Any]) -> str:
    return next((shorten(record[key], 40) for key in NAMING_KEYS if isinstance(record.get(key), str)), "")


def _columns(row: Mapping[str, str], widest: tuple[str, ...]) -> tuple[str, ...]:
    """A record that only lacks some of the keys has empty cells there."""
    fits = 3 * len(row) >= len(widest) and [key for key in widest if key in row] == list(row)
    return widest if fits else tuple(row)


def _is_grid(items: list[Any]) -> bool:
    return len(items) > 1 and all(isinstance(row, list) and _is_flat(row) for row in items)


def _is_flat(items: list[Any]) -> bool:
    return not any(isinstance(item, dict | list) for item in items)


def read_json(text: str) -> Document:
    """Also one value on each line. Raises JSONDecodeError."""
    decoder = json.JSONDecoder(strict=False, parse_float=str, parse_int=str, parse_constant=str)  # 1.10 stays 1.10
    try:
        return _document(decoder.decode(text))
    except json.JSONDecodeError:
        return _document([decoder.decode(line) for line in text.split("\n") if line.strip()])


def read_xml(text: str) -> Document:
    import lxml.etree  # which a tool's result does not need

    parser = lxml.etree.XMLParser(
        encoding="utf-8", recover=True, resolve_entities=False, huge_tree=True, remove_comments=True, remove_pis=True
    )
    return _document(_as_record(lxml.etree.fromstring(text.strip().encode(errors="replace"), parser)))


def _as_record(element: Any) -> Any:
    record: dict[str, Any] = {name.rpartition("}")[2]: value for name, value in element.items()}
    children = list(element.iterchildren("*"))
    if any(text and text.strip() for text in (element.text, *(child.tail for child in element))):
        text = " ".join(element.itertext())
        return record | {"text": text} if record else text
    groups: dict[str, list[Any]] = {}
    for child in children:
        groups.setdefault(child.tag.rpartition("}")[2], []).append(_as_record(child))
    return record | {name: values if len(values) > 1 else values[0] for name, values in groups.items()}


def _document(value: Any) -> Document:
    return Document(list(Records().blocks(value)), name_of(value) if isinstance(value, dict) else "")
