"""`research-agent serve`, `mcp` and `worker`: the commands that take work until they are stopped."""

import contextlib
import dataclasses
import os

from research_agent.core.errors import BatchStopped, SetupError, Terminated
from research_agent.interfaces.cli.options import Parser, settings_from
from research_agent.interfaces.cli.terminal import stderr_progress


def run_serve(arguments: list[str]) -> int:
    parser = Parser("%(prog)s serve [--port N] [settings]", "Serves a web page to ask questions and check runs in.")
    settings = settings_from(parser.parse_args(arguments))

    from research_agent.interfaces.page.server import serve

    serve(settings, stderr_progress().notice)
    return 0


def run_mcp(arguments: list[str]) -> int:
    parser = Parser("%(prog)s mcp [settings]", "Serves research as a tool to an MCP host, over stdio.")
    settings = settings_from(parser.parse_args(arguments))

    from research_agent.config.mcp_servers import NESTED_VARIABLE, require_sdk

    require_sdk()
    from research_agent.interfaces.mcp import serve

    if os.environ.get(NESTED_VARIABLE):  # its settings may name this very server, which would start itself for ever
        settings = dataclasses.replace(settings, mcp_servers=())
    serve(settings, stderr_progress().notice)
    return 0


def run_worker(arguments: list[str]) -> int:
    parser = Parser("%(prog)s worker --queue URL [settings]", "Researches the rows of queued batches, until stopped.")
    settings = settings_from(parser.parse_args(arguments))
    if not settings.queue:
        raise SetupError("Name the queue, as in --queue postgresql://USER@HOST/DATABASE.")

    from research_agent.batch.queue.worker import Worker
    from research_agent.core.system.threads import run_blocking

    progress = stderr_progress()
    try:
        with contextlib.ExitStack() as stack:
            run_blocking(Worker(settings, settings.queue, progress.notice, stack).work())
    except BatchStopped as stop:
        progress.warn(f"This worker has stopped. {stop}")
        return 1
    except Terminated:
        pass
    return 0
