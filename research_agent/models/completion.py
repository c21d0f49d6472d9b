"""Reads a completion in OpenAI's shape or Anthropic's. A stream is first joined into the body of a whole reply."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

from research_agent.core.proposals import NativeCall
from research_agent.models.model import Reply, Tokens

CUT_OFF = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
FAILED = ("error", "network_error", "insufficient_system_resource")
DECLINED = ("content_filter", "refusal", "sensitive")
MAX_STREAM_CHARS = 50_000_000  # four times what the longest reply takes, with a frame around each token
DONE = "[DONE]"


def read_completion(text: str) -> Reply:
    """Raises ValueError for a body that is no completion."""
    try:
        body = json.loads(text)
        return _openai(body) if "choices" in body else _anthropic(body)
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError("it has another shape") from error


def text_of(content: Any) -> str:
    """Of a message or a piece of one, which is either text or a list of blocks."""
    return content if isinstance(content, str) else "".join(b["text"] for b in content or () if b["type"] == "text")


def thinking_of(message: Any) -> str:
    thinking = message.get("reasoning_content") or message.get("reasoning")
    return thinking if isinstance(thinking, str) else ""


def with_misplaced_json(reply: Reply) -> Reply:
    """Under a schema, some servers file the whole reply as thinking. An object amid other thought is only a draft."""
    if not reply.is_only_thinking or reply.cut_off:
        return reply
    try:
        is_object = isinstance(json.loads(reply.thinking, strict=False), dict)
    except (ValueError, RecursionError):
        return reply
    return replace(reply, text=reply.thinking, thinking="") if is_object else reply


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
        text_of(message.get("content")),
        thinking_of(message),
        "refusal" if message.get("refusal") else choice.get("finish_reason"),
        Tokens(sent, written, cached, _count(details, "cache_write_tokens")),
        [(function["name"], function.get("arguments")) for function in functions],
    )


def _anthropic(body: Any) -> Reply:
    usage = body.get("usage") or {}
    read, stored = _count(usage, "cache_read_input_tokens"), _count(usage, "cache_creation_input_tokens")
    return _reply(
        text_of(body["content"]),
        "".join(block.get("thinking") or "" for block in body["content"]),
        body.get("stop_reason"),
        Tokens(_count(usage, "input_tokens") + read + stored, _count(usage, "output_tokens"), read, stored),
        [(block["name"], block.get("input")) for block in body["content"] if block["type"] == "tool_use"],
    )


def _reply(text: str, thinking: str, ending: object, tokens: Tokens, calls: list[tuple[Any, Any]]) -> Reply:
    if ending in FAILED:
        raise ValueError(f"it ends with {ending}")
    native = tuple(
        NativeCall(name=str(name), arguments=args if isinstance(args, str) else json.dumps(args or {}))
        for name, args in calls
    )
    is_declined = str(ending).startswith(DECLINED)  # Gemini adds its reason, as in "content_filter: RECITATION"
    return Reply(text, ending in CUT_OFF, tokens, native, is_declined, thinking)


def _count(usage: Any, name: str) -> int:
    count = usage.get(name)
    return count if isinstance(count, int) and 0 < count < 10**9 else 0


class BrokenStream(Exception):
    """A part of the reply is lost, so none of it can be used."""


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)


class Stream:
    """Of either OpenAI's chunks or Anthropic's events."""

    def __init__(self) -> None:
        self.characters = 0  # that the model has written
        self.received = 0
        self._text, self._thinking = list[str](), list[str]()
        self._calls, self._open_calls = list[_Call](), dict[object, _Call]()
        self._usage: dict[str, Any] = {}
        self._ending: str | None = None
        self._error: object = None
        self._is_anthropic = self._is_done = False

    def add(self, event: str, data: str) -> None:
        """Raises BrokenStream."""
        self.received += len(data)
        if self.received > MAX_STREAM_CHARS:
            raise BrokenStream("the reply has no end")
        try:
            chunk = json.loads(data)
        except (ValueError, RecursionError):
            chunk = data.strip()
        if event == "error":
            self._error = (isinstance(chunk, dict) and chunk.get("error")) or chunk
        elif isinstance(chunk, dict):
            self._error = chunk.get("error") or self._error
            try:
                self._add_event(chunk) if "type" in chunk and "choices" not in chunk else self._add_chunk(chunk)
            except (LookupError, TypeError, AttributeError, ValueError):
                raise BrokenStream("an event has an unknown shape") from None
        elif chunk == DONE:
            self._is_done = True
        elif chunk and event == "message":  # under another name, it is a heartbeat
            raise BrokenStream("an event is damaged")

    def body(self) -> str:
        """A completion, or the server's error. Raises BrokenStream."""
        # OpenRouter follows the ending "length" with an error that only says so again.
        if (self._error and self._ending not in CUT_OFF) or self._ending in FAILED:
            error = self._error or f"the reply ended with {self._ending}"
            return json.dumps({"error": error if isinstance(error, dict) else str(error)})
        if not (self._ending or self._is_done):
            raise BrokenStream("it ended before the reply did")
        text, thinking = "".join(self._text), "".join(self._thinking)
        calls = [(call.name, "".join(call.arguments) or "{}") for call in self._calls]
        if self._is_anthropic:
            blocks = [{"type": "thinking", "thinking": thinking}, {"type": "text", "text": text}]
            blocks += ({"type": "tool_use", "name": name, "input": args} for name, args in calls)
            return json.dumps({"content": blocks, "stop_reason": self._ending, "usage": self._usage})
        functions = [{"function": {"name": name, "arguments": args}} for name, args in calls]
        message = {"content": text, "reasoning_content": thinking, "tool_calls": functions}
        return json.dumps({"choices": [{"message": message, "finish_reason": self._ending}], "usage": self._usage})

    def _add_chunk(self, chunk: dict[str, Any]) -> None:
        # Azure's filter sends chunks with no choice, and choices with no delta.
        choice = (chunk.get("choices") or [{}])[0]
        delta = choice.get("delta") or choice.get("message") or {}
        self._write(self._text, text_of(delta.get("content")))
        self._write(self._thinking, thinking_of(delta))
        for piece in delta.get("tool_calls") or ():
            function = piece.get("function") or {}
            self._add_call(piece.get("index"), piece.get("id"), function.get("name"), function.get("arguments"))
        self._error = choice.get("error") or self._error
        if self._ending != "refusal":
            self._ending = "refusal" if delta.get("refusal") else choice.get("finish_reason") or self._ending
        self._count(chunk.get("usage") or choice.get("usage"))  # the second is Moonshot's place

    def _add_event(self, event: dict[str, Any]) -> None:
        part = event.get("content_block") or event.get("delta") or event.get("message") or {}
        self._is_anthropic |= event["type"] == "message_start"
        self._write(self._text, part.get("text") or "")
        self._write(self._thinking, part.get("thinking") or "")
        if part.get("type") in ("tool_use", "input_json_delta"):
            self._add_call(
                event["index"], part.get("id"), part.get("name"), part.get("partial_json") or part.get("input")
            )
        self._ending = part.get("stop_reason") or self._ending
        self._count(event.get("usage") or part.get("usage"))

    def _add_call(self, index: object, id_: str | None, name: str | None, arguments: object) -> None:
        """Gemini gives all its calls one index or none, and other servers repeat the name with every piece."""
        piece = "" if not arguments else arguments if isinstance(arguments, str) else json.dumps(arguments)
        call = self._open_calls.get(index)
        if not call or (name and call.name and ((id_ and id_ != call.id) or (piece.strip() and _is_whole(call)))):
            self._calls.append(call := _Call())
            self._open_calls[index] = call
        call.id, call.name = call.id or id_ or "", call.name or name or ""
        self._write(call.arguments, piece)

    def _write(self, pieces: list[str], piece: object) -> None:
        if not isinstance(piece, str):
            raise TypeError
        if piece:
            pieces.append(piece)
            self.characters += len(piece)

    def _count(self, usage: dict[str, Any] | None) -> None:
        """Counts are running totals, and a later event may leave some out."""
        if usage:
            self._usage |= {name: count for name, count in usage.items() if count is not None}


def _is_whole(call: _Call) -> bool:
    try:
        return isinstance(json.loads("".join(call.arguments)), dict)
    except (ValueError, RecursionError):
        return False
