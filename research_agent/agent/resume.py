"""Under which settings a logged run may go on. A log may come from anyone, so it grants no server or permission."""

import dataclasses
import math
from pathlib import Path
from typing import Any

from research_agent.config.loading import validated
from research_agent.config.providers import DEFAULT_MODEL, split_model
from research_agent.config.settings import APP, Settings, flag, local_weights
from research_agent.core import events
from research_agent.core.errors import SetupError
from research_agent.core.findings import unfinished_tasks
from research_agent.core.notices import Notice, Notify
from research_agent.core.outcomes import BUDGETS
from research_agent.core.result import Citation, Result
from research_agent.core.sources import Data
from research_agent.core.state import GROWTH, State
from research_agent.core.system.windows import command_line
from research_agent.core.text.periods import today
from research_agent.core.text.words import without_secrets
from research_agent.core.version import __version__
from research_agent.output.logs import writer
from research_agent.output.logs.lock import is_live
from research_agent.output.logs.reader import logged_state
from research_agent.output.render.check import reply_of

GRANTED = ("base_url", "search", "docs", "allow_domain", "allow_private", "tools_from", "mcp_servers", "read_dir")
RESTRICTIONS = ("block_domain", "deny_tool", "ask_tool")  # the log's and today's add up
INHERITED = (*RESTRICTIONS, "tool_limit", "tools", "since", "region")


def setup_of(settings: Settings) -> dict[str, tuple[str, ...]]:
    """What a log records of a run's servers, permissions and restrictions."""
    values = {key: getattr(settings, key) for key in (*GRANTED, *INHERITED)}
    values["docs"] = tuple(path.absolute() for path in settings.docs)
    return {
        key: tuple(without_secrets(str(item)) for item in (value if isinstance(value, tuple) else [value]))
        for key, value in values.items()
        if value
    }


def inherit(config: events.RunConfig, settings: Settings) -> Settings:
    """The run's own limits and restrictions, unless a flag or a variable gives others."""

    def is_given(key: str) -> bool:
        return key in settings.origins and f"{APP}.toml" not in settings.origins[key]

    logged = {key: value for key, value in config.limits if value is not None and key not in config.not_inherited}
    logged |= {key: ",".join(config.setup[key]) for key in INHERITED if config.setup.get(key)}
    if settings.verifier != config.verifier:
        del logged["evidence_tokens"]
    if settings.model == config.model:
        logged["protocol"] = config.protocol
    if settings.tools:
        logged.pop("tools", None)
    taken = {key: validated(key, value, f"The log's {key}") for key, value in logged.items()}
    changes = {key: value for key, value in taken.items() if not is_given(key)}
    if "max_cost" in changes and settings.max_cost is not None:  # a settings file's limit on money is not raised
        changes["max_cost"] = min(changes["max_cost"], settings.max_cost)
    changes |= {key: tuple(dict.fromkeys((*taken.get(key, ()), *getattr(settings, key)))) for key in RESTRICTIONS}
    changes["tool_limit"] = (*taken.get("tool_limit", ()), *settings.tool_limit)
    fixed = {key: "the log" for key in GROWTH if key not in config.grows and key not in config.not_inherited}
    return dataclasses.replace(settings, **changes, origins={**fixed, **settings.origins})


def check_granted(state: State, settings: Settings) -> None:
    """Raises SetupError with the flags for each server or permission that the run had and today's settings lack."""
    config, lacking = state.config, _lacking_models(state, settings)
    for key in GRANTED:
        if config.setup.get(key) and not getattr(settings, key) and (key != "base_url" or lacking):
            lacking[key] = ("FILE",) if key == "mcp_servers" else config.setup[key]
    if closed := _closed_addresses(state, settings):
        lacking.setdefault("allow_private", closed)
    if lacking:
        flags = command_line(word for key, values in lacking.items() for value in values for word in (flag(key), value))
        fix = f"If you trust them, add: {flags}"
        raise SetupError(f"The run used servers or permissions that a log cannot grant. {fix}")


def _lacking_models(state: State, settings: Settings) -> dict[str, tuple[str, ...]]:
    """Naming another --model is a choice of new models, and needs none of the old."""
    config, is_named = state.config, "model" in settings.origins
    if is_named and settings.model != config.model:
        return {}
    needed = {
        "model": None if is_named or config.model == DEFAULT_MODEL else config.model,
        "verifier_model": None if settings.verifier_model else config.verifier_model,
        "fallback_model": config.fallback_model if state.lost_models and not settings.fallback_model else None,
    }
    lacking: dict[str, tuple[str, ...]] = {key: (name,) for key, name in needed.items() if name}
    if needed["model"] and not split_model(config.model, False)[0] and local_weights(config.model) is None:
        lacking["base_url"] = ("URL",)  # for a log that does not say which
    return lacking


