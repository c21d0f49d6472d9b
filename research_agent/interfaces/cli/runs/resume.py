"""`research-agent runs resume`."""

import sys

from research_agent.interfaces.cli.options import EXIT_STATUS, tools_print_to_stderr
from research_agent.interfaces.cli.runs.common import named_run, run_parser, show


def run(arguments: list[str]) -> int:
    path, settings = named_run(run_parser("resume", None).parse_args(arguments))

    from research_agent.agent.approval import asking_at_terminal
    from research_agent.agent.engine import Engine
    from research_agent.agent.resume import settings_to_resume
    from research_agent.core.activity import watched
    from research_agent.core.result import Result
    from research_agent.core.system.loop_thread import run_blocking
    from research_agent.output.render.progress import Progress

    progress = Progress(sys.stderr)
    result = settings_to_resume(path, settings, progress.notice)
    if not isinstance(result, Result):
        with tools_print_to_stderr(), Engine(asking_at_terminal(result), progress.notice, resumes=True) as engine:
            result = run_blocking(watched(engine.resume(path, progress.event), progress.working))
    show(result.model_dump_json(indent=2) if settings.json else result.reply)
    return EXIT_STATUS[result.status]
