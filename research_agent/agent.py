"""Builds the parts from settings, and starts or continues runs on them."""

import contextlib
import os
from pathlib import Path
from typing import Self

from research_agent import controller
from research_agent.core import events
from research_agent.core.notices import Notify
from research_agent.core.periods import today
from research_agent.core.question import checked_question
from research_agent.core.result import Findings, Result, Usage
from research_agent.core.state import State, fold
from research_agent.core.version import __version__
from research_agent.models.model import Model
from research_agent.models.offer import announce_default
from research_agent.models.seats import Seat, check_seat, line_up, open_seat
from research_agent.render.markdown import reply
from research_agent.run import Listener, Run, stamp
from research_agent.runlog import reader, writer
from research_agent.settings import Settings
from research_agent.stages import styles
from research_agent.tools.standard import build_gate

MAIN_TASK = "main"


class Agent:
    """Serves one event loop. Building one blocks: it may index files, and last of all download a model."""

    def __init__(self, settings: Settings, notify: Notify, model: Model | None = None) -> None:
        """`model` stands in for all that the settings name."""
        self.settings, roles = settings, line_up(settings)
        names = list(dict.fromkeys(name for role in roles.values() for name in role))
        for name in names:
            check_seat(name, settings)
        writer.check_writable(settings.log_dir)
        with contextlib.ExitStack() as stack:
            self._gate = build_gate(settings, notify, stack)
            if "model" not in settings.origins and not model:
                announce_default(notify)
            seats = {name: Seat(name, model) if model else open_seat(name, settings, notify, stack) for name in names}
            self._seats = {role: [seats[name] for name in order] for role, order in roles.items()}
            self._resources = stack.pop_all()

    @property
    def takes_one_at_a_time(self) -> bool:
        """An embedded model answers one request at a time, and waiting for it would use up a run's time."""
        return any(seats[0].is_embedded for seats in self._seats.values())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    async def ask(self, question: str, listener: Listener = lambda _: None) -> Result:
        settings, run_id = self.settings, writer.new_run_id()
        limits = events.Limits(
            max_rounds=settings.max_rounds,
            max_calls=settings.max_calls,
            max_seconds=settings.max_seconds,
            max_tokens=settings.max_tokens,
            max_cost=settings.max_cost,
            read_top=settings.read_top,
            evidence_tokens=settings.evidence_tokens or styles.evidence_tokens(self._seats["verify"][0]),
            require_sources=bool(settings.require_sources),
        )
        started = events.RunStarted(
            question=checked_question(question),
            today=today().isoformat(),
            model=settings.model,
            verifier_model=settings.verifier_model,
            fallback_model=settings.fallback_model,
            protocol=settings.protocol,
            tools=tuple(self._gate.allowed),
            limits=limits,
            version=__version__,
        )
        log, first = Path(os.path.abspath(settings.log_dir / f"{run_id}.jsonl")), stamp(started, run_id, 0, 0)
        writer.append(log, first)
        listener(first)
        return await self._carry_on(fold([first]), log, listener)

    async def resume(self, log: Path, listener: Listener = lambda _: None) -> Result:
        """Continues a log under its own limits. Servers and permissions come from this agent, never from the log."""
        state = fold(reader.read_events(log))
        if state.result:
            return state.result
        writer.drop_torn_line(log)
        return await self._carry_on(state, Path(os.path.abspath(log)), listener)

    async def _carry_on(self, state: State, log: Path, listener: Listener) -> Result:
        run = Run(state, log, self._seats, self._gate, listener)
        try:
            found = await controller.research(run, events.Task(id=MAIN_TASK, question=state.started.question))
        except ExceptionGroup as group:
            raise _first(group) from None  # the log could not be written, or the listener failed, during the calls
        finished = _finished(run, found)
        run.emit(finished)
        return finished.result


def _first(error: Exception) -> Exception:
    return _first(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error


def _finished(run: Run, found: Findings) -> events.RunFinished:
    state = run.state
    usage = Usage(
        rounds=sum(task.round for task in state.tasks.values()),
        model_requests=state.model_requests,
        tool_calls=len(state.outcomes),
        input_tokens=state.input_tokens,
        output_tokens=state.output_tokens,
        cached_tokens=state.cached_tokens,
        cost_usd=state.cost_usd and round(state.cost_usd, 10),
        seconds=round(run.budget.elapsed, 2),
    )
    statistics = events.Statistics(
        sources_read=len(state.sources),
        calls_reused=sum(call.how == "reused" for task in state.tasks.values() for call in task.history),
        claims_rejected=state.claims_rejected,
    )
    log = os.fsencode(run.log).decode(errors="replace")
    result = Result(
        **dict(found), run_id=state.started.run_id, reply=reply(found), warnings=state.warnings, usage=usage, log=log
    )
    return events.RunFinished(result=result, statistics=statistics)
