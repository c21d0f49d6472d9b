"""One model's server: where it is, which key may go there, which options it takes, and what its errors mean."""

import contextlib
import json
import os
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from research_agent.config.providers import ANY_SERVER, PROVIDERS, Provider, split_model
from research_agent.config.settings import KEY_VARIABLE, Settings
from research_agent.config.validators import server_url
from research_agent.config.variables import api_key, variable
from research_agent.core.errors import SetupError
from research_agent.core.text.words import any_of, redact, shorten
from research_agent.models.model import LastingFault, ModelError, Request
from research_agent.models.schemas import strict_schema

CAPS = ("max_tokens", "max_completion_tokens")
MIN_CAP = 500
_ABOUT_FORMAT = re.compile(r"json[_ ](schema|object|mode)|structured output|\bschemas?\b|\bgrammar\b", re.I)
_TOO_MANY = re.compile(r"too (large|big|high)|range|between|less than|at most|maximum|exceed|<=| > |范围", re.I)
_TAKES_ANY_JSON = re.compile(r"json_schema|type is unavailable|\bschemas?\b", re.IGNORECASE)
_ABOUT_STREAM = re.compile(r"\bstream(ing)?\b|流式", re.I)
_ABOUT_THINKING = re.compile(r"\bthink|\breasoning\b|思考", re.I)
_THINKING_SWITCHES = ("thinking", "enable_thinking", "reasoning_effort")
_FORMATS = ("response_format", "output_config")

MAX_ERROR_CHARS = 20_000
DECLINED = "The model or its filter declined. Reword the question, or use another --model."
BAD_KEY = any_of(r"invalid[_ ](x-)?api[-_ ]key|incorrect[_ ]api[_ ]key|api key not valid|authentication_error")
NO_CREDIT = any_of(
    r"insufficient[_ ](user_quota|quota|balance|credits|funds)|credit[_ ]balance|exceeded_current_quota",
    "arrearage|余额不足|credits are depleted",
    r'billing_(error|hard_limit|not_active)|spend_limit|api usage limits|FreeTierOnly|"code": *"?1113\b',
)
# Qwen's limit per minute, under OpenAI's code for no credit.
PASSING_QUOTA = any_of(r"allocated quota exceeded|#token-limit")
NO_QUOTA = any_of(r'\blimit: 0(?!\.?\d)|"code": *"?1310\b')  # none in Gemini's free tier; Zhipu's is spent for the week
DAY_SPENT = any_of(r"PerDayPer(Project|User)|free-models-per-day")  # Gemini, OpenRouter
WRONG_PLACE = any_of(r"user location is not supported|not available in your region")
UNKNOWN_MODEL = any_of(
    r"model_(not_found|decommissioned)|invalid[_ ]model|unknown model|DeploymentNotFound|not a valid model|模型不存在",
    r"model\b.{0,80}(not exist|not found)|unexpected model name",
)
OVERFLOW = any_of(
    r"context[_ ](length|window|size)|(prompt|input) (is )?too long|input token (count|length)|range of input length",
    r"request too large|tokens \+ `?max_new_tokens",
    r'reduce the length|model token limit|too large for model|maximum model length|"code": *"?1261\b',
)
FILTERED = any_of(
    r"content[_ ](filter|management policy)|moderation|data_inspection_failed|不安全或敏感|unsafe or sensitive",
    r"content exists risk|prompt was flagged",
)
NO_MEMORY = any_of(r"requires more system memory|out of memory")
MALFORMED = any_of(r"tool_use_failed|json_validate_failed|failed to parse (input|tool call)|error parsing tool call")
NO_TOOLS = any_of(
    r"(not support|requires?)\b.{0,40}(tool|function call|--jinja)|tools?\b.{0,60}(not supported|unsupported)"
)


@dataclass(frozen=True)
class Endpoint:
    name: str  # as the server knows the model
    url: str
    provider: Provider = ANY_SERVER
    key: str = field(default="", repr=False)
    key_variable: str = KEY_VARIABLE
    url_setting: str = "--base-url"  # what the user changes to move it

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]


