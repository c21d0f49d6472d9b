"""A parser process: takes jobs from stdin until it closes."""

import contextlib
import faulthandler
import gc
import importlib
import math
import os
import pickle
import sys
import time

from research_agent.core.outcomes import CallFailed

MAX_MEMORY_BYTES = 2 * 2**30
RECURSION_LIMIT = 20_000  # several frames for each level of the deepest page that is read
PRELOADED = ("read", "html.reader", "html.dates", "html.walls")
_ends_at = math.inf


def seconds_left() -> float:
    """Of this process's job, for a reader that can stop early and keep what it has."""
    return _ends_at - time.monotonic()


def serve() -> None:
    global _ends_at
    jobs, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a parser prints is no reply
    gc.set_threshold(50_000)  # parsers make many objects and few cycles
    sys.setrecursionlimit(RECURSION_LIMIT)
    with contextlib.suppress(ImportError, ValueError, OSError):  # not every system has this limit
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    sys.modules["py3langid"] = None  # type: ignore[assignment]  # trafilatura would load it, and numpy, and not use it
    for module in PRELOADED:
        importlib.import_module(f"{__package__}.{module}")
    importlib.import_module("trafilatura")
    del sys.modules["py3langid"]  # a page that is not in English needs it
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # numpy's buffers for many cores would pass the memory limit
    gc.freeze()
    reply: object = True
    while True:
        pickle.dump(reply, replies)
        replies.flush()
        faulthandler.cancel_dump_traceback_later()
        reply = None
        gc.collect(1)  # a few objects in a cycle can hold a page's whole tree, and would never reach the threshold
        seconds, function, args = pickle.load(jobs)
        _ends_at = time.monotonic() + seconds
        faulthandler.dump_traceback_later(seconds + 5, exit=True)  # in case the parent is killed first
        try:
            reply = None, function(*args)
        except CallFailed as failure:
            reply = (failure.reason, failure.detail), None
