"""`research-agent ask`, `check`, `chat`, `runs resume` and `runs recheck`: research while the user waits."""

import asyncio
import contextlib
import dataclasses
import os
import re
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Awaitable, Callable

from research_agent.agent.checked_input import given_document, open_document
from research_agent.agent.engine import Engine
from research_agent.agent.follow_up import earlier_state
from research_agent.agent.resume import settings_to_resume
from research_agent.agent.review.recheck import recheck
from research_agent.config import validators
from research_agent.config.loading import config_file, save_setting
from research_agent.config.settings import Settings
from research_agent.config.trust import is_attended
from research_agent.core.errors import SetupError, Terminated
from research_agent.core.notices import Notice, Notify, Person, watched
from research_agent.core.result import Result
from research_agent.core.system.decoding import decode
from research_agent.core.system.threads import in_own_thread, run_blocking
from research_agent.core.text.questions import checked_question
from research_agent.core.text.words import one_line
from research_agent.documents.parsers import shared_parsers
from research_agent.documents.read import MAX_BYTES
from research_agent.interfaces.cli.options import EXIT_STATUS
from research_agent.interfaces.cli.saving import checked_format, is_same_file, save, spare, word_original
from research_agent.interfaces.cli.terminal import (
    prompt,
    remark,
    show,
    show_json,
    tools_print_to_stderr,
    with_chosen_model,
)
from research_agent.output.logs.listing import find_log
from research_agent.output.logs.reader import logged_state
from research_agent.output.render.formats import exported
from research_agent.output.render.progress import Progress
from research_agent.output.render.wording import plain
from research_agent.sources.web.exchange import is_reachable_contact
from research_agent.tools.gate import asking_at_terminal
from research_agent.tools.standard import build_reader

MAX_STDIN_BYTES = 100_000
GREETING = "Each question follows on from the last. /new starts afresh, and /quit or Ctrl-D ends the chat."
OFFER = """\
Wikipedia and some other sites slow down or refuse a program that does not say who runs it.
You can give an email address or a URL. It is saved, and sent to every site that is read.
Contact [none]: """
EDITING = 'Press Enter to run it. Or type a question to add it, "2" to drop the second, or "2. text" to replace it: '
AGAIN = "Type an email address or a full URL, in ASCII and without brackets, or press Enter for none: "


def run_ask(options: Namespace, settings: Settings) -> int:
    if options.edit_plan and not (settings.depth == "deep" and is_attended()):
        raise SetupError("--edit-plan needs --depth deep, and a terminal to type in.")
    question, person = _question(options.words), Person(edits_plan=edited_plan if options.edit_plan else None)
    form = options.output and checked_format(options.output, options.force)
    progress, earlier = Progress(sys.stderr), earlier_state(options.follows, settings)
    settings = _with_offered_contact(with_chosen_model(settings, progress.notice), progress.notice)
    result = _run_watched(
        lambda engine: engine.ask(question, progress.event, earlier=earlier, person=person), settings, progress
    )
    print(result.model_dump_json(indent=2) if settings.json else result.reply, flush=True)
    if form and result.status == "failed":  # or it would stand in the way of the next try, or replace a good one
        progress.line(f"Nothing was found, so {options.output} is not written.")
    elif form:
        save(exported(form, question, result), options.output)
    return EXIT_STATUS[result.status]


def run_check(options: Namespace, settings: Settings) -> int:
    place, output = options.document, options.output
    if is_same_file(output, place):
        raise SetupError(f"{output} is the document itself. Name another file with -o.")
    form = output and checked_format(output, options.force)
    progress = Progress(sys.stderr)
    with shared_parsers:  # one pool reads the document and its sources
        piped = _piped(MAX_BYTES + 1) if place == "-" else b""
        document = run_blocking(given_document(piped) if place == "-" else open_document(place, settings))
        spare(document, output)
        original = word_original(document, progress.line, piped) if form == "docx" else b""
        settings = with_chosen_model(settings, progress.notice)
        result = _run_watched(lambda engine: engine.check(document, progress.event), settings, progress)
    print(result.model_dump_json(indent=2) if settings.json else result.reply, flush=True)
    if form:
        save(exported(form, result.question, result, original=original), output)
    return EXIT_STATUS[result.status]


def run_chat(options: Namespace, settings: Settings) -> int:
    progress, earlier = Progress(sys.stderr), earlier_state(options.follows, settings)
    settings = asking_at_terminal(_with_offered_contact(with_chosen_model(settings, progress.notice), progress.notice))
    with contextlib.ExitStack() as stack:
        with tools_print_to_stderr():
            engine = stack.enter_context(Engine(settings, progress.notice))
        engine.index_while_idle()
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


