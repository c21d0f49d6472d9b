"""Any OpenAI-compatible server, through Agently. Its errors are translated here, once."""

import functools
import logging
import logging.config
import re
import threading
from typing import Any

import httpx

from research_agent.core.text import redact, shorten
from research_agent.models.model import ModelError, Reply, Request
from research_agent.settings import KEY_VARIABLE
from research_agent.web.proxy import proxy_for, proxy_settings
from research_agent.web.tls import tls_context

_IMPORTING = threading.Lock()
_OPTIONS = ("response_format", "temperature", "max_tokens")


@functools.cache
def _agently() -> Any:
    """Importing Agently would close the program's log handlers and send all logging to stdout."""
    with _IMPORTING:
        configure, logger_class = logging.config.dictConfig, logging.getLoggerClass()
        logging.config.dictConfig = lambda config: None
        try:
            from agently import Agently
        finally:
            logging.config.dictConfig = configure
            logging.setLoggerClass(logger_class)
    logging.getLogger("Agently").disabled = True  # its error lines can hold the key
    return Agently


class Gateway:
    def __init__(self, base_url: str, name: str, key: str) -> None:
        self.base_url, self._name, self._key = base_url, name, key
        self._refused: set[str] = set()
        self._agently, self._tls, self._proxy = _agently(), tls_context(), proxy_settings(proxy_for(base_url))

    async def complete(self, request: Request) -> Reply:
        options = self._options(request)
        call = self._agently.create_request()
        call.set_settings("OpenAICompatible", self._connection() | {"request_options": options})
        call.set_prompt("chat_history", list(request.instructions))
        call.input(request.prompt)  # alone in its slots, so Agently wraps nothing around it
        result = call.get_result()
        try:
            text, meta = await result.async_get_text(), await result.async_get_meta()
        except httpx.HTTPStatusError as error:
            raise self._refusal(error.response, options) from None
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            cause = self._safe(str(error) or "no answer")
            message = f"Cannot reach the model server ({cause}). Check --base-url and the network."
            raise ModelError(message, passing=True) from None
        except Exception as error:  # Agently raises many types for a reply that is cut or is not a completion
            cause = self._safe(f"{type(error).__name__}: {error}")
            raise ModelError(
                f"The server's reply is not a completion ({cause}). Check --base-url.", passing=True
            ) from None
        usage = meta.get("usage") if isinstance(meta.get("usage"), dict) else {}
        counts = [
            count if isinstance(count := usage.get(key), int) else 0 for key in ("prompt_tokens", "completion_tokens")
        ]
        return Reply(redact(str(text or ""), self._key), meta.get("finish_reason") == "length", *counts)

    def _connection(self) -> dict[str, Any]:
        return {
            "base_url": self.base_url,
            "model": self._name,
            "api_key": self._key or None,
            "stream": False,
            "request_retry": False,
            "strict_role_orders": False,
            "timeout": {"connect": 10.0, "read": None, "write": None, "pool": None},  # the run has the deadline
            "client_options": {
                "verify": self._tls,
                "trust_env": False,
                "proxy": self._proxy,
                "event_hooks": {"response": [_raise_for_status]},
            },
        }

    def _options(self, request: Request) -> dict[str, Any]:
        options = {
            "temperature": 0,
            "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens": request.max_tokens,
            "response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": request.schema}},
        }
        return {name: value for name, value in options.items() if name not in self._refused}

    def _refusal(self, response: httpx.Response, options: dict[str, Any]) -> ModelError:
        status = response.status_code
        quoted = re.search(r'"message"\s*:\s*"((?:[^"\\]|\\.)*)"', response.text)
        message = self._safe(quoted[1] if quoted else response.text).rstrip(".") or response.reason_phrase
        said = f"The model server answered HTTP {status}: {message}."
        if status in (400, 422):
            body = response.text.replace("json_schema", "response_format")
            if refused := [name for name in _OPTIONS if name in options and name in body]:
                self._refused.update(refused)
                return ModelError(said, passing=True, wait=0)
        if status in (401, 403):
            return ModelError(f"{said} Check the key in {KEY_VARIABLE}.")
        if status == 404 or status < 400:
            return ModelError(f"{said} Check --model, and --base-url, which usually ends in /v1.")
        after = re.fullmatch(r"\d{1,6}(\.\d+)?", response.headers.get("Retry-After", ""))
        return ModelError(said, passing=status in (408, 429) or status >= 500, wait=float(after[0]) if after else None)

    def _safe(self, text: str) -> str:
        return shorten(redact(text, self._key), 300)


async def _raise_for_status(response: httpx.Response) -> None:
    """Agently's own error has neither the body nor the headers."""
    if not response.is_success:
        await response.aread()
        response.raise_for_status()
