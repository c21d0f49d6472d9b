"""Each of Agently's internals that models/gateway.py uses. Run these before widening the pin."""

import asyncio
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from conftest import cli
from servers import QUESTION, Response, answering, refusal

from research_agent.models.gateway import PLUGINS, _Plugin
from research_agent.models.model import Request

SYSTEM = {"role": "system", "content": "Be brief."}
REQUEST = Request((SYSTEM,), "Who built {it}?", None, 50)
SETTINGS = {"model": "m", "stream": False, "strict_role_orders": False, "max_tokens": 50}
each_plugin = pytest.mark.parametrize("name", PLUGINS.values())


def send(name, model, **settings):
    async def events():
        async with _Plugin(name).events(REQUEST, SETTINGS | {"base_url": model.url} | settings) as sent:
            return [event async for event, _ in sent]

    return asyncio.run(events())


def test_its_import_configures_logging_through_dictconfig_and_names_its_logger():
    code = """
import logging.config
calls = []
logging.config.dictConfig = calls.append
from agently import Agently
print(bool(calls), Agently.logger.name)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["True", "Agently"]


@each_plugin
def test_a_request_needs_only_a_part_of_agently_and_is_the_same_once_the_rest_is_loaded(name, model):
    code = f"""
import asyncio, logging, sys
from research_agent.models.gateway import _Plugin, defer_agently
from research_agent.models.model import GREETING

async def send():
    async with _Plugin({name!r}).events(GREETING, {SETTINGS | {"base_url": model.url}!r}) as sent:
        return [event async for event, _ in sent]

defer_agently()
assert "error" not in asyncio.run(send())
assert "agently.base" not in sys.modules and not logging.root.handlers and logging.getLoggerClass() is logging.Logger
from agently import Agently
from agently.core import BaseAgent
assert isinstance(Agently.create_agent(), BaseAgent)
assert "error" not in asyncio.run(send())
"""
    subprocess.run([sys.executable, "-c", code], check=True)
    assert model.asked[0].body == model.asked[1].body


def test_a_command_with_a_file_of_tools_leaves_agently_whole_for_it(model, flags):
    Path("mine.py").write_text(
        "from research_agent import tool\n"
        "@tool\n"
        "def offered() -> str:\n"
        "    import agently\n"
        "    return 'It offers ' + ' '.join(name for name in dir(agently) if name == 'Agently')\n"
    )
    model.script = answering([("offered", {})], fact="It offers")
    cli("ask", QUESTION, "--tools-from=mine.py", *flags)
    assert "It offers Agently" in model.prompts("verify")[0]


@each_plugin
def test_a_requester_class_has_its_defaults(name):
    assert {"base_url", "stream", "client_options", "request_options", "timeout"} <= _Plugin(name)._defaults.keys()


def test_settings_can_be_read_without_their_parents():
    settings = _Plugin(PLUGINS["openai"])._settings
    child = settings({"own": {"key": 1}}, parent=settings({"inherited": 2}))
    assert (child.get("own.key"), child.get("inherited", 0)) == (1, 0)


def test_a_prompt_adds_nothing_to_its_history_and_input(model):
    send(PLUGINS["openai"], model)
    assert model.asked[0].body["messages"] == [SYSTEM, {"role": "user", "content": REQUEST.prompt}]


@each_plugin
def test_a_requester_sends_the_model_the_key_and_the_options(name, model):
    send(name, model, api_key="secret", request_options={"temperature": 0.5, "max_tokens": 50})
    [asked] = model.asked
    assert [asked.body[key] for key in ("model", "stream", "temperature", "max_tokens")] == ["m", False, 0.5, 50]
    assert asked.prompt == REQUEST.prompt and {"secret", "Bearer secret"} & set(asked.headers.values())


@each_plugin
def test_a_hook_gets_the_raw_response_and_its_error_is_an_event_with_no_retry(name, model):
    seen = []

    async def hook(response: httpx.Response):
        seen.append((response.status_code, response.headers["Retry-After"]))
        await response.aread()
        response.raise_for_status()

    model.script = lambda asked: refusal(503, "busy", **{"Retry-After": "7"})
    events = send(name, model, client_options={"event_hooks": {"response": [hook]}})
    assert seen == [(503, "7")] and "error" in events


def streamed(name, model, body):
    """Each event, and whether the response was closed when it came."""
    responses = []

    async def hook(response):
        responses.append(response)

    async def events():
        own = {"base_url": model.url, "stream": True, "client_options": {"event_hooks": {"response": [hook]}}}
        async with _Plugin(name).events(REQUEST, SETTINGS | own) as sent:
            return [(*event, responses[0].is_closed) async for event in sent]

    model.script = lambda asked: Response(body, 200, {"Content-Type": "text/event-stream"})
    return asyncio.run(events())


@each_plugin
def test_a_streams_events_come_with_their_names_and_an_error_with_its_data(name, model):
    events = streamed(name, model, ": comment\n\nevent: ping\ndata: 1\n\ndata: 2\n\nevent: error\ndata: 3\n\n")
    assert [event[:2] for event in events[:3]] == [("ping", "1"), ("message", "2"), ("error", "3")]


@pytest.mark.parametrize(("body", "is_closed"), [("data: [DONE]\n\n", False), ("", True)])
def test_the_ending_that_agently_makes_up_comes_after_the_response_is_closed(model, body, is_closed):
    assert streamed(PLUGINS["openai"], model, body) == [("message", "[DONE]", is_closed)]
