"""The decide request as structured JSON: the default protocol."""

from typing import Any, Literal, Self

from pydantic import AliasChoices, Field, model_validator

from research_agent.core.proposals import Decision
from research_agent.models.model import Reply, Request
from research_agent.models.schemas import bare
from research_agent.researching.strategies.arguments import proposed_call
from research_agent.researching.strategies.briefing import MAX_REPLY_TOKENS, instructions, situation, tool_list
from research_agent.researching.strategies.replies import TEXT, Line, Shape, array_schema, object_schema, parse
from research_agent.researching.strategies.stage import Ask
from research_agent.researching.strategies.views import DecideView

FORM = """\
Reply with one JSON object, either
{"next_step": "call_tools", \
"tool_calls": [{"purpose": "what it should find", "action_id": "tool name", "args": {}}], "reply": ""}
or
{"next_step": "reply", "tool_calls": [], "reply": "text in the question's language"}"""


class ProposedCall(Shape):
    purpose: Line = ""
    action_id: Line = Field(validation_alias=AliasChoices("action_id", "name"))
    args: dict[str, Any] | str = Field(default_factory=dict, validation_alias=AliasChoices("args", "arguments"))


class DecideReply(Shape):
    next_step: Literal["call_tools", "reply"]
    tool_calls: list[ProposedCall] = Field(default_factory=list, max_length=100)
    reply: str = ""

    @model_validator(mode="after")
    def _has_calls(self) -> Self:
        if self.next_step == "call_tools" and not self.tool_calls:
            raise ValueError("call_tools needs at least one call")
        return self


async def decide(view: DecideView, ask: Ask) -> Decision:
    def read(reply: Reply) -> Decision:
        found = parse(DecideReply, reply)
        if found.next_step == "reply":
            return Decision(reply=found.reply.strip())
        return Decision(calls=tuple(proposed_call(view, c.action_id, c.args, c.purpose) for c in found.tool_calls))

    call = object_schema(
        purpose=TEXT,
        action_id={**TEXT, "enum": list(view.tools)},
        args={"anyOf": [{"additionalProperties": False, **bare(tool.parameters)} for tool in view.tools.values()]},
    )
    step = {**TEXT, "enum": ["call_tools", "reply"]}
    schema = object_schema(next_step=step, tool_calls=array_schema(call), reply=TEXT)
    system = instructions(view, f"{tool_list(view)}\n\n{FORM}")
    return await ask(Request(system, situation(view), schema, MAX_REPLY_TOKENS), read)
