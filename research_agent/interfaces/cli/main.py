"""The entry point: picks the command, and turns errors into one line and an exit status."""

import contextlib
import gc
import importlib
import io
import os
import signal
import sys
from typing import NoReturn

from research_agent.core.errors import ModelUnavailable, SetupError, Terminated
from research_agent.core.system.windows import IS_WINDOWS, is_terminal, missing_library

# Each module has a function `run_NAME` for these commands. It is imported only once the arguments have been read.
MODULES = {
    "asking": ("ask", "check", "chat", "resume", "recheck"),
    "batches": ("batch", "eval"),
    "runs": ("list", "stats"),
    "one_run": ("show", "replay", "schema"),
    "saving": ("export",),
    "setup_commands": ("doctor", "index", "tools", "trust", "serve", "mcp", "worker"),
}


def main() -> NoReturn:
    gc.set_threshold(50_000)  # at the default, collecting takes a fifth of start-up
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]  # its own command, which loads click and rich
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # no answer may be lost to the console's encoding
            stream.reconfigure(encoding=None if is_terminal(stream) else "utf-8", errors="backslashreplace")
    if IS_WINDOWS and isinstance(sys.stdin, io.TextIOWrapper):  # a pipe would be read in the system's code page
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
    for ending in (signal.SIGTERM, getattr(signal, "SIGBREAK" if IS_WINDOWS else "SIGHUP")):
        if signal.getsignal(ending) != signal.SIG_IGN:  # as under nohup
            signal.signal(ending, _terminate)
    try:
        status = _dispatch(sys.argv[1:])
    except SetupError as error:
        _complain(str(error))
        status = 1 if isinstance(error, ModelUnavailable) else 2
    except ImportError:
        if not (fix := missing_library("MSVCP140.dll")):
            raise
        _complain(fix)
        status = 1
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
    from research_agent.config.settings import Settings
    from research_agent.interfaces.cli.options import COMMANDS, RUNS, parser_of, settings_from

    match arguments:
        case ["runs"] | ["runs", "-h" | "--help", *_]:
            lines = (f"  {name:8} {COMMANDS[f'runs {name}'][1]}" for name in RUNS)
            print("usage: research-agent runs COMMAND [--help]\n", *lines, sep="\n", flush=True)
            return 0 if arguments[1:] else 2
        case ["runs", name, *rest]:
            if name not in RUNS:
                raise SetupError(f"`runs {name}` is not a command. Choose from {', '.join(RUNS)}.")
            command = f"runs {name}"
        case [name, *rest] if name in COMMANDS and " " not in name:
            command = name
        case _:
            name = command = "ask"
            rest = ["--help"] if arguments[:1] == ["help"] else arguments
    parser = parser_of(command)
    options = parser.parse_args(rest) if "--" in rest else parser.parse_intermixed_args(rest)  # which loses "--"
    # These two must work where the folder's settings would be refused.
    settings = Settings() if name in ("trust", "schema") else settings_from(options)
    module = next(module for module, names in MODULES.items() if name in names)
    return int(getattr(importlib.import_module(f"{__package__}.{module}"), f"run_{name}")(options, settings))
