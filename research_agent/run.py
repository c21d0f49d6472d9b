"""What the tasks of one run share: the log, the state, the gate, the model and the budget."""

import asyncio
import dataclasses
import functools
import hashlib
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Literal, TypeVar

from research_agent.asking import until_usable
from research_agent.budget import Budget, settle, settle_lost
from research_agent.core import events
from research_agent.core.errors import BatchStopped
from research_agent.core.outcomes import CallFailed, Failure, Outcome, Success
from research_agent.core.proposals import Call, call_hash
from research_agent.core.result import Result
from research_agent.core.sources import Source
from research_agent.core.state import State, TaskState, apply
from research_agent.core.text import shorten
from research_agent.core.waiting import PAUSE
from research_agent.evidence.choice import queries
from research_agent.evidence.trimming import is_oversized, trimmed
from research_agent.models.model import ModelError, Reply, Request, Tokens
from research_agent.models.seats import Seat, Seats
from research_agent.purse import Purse
from research_agent.runlog.writer import Log
from research_agent.stopwatch import Stopwatch
from research_agent.tools.gate import Gate
from research_agent.tools.tool import Plan

T = TypeVar("T")
Listener = Callable[[events.Event], None]


def stamp(event: events.Event, run_id: str, seq: int, elapsed: float) -> events.Event:
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    return event.model_copy(update={"run_id": run_id, "seq": seq, "ts": now, "elapsed": round(elapsed, 3)})


