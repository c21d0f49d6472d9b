"""The decide request as plain ReAct text, for a model that can write neither JSON nor tool calls."""

import re

from research_agent.core.proposals import Call, Decision
from research_agent.core.text import printable, shorten
from research_agent.models.model import Reply, Request
from research_agent.stages.arguments import proposed_call
from research_agent.stages.briefing import MAX_REPLY_TOKENS, instructions, situation, tool_list
from research_agent.stages.replies import after_thinking
from research_agent.stages.stage import Ask
from research_agent.stages.views import DecideView

FORM = """\
Write these three lines for each call, and then stop. The Observation is given to you; never write one.
Thought: what the call should find
Action: one tool's name
Action Input: its arguments, as a JSON object

Or, to reply:
Thought: why no call is needed
Final Answer: text in the question's language"""
STOP = "\nObservation:"
MAX_CALLS = 100
_LABEL = re.compile(
    r"(?:^[ \t>#*-]*(?:\d+\. )?\**|(?<=[.!?}。] ))"
    r"(thought|action input|action|observation|final answer)(?: \d+)?\** ?[:：]\**",
    re.IGNORECASE | re.MULTILINE,
)
_NO_ACTION = ("", "none", "n/a", "reply", "finish", "final answer")


async def decide(view: DecideView, ask: Ask) -> Decision:
    system = instructions(view, f"{tool_list(view)}\n\n{FORM}")
    prompt = situation(view, "Action: {}\n  Action Input: {}\n  Observation: {}".format)
    return await ask(Request(system, prompt, None, MAX_REPLY_TOKENS, stop=(STOP,)), lambda reply: _read(view, reply))


def _read(view: DecideView, reply: Reply) -> Decision:
    _, *parts = _LABEL.split(printable(after_thinking(reply.text)))
    steps = [(label.lower(), text.strip()) for label, text in zip(parts[::2], parts[1::2], strict=True)]
    # An observation is the model's invention, and so is all that it builds on one.
    invented = next((at for at, (label, _) in enumerate(steps) if label == "observation"), None)
    if reply.cut_off and invented is None:
        raise ValueError("it was cut off")
    steps, calls, thought = steps[:invented], list[Call](), ""
    for (label, text), (next_label, next_text) in zip(steps, [*steps[1:], ("", "")], strict=False):
        if label == "thought":
            thought = shorten(text, 200)
        elif label == "action" and (
            call := _call(view, text, next_text if next_label == "action input" else None, thought)
        ):
            calls.append(call)
    if calls:
        return Decision(calls=tuple(calls[:MAX_CALLS]))
    if answers := [text for label, text in steps if label == "final answer"]:
        return Decision(reply=answers[0])
    raise ValueError("it needs the lines Action: and Action Input:, or the line Final Answer:")


def _call(view: DecideView, action: str, given: str | None, thought: str) -> Call | None:
    action = action.partition("\n")[0].strip("`*'\". ") if given is not None else action.strip("`* ")
    if action.lower().strip(". ") in _NO_ACTION:
        return None
    # Small models put the input on the action's line: search_web("x"), search_web[x] or search_web {...}.
    name, inline = re.findall(r"(?s)^\W*([\w.-]*)\W*?(?:[\s(\[]+(.*?)[\s)\]]*)?$", action)[0]
    if given is None and not inline:
        raise ValueError(f"the action {shorten(name, 40)} has no Action Input")
    text = inline if given is None else given
    return proposed_call(
        view, name, text if text.lstrip("`json\n ").startswith("{") else text.partition("\n")[0], thought
    )
