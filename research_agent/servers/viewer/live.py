"""The runs that this server has started, and its rechecks."""

import asyncio
import contextlib
import dataclasses
from pathlib import Path

from starlette.exceptions import HTTPException

from research_agent.config.settings import Settings
from research_agent.core import events
from research_agent.core.notices import Notice, Notify
from research_agent.core.question import checked_question
from research_agent.core.result import Result
from research_agent.review.recheck import Rechecked, recheck
from research_agent.runlog.reader import last_result, logged_state, read_events
from research_agent.runlog.writer import check_writable
from research_agent.servers.lazy_agent import LazyAgent
from research_agent.tools.standard import build_reader

MAX_RECHECKS = 4


class Live:
    def __init__(self, settings: Settings, notify: Notify, stack: contextlib.ExitStack) -> None:
        self._lazy_agent, self._notify = LazyAgent(settings, notify, stack), notify
        self._rechecks = asyncio.Semaphore(MAX_RECHECKS)
        self._runs: dict[asyncio.Task[Result], asyncio.Future[str]] = {}
        self._reader, _ = build_reader(dataclasses.replace(settings, no_cache=True), stack)

    async def start(self, question: str, follows: Path | None) -> str:
        """Gives the run's id, once its log exists."""
        checked_question(question)
        agent = await self._lazy_agent.engine()
        check_writable(agent.settings.log_dir)  # it may have been deleted since
        earlier = await asyncio.to_thread(logged_state, follows) if follows else None
        if len(self._runs) >= agent.at_once:
            message = f"The server runs {agent.at_once} at once, and is full. Wait for one to end, or cancel it."
            raise HTTPException(429, message, {"Retry-After": "5"})
        run_id = asyncio.get_running_loop().create_future()

        def listen(event: events.Event) -> None:
            if isinstance(event, events.RunStarted):
                run_id.set_result(event.run_id)

        running = asyncio.create_task(agent.ask(question, listen, earlier=earlier))
        self._runs[running] = run_id
        running.add_done_callback(self._ended)
        return str(await asyncio.shield(run_id))

    async def cancel(self, run_id: str) -> None:
        if not (found := [task for task, id_ in self._runs.items() if id_.done() and id_.result() == run_id]):
            raise HTTPException(409, "This server is not running it. It has ended, or belongs to another process.")
        await self.close(found)

    async def close(self, tasks: list[asyncio.Task[Result]] | None = None) -> None:
        for task in (tasks := tasks or list(self._runs)):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def recheck(self, path: Path) -> list[Rechecked]:
        if not (result := last_result(await asyncio.to_thread(read_events, path))):
            raise HTTPException(409, "The run has not finished, so it cites nothing yet.")
        if self._rechecks.locked():
            raise HTTPException(429, "Other rechecks are under way. Try again soon.", {"Retry-After": "5"})
        async with self._rechecks:
            return await recheck(result.citations, self._reader.read)

    def _ended(self, task: asyncio.Task[Result]) -> None:
        run_id = self._runs.pop(task)
        if not task.cancelled() and (error := task.exception()):
            if run_id.done():
                self._notify(Notice(f"The run {run_id.result()} broke off: {error!r}"))
            else:
                run_id.set_exception(error)
