"""Offers `--contact` once, at the first run in a terminal that uses a public search."""

import contextlib
import dataclasses
import os

from research_agent.config import validators
from research_agent.config.loading import config_file, save_setting
from research_agent.config.settings import Settings
from research_agent.core.notices import Notice, Notify
from research_agent.interfaces.cli.terminal import is_attended, prompt
from research_agent.sources.web.exchange import is_reachable_contact

OFFER = """\
Wikipedia and some other sites slow down or refuse a program that does not say who runs it.
You can give an email address or a URL. It is saved, and sent to every site that is read.
Contact [none]: """
AGAIN = "Type an email address or a full URL, in ASCII and without brackets, or press Enter for none: "


def with_offered_contact(settings: Settings, notify: Notify) -> Settings:
    declined = config_file().with_name("contact-declined")
    is_public = any(not spec.startswith("searxng=") for spec in settings.backends)
    if settings.contact or not is_public or not is_attended() or os.path.exists(declined):
        return settings
    if not (contact := _answer()):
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


def _answer() -> str | None:
    question = OFFER
    while (typed := prompt(question).strip()).lower() not in ("", "n", "no", "none"):
        with contextlib.suppress(ValueError):
            if is_reachable_contact(typed):
                return validators.contact(typed)
        question = AGAIN
    return None
