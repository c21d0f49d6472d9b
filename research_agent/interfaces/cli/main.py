"""The entry point: picks the command, and turns errors into one line and an exit status."""

import contextlib
import gc
import io
import os
import signal
import sys
from collections.abc import Callable
from typing import NoReturn

from research_agent.core.errors import ModelUnavailable, SetupError, Terminated


def main() -> NoReturn:
    gc.set_threshold(50_000)  # at the default, collecting takes a fifth of start-up
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]  # its own command, which loads click and rich
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # no answer may be lost to the console's encoding
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    for ending in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(ending) != signal.SIG_IGN:  # as under nohup
            signal.signal(ending, _terminate)
    try:
        status = _dispatch(sys.argv[1:])
    except SetupError as error:
        _complain(str(error))
        status = 1 if isinstance(error, ModelUnavailable) else 2
    except KeyboardInterrupt:
        with contextlib.suppress(OSError):  # the terminal has gone
            print("\nresearch-agent: interrupted", file=sys.stderr)
        status = 130
    except BrokenPipeError:
        status = 1
    except OSError as error:
        _complain(f"{error}. Check the disk and the output.")
        status = 1
    # Everything is written and closed. An orderly exit would wait for any search or parser thread that was given up on.
    os._exit(status)


def _terminate(*_: object) -> NoReturn:
    raise Terminated


def _complain(message: str) -> None:
    from research_agent.core.text.words import one_line

    print("research-agent:", one_line(message), file=sys.stderr)


def _dispatch(arguments: list[str]) -> int:
    from research_agent.interfaces.cli import (
        ask,
        batch,
        chat,
        check,
        doctor,
        eval,
        mcp,
        runs,
        serve,
        tools,
        trust,
        worker,
    )

    commands: dict[str, Callable[[list[str]], int]] = {
        "ask": ask.run,
        "check": check.run,
        "batch": batch.run,
        "eval": eval.run,
        "runs": runs.run,
        "chat": chat.run,
        "serve": serve.run,
        "worker": worker.run,
        "tools": tools.run,
        "mcp": mcp.run,
        "doctor": doctor.run,
        "trust": trust.run,
        "help": lambda _: ask.run(["--help"]),
    }
    if arguments and arguments[0] in commands:
        return commands[arguments[0]](arguments[1:])
    return ask.run(arguments)
