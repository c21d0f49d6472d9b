"""`research-agent runs COMMAND`. Each imports what only it needs, so that listing runs stays quick."""

import argparse
import contextlib
import dataclasses
import sys
from collections import Counter
from collections.abc import Collection
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from research_agent.config.settings import Settings
from research_agent.core.errors import SetupError
from research_agent.core.text.words import shorten
from research_agent.interfaces.cli.asking import run_watched
from research_agent.interfaces.cli.options import EXIT_STATUS, Parser, settings_from
from research_agent.interfaces.cli.saving import checked_format, is_same_file, save, spare, word_original
from research_agent.interfaces.cli.terminal import remark, show, show_json, stderr_progress
from research_agent.output.render.wording import PLAIN, plain, tool_name

if TYPE_CHECKING:
    from research_agent.output.logs.listing import Summary

READING = ("log_dir", "json")  # the settings of a command that only reads logs
MAX_GROUPS = 15
SPREADS = {"seconds": ("Seconds", "{:,.1f}"), "tokens": ("Tokens", "{:,}"), "cost_usd": ("Dollars", "{:,.4f}")}


def run_runs(arguments: list[str]) -> int:
    name = arguments[0] if arguments else "--help"
    if name in ("-h", "--help"):
        lines = [f"  {command:8} {text}" for command, (_, text) in COMMANDS.items()]
        print("usage: research-agent runs COMMAND [--help]\n", *lines, sep="\n", flush=True)
        return 0 if arguments else 2
    if name not in COMMANDS:
        raise SetupError(f"`runs {name}` is not a command. Choose from {', '.join(COMMANDS)}.")
    return COMMANDS[name][0](arguments[1:])


def _list(arguments: list[str]) -> int:
    parser = _filter_parser("list")
    parser.add_argument("--limit", type=int, metavar="N", help="only the newest N")
    options = parser.parse_args(arguments)
    if options.limit is not None and options.limit < 1:
        raise SetupError(f"--limit cannot be {options.limit}: give 1 or more.")
    settings = settings_from(options)
    runs = _chosen_runs(options, settings)[: options.limit]
    if settings.json:
        show_json([run.public() for run in runs], indent=None)
    elif runs:
        header = f"{'RUN':24}  {'STARTED':16}  {'STATUS':11} {'SECONDS':>8} {'TOKENS':>8}  QUESTION"
        show("\n".join([header, *map(_list_row, runs)]))
    else:
        remark(f"No runs in {settings.log_dir} match.")
    return 0


def _list_row(run: "Summary") -> str:
    started, tokens = shorten(run.started, 16), "" if run.tokens is None else f"{run.tokens:,}"
    with contextlib.suppress(ValueError, OverflowError):
        started = datetime.fromisoformat(run.started).astimezone().isoformat(" ")[:16]
    # A check that found mistakes did its job, though its status is `degraded`.
    status = plain("not_passed" if run.stop_reason == "not_passed" else run.standing)
    figures = f"{run.seconds:8.1f} {tokens:>8}"
    return f"{run.run_id[:40]:24}  {started}  {status[:11]:11} {figures}  {shorten(run.question, 70)}"


def _stats(arguments: list[str]) -> int:
    from research_agent.output.logs.listing import statistics

    options = _filter_parser("stats").parse_args(arguments)
    settings = settings_from(options)
    found = statistics(_chosen_runs(options, settings))
    if settings.json:
        show_json(found)
    else:
        show(_stats_text(found))
    return 0


def _stats_text(found: dict[str, Any]) -> str:
    lines = [
        f"Runs: {found['runs']:,}" + (f", and {found['replaced']:,} replaced attempts" if found["replaced"] else ""),
        f"Outcomes: {_counts(found['outcomes'])}",
        f"Stop reasons: {_counts(found['stop_reasons'])}",
        f"Repeats saved: {found['repeats_saved']:,}",
    ]
    for kind in ("tool", "domain"):
        groups = [
            f"  {shorten(tool_name(name), 60)}: {_counts(reasons)}"
            for name, reasons in found[f"failures_by_{kind}"].items()
        ]
        more = [f"  and {len(groups) - MAX_GROUPS:,} more, in --json"] if len(groups) > MAX_GROUPS else []
        lines += [f"Failures by {kind}:", *groups[:MAX_GROUPS], *more] if groups else [f"Failures by {kind}: none"]
    for key, (title, form) in SPREADS.items():
        figures = dict(found[key] or {})
        of = f" (of {runs:,} runs)" if (runs := figures.pop("runs", found["runs"])) != found["runs"] else ""
        lines.append(
            f"{title}{of}: "
            + (", ".join(f"{plain(name)} {form.format(n)}" for name, n in figures.items()) or "unknown")
        )
    return "\n".join(lines)


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{shorten(plain(name), 40)} {count:,}" for name, count in counts.items()) or "none"


