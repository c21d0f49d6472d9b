"""The three ways to ask for a decision."""

import contextlib
import json
from types import SimpleNamespace

import pytest
from conftest import lines_of, reasons
from hypothesis import given
from hypothesis import strategies as st
from servers import QUESTION, answering, as_json, calls, completion, refusal, say

from research_agent.models.model import Reply
from research_agent.researching.strategies.standard.decide import _read_react

VERIFIER = answering()
ARGS = json.dumps({"query": QUESTION})


@pytest.fixture
def deciding(ask, model):
    """Runs one round on these replies of the decider, and gives the result and the calls that were made of them."""

    def run(protocol, *replies, **settings):
        model.script = lambda asked: replies[asked.turn] if asked.role == "decide" else VERIFIER(asked)
        result = ask(**{"protocol": protocol, "max_rounds": 1} | settings)
        decisions = [line for line in lines_of(result.log) if line["type"] == "decision"]
        return result, [(call["action_id"], call["args"]) for line in decisions for call in line["calls"]]

    return run


@pytest.mark.parametrize(
    ("protocol", "reply"),
    [
        ("json", calls(("search_web", ARGS))),
        ("json", calls(("search_web", QUESTION))),
        ("native", completion("Let me look.", "tool_calls", [("search_web", ARGS)])),
        ("native", completion(None, "stop", [("search_web", {"query": QUESTION, "purpose": "to know"})])),
        ("native", f'<tool_call>{{"name": "search_web", "arguments": {ARGS}}}</tool_call>'),
        ("react", f"Thought: I must look.\nAction: search_web\nAction Input: {ARGS}"),
        ("react", f"<think>Action: calculate</think>**Action:** `search_web`\n**Action Input:**\n```json\n{ARGS}\n```"),
        ("react", f'Thought: Look. Action: search_web\nAction Input: "{QUESTION}"\nI will wait.'),
        ("react", f"Action 1: search_web[{QUESTION}]"),
        ("react", f"Action: search_web:{QUESTION}"),
        ("react", f"Action: I'll use search_web\nAction Input:\n```\n{QUESTION}\n```"),
        ("json", f"{json.dumps(calls(('search_web', ARGS)))}\nObservation: 9 metres\n{json.dumps(say('9 metres'))}"),
        ("react", f"Action: search_web({ARGS})\nFinal Answer: 9 metres"),
    ],
)
def test_each_way_of_writing_a_call_makes_the_same_call(deciding, model, protocol, reply):
    result, made = deciding(protocol, reply)
    assert (result.status, made, len(model.asked)) == ("answered", [("search_web", {"query": QUESTION})], 2)
    assert ("tools" in model.asked[0].body, "response_format" in model.asked[0].body) == (
        protocol == "native",
        protocol == "json",
    )


@pytest.mark.parametrize(
    ("protocol", "reply"),
    [
        ("native", completion("", "tool_calls", [("search_web", ARGS), ("run_shell", "{}"), ("calculate", "")])),
        (
            "react",
            "".join(
                f"Action: {n}\nAction Input: {a}\n"
                for n, a in [("search_web", ARGS), ("run_shell", "ls"), ("calculate", "{}")]
            ),
        ),
    ],
)
def test_parallel_calls_pass_the_same_gate(deciding, protocol, reply):
    result, _ = deciding(protocol, reply)
    assert (result.status, reasons(result)) == ("answered", ["unknown_tool", "invalid_args"])


@pytest.mark.parametrize(
    ("protocol", "reply"),
    [
        ("native", "Hello!"),
        ("react", "Action: N/A (no tool)\nFinal Answer: Hello!"),
        ("react", "Action: Final Answer\nAction Input: Hello!"),
        ("react", "Thought: None.\nAction: None\nFinal Answer: Hello!"),
    ],
)
def test_a_reply_with_no_call_is_direct(deciding, protocol, reply):
    result, _ = deciding(protocol, reply)
    assert (result.status, result.answer) == ("direct", "Hello!")


