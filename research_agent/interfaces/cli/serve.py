"""`research-agent serve`."""

import sys

from research_agent.interfaces.cli.options import Parser, settings_from


def run(arguments: list[str]) -> int:
    parser = Parser("%(prog)s serve [--port N] [settings]", "Serves a web page to ask questions and check runs in.")
    settings = settings_from(parser.parse_args(arguments))

    from research_agent.interfaces.page.server import serve
    from research_agent.output.render.progress import Progress

    serve(settings, Progress(sys.stderr).notice)
    return 0