def run_resume(options: Namespace, settings: Settings) -> int:
    path, progress = find_log(options.run, settings.log_dir), Progress(sys.stderr)
    result = settings_to_resume(path, settings, progress.notice)
    if isinstance(result, Settings):
        result = _run_watched(lambda engine: engine.resume(path, progress.event), result, progress, resumes=True)
    show(result.model_dump_json(indent=2) if settings.json else result.reply)
    return EXIT_STATUS[result.status]


def run_recheck(options: Namespace, settings: Settings) -> int:
    path = find_log(options.run, settings.log_dir)
    if not (result := (state := logged_state(path)).result):
        raise SetupError(f"The run in {path} has not finished, so it cites nothing yet. Use `runs resume`.")
    with contextlib.ExitStack() as stack:
        reader, _ = build_reader(dataclasses.replace(settings, no_cache=True), stack)
        quotes = run_blocking(recheck(result.citations, reader.read, state.sources.values()))
    if settings.json:
        show_json({"run_id": result.run_id, "quotes": [quote.model_dump() for quote in quotes]})
    for quote in () if settings.json else quotes:
        failure = ": ".join(filter(None, (plain(quote.reason or ""), quote.detail)))
        why = f"now: {quote.nearest}" if quote.nearest else failure
        lines = [f"{plain(quote.status)}: {quote.url}", f"quote: {quote.quote}", why]
        show("\n  ".join(line.replace("\n", "\n    ") for line in lines if line))
    counts = Counter(plain(quote.status) for quote in quotes)
    remark(", ".join(f"{count} {status}" for status, count in counts.items()) or "The run quotes no page.")
    return 0 if all(quote.status == "still_there" for quote in quotes) else 3


def _run_watched(
    work: Callable[[Engine], Awaitable[Result]], settings: Settings, progress: Progress, resumes: bool = False
) -> Result:
    """Does one run on an engine of its own."""
    with tools_print_to_stderr(), Engine(asking_at_terminal(settings), progress.notice, resumes=resumes) as engine:
        return run_blocking(watched(work(engine), progress.working))


def _question(words: list[str]) -> str:
    if len(words) > 1:
        raise SetupError(f"{words[0]!r} is not a command that --help lists. Put a question in quotes.")
    if sys.stdin and (words == ["-"] or not (words or sys.stdin.isatty())):
        words = [decode(_piped(MAX_STDIN_BYTES))]
    return checked_question("".join(words))


def _piped(most: int) -> bytes:
    return sys.stdin.buffer.read(most) if sys.stdin else b""


def _next_line() -> str:
    is_typed = sys.stdin.isatty() and sys.stdout.isatty()
    if is_typed:
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401 (it gives input() editing and history)
    try:
        return input("> " if is_typed else "").strip()
    except EOFError:
        return "/quit"


def _with_offered_contact(settings: Settings, notify: Notify) -> Settings:
    """Offers `--contact` once, at the first run in a terminal that uses a public search."""
    declined = config_file().with_name("contact-declined")
    is_public = any(not spec.startswith("searxng=") for spec in settings.backends)
    if settings.contact or not is_public or not is_attended() or os.path.exists(declined):
        return settings
    if not (contact := _typed_contact()):
        with contextlib.suppress(OSError):  # then it is only asked again
            declined.parent.mkdir(parents=True, exist_ok=True)
            declined.touch()
        notify(Notice("No contact is sent. To send one later, add --contact."))
        return settings
    try:
        notify(Notice(f"Saved as `contact` in {save_setting('contact', contact)}"))
    except OSError as error:
        notify(Notice(f"The contact could not be saved ({error.strerror}). Next time, add --contact."))
    return dataclasses.replace(settings, contact=contact, origins={**settings.origins, "contact": "your answer"})


def _typed_contact() -> str | None:
    question = OFFER
    while (typed := prompt(question).strip()).lower() not in ("", "n", "no", "none"):
        with contextlib.suppress(ValueError):
            if is_reachable_contact(typed):
                return validators.contact(typed)
        question = AGAIN
    return None


async def edited_plan(questions: list[str]) -> list[str]:
    return await in_own_thread(lambda: _edited(list(questions)))


def _edited(questions: list[str]) -> list[str]:
    while True:
        listed = "".join(f"  {number}. {one_line(each)}\n" for number, each in enumerate(questions, 1))
        if not (typed := one_line(prompt(f"\nThe plan:\n{listed}{EDITING}"))):
            return questions
        if (change := re.fullmatch(r"(\d{1,2})(?:[.:] *(.*))?", typed)) and 0 < int(change[1]) <= len(questions):
            questions[int(change[1]) - 1 : int(change[1])] = [change[2]] if change[2] else []
        elif not change:
            questions.append(typed)
