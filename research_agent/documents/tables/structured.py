"""JSON and XML: each record becomes a row that carries its keys, under the path that leads to it."""

import json
from typing import Any

import lxml.etree

from research_agent.documents.blocks import Document
from research_agent.documents.tables.records import Records, name_of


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
    return Document(list(Records().blocks(value)), name_of(value) if isinstance(value, dict) else "")
