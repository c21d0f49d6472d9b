"""What the tasks of one run share: the log, the state, the gate, the model and the budget."""

import asyncio
import dataclasses
import hashlib
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, TypeVar

from research_agent.core import events
from research_agent.core.outcomes import CallFailed, Failure, Outcome, Success
from research_agent.core.proposals import Call, call_hash
from research_agent.core.result import StopReason
from research_agent.core.sources import Source
from research_agent.core.state import State, TaskState, apply
from research_agent.core.text import estimate_tokens, printable, shorten
from research_agent.models.model import Model, ModelError, Reply, Request
from research_agent.runlog import writer
from research_agent.tools.gate import Gate
from research_agent.tools.tool import Plan

T = TypeVar("T")
Listener = Callable[[events.Event], None]

MAX_ATTEMPTS = 4
FIRST_BACKOFF_SECONDS = 0.5
MIN_REPLY_TOKENS = 200
ESTIMATE_MARGIN = 1.3  # tokenizers differ


class Stop(Exception):
    """A budget is spent or the model is lost."""

    def __init__(self, reason: StopReason, detail: str = "") -> None:
        super().__init__(detail)
        self.reason: StopReason = reason
        self.detail = detail


def stamp(event: events.Event, run_id: str, seq: int, elapsed: float) -> events.Event:
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    return event.model_copy(update={"run_id": run_id, "seq": seq, "ts": now, "elapsed": round(elapsed, 3)})


class Run:
    def __init__(self, state: State, log: Path, model: Model, gate: Gate, listener: Listener) -> None:
        self.state, self.log, self.gate = state, log, gate
        self._model, self._listener = model, listener
        self._zero = time.monotonic() - state.elapsed
        self._in_flight: dict[str, asyncio.Event] = {}
        self._reserved_tokens = 0
        self._texts = {_digest(source): source.id for source in state.sources.values()}

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._zero

    @property
    def seconds_left(self) -> float:
        return self.state.limits.max_seconds - self.elapsed

    def emit(self, event: events.Event) -> None:
        event = stamp(event, self.state.started.run_id, self.state.seq + 1, self.elapsed)
        writer.append(self.log, event)
        apply(self.state, event)
        self._listener(event)

    async def call(self, task: TaskState, call: Call, slot: str) -> Outcome:
        """Runs a call unless it is refused or its hash has run. A slot that the log already holds is not done again."""
        if slot not in task.results[-1]:
            await self._fill(task, call, slot)
        return self.state.outcome(task.results[-1][slot])

    async def ask(self, task: TaskState, role: events.Role, request: Request, parse: Callable[[str], T]) -> T:
        """Asks until a reply parses. `parse` raises ValueError with what to correct. Raises Stop."""
        attempt = request
        for number in range(1, MAX_ATTEMPTS + 1):
            try:
                reply = await self._complete(task, role, attempt)
                try:
                    return parse(reply.text)
                except ValueError as error:
                    problem = "it was cut off, so be brief" if reply.cut_off else shorten(str(error), 300)
                    detail = f"The model's reply could not be used: {problem}. Try a stronger --model."
                    attempt = dataclasses.replace(
                        request, prompt=f"{request.prompt}\n\nYour last reply was unusable: {problem}."
                    )
            except ModelError as error:
                detail = str(error)
                wait = FIRST_BACKOFF_SECONDS * 2 ** (number - 1) if error.wait is None else error.wait
                if not error.passing or wait > self.seconds_left or number == MAX_ATTEMPTS:
                    break
                await asyncio.sleep(wait)
        raise Stop("model_error", detail)

    async def _fill(self, task: TaskState, call: Call, slot: str) -> None:
        def record(hash_: str, how: Literal["ran", "reused", "refused"], result: Outcome) -> None:
            self.emit(events.ToolResult(task=task.id, slot=slot, hash=hash_, how=how, result=result, **dict(call)))

        try:
            if slot.isdigit() and int(slot) >= self.state.limits.max_calls:
                raise CallFailed("over_budget", f"a round has at most {self.state.limits.max_calls} calls")
            plan = self.gate.admit(call, self.state, task)
        except CallFailed as refusal:
            record(call_hash(call.action_id, call.args), "refused", _failure(refusal))
            return
        hash_ = call_hash(call.action_id, plan.identity)
        while hash_ in self._in_flight:
            await self._in_flight[hash_].wait()
        if first := self.state.outcomes.get(hash_):
            record(hash_, "reused", Success(known=first.source_ids) if isinstance(first, Success) else first)
            return
        self._in_flight[hash_] = asyncio.Event()
        try:
            self.emit(events.ToolStarted(task=task.id, hash=hash_, **dict(call)))
            await asyncio.sleep(0)  # the rest of the round passes the gate before any result can sway it
            record(hash_, "ran", await self._execute(plan))
        finally:
            self._in_flight.pop(hash_).set()

    async def _execute(self, plan: Plan) -> Outcome:
        try:
            success = await plan.run()
        except CallFailed as failure:
            return _failure(failure)
        except Exception as error:  # a fault in a tool costs one call, not the run
            return _failure(CallFailed("tool_error", f"{type(error).__name__}: {error}"))
        new, known = [], []
        for source in success.sources:
            if (digest := _digest(source)) in self._texts:
                known.append(self._texts[digest])
            else:
                self._texts[digest] = len(self._texts) + 1
                read_at = source.read_at or datetime.now(UTC).isoformat(timespec="seconds")
                new.append(source.model_copy(update={"id": self._texts[digest], "read_at": read_at}))
        return success.model_copy(update={"sources": tuple(new), "known": tuple(known)})

    async def _complete(self, task: TaskState, role: events.Role, request: Request) -> Reply:
        """One attempt, with its tokens reserved beforehand."""
        texts = [request.prompt, *(message["content"] for message in request.instructions)]
        prompt_tokens = sum(map(estimate_tokens, texts))
        for_prompt = int(prompt_tokens * ESTIMATE_MARGIN)
        room = self.state.limits.max_tokens - self.state.charged_tokens - self._reserved_tokens - for_prompt
        if room < min(MIN_REPLY_TOKENS, request.max_tokens):
            raise Stop("max_tokens")
        request = dataclasses.replace(request, max_tokens=min(room, request.max_tokens))
        self.emit(
            events.ModelRequest(
                task=task.id,
                role=role,
                instructions=() if request.instructions_id in self.state.instructions else request.instructions,
                instructions_id=request.instructions_id,
                prompt=request.prompt,
                max_tokens=request.max_tokens,
            )
        )
        self._reserved_tokens += for_prompt + request.max_tokens
        try:
            reply = await self._model.complete(request)
        except ModelError as error:
            self.emit(events.ModelReply(task=task.id, role=role, error=str(error)))
            raise
        finally:
            self._reserved_tokens -= for_prompt + request.max_tokens
        self.emit(
            events.ModelReply(
                task=task.id,
                role=role,
                text=printable(reply.text),
                input_tokens=reply.input_tokens,
                output_tokens=reply.output_tokens,
                charged_tokens=reply.input_tokens + reply.output_tokens or prompt_tokens + estimate_tokens(reply.text),
            )
        )
        return reply


def _failure(failure: CallFailed) -> Failure:
    return Failure(reason=failure.reason, detail=shorten(failure.detail, 300))


def _digest(source: Source) -> bytes:
    return hashlib.sha256("\n".join(f"{s.heading}\t{s.text}" for s in source.sentences).encode()).digest()
