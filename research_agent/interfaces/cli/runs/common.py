"""What the `runs` commands share: naming one run, choosing many, and printing what a log holds."""

import argparse
import json
import sys
from collections.abc import Collection
from pathlib import Path

from research_agent.config.settings import Settings
from research_agent.core.errors import SetupError
from research_agent.core.text.words import one_line, printable
from research_agent.interfaces.cli.options import Parser, settings_from
from research_agent.interfaces.cli.runs import COMMANDS
from research_agent.output.logs.filtering import filtered
from research_agent.output.logs.naming import find_log
from research_agent.output.logs.summaries import STATUSES, Summary, summaries

READING = ("log_dir", "json")  # the settings of a command that only reads logs


def run_parser(command: str, keys: Collection[str] | None = READING) -> Parser:
    parser = Parser(f"%(prog)s runs {command} RUN [options]", f"{COMMANDS[command].capitalize()}.", keys)
    parser.add_argument("run", metavar="RUN", help="its id, a unique prefix of that, last, or the path of its log")
    return parser


def named_run(options: argparse.Namespace) -> tuple[Path, Settings]:
    settings = settings_from(options)
    return find_log(options.run, settings.log_dir), settings


def filter_parser(command: str) -> Parser:
    parser = Parser(f"%(prog)s runs {command} [options]", f"{COMMANDS[command].capitalize()}.", READING)
    parser.add_argument("--status", action="append", default=[], help=f"{', '.join(STATUSES)} (repeatable)")
    parser.add_argument(
        "--since", dest="first_day", metavar="DATE", help="started on or after a date, or a span back: 7d"
    )
    parser.add_argument("--until", dest="last_day", metavar="DATE", help="started on or before a date")
    parser.add_argument("--batch", metavar="OUT", help="the rows of the batch that wrote this file")
    parser.add_argument("--text", help="the question or the answer holds this, in any letter case")
    return parser


def chosen_runs(options: argparse.Namespace, settings: Settings) -> list[Summary]:
    """The newest first."""
    if "log_dir" in settings.origins and not settings.log_dir.exists():
        raise SetupError(f"The folder {settings.log_dir} does not exist. Check --log-dir.")
    runs = summaries(settings.log_dir, remark)
    return filtered(runs, options.status, options.first_day, options.last_day, options.batch, options.text)


def show(text: str) -> None:
    """A log may come from anyone, so nothing in it reaches the terminal as a code."""
    print(printable(text), flush=True)


def show_json(value: object, indent: int | None = 2) -> None:
    print(json.dumps(value, indent=indent), flush=True)


def remark(text: str) -> None:
    print(one_line(text), file=sys.stderr, flush=True)