def locate(spec: str, settings: Settings) -> Endpoint:
    """`--base-url` serves bare names and --model's provider. It gets its own key, and never a provider's."""
    prefix, name = split_model(spec, bool(settings.base_url))
    provider = PROVIDERS[prefix] if prefix else ANY_SERVER
    if settings.base_url and prefix in (None, split_model(settings.model, True)[0]):
        return Endpoint(name, _with_path(settings.base_url, provider), provider, api_key(KEY_VARIABLE))
    key_variable = next(filter(variable, provider.key_variables), provider.key_variables[0])
    key, moved = api_key(key_variable), variable(provider.url_variable)
    if not key and not provider.is_self_hosted:
        origin = settings.origins.get("model", "") if spec == settings.model else ""
        chosen = "" if origin in ("", "model", "--model") else f" The model was chosen by {origin}."
        raise SetupError(f"{spec} needs a key. Set {key_variable} in the environment or in .env.{chosen}")
    if not moved and "RESOURCE" in provider.url:
        raise SetupError(f"{spec} needs {provider.url_variable}, such as https://NAME.openai.azure.com.")
    # A .env file may have come with someone else's folder.
    if key and moved and os.environ.get(key_variable) and not os.environ.get(provider.url_variable):
        raise SetupError(
            f".env sets {provider.url_variable}, which would redirect the {key_variable} of your environment. "
            "Set both in the same place."
        )
    url = _moved_url(moved, provider) if moved else provider.url
    return Endpoint(name, url, provider, key, key_variable, provider.url_variable)


def _moved_url(typed: str, provider: Provider) -> str:
    usual = urlsplit(provider.url)
    if "://" not in typed:  # as OLLAMA_HOST usually is
        has_port = typed.rpartition("]")[2].count(":") or not usual.port or "/" in typed
        host = f"localhost{typed}" if typed.startswith(":") else typed
        typed = f"{usual.scheme}://{host}" + ("" if has_port else f":{usual.port}")
    try:
        return _with_path(server_url(typed.replace("//0.0.0.0", "//localhost")), provider)
    except ValueError as error:
        raise SetupError(f"{provider.url_variable} cannot be used: {error}.") from None


def _with_path(url: str, provider: Provider) -> str:
    """People give the bare server, the API's root, or the whole endpoint."""
    if provider is PROVIDERS["azure"]:  # its portal shows a deployment's URL in the dated API
        url = re.sub(r"(?<!/)/openai(/(deployments/|responses|v1\b).*)?$", "/openai/v1", url)
    url = url.removesuffix("/chat/completions").removesuffix("/messages")
    if provider.wire == "anthropic":  # its SDK's base URL stops before /v1
        return url.removesuffix("/v1") + "/v1"
    return url if urlsplit(url).path else url + urlsplit(provider.url).path


