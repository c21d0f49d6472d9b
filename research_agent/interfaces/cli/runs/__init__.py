"""`research-agent runs COMMAND`."""

import importlib

from research_agent.core.errors import SetupError

COMMANDS = {
    "list": "the runs in --log-dir, newest first",
    "show": "one run's timeline, its requests, or how far a text got",
    "stats": "outcomes, failures, time, tokens and cost over many runs",
    "replay": "a run's result again, from its log alone",
    "resume": "continue a run that was stopped, or a degraded one",
    "recheck": "read the cited pages afresh, and look for each quote",
    "export": "a run as Markdown, or as one HTML file",
    "schema": "the JSON Schema of a log's lines",
}


def run(arguments: list[str]) -> int:
    name = arguments[0] if arguments else "--help"
    if name in ("-h", "--help"):
        lines = [f"  {command:8} {text}" for command, text in COMMANDS.items()]
        print("usage: research-agent runs COMMAND [--help]\n", *lines, sep="\n", flush=True)
        return 0 if arguments else 2
    if name not in COMMANDS:
        raise SetupError(f"`runs {name}` is not a command. Choose from {', '.join(COMMANDS)}.")
    return int(importlib.import_module(f"{__name__}.{name}").run(arguments[1:]))
