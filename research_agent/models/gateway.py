"""Any model server, through Agently. Its errors are translated here, once.

Its public API gives no headers, tool calls or full usage, so this file drives its requester plugins directly. Those
internals can change in any release, so pyproject.toml pins it narrowly. tests/models/test_agently.py tests each.
"""

import asyncio
import contextlib
import copy
import functools
import importlib.util
import logging
import logging.config
import re
import sys
import threading
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from typing import Any

import httpx

from research_agent.core.notices import WATCHER
from research_agent.core.text.words import redact, shorten
from research_agent.models.completion import DONE, Stream, read_completion, with_misplaced_json
from research_agent.models.endpoint import Dialect, Endpoint, classify, cleaned, inner_status, said
from research_agent.models.model import LastingFault, ModelError, Reply, Request, Silence, Tokens
from research_agent.sources.web.connections import proxy_for, proxy_settings, tls_context
from research_agent.sources.web.failures import retry_after

PLUGINS = {"openai": "OpenAICompatible", "anthropic": "AnthropicCompatible"}
DEFERRED = ("agently", "agently.core", "agently.core.application", "agently.builtins.plugins")
SSE = "text/event-stream"
PAUSE_SHARE, LONGEST_PAUSE_SECONDS = 0.1, 0.25  # of the stream's time so far, so that a short reply is not held up
TICK_SECONDS = 2.0
AT_HAND_SECONDS = 0.001  # a piece that comes sooner had already arrived
_STREAM_START = re.compile(rb"\s*(data|event)?:")
_IMPORTING = threading.Lock()
Events = AsyncGenerator[tuple[str, str | Exception], None]


def defer_agently() -> None:
    """Halves the time and memory of its import, by skipping the packages' `__init__`, which load all the rest of it.

    Not for a process with other people's code: Agently's modules then can no longer be imported in just any order.
    """
    with _IMPORTING:
        for name in () if "agently" in sys.modules else DEFERRED:
            if spec := importlib.util.find_spec(name):
                package = sys.modules[name] = importlib.util.module_from_spec(spec)
                vars(package)["__getattr__"] = functools.partial(_initialised, package)
    for library in ("httpx", "httpcore", "httpx2", "httpcore2"):  # as `__init__` would: they log every address
        logging.getLogger(library).setLevel(logging.WARNING)


def _initialised(package: Any, wanted: str) -> Any:
    """In case a later release of the modules that we use wants a name from it."""
    if wanted.startswith("__"):  # `inspect` tries such on every module
        raise AttributeError(wanted)
    del package.__getattr__
    package.__loader__.exec_module(package)
    return getattr(package, wanted)


@contextlib.contextmanager
def _keeping_logging() -> Iterator[None]:
    """Importing Agently would close the program's log handlers and send all logging to stdout."""
    configure, logger_class = logging.config.dictConfig, logging.getLoggerClass()
    logging.config.dictConfig = lambda config: None
    try:
        yield
    finally:
        logging.config.dictConfig = configure
        logging.setLoggerClass(logger_class)
    logging.getLogger("Agently").disabled = True  # its error lines can hold the key


