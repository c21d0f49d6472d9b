"""`research-agent [ask] QUESTION`."""

import sys
from pathlib import Path

from research_agent.core.errors import SetupError
from research_agent.interfaces.cli.options import (
    EXIT_STATUS,
    Parser,
    settings_from,
    tools_print_to_stderr,
    with_chosen_model,
)
from research_agent.interfaces.cli.saving import checked_format, document, save

USAGE = "\n       ".join(
    f"%(prog)s {usage} [settings]"
    for usage in (
        "[ask] QUESTION",
        "check FILE|URL|-",
        "batch FILE -o OUT",
        "eval FILE",
        "runs list|show|stats|replay|resume|recheck|export",
        "chat|serve|worker|tools|mcp|doctor|trust",
    )
)
MAX_STDIN_BYTES = 100_000


def run(arguments: list[str]) -> int:
    parser = Parser(USAGE, "Answers a question, quoting a page that was read for every claim.")
    parser.add_argument("words", nargs="*", metavar="QUESTION", help="in quotes; left out or -, it is read from stdin")
    parser.add_argument("--continue", dest="follows", metavar="RUN", help="ask a follow-up to this run, such as last")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="also write the reply as .md or .html")
    parser.add_argument("--force", action="store_true", help="replace that file if it exists")
    options = parser.parse_intermixed_args(arguments)
    settings = settings_from(options)
    question = _question(options.words)
    form = options.output and checked_format(options.output, options.force)

    from research_agent.agent.approval import asking_at_terminal
    from research_agent.agent.engine import Engine
    from research_agent.agent.follow_up import earlier_state
    from research_agent.core.activity import watched
    from research_agent.core.system.loop_thread import run_blocking
    from research_agent.interfaces.cli.contact import with_offered_contact
    from research_agent.output.render.markdown import titled
    from research_agent.output.render.progress import Progress

    progress, earlier = Progress(sys.stderr), earlier_state(options.follows, settings)
    settings = asking_at_terminal(with_offered_contact(with_chosen_model(settings, progress.notice), progress.notice))
    with tools_print_to_stderr(), Engine(settings, progress.notice) as engine:
        result = run_blocking(watched(engine.ask(question, progress.event, earlier=earlier), progress.working))
    print(result.model_dump_json(indent=2) if settings.json else result.reply, flush=True)
    if form and result.status == "failed":  # or it would stand in the way of the next try, or replace a good one
        progress.line(f"Nothing was found, so {options.output} is not written.")
    elif form:
        save(document(titled(question, result.reply), question, form), options.output)
    return EXIT_STATUS[result.status]


def _question(words: list[str]) -> str:
    from research_agent.core.question import checked_question

    if len(words) > 1:
        raise SetupError(f"{words[0]!r} is not a command that --help lists. Put a question in quotes.")
    if sys.stdin and (words == ["-"] or not (words or sys.stdin.isatty())):
        from research_agent.core.system.decoding import decode

        words = [decode(sys.stdin.buffer.read(MAX_STDIN_BYTES))]
    return checked_question("".join(words))
