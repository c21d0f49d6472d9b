"""`research-agent runs list` and `runs stats`. They load little, so that they stay quick."""

import contextlib
from argparse import Namespace
from datetime import datetime
from typing import Any

from research_agent.config.settings import Settings
from research_agent.core.errors import SetupError
from research_agent.core.text.words import shorten
from research_agent.interfaces.cli.terminal import remark, show, show_json
from research_agent.output.logs.listing import Summary, filtered, statistics, summaries
from research_agent.output.render.wording import plain, tool_name

MAX_GROUPS = 15
SPREADS = {"seconds": ("Seconds", "{:,.1f}"), "tokens": ("Tokens", "{:,}"), "cost_usd": ("Dollars", "{:,.4f}")}


def run_list(options: Namespace, settings: Settings) -> int:
    if options.limit is not None and options.limit < 1:
        raise SetupError(f"--limit cannot be {options.limit}: give 1 or more.")
    runs = _chosen_runs(options, settings)[: options.limit]
    if settings.json:
        show_json([run.model_dump() for run in runs], indent=None)
    elif runs:
        header = f"{'RUN':24}  {'STARTED':16}  {'STATUS':11} {'SECONDS':>8} {'TOKENS':>8}  QUESTION"
        show("\n".join([header, *map(_list_row, runs)]))
    else:
        remark(f"No runs in {settings.log_dir} match.")
    return 0


def _list_row(run: Summary) -> str:
    started, tokens = shorten(run.started, 16), "" if run.tokens is None else f"{run.tokens:,}"
    with contextlib.suppress(ValueError, OverflowError):
        started = datetime.fromisoformat(run.started).astimezone().isoformat(" ")[:16]
    # A check that found mistakes did its job, though its status is `degraded`.
    status = plain("not_passed" if run.stop_reason == "not_passed" else run.standing)
    figures = f"{run.seconds:8.1f} {tokens:>8}"
    return f"{run.run_id[:40]:24}  {started}  {status[:11]:11} {figures}  {shorten(run.question, 70)}"


def run_stats(options: Namespace, settings: Settings) -> int:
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
        failures = found[f"failures_by_{kind}"]
        groups = [f"  {shorten(tool_name(name), 60)}: {_counts(reasons)}" for name, reasons in failures.items()]
        more = [f"  and {len(groups) - MAX_GROUPS:,} more, in --json"] if len(groups) > MAX_GROUPS else []
        lines += [f"Failures by {kind}:", *groups[:MAX_GROUPS], *more] if groups else [f"Failures by {kind}: none"]
    for key, (title, form) in SPREADS.items():
        figures = dict(found[key] or {})
        of = f" (of {runs:,} runs)" if (runs := figures.pop("runs", found["runs"])) != found["runs"] else ""
        spread = ", ".join(f"{plain(name)} {form.format(figure)}" for name, figure in figures.items())
        lines.append(f"{title}{of}: {spread or 'unknown'}")
    return "\n".join(lines)


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{shorten(plain(name), 40)} {count:,}" for name, count in counts.items()) or "none"


def _chosen_runs(options: Namespace, settings: Settings) -> list[Summary]:
    """The newest first."""
    if "log_dir" in settings.origins and not settings.log_dir.exists():
        raise SetupError(f"The folder {settings.log_dir} does not exist. Check --log-dir.")
    runs = summaries(settings.log_dir, remark)
    return filtered(runs, options.status, options.first_day, options.last_day, options.batch, options.text)
