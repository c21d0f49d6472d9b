"""A run's calls: through the gate, once for each hash, and into the log."""

import asyncio
import contextlib
import hashlib
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Literal

from research_agent.core import events
from research_agent.core.errors import BatchStopped
from research_agent.core.notices import PAUSE, Person, off_the_clock
from research_agent.core.outcomes import CallFailed, Failure, Outcome, Success
from research_agent.core.proposals import Call, call_hash
from research_agent.core.sources import Source
from research_agent.core.state import State, TaskState
from research_agent.core.text.words import shorten
from research_agent.models.metering import Price
from research_agent.models.model import Tokens
from research_agent.output.logs.writer import Log
from research_agent.researching.run.budget import RunClock
from research_agent.retrieval.choice import queries
from research_agent.retrieval.trimming import is_oversized, trimmed
from research_agent.tools.gate import Gate
from research_agent.tools.tool import Plan

Emit = Callable[[events.Event], None]
How = Literal["ran", "reused", "refused"]
CUT_SHORT = "it was started before the run was cut short, so it may have happened; it is not run again"


class Calls:
    def __init__(
        self, state: State, gate: Gate, log: Log, emit: Emit, clock: RunClock, person: Person, price: Price
    ) -> None:
        self._clock, self._person, self._price = clock, person, price
        self._state, self._gate, self._log, self._emit = state, gate, log, emit
        self._in_flight: dict[str, asyncio.Event] = {}
        self._declined: set[str] = set()
        self._texts = {_digest(source): source.id for source in state.sources.values()}

    async def make(self, task: TaskState, call: Call, slot: str) -> Outcome:
        """Runs a call unless it is refused or its hash has run. A slot that the log already holds is not done again."""
        if slot not in task.results[-1]:
            PAUSE.set(self._clock.paused)
            hash_, how, result = await self._once(task, call, slot)
            self._emit(events.ToolResult(task=task.id, slot=slot, hash=hash_, how=how, result=result, **dict(call)))
        return self._state.outcome(task.results[-1][slot])

    async def record(self, task: TaskState, call: events.ToolResult, slot: str, found: Success) -> None:
        """Logs what the host has made of a call's result."""
        hash_, result = call_hash(call.hash, {"task": task.id}), await self._registered(task, found)
        self._emit(call.model_copy(update={"slot": slot, "hash": hash_, "how": "ran", "result": result}))

    async def _once(self, task: TaskState, call: Call, slot: str) -> tuple[str, How, Outcome]:
        try:
            if slot.isdigit() and int(slot) >= self._state.limits.max_calls:
                raise CallFailed("over_budget", f"a round has at most {self._state.limits.max_calls} calls")
            plan = self._gate.admit(call, self._state, task)
            self._check_files(call, plan, task)
        except CallFailed as refusal:
            return call_hash(call.action_id, call.args), "refused", _failure(refusal)
        hash_ = call_hash(call.action_id, plan.identity)
        while hash_ in self._in_flight:
            await self._in_flight[hash_].wait()
        if first := self._reusable(task, call, hash_):
            return hash_, "reused", Success(known=first.source_ids) if isinstance(first, Success) else first
        self._in_flight[hash_] = asyncio.Event()
        try:
            return hash_, *await self._start(task, call, plan, hash_)
        finally:
            self._in_flight.pop(hash_).set()  # those that wait wake only after the result has been logged

    def _check_files(self, call: Call, plan: Plan, task: TaskState) -> None:
        """A task that is confined to some files opens nothing else. A search keeps to them by itself."""
        opened = plan.identity.get("url") or plan.identity.get("path")
        is_outside = task.files and opened and all(opened != each.url for each in task.files)
        if is_outside and not self._gate.tools[call.action_id].card.is_own:
            raise CallFailed("not_allowed", "it is not among the files that this question is about")

    def _reusable(self, task: TaskState, call: Call, hash_: str) -> Outcome | None:
        state, tool = self._state, self._gate.tools[call.action_id]
        if not (first := state.outcomes.get(hash_)) or hash_ in state.unfinished_effects:
            return None
        if tool.traits.side_effects and isinstance(first, Failure):
            return first  # it may have happened all the same
        is_from_this_round = any(done.hash == hash_ and done.how == "ran" for done in task.results[-1].values())
        may_have_changed = hash_ in state.before_effects and tool.card.is_own and not tool.traits.side_effects
        is_current = is_from_this_round or (tool.traits.reuse and not may_have_changed)
        return first if hash_ not in state.retryable and is_current else None

    async def _start(self, task: TaskState, call: Call, plan: Plan, hash_: str) -> tuple[How, Outcome]:
        name = call.action_id
        if hash_ in self._state.unfinished_effects:
            return "ran", Failure(reason="tool_error", detail=CUT_SHORT)
        has_effects = self._gate.tools[name].traits.side_effects
        try:
            self._gate.check_count(name, self._state)
            if self._gate.rules[name].permission == "ask" or plan.needs_yes:
                await self._get_approval(call, plan, hash_)
                self._gate.check_count(name, self._state)
        except CallFailed as refusal:
            return "refused", _failure(refusal)
        self._emit(events.ToolStarted(task=task.id, hash=hash_, side_effects=has_effects, **dict(call)))
        if has_effects and not self._log.sync():
            return "ran", Failure(reason="not_allowed", detail="the log cannot be written, so a resume would repeat it")
        await asyncio.sleep(0)  # the rest of the round passes the gate before any result can sway it
        try:
            return "ran", await self._registered(task, await self._gate.run(name, plan))
        except BatchStopped:
            raise
        except CallFailed as failure:
            warning = "it may have happened, so do not repeat it: " if has_effects else ""
            return "ran", _failure(CallFailed(failure.reason, warning + failure.detail, failure.unread))
        except Exception as error:  # a fault in a tool costs one call, not the run
            return "ran", _failure(CallFailed("tool_error", f"{type(error).__name__}: {error}"))

    async def _get_approval(self, call: Call, plan: Plan, hash_: str) -> None:
        cost = plan.cost and self._in_words(*plan.cost)
        if hash_ in self._declined or not await self._is_approved(call, cost):
            self._declined.add(hash_)
            why = f"{cost} It was not done, since that needs the user's yes." if cost else "the user said no"
            raise CallFailed("not_allowed", why, (why,) if cost else ())

    async def _is_approved(self, call: Call, cost: str | None) -> bool:
        if not cost:
            return await self._gate.is_approved(call.action_id, call.args)
        if self._person.agrees:
            with off_the_clock():
                return await self._person.agrees(cost)
        with contextlib.suppress(CallFailed):  # nobody can be asked
            return await self._gate.is_approved(call.action_id, {**call.args, "cost": cost})
        return False

    def _in_words(self, work: str, tokens: int) -> str:
        dollars = self._price(Tokens(tokens))
        return f"{work} may take about {tokens:,} tokens" + (f", or ${dollars:,.2f}." if dollars else ".")

    async def _registered(self, task: TaskState, success: Success) -> Success:
        """Gives each new text its id."""
        sources = [
            await asyncio.to_thread(trimmed, source, queries(task))
            if is_oversized(source) and not success.every
            else source
            for source in success.sources
        ]
        new, known = [], []
        for source in sources:
            if (digest := _digest(source)) in self._texts:
                known.append(self._texts[digest])
            else:
                self._texts[digest] = len(self._texts) + 1
                read_at = source.read_at or datetime.now(UTC).isoformat(timespec="seconds")
                new.append(source.model_copy(update={"id": self._texts[digest], "read_at": read_at}))
        return success.model_copy(update={"sources": tuple(new), "known": (*success.known, *known)})


def _failure(failure: CallFailed) -> Failure:
    return Failure(reason=failure.reason, detail=shorten(failure.detail, 300), unread=failure.unread)


def _digest(source: Source) -> bytes:
    """A page is its text under any URL, but "sunny" from two calls of a tool, or in two files, is two facts."""
    lines = [source.origin, source.args] if source.is_tool_result or source.path else []
    lines += [source.origin, source.query.sql] if source.query else []
    lines += ["in part"] if source.has_unread else []
    return hashlib.sha256("\n".join([*lines, *(f"{s.heading}\t{s.text}" for s in source.sentences)]).encode()).digest()
