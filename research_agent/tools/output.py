"""Makes citable evidence of whatever a tool returned."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from research_agent.core.outcomes import CallFailed, Success
from research_agent.core.sources import Sentence, Source
from research_agent.core.text import one_line, shorten
from research_agent.documents.blocks import Document, sentences
from research_agent.documents.plain import read_plain
from research_agent.documents.structured import read_json

MAX_RESULT_CHARS = 2_000_000
MAX_ITEMS = 50_000  # taken from an iterator, which may never end


def as_evidence(name: str, args: Mapping[str, Any], value: Any, has_side_effects: bool = False) -> Success:
    """Raises CallFailed."""
    if isinstance(value, Iterator):
        value = [item for _, item in zip(range(MAX_ITEMS), value, strict=False)]
    if not isinstance(value, str):
        plain = to_jsonable_python(value, fallback=str, bytes_mode="base64")
        value = "" if plain in (None, [], {}) else plain if isinstance(plain, str) else json.dumps(plain)
        is_json = bool(value) and not isinstance(plain, str)
    else:
        is_json = value.lstrip().startswith(("{", "["))
    if len(value) > MAX_RESULT_CHARS:
        raise CallFailed("too_large", f"it returned more than {MAX_RESULT_CHARS:,} characters; ask for less")
    found = sentences(_document(value, is_json).blocks)
    if not found and not has_side_effects:
        raise CallFailed("no_results", f"{name} returned nothing")
    source = Source(
        origin=f"tool:{name}",
        title=name,
        args=shorten(json.dumps(args, ensure_ascii=False), 400) if args else "",
        sentences=found or (Sentence(text=one_line(f"{name} was carried out, and returned nothing.")),),
    )
    return Success(sources=(source,))


def _document(text: str, is_json: bool) -> Document:
    try:
        return read_json(text) if is_json else read_plain(text)
    except json.JSONDecodeError:
        return read_plain(text)
