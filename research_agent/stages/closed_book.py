"""The one request of a run that has no tools: a short answer from memory."""

import re
from typing import Literal

from research_agent.core.proposals import Decision
from research_agent.evidence.excerpt import defuse
from research_agent.models.model import Reply, Request
from research_agent.stages.briefing import MAX_REPLY_TOKENS, system_message
from research_agent.stages.examples import opening_lines, taught
from research_agent.stages.replies import TEXT, Line, Shape, array_schema, object_schema, parse
from research_agent.stages.stage import Ask
from research_agent.stages.views import DecideView

MAX_COMPACT_REPLY_TOKENS = 40
TASK = (
    "Answer the question from memory, in a few words and in the question's language. "
    'If you do not know, answer "I don\'t know".'
)
INSTRUCTIONS = f"""\
You have no tools, so your next step is to reply. {TASK}

Reply with one JSON object: {{"next_step": "reply", "tool_calls": [], "reply": "the short answer"}}"""
SCHEMA = object_schema(next_step={**TEXT, "enum": ["reply"]}, tool_calls=array_schema(TEXT), reply=TEXT)
COMPACT_INSTRUCTIONS = taught(
    TASK,
    ("Question: Which planet is nearest to the Sun?", {"answer": "Mercury"}),
    ("Question: Who designed the Orla Dam?", {"answer": "I don't know"}),
    ("Question: 一年有几个季节？", {"answer": "四个"}),
    ("Question: Are oaks and pines both trees?", {"answer": "Yes"}),
)
COMPACT_SCHEMA = object_schema(answer=TEXT)


class ServedReply(Shape):
    next_step: Literal["call_tools", "reply"]
    tool_calls: tuple[object, ...] = ()
    reply: str = ""


class CompactReply(Shape):
    answer: Line


async def decide(view: DecideView, ask: Ask) -> Decision:
    def read(reply: Reply) -> Decision:
        """A model that asks for a tool has no answer."""
        found = None if reply.calls else parse(ServedReply, reply)
        return Decision(reply=found.reply.strip() if found and not found.tool_calls else "")

    prompt = defuse("\n".join([f"Today: {view.today}", *view.context, f"Question: {view.question}"]))
    return await ask(Request(system_message(INSTRUCTIONS, view.wishes), prompt, SCHEMA, MAX_REPLY_TOKENS), read)


async def compact_decide(view: DecideView, ask: Ask) -> Decision:
    def read(reply: Reply) -> Decision:
        """An answer that runs on is taken as far as it got: asking again would give the same."""
        begun = re.match(r'\s*\{\s*"answer"\s*:\s*"(?:[^"\\]|\\[^u]|\\u\w{4})*', reply.text) if reply.cut_off else None
        return Decision(reply=parse(CompactReply, Reply(begun[0] + '"}') if begun else reply).answer)

    prompt = defuse("\n".join(line for line in opening_lines(view) if not line.startswith("Rounds left")))
    return await ask(Request(COMPACT_INSTRUCTIONS, prompt, COMPACT_SCHEMA, MAX_COMPACT_REPLY_TOKENS), read)
