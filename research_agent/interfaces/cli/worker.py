"""`research-agent worker`."""

import contextlib
import sys

from research_agent.core.errors import BatchStopped, SetupError, Terminated
from research_agent.interfaces.cli.options import Parser, settings_from


def run(arguments: list[str]) -> int:
    parser = Parser("%(prog)s worker --queue URL [settings]", "Researches the rows of queued batches, until stopped.")
    settings = settings_from(parser.parse_args(arguments))
    if not settings.queue:
        raise SetupError("Name the queue, as in --queue postgresql://USER@HOST/DATABASE.")

    from research_agent.batch.queue.worker import Worker
    from research_agent.core.system.loop_thread import run_blocking
    from research_agent.output.render.progress import Progress

    progress = Progress(sys.stderr)
    try:
        with contextlib.ExitStack() as stack:
            run_blocking(Worker(settings, settings.queue, progress.notice, stack).work())
    except BatchStopped as stop:
        progress.warn(f"This worker has stopped. {stop}")
        return 1
    except Terminated:
        pass
    return 0
