"""Questions to the person at the terminal."""

import sys


def is_attended() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


def prompt(question: str) -> str:
    print(question, end="", file=sys.stderr, flush=True)  # input() would write it among the answer
    if not (answer := sys.stdin.readline()):
        raise KeyboardInterrupt
    return answer
