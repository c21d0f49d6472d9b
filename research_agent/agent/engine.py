"""Builds the parts from settings, and starts or continues runs on them."""

import asyncio
import contextlib
import copy
import dataclasses
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

from research_agent.agent.checked_input import fitted
from research_agent.agent.follow_up import Earlier, for_a_follow_up, with_reply
from research_agent.agent.resume import config_of, resumption, setup_of, why_it_stays
from research_agent.agent.upkeep import Upkeep, docs_of
from research_agent.config.settings import Settings
from research_agent.core import events
from research_agent.core.check import CheckResult, CitingDocument
from research_agent.core.coverage import COUNTS
from research_agent.core.errors import SetupError, first_of
from research_agent.core.fields import FieldSpec
from research_agent.core.findings import conclusion
from research_agent.core.folding import fold
from research_agent.core.notices import NOBODY, Notify, Person
from research_agent.core.outcomes import CallFailed
from research_agent.core.proposals import BROWSE, FIND_TOOLS
from research_agent.core.result import Result
from research_agent.core.sources import Source
from research_agent.core.state import State
from research_agent.core.text.periods import today
from research_agent.core.text.questions import checked_question
from research_agent.core.text.urls import is_file
from research_agent.documents.parsers import shared_parsers
from research_agent.models import configured
from research_agent.models.metering import most_prompt_tokens
from research_agent.models.model import GREETING, ModelError
from research_agent.models.offer import announce_default
from research_agent.output.logs import writer
from research_agent.output.logs.reader import consistent, logged_state
from research_agent.researching import controller
from research_agent.researching.check.checking import check_document
from research_agent.researching.check.finding import for_a_check
from research_agent.researching.report import research_deeply
from research_agent.researching.run.budget import SharedBudget
from research_agent.researching.run.run import Listener, Run, stamp
from research_agent.retrieval.meaning import Meaning
from research_agent.sources.web.guard import Guard
from research_agent.tools.reading import BrowsePage
from research_agent.tools.standard import build_gate


