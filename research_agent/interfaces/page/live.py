"""The routes that start a run, or need what the server holds beside the logs: its runs, and the uploads."""

import asyncio
import contextlib
import dataclasses
import functools
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from starlette.exceptions import HTTPException

from research_agent.agent.checked_input import given_document
from research_agent.agent.engine import Engine
from research_agent.agent.resume import settings_to_resume
from research_agent.agent.review.recheck import recheck
from research_agent.config.settings import Settings
from research_agent.core import events
from research_agent.core.check import CitingDocument
from research_agent.core.errors import SetupError
from research_agent.core.notices import Notice, Notify, Person
from research_agent.core.result import Result
from research_agent.core.text.questions import checked_question
from research_agent.core.text.words import shorten
from research_agent.interfaces.lazy_agent import LazyAgent
from research_agent.interfaces.page import choices
from research_agent.interfaces.page.library import Library, kept_state, steps
from research_agent.interfaces.page.uploads import MAX_NAME_BYTES, Uploads
from research_agent.output.logs.reader import logged_state
from research_agent.output.logs.writer import check_writable
from research_agent.output.render.formats import FORMATS, exported
from research_agent.researching.run.run import Listener
from research_agent.tools.standard import build_reader

MAX_RECHECKS = 4
PATIENCE_SECONDS = 600  # a run whose tab was closed must not keep its place for ever
ASKED: dict[str, Any] = {"question": str, "follows": str | None, "depth": str | None}
ASKED |= dict.fromkeys(("uploads", "attended", "edit_plan"), bool)
Json = dict[str, Any]
Work = Callable[[Listener, Person], Coroutine[Any, Any, Result]]


class Waiting:
    """What a run asks of the user at the page: a yes to a cost, or an edit of its plan."""

    def __init__(self, max_questions: int) -> None:
        self.asks: Json | None = None
        self._max_questions, self._turn = max_questions, asyncio.Lock()
        self._reply: asyncio.Future[Any] = asyncio.Future()

    def person(self, is_attended: bool | None, edits_plan: bool | None) -> Person:
        return Person(
            agrees=(lambda cost: self._ask({"cost": cost}, False)) if is_attended else None,
            edits_plan=(lambda plan: self._ask({"plan": plan}, plan)) if edits_plan else None,
        )

    def reply(self, given: Any) -> None:
        if not self.asks or self._reply.done():
            raise HTTPException(409, "The run is not waiting for a reply.")
        if "cost" in self.asks and isinstance(given, bool):
            self._reply.set_result(given)
        elif "plan" in self.asks and isinstance(given, list) and all(isinstance(each, str) for each in given):
            if not 0 < len(given) <= self._max_questions:
                raise SetupError(f"A plan has from 1 to {self._max_questions} questions (--max-questions).")
            self._reply.set_result(list(map(checked_question, given)))
        else:
            raise SetupError("Send true or false for a cost, and a list of questions for a plan.")

    async def _ask(self, asks: Json, unanswered: Any) -> Any:
        async with self._turn:
            self.asks, self._reply = asks, asyncio.Future()
            try:
                return await asyncio.wait_for(self._reply, PATIENCE_SECONDS)
            except TimeoutError:
                return unanswered
            finally:
                self.asks = None


