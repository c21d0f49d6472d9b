"""`research-agent runs list`."""

import contextlib
from datetime import datetime

from research_agent.core.errors import SetupError
from research_agent.core.text.words import shorten
from research_agent.interfaces.cli.options import settings_from
from research_agent.interfaces.cli.runs.common import chosen_runs, filter_parser, remark, show, show_json
from research_agent.output.logs.summaries import Summary


def run(arguments: list[str]) -> int:
    parser = filter_parser("list")
    parser.add_argument("--limit", type=int, metavar="N", help="only the newest N")
    options = parser.parse_args(arguments)
    if options.limit is not None and options.limit < 1:
        raise SetupError(f"--limit cannot be {options.limit}: give 1 or more.")
    settings = settings_from(options)
    runs = chosen_runs(options, settings)[: options.limit]
    if settings.json:
        show_json([run.public() for run in runs], indent=None)
    elif runs:
        show(
            "\n".join(
                [f"{'RUN':24}  {'STARTED':16}  {'STATUS':11} {'SECONDS':>8} {'TOKENS':>8}  QUESTION", *map(_row, runs)]
            )
        )
    else:
        remark(f"No runs in {settings.log_dir} match.")
    return 0


def _row(run: Summary) -> str:
    started, tokens = shorten(run.started, 16), "" if run.tokens is None else f"{run.tokens:,}"
    with contextlib.suppress(ValueError, OverflowError):
        started = datetime.fromisoformat(run.started).astimezone().isoformat(" ")[:16]
    figures = f"{run.seconds:8.1f} {tokens:>8}"
    return f"{run.run_id[:40]:24}  {started}  {run.standing[:11]:11} {figures}  {shorten(run.question, 70)}"
