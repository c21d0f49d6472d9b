"""The options that one server takes: its provider's row at first, then mended by what it refuses."""

import re
from typing import Any

from research_agent.config.providers import Provider
from research_agent.models.model import Request
from research_agent.models.schemas import strict_schema

CAPS = ("max_tokens", "max_completion_tokens")
MIN_CAP = 500
_ABOUT_FORMAT = re.compile(r"json[_ ](schema|object|mode)|structured output|\bschema\b|\bgrammar\b", re.I)
_TOO_MANY = re.compile(r"too (large|big|high)|range|between|less than|at most|maximum|exceed|<=| > |范围", re.I)
_TAKES_ANY_JSON = re.compile(r"json_schema|type is unavailable|\bschema\b", re.IGNORECASE)
_ABOUT_STREAM = re.compile(r"\bstream(ing)?\b|流式", re.I)
_ABOUT_THINKING = re.compile(r"\bthink|\breasoning\b|思考", re.I)
_THINKING_SWITCHES = ("thinking", "enable_thinking", "reasoning_effort")
_FORMATS = ("response_format", "output_config")


class Dialect:
    def __init__(self, provider: Provider) -> None:
        self._provider, self._json_mode = provider, provider.json_mode
        self._caps = sorted(CAPS, key=lambda name: name != provider.cap)
        self._most_tokens: int | None = None  # that the server allows a reply
        self._fitting_tokens: int | None = None  # that its context has had room for
        self._refused = set(provider.refuses)
        self._stream_failed = self._whole_failed = False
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
        streams = "stream" not in self._refused and (self._whole_failed or not self._stream_failed)
        if streams and not is_anthropic:
            options["stream_options"] = {"include_usage": True}
        return {name: value for name, value in options.items() if name not in self._refused} | {"stream": streams}

    def change_delivery(self, sent: dict[str, Any]) -> None:
        """After a stream that was of no use, replies come whole. If that fails too, they are streamed for good."""
        if sent["stream"]:
            self._stream_failed = True
        else:
            self._whole_failed = True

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
