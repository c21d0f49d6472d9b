"""The decide request through the server's own parallel tool calls."""

import re
from typing import Any

from research_agent.core.proposals import Decision
from research_agent.models.model import Reply, Request
from research_agent.researching.strategies.arguments import proposed_call
from research_agent.researching.strategies.briefing import MAX_REPLY_TOKENS, index, instructions, situation
from research_agent.researching.strategies.replies import TEXT, after_thinking, before_observation, objects_in
from research_agent.researching.strategies.stage import Ask
from research_agent.researching.strategies.views import DecideView

FORM = (
    "Call the tools to find facts, even those that you know. To reply, call none and write in the question's language."
)
PURPOSE = {**TEXT, "description": "what it should find"}
MAX_CALLS = 100


async def decide(view: DecideView, ask: Ask) -> Decision:
    tools = tuple(
        {
            "name": name,
            "description": tool.description,
            "parameters": {**tool.parameters, "properties": {"purpose": PURPOSE, **tool.parameters["properties"]}},
        }
        for name, tool in view.tools.items()
    )
    request = Request(instructions(view, FORM + index(view)), situation(view), None, MAX_REPLY_TOKENS, tools)
    return await ask(request, lambda reply: _read(view, reply))


def _read(view: DecideView, reply: Reply) -> Decision:
    if reply.cut_off:
        raise ValueError("it was cut off")
    text = before_observation(after_thinking(reply.text)).strip()
    written = [(call.name, call.arguments) for call in reply.calls] or _calls_in(text, view)
    if written:
        return Decision(calls=tuple(proposed_call(view, name, args) for name, args in written[:MAX_CALLS]))
    if not text and not view.has_begun:
        raise ValueError("it has neither a tool call nor a reply")
    names = (name if "_" in name and not tool.is_own else f"{name}(" for name, tool in view.tools.items())
    if "tool_call" in text or any(name in text for name in names):
        raise ValueError("it writes about a tool call; make the call itself")
    return Decision(reply=text)


def _calls_in(text: str, view: DecideView) -> list[tuple[str, Any]]:
    """A server that does not know a model's way of calling passes the calls on as text."""
    found = ((call.get("name"), call.get("arguments", call.get("parameters"))) for call in objects_in(text))
    # A user's tool may change something, so words around it may be asking leave.
    is_bare = re.match(r"\W*(?:(?:json|tool_calls?|python_tag)\W*)?\{", text, re.IGNORECASE) or "<tool_call>" in text
    names = [
        *(name for name, tool in view.tools.items() if is_bare or not tool.is_own),
        *(view.index if is_bare else ()),
    ]
    return [(name, args) for name, args in found if name in names and isinstance(args, dict | str)]
