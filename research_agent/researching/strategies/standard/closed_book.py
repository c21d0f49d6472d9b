"""The one request of a run that has no tools: a short answer from memory."""

from typing import Literal

from research_agent.core.proposals import Decision
from research_agent.models.model import Reply, Request
from research_agent.researching.strategies.briefing import MAX_REPLY_TOKENS, system_message
from research_agent.researching.strategies.replies import TEXT, Shape, array_schema, object_schema, parse
from research_agent.researching.strategies.stage import Ask
from research_agent.researching.strategies.views import DecideView
from research_agent.retrieval.excerpt import defuse

TASK = (
    "Answer the question from memory, in a few words and in the question's language. "
    'If you do not know, answer "I don\'t know".'
)
INSTRUCTIONS = f"""\
You have no tools, so your next step is to reply. {TASK}

Reply with one JSON object: {{"next_step": "reply", "tool_calls": [], "reply": "the short answer"}}"""
SCHEMA = object_schema(next_step={**TEXT, "enum": ["reply"]}, tool_calls=array_schema(TEXT), reply=TEXT)


class ServedReply(Shape):
    next_step: Literal["call_tools", "reply"]
    tool_calls: tuple[object, ...] = ()
    reply: str = ""


async def decide(view: DecideView, ask: Ask) -> Decision:
    def read(reply: Reply) -> Decision:
        """A model that asks for a tool has no answer."""
        found = None if reply.calls else parse(ServedReply, reply)
        return Decision(reply=found.reply.strip() if found and not found.tool_calls else "")

    prompt = defuse("\n".join([f"Today: {view.today}", *view.context, f"Question: {view.question}"]))
    return await ask(
        Request(system_message(INSTRUCTIONS, view.user_instructions), prompt, SCHEMA, MAX_REPLY_TOKENS), read
    )
