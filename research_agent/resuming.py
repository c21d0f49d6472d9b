"""Under which settings a logged run may go on. A log may come from anyone, so it can only restrict, and never grant."""

import dataclasses
import shlex

from research_agent.core import events
from research_agent.core.errors import SetupError
from research_agent.core.providers import split_model
from research_agent.core.state import State
from research_agent.core.text import without_secrets
from research_agent.settings import APP, DEFAULT_MODEL, Settings, flag, local_weights, validated

GRANTED = ("base_url", "search", "docs", "allow_domain", "allow_private")
INHERITED = ("block_domain", "tools", "since", "region")
BUDGETS = ("max_rounds", "max_seconds", "max_tokens", "max_cost")


def setup_of(settings: Settings) -> dict[str, tuple[str, ...]]:
    """What a log records of a run's servers, permissions and restrictions."""
    values = {key: getattr(settings, key) for key in (*GRANTED, *INHERITED)} | {
        "docs": settings.docs and settings.docs.absolute()
    }
    return {
        key: tuple(without_secrets(str(item)) for item in (value if isinstance(value, tuple) else [value]))
        for key, value in values.items()
        if value
    }


def inherit(terms: events.Terms, settings: Settings) -> Settings:
    """The run's own limits and restrictions, unless a flag or a variable gives others."""

    def is_given(key: str) -> bool:
        return key in settings.origins and f"{APP}.toml" not in settings.origins[key]

    logged = {key: value for key, value in dict(terms.limits).items() if value is not None}
    logged |= {key: ",".join(terms.setup[key]) for key in INHERITED if terms.setup.get(key)}
    if (settings.verifier_model or settings.model) != terms.verifier:
        del logged["evidence_tokens"]
    if settings.model == terms.model:
        logged["protocol"] = terms.protocol
    if settings.tools:
        logged.pop("tools", None)
    taken = {key: validated(key, value, f"The log's {key}") for key, value in logged.items()}
    changes = {key: value for key, value in taken.items() if not is_given(key)}
    changes["block_domain"] = tuple(dict.fromkeys((*taken.get("block_domain", ()), *settings.block_domain)))
    return dataclasses.replace(settings, **changes)


def check_granted(terms: events.Terms, settings: Settings) -> None:
    """Raises SetupError with the flags for each server or permission that the run had and today's settings lack."""
    lacking: dict[str, tuple[str, ...]] = {}
    if "model" not in settings.origins:
        named = {"model": terms.model if terms.model != DEFAULT_MODEL else None, "verifier_model": terms.verifier_model}
        lacking = {
            key: (name,)
            for key, name in named.items()
            if name and not (key == "verifier_model" and settings.verifier_model)
        }
        if lacking and not split_model(terms.model, False)[0] and local_weights(terms.model) is None:
            lacking["base_url"] = ("URL",)  # for a log that does not say which
    for key in GRANTED:
        if terms.setup.get(key) and not getattr(settings, key) and (key != "base_url" or lacking):
            lacking[key] = terms.setup[key]
    if lacking:
        flags = shlex.join(word for key, values in lacking.items() for value in values for word in (flag(key), value))
        raise SetupError(
            f"The run used servers or permissions that a log cannot grant. If you trust them, add: {flags}"
        )


def why_it_stays(state: State, terms: events.Terms) -> str | None:
    """Why a finished run would end just as it did under `terms`; None if it can go on."""
    if not (result := state.result):
        return None
    if result.status in ("answered", "direct"):
        return "The run is already complete."
    if (terms.model, terms.verifier, terms.protocol) != (state.terms.model, state.terms.verifier, state.terms.protocol):
        return None
    if result.stop_reason in BUDGETS:
        before, now = (getattr(limits, result.stop_reason) for limits in (state.limits, terms.limits))
        stays = now is not None and before is not None and now <= before
        return (
            f"The run is at its limit. To go on, add a {flag(result.stop_reason)} above {before:g}, or another --model."
            if stays
            else None
        )
    if result.stop_reason == "no_progress" and (terms.limits, terms.setup) == (state.limits, state.terms.setup):
        return "The run found nothing more. To go on, add another --model, --search or a larger budget."
    return None
