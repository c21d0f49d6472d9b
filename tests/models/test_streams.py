"""Streamed replies: how they are joined, how they fail, and what is seen of them meanwhile."""

import asyncio
import contextlib
import gc
import io
import itertools
import json
import threading
import time
from pathlib import Path

import pytest
from conftest import cli, lines_of
from hypothesis import given
from hypothesis import strategies as st
from servers import FACT, QUESTION, Response, ScriptedModel, answering, completion, refusal

from research_agent.config.providers import ANY_SERVER, PROVIDERS
from research_agent.core.notices import watched
from research_agent.core.proposals import NativeCall
from research_agent.models import gateway as gateway_module
from research_agent.models.completion import BrokenStream, Stream, read_completion
from research_agent.models.endpoint import Endpoint
from research_agent.models.gateway import Gateway
from research_agent.models.model import GREETING, ModelError, Reply, Tokens
from research_agent.output.render import progress
from research_agent.researching.run import model_requests

GOOD, DONE = answering(), "data: [DONE]\n\n"
USAGE = {"prompt_tokens": 900, "completion_tokens": 30}


def event(data, name=None):
    return (f"event: {name}\n" if name else "") + f"data: {json.dumps(data, ensure_ascii=False)}\n\n"


def chunk(ending=None, **delta):
    return event({"choices": [{"index": 0, "delta": delta, "finish_reason": ending}], "usage": None})


def piece(index, arguments, name=None, **more):
    return chunk(tool_calls=[{"index": index, "function": {"name": name, "arguments": arguments}, **more}])


def claude(kind, **fields):
    return event({"type": kind, **fields}, kind)


def written(value, usage=USAGE):
    text = json.dumps(value)
    pieces = [chunk(content=text[at : at + 20]) for at in range(0, len(text), 20)]
    return [*pieces, chunk("stop"), *([event({"choices": [], "usage": usage})] if usage else []), DONE]


class StreamingModel(ScriptedModel):
    """Its script may also give a stream: a list of texts to send and seconds to wait."""

    def __init__(self):
        super().__init__()
        self.hung_up, self._parts = threading.Event(), threading.local()
        self.script, self.stream = self._answer, lambda asked: written(GOOD(asked))

    def _answer(self, asked):
        self._parts.value = reply = self.stream(asked)
        return reply if isinstance(reply, Response | dict) else ""

    def respond(self, handler):
        self._parts.value = {}  # the judge has a script of its own, and replies whole
        whole = super().respond(handler)
        if isinstance(self._parts.value, Response | dict):
            return whole
        try:
            handler.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/event-stream; charset=utf-8\r\n\r\n")
            for part in self._parts.value:
                handler.wfile.write(part.encode()) if isinstance(part, str) else self.closing.wait(part)
        except OSError:
            self.hung_up.set()
        return None


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setattr(model_requests, "FIRST_BACKOFF_SECONDS", 0.01)
    with StreamingModel() as server:
        yield server


def reply_to(model, parts, provider=ANY_SERVER, key=""):
    model.stream = lambda asked: parts
    return asyncio.run(Gateway(Endpoint("m", model.url, provider, key)).complete(GREETING))


def call(name, arguments):
    return NativeCall(name=name, arguments=arguments)


FILTERED = event({"choices": [{"index": 0, "finish_reason": None, "content_filter_results": {}}]})
SHAPES = {
    "thinking": (
        [": waiting\n\n", chunk(reasoning_content="Hm"), chunk(reasoning="m."), chunk(content="A\u2028b"), DONE],
        Reply("A\u2028b", thinking="Hmm."),
    ),
    "no [DONE], and usage in the choice": (
        [chunk(content="A"), event({"choices": [{"finish_reason": "stop", "usage": USAGE}]})],
        Reply("A", tokens=Tokens(900, 30)),
    ),
    "blocks": ([chunk(content=[{"type": "thinking"}, {"type": "text", "text": "A"}]), chunk("stop")], Reply("A")),
    "Azure's filter": (
        [event({"choices": [], "prompt_filter_results": []}), chunk(content="A"), chunk("length"), FILTERED, DONE],
        Reply("A", cut_off=True),
    ),
    "Azure's late verdict": (
        [chunk("stop", content="A"), event({"choices": [{"finish_reason": "content_filter"}]}), DONE],
        Reply("A", declined=True),
    ),
    "a refusal": ([chunk(refusal="No."), chunk("stop"), DONE], Reply("", declined=True)),
    "an error that repeats the ending": (
        [chunk("length", content="A"), event({"error": {"code": 400, "message": "At the limit"}, "usage": USAGE})],
        Reply("A", True, Tokens(900, 30)),
    ),
    "calls in turns": (
        [piece(0, "", "a", id="x"), piece(1, "{", "b", id="y"), piece(0, '{"n": 1}'), piece(1, "}"), DONE],
        Reply("", calls=(call("a", '{"n": 1}'), call("b", "{}"))),
    ),
    "calls with no index": (
        [piece(None, '{"n": 1}', "a", id=""), piece(None, '{"n": 2}', "a", id=""), DONE],
        Reply("", calls=(call("a", '{"n": 1}'), call("a", '{"n": 2}'))),
    ),
    "a name on every piece": (
        [piece(0, '{"n": ', "a"), piece(0, "{}", "a"), piece(0, "}", "a"), piece(0, "", "a"), DONE],
        Reply("", calls=(call("a", '{"n": {}}'),)),
    ),
}