def _closed_addresses(state: State, settings: Settings) -> tuple[str, ...]:
    """The private addresses that the run has hits or pages at, and that are no longer open."""
    if any("/" in entry for entry in settings.allow_private):
        return ()  # whether a network covers a name is known only on connecting
    met = [state.started.question, *(hit.url for task in state.tasks.values() for hit in state.hits(task))]
    met += [url for each in (state.document.statements if state.document else ()) for url in each.sources]
    was_open = set(state.config.setup.get("allow_private", ())).difference(settings.allow_private)
    closed = (entry for entry in was_open if entry.rpartition(":")[0] not in settings.allow_private)
    return tuple(sorted(entry for entry in closed if any(f"//{entry}" in text for text in met)))


def _is_complete(result: Result) -> bool:
    return result.status in ("answered", "direct") and not result.partial


def resumption(state: State, config: events.RunConfig) -> events.Resumed:
    again = state.must_read_again
    outdated = tuple(id_ for id_, source in state.sources.items() if again or state.is_long_ago(source.read_at))
    day = today().isoformat() if again else ""
    return events.Resumed(**dict(config), outdated=outdated, reads_again=again, today=day)


def _with_ages(node: Any, state: State) -> Any:
    """A result, or any part of one, with a mark on each quote that was read long ago."""
    if isinstance(node, Citation):
        return node.model_copy(update={"unconfirmed": node.unconfirmed or state.is_long_ago(node.read_at)})
    if isinstance(node, Data):
        return node.model_copy(update=_with_ages(dict(node), state))
    if isinstance(node, dict):
        return {key: _with_ages(each, state) for key, each in node.items()}
    return [_with_ages(each, state) for each in node] if isinstance(node, list) else node


def why_it_stays(state: State, config: events.RunConfig) -> str | None:
    """Why a finished run would end just as it did under `config`; None if it can go on."""
    if not (result := state.result):
        return None
    if _is_complete(result) and not state.must_read_again:
        return "The run is already complete."
    reason, before = result.stop_reason, state.config
    is_new_model = (config.model, config.verifier, config.protocol) != (before.model, before.verifier, before.protocol)
    looks_again = bool(state.sources) and config.judges_otherwise_than(before)
    if reason == "needs_clarification":
        return "The run asked you a question. Give your reply with `ask --continue`."
    if reason in BUDGETS and not (reason == "max_cost" and is_new_model):  # another model may be cheaper
        then, now = state.budget(reason), state.budget(reason, config)
        if now <= then < math.inf:
            return f"The run is at its limit. To go on, add a {flag(reason)} above {then:.10g}."
    if state.must_read_again:
        return None
    task = min(unfinished_tasks(state) if result.partial else (), key=lambda each: each.round, default=None)
    task = task or state.tasks[events.MAIN_TASK]
    if task.phase == "decide" and task.round >= config.limits.max_rounds and not looks_again:
        other = ", or another --model to judge its pages" if state.sources else ""
        return f"The run has no rounds left. To go on, add a --max-rounds above {task.round}{other}."
    if reason == "no_progress" and not is_new_model and (config.limits, config.setup) == (before.limits, before.setup):
        return "The run found nothing more. To go on, add another --model, --search or a larger --evidence-tokens."
    return None


def unset_budgets(settings: Settings) -> tuple[str, ...]:
    """Those that the user has not set, which may grow with what there is to read."""
    return tuple(key for key in GROWTH if settings.origins.keys().isdisjoint((key, "depth")))


def config_of(settings: Settings) -> events.RunConfig:
    limits = {key: getattr(settings, key) for key in events.Limits.model_fields} | {
        "entailment": settings.entailment is not False,
        "evidence_tokens": settings.evidence_tokens or settings.profile(settings.verifier).evidence_tokens,
        "require_sources": bool(settings.require_sources),
    }
    return events.RunConfig(
        model=settings.model,
        verifier_model=settings.verifier_model,
        fallback_model=settings.fallback_model,
        protocol=settings.protocol,
        limits=events.Limits.model_validate(limits),
        setup=setup_of(settings),
        version=__version__,
        grows=unset_budgets(settings) if settings.docs else (),
    )


def settings_to_resume(path: Path, given: Settings, notify: Notify) -> Settings | Result:
    """Or the run's result, if it would only end the same way again. Raises SetupError."""
    state = logged_state(path)
    if is_live(path):
        raise writer.still_running(path)
    result: Result | None = _with_ages(state.result, state)
    result = result and result.model_copy(update={"log": writer.log_name(path), "reply": reply_of(result)})
    settings = inherit(state.config, given)
    if not result or not _is_complete(result) or state.must_read_again:
        check_granted(state, given)
    if result and (reason := why_it_stays(state, config_of(settings))):
        notify(Notice(reason))
        return result
    writer.Log(path).close()  # now, before a model is downloaded for a log that cannot be written
    return settings
