"""The settings that make a batch the job that it is. Models, search backends and budgets may change as it goes."""

import os
from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import Any

from research_agent.config.settings import Settings, flag
from research_agent.core.fields import FieldSpec
from research_agent.core.state import State
from research_agent.core.text.periods import today
from research_agent.core.text.words import shorten

PATHS = ("docs", "read_dir", "tools_from")
DOMAINS = ("allow_domain", "block_domain")
OF_A_WORKER = (*PATHS, "search")  # on a queue, the command's own count for nothing
_NOT_COMPARED = ("fields", "since_days")


def job_of(settings: Settings, folder: Path) -> dict[str, Any]:
    """As JSON. Paths start from the output's `folder`, so that both can be moved together."""
    job: dict[str, Any] = {key: _relative(getattr(settings, key), folder) for key in PATHS}
    job |= {key: sorted(set(getattr(settings, key))) for key in DOMAINS}
    job |= {
        "search": "the web too" if settings.docs and settings.search else "",
        "instructions": settings.instructions or "",
        "region": settings.region or "",
        "since": str(settings.since or ""),
        "since_days": (today() - settings.since).days if settings.since else None,
        "min_sources": settings.min_sources,
        "depth": "deep" if settings.depth == "deep" else "",
        "fields": fields_of(settings.fields),
    }
    return {key: value for key, value in job.items() if not (settings.queue and key in OF_A_WORKER)}


def logged_job(state: State, folder: Path, was_queued: bool) -> dict[str, Any]:
    """For a batch whose ledger does not say. A worker's log mixes its own restrictions with the batch's."""
    setup, started = state.config.setup, state.started
    job: dict[str, Any] = {"instructions": started.instructions, "depth": "deep" if started.is_deep else ""}
    job |= {key: "".join(setup.get(key, ())) for key in ("since", "region")} | {"min_sources": state.limits.min_sources}
    if job["since"]:
        job["since_days"] = (date.fromisoformat(started.today) - date.fromisoformat(job["since"])).days
    if not was_queued:
        job |= {key: _relative(setup.get(key, ()), folder) for key in PATHS}
        job |= {key: sorted(set(setup.get(key, ()))) for key in DOMAINS}
    return job


def fields_of(specs: Iterable[FieldSpec]) -> dict[str, Any]:
    return {spec.name: spec.model_dump(mode="json") for spec in specs}


def other_settings(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """In words. `--since 7d` is another date each day, and the same setting."""
    is_same_span = now["since"] and before.get("since_days") == now["since_days"]
    keys = [key for key in now if key in before and key not in _NOT_COMPARED and before[key] != now[key]]
    return [
        f"{flag(key)} was {_words(before[key])}, and is now {_words(now[key])}"
        for key in keys
        if not (key == "since" and is_same_span)
    ]


def other_fields(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """Those that have kept their names and changed their meaning."""
    return [
        f"--field was {_words(FieldSpec(**before['fields'][name]))}, and is now {_words(FieldSpec(**spec))}"
        for name, spec in now["fields"].items()
        if before["fields"].get(name, spec) != spec
    ]


def _relative(paths: Iterable[str | Path], folder: Path) -> list[str]:
    real, start = {Path(os.path.realpath(path)) for path in paths}, Path(os.path.realpath(folder))
    return sorted(os.path.relpath(path, start) if path.anchor == start.anchor else str(path) for path in real)


def _words(value: object) -> str:
    return repr(shorten(", ".join(value) if isinstance(value, list) else str(value), 100)) if value else "unset"
