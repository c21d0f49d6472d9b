"""The commands and their arguments, with a flag for each setting. It loads little, so that --help is quick."""

import argparse
from collections.abc import Collection
from pathlib import Path
from typing import NoReturn

from research_agent.config.settings import APP, FIELDS, PREFIX, Settings, flag, is_list
from research_agent.core.errors import SetupError
from research_agent.core.version import __version__

EXIT_STATUS = {"answered": 0, "direct": 0, "degraded": 3, "failed": 1}
EPILOG = f"""\
Each setting is also a variable (--max-rounds is {PREFIX}MAX_ROUNDS, in the
environment or .env) and a key in {APP}.toml (max_rounds).
Exit status: 0 answered, 3 incomplete, 1 failed, 2 wrong usage, 130 interrupted."""
CHECK_EPILOG = "Exit status: 0 if every cited statement is supported, 3 if not, 2 wrong usage, 130 interrupted."
EVAL_EPILOG = "Exit status: 0 scored, 1 rows are failed, ungraded or not yet run, 2 wrong usage, 130 interrupted."
RECHECK_EPILOG = "It takes the flags of ask, and uses those for reading pages.\nExit status: 3 if a quote is gone."
USAGE = """\
[ask] QUESTION [settings]
       %(prog)s check FILE|URL|- [settings]
       %(prog)s index PATH... [settings]
       %(prog)s batch FILE -o OUT [settings]
       %(prog)s eval FILE [settings]
       %(prog)s runs list|show|stats|replay|resume|recheck|export [settings]
       %(prog)s chat|serve|worker|tools|mcp|doctor|trust [settings]"""
# What follows each command's name, and what it does.
COMMANDS = {
    "ask": ("QUESTION [settings]", "Answers a question, quoting a page that was read for every claim."),
    "check": ("FILE|URL|- [settings]", "Checks whether a document's sources say what it says."),
    "chat": ("[--continue RUN] [settings]", "Asks one question after another."),
    "batch": (
        "FILE -o OUT [options] [settings]",
        "Researches each row of a file, or each file of a folder. The same command resumes.",
    ),
    "eval": (
        "FILE [options] [settings]\n       %(prog)s eval --compare A B",
        "Asks each question of a file, and scores the answers. The same command resumes, or only scores again.",
    ),
    "serve": ("[--port N] [settings]", "Serves a web page to ask questions and check runs in."),
    "mcp": ("[settings]", "Serves research as a tool to an MCP host, over stdio."),
    "worker": ("--queue URL [settings]", "Researches the rows of queued batches, until stopped."),
    "doctor": ("[--live [QUESTION]] [settings]", "Says where each setting came from, and tries each part."),
    "index": ("[PATH...]", "Indexes your files by words and meaning, for runs that name the same paths with --docs."),
    "tools": ("[settings]", "Lists the tools, where each is from, and its permission."),
    "trust": (
        "[--show | --revoke]",
        "Records this folder's research-agent.toml and .env as your own, until what needs trust in them changes.",
    ),
    "runs list": ("[options]", "The runs in --log-dir, newest first."),
    "runs show": ("RUN [options]", "One run's timeline, its requests, or how far a text got."),
    "runs stats": ("[options]", "Outcomes, failures, time, tokens and cost over many runs."),
    "runs replay": ("RUN [options]", "A run's result again, from its log alone."),
    "runs resume": ("RUN [options]", "Continue a run that was stopped, or an incomplete one."),
    "runs recheck": ("RUN [options]", "Read the cited pages afresh, and look for each quote."),
    "runs export": ("RUN [options]", "A run as Markdown, HTML, Word or a list of references."),
    "runs schema": ("", "The JSON Schema of a log's lines."),
}
RUNS = [command.removeprefix("runs ") for command in COMMANDS if command.startswith("runs ")]
# The settings that a command takes as flags, unless it takes them all.
KEYS: dict[str, Collection[str]] = {"index": (), "trust": (), "runs schema": (), "runs export": ("log_dir",)}
KEYS |= dict.fromkeys(("runs list", "runs show", "runs stats", "runs replay"), ("log_dir", "json"))
LIVE_QUESTION = "How tall is the Eiffel Tower?"


