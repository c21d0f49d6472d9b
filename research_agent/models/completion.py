"""Reads the body of a completion, in OpenAI's shape or Anthropic's."""

import json
from typing import Any

from research_agent.core.proposals import NativeCall
from research_agent.models.model import Reply, Tokens

CUT_OFF = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
FAILED = ("error", "network_error", "insufficient_system_resource")
DECLINED = ("content_filter", "refusal", "sensitive")


def read_completion(text: str) -> Reply:
    """Raises ValueError for a body that is no completion."""
    try:
        body = json.loads(text)
        return _openai(body) if "choices" in body else _anthropic(body)
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError("it has another shape") from error


def _openai(body: Any) -> Reply:
    choice, usage = body["choices"][0], body.get("usage") or {}
    message, details = choice["message"], usage.get("prompt_tokens_details") or {}
    if body.get("error") or choice.get("error"):
        raise ValueError("it holds an error")
    sent = _count(usage, "prompt_tokens")
    written = max(
        _count(usage, "completion_tokens"), sent and _count(usage, "total_tokens") - sent
    )  # Gemini's thinking
    cached = _count(details, "cached_tokens") or _count(usage, "prompt_cache_hit_tokens")
    functions = [call["function"] for call in message.get("tool_calls") or ()]
    return _reply(
        message.get("content") or "",
        "refusal" if message.get("refusal") else choice.get("finish_reason"),
        Tokens(sent, written, cached, _count(details, "cache_write_tokens")),
        [(function["name"], function.get("arguments")) for function in functions],
    )


def _anthropic(body: Any) -> Reply:
    usage = body.get("usage") or {}
    read, stored = _count(usage, "cache_read_input_tokens"), _count(usage, "cache_creation_input_tokens")
    return _reply(
        body["content"],
        body.get("stop_reason"),
        Tokens(_count(usage, "input_tokens") + read + stored, _count(usage, "output_tokens"), read, stored),
        [(block["name"], block.get("input")) for block in body["content"] if block["type"] == "tool_use"],
    )


def _reply(content: Any, ending: object, tokens: Tokens, calls: list[tuple[Any, Any]]) -> Reply:
    if ending in FAILED:
        raise ValueError(f"it ends with {ending}")
    text = content if isinstance(content, str) else "".join(part["text"] for part in content if part["type"] == "text")
    native = tuple(
        NativeCall(name=str(name), arguments=args if isinstance(args, str) else json.dumps(args or {}))
        for name, args in calls
    )
    return Reply(text, ending in CUT_OFF, tokens, native, ending in DECLINED)


def _count(usage: Any, name: str) -> int:
    count = usage.get(name)
    return count if isinstance(count, int) and 0 < count < 10**9 else 0
