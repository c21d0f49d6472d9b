"""`research-agent tools`."""

import contextlib
import json

from research_agent.interfaces.cli.options import Parser, settings_from, tools_print_to_stderr


def run(arguments: list[str]) -> int:
    parser = Parser("%(prog)s tools [settings]", "Lists the tools, where each is from, and its permission.")
    settings = settings_from(parser.parse_args(arguments))

    from research_agent.core.text.words import one_line, shorten
    from research_agent.tools.standard import build_gate

    with tools_print_to_stderr(), contextlib.ExitStack() as stack:
        gate = build_gate(settings, None, stack)
    listed = [
        {
            "name": name,
            "permission": gate.rules[name].permission,
            "origin": one_line(tool.origin),
            "description": tool.card.description,
            "side_effects": tool.traits.side_effects,
            "max_calls": gate.rules[name].max_calls,
            "concurrency": gate.rules[name].concurrency,
            "parameters": tool.card.parameters,
        }
        for name, tool in gate.tools.items()
    ]
    if settings.json:
        print(json.dumps(listed, indent=2), flush=True)
        return 0
    rows = [["TOOL", "PERMISSION", "FROM", "WHAT IT DOES"], *([*map(str, tool.values())][:4] for tool in listed)]
    widths = [max(len(row[at]) for row in rows) for at in range(3)]
    for *cells, description in rows:
        print(*map(str.ljust, cells, widths), shorten(description, 80), sep="  ", flush=True)
    return 0
