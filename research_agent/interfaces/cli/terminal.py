"""What the commands print, and what they ask the person at the terminal."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator

from research_agent.config.settings import Settings
from research_agent.config.trust import is_attended
from research_agent.core.notices import Notify
from research_agent.core.text.words import one_line, printable


def show(text: str) -> None:
    """A log may come from anyone, so nothing in it reaches the terminal as a code."""
    print(printable(text), flush=True)


def show_json(value: object, indent: int | None = 2) -> None:
    print(json.dumps(value, indent=indent), flush=True)


def remark(text: str) -> None:
    print(one_line(text), file=sys.stderr, flush=True)


@contextlib.contextmanager
def tools_print_to_stderr() -> Iterator[None]:
    """What a user's tool prints must not end up in the result, also from a process that it starts."""
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)


def with_chosen_model(settings: Settings, notify: Notify) -> Settings:
    if not is_attended():
        return settings
    from research_agent.models.offer import choose

    return choose(settings, prompt, notify)


def prompt(question: str) -> str:
    print(question, end="", file=sys.stderr, flush=True)  # input() would write it among the answer
    if not (answer := sys.stdin.readline()):
        raise KeyboardInterrupt
    return answer
