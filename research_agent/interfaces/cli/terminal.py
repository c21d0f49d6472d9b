"""What the commands print, and what they ask the person at the terminal."""

import contextlib
import dataclasses
import json
import os
import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from research_agent.config import validators
from research_agent.config.settings import Settings
from research_agent.config.trust import is_attended
from research_agent.core.notices import Notice, Notify
from research_agent.core.text.words import one_line, printable

if TYPE_CHECKING:
    from research_agent.output.render.progress import Progress

OFFER = """\
Wikipedia and some other sites slow down or refuse a program that does not say who runs it.
You can give an email address or a URL. It is saved, and sent to every site that is read.
Contact [none]: """
EDITING = 'Press Enter to run it. Or type a question to add it, "2" to drop the second, or "2. text" to replace it: '
AGAIN = "Type an email address or a full URL, in ASCII and without brackets, or press Enter for none: "


def show(text: str) -> None:
    """A log may come from anyone, so nothing in it reaches the terminal as a code."""
    print(printable(text), flush=True)


def show_json(value: object, indent: int | None = 2) -> None:
    print(json.dumps(value, indent=indent), flush=True)


def remark(text: str) -> None:
    print(one_line(text), file=sys.stderr, flush=True)


def stderr_progress() -> "Progress":
    from research_agent.output.render.progress import Progress

    return Progress(sys.stderr)


@contextlib.contextmanager
def tools_print_to_stderr() -> Iterator[None]:
    """What a user's tool prints must not end up in the result, also from a process that it starts."""
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)


def with_chosen_model(settings: Settings, notify: Notify) -> Settings:
    if not is_attended():
        return settings
    from research_agent.models.configured import choose

    return choose(settings, prompt, notify)


def with_offered_contact(settings: Settings, notify: Notify) -> Settings:
    """Offers `--contact` once, at the first run in a terminal that uses a public search."""
    from research_agent.config.loading import config_file, save_setting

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
    from research_agent.sources.web.exchange import is_reachable_contact

    question = OFFER
    while (typed := prompt(question).strip()).lower() not in ("", "n", "no", "none"):
        with contextlib.suppress(ValueError):
            if is_reachable_contact(typed):
                return validators.contact(typed)
        question = AGAIN
    return None


async def edited_plan(questions: list[str]) -> list[str]:
    from research_agent.core.system.threads import in_own_thread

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


def prompt(question: str) -> str:
    print(question, end="", file=sys.stderr, flush=True)  # input() would write it among the answer
    if not (answer := sys.stdin.readline()):
        raise KeyboardInterrupt
    return answer
