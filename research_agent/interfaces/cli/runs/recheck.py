"""`research-agent runs recheck`."""

import contextlib
import dataclasses
from collections import Counter

from research_agent.core.errors import SetupError
from research_agent.interfaces.cli.runs.common import named_run, remark, run_parser, show, show_json


def run(arguments: list[str]) -> int:
    parser = run_parser("recheck", None)
    parser.epilog = "It takes the flags of ask, and uses those for reading pages.\nExit status: 3 if a quote is gone."
    path, settings = named_run(parser.parse_args(arguments))

    from research_agent.agent.review.recheck import recheck
    from research_agent.core.system.loop_thread import run_blocking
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
        why = f"now: {quote.nearest}" if quote.nearest else ": ".join(filter(None, (quote.reason, quote.detail)))
        lines = [f"{quote.status.replace('_', ' ')}: {quote.url}", f"quote: {quote.quote}", why]
        show("\n  ".join(line.replace("\n", "\n    ") for line in lines if line))
    counts = Counter(quote.status.replace("_", " ") for quote in quotes)
    remark(", ".join(f"{count} {status}" for status, count in counts.items()) or "The run quotes no page.")
    return 0 if all(quote.status == "still_there" for quote in quotes) else 3