class Run:
    def __init__(self, state: State, log: Log, seats: Seats, gate: Gate, purse: Purse, listener: Listener) -> None:
        self.state, self.log, self.gate = state, log, gate
        self.clock = Stopwatch(state.elapsed, state.limits.max_seconds)
        self._budget = Budget(state, self.clock, purse)
        self._seats, self._listener = seats, listener
        # Replies that were paid for, but not yet acted on when the run was cut short.
        self._paid = {
            (task.id, asked.model, asked.instructions_id, asked.prompt): reply
            for task in state.tasks.values()
            for asked, reply in task.unapplied
        }
        self._in_flight: dict[str, asyncio.Event] = {}
        self._texts = {_digest(source): source.id for source in state.sources.values()}

    def seats(self, role: events.Role) -> list[Seat]:
        """The model in this role, then the one that would take over."""
        return [seat for seat in self._seats[role] if seat.name not in self.state.lost_models] or self._seats[role][-1:]

    def emit(self, event: events.Event) -> None:
        event = stamp(event, self.state.started.run_id, self.state.seq + 1, self.clock.elapsed)
        self.log.append(event)
        if self.log.problem and isinstance(event, events.RunFinished):
            warnings = [*event.result.warnings, self.log.problem]
            event = event.model_copy(update={"result": event.result.model_copy(update={"warnings": warnings})})
        apply(self.state, event)
        self._listener(event)

    def finish(self, closing: events.RunFinished) -> Result:
        self.emit(closing)
        return self.state.result or closing.result

    async def call(self, task: TaskState, call: Call, slot: str) -> Outcome:
        """Runs a call unless it is refused or its hash has run. A slot that the log already holds is not done again."""
        if slot not in task.results[-1]:
            await self._fill(task, call, slot)
        return self.state.outcome(task.results[-1][slot])

    async def ask(self, task: TaskState, role: events.Role, request: Request, parse: Callable[[Reply], T]) -> T:
        """Asks until a reply parses. Raises ModelError or Stop."""
        seat, *successors = self.seats(role)
        attempt = functools.partial(self._attempt, task, role, seat, len(successors))
        return await until_usable(seat, request, attempt, parse, lambda: self._share_of_time(len(successors)))

    def _share_of_time(self, successors: int) -> float:
        """A model that hangs must leave its successor some time."""
        return self.clock.seconds_left / (1 + successors)

    async def _attempt(
        self, task: TaskState, role: events.Role, seat: Seat, successors: int, request: Request
    ) -> tuple[Reply, Exception | None]:
        if paid := self._paid.pop((task.id, seat.name, request.instructions_id, request.prompt), None):
            return Reply(paid.text, False, Tokens(paid.input_tokens), paid.calls), None
        async with self._budget.reserve(seat, request) as reserved:

            def record(fields: dict[str, Any]) -> None:
                reserved.charged = fields.get("charged_usd", 0.0)
                self.emit(events.ModelReply(task=task.id, role=role, **fields))

            limits = [seat.seconds, self._share_of_time(successors) if successors else None]
            seconds = min((limit for limit in limits if limit is not None), default=None)
            request = dataclasses.replace(request, max_tokens=reserved.reply_tokens)
            self._announce(task, role, seat, request)
            began = time.monotonic()
            try:
                reply = await _complete(seat, request, seconds, bool(successors))
            except ModelError as error:
                record(settle_lost(error, reserved))
                if successors and error.may_be_billed and reserved.limit:
                    error.remedy = "none"  # another loss would leave its successor nothing
                raise
            self._budget.learn(seat, request, reply.tokens, time.monotonic() - began)
            record(settle(seat, request, reply, reserved))
            ran_out = reply.cut_off and not 0 < reply.tokens.output < reserved.reply_tokens // 2
            return reply, reserved.limit if ran_out else None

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
        if (first := self.state.outcomes.get(hash_)) and hash_ not in self.state.retryable:
            record(hash_, "reused", Success(known=first.source_ids) if isinstance(first, Success) else first)
            return
        self._in_flight[hash_] = asyncio.Event()
        try:
            self.emit(events.ToolStarted(task=task.id, hash=hash_, **dict(call)))
            await asyncio.sleep(0)  # the rest of the round passes the gate before any result can sway it
            record(hash_, "ran", await self._execute(task, plan))
        finally:
            self._in_flight.pop(hash_).set()

    async def _execute(self, task: TaskState, plan: Plan) -> Outcome:
        PAUSE.set(self.clock.paused)
        try:
            success = await plan.run()
        except BatchStopped:
            raise
        except CallFailed as failure:
            return _failure(failure)
        except Exception as error:  # a fault in a tool costs one call, not the run
            return _failure(CallFailed("tool_error", f"{type(error).__name__}: {error}"))
        new, known = [], []
        for source in success.sources:
            if is_oversized(source):
                source = await asyncio.to_thread(trimmed, source, queries(task))
            if (digest := _digest(source)) in self._texts:
                known.append(self._texts[digest])
            else:
                self._texts[digest] = len(self._texts) + 1
                read_at = source.read_at or datetime.now(UTC).isoformat(timespec="seconds")
                new.append(source.model_copy(update={"id": self._texts[digest], "read_at": read_at}))
        return success.model_copy(update={"sources": tuple(new), "known": tuple(known)})

    def _announce(self, task: TaskState, role: events.Role, seat: Seat, request: Request) -> None:
        is_known = request.instructions_id in self.state.instructions
        self.emit(
            events.ModelRequest(
                task=task.id,
                role=role,
                model=seat.name,
                instructions=() if is_known else request.instructions,
                tools=() if is_known else request.tools,
                instructions_id=request.instructions_id,
                prompt=request.prompt,
                reply_schema=request.schema,
                stop=request.stop,
                max_tokens=request.max_tokens,
            )
        )


async def _complete(seat: Seat, request: Request, seconds: float | None, has_successor: bool) -> Reply:
    try:
        async with asyncio.timeout(seconds):
            return await seat.model.complete(request)
    except TimeoutError:
        message = f"{seat.name} did not answer within {seconds:.0f} s. Raise --model-timeout and --max-seconds."
        raise ModelError(message, "none" if has_successor else "wait", may_be_billed=True) from None


def _failure(failure: CallFailed) -> Failure:
    return Failure(reason=failure.reason, detail=shorten(failure.detail, 300))


def _digest(source: Source) -> bytes:
    return hashlib.sha256("\n".join(f"{s.heading}\t{s.text}" for s in source.sentences).encode()).digest()
