"""`research-agent mcp`."""

import dataclasses
import os
import sys

from research_agent.interfaces.cli.options import Parser, settings_from


def run(arguments: list[str]) -> int:
    parser = Parser("%(prog)s mcp [settings]", "Serves research as a tool to an MCP host, over stdio.")
    settings = settings_from(parser.parse_args(arguments))

    from research_agent.config.mcp_servers import NESTED_VARIABLE, require_sdk
    from research_agent.output.render.progress import Progress

    require_sdk()
    from research_agent.interfaces.mcp import serve

    if os.environ.get(NESTED_VARIABLE):  # its settings may name this very server, which would start itself for ever
        settings = dataclasses.replace(settings, mcp_servers=())
    serve(settings, Progress(sys.stderr).notice)
    return 0
