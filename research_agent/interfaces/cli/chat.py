"""`research-agent chat`."""

import contextlib
import re
import sys

from research_agent.core.errors import SetupError, Terminated
from research_agent.interfaces.cli.options import Parser, settings_from, tools_print_to_stderr, with_chosen_model

GREETING = "Each question follows on from the last. /new starts afresh, and /quit or Ctrl-D ends the chat."


def run(arguments: list[str]) -> int:
    parser = Parser("%(prog)s chat [--continue RUN] [settings]", "Asks one question after another.")
    parser.add_argument("--continue", dest="follows", metavar="RUN", help="begin as a follow-up to this run")
    options = parser.parse_args(arguments)
    settings = settings_from(options)

    import asyncio

    from research_agent.agent.approval import asking_at_terminal
    from research_agent.agent.engine import Engine
    from research_agent.agent.follow_up import earlier_state
    from research_agent.core.activity import watched
    from research_agent.core.text.words import one_line
    from research_agent.interfaces.cli.contact import with_offered_contact
    from research_agent.output.logs.reader import logged_state
    from research_agent.output.render.progress import Progress

    progress, earlier = Progress(sys.stderr), earlier_state(options.follows, settings)
    settings = asking_at_terminal(with_offered_contact(with_chosen_model(settings, progress.notice), progress.notice))
    with contextlib.ExitStack() as stack:
        with tools_print_to_stderr():
            engine = stack.enter_context(Engine(settings, progress.notice))
        loop = stack.enter_context(asyncio.Runner())
        progress.line(GREETING)
        while True:
            try:
                if (line := _next_line()) in ("/quit", "/exit"):
                    return 0
                if line == "/new":
                    earlier = None
                elif re.fullmatch(r"/\w*", line):
                    progress.line(GREETING)
                elif line:
                    with tools_print_to_stderr():
                        result = loop.run(watched(engine.ask(line, progress.event, earlier=earlier), progress.working))
                    print(result.model_dump_json() if settings.json else f"{result.reply}\n", flush=True)
                    earlier = earlier if result.status == "failed" else logged_state(engine.log_path(result.run_id))
            except SetupError as error:
                progress.line(one_line(str(error)))
            except KeyboardInterrupt as interrupt:
                if isinstance(interrupt, Terminated) or not sys.stdin.isatty():
                    raise
                progress.line("\nThat question was dropped.")


def _next_line() -> str:
    is_typed = sys.stdin.isatty() and sys.stdout.isatty()
    if is_typed:
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401 (it gives input() editing and history)
    try:
        return input("> " if is_typed else "").strip()
    except EOFError:
        return "/quit"
