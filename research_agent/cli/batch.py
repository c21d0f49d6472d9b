"""`research-agent batch FILE -o OUT`."""

import dataclasses
import sys
import time
from collections import Counter
from pathlib import Path

from research_agent.cli.options import EXIT_STATUS, Parser, settings_from, with_chosen_model

WORST_FIRST = ("failed", "degraded", "direct", "answered")


def run(arguments: list[str]) -> int:
    parser = Parser("%(prog)s batch FILE -o OUT [settings]", "Answers each question of a file, several at once.")
    parser.add_argument("file", type=Path, metavar="FILE", help='JSONL: one {"question": "..."} on each line')
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help="a new JSONL file of results")
    options = parser.parse_args(arguments)
    settings = settings_from(options)
    if settings.require_sources is None:
        settings = dataclasses.replace(settings, require_sources=True)

    from research_agent.agent import Agent
    from research_agent.api import run_blocking
    from research_agent.batch.local import check_output, run_batch
    from research_agent.batch.questions import Row, read_rows
    from research_agent.core.result import Result, Usage
    from research_agent.core.text import shorten
    from research_agent.render.progress import Progress, spending

    rows, progress = read_rows(options.file), Progress(sys.stderr)
    check_output(options.output)
    counts: Counter[str] = Counter()
    used: list[Usage] = []

    def report(row: Row, result: Result) -> None:
        counts[result.status] += 1
        used.append(result.usage)
        for warning in result.warnings:
            progress.warn(warning)
        outcome = shorten(result.answer or result.stop_detail or result.stop_reason, 200)
        progress.line(f"[{counts.total()}/{len(rows)}] row {row.number} {result.status}: {outcome}")

    with Agent(with_chosen_model(settings, progress.notice), progress.notice) as agent:
        began = time.monotonic()
        run_blocking(run_batch(agent, rows, options.output, report))
    costs = [usage.cost_usd for usage in used if usage.cost_usd is not None]
    tokens = sum(usage.input_tokens + usage.output_tokens for usage in used)
    spent = spending(tokens, sum(costs) if len(costs) == len(used) else None, time.monotonic() - began)
    outcomes = ", ".join(f"{n} {status}" for status, n in counts.most_common())
    progress.line(f"{outcomes}: {spent}. Results: {options.output}")
    return EXIT_STATUS[next(status for status in WORST_FIRST if counts[status])]