class _Plugin:
    """One of Agently's requester plugins, with only the settings that it reads.

    Agently copies every inherited setting for each one that it looks up, and its own runner looks up dozens to report
    events and parse a reply that nobody here uses. That costs ten times what the request does.
    """

    def __init__(self, name: str) -> None:
        with _IMPORTING, _keeping_logging():
            # First, since the others cannot begin Agently's circle of imports.
            self._class = getattr(importlib.import_module(f"agently.builtins.plugins.ModelRequester.{name}"), name)
            from agently.builtins.plugins.PromptGenerator.AgentlyPromptGenerator import AgentlyPromptGenerator
            from agently.core.extension import PluginManager
            from agently.core.model import Prompt
            from agently.utils import Settings

        class Orphan(Settings):
            def get(self, key: str | None = None, default: Any = None, inherit: bool = True) -> Any:
                return super().get(key, default, inherit=False)  # the one way that copies nothing

        plugins = PluginManager(Settings()).register("PromptGenerator", AgentlyPromptGenerator)
        for_prompts = Orphan({"plugins": {"PromptGenerator": {"activate": AgentlyPromptGenerator.name}}})
        self._settings, self._prompt = Orphan, functools.partial(Prompt, plugins, for_prompts)
        self._defaults = {key: value for key, value in self._class.DEFAULT_SETTINGS.items() if key[0] != "$"}

    def events(self, request: Request, settings: dict[str, Any]) -> contextlib.aclosing[Events]:
        """The name and data of each event that the server sends. A failure is an event too.

        `request_model` wraps this in generators that it never closes. One of them yields when it is cancelled, which
        prints a RuntimeError if the loop ends before the garbage collector has closed it.
        """
        prompt = self._prompt()
        prompt.set("chat_history", list(request.instructions))
        prompt.set("input", request.prompt)  # alone in its slots, so Agently wraps nothing around it
        own = {self._class.name: copy.deepcopy(self._defaults) | settings}
        requester = self._class(prompt, self._settings({"plugins": {"ModelRequester": own}}))
        outgoing = requester.generate_request_data()
        if mark := outgoing.request_options.pop("cache_control", None):
            # At the top it would cache the prompt too, which costs more and is never sent again.
            examples = [block for message in outgoing.data["messages"][:-1] for block in message["content"]]
            for block in [*outgoing.data.get("system", ()), *examples][-1:]:
                block["cache_control"] = mark
        return contextlib.aclosing(requester._request_model_legacy(outgoing))