class Live:
    def __init__(self, settings: Settings, library: Library, notify: Notify, stack: contextlib.ExitStack) -> None:
        self.settings, self._lazy_agent, self._notify = settings, LazyAgent(settings, notify, stack), notify
        self._library, self._rechecks = library, asyncio.Semaphore(MAX_RECHECKS)
        self._runs: dict[asyncio.Task[Result], asyncio.Future[str]] = {}
        self._waiting = WeakValueDictionary[str, Waiting]()  # by the id of a run, which keeps its own alive
        reader, _ = build_reader(dataclasses.replace(settings, no_cache=True), stack)
        self.uploads = Uploads(settings.log_dir, reader)

    def defaults(self) -> Json:
        return {"depth": self.settings.depth, "web": bool(self.settings.backends), "docs": bool(self.settings.docs)}

    async def start(self, body: Any) -> Json:
        is_asked = isinstance(body, dict) and all(isinstance(body[key], ASKED.get(key, ())) for key in body)
        if not (is_asked and "question" in body):
            raise SetupError(
                'Send {"question": "…"}, and if you need them "follows": "RUN", "depth": "quick" and "uploads": true. '
                "All else is the server's to set."
            )
        follows = await asyncio.to_thread(self._library.path, body["follows"]) if body.get("follows") else None
        checked_question(body["question"])
        settings = choices.at_depth(self._looking(body.get("uploads", False)), body.get("depth"))
        engine = await self._lazy_agent.under(settings)
        check_writable(self.settings.log_dir)  # it may have been deleted since
        earlier = await asyncio.to_thread(kept_state, follows) if follows else None
        ask = functools.partial(engine.ask, body["question"], earlier=earlier)
        return await self._launch(engine, lambda listen, person: ask(listen, person=person), body)

    async def check(self, data: bytes, name: str, uploads: bool) -> Json:
        document = await given_document(data, shorten(name, MAX_NAME_BYTES) or "the text")
        started = await self._check(document, uploads)
        if data.startswith(b"PK"):
            await asyncio.to_thread(self.uploads.keep_checked, document.digest, data)
        return started

    async def again(self, log: Path, uploads: bool) -> Json:
        if not (document := (await asyncio.to_thread(logged_state, log)).document):
            raise HTTPException(409, "It is not the check of a document.")
        return await self._check(document, uploads)

    async def resume(self, log: Path, attended: bool) -> Json:
        state, reasons = await asyncio.to_thread(logged_state, log), list[Notice]()
        if state.started.batch:
            raise HTTPException(
                409, "It is a row of a batch. Run the batch's command again, so that its table follows."
            )
        self._looking(choices.used_uploads(state.config, self.settings))
        try:
            given = choices.for_resume(state, self.settings)
            settings = await asyncio.to_thread(settings_to_resume, log, given, reasons.append)
        except SetupError as error:
            raise HTTPException(409, str(error)) from None
        if isinstance(settings, Result):
            raise HTTPException(409, " ".join(reason.text for reason in reasons))
        engine = await self._lazy_agent.under(settings)
        return await self._launch(engine, functools.partial(engine.resume, log), {"attended": attended})

    async def reply(self, run_id: str, body: Any) -> Json:
        (self._waiting.get(run_id) or Waiting(0)).reply(body)
        return {"replied": True}

    async def cancel(self, run_id: str) -> Json:
        if not (found := [task for task, id_ in self._runs.items() if id_.done() and id_.result() == run_id]):
            raise HTTPException(409, "This server is not running it. It has ended, or belongs to another process.")
        await self.close(found)
        return {"cancelled": True}

    async def close(self, tasks: list[asyncio.Task[Result]] | None = None) -> None:
        for task in (tasks := tasks or list(self._runs)):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def recheck(self, log: Path) -> Json:
        if not (state := await asyncio.to_thread(kept_state, log)).result:
            raise HTTPException(409, "The run has not finished, so it cites nothing yet.")
        if self._rechecks.locked():
            raise HTTPException(429, "Other rechecks are under way. Try again soon.", {"Retry-After": "5"})
        async with self._rechecks:
            quotes = await recheck(state.result.citations, self.uploads.reader().read, state.sources.values())
        return {"quotes": [quote.model_dump() for quote in quotes]}

    def steps(self, log: Path, offset: int = 0) -> Json:
        found, waiting = steps(log, offset), self._waiting.get(log.stem)
        return found | ({"asks": waiting.asks} if waiting and waiting.asks else {})

    def export(self, log: Path, format: str) -> bytes:
        if format not in FORMATS:
            raise SetupError(f"Name a format: {', '.join(FORMATS)}.")
        if not (state := kept_state(log)).result:
            raise HTTPException(409, "The run has not finished, so there is nothing to save yet.")
        original = self.uploads.checked(state.document.digest) if state.document else b""
        return exported(format, state.started.question, state.result, original=original)

    async def _check(self, document: CitingDocument, in_uploads: bool) -> Json:
        engine = await self._lazy_agent.under(self._looking(in_uploads))
        check_writable(self.settings.log_dir)
        document = self.uploads.linked(document) if in_uploads else document
        return await self._launch(engine, lambda listen, _: engine.check(document, listen), {})

    def _looking(self, in_uploads: bool) -> Settings:
        if in_uploads and not self.uploads.files():
            raise SetupError("There are no uploaded files to look in. Add one first.")
        return choices.in_uploads(self.settings) if in_uploads else self.settings

    async def _launch(self, engine: Engine, work: Work, given: Json) -> Json:
        """Gives the run's id, once its log exists."""
        if len(self._runs) >= engine.at_once:
            message = f"The server runs {engine.at_once} at once, and is full. Wait for one to end, or cancel it."
            raise HTTPException(429, message, {"Retry-After": "5"})
        run_id: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        waiting = Waiting(self.settings.max_questions)

        def listen(event: events.Event) -> None:
            if not run_id.done():
                run_id.set_result(event.run_id)
                self._waiting[event.run_id] = waiting

        running = asyncio.create_task(work(listen, waiting.person(given.get("attended"), given.get("edit_plan"))))
        self._runs[running] = run_id
        running.add_done_callback(self._ended)
        return {"run_id": await asyncio.shield(run_id)}

    def _ended(self, task: asyncio.Task[Result]) -> None:
        run_id = self._runs.pop(task)
        if task.cancelled():
            run_id.cancel()
        elif (error := task.exception()) and run_id.done():
            self._notify(Notice(f"The run {run_id.result()} broke off: {error!r}"))
        elif error:
            run_id.set_exception(error)
        elif not run_id.done():  # another resume had just finished it
            run_id.set_result(task.result().run_id)