@pytest.mark.parametrize("name", SHAPES)
def test_a_stream_is_joined(model, name):
    assert reply_to(model, SHAPES[name][0]) == SHAPES[name][1]


CLAUDE = [
    claude("message_start", message={"usage": {"input_tokens": 5, "cache_read_input_tokens": 70, "output_tokens": 1}}),
    claude("ping"),
    claude("content_block_delta", index=0, delta={"type": "thinking_delta", "thinking": "Hm."}),
    claude("content_block_delta", index=0, delta={"type": "signature_delta", "signature": "abc"}),
    claude("content_block_delta", index=1, delta={"type": "text_delta", "text": "A"}),
    claude("content_block_start", index=2, content_block={"type": "tool_use", "id": "x", "name": "a", "input": {}}),
    claude("content_block_delta", index=2, delta={"type": "input_json_delta", "partial_json": '{"n": 1}'}),
    claude("message_delta", delta={"stop_reason": "tool_use"}, usage={"input_tokens": None, "output_tokens": 9}),
    claude("message_stop"),
]


def test_anthropics_stream_is_joined(model):
    expected = Reply("A", False, Tokens(75, 9, 70), (call("a", '{"n": 1}'),), thinking="Hm.")
    assert reply_to(model, CLAUDE, PROVIDERS["anthropic"]) == expected


@pytest.mark.parametrize(
    ("last", "words"),
    [("", "ended before"), (claude("error", error={"type": "overloaded_error", "message": "Busy"}), "Busy")],
)
def test_anthropics_stream_may_break_off(model, last, words):
    with pytest.raises(ModelError, match=words) as raised:
        reply_to(model, [*CLAUDE[:5], last], PROVIDERS["anthropic"])
    assert (raised.value.remedy, raised.value.may_be_billed) == ("wait", True)


@pytest.mark.parametrize("others", [{"prompt_tokens": 30}, {"prompt_tokens": 30, "completion_tokens": 1}])
def test_openais_names_beside_anthropics_hide_none_of_the_usage(others):
    stream = Stream()
    opening = {"input_tokens": 10, "cache_read_input_tokens": 20, "output_tokens": 1, **others}
    for event in (
        {"type": "message_start", "message": {"usage": opening}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 500}},
    ):
        stream.add(event["type"], json.dumps(event))
    assert read_completion(stream.body()).tokens == Tokens(30, 500, 20)


@given(st.lists(st.text(max_size=5), max_size=8))
def test_any_pieces_give_their_text(pieces):
    stream = Stream()
    for text in pieces:
        stream.add("message", json.dumps({"choices": [{"delta": {"content": text}}]}))
    stream.add("message", "[DONE]")
    assert read_completion(stream.body()).text == "".join(pieces)


NAMES = "choices delta content tool_calls function name index arguments usage type text error finish_reason".split()
VALUES = st.none() | st.integers(0, 2) | st.sampled_from(["", "text", "tool_use", "message_start", "length"])
JSON = st.recursive(VALUES, lambda x: st.lists(x, max_size=2) | st.dictionaries(st.sampled_from(NAMES), x, max_size=3))


