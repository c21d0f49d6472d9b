"""Any model server, through Agently. Its errors are translated here, once."""

import contextlib
import functools
import logging
import logging.config
import threading
from typing import Any

import httpx

from research_agent.core.text import redact, shorten
from research_agent.models import faults
from research_agent.models.completion import read_completion
from research_agent.models.dialect import Dialect
from research_agent.models.endpoint import Endpoint
from research_agent.models.model import LastingFault, ModelError, Reply, Request
from research_agent.web.failures import retry_after
from research_agent.web.proxy import proxy_for, proxy_settings
from research_agent.web.tls import tls_context

PLUGINS = {"openai": "OpenAICompatible", "anthropic": "AnthropicCompatible"}
_IMPORTING = threading.Lock()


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
    def __init__(self, endpoint: Endpoint, must_cap: bool = False) -> None:
        """`must_cap` when money is at stake, so that no request goes out with no limit on its reply."""
        self._endpoint, self._dialect, self._must_cap = endpoint, Dialect(endpoint.provider), must_cap
        self._agently, self._tls, self._proxy = _agently(), tls_context(), proxy_settings(proxy_for(endpoint.url))

    async def complete(self, request: Request) -> Reply:
        if self._must_cap and not self._dialect.cap:
            raise LastingFault(
                f"{self._endpoint.host} takes no limit on a reply's length, so --max-cost cannot hold. Drop it."
            )
        options = self._dialect.options(request)
        response = await self._send(request, options)
        status, key = response.status_code, self._endpoint.key
        if response.is_success:
            with contextlib.suppress(ValueError):
                return read_completion(redact(response.text, key))
        body = faults.cleaned(response.text, key)
        if response.is_success and not (status := faults.inner_status(body) or 0):
            message = f"The reply of {self._endpoint.host} is not a completion ({shorten(faults.said(body), 100)})."
            raise ModelError(f"{message} Check {self._endpoint.url_setting}.", "wait", may_be_billed=True)
        error = faults.classify(status, body, retry_after(response.headers), self._endpoint)
        if error.remedy == "shrink":
            is_mended = self._dialect.make_room(options, body)
        else:
            is_mended = status in (400, 422) and error.remedy != "correct" and self._dialect.mend(options, body)
        if is_mended:
            raise ModelError(
                f"{self._endpoint.host} refused an option, which is now changed: {faults.said(body)}.", "again"
            )
        error.may_be_billed |= response.is_success and error.remedy == "wait" and status != 429
        raise error

    async def _send(self, request: Request, options: dict[str, Any]) -> httpx.Response:
        """Agently's own result and errors lack the headers, the tool calls and most of the usage."""
        responses: list[httpx.Response] = []

        async def keep(response: httpx.Response) -> None:
            await response.aread()
            responses.append(response)
            response.raise_for_status()

        plugin, call = PLUGINS[self._endpoint.provider.wire], self._agently.create_request()
        call.set_settings("plugins.ModelRequester.activate", plugin)
        call.set_settings(f"plugins.ModelRequester.{plugin}", self._settings(options, keep))
        call.set_prompt("chat_history", list(request.instructions))
        call.input(request.prompt)  # alone in its slots, so Agently wraps nothing around it
        failure: Exception | None = None
        try:
            await call.get_result().async_get_text()
        except Exception as error:  # Agently raises many types
            failure = error
        if responses:
            return responses[0]
        endpoint, cause = (
            self._endpoint,
            shorten(redact(str(failure), self._endpoint.key), 200) or type(failure).__name__,
        )
        if not isinstance(failure, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
            message = f"The connection to {endpoint.host} broke ({cause}). Try again, or add --fallback-model."
            raise ModelError(message, "wait", may_be_billed=True)
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            raise LastingFault(
                f"The certificate of {endpoint.host} is not trusted. Name its authority in SSL_CERT_FILE."
            )
        fix = "the proxy variables" if self._proxy else f"that it is running, {endpoint.url_setting} and the network"
        raise ModelError(f"Cannot reach the model server {endpoint.host} ({cause}). Check {fix}.", "wait")

    def _settings(self, options: dict[str, Any], hook: object) -> dict[str, Any]:
        return {
            "base_url": self._endpoint.url,
            "model": self._endpoint.name,
            "api_key": self._endpoint.key or None,
            "stream": False,
            "request_retry": False,
            "strict_role_orders": False,
            "request_options": options,
            "max_tokens": options.get("max_tokens"),  # the Anthropic plugin reads it only here
            "timeout": {"connect": 10.0, "read": None, "write": None, "pool": None},  # the run has the deadline
            "client_options": {
                "verify": self._tls,
                "trust_env": False,
                "proxy": self._proxy,
                "event_hooks": {"response": [hook]},
            },
        }
