"""Blocking work that may never return: a user's function, or a question to a person."""

import asyncio
import concurrent.futures
import contextvars
import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


async def in_own_thread(work: Callable[[], T]) -> T:
    """In a pool, work that was given up on would hold a place, and keep the program from ending."""
    done, context = concurrent.futures.Future[T](), contextvars.copy_context()

    def run() -> None:
        if done.set_running_or_notify_cancel():
            try:
                done.set_result(context.run(work))
            except (StopIteration, KeyboardInterrupt) as error:  # which a future cannot carry
                done.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                done.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(done)