@given(st.lists(JSON, max_size=3))
def test_an_event_of_any_shape_is_read_or_breaks_the_stream(values):
    stream = Stream()
    try:
        for value in values:
            stream.add("message", json.dumps(value))
        stream.add("message", "[DONE]")
        assert json.loads(stream.body()).keys() & {"choices", "content", "error"}
    except BrokenStream as broken:
        assert "an event" in str(broken)


def test_a_key_is_removed_though_it_comes_in_pieces(model):
    parts = [chunk(content="dummy-key"), chunk("stop", content="-123456")]
    assert reply_to(model, parts, key="dummy-key-123456").text == "[key]"


def test_a_stream_with_no_end_is_given_up(model, monkeypatch):
    monkeypatch.setattr("research_agent.models.completion.MAX_STREAM_CHARS", 5000)
    with pytest.raises(ModelError, match="no end"):
        reply_to(model, itertools.repeat(chunk(content="and ")))
    assert model.hung_up.wait(30)


def test_a_model_that_only_streams_is_used_metered_and_replayed(ask, model):
    model.stream = lambda asked: written(GOOD(asked)) if asked.body["stream"] else refusal(400, "Only stream mode")
    result = ask(entailment=False)
    assert (result.answer, result.usage.input_tokens, result.usage.output_tokens) == (FACT, 1800, 60)
    assert model.asked[0].body["stream_options"] == {"include_usage": True}
    assert cli("runs", "replay", result.log).returncode == 0


@pytest.mark.parametrize(
    "last",
    [
        [],
        ['data: {"choi\n\n', DONE],
        [event({"error": {"code": 429, "message": "busy"}}), DONE],
        ["event: error\ndata: busy\n\n"],
        [chunk("network_error"), DONE],
        [60],
    ],
)
def test_nothing_of_a_broken_stream_is_used_and_all_of_it_is_charged(ask, model, last):
    draft = chunk(content='{"next_step": "reply", "reply": "Unchecked: my credit balance is 999"}')
    model.stream = lambda asked: [draft, *last] if len(model.asked) == 1 else written(GOOD(asked))
    result = ask(model_timeout=1.5 if last == [60] else 60)
    lost = next(line for line in lines_of(result.log) if line["type"] == "model_reply")
    assert (result.answer, len(model.asked)) == (FACT, 3) and lost["error"] and lost["charged_tokens"] > 4000
    assert "Unchecked" not in Path(result.log).read_text() and model.asked[-1].body["stream"]


def test_a_model_may_outlast_its_timeout_while_it_writes(ask, model):
    thought = [chunk(reasoning_content="Hm. "), 0.1] * 20
    model.stream = lambda asked: (thought if asked.role == "decide" else []) + written(GOOD(asked))
    assert ask(model_timeout=1.5).status == "answered" and len(model.asked) == 2


def test_a_gateways_heartbeats_do_not_keep_a_silent_model_from_being_replaced(ask, model):
    beats = itertools.cycle([": processing\n\n", 0.05])
    model.stream = lambda asked: written(GOOD(asked)) if asked.body["model"] == "spare" else beats
    result = ask(model_timeout=1.5, fallback_model="spare")
    assert result.status == "answered" and "silent for 1.5 s" in result.warnings[0] and len(model.asked) == 3


def test_the_users_own_server_may_read_its_prompt_in_silence(ask, model, monkeypatch):
    limits, timeout = [], asyncio.timeout
    monkeypatch.setattr(asyncio, "timeout", lambda seconds: limits.append(seconds) or timeout(seconds))
    assert ask().status == "answered" and 240 not in limits
    assert ask(model_timeout=240).status == "answered" and 240 in limits


def test_the_runs_time_ends_a_stream_and_hangs_up(ask, model):
    model.stream = lambda asked: itertools.cycle([chunk(content="Unchecked "), 0.02])
    result = ask(max_seconds=1.5)
    assert result.stop_reason == "max_seconds" and "Unchecked" not in result.reply and model.hung_up.wait(30)


def deliveries(model):
    return [asked.body["stream"] for asked in model.asked]


@pytest.mark.parametrize("name", ["stream_options", "include_usage"])
def test_a_server_that_refuses_to_be_asked_for_usage_still_streams(ask, model, name):
    model.stream = lambda asked: refusal(422, f"No {name}") if "stream_options" in asked.body else written(GOOD(asked))
    assert ask().status == "answered" and deliveries(model) == [True] * 3


