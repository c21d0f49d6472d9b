"""The decide request as plain ReAct text, for a model that can write neither JSON nor tool calls."""

import re

from research_agent.core.proposals import Call, Decision
from research_agent.core.text.words import printable, shorten
from research_agent.models.model import Reply, Request
from research_agent.researching.strategies.arguments import proposed_call
from research_agent.researching.strategies.briefing import MAX_REPLY_TOKENS, instructions, situation, tool_list
from research_agent.researching.strategies.replies import after_thinking
from research_agent.researching.strategies.stage import Ask
from research_agent.researching.strategies.views import DecideView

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
# A JSON string is matched first, so that a label inside one is passed over.
_LABEL = re.compile(
    r'(?<=: )"(?:[^"\\\n]|\\.){0,2000}"(?=\s*[,}])|(?:^[ \t>#*-]{0,12}(?:\d{1,2}\. \*{0,2})?|(?<=[.!?}。] ))'
    r"(thought|action input|action|observation|final answer)(?: \d{1,2})?\*{0,3} ?[:：]\*{0,3}",
    re.IGNORECASE | re.MULTILINE,
)
_NO_ACTION = re.compile(r"\W{0,5}(none|n/a|reply|finish|final answer|no (action|tool))\b|\W*$", re.IGNORECASE)


async def decide(view: DecideView, ask: Ask) -> Decision:
    system = instructions(view, f"{tool_list(view)}\n\n{FORM}")
    prompt = situation(view, "Action: {}\n  Action Input: {}\n  Observation: {}".format)
    return await ask(Request(system, prompt, None, MAX_REPLY_TOKENS, stop=(STOP,)), lambda reply: _read(view, reply))


def _read(view: DecideView, reply: Reply) -> Decision:
    steps = _steps(printable(after_thinking(reply.text)))
    # An observation is the model's invention, and so is all that it builds on one.
    invented = next((at for at, (label, _) in enumerate(steps) if label == "observation"), None)
    steps, calls, answers, thought = steps[:invented], list[Call](), list[str](), ""
    for (label, text), (next_label, next_text) in zip(steps, [*steps[1:], ("", "")], strict=False):
        given = next_text if next_label == "action input" else None
        if label == "thought":
            thought = shorten(text, 200)
        elif label == "action" and (text in view.tools or not _NO_ACTION.match(text[:100])):
            calls.append(_call(view, text, given, thought))
        elif label == "final answer" or (label == "action" and given):
            answers.append(text if label == "final answer" else given or "")
    if reply.cut_off and not (calls and invented):
        raise ValueError("it was cut off")
    if calls:
        return Decision(calls=tuple(calls[:MAX_CALLS]))
    if answers:
        return Decision(reply=answers[-1])
    raise ValueError("it needs the lines Action: and Action Input:, or the line Final Answer:")


def _steps(text: str) -> list[tuple[str, str]]:
    labels = [found for found in _LABEL.finditer(text) if found[1]]
    ends = [*(found.start() for found in labels[1:]), len(text)]
    return [(found[1].lower(), text[found.end() : end].strip()) for found, end in zip(labels, ends, strict=False)]


def _call(view: DecideView, action: str, given: str | None, thought: str) -> Call:
    words = re.findall(r"\w[\w-]*", action.partition("\n")[0][:200]) or [action[:40]]
    name = next((word for word in words if word in view.tools or word in view.index), words[0])
    if given is None:  # small models put it on the action's line: search_web("x"), search_web[x] or search_web {...}
        given = action.partition(name)[2].lstrip("`*: ").strip()
        given = given[1:-1] if given[:1] + given[-1:] in ("()", "[]") else given
        if not given and (name not in view.tools or view.tools[name].parameters.get("required")):
            raise ValueError(f"the action {shorten(name, 40)} has no Action Input")
    given = re.sub(r"\A```\w*\n", "", given).strip()
    may_run_on = given.lstrip("`").startswith("{") or (name in view.tools and view.tools[name].is_own)
    return proposed_call(view, name, given if may_run_on else given.partition("\n")[0], thought)
