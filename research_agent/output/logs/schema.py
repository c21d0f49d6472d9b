"""The JSON Schema of one line of a log, from the event types."""

from typing import Any

from pydantic.json_schema import models_json_schema

from research_agent.core.events import EVENT_TYPES, Event


def line_schema() -> dict[str, Any]:
    """A line of a type that it does not know needs only the fields that all lines have."""
    kinds: list[type[Event]] = [Event, *EVENT_TYPES.values()]
    references, definitions = models_json_schema([(kind, "validation") for kind in kinds])
    by_type = [
        {"if": {"properties": {"type": {"const": name}}}, "then": references[kind, "validation"]}
        for name, kind in EVENT_TYPES.items()
    ]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "One line of a research-agent run log",
        "required": ["v", "run_id", "seq", "ts", "type"],
        "allOf": [references[Event, "validation"], *by_type],
        **definitions,
    }