class Engine:
    """Serves one event loop. Building one blocks: it may index files, and last of all download a model."""

    def __init__(
        self, settings: Settings, notify: Notify, resumes: bool = False, batch_budget: SharedBudget | None = None
    ) -> None:
        """One that only `resumes` needs no --log-dir."""
        self._shared_budget = batch_budget or SharedBudget(settings.requests_per_minute)
        self.settings, self._notify = settings, notify
        for name in (names := configured.model_names(settings)):
            configured.check_model(name, settings)
        if not resumes:
            writer.check_writable(settings.log_dir)
        with contextlib.ExitStack() as stack:
            self._gate = build_gate(settings, notify, stack, waits=bool(batch_budget))
            if "model" not in settings.origins:
                announce_default(notify)
            models = {name: configured.open_model(name, settings, notify, stack) for name in names}
            roles = configured.models_by_role(settings)
            self._models = {role: [models[name] for name in order] for role, order in roles.items()}
            self._ranker = configured.open_ranker(settings, notify, stack)
            weights = configured.embedder_weights(settings, notify) if configured.makes_vectors(settings) else None
            self._near = Meaning(weights, stack.enter_context(shared_parsers), notify).near if weights else None
            self._scoring = ThreadPoolExecutor(1)  # more threads would take turns, each holding its own tables
            stack.callback(self._scoring.shutdown, wait=False)
            self._upkeep = Upkeep(weights, notify)
            self._upkeep.serve(self._gate, settings)
            self._resources = stack.pop_all()
        self._gates = {_gate_key(settings, bool(batch_budget)): self._gate}

    def under(self, settings: Settings, batch_budget: SharedBudget | None = None) -> "Engine":
        """The same models under other settings. It shares the tools too, unless it restricts them otherwise."""
        shared_budget, waits = batch_budget or self._shared_budget, bool(batch_budget)
        if shared_budget.cap is not None or settings.max_cost is not None:
            for name in configured.model_names(settings):
                configured.check_model(name, dataclasses.replace(settings, max_batch_cost=shared_budget.cap))
        if (key := _gate_key(settings, waits)) not in self._gates:
            self._gates[key] = build_gate(settings, self._notify, self._resources, waits)
            self._upkeep.serve(self._gates[key], settings)
        other = copy.copy(self)
        other.settings, other._shared_budget, other._gate = settings, shared_budget, self._gates[key]
        return other

    def index_while_idle(self) -> None:
        """From now on, adds vectors to the index of the user's files whenever no run is going."""
        self._resources.enter_context(self._upkeep.in_the_background())

    async def model_fault(self) -> ModelError | None:
        """Greets each role's last model, to tell a fault of the model's from one of a question's."""
        sent = most_prompt_tokens(GREETING)
        for model in {models[-1].name: models[-1] for models in self._models.values()}.values():
            _, held = await self._shared_budget.hold(model.price, sent, GREETING.max_tokens, GREETING.max_tokens)
            charged = held
            try:
                await model.greet(self.settings.model_timeout)
            except ModelError as error:
                charged = held if error.may_be_billed else 0.0
                return error
            finally:
                self._shared_budget.settle(held, charged)
        return None

    @property
    def tool_names(self) -> list[str]:
        return [name for name in self._gate.cards if name != FIND_TOOLS]

    @property
    def at_once(self) -> int:
        """Waiting for a model that answers one request at a time would use up a run's time."""
        return 1 if any(models[0].takes_turns for models in self._models.values()) else self.settings.concurrency

    def log_path(self, run_id: str) -> Path:
        return self.settings.log_dir.absolute() / f"{run_id}.jsonl"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    async def ask(
        self,
        question: str,
        listener: Listener = lambda _: None,
        batch: str | None = None,
        row: int | None = None,
        earlier: State | Earlier | None = None,
        fields: tuple[FieldSpec, ...] | None = None,
        place: events.BatchPlace | None = None,
        files: Sequence[str] = (),
        person: Person = NOBODY,
    ) -> Result:
        """With `earlier`, it is a follow-up to that run. `fields` stand in for those of the settings.

        With `files`, which are paths or patterns within --docs, it reads nothing else.
        """
        docs = docs_of(self._gate)
        if files and not docs:
            raise SetupError("Files are chosen within --docs. Name their folder with that.")
        only, count = await asyncio.to_thread(docs.chosen, files) if docs else ((), 0)

        def may_recall(source: Source) -> bool:
            return self.may_recall(source) and (not only or any(source.origin == each.url for each in only))

        if isinstance(earlier, State):
            only = only or (earlier.started.files if count else ())
            question = with_reply(earlier.started.question, question) if earlier.asked_back else question
            earlier = for_a_follow_up(earlier, question, self.settings, may_recall)
        # What the decider is told of the files could go out in its first search of the web.
        tables = await asyncio.to_thread(docs.few_tables, only) if docs and (only or not self.settings.backends) else ()
        started = events.RunStarted(
            **dict(config_of(self.settings)),
            question=checked_question(question),
            today=today().isoformat(),
            tools=tuple(self._gate.cards),
            instructions=self.settings.instructions or "",
            fields=self.settings.fields if fields is None else fields,
            is_deep=self.settings.depth == "deep",
            follows=earlier.run_id if earlier else None,
            context=earlier.context if earlier else (),
            context_is_private=bool(earlier and earlier.has_read_files),
            has_asked_back=bool(earlier and earlier.has_asked_back),
            files=only,
            tables=tables,
            file_count=len(only) or count,
            batch=batch,
            row=row,
            batch_place=place,
        )
        return await self._start([started, *([earlier.recalled] if earlier else [])], listener, person)

    async def check(self, document: CitingDocument, listener: Listener = lambda _: None) -> CheckResult:
        """`open_document` and `given_document` make the document."""
        question = f"Check the citations of {document.name}"
        config = config_of(fitted(self.settings, document))
        opening = [
            events.RunStarted(**dict(config), question=question, today=today().isoformat(), tools=(), is_check=True),
            events.TaskStarted(task=events.MAIN_TASK, question=question),
            events.DocumentRead(document=document),
        ]
        result = await self._start(opening, listener)
        assert isinstance(result, CheckResult)
        return result

    async def _start(self, first: Sequence[events.Event], listener: Listener, person: Person = NOBODY) -> Result:
        run_id = writer.new_run_id()
        opening = [stamp(event, run_id, seq, 0) for seq, event in enumerate(first)]
        with contextlib.closing(writer.Log(self.log_path(run_id))) as log:
            for event in opening:
                log.append(event)
                listener(event)
            return await self._carry_on(self._run(fold(opening), log, listener, person))

    def _run(self, state: State, log: writer.Log, listener: Listener, person: Person) -> Run:
        if state.started.is_check and not state.document:
            raise SetupError(f"{log.path} ends before its document. Run `check` again.")
        gate = for_a_check(self._gate, self.settings) if state.document else self._gate
        shared = self._models, self._ranker, self._near, self._scoring
        return Run(state, log, *shared, gate, self._shared_budget, listener, person)

    async def reread(self, url: str, since: str) -> tuple[Source, ...]:
        """A page or file as it has been at some moment after `since`. Raises CallFailed."""
        if not isinstance(reader := self._gate.tools[BROWSE], BrowsePage) or not (
            is_file(url) or self._gate.rules[BROWSE].permission == "allow"
        ):
            raise CallFailed("not_allowed", f"{BROWSE} may not run unasked")
        sources = (await reader.read(url)).sources
        if any(source.unconfirmed and source.read_at <= since for source in sources):
            return (await reader.read(url, fresh=True)).sources
        return sources

    def may_recall(self, source: Source) -> bool:
        """Not a page that today's settings rule out, nor a result that must not be reused, nor old counts of files."""
        if source.is_tool_result:
            name = source.origin.removeprefix("tool:")
            return name in self._gate.cards and self._gate.tools[name].traits.reuse and source.origin not in COUNTS
        domains = Guard((), self.settings.allow_domain, self.settings.block_domain)
        return is_file(source.origin) or domains.permits_domain(source.origin)

    async def resume(self, path: Path, listener: Listener = lambda _: None, person: Person = NOBODY) -> Result:
        """Continues a log under this agent's settings."""
        with contextlib.closing(writer.Log(path)) as log:
            state, config = logged_state(path), config_of(self.settings)
            if state.result and why_it_stays(state, config):  # another resume has just finished it
                return state.result
            log.mend_ending()
            run = self._run(state, log, listener, person)
            run.emit(resumption(state, config))
            with consistent(path):
                return await self._carry_on(run)

    async def _carry_on(self, run: Run) -> Result:
        started = run.state.started
        task = events.Task.model_validate(dict(started, id=events.MAIN_TASK))
        try:
            async with self._upkeep.during(run):
                if started.is_check:
                    await check_document(run)
                else:
                    await (research_deeply if started.is_deep else controller.research)(run, task)
        except ExceptionGroup as group:
            raise first_of(group) from None  # the listener failed during the calls, or a batch was stopped
        run.emit(writer.closing_event(run.state, conclusion(run.state), run.clock.elapsed, run.log.path))
        assert run.state.result
        return run.state.result


def _gate_key(settings: Settings, waits: bool) -> str:
    return repr((setup_of(settings), waits))