class _Paced(httpx.AsyncByteStream):
    """Reads a stream in batches. Waking for each token costs several times what reading it does."""

    def __init__(self, stream: httpx.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        asked, began = time.monotonic(), 0.0
        async for piece in self._stream:
            arrived = time.monotonic()
            began = began or arrived
            yield piece
            pause = min(PAUSE_SHARE * (arrived - began), LONGEST_PAUSE_SECONDS)
            if AT_HAND_SECONDS < arrived - asked < pause / 2:  # we have caught up, and a pause would gather several
                await asyncio.sleep(pause)
            asked = time.monotonic()

    async def aclose(self) -> None:
        await self._stream.aclose()


class _Whole(Exception):
    """Takes a response that is no stream out of Agently's hands, which would send the request a second time."""


class Gateway:
    def __init__(self, endpoint: Endpoint, must_cap: bool = False, silence: float | None = None) -> None:
        """`must_cap` when money is at stake, so that no request goes out with no limit on its reply.

        `silence` is the most seconds to wait for a reply to begin, or to go on.
        """
        self._endpoint, self._host, self._dialect = endpoint, endpoint.host, Dialect(endpoint.provider)
        self._must_cap, self._silence = must_cap, silence
        self._plugin = _Plugin(PLUGINS[endpoint.provider.wire])
        self._proxy = proxy_for(endpoint.url)
        self._connection = {"verify": tls_context(), "trust_env": False, "proxy": proxy_settings(self._proxy)}

    async def complete(self, request: Request) -> Reply:
        if self._must_cap and not self._dialect.cap:
            raise LastingFault(f"{self._host} takes no limit on a reply's length, so --max-cost cannot hold. Drop it.")
        options, stream = self._dialect.options(request), Stream()
        try:
            with _ticking(stream):
                response, text = await self._send(request, options, stream)
            reply = self._read(response, text, options)
        except ModelError as error:
            error.may_be_billed |= stream.characters > 0
            if error.may_be_billed and not options["stream"]:  # a gateway may have dropped it for being quiet
                self._dialect.change_delivery(options)
            raise
        if reply.tokens == Tokens():  # the budgets need the usage, which some servers give only with a whole reply
            self._dialect.change_delivery(options)
        return with_misplaced_json(reply) if request.schema else reply

    def _read(self, response: httpx.Response, text: str, options: dict[str, Any]) -> Reply:
        status, key = response.status_code, self._endpoint.key
        if response.is_success:
            with contextlib.suppress(ValueError):
                return read_completion(redact(text, key))
        body = cleaned(text, key)
        if response.is_success and not (status := inner_status(body) or 0):
            message = f"The reply of {self._host} is not a completion ({shorten(said(body), 100)})."
            raise ModelError(f"{message} Check {self._endpoint.url_setting}.", "wait", may_be_billed=True)
        error = classify(status, body, retry_after(response.headers), self._endpoint)
        if error.remedy == "shrink":
            is_mended = self._dialect.make_room(options, body)
        else:
            is_mended = status in (400, 422) and error.remedy != "correct" and self._dialect.mend(options, body)
        if is_mended:
            raise ModelError(f"{self._host} refused an option, which is now changed: {said(body)}.", "again")
        error.may_be_billed |= response.is_success and error.remedy == "wait" and status != 429
        raise error

    async def _send(self, request: Request, options: dict[str, Any], stream: Stream) -> tuple[httpx.Response, str]:
        """The response and its body. A stream's body is that of the same reply, sent whole."""
        responses: list[httpx.Response] = []

        async def look(response: httpx.Response) -> None:
            responses.append(response)
            if not (options["stream"] and response.is_success and SSE in response.headers.get("content-type", "")):
                await response.aread()
                raise _Whole
            assert isinstance(response.stream, httpx.AsyncByteStream)
            response.stream = _Paced(response.stream)

        sent = self._plugin.events(request, self._settings(options, look))
        try:
            async with asyncio.timeout(self._silence) as deadline, sent as events:
                async for event, data in events:
                    if isinstance(data, Exception):
                        raise data
                    if data == DONE and responses[0].is_closed:
                        continue  # Agently adds one to a stream that merely stopped
                    stream.add(event, data)
                    if event == "error":
                        break
                    if self._silence and data.strip():
                        deadline.reschedule(asyncio.get_running_loop().time() + self._silence)
            if not stream.received:
                self._dialect.change_delivery(options)
            return responses[0], stream.body()
        except _Whole:
            if _STREAM_START.match(responses[0].content):  # a stream that is labelled as something else
                self._dialect.change_delivery(options)
            return responses[0], responses[0].text
        except Exception as error:  # Agently raises many types
            if deadline.expired():
                message = f"{self._host} was silent for {self._silence:g} s. Try later, or raise --model-timeout."
                raise Silence(message, "wait", may_be_billed=True) from None
            raise self._lost(error) from None
        finally:
            for response in responses:  # after an error event, Agently leaves that to the garbage collector
                await response.aclose()

    def _lost(self, failure: Exception) -> ModelError:
        endpoint = self._endpoint
        cause = shorten(redact(str(failure), endpoint.key), 200) or type(failure).__name__
        if not isinstance(failure, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
            message = f"The connection to {self._host} broke ({cause}). Try again, or add --fallback-model."
            return ModelError(message, "wait", may_be_billed=True)
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            return LastingFault(f"The certificate of {self._host} is not trusted. Name its authority in SSL_CERT_FILE.")
        fix = "the proxy variables" if self._proxy else f"that it is running, {endpoint.url_setting} and the network"
        return ModelError(f"Cannot reach the model server {self._host} ({cause}). Check {fix}.", "wait")

    def _settings(self, options: dict[str, Any], hook: object) -> dict[str, Any]:
        return {
            "base_url": self._endpoint.url,
            "model": self._endpoint.name,
            "api_key": self._endpoint.key or None,
            "stream": options["stream"],
            "strict_role_orders": False,
            "request_options": options,
            "max_tokens": options.get("max_tokens"),  # the Anthropic plugin reads it only here
            "timeout": {"connect": 10.0, "read": None, "write": None, "pool": None},  # the deadlines are ours
            "client_options": {**self._connection, "event_hooks": {"response": [hook]}},
        }


@contextlib.contextmanager
def _ticking(stream: Stream) -> Iterator[None]:
    """Tells whoever watches a run that its model is still at work."""
    watcher, began, has_ticked = WATCHER.get(), time.monotonic(), False

    async def tick() -> None:
        nonlocal has_ticked
        while watcher:
            await asyncio.sleep(TICK_SECONDS)
            has_ticked, seconds = True, f"{time.monotonic() - began:.0f} s"
            writing = f"the model is writing: {seconds}, {stream.characters:,} characters"
            watcher(writing if stream.characters else f"waiting for the model: {seconds}")

    ticker = asyncio.create_task(tick())
    try:
        yield
    finally:
        ticker.cancel()
        if watcher and has_ticked:
            watcher("")
