"""JSON and XML: each record becomes a row that carries its keys, under the path that leads to it."""

import itertools
import json
from collections.abc import Iterator, Mapping
from typing import Any

import lxml.etree

from research_agent.core.outcomes import CallFailed
from research_agent.core.text.words import one_line, shorten
from research_agent.documents.blocks import Block, Document
from research_agent.documents.tables.grid import tables
from research_agent.documents.tables.headers import Cell

MAX_DEPTH = 200
MAX_CELL_CHARS = 200  # a longer value is prose, and is cut into sentences
NAMING_KEYS = ("name", "title", "label", "id")


def read_json(text: str) -> Document:
    """Also one value on each line. Raises JSONDecodeError."""
    decoder = json.JSONDecoder(strict=False, parse_float=str, parse_int=str, parse_constant=str)  # 1.10 stays 1.10
    try:
        return _document(decoder.decode(text))
    except json.JSONDecodeError:
        return _document([decoder.decode(line) for line in text.split("\n") if line.strip()])


def read_xml(text: str) -> Document:
    parser = lxml.etree.XMLParser(
        encoding="utf-8", recover=True, resolve_entities=False, huge_tree=True, remove_comments=True, remove_pis=True
    )
    return _document(_as_record(lxml.etree.fromstring(text.strip().encode(errors="replace"), parser)))


def _as_record(element: Any) -> Any:
    record: dict[str, Any] = {lxml.etree.QName(name).localname: value for name, value in element.items()}
    children = list(element.iterchildren("*"))
    if any(text and text.strip() for text in (element.text, *(child.tail for child in element))):
        text = " ".join(element.itertext())
        return record | {"text": text} if record else text
    groups: dict[str, list[Any]] = {}
    for child in children:
        groups.setdefault(child.tag.rpartition("}")[2], []).append(_as_record(child))
    return record | {name: values if len(values) > 1 else values[0] for name, values in groups.items()}


def _document(value: Any) -> Document:
    blocks = list(_blocks(value, (), 0, itertools.count(1)))
    return Document(blocks, shorten(_name(value), 200) if isinstance(value, dict) else "")


def _blocks(value: Any, path: tuple[str, ...], group: int, groups: Iterator[int]) -> Iterator[Block]:
    if len(path) > MAX_DEPTH:
        raise CallFailed("too_large", f"it is nested more than {MAX_DEPTH} deep")
    heading = " › ".join(shorten(step, 60) for step in [step for step in path if step][-3:])
    if isinstance(value, list):
        members = next(groups)
        if len(value) > 1 and all(isinstance(row, list) and _is_flat(row) for row in value):
            for part in tables([[Cell(_spelled(cell)) for cell in row] for row in value], is_data_file=True):
                yield from [Block(part, heading)] if isinstance(part, str) else part.blocks(heading, members)
            return
        for item in value:
            yield from _blocks(item, (*path, ""), members, groups)
        return
    if not isinstance(value, dict):
        yield Block(_spelled(value), heading, "item" if group else "text", group)
        return
    cells = dict(_cells(value))
    if cells:
        yield Block("; ".join(f"{key}: {cell}" for key, cell in cells.items() if cell), heading, "row", group)
    for key, inner in value.items():
        if key not in cells:
            yield from _blocks(inner, (*path, f"{_name(value)} › {key}".removeprefix(" › ")), 0, groups)


def _cells(record: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        items = value if isinstance(value, list) else [value]
        if _is_flat(items) and len(cell := ", ".join(map(_spelled, items))) <= MAX_CELL_CHARS:
            yield key, cell


def _is_flat(items: list[Any]) -> bool:
    return not any(isinstance(item, dict | list) for item in items)


def _name(record: Mapping[str, Any]) -> str:
    return next((shorten(record[key], 40) for key in NAMING_KEYS if isinstance(record.get(key), str)), "")


def _spelled(value: Any) -> str:
    return "" if value is None else one_line(value) if isinstance(value, str) else json.dumps(value)
