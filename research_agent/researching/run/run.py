"""What the tasks of one run share: the log, the state, the gate, the model and the budget."""

import dataclasses
import functools
import json
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from datetime import UTC, datetime
from typing import Any, TypeVar

from research_agent.core import events
from research_agent.core.folding import apply
from research_agent.core.notices import Person
from research_agent.core.state import State, TaskState
from research_agent.models.configured import ConfiguredModel, ModelsByRole
from research_agent.models.local.embedded import Ranker
from research_agent.models.local.weights import RANKER
from research_agent.models.model import ModelError, Reply, Request, Tokens
from research_agent.output.logs.writer import Log
from research_agent.researching.run.budget import Budget, RunClock, SharedBudget
from research_agent.researching.run.model_requests import metered, until_usable
from research_agent.researching.run.tool_calls import Calls
from research_agent.retrieval.pipeline import Models, Near
from research_agent.tools.gate import Gate

T = TypeVar("T")
Listener = Callable[[events.Event], None]


def stamp(event: events.Event, run_id: str, seq: int, elapsed: float) -> events.Event:
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    return event.model_copy(update={"run_id": run_id, "seq": seq, "ts": now, "elapsed": round(elapsed, 3)})


def _emit(state: State, log: Log, clock: RunClock, listener: Listener, event: events.Event) -> None:
    event = stamp(event, state.started.run_id, state.seq + 1, clock.elapsed)
    log.append(event)
    if log.problem and isinstance(event, events.RunFinished):
        warnings = [*event.result.warnings, log.problem]
        event = event.model_copy(update={"result": event.result.model_copy(update={"warnings": warnings})})
    apply(state, event)
    listener(event)


class Run:
    def __init__(
        self,
        state: State,
        log: Log,
        models: ModelsByRole,
        ranker: Ranker | None,
        near: Near | None,
        scoring: Executor,
        gate: Gate,
        shared_budget: SharedBudget,
        listener: Listener,
        person: Person,
    ) -> None:
        self.state, self.log, self.gate, self.person, self.scoring = state, log, gate, person, scoring
        self._models, self._ranker, self._near = models, ranker, near
        self.clock = RunClock(state.elapsed, functools.partial(state.budget, "max_seconds"))
        self._budget = Budget(state, self.clock, shared_budget)
        # As a method it would tie the run and its calls in a cycle, which keeps all their pages in memory.
        self.emit: Listener = functools.partial(_emit, state, log, self.clock, listener)
        # Replies that were paid for, but not yet acted on when the run was cut short.
        self._paid = {
            (task.id, asked.model, asked.instructions_id, asked.prompt): reply
            for task in state.tasks.values()
            for asked, reply in task.unapplied
        }
        self.calls = Calls(state, gate, log, self.emit, self.clock, person, models["verify"][0].price)

    @property
    def takes_turns(self) -> bool:
        """Whether a model of its tasks answers one request at a time."""
        return any(self.models(role)[0].takes_turns for role in ("decide", "verify"))

    def begin(self, task: events.Task) -> TaskState:
        if task.id not in self.state.tasks:
            self.emit(events.TaskStarted(task=task.id, **dict(task)))
        return self.state.tasks[task.id]

    def models(self, role: events.Role) -> list[ConfiguredModel]:
        """The model in this role, then the one that would take over."""
        models = self._models[role]
        return [model for model in models if model.name not in self.state.lost_models] or models[-1:]

    def for_retrieval(self, task: TaskState) -> Models:
        """What is chosen with them is logged, so no replay or resume runs them again."""
        return Models(self._near, functools.partial(self._rank, task))

    async def _rank(self, task: TaskState, question: str, passages: Sequence[str]) -> list[float] | None:
        """Logged as a request. None if there is no ranker or it fails, and the run goes on without it."""
        if not self._ranker:
            return None
        asked = json.dumps({"question": question, "passages": passages}, ensure_ascii=False)
        name = f"local:{RANKER}"
        self.emit(
            events.ModelRequest(
                task=task.id, role="rank", model=name, instructions_id="rank", prompt=asked, max_tokens=0
            )
        )
        try:
            scores = await self._ranker.rank(question, passages)
        except ModelError as error:
            self.emit(events.ModelReply(task=task.id, role="rank", error=str(error)))
            return None
        self.emit(events.ModelReply(task=task.id, role="rank", text=json.dumps({"scores": scores}), cost_usd=0.0))
        return scores

    async def ask(
        self, task: TaskState, role: events.Role, request: Request, parse: Callable[[Reply], T], spare_tokens: int = 0
    ) -> T:
        """Asks until a reply parses, and leaves `spare_tokens` of the budget for a request that must follow.

        Raises ModelError or Stop.
        """
        model, *successors = self.models(role)

        def share_of_time() -> float:
            """A model that hangs must leave its successor some time."""
            return self.clock.seconds_left / (1 + len(successors))

        def record(fields: dict[str, Any]) -> None:
            self.emit(events.ModelReply(task=task.id, role=role, **fields))

        async def attempt(asked: Request) -> tuple[Reply, Exception | None]:
            if paid := self._paid.pop((task.id, model.name, asked.instructions_id, asked.prompt), None):
                return Reply(paid.text, False, Tokens(paid.input_tokens), paid.calls), None
            async with self._budget.reserve(model, asked, spare_tokens) as reserved:
                limits = [model.seconds, share_of_time() if successors else None]
                seconds = min((limit for limit in limits if limit is not None), default=None)
                self._announce(task, role, model, dataclasses.replace(asked, max_tokens=reserved.reply_tokens))
                began = time.monotonic()
                reply, limit = await metered(model, asked, reserved, seconds, record, has_successor=bool(successors))
                self._budget.learn(model, asked, reply.tokens, time.monotonic() - began)
                return reply, limit

        try:
            return await until_usable(model, request, attempt, parse, share_of_time)
        except ModelError as error:
            error.model = model.name
            raise

    def _announce(self, task: TaskState, role: events.Role, model: ConfiguredModel, request: Request) -> None:
        is_known = request.instructions_id in self.state.instructions
        self.emit(
            events.ModelRequest(
                task=task.id,
                role=role,
                model=model.name,
                instructions=() if is_known else request.instructions,
                tools=() if is_known else request.tools,
                instructions_id=request.instructions_id,
                prompt=request.prompt,
                reply_schema=request.schema,
                stop=request.stop,
                bias=request.bias,
                max_tokens=request.max_tokens,
            )
        )