class Dialect:
    def __init__(self, provider: Provider) -> None:
        self._provider, self._json_mode = provider, provider.json_mode
        self._caps = sorted(CAPS, key=lambda name: name != provider.cap)
        self._most_tokens: int | None = None  # that the server allows a reply
        self._fitting_tokens: int | None = None  # that its context has had room for
        self._refused, self._failed = set(provider.refuses), set[str]()  # options; ways of delivery
        self._for_tools: dict[str, Any] = {}

    @property
    def cap(self) -> str | None:
        """The option that limits a reply, unless the server has refused both of its names."""
        return next((name for name in self._caps if name not in self._refused), None)

    def options(self, request: Request) -> dict[str, Any]:
        is_anthropic = self._provider.wire == "anthropic"
        options = dict(self._provider.options)
        if self.cap:
            options[self.cap] = min(filter(None, (request.max_tokens, self._most_tokens, self._fitting_tokens)))
        if request.bias:
            options["logit_bias"] = list(map(list, request.bias))
        if request.stop:
            options["stop_sequences" if is_anthropic else "stop"] = list(request.stop)
        if request.tools and is_anthropic:
            options["tools"] = [
                {"name": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]}
                for tool in request.tools
            ]
        elif request.tools:
            options["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
            options |= {"parallel_tool_calls": True, **self._for_tools}
        if request.schema:
            options |= self._format(request.schema)
        streams = "stream" not in self._refused and self._failed != {"stream"}
        if streams and not is_anthropic:
            options["stream_options"] = {"include_usage": True}
        return {name: value for name, value in options.items() if name not in self._refused} | {"stream": streams}

    def change_delivery(self, sent: dict[str, Any]) -> None:
        """After a stream that was of no use, replies come whole. If that fails too, they are streamed for good."""
        self._failed.add("stream" if sent["stream"] else "whole")

    def make_room(self, sent: dict[str, Any], overflow: str) -> bool:
        """Halves the reply's share of a context that is too small. False if it is the prompt that must shrink."""
        cap = next((sent[name] for name in CAPS if name in sent), 0)
        counts_reply = re.search(rf"\b{cap}\b|max_(new_|completion_)?tokens|request too large", overflow, re.I)
        sizes = re.search(r"length (?:is|of) (\d+).*?(\d+) (?:in|tokens from) the (?:input )?messages", overflow)
        fits = cap > MIN_CAP and counts_reply and not (sizes and int(sizes[2]) + MIN_CAP > int(sizes[1]))
        self._fitting_tokens = max(MIN_CAP, cap // 2) if fits else None
        return bool(fits)

    def mend(self, sent: dict[str, Any], refusal: str) -> bool:
        """Learns from a refusal of the options `sent`. False if it is about none of them."""
        cap = next((name for name in CAPS if name in sent), "")
        refusal = refusal.replace("include_usage", "stream_options")
        droppable = (name for name in sent if name not in ("tools", "stream"))
        named = [name for name in droppable if re.search(rf"(?<![\w-]){name}(?!\w)", refusal, re.ASCII)]
        if not named and _ABOUT_THINKING.search(refusal):
            named = [name for name in _THINKING_SWITCHES if name in sent]
        if cap in named and _TOO_MANY.search(refusal):
            self._most_tokens = max(MIN_CAP, sent[cap] // 2)
            return bool(sent[cap] > MIN_CAP)
        if "tools" in sent and "reasoning_effort" not in sent and re.search(r"reasoning_effort to \W*none", refusal):
            self._for_tools = {"reasoning_effort": "none"}
        elif unsupported := [name for name in named if name not in _FORMATS]:
            self._refused.update(unsupported)
            if set(unsupported) & set(_THINKING_SWITCHES):
                self._refused.add("temperature")  # at 0, a model that thinks repeats itself
        elif _ABOUT_STREAM.search(refusal) and (sent["stream"] or "stream" not in self._refused):
            if sent["stream"]:
                self._refused.add("stream")
            self.change_delivery(sent)
        elif any(name in sent and (name in named or _ABOUT_FORMAT.search(refusal)) for name in _FORMATS):
            if sent.get("response_format", {}).get("type") == "json_schema" and _TAKES_ANY_JSON.search(refusal):
                self._json_mode = "object"
            else:
                self._refused.update(_FORMATS)
        else:
            return False
        return True

    def _format(self, schema: dict[str, Any]) -> dict[str, Any]:
        if self._json_mode == "object":
            return {"response_format": {"type": "json_object"}}
        if self._provider.wire == "anthropic":
            return {"output_config": {"format": {"type": "json_schema", "schema": schema}}}
        strict = strict_schema(schema)
        if strict and self._provider.requires_all:
            schema = strict
        described = {"name": "reply", "schema": schema, "strict": schema == strict}
        return {"response_format": {"type": "json_schema", "json_schema": described}}


def cleaned(body: str, key: str) -> str:
    """With no key however it was escaped, and no echo of the request or the generation, whose words would mislead."""

    def without_echo(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return {name: value for name, value in pairs if name not in ("failed_generation", "input")}

    with contextlib.suppress(ValueError, RecursionError):
        body = json.dumps(json.loads(body, object_pairs_hook=without_echo), ensure_ascii=False)
    return redact(body[:MAX_ERROR_CHARS], key)


def said(body: str) -> str:
    """The server's own words, wherever in its JSON they stand."""

    def words(value: Any) -> list[str]:
        if isinstance(value, dict):
            names = ("error", "message", "detail", "msg", "metadata", "raw")
            return [part for name in names if name in value for part in words(value[name])]
        return [part for item in value for part in words(item)] if isinstance(value, list) else [str(value or "")]

    try:
        found = ": ".join(filter(None, words(json.loads(body))))
    except (ValueError, RecursionError):
        found = re.sub(r"<[^<>]*>", " ", body[:2000])
    return shorten(found or body, 300).rstrip(". ")


def inner_status(body: str) -> int | None:
    """The status that an error sent under status 200 stands for."""
    if not re.search(r'"error"\s*:\s*[{"]', body):
        return None
    code = re.search(r'"(?:code|status)"\s*:\s*"?([45]\d\d)\b', body)
    return int(code[1]) if code else 502


def classify(status: int, body: str, wait: float | None, endpoint: Endpoint) -> ModelError:
    """Status codes alone mislead: a spent account is a 400, a 402 or a 429."""
    cause = f"{endpoint.host} answered HTTP {status}" + (f": {words}." if (words := said(body)) else ".")
    named = re.search(r"(?i)(?:retry|try again) (?:in|after) (\d{1,5}(?:\.\d+)?) ?s", body)  # Gemini, Groq, Azure
    wait = float(named[1]) if wait is None and named else wait

    def lasting(advice: str) -> LastingFault:
        return LastingFault(f"{cause} {advice}")

    if FILTERED.search(body):
        return ModelError(f"{cause} {DECLINED}")
    if NO_MEMORY.search(body):
        return lasting("Use a smaller model, or free some memory.")
    if (status == 402 and wait is None) or (NO_CREDIT.search(body) and not PASSING_QUOTA.search(body)):
        return lasting("The account has no credit left. Add some, or name another --model.")
    if status == 429 and NO_QUOTA.search(body):
        return lasting("The account's plan has no quota for this model. Upgrade it, or name another --model.")
    if status == 429 and DAY_SPENT.search(body):
        return lasting("Today's quota for this model is spent. Go on tomorrow, or name another --model.")
    if WRONG_PLACE.search(body):
        return lasting("The provider does not serve your country or region. Name another --model.")
    if status in (401, 403) or BAD_KEY.search(body):
        if not endpoint.key:
            return lasting(f"No key was sent. Set {endpoint.key_variable}.")
        return lasting(f"Check the key in {endpoint.key_variable}, and that it is for this server and model.")
    if status == 413 or (OVERFLOW.search(body) and (status != 429 or "too large" in body)):
        return ModelError(f"{cause} The prompt does not fit. {endpoint.provider.more_context}.", "shrink")
    if MALFORMED.search(body):
        return ModelError(shorten(words, 200), "correct", may_be_billed=True)
    if status != 429 and NO_TOOLS.search(body):
        return lasting("It takes no native tool calls. Use --protocol json or --protocol react.")
    if status != 429 and UNKNOWN_MODEL.search(body):
        return lasting(f"It has no model {endpoint.name!r}. Check the name in --model, or pull the model.")
    if status in (404, 405) or status < 400:
        return lasting(f"Check the name in --model, and {endpoint.url_setting}, which usually ends in /v1.")
    if status in (402, 429):
        return ModelError(f"{cause} Try later, lower --concurrency, or add --fallback-model.", "wait", wait)
    if status in (408, 409, 425) or status >= 500:
        may_be_billed = status in (504, 524)
        return ModelError(f"{cause} Try later, or add --fallback-model.", "wait", wait, may_be_billed)
    return ModelError(f"{cause} Check that it is a chat model, or try another --protocol or --model.")
