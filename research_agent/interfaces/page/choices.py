"""The little that a request may choose, as changes to the server's settings. It never passes a limit that was set."""

import contextlib
import dataclasses
from pathlib import Path
from typing import Any

from research_agent.agent.resume import GRANTED, config_of, inherit, setup_of, why_it_stays
from research_agent.config.loading import DEPTHS, validated
from research_agent.config.settings import APP, FIELDS, Settings, flag
from research_agent.core.errors import SetupError
from research_agent.core.events import RunConfig
from research_agent.core.state import State
from research_agent.core.system.windows import command_line
from research_agent.interfaces.page.uploads import uploads_folder

RENEWED = ("max_rounds", "max_seconds", "max_tokens")
MODELS = ("model", "verifier_model", "fallback_model", "prompts", "browser")


def at_depth(settings: Settings, depth: str | None) -> Settings:
    if depth is None:
        return settings
    depth = validated("depth", depth, "The depth")
    defaults = {key: FIELDS[key].default for each in DEPTHS.values() for key in each}
    preset: dict[str, Any] = defaults | DEPTHS.get(depth, {})
    return dataclasses.replace(settings, depth=depth, **{k: v for k, v in preset.items() if k not in settings.origins})


def depth_of(state: State) -> str:
    """A log records the limits of a depth, and not its name. The user may have set one of them apart."""
    as_quick = sum(getattr(state.started.limits, key) == value for key, value in DEPTHS["quick"].items())
    as_normal = sum(getattr(state.started.limits, key) == FIELDS[key].default for key in DEPTHS["quick"])
    return "deep" if state.started.is_deep else "quick" if as_quick > as_normal else "normal"


def in_uploads(settings: Settings) -> Settings:
    """As --docs alone, which closes the web. With no cache, no index of a deleted file stays on the disk."""
    return dataclasses.replace(
        settings, docs=(uploads_folder(settings.log_dir),), read_dir=(), search=(), no_cache=True
    )


def used_uploads(config: RunConfig, settings: Settings) -> bool:
    return config.setup.get("docs") == setup_of(in_uploads(settings))["docs"]


def for_resume(state: State, settings: Settings) -> Settings:
    """A run that has finished gets its rounds, time and tokens once more, or it would end just as it did."""
    settings = in_uploads(settings) if used_uploads(state.config, settings) else settings
    if not state.result:
        return settings
    one_run = at_depth(settings, depth_of(state))
    more = {key: getattr(state.limits, key) + getattr(one_run, key) for key in RENEWED if key not in settings.origins}
    return dataclasses.replace(settings, **more, origins={**settings.origins, **dict.fromkeys(more, "Resume")})


def why_no_resume(state: State, settings: Settings) -> str | None:
    with contextlib.suppress(SetupError):  # resuming names the fault
        return why_it_stays(state, config_of(inherit(state.config, for_resume(state, settings))))
    return None


def resume_command(log: Path, state: State, settings: Settings) -> str:
    """For any working folder. Its flags are the server's: a log may come from anyone, so it suggests none."""
    settings = in_uploads(settings) if used_uploads(state.config, settings) else settings
    setup = setup_of(settings)
    given: dict[str, tuple[object, ...]] = {key: (getattr(settings, key),) for key in MODELS if key in settings.origins}
    given |= {key: setup[key] for key in GRANTED if key in setup}
    # Servers that no file lists are left out, since their entries may hold keys.
    given["mcp_servers"] = tuple(dict.fromkeys(server.file for server in settings.mcp_servers if server.file))
    given |= {key: tuple(path.absolute() for path in getattr(settings, key)) for key in ("tools_from", "read_dir")}
    flags = (f"{flag(key)}={value}" for key, values in (given | {"price": settings.price}).items() for value in values)
    no_cache = ["--no-cache"] if settings.no_cache else []
    return command_line([APP, "runs", "resume", str(log.absolute()), *flags, *no_cache])
