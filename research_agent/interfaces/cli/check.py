"""`research-agent check FILE|URL|-`."""

import os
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
from research_agent.interfaces.cli.saving import checked_format, save


def run(arguments: list[str]) -> int:
    parser = Parser("%(prog)s check FILE|URL|- [settings]", "Checks whether a document's sources say what it says.")
    parser.epilog = "Exit status: 0 if every cited statement is supported, 3 if not, 2 wrong usage, 130 interrupted."
    parser.add_argument("document", metavar="FILE|URL|-", help="Markdown, text, HTML, docx or PDF; - reads stdin")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="also write the result as .html or .md")
    parser.add_argument("--force", action="store_true", help="replace that file if it exists")
    options = parser.parse_intermixed_args(arguments)
    settings, place, output = settings_from(options), options.document, options.output
    if output and os.path.exists(output) and os.path.exists(place) and os.path.samefile(output, place):
        raise SetupError(f"{output} is the document itself. Name another file with -o.")
    form = output and checked_format(output, options.force)

    from research_agent.agent.approval import asking_at_terminal
    from research_agent.agent.checked_input import given_document, open_document
    from research_agent.agent.engine import Engine
    from research_agent.core.activity import watched
    from research_agent.core.system.loop_thread import run_blocking
    from research_agent.documents.parsers import shared_parsers
    from research_agent.output.render.check_page import check_page
    from research_agent.output.render.markdown import titled
    from research_agent.output.render.progress import Progress

    progress = Progress(sys.stderr)
    with shared_parsers:  # one pool reads the document and its sources
        document = run_blocking(given_document(_piped()) if place == "-" else open_document(place, settings))
        settings = asking_at_terminal(with_chosen_model(settings, progress.notice))
        with tools_print_to_stderr(), Engine(settings, progress.notice) as engine:
            result = run_blocking(watched(engine.check(document, progress.event), progress.working))
    print(result.model_dump_json(indent=2) if settings.json else result.reply, flush=True)
    if form:
        text = check_page(result) if form == "html" else titled(result.question, result.reply)
        save(text.encode(errors="replace"), output)
    return EXIT_STATUS[result.status]


def _piped() -> bytes:
    from research_agent.documents.read import MAX_BYTES

    return sys.stdin.buffer.read(MAX_BYTES + 1) if sys.stdin else b""