def _show(arguments: list[str]) -> int:
    parser = _run_parser("show")
    view = parser.add_mutually_exclusive_group()
    view.add_argument("--follow", "-f", action="store_true", help="keep printing until the run ends")
    view.add_argument("--find", metavar="TEXT", help="say how far this text got")
    view.add_argument("--requests", action="store_true", help="each request as the model got it, with its reply")
    view.add_argument("--request", type=int, metavar="N", help="only request N")
    options = parser.parse_args(arguments)
    path, settings = _named_run(options)

    from research_agent.interfaces.cli.run_views import show_run

    show_run(path, options, settings.json)
    return 0


def _replay(arguments: list[str]) -> int:
    from research_agent.agent.review.replay import replay
    from research_agent.output.render.progress import counted

    path, settings = _named_run(_run_parser("replay").parse_args(arguments))
    again = replay(path)
    disagreements = [*again.faults, *again.remarks]
    if settings.json:
        show_json(again.result.model_dump(mode="json") | ({"disagreements": disagreements} if disagreements else {}))
    else:
        show(again.result.reply)
    agreement = f"The result is as recorded, with {counted(again.quotes, 'quote')} found in the stored sources."
    for line in disagreements or [f"{agreement} Today's checks agree."]:
        remark(line)
    return EXIT_STATUS[again.result.status] or (3 if again.faults else 0)


def _resume(arguments: list[str]) -> int:
    path, settings = _named_run(_run_parser("resume", None).parse_args(arguments))

    from research_agent.agent.resume import settings_to_resume

    progress = stderr_progress()
    result = settings_to_resume(path, settings, progress.notice)
    if isinstance(result, Settings):
        result = run_watched(lambda engine: engine.resume(path, progress.event), result, progress, resumes=True)
    show(result.model_dump_json(indent=2) if settings.json else result.reply)
    return EXIT_STATUS[result.status]


def _recheck(arguments: list[str]) -> int:
    parser = _run_parser("recheck", None)
    parser.epilog = "It takes the flags of ask, and uses those for reading pages.\nExit status: 3 if a quote is gone."
    path, settings = _named_run(parser.parse_args(arguments))

    from research_agent.agent.review.recheck import recheck
    from research_agent.core.system.threads import run_blocking
    from research_agent.output.logs.reader import logged_state
    from research_agent.tools.standard import build_reader

    if not (result := (state := logged_state(path)).result):
        raise SetupError(f"The run in {path} has not finished, so it cites nothing yet. Use `runs resume`.")
    with contextlib.ExitStack() as stack:
        reader, _ = build_reader(dataclasses.replace(settings, no_cache=True), stack)
        quotes = run_blocking(recheck(result.citations, reader.read, state.sources.values()))
    if settings.json:
        show_json({"run_id": result.run_id, "quotes": [quote.model_dump() for quote in quotes]})
    for quote in () if settings.json else quotes:
        why = (
            f"now: {quote.nearest}"
            if quote.nearest
            else ": ".join(filter(None, (plain(quote.reason or ""), quote.detail)))
        )
        lines = [f"{plain(quote.status)}: {quote.url}", f"quote: {quote.quote}", why]
        show("\n  ".join(line.replace("\n", "\n    ") for line in lines if line))
    counts = Counter(plain(quote.status) for quote in quotes)
    remark(", ".join(f"{count} {status}" for status, count in counts.items()) or "The run quotes no page.")
    return 0 if all(quote.status == "still_there" for quote in quotes) else 3