class Parser(argparse.ArgumentParser):
    def __init__(self, usage: str, description: str, keys: Collection[str] | None = None) -> None:
        """`keys` are the settings that it takes as flags; unset, all of them."""
        super().__init__(APP, usage, description, allow_abbrev=False)
        self.epilog = EPILOG if keys is None else None
        self.formatter_class = argparse.RawDescriptionHelpFormatter
        self.add_argument("--version", action="version", version=f"{APP} {__version__}")
        group = self.add_argument_group("settings")
        for key in FIELDS if keys is None else keys:
            field = FIELDS[key]
            metavar, text = field.metadata["title"], field.metadata["description"]
            text += f" (default: {field.default})" if field.default else ""
            if field.type == bool | None:
                group.add_argument(flag(key), action=argparse.BooleanOptionalAction, help=text)
            elif field.type is bool:
                group.add_argument(flag(key), action="store_true", default=None, help=text)
            elif is_list(field):
                group.add_argument(flag(key), dest=key, action="append", metavar=metavar, help=f"{text} (repeatable)")
            else:
                group.add_argument(flag(key), metavar=metavar, help=text)

    def error(self, message: str) -> NoReturn:
        raise SetupError(f"{message}. See `{APP} --help`.")


def parser_of(command: str) -> Parser:
    operands, description = COMMANDS[command]
    usage = USAGE if command == "ask" else f"{command} {operands}".strip()
    parser = Parser(f"%(prog)s {usage}", description, KEYS.get(command))
    add = parser.add_argument
    if operands.startswith("RUN"):
        add("run", metavar="RUN", help="its id, a unique prefix of that, last, or the path of its log")
    match command:
        case "ask":
            add("words", nargs="*", metavar="QUESTION", help="in quotes; left out or -, it is read from stdin")
            add("--continue", dest="follows", metavar="RUN", help="ask a follow-up to this run, such as last")
            _add_output(parser, "also write a .md, .html, .docx, .bib or .ris file")
            add("--edit-plan", action="store_true", help="with --depth deep, edit the plan before it runs")
        case "check":
            parser.epilog = CHECK_EPILOG
            add("document", metavar="FILE|URL|-", help="Markdown, text, HTML, docx or PDF; - reads stdin")
            _add_output(parser, "also write a .docx, .html or .md file")
        case "chat":
            add("--continue", dest="follows", metavar="RUN", help="begin as a follow-up to this run")
        case "batch":
            add("file", type=Path, metavar="FILE", help="text, CSV, TSV, xlsx, JSON or JSONL; - for stdin; or a folder")
            add("-o", "--output", type=Path, metavar="OUT", help="a .jsonl, .csv, .tsv or .xlsx file")
            add(
                "--template",
                metavar="TEXT",
                help="each row's question, as in \"Who founded {Company}?\", or each file's",
            )
            _add_row_options(parser)
            refresh = "read the cited pages again and update what changed; with AGE, such as 30d, only in older rows"
            add("--refresh", nargs="?", const=True, default=False, metavar="AGE", help=refresh)
            add_one = parser.add_mutually_exclusive_group().add_argument
            add_one("--detach", action="store_true", help="with --queue: collect and submit, and do not wait")
            add_one("--cancel", action="store_true", help="with --queue: collect what is done, and withdraw the rest")
        case "eval":
            parser.epilog = EVAL_EPILOG
            parser.set_defaults(refresh=False)
            add(
                "file",
                type=Path,
                nargs="?",
                metavar="FILE",
                help="questions and answers: CSV, TSV, xlsx, JSON or JSONL",
            )
            add(
                "-o",
                "--output",
                type=Path,
                metavar="OUT",
                help="unset, NAME.results.jsonl or NAME.closed-book.jsonl here",
            )
            add("--answer-column", action="append", default=[], metavar="NAME", help="unset, found by its usual names")
            add("--closed-book", action="store_true", help="ask the model alone, with no tools")
            add("--judge", metavar="MODEL", help="the model that grades, named as for --model; unset, a rule does")
            add("--compare", type=Path, nargs=2, metavar=("A", "B"), help="two files of results, question by question")
            _add_row_options(parser)
        case "doctor":
            live = "also research one question on the web, and print a report that can be shared"
            add("--live", nargs="?", const=LIVE_QUESTION, metavar="QUESTION", help=live)
        case "index":
            paths = "a folder or file; left out, those of the docs setting"
            add("docs", nargs="*", default=argparse.SUPPRESS, metavar="PATH", help=paths)
        case "trust":
            add_one = parser.add_mutually_exclusive_group().add_argument
            add_one("--show", action="store_true", help="only list what needs trust")
            add_one("--revoke", action="store_true", help="take the trust back")
        case "runs list":
            _add_filters(parser)
            add("--limit", type=int, metavar="N", help="only the newest N")
        case "runs stats":
            _add_filters(parser)
        case "runs show":
            add_one = parser.add_mutually_exclusive_group().add_argument
            add_one("--follow", "-f", action="store_true", help="keep printing until the run ends")
            add_one("--find", metavar="TEXT", help="say how far this text got")
            add_one("--requests", action="store_true", help="each request as the model got it, with its reply")
            add_one("--request", type=int, metavar="N", help="only request N")
        case "runs recheck":
            parser.epilog = RECHECK_EPILOG
        case "runs export":
            from research_agent.output.render.formats import FORMATS

            _add_output(parser, "a .md, .html, .docx, .bib or .ris file; unset, stdout")
            add("--format", choices=(*FORMATS, "markdown"), help="unset, by the file's name, or md")
    return parser


