"""What the `runs` commands share: naming one run, choosing many, and printing what a log holds."""

import argparse
import json
import sys
from collections.abc import Callable, Collection
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

from research_agent.cli.options import Parser, settings_from
from research_agent.cli.runs import COMMANDS
from research_agent.core.errors import SetupError
from research_agent.core.periods import past_date
from research_agent.core.text import one_line, printable
from research_agent.runlog.naming import find_log
from research_agent.runlog.summaries import STATUSES, Summary, summaries
from research_agent.settings import Settings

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
    tests: list[Callable[[Summary], bool]] = []
    if statuses := {name.strip().lower() for given in options.status for name in given.split(",")}:
        if unknown := statuses.difference(STATUSES):
            raise SetupError(f"--status cannot be {min(unknown)!r}: choose from {', '.join(STATUSES)}.")
        tests.append(lambda run: run.status in statuses)
    if options.first_day:
        start = _midnight(_day(options.first_day, "--since", False))
        tests.append(lambda run: run.started >= start)
    if options.last_day:
        end = _midnight(_day(options.last_day, "--until", True) + timedelta(1))
        tests.append(lambda run: run.started < end)
    if options.batch:
        name = Path(options.batch).name
        tests.append(lambda run: run.batch is not None and name in (run.batch, run.batch.rpartition(".")[0]))
    if options.text:
        text = one_line(options.text).casefold()
        tests.append(lambda run: text in one_line(f"{run.question} {run.answer}").casefold())
    if "log_dir" in settings.origins and not settings.log_dir.exists():
        raise SetupError(f"The folder {settings.log_dir} does not exist. Check --log-dir.")
    found = (run for run in summaries(settings.log_dir, remark) if all(test(run) for test in tests))
    return sorted(found, key=lambda run: run.started, reverse=True)


def _day(typed: str, flag: str, last: bool) -> date:
    try:
        return past_date(typed, last)
    except ValueError as error:
        raise SetupError(f"{flag} cannot be {typed!r}: {error}.") from None


def _midnight(day: date) -> str:
    """The start of the user's own day, as a log's times are written."""
    return datetime.combine(day, time()).astimezone(UTC).isoformat(timespec="milliseconds")


def show(text: str) -> None:
    """A log may come from anyone, so nothing in it reaches the terminal as a code."""
    print(printable(text), flush=True)


def show_json(value: object, indent: int | None = 2) -> None:
    print(json.dumps(value, indent=indent), flush=True)


def remark(text: str) -> None:
    print(one_line(text), file=sys.stderr, flush=True)