def _export(arguments: list[str]) -> int:
    from research_agent.core.folding import fold
    from research_agent.output.logs.reader import consistent, last_result, read_events
    from research_agent.output.render.formats import FORMATS, exported

    parser = _run_parser("export", ("log_dir",))
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="a .md, .html, .docx, .bib or .ris file; unset, stdout"
    )
    parser.add_argument("--format", choices=(*FORMATS, "markdown"), help="unset, by the file's name, or md")
    parser.add_argument("--force", action="store_true", help="replace the file if it exists")
    options = parser.parse_args(arguments)
    path, _ = _named_run(options)
    output: Path | None = options.output
    if is_same_file(output, path):
        raise SetupError(f"{output} is the run's log. Name another file with -o.")
    form = checked_format(output, options.force, options.format) if output else options.format
    if form == "docx" and not output and sys.stdout.isatty():
        raise SetupError("A terminal cannot show a Word document. Name a file with -o.")
    log = read_events(path)
    with consistent(path):
        opening = fold(log[:3] if fold(log[:1]).started.is_check else log[:1])
        spare(opening.document, output)
        original = word_original(opening.document, remark) if opening.document and form == "docx" else b""
        form = "txt" if not output and form in (None, "md", "markdown") else form
        data = exported(form, opening.started.question, last_result(log), log, original)
    if output:
        save(data, output)
        remark(f"Wrote {output}")
    else:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    return 0


def _schema(arguments: list[str]) -> int:
    from research_agent.output.logs.schema import line_schema

    Parser("%(prog)s runs schema", "The JSON Schema of a log's lines.", ()).parse_args(arguments)
    show_json(line_schema())
    return 0


def _run_parser(command: str, keys: Collection[str] | None = READING) -> Parser:
    parser = Parser(f"%(prog)s runs {command} RUN [options]", f"{COMMANDS[command][1].capitalize()}.", keys)
    parser.add_argument("run", metavar="RUN", help="its id, a unique prefix of that, last, or the path of its log")
    return parser


def _named_run(options: argparse.Namespace) -> tuple[Path, Settings]:
    from research_agent.output.logs.naming import find_log

    settings = settings_from(options)
    return find_log(options.run, settings.log_dir), settings


def _filter_parser(command: str) -> Parser:
    from research_agent.output.logs.listing import STATUSES

    parser = Parser(f"%(prog)s runs {command} [options]", f"{COMMANDS[command][1].capitalize()}.", READING)
    statuses = ", ".join(f'{name} (shown as "{PLAIN[name]}")' if name in PLAIN else name for name in STATUSES)
    parser.add_argument("--status", action="append", default=[], help=f"{statuses} (repeatable)")
    parser.add_argument(
        "--since", dest="first_day", metavar="DATE", help="started on or after a date, or a span back: 7d"
    )
    parser.add_argument("--until", dest="last_day", metavar="DATE", help="started on or before a date")
    parser.add_argument("--batch", metavar="OUT", help="the rows of the batch that wrote this file")
    parser.add_argument("--text", help="the question or the answer holds this, in any letter case")
    return parser


def _chosen_runs(options: argparse.Namespace, settings: Settings) -> list["Summary"]:
    """The newest first."""
    from research_agent.output.logs.listing import filtered, summaries

    if "log_dir" in settings.origins and not settings.log_dir.exists():
        raise SetupError(f"The folder {settings.log_dir} does not exist. Check --log-dir.")
    runs = summaries(settings.log_dir, remark)
    return filtered(runs, options.status, options.first_day, options.last_day, options.batch, options.text)


COMMANDS = {
    "list": (_list, "the runs in --log-dir, newest first"),
    "show": (_show, "one run's timeline, its requests, or how far a text got"),
    "stats": (_stats, "outcomes, failures, time, tokens and cost over many runs"),
    "replay": (_replay, "a run's result again, from its log alone"),
    "resume": (_resume, "continue a run that was stopped, or an incomplete one"),
    "recheck": (_recheck, "read the cited pages afresh, and look for each quote"),
    "export": (_export, "a run as Markdown, HTML, Word or a list of references"),
    "schema": (_schema, "the JSON Schema of a log's lines"),
}
