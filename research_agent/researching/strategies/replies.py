"""Finds the JSON object and the calls in a model's reply, and makes its text safe to store and print."""

import json
import math
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError

from research_agent.core.proposals import Call
from research_agent.core.text.words import one_line, printable
from research_agent.models.model import Reply
from research_agent.researching.strategies.views import DecideView

MAX_REPLY_CHARS = 100_000
MAX_LENIENT_CHARS = 20_000
MAX_DEPTH = 12
TEXT = {"type": "string"}
_THINKING = "(?:think|thinking|thought|reasoning)"
_OPENING = re.compile(r"""\{\s*(?:["']|\w+\s*:|//)""")


class WrittenNumber(str):
    """A decimal stays text, or the id 2.10 would become 2.1."""


_AS_WRITTEN: dict[str, Any] = {"strict": False, "parse_float": WrittenNumber, "parse_constant": str}
_STRICT = json.JSONDecoder(**_AS_WRITTEN)
_SENTENCE_ID = re.compile(r"\s*\[\d+\.\d+(?:,\s*\d+\.\d+)*\]")

Stripped = Annotated[str, AfterValidator(str.strip)]
Line = Annotated[str, AfterValidator(one_line)]
# Models repeat sentence ids inside their prose, where they would read as figures.
Lines = Annotated[str, AfterValidator(lambda text: _SENTENCE_ID.sub("", text))]
Prose = Annotated[Lines, AfterValidator(one_line)]
AS_LIST = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
_AS_IDS = AfterValidator(lambda cites: list(dict.fromkeys(re.findall(r"[^\s,;\[\]]+", " ".join(cites)))))
Cites = Annotated[list[Line], AS_LIST, _AS_IDS]


class Shape(BaseModel):
    """The form of a reply, or of a part of one."""

    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    @classmethod
    def parse(cls, reply: Reply) -> Self:
        """The last object that fits, past any thinking, fence or prose. Raises ValueError with what is wrong."""
        text, problem = before_observation(after_thinking(reply.text)), ""
        # In a reply that was cut off, an earlier object may be a draft.
        if reply.cut_off and not _is_one_object(text):
            raise ValueError("it was cut off")
        for found in reversed(list(objects_in(text))):
            try:
                return cls.model_validate(found)
            except ValidationError as error:
                first = error.errors()[0]
                problem = problem or f"{'.'.join(map(str, first['loc'])) or 'the object'}: {first['msg']}"
        raise ValueError(problem or f"it holds no valid JSON object{_syntax_error(text)}")


def schema_of(kind: Any, **own: dict[str, Any] | None) -> dict[str, Any]:
    """What the model is held to, which is stricter than what is read. `own` replaces a field's, or leaves it out."""
    if get_origin(kind) is list:
        return array_schema(schema_of(get_args(kind)[0]))
    if get_origin(kind) is Literal:
        return {**TEXT, "enum": list(get_args(kind))}
    if isinstance(kind, type) and issubclass(kind, Shape):
        fields = {name: schema_of(field.annotation) for name, field in kind.model_fields.items()} | own
        return object_schema(**{name: schema for name, schema in fields.items() if schema})
    return {"type": {int: "integer", bool: "boolean"}.get(kind, "string")}


