"""A tool's JSON schema, made self-contained or strict, and written out in a few words."""

import json
from typing import Any

from research_agent.core.text.words import shorten

MAX_DEPTH, ALIAS = 6, 0.25  # a reference or a union nests nothing, but may be circular
_CHILDREN = ("items", "additionalProperties")
_DROPPED = ("title", "$defs", "definitions", "$schema")
_BOUNDS = {"minimum": ">=", "exclusiveMinimum": ">", "maximum": "<=", "exclusiveMaximum": "<", "pattern": "matching "}


def plain_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """With no reference, title or union with null, which not every provider takes."""

    def plain(node: Any, depth: float) -> Any:
        if not isinstance(node, dict):
            return node
        if depth > MAX_DEPTH:
            return {}
        if isinstance(reference := node.get("$ref"), str):
            known = {**schema.get("definitions", {}), **schema.get("$defs", {})}
            rest = {key: value for key, value in node.items() if key != "$ref"}
            return plain({**known.get(reference.rpartition("/")[2], {}), **rest}, depth + ALIAS)
        kept = {key: value for key, value in node.items() if key not in _DROPPED and value is not None}
        options = [plain(each, depth + ALIAS) for each in kept.pop("anyOf", None) or kept.pop("oneOf", ())]
        if {"type": "null"} in options:
            options.remove({"type": "null"})
            # Where null is the default too, leaving it out says the same.
            kept |= {} if "default" in node and node["default"] is None else {"nullable": True}
        kept |= {key: plain(kept[key], depth + 1) for key in _CHILDREN if key in kept}
        if "properties" in kept:
            kept["properties"] = {name: plain(each, depth + 1) for name, each in kept["properties"].items()}
        return {**options[0], **kept} if len(options) == 1 else kept | ({"anyOf": options} if options else {})

    return {"properties": {}, **plain(schema, 0), "type": "object"}


def bare(node: Any) -> Any:
    """Only the shape, for a reply's grammar: the prompt has the descriptions, and the gate checks the rest."""
    if not isinstance(node, dict):
        return node
    kept = {key: node[key] for key in ("type", "enum", "const", "required") if key in node}
    kept |= {key: bare(node[key]) for key in _CHILDREN if key in node}
    if "properties" in node:
        kept["properties"] = {name: bare(each) for name, each in node["properties"].items()}
    kept |= {"anyOf": list(map(bare, node["anyOf"]))} if "anyOf" in node else {}
    return {"anyOf": [kept, {"type": "null"}]} if node.get("nullable") else kept


def strict_schema(schema: dict[str, Any]) -> dict[str, Any] | None:
    """As OpenAI's strict mode needs it: each object closed, and each optional property required but nullable.

    None if that would change what it means, as for a mapping with free keys or a value of any type.
    """

    def strict(node: Any) -> dict[str, Any]:
        if not isinstance(node, dict) or not ("type" in node or "anyOf" in node):
            raise ValueError
        if "anyOf" in node:
            return node | {"anyOf": list(map(strict, node["anyOf"]))}
        kinds = node["type"] if isinstance(node["type"], list) else [node["type"]]
        if "array" in kinds:
            return node | {"items": strict(node.get("items"))}
        if "object" not in kinds:
            return node
        listed, required = node.get("properties", {}), node.get("required", ())
        if node.get("additionalProperties", not listed) is not False:
            raise ValueError
        members = {name: strict(each) if name in required else _or_null(strict(each)) for name, each in listed.items()}
        return node | {"properties": members, "required": list(members), "additionalProperties": False}

    try:
        return strict(schema) if schema.get("type") == "object" else None
    except ValueError:
        return None


def _or_null(node: dict[str, Any]) -> dict[str, Any]:
    options = node.get("anyOf", [node])
    return node if {"type": "null"} in options else {"anyOf": [*options, {"type": "null"}]}


def signature(node: Any) -> str:
    """As in {"port": string (its name), "days"?: integer = 3}."""
    if not isinstance(node, dict):
        return "any"
    if "properties" in node:
        required = node.get("required", ())
        members = (
            f'"{name}"{"" if name in required else "?"}: {_member(each)}' for name, each in node["properties"].items()
        )
        return "{" + ", ".join(members) + "}"
    if choices := node.get("enum") or ([node["const"]] if "const" in node else ()):
        return shorten("|".join(json.dumps(choice, ensure_ascii=False) for choice in choices), 400)
    if "anyOf" in node:
        return " or ".join(map(signature, node["anyOf"]))
    if node.get("type") == "array":
        return f"[{signature(node.get('items'))}]"
    kind = {"date": "YYYY-MM-DD"}.get(node.get("format", ""), node.get("format")) or node.get("type", "any")
    return " ".join([str(kind), *(f"{sign}{node[key]}" for key, sign in _BOUNDS.items() if key in node)])


def _member(node: Any) -> str:
    extras = node if isinstance(node, dict) else {}
    default = f" = {shorten(json.dumps(extras['default'], ensure_ascii=False), 40)}" if "default" in extras else ""
    meaning = shorten(str(extras.get("description", "")), 160).rstrip(".")
    kind = f"{signature(node)} or null" if extras.get("nullable") else signature(node)
    return kind + default + (f" ({meaning})" if meaning else "")
