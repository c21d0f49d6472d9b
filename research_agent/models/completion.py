"""Reads a completion in OpenAI's shape or Anthropic's. A stream is first joined into the body of a whole reply."""

import json
from collections.abc import Sequence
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
        choice = body["choices"][0] if "choices" in body else _choice_of_anthropic(body)
        message = choice["message"]
        ending = "refusal" if message.get("refusal") else choice.get("finish_reason")
        if body.get("error") or choice.get("error") or ending in FAILED:
            raise ValueError("it holds an error")
        functions = [call["function"] for call in message.get("tool_calls") or ()]
        calls = tuple(NativeCall(name=str(each["name"]), arguments=_json(each.get("arguments"))) for each in functions)
        is_declined = str(ending).startswith(DECLINED)  # Gemini adds its reason, as in "content_filter: RECITATION"
        content, tokens = text_of(message.get("content")), _tokens(body.get("usage") or {})
        return Reply(content, ending in CUT_OFF, tokens, calls, is_declined, thinking_of(message))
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
    is_misplaced = reply.is_only_thinking and not reply.cut_off and _is_an_object(reply.thinking, strict=False)
    return replace(reply, text=reply.thinking, thinking="") if is_misplaced else reply


def _is_an_object(text: str, strict: bool = True) -> bool:
    try:
        return isinstance(json.loads(text, strict=strict), dict)
    except (ValueError, RecursionError):
        return False


def _json(arguments: object) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments or {})


def _choice_of_anthropic(body: Any) -> dict[str, Any]:
    blocks = body["content"]
    calls = [(block["name"], block.get("input")) for block in blocks if block["type"] == "tool_use"]
    thinking = "".join(block.get("thinking") or "" for block in blocks)
    return _choice(text_of(blocks), thinking, calls, body.get("stop_reason"))


def _choice(text: str, thinking: str, calls: Sequence[tuple[str, object]], ending: str | None) -> dict[str, Any]:
    functions = [{"function": {"name": name, "arguments": arguments}} for name, arguments in calls]
    message = {"content": text, "reasoning_content": thinking, "tool_calls": functions}
    return {"message": message, "finish_reason": ending}


def _tokens(usage: Any) -> Tokens:
    """A server may give both OpenAI's names and Anthropic's, and keep only one set of them up to date."""

    def count(name: str, among: Any = usage) -> int:
        return found if isinstance(found := among.get(name), int) and 0 < found < 10**9 else 0

    sent, details = count("prompt_tokens"), usage.get("prompt_tokens_details") or {}
    written = max(count("completion_tokens"), sent and count("total_tokens") - sent)  # with Gemini's thinking
    cached = count("cached_tokens", details) or count("prompt_cache_hit_tokens")
    openai = Tokens(sent, written, cached, count("cache_write_tokens", details))
    read, stored = count("cache_read_input_tokens"), count("cache_creation_input_tokens")
    anthropic = Tokens(count("input_tokens") + read + stored, count("output_tokens"), read, stored)
    return max(openai, anthropic, key=lambda tokens: tokens.input + tokens.output)


class BrokenStream(Exception):
    """A part of the reply is lost, so none of it can be used."""


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)

    @property
    def is_whole(self) -> bool:
        return _is_an_object("".join(self.arguments))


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
        self._is_done = False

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
        calls = [(call.name, "".join(call.arguments) or "{}") for call in self._calls]
        choice = _choice("".join(self._text), "".join(self._thinking), calls, self._ending)
        return json.dumps({"choices": [choice], "usage": self._usage})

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
        self._write(self._text, part.get("text") or "")
        self._write(self._thinking, part.get("thinking") or "")
        if part.get("type") in ("tool_use", "input_json_delta"):
            arguments = part.get("partial_json") or part.get("input")
            self._add_call(event["index"], part.get("id"), part.get("name"), arguments)
        self._ending = part.get("stop_reason") or self._ending
        self._count(event.get("usage") or part.get("usage"))

    def _add_call(self, index: object, id_: str | None, name: str | None, arguments: object) -> None:
        """Gemini gives all its calls one index or none, and other servers repeat the name with every piece."""
        piece, call = _json(arguments) if arguments else "", self._open_calls.get(index)
        if not call or (name and call.name and ((id_ and id_ != call.id) or (piece.strip() and call.is_whole))):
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