def object_schema(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def array_schema(items: Any, **bounds: int) -> dict[str, Any]:
    return {"type": "array", "items": items, **bounds}


def after_thinking(text: str) -> str:
    """Some templates open the thinking block themselves. One that is never closed is all there is."""
    parts = re.split(rf"</{_THINKING}>|\[/THINK\]|◁/think▷", text)
    text = text if parts[1:] and _is_one_object(text) else parts[-1]  # an object may quote such a tag
    return "" if re.match(rf"\s*(<{_THINKING}>|\[THINK\]|◁think▷)", text) else text[:MAX_REPLY_CHARS]


def before_observation(text: str) -> str:
    """A tool's result that the model wrote itself is an invention, and so is all that it builds on one."""
    before, *after = re.split(r"\nObservation:|<tool_response>", text)
    return text if after and _is_one_object(text) else before


def _is_one_object(text: str) -> bool:
    text = text.strip()
    is_braced = len(text) <= MAX_REPLY_CHARS and text.startswith("{") and text.endswith("}")
    return is_braced and _object_at(text, 0)[0] is not None and _end_of(text, 0) == len(text)


def objects_in(text: str, keeps_null: bool = False) -> Iterator[dict[str, Any]]:
    """Each whole object, with trailing commas, comments and single quotes forgiven. Nothing is ever completed."""
    end = 0
    for opening in _OPENING.finditer(text):
        if opening.start() >= end:
            found, end = _object_at(text, opening.start())
            if found is not None:
                yield _cleaned(found, MAX_DEPTH, keeps_null)


def _object_at(text: str, start: int) -> tuple[Any, int]:
    """The object or None, and where to look next: what lies inside a broken object is not the reply."""
    try:
        try:
            return _STRICT.raw_decode(text, start)
        except json.JSONDecodeError as error:
            import json5  # fifty times slower

            lenient = text[start : start + MAX_LENIENT_CHARS]
            found, _, length = json5.parse(lenient, consume_trailing=False, **_AS_WRITTEN)
            return found, start + length if found is not None else max(error.pos, start + length, _end_of(text, start))
    except (ValueError, RecursionError):
        return None, len(text)


def _end_of(text: str, start: int) -> int:
    depth = 0
    for token in re.compile(r'"(?:[^"\\]|\\.)*"|[{}]').finditer(text, start):
        depth += (token[0] == "{") - (token[0] == "}")
        if not depth:
            return token.end()
    return len(text)


def _syntax_error(text: str) -> str:
    if opening := _OPENING.search(text):
        try:
            _STRICT.raw_decode(text, opening.start())
        except json.JSONDecodeError as error:
            return f" ({error.msg}, after {text[max(0, error.pos - 30) : error.pos]!r})"
        except (ValueError, RecursionError):
            pass
    return ""


def _cleaned(value: Any, depth: int, keeps_null: bool) -> Any:
    """No control characters. A null reads as a field left out, except among a call's arguments."""
    if depth == 0:
        raise ValueError("it is nested too deeply")
    if isinstance(value, dict):
        return {
            one_line(key): _cleaned(item, depth - 1, keeps_null or key in ("args", "arguments"))
            for key, item in value.items()
            if item is not None or keeps_null
        }
    if isinstance(value, list):
        return [_cleaned(item, depth - 1, keeps_null) for item in value]
    if type(value) is str:  # json5 leaves an escaped emoji as two halves
        return printable(value.encode("utf-16", "surrogatepass").decode("utf-16", "ignore"))
    return value


def proposed_call(view: DecideView, name: str, args: dict[str, Any] | str, purpose: str = "") -> Call:
    """Arguments may be an object, its JSON, or the bare value of the tool's one required argument.

    Raises ValueError for JSON that is broken or cut.
    """
    name = one_line(name).removeprefix("functions.")
    schema = view.tools[name].parameters if name in view.tools else {}
    if isinstance(args, str):
        text = one_line(args)
        if text.lstrip("`json ").startswith("{") and text.strip("`json {}"):
            if (found := next(objects_in(args, keeps_null=True), None)) is None:
                raise ValueError(f"the arguments of {name} are not a whole JSON object")
            args = dict(found)
        else:
            required = schema.get("required", [])
            text = printable(args).strip() if name in view.tools and view.tools[name].is_own else text
            value = text[1:-1] if len(text) > 1 and text[0] == text[-1] in "\"'`" and text.count(text[0]) == 2 else text
            args = {required[0]: value} if len(required) == 1 and value.strip("{} ") else {}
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