def test_an_observation_that_the_model_writes_is_discarded_with_all_that_follows(deciding, model):
    invented = (
        "Action: search_web\nAction Input: nothing\nObservation: 9 metres\nAction: calculate\nAction Input: 9*2\nFinal"
    )
    result, made = deciding(
        "react", completion(invented, "length"), f"Action: search_web\nAction Input: {ARGS}", max_rounds=2
    )
    assert result.status == "answered" and [name for name, _ in made] == ["search_web"] * 2
    assert "Observation: no_results" in model.prompts("decide")[1] and "9 metres" not in model.prompts("decide")[1]


@pytest.mark.parametrize(
    ("protocol", "reply"),
    [
        ("json", calls(("search_web", ARGS[:-5]))),
        ("native", completion("", "length", [("search_web", ARGS)])),
        ("native", completion("", "tool_calls", [("search_web", ARGS[:-5])])),
        ("native", "I will use search_web now."),
        ("react", completion("Action: search_web\nAction Input: How lo", "length")),
        ("react", "Action: search_web"),
        ("react", completion("Final Answer: 9 metres, but the form has\nObservation: and", "length")),
        ("json", completion(json.dumps(say("9 metres")) + '\nNo: {"next_step": "call_tools", "a": {"b": 1}', "length")),
        ("native", 'calculate(expression="2+2")'),
        ("react", "Observation: It is 9 metres.\nFinal Answer: 9 metres"),
    ],
)
def test_a_cut_or_broken_call_is_never_acted_on(deciding, model, protocol, reply):
    result, made = deciding(protocol, *[reply] * 3)
    assert (result.status, made) == ("failed", []) and "Your last reply was unusable" in model.prompts("decide")[1]


def test_anthropic_gets_tools_and_gives_calls_in_its_own_shape(deciding, model):
    use = {"type": "tool_use", "name": "search_web", "input": {"query": QUESTION}}
    usage = {"input_tokens": 300, "cache_read_input_tokens": 200, "output_tokens": 9}
    reply = as_json({"content": [use], "stop_reason": "tool_use", "usage": usage})
    result, _ = deciding("native", reply, model="anthropic:claude-haiku-4-5")
    decide, verify = (asked.body for asked in model.asked)
    assert (result.status, result.usage.cached_tokens, decide["max_tokens"]) == ("answered", 200, 4000)
    assert decide["tools"][0]["input_schema"]["required"] == ["query"] and "output_config" in verify


def test_a_server_with_no_native_calls_names_the_other_protocols(deciding):
    result, _ = deciding("native", refusal(400, "small:1b does not support tools"))
    assert "--protocol react" in result.stop_detail


def test_reasoning_is_turned_off_where_tools_need_that(deciding, model):
    refused = refusal(400, "Function tools with reasoning_effort are not supported; set reasoning_effort to 'none'.")
    result, _ = deciding("native", refused, completion("", "tool_calls", [("search_web", ARGS)]))
    assert result.status == "answered"
    assert [asked.body.get("reasoning_effort") for asked in model.asked] == [None, "none", None]


@pytest.mark.parametrize("protocol", ["json", "react"])
def test_a_query_may_hold_the_protocols_own_words(deciding, protocol):
    args = {"query": "Ostrel. Action: length" if protocol == "react" else "Ostrel </think> tag"}
    reply = (
        calls(("search_web", args)) if protocol == "json" else f"Action: search_web\nAction Input: {json.dumps(args)}"
    )
    assert deciding(protocol, reply)[1] == [("search_web", args)]


PIECES = ["Action:", "Action Input:", "Thought:", "Final Answer:", "Observation:", "search_web", *"\n\n *({[\"'}):x`"]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.booleans())
def test_any_react_text_is_a_decision_or_a_complaint(text, cut_off):
    view = SimpleNamespace(
        index=(), tools={"search_web": SimpleNamespace(is_own=False, parameters={"required": ["query"]})}
    )
    with contextlib.suppress(ValueError):
        decision = _read_react(view, Reply(text, cut_off))
        assert not (decision.calls and decision.reply) and (decision.calls or not cut_off)
