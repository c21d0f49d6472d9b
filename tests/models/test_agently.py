"""Each of Agently's internals that models/gateway.py uses. Run these before widening the pin."""

import asyncio
import subprocess
import sys

import httpx
import pytest
from servers import Response, refusal

from research_agent.models.gateway import PLUGINS, _agently, _Plugin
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
def test_the_plugin_manager_gives_a_requester_class_with_its_defaults(name):
    plugin = _agently().plugin_manager.get_plugin("ModelRequester", name)
    assert {"base_url", "stream", "client_options", "request_options", "timeout"} <= plugin.DEFAULT_SETTINGS.keys()


def test_settings_can_be_read_without_their_parents():
    _agently()
    from agently.utils import Settings

    child = Settings({"own": {"key": 1}}, parent=Settings({"inherited": 2}))
    assert (child.get("own.key", None, inherit=False), child.get("inherited", 0, inherit=False)) == (1, 0)


def test_the_global_settings_hold_what_a_prompt_needs():
    settings = _agently().settings
    assert settings.get("prompt")["role_mapping"] and settings.get("plugins.PromptGenerator")["activate"]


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
