"""What a user who has named no model is told and offered. A key is never spent unasked, nor ignored in silence."""

import dataclasses
from collections.abc import Callable

from research_agent.config.loading import save_setting
from research_agent.config.providers import DEFAULT_MODEL, PROVIDERS
from research_agent.config.settings import Settings, cache_folder, local_weights
from research_agent.config.variables import variable
from research_agent.core.notices import Notice, Notify
from research_agent.models.local.weights import is_downloaded


def offers() -> dict[str, str]:
    """A model for each provider whose key is set, with that key's variable."""
    return {
        f"{name}:{provider.suggested or 'DEPLOYMENT'}": found
        for name, provider in PROVIDERS.items()
        if not provider.is_self_hosted and (found := next(filter(variable, provider.key_variables), None))
    }


def announce_default(notify: Notify) -> None:
    found = offers()
    stronger = "" if found else " For a stronger one, add --model PROVIDER:NAME."
    notify(Notice(f"Using the small embedded model.{stronger}"))
    for model, key_variable in found.items():
        notify(Notice(f"{key_variable} is set, and is not being used. To use it, add --model {model}"))


def choose(settings: Settings, ask: Callable[[str], str], notify: Notify) -> Settings:
    """Before the first download, lets the person at the terminal choose. Only an explicit answer picks a paid model."""
    found = {model: key_variable for model, key_variable in offers().items() if not model.endswith(":DEPLOYMENT")}
    if "model" in settings.origins or not found or is_downloaded(local_weights(DEFAULT_MODEL) or "", cache_folder()):
        return settings
    choices = {str(number): model for number, model in enumerate(found, 1)}
    menu = [f"  {number}. {model}, paid for with your {found[model]}" for number, model in choices.items()]
    menu.append("  0. the small embedded model: free, slower, and a download of 2.5 to 6.1 GB")
    choices |= {"0": DEFAULT_MODEL, "": DEFAULT_MODEL} | dict.fromkeys(("n", "no"), DEFAULT_MODEL)
    if len(found) == 1:
        choices |= dict.fromkeys(("y", "yes"), choices["1"])
    question = "\n".join(["Which model should answer?", *menu, "Number [0]: "])
    while (answer := ask(question).strip().lower()) not in choices:
        question = f"Type a number from 0 to {len(found)}: "
    try:
        notify(Notice(f"Saved as `model` in {save_setting('model', choices[answer])}"))
    except OSError as error:
        notify(Notice(f"The choice could not be saved ({error.strerror}). Next time, add --model {choices[answer]}"))
    return dataclasses.replace(settings, model=choices[answer], origins={**settings.origins, "model": "your choice"})
