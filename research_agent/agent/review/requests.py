"""Each request of a run as the model got it, with its reply."""

from collections.abc import Iterable
from typing import Any

from research_agent.core import events


def exchanges(log: Iterable[events.Event]) -> list[dict[str, Any]]:
    """A log holds static messages only the first time; here each request has its own."""
    found: list[dict[str, Any]] = []
    firsts: dict[str, events.ModelRequest] = {}
    waiting: dict[str, dict[str, Any]] = {}  # by task
    for event in log:
        if isinstance(event, events.ModelRequest):
            first = firsts.setdefault(event.instructions_id, event)
            options = {
                "max_tokens": event.max_tokens,
                "schema": event.reply_schema,
                "tools": first.tools,
                "stop": event.stop,
                "logit_bias": event.bias,
            }
            waiting[event.task] = {
                "number": len(found) + 1,
                "role": event.role,
                "model": event.model,
                "messages": [*first.instructions, {"role": "user", "content": event.prompt}],
                "options": {name: value for name, value in options.items() if value},
                "reply": None,
            }
            found.append(waiting[event.task])
        elif isinstance(event, events.ModelReply):
            waiting.pop(event.task)["reply"] = event.model_dump(mode="json", exclude={*events.TaskEvent.model_fields})
    return found
