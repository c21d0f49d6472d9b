"""What each kind of server is sent, and what is made of a model's thinking."""

import json

import jsonschema
import pytest
from servers import QUESTION, answering, as_json, calls, refusal

from research_agent import tool
from research_agent.models.schemas import strict_schema

GOOD, TEXT = answering(), {"type": "string"}


def objects_in(node):
    if isinstance(node, dict):
        yield from [node] if node.get("type") == "object" else []
        node = list(node.values())
    for each in node if isinstance(node, list) else ():
        yield from objects_in(each)


def test_openai_gets_strict_schemas_and_a_null_is_an_argument_left_out(ask, model):
    def script(asked):
        described = asked.body["response_format"]["json_schema"]
        shapes = list(objects_in(described["schema"]))
        assert described["strict"]
        assert all(s["required"] == list(s["properties"]) and s["additionalProperties"] is False for s in shapes)
        if asked.role == "verify":
            return GOOD(asked)
        names = next(shape["required"] for shape in shapes if "query" in shape["required"])
        reply = calls(("search_web", dict.fromkeys(names) | {"query": QUESTION}))
        jsonschema.validate(reply, described["schema"])
        assert len(names) > 1
        return reply

    model.script = script
    result = ask(model="openai:m")
    assert (result.status, result.failures, len(model.asked)) == ("answered", [], 2)
    assert model.judged[0].body["response_format"]["json_schema"]["strict"]


def test_a_tool_that_strict_mode_cannot_describe_turns_it_off(ask, model):
    @tool
    def label(tags: dict[str, str]) -> str:
        """Labels a thing."""

    assert ask(model="openai:m", tools=[label, "search_web", "browse_page"]).status == "answered"
    assert model.asked[0].body["response_format"]["json_schema"]["strict"] is False


@pytest.mark.parametrize(
    "value", [{}, {"type": "object"}, {"type": "array"}, {"type": "object", "additionalProperties": TEXT}]
)
def test_a_free_value_has_no_strict_schema(value):
    assert strict_schema({"type": "object", "properties": {"a": value}}) is None


def test_a_server_with_a_grammar_keeps_its_optional_arguments(ask, model):
    ask(model="llamacpp:m")
    assert "null" not in json.dumps(model.asked[0].body["response_format"])


@pytest.mark.parametrize(
    ("provider", "switch", "off", "words"),
    [
        ("ollama", "reasoning_effort", "none", 'invalid reasoning value: "none"'),
        ("ollama", "reasoning_effort", "none", 'invalid think value: "none"'),
        ("deepseek", "thinking", {"type": "disabled"}, "Unknown field: thinking"),
        ("qwen", "enable_thinking", False, "The value of the enable_thinking parameter is restricted to True."),
        ("zai", "reasoning_effort", "low", "该模型不支持思考"),
    ],
)
def test_thinking_is_turned_down_or_else_the_temperature_is_left_alone(ask, model, provider, switch, off, words):
    model.script = lambda asked: refusal(400, words) if switch in asked.body else GOOD(asked)
    assert ask(model=f"{provider}:m").status == "answered" and len(model.asked) == 3
    assert model.asked[0].body[switch] == off and "temperature" not in model.asked[-1].body


def thought(text, name="reasoning_content"):
    message = {"content": None, name: text}
    return as_json({"choices": [{"message": message, "finish_reason": "stop"}], "usage": {"completion_tokens": 9}})


@pytest.mark.parametrize("name", ["reasoning_content", "reasoning"])
def test_a_reply_that_the_server_filed_as_thinking_is_read(ask, model, name):
    model.script = lambda asked: thought(json.dumps(GOOD(asked)), name)
    assert ask().status == "answered" and len(model.asked) == 2


@pytest.mark.parametrize("protocol", ["json", "native", "react"])
def test_a_draft_amid_thinking_is_no_reply_and_the_cause_is_named(ask, model, protocol):
    model.script = lambda asked: thought('Perhaps {"next_step": "reply", "reply": "Unchecked"}, or not.')
    result = ask(protocol=protocol)
    assert result.status == "failed" and "reasoning parser" in result.reply and "Unchecked" not in result.reply


@pytest.mark.parametrize("prompts", ["standard", "small"])
def test_anthropic_is_asked_to_cache_the_instructions_and_not_the_prompt(ask, model, prompts):
    ask(model="anthropic:m", prompts=prompts)
    body = model.asked[0].body
    blocks = [*body["system"], *(block for message in body["messages"][:-1] for block in message["content"])]
    assert [block for block in blocks if "cache_control" in block] == blocks[-1:]
    assert "cache_control" not in json.dumps(body["messages"][-1])
    assert not body.keys() & {"cache_control", "thinking", "temperature", "stream_options"}


def test_a_server_that_refuses_the_cache_mark_goes_without(ask, model):
    refused = refusal(400, "system.0.cache_control: Extra inputs are not permitted")
    model.script = lambda asked: refused if "cache_control" in json.dumps(asked.body) else GOOD(asked)
    assert ask(model="anthropic:m").status == "answered" and len(model.asked) == 3
