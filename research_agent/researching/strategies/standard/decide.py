"""The decide request, under each of the three protocols, and for a run that has no tools."""

import re
from typing import Any, Literal, Self

from pydantic import AliasChoices, Field, model_validator

from research_agent.core.proposals import BROWSE, SEARCH, Call, Decision, asks_for_whole
from research_agent.core.state import State, TaskState
from research_agent.core.text.words import printable, shorten
from research_agent.models.model import Reply, Request
from research_agent.models.schemas import bare
from research_agent.researching.strategies.replies import (
    TEXT,
    Line,
    Shape,
    after_thinking,
    array_schema,
    before_observation,
    object_schema,
    objects_in,
    parse,
    proposed_call,
)
from research_agent.researching.strategies.views import (
    MAX_REPLY_TOKENS,
    Ask,
    DecideView,
    index,
    request,
    system_message,
    tool_list,
)
from research_agent.retrieval.excerpt import defuse
from research_agent.tools.searching import MAX_QUERY_CHARS

JSON_FORM = """\
Reply with one JSON object, either
{"next_step": "call_tools", \
"tool_calls": [{"purpose": "what it should find", "action_id": "tool name", "args": {}}], "reply": ""}
or
{"next_step": "reply", "tool_calls": [], "reply": "text in the question's language"}"""
NATIVE_FORM = (
    "Call the tools to find facts, even those that you know. To reply, call none and write in the question's language."
)
PURPOSE = {**TEXT, "description": "what it should find"}
REACT_FORM = """\
Write these three lines for each call, and then stop. The Observation is given to you; never write one.
Thought: what the call should find
Action: one tool's name
Action Input: its arguments, as a JSON object

Or, to reply:
Thought: why no call is needed
Final Answer: text in the question's language"""
REACT_CALL = "Action: {}\n  Action Input: {}\n  Observation: {}"
STOP = "\nObservation:"
MAX_CALLS = 100
SHORT_FILE = 100  # sentences, which cost little more than a search
# A JSON string is matched first, so that a label inside one is passed over.
_LABEL = re.compile(
    r'(?<=: )"(?:[^"\\\n]|\\.){0,2000}"(?=\s*[,}])|(?:^[ \t>#*-]{0,12}(?:\d{1,2}\. \*{0,2})?|(?<=[.!?}。] ))'
    r"(thought|action input|action|observation|final answer)(?: \d{1,2})?\*{0,3} ?[:：]\*{0,3}",
    re.IGNORECASE | re.MULTILINE,
)
_NO_ACTION = re.compile(r"\W{0,5}(none|n/a|reply|finish|final answer|no (action|tool))\b|\W*$", re.IGNORECASE)
CLOSED_BOOK_TASK = (
    "Answer the question from memory, in a few words and in the question's language. "
    'If you do not know, answer "I don\'t know".'
)
CLOSED_BOOK = f"""\
You have no tools, so your next step is to reply. {CLOSED_BOOK_TASK}

Reply with one JSON object: {{"next_step": "reply", "tool_calls": [], "reply": "the short answer"}}"""
CLOSED_BOOK_SCHEMA = object_schema(next_step={**TEXT, "enum": ["reply"]}, tool_calls=array_schema(TEXT), reply=TEXT)


class ProposedCall(Shape):
    purpose: Line = ""
    action_id: Line = Field(validation_alias=AliasChoices("action_id", "name"))
    args: dict[str, Any] | str = Field(default_factory=dict, validation_alias=AliasChoices("args", "arguments"))


class DecideReply(Shape):
    next_step: Literal["call_tools", "reply", "clarify"]
    tool_calls: list[ProposedCall] = Field(default_factory=list, max_length=MAX_CALLS)
    reply: str = ""

    @model_validator(mode="after")
    def _has_calls(self) -> Self:
        if self.next_step == "call_tools" and not self.tool_calls:
            raise ValueError("call_tools needs at least one call")
        return self


def own_decision(state: State, task: TaskState) -> Decision | None:
    """A question about one file needs no decider, unless the file is very long or is a table to query.

    A short file is read whole, and so is one with fields to fill. Any other is first searched.
    """
    if len(task.files) != 1 or not {BROWSE, SEARCH} <= {*state.started.tools}:
        return None
    [file] = task.files
    if file.is_only_searched and task.decisions:
        return None
    if any(asks_for_whole(call.args) for decision in task.decisions for call in decision.calls) and task.judged:
        return Decision(is_final=True)
    if task.round > task.reopened_at + 1:  # it cannot be read
        return Decision(is_final=True)
    if not file.is_only_searched and (task.fields or task.decisions or file.size <= SHORT_FILE):
        return Decision(calls=(Call(action_id=BROWSE, args={"url": file.url, "whole": True}),))
    return Decision(calls=(Call(action_id=SEARCH, args={"query": task.question[:MAX_QUERY_CHARS]}),))


