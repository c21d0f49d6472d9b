"""`research-agent serve`."""

import sys

from research_agent.cli.options import Parser, settings_from


def run(arguments: list[str]) -> int:
    parser = Parser("%(prog)s serve [--port N] [settings]", "Serves a web page to ask questions and check runs in.")
    settings = settings_from(parser.parse_args(arguments))

    from research_agent.render.progress import Progress
    from research_agent.servers.viewer.server import serve

    serve(settings, Progress(sys.stderr).notice)
    return 0
