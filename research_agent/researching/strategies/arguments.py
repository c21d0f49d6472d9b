"""A call as a model writes it, made into the one shape that the gate takes."""

import math
from typing import Any

from research_agent.core.proposals import Call
from research_agent.core.text.words import one_line, printable
from research_agent.researching.strategies.replies import WrittenNumber, objects_in
from research_agent.researching.strategies.views import DecideView


def proposed_call(view: DecideView, name: str, args: dict[str, Any] | str, purpose: str = "") -> Call:
    """Arguments may be an object, its JSON, or the bare value of the tool's one required argument.

    Raises ValueError for JSON that is broken or cut.
    """
    name = one_line(name).removeprefix("functions.")
    if isinstance(args, str):
        text = one_line(args)
        if text.lstrip("`json ").startswith("{") and text.strip("`json {}"):
            if (found := next(objects_in(args, keeps_null=True), None)) is None:
                raise ValueError(f"the arguments of {name} are not a whole JSON object")
            args = dict(found)
        else:
            required = view.tools[name].parameters.get("required", []) if name in view.tools else []
            text = printable(args).strip() if name in view.tools and view.tools[name].is_own else text
            value = text[1:-1] if len(text) > 1 and text[0] == text[-1] in "\"'`" and text.count(text[0]) == 2 else text
            args = {required[0]: value} if len(required) == 1 and value.strip("{} ") else {}
    schema = view.tools[name].parameters if name in view.tools else {}
    is_own_word = "purpose" in schema.get("properties", ())
    return Call(
        action_id=name,
        args=_typed({key: value for key, value in args.items() if key != "purpose" or is_own_word}, schema),
        purpose=one_line(purpose or str(args.get("purpose") or "")),
    )


def _typed(value: Any, schema: Any) -> Any:
    """A decimal becomes a number again, unless text is wanted: version 3.10 is not 3.1. An idle null is left out."""
    schema = schema if isinstance(schema, dict) else {}
    if isinstance(value, dict):
        known = {key: each for key, each in schema.get("properties", {}).items() if isinstance(each, dict)}
        kept = (key for key, item in value.items() if item is not None or known.get(key, {}).get("nullable"))
        return {key: _typed(value[key], known.get(key)) for key in kept}
    if isinstance(value, list):
        return [_typed(item, schema.get("items")) for item in value]
    if isinstance(value, WrittenNumber):
        return float(value) if schema.get("type") != "string" and math.isfinite(float(value)) else str(value)
    return value
