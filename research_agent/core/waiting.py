"""Waiting that is no part of a run's own time: for a turn in a batch, for a blocked search, for a person."""

import contextlib
from collections.abc import Callable
from contextvars import ContextVar

# A run sets this, so that a tool deep inside it can stop its clock.
PAUSE: ContextVar[Callable[[], contextlib.AbstractContextManager[None]]] = ContextVar(
    "pause", default=contextlib.nullcontext
)
FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 2.0, 300.0


def off_the_clock() -> contextlib.AbstractContextManager[None]:
    return PAUSE.get()()


def next_wait(waited: float) -> float:
    """Grows with the outage, so a short one is soon over and a long one is not prolonged by asking."""
    return min(max(FIRST_WAIT_SECONDS, waited / 2), LONGEST_WAIT_SECONDS)
