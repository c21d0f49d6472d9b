"""Makes citable evidence of whatever a tool returned. Unlike a page, it is taken literally."""

import contextlib
import itertools
import json
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from research_agent.core.outcomes import CallFailed, Success
from research_agent.core.sources import Sentence, Source
from research_agent.core.text.words import one_line, shorten
from research_agent.documents.blocks import Block, sentences

MAX_RESULT_CHARS, MAX_ITEMS, MAX_DEPTH = 2_000_000, 50_000, 30
MAX_LINE_CHARS = 300  # a longer line or value is prose, and is cut into sentences
OWNER_CHARS = 80


def as_evidence(name: str, args: Mapping[str, Any], value: Any, has_side_effects: bool = False) -> Success:
    """Raises CallFailed."""
    found, size = list[Sentence](), 0
    for sentence in _sentences(_plain(value, 0), "", 0, itertools.count(1)):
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


def _sentences(value: Any, heading: str, group: int, groups: Iterator[int]) -> Iterator[Sentence]:
    if isinstance(value, list) and not (group and (row := _cell(value)) and value):
        members = next(groups)
        for item in value:
            yield from _sentences(item, heading, members, groups)
    elif isinstance(value, list):
        yield Sentence(text=row, heading=heading, kind="row", group=group)
    elif isinstance(value, dict):
        pairs = [(key, inner, _cell(inner)) for key, inner in _flattened(value)]
        row = "; ".join(f"{key}: {cell}" for key, _, cell in pairs if cell)
        yield from sentences([Block(row, heading, "row", group)])
        for key, inner in ((key, inner) for key, inner, cell in pairs if not cell):
            path = " › ".join(filter(None, (heading, shorten(row, OWNER_CHARS), key)))
            yield from _sentences(inner, path[-3 * OWNER_CHARS :], 0, groups)
    elif value is not None:
        for line in filter(None, map(one_line, (value if isinstance(value, str) else json.dumps(value)).splitlines())):
            if len(line) > MAX_LINE_CHARS:
                yield from sentences([Block(line, heading)])
            else:
                yield Sentence(text=line, heading=heading, kind="item" if group else "text", group=group)


def _flattened(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A small record inside another joins its row, so that a figure stays with what it is about."""
    is_index = len(record) > 1 and all(isinstance(inner, dict) for inner in record.values())
    for key, inner in record.items():
        if isinstance(inner, dict) and inner and not is_index and len(json.dumps(inner)) <= MAX_LINE_CHARS:
            yield from _flattened(inner, f"{prefix}{key}.")
        else:
            yield one_line(prefix + key), inner


def _cell(value: Any) -> str:
    """Empty if it needs lines of its own."""
    items = value if isinstance(value, list) else [] if value == {} else [value]
    if any(isinstance(item, dict | list) for item in items):
        return ""
    texts = (one_line(item) if isinstance(item, str) else json.dumps(item).replace("null", "none") for item in items)
    return text if len(text := ", ".join(texts) or "none") <= MAX_LINE_CHARS else ""