async def by_json(view: DecideView, ask: Ask) -> Decision:
    """The default protocol: one structured reply."""

    def read(reply: Reply) -> Decision:
        found = parse(DecideReply, reply)
        if found.next_step != "call_tools":
            return Decision(
                reply=found.reply.strip(), asks_back=found.next_step == "clarify" and bool(found.reply.strip())
            )
        return Decision(calls=tuple(proposed_call(view, c.action_id, c.args, c.purpose) for c in found.tool_calls))

    call = object_schema(
        purpose=TEXT,
        action_id={**TEXT, "enum": list(view.tools)},
        args={"anyOf": [{"additionalProperties": False, **bare(tool.parameters)} for tool in view.tools.values()]},
    )
    step = {**TEXT, "enum": ["call_tools", "reply", *(["clarify"] if view.may_ask_back else [])]}
    schema = object_schema(next_step=step, tool_calls=array_schema(call), reply=TEXT)
    return await ask(request(view, f"{tool_list(view)}\n\n{JSON_FORM}", schema=schema), read)


async def by_native_calls(view: DecideView, ask: Ask) -> Decision:
    """Through the server's own parallel tool calls."""
    tools = tuple(
        {
            "name": name,
            "description": tool.description,
            "parameters": {**tool.parameters, "properties": {"purpose": PURPOSE, **tool.parameters["properties"]}},
        }
        for name, tool in view.tools.items()
    )
    asked = request(view, NATIVE_FORM + index(view), schema=None, tools=tools)
    return await ask(asked, lambda reply: _read_native(view, reply))


def _read_native(view: DecideView, reply: Reply) -> Decision:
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


async def by_react(view: DecideView, ask: Ask) -> Decision:
    """As plain text, for a model that can write neither JSON nor tool calls."""
    asked = request(view, f"{tool_list(view)}\n\n{REACT_FORM}", REACT_CALL, schema=None, stop=(STOP,))
    return await ask(asked, lambda reply: _read_react(view, reply))


def _read_react(view: DecideView, reply: Reply) -> Decision:
    steps = _react_steps(printable(after_thinking(reply.text)))
    # An observation is the model's invention, and so is all that it builds on one.
    invented = next((at for at, (label, _) in enumerate(steps) if label == "observation"), None)
    steps, calls, answers, thought = steps[:invented], list[Call](), list[str](), ""
    for (label, text), (next_label, next_text) in zip(steps, [*steps[1:], ("", "")], strict=False):
        given = next_text if next_label == "action input" else None
        if label == "thought":
            thought = shorten(text, 200)
        elif label == "action" and (text in view.tools or not _NO_ACTION.match(text[:100])):
            calls.append(_react_call(view, text, given, thought))
        elif label == "final answer" or (label == "action" and given):
            answers.append(text if label == "final answer" else given or "")
    if reply.cut_off and not (calls and invented):
        raise ValueError("it was cut off")
    if calls:
        return Decision(calls=tuple(calls[:MAX_CALLS]))
    if answers:
        return Decision(reply=answers[-1])
    raise ValueError("it needs the lines Action: and Action Input:, or the line Final Answer:")


def _react_steps(text: str) -> list[tuple[str, str]]:
    labels = [found for found in _LABEL.finditer(text) if found[1]]
    ends = [*(found.start() for found in labels[1:]), len(text)]
    return [(found[1].lower(), text[found.end() : end].strip()) for found, end in zip(labels, ends, strict=False)]


def _react_call(view: DecideView, action: str, given: str | None, thought: str) -> Call:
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


class ClosedBookReply(Shape):
    next_step: Literal["call_tools", "reply"]
    tool_calls: tuple[object, ...] = ()
    reply: str = ""


async def closed_book(view: DecideView, ask: Ask) -> Decision:
    """The one request of a run that has no tools: a short answer from memory."""

    def read(reply: Reply) -> Decision:
        """A model that asks for a tool has no answer."""
        found = None if reply.calls else parse(ClosedBookReply, reply)
        return Decision(reply=found.reply.strip() if found and not found.tool_calls else "")

    prompt = defuse("\n".join([f"Today: {view.today}", *view.context, f"Question: {view.question}"]))
    asked = Request(system_message(CLOSED_BOOK, view.user_instructions), prompt, CLOSED_BOOK_SCHEMA, MAX_REPLY_TOKENS)
    return await ask(asked, read)
