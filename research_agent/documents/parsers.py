"""Runs parsers in child processes, so that a document that hangs or crashes one costs only its own call.

multiprocessing's pools would run the caller's main script again, and cannot end a single job.
"""

import asyncio
import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

from research_agent.core.outcomes import CallFailed
from research_agent.core.system.windows import OWN_SESSION

T = TypeVar("T")

CORES = os.cpu_count() or 1
MAX_PROCESSES = min(8, CORES + 2)  # the spare ones are for when slow documents hold up the others
PATIENCE_SECONDS = 0.5  # waiting this long for a busy process costs less than starting another
_START = "import sys; sys.path[:] = sys.argv[1:]; from research_agent.documents.worker import serve; serve()"


class _Process:
    def __init__(self) -> None:
        command, pipe = [sys.executable, "-P", "-c", _START, *sys.path], subprocess.PIPE
        # Its own session keeps Ctrl-C for the parent to handle.
        self._child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, **OWN_SESSION)
        assert self._child.stdin and self._child.stdout
        self._jobs, self._replies = self._child.stdin, self._child.stdout
        self._is_ready = False

    @property
    def is_alive(self) -> bool:
        return self._child.poll() is None

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()

    def close(self) -> None:
        self.kill()
        for pipe in (self._jobs, self._replies):
            with contextlib.suppress(OSError):
                pipe.close()

    def run(self, job: tuple[Any, ...], seconds: float) -> Any:
        """Raises CallFailed. Starting up does not count against `seconds`."""
        alarm, began = threading.Timer(seconds, self.kill), None
        try:
            self._is_ready = self._is_ready or pickle.load(self._replies)
            began = time.monotonic()
            alarm.start()
            pickle.dump((seconds, *job), self._jobs)
            self._jobs.flush()
            failure, value = pickle.load(self._replies)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self.kill()
            if began is None:
                raise CallFailed("tool_error", "the parser's process could not start") from None
            if time.monotonic() - began >= seconds:
                raise CallFailed("timeout", "its text could not be extracted in time") from None
            raise CallFailed("unreadable", "it crashed its parser") from None
        finally:
            alarm.cancel()
        if failure:
            raise CallFailed(*failure)
        return value


class Parsers:
    """A job is a module-level function and its arguments. A process is started only when the others are busy."""

    def __init__(self) -> None:
        self.threads = ThreadPoolExecutor(MAX_PROCESSES)  # each waits on one process
        self._idle: queue.LifoQueue[_Process] = queue.LifoQueue()
        self._all: set[_Process] = set()
        self._lock, self.is_closed = threading.RLock(), False
        self._line = threading.Lock()
        self._idle.put(self._start())  # it gets ready while the model is first asked

    def close(self) -> None:
        with self._lock:
            self.is_closed = True
        self.threads.shutdown(wait=False, cancel_futures=True)
        for process in list(self._all):
            process.close()

    async def run(self, seconds: float, function: Callable[..., T], *args: Any) -> T:
        """A job that is cancelled keeps its process until it ends or its time is up."""
        return await asyncio.wrap_future(self.threads.submit(self._run, CORES - 1, seconds, function, args))

    def run_blocking(self, seconds: float, function: Callable[..., T], *args: Any) -> T:
        """The caller only waits, so unlike an event loop it needs no core of its own."""
        return self._run(CORES, seconds, function, args)

    def _run(self, cores: int, seconds: float, function: Callable[..., T], args: tuple[Any, ...]) -> T:
        process = self._take(cores)
        try:
            return cast(T, process.run((function, args), seconds))
        finally:
            self._idle.put(process)

    def _take(self, cores: int) -> _Process:
        while True:
            # Once each core has a process, jobs stand in line, so a wait runs out only if no process comes free at all.
            with self._line if len(self._all) >= cores else contextlib.nullcontext():
                count = len(self._all)
                try:
                    process = self._idle.get(timeout=PATIENCE_SECONDS if count else 0)
                except queue.Empty:
                    with self._lock:
                        if len(self._all) <= count:  # or another job has just started one
                            return self._start()
                    continue
            if process.is_alive:
                return process
            process.close()
            self._all.discard(process)

    def _start(self) -> _Process:
        with self._lock:
            if self.is_closed:
                raise CallFailed("tool_error", "the agent has been closed")
            self._all.add(process := _Process())
        return process


class _Sharing:
    """Agents that are open at the same time use one pool, or each would bring its own processes."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0

    def __enter__(self) -> Parsers:
        with self._lock:
            if not self._users:
                self._pool = Parsers()
            self._users += 1
            return self._pool

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._pool.close()


shared_parsers = _Sharing()
