"""When vectors are added to the index of the user's files: on request, for a while before a run, and between runs."""

import asyncio
import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from research_agent.config.settings import Settings, cache_folder
from research_agent.core.errors import ModelUnavailable, SetupError
from research_agent.core.notices import Notify
from research_agent.core.proposals import SEARCH
from research_agent.documents.parsers import shared_parsers
from research_agent.models.configured import embedder_weights, makes_vectors
from research_agent.models.local.weights import EMBEDDER, obtain
from research_agent.researching.run.run import Run
from research_agent.sources.files.docs import Docs
from research_agent.sources.files.folder import Folder
from research_agent.tools.gate import Gate

RUN_SECONDS, SHARE_OF_RUN = 15, 0.1  # the most that a run waits for vectors
REST_SECONDS = 1
_AHEAD = "from research_agent.agent.upkeep import index_ahead; index_ahead()"


def index_whole(settings: Settings, notify: Notify) -> int:
    """The number of passages. Raises SetupError."""
    if settings.no_cache:
        raise SetupError("With the no_cache setting, no index is kept. Turn it off, and try again.")
    folders = [Folder(path) for path in settings.docs]
    with shared_parsers as parsers, contextlib.closing(Docs(folders, cache_folder(), parsers, notify)) as docs:
        docs.prepare()
        if size := docs.vector_counts()[1]:
            docs.embedder = obtain(EMBEDDER, cache_folder(), notify)
            docs.add_vectors()
            if not docs.embedder:
                raise ModelUnavailable("The files are indexed by their words, but not all by their meaning.")
        return size


@contextlib.contextmanager
def indexing_ahead(settings: Settings) -> Iterator[None]:
    """For a server that has no engine yet. It is a process, so that it can be ended at any point.

    What it has stored is kept, and a fault that stops it is met again, and reported, at the first question.
    """
    if not settings.docs or settings.no_cache or not makes_vectors(settings):
        yield
        return
    command, none = [sys.executable, "-P", "-c", _AHEAD, *map(str, settings.docs)], subprocess.DEVNULL
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=none, stderr=none) as child:
        try:
            yield
        finally:
            child.kill()


def index_ahead() -> None:
    """That process. Its input ends when the server does, even if that is killed."""
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # on Windows, importing numpy waits for any read of standard input
    threading.Thread(target=lambda: os.read(pipe, 1) or os._exit(0), daemon=True).start()
    index_whole(Settings(docs=tuple(map(Path, sys.argv[1:]))), lambda notice: None)


def docs_of(gate: Gate) -> Docs | None:
    return getattr(gate.tools[SEARCH], "docs", None)


class Upkeep:
    def __init__(self, embedder: Path | None, notify: Notify) -> None:
        self._embedder, self._notify = embedder, notify
        self._watched: list[Docs] = []
        self._runs: set[Run] = set()

    def serve(self, gate: Gate, settings: Settings) -> None:
        """Under settings that make no vectors, its index only uses those that it has."""
        if docs := docs_of(gate):
            docs.embedder = self._embedder if makes_vectors(settings) else embedder_weights(settings, self._notify)
            self._watched += [docs] if makes_vectors(settings) else []

    @contextlib.asynccontextmanager
    async def during(self, run: Run) -> AsyncIterator[None]:
        self._runs.add(run)
        try:
            if (docs := docs_of(run.gate)) and docs in self._watched:
                seconds = min(RUN_SECONDS, SHARE_OF_RUN * run.state.limits.max_seconds)
                with contextlib.suppress(SetupError):  # the run's search will report it
                    await asyncio.to_thread(docs.add_vectors, seconds, run.state.started.question)
            yield
        finally:
            self._runs.remove(run)

    @contextlib.contextmanager
    def in_the_background(self) -> Iterator[None]:
        stop = threading.Event()

        def work() -> None:
            is_busy = False
            while not stop.wait(0 if is_busy else REST_SECONDS):
                is_busy = False
                with contextlib.suppress(SetupError):
                    is_busy = not self._runs and any(docs.add_blocks(1) for docs in self._watched)

        (thread := threading.Thread(target=work, daemon=True)).start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
