"""A small model's short answer from memory, in a run that has no tools."""

import re

from research_agent.core.proposals import Decision
from research_agent.models.model import Reply, Request
from research_agent.researching.strategies.replies import TEXT, Line, Shape, object_schema, parse
from research_agent.researching.strategies.small.examples import opening_lines, taught
from research_agent.researching.strategies.stage import Ask
from research_agent.researching.strategies.standard.closed_book import TASK
from research_agent.researching.strategies.views import DecideView
from research_agent.retrieval.excerpt import defuse

MAX_REPLY_TOKENS = 40
INSTRUCTIONS = taught(
    TASK,
    ("Question: Which planet is nearest to the Sun?", {"answer": "Mercury"}),
    ("Question: Who designed the Orla Dam?", {"answer": "I don't know"}),
    ("Question: 一年有几个季节？", {"answer": "四个"}),
    ("Question: Are oaks and pines both trees?", {"answer": "Yes"}),
)
SCHEMA = object_schema(answer=TEXT)


class SmallReply(Shape):
    answer: Line


async def decide(view: DecideView, ask: Ask) -> Decision:
    def read(reply: Reply) -> Decision:
        """An answer that runs on is taken as far as it got: asking again would give the same."""
        begun = re.match(r'\s*\{\s*"answer"\s*:\s*"(?:[^"\\]|\\[^u]|\\u\w{4})*', reply.text) if reply.cut_off else None
        return Decision(reply=parse(SmallReply, Reply(begun[0] + '"}') if begun else reply).answer)

    prompt = defuse("\n".join(line for line in opening_lines(view) if not line.startswith("Rounds left")))
    return await ask(Request(INSTRUCTIONS, prompt, SCHEMA, MAX_REPLY_TOKENS), read)
