"""Gets a usable reply out of a model, or says why not."""

import asyncio
import dataclasses
import random
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from research_agent.core.text.words import printable, shorten
from research_agent.models.configured import MAX_REPLY_TOKENS, ConfiguredModel
from research_agent.models.endpoint import DECLINED
from research_agent.models.metering import most_tokens, was_cut
from research_agent.models.model import ModelError, Reply, Request
from research_agent.researching.run.budget import Reservation

T = TypeVar("T")

MAX_TRIES = {"none": 1, "shrink": 1, "wait": 4, "correct": 3, "again": 8}  # by remedy
FIRST_BACKOFF_SECONDS, BACKOFF_FACTOR = 0.6, 3
THINKING_FACTOR = 4
ONLY_THINKING = "it is all thinking, with no reply after it"

# Given a request, it gives the reply, and the budget that cut it off if one did.
Attempt = Callable[[Request], Awaitable[tuple[Reply, Exception | None]]]


async def until_usable(
    model: ConfiguredModel,
    request: Request,
    attempt: Attempt,
    parse: Callable[[Reply], T],
    seconds_left: Callable[[], float],
) -> T:
    """`parse` raises ValueError with what to correct. Raises the last ModelError, or Stop."""
    tries: Counter[str] = Counter()
    biases = model.profile.logit_bias
    asked = request = dataclasses.replace(
        request, bias=tuple((word, biases[word]) for word in request.verdict_words if word in biases)
    )
    while True:
        try:
            asked = dataclasses.replace(asked, max_tokens=max(request.max_tokens, model.reply_tokens))
            reply, limit = await attempt(asked)
            if reply.declined:
                raise ModelError(DECLINED)
            try:
                return parse(reply)
            except ValueError as problem:
                raise _unusable(model, asked, reply, limit, str(problem)) from None
        except ModelError as error:
            tries[error.remedy] += 1
            if tries[error.remedy] >= MAX_TRIES[error.remedy]:
                raise _final(error) from None
            if error.remedy == "correct":
                # A stop sequence may be what ended a reasoning model's thought.
                prompt = f"{request.prompt}\n\nYour last reply was unusable: {error}."
                asked = dataclasses.replace(request, prompt=prompt, stop=())
            elif error.remedy == "wait":
                backoff = FIRST_BACKOFF_SECONDS * BACKOFF_FACTOR ** (tries["wait"] - 1)
                least, most = (backoff / 2, backoff) if error.wait is None else (error.wait, 1.1 * error.wait)
                if (wait := random.uniform(least, most)) >= seconds_left():
                    raise
                await asyncio.sleep(wait)


async def metered(
    model: ConfiguredModel,
    request: Request,
    reserved: Reservation,
    seconds: float | None,
    record: Callable[[dict[str, Any]], None],
    has_successor: bool = False,
) -> tuple[Reply, Exception | None]:
    """One attempt within what was reserved for it. `record` is told what it used, even if its reply was lost."""

    def charge(fields: dict[str, Any]) -> None:
        reserved.charged = fields.get("charged_usd", 0.0)
        record(fields)

    request = dataclasses.replace(request, max_tokens=reserved.reply_tokens)
    try:
        reply = await model.complete(request, seconds, "none" if has_successor else "wait")
    except ModelError as error:
        # A reply that never arrived may have used all that was reserved.
        used = {"charged_tokens": reserved.prompt_tokens + reserved.reply_tokens, "charged_usd": reserved.dollars}
        charge({"error": str(error), **(used if error.may_be_billed else {})})
        if has_successor and error.may_be_billed and reserved.is_tight:
            error.remedy = "none"  # another loss would leave its successor nothing
        raise
    charge(_usage(model, request, reply, reserved))
    ran_out = reply.cut_off and not 0 < reply.tokens.output < reserved.reply_tokens // 2
    return reply, reserved.limit if ran_out else None


def _usage(model: ConfiguredModel, request: Request, reply: Reply, reserved: Reservation) -> dict[str, Any]:
    """The fields of a reply's event. What the server did not count is charged by an estimate on the high side."""
    tokens, calls = reply.tokens, [{name: printable(text) for name, text in call} for call in reply.calls]
    estimate = most_tokens(f"{reply.thinking}{reply.text}{calls}")
    written = reserved.reply_tokens if reply.cut_off else min(reserved.reply_tokens, estimate)
    charged = dataclasses.replace(tokens, input=tokens.input or reserved.prompt_tokens, output=tokens.output or written)
    dollars = model.price(charged)
    warning = f"The server of {model.name} read only part of a prompt, so the model missed some of it."
    return {
        "text": printable(reply.text),
        "calls": calls,
        "cut_off": reply.cut_off,
        "warning": f"{warning} {model.more_context}." if was_cut(request, tokens.input) else None,
        "input_tokens": tokens.input,
        "cached_tokens": tokens.cache_read,
        "output_tokens": tokens.output,
        "cost_usd": dollars,
        "charged_tokens": charged.input + charged.output,
        "charged_usd": dollars or 0.0,
    }


def _unusable(model: ConfiguredModel, asked: Request, reply: Reply, limit: Exception | None, problem: str) -> Exception:
    if limit:
        return limit
    if was_cut(asked, reply.tokens.input):
        return ModelError(f"The server cut the prompt, and the reply was unusable. {model.more_context}.", "shrink")
    if not reply.cut_off:
        return ModelError(ONLY_THINKING if reply.is_only_thinking else shorten(problem, 300), "correct")
    if model.may_think:
        model.reply_tokens = min(THINKING_FACTOR * asked.max_tokens, MAX_REPLY_TOKENS)
    return ModelError("it was cut off, so be brief", "correct")


def _final(error: ModelError) -> ModelError:
    if error.remedy != "correct":
        return error
    if str(error) == ONLY_THINKING:
        fix = "Turn thinking off at the server, check its reasoning parser, or use another --model"
    else:
        fix = "Try a stronger --model, or another --protocol"
    return ModelError(f"The model's reply could not be used: {error}. {fix}.")