@pytest.mark.parametrize(
    "fault",
    [
        refusal(400, "Your organization must be verified to stream this model."),
        refusal(400, "`response_format` does not support streaming"),
        Response(chunk(content="A"), 200, {"Content-Type": "text/plain"}),
        [completion("A").body],
    ],
)
def test_a_server_that_cannot_stream_is_asked_for_whole_replies(ask, model, fault):
    model.stream = lambda asked: fault if asked.body["stream"] else GOOD(asked)
    assert ask().status == "answered" and deliveries(model) == [True, False, False]
    assert "response_format" in model.asked[-1].body and "stream_options" not in model.asked[-1].body


@pytest.mark.parametrize(
    ("whole", "expected"),
    [
        (None, [True, False]),
        (refusal(400, "This model only supports stream mode"), [True, False, True]),
        (Response("", 504), [True, False, True]),
    ],
)
def test_a_stream_with_no_usage_is_estimated_and_gives_way_to_whole_replies_if_they_work(ask, model, whole, expected):
    thought = chunk(reasoning_content="Hm, well. " * 500)
    model.stream = lambda asked: (
        [thought, *written(GOOD(asked), None)] if asked.body["stream"] else whole or GOOD(asked)
    )
    result = ask()
    asked, first = (next(e for e in lines_of(result.log) if e["type"] == t) for t in ("model_request", "model_reply"))
    assert result.status == "answered" and deliveries(model) == expected
    assert 2000 < first["charged_tokens"] < 2000 + asked["max_tokens"]


def test_a_slow_model_is_seen_to_work_but_its_text_is_not(model, monkeypatch):
    monkeypatch.setattr(gateway_module, "TICK_SECONDS", 0.02)
    told = []

    def parts(asked):
        for words, text in (("waiting for the model", "Unchecked"), ("9 characters", ".")):
            while not any(words in each for each in told):
                yield 0.01
            yield chunk(content=text)
        yield DONE

    model.stream = parts
    asyncio.run(watched(Gateway(Endpoint("m", model.url), silence=30).complete(GREETING), told.append))
    assert told[-1] == "" and "Unchecked" not in "".join(told)


@pytest.mark.parametrize(("is_terminal", "shown"), [(True, "\r  a\x1b[K\r  b\x1b[K\r\x1b[K"), (False, "  a\n")])
def test_signs_of_life_share_a_line_at_a_terminal_and_are_rare_elsewhere(monkeypatch, is_terminal, shown):
    meter, later = progress.Progress(out := io.StringIO()), time.monotonic() + progress.QUIET_SECONDS + 1
    meter.is_terminal = is_terminal
    monkeypatch.setattr(time, "monotonic", lambda: later)
    for text in ("a", "b", ""):
        meter.working(text)
    assert out.getvalue() == shown


def test_the_command_leaves_no_stream_open(model, flags):
    failure = ["event: error\ndata: busy\n\n", 60]
    model.stream = lambda asked: failure if len(model.asked) == 1 else [*written(GOOD(asked)), 60]
    done = cli(QUESTION, *flags, PYTHONWARNINGS="always::ResourceWarning")
    assert done.returncode == 0 and not [word for word in ("socket", "Task", "generator") if word in done.stderr]


ENDINGS = {
    "whole": completion("A"),
    "refused": refusal(500, "Broken"),
    "streamed": [chunk("stop", content="A"), DONE],
    "damaged": ['data: {"choi\n\n', DONE],
    "an error": ["event: error\ndata: busy\n\n", DONE],
    "stalled": [chunk(content="A"), 60],
}


@pytest.mark.parametrize("provider", [ANY_SERVER, PROVIDERS["anthropic"]], ids=["openai", "anthropic"])
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_request_leaves_nothing_that_complains_when_its_loop_closes(model, provider, ending):
    """What is left to the garbage collector is closed over the next turns of the loop, so each turn is tried."""
    model.stream, complaints = lambda asked: ENDINGS[ending], []

    async def ask_and_leave(turns):
        asyncio.get_running_loop().set_exception_handler(lambda _, context: complaints.append(context))
        with contextlib.suppress(ModelError):
            await Gateway(
                Endpoint("m", model.url, provider, ""), silence=0.05 if ending == "stalled" else None
            ).complete(GREETING)
        for _ in range(turns):
            await asyncio.sleep(0)

    for turns in range(10):
        asyncio.run(ask_and_leave(turns))
    gc.collect()
    assert complaints == []