def _add_output(parser: Parser, text: str) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help=text)
    parser.add_argument("--force", action="store_true", help="replace that file if it exists")


def _add_row_options(parser: Parser) -> None:
    add = parser.add_argument
    add("--column", metavar="NAME", help="the column of questions; unset, found by its usual names")
    add("--sheet", metavar="NAME", help="the workbook's sheet")
    add("--dry-run", action="store_true", help="show the first questions, the count and the most that it can cost")
    add("--limit", type=int, metavar="N", help="only the first N rows")
    retry = 'also do these rows again: degraded (shown as "incomplete"), partial, or direct (shown as "no sources")'
    add("--retry", action="append", default=[], metavar="STATUS", help=retry)
    add("--redo", action="append", default=[], metavar="ROWS", help="do these rows again, as in 3,7-9 or all")
    add("--new-settings", action="store_true", help="go on although the rows that are done had other settings")


def _add_filters(parser: Parser) -> None:
    from research_agent.output.logs.listing import STATUSES
    from research_agent.output.render.wording import PLAIN

    add = parser.add_argument
    statuses = ", ".join(f'{name} (shown as "{PLAIN[name]}")' if name in PLAIN else name for name in STATUSES)
    add("--status", action="append", default=[], help=f"{statuses} (repeatable)")
    add("--since", dest="first_day", metavar="DATE", help="started on or after a date, or a span back: 7d")
    add("--until", dest="last_day", metavar="DATE", help="started on or before a date")
    add("--batch", metavar="OUT", help="the rows of the batch that wrote this file")
    add("--text", help="the question or the answer holds this, in any letter case")


def settings_from(options: argparse.Namespace) -> Settings:
    from research_agent.config.loading import load

    given = {key: getattr(options, key, None) for key in FIELDS}
    return load(given, as_flags=True, judge=getattr(options, "judge", None))
