"""`research-agent runs stats`."""

from typing import Any

from research_agent.core.text.words import shorten
from research_agent.interfaces.cli.options import settings_from
from research_agent.interfaces.cli.runs.common import chosen_runs, filter_parser, show, show_json
from research_agent.output.logs.statistics import statistics

MAX_GROUPS = 15
SPREADS = {"seconds": ("Seconds", "{:,.1f}"), "tokens": ("Tokens", "{:,}"), "cost_usd": ("Dollars", "{:,.4f}")}


def run(arguments: list[str]) -> int:
    options = filter_parser("stats").parse_args(arguments)
    settings = settings_from(options)
    found = statistics(chosen_runs(options, settings))
    if settings.json:
        show_json(found)
    else:
        show(_text(found))
    return 0


def _text(found: dict[str, Any]) -> str:
    lines = [
        f"Runs: {found['runs']:,}" + (f", and {found['replaced']:,} replaced attempts" if found["replaced"] else ""),
        f"Outcomes: {_counts(found['outcomes'])}",
        f"Stop reasons: {_counts(found['stop_reasons'])}",
        f"Repeats saved: {found['repeats_saved']:,}",
    ]
    for kind in ("tool", "domain"):
        groups = [
            f"  {shorten(name, 60)}: {_counts(reasons)}" for name, reasons in found[f"failures_by_{kind}"].items()
        ]
        more = [f"  and {len(groups) - MAX_GROUPS:,} more, in --json"] if len(groups) > MAX_GROUPS else []
        lines += [f"Failures by {kind}:", *groups[:MAX_GROUPS], *more] if groups else [f"Failures by {kind}: none"]
    for key, (title, form) in SPREADS.items():
        figures = dict(found[key] or {})
        of = f" (of {runs:,} runs)" if (runs := figures.pop("runs", found["runs"])) != found["runs"] else ""
        lines.append(
            f"{title}{of}: " + (", ".join(f"{name} {form.format(n)}" for name, n in figures.items()) or "unknown")
        )
    return "\n".join(lines)


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{shorten(name, 40)} {count:,}" for name, count in counts.items()) or "none"
