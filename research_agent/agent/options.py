"""The settings as a Python program gives them: typed, and with its own objects in place of names."""

import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import Any, Literal, TypedDict

from pydantic import BaseModel

from research_agent.config.loading import load, validated
from research_agent.config.settings import Settings
from research_agent.core.errors import SetupError
from research_agent.models.model import Model
from research_agent.sources.search.backend import Backend

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]
Tool = str | Callable[..., Any]
MODEL_KEYS = ("model", "verifier_model", "fallback_model")


class Options(TypedDict, total=False):
    model: str | Model
    verifier_model: str | Model | None
    fallback_model: str | Model | None
    protocol: Literal["json", "native", "react"]
    prompts: Literal["standard", "small"] | None
    base_url: str | None
    search: str | Backend | Sequence[str | Backend]
    since: str | date | None
    region: str | None
    docs: Paths | None
    tools: Tool | Sequence[Tool]
    tools_from: Paths
    mcp_servers: Paths | Mapping[str, Any]
    read_dir: Paths
    allow_tool: Sequence[str]
    ask_tool: Sequence[str]
    deny_tool: Sequence[str]
    tool_limit: Sequence[str]
    tool_timeout: float
    instructions: str | None
    allow_domain: Sequence[str]
    block_domain: Sequence[str]
    allow_private: Sequence[str]
    fields: str | Sequence[str] | type[BaseModel]
    read_top: int
    evidence_tokens: int | None
    depth: Literal["quick", "normal", "deep"]
    max_questions: int
    min_sources: int
    entailment: bool | None
    skim: bool | None
    max_rounds: int
    max_calls: int
    max_seconds: float
    max_tokens: int
    max_cost: float | None
    max_batch_cost: float | None
    requests_per_minute: float | None
    max_wait: float
    price: Sequence[str]
    model_timeout: float
    fetch_timeout: float
    per_host: int
    contact: str | None
    browser: str | None
    require_sources: bool | None
    concurrency: int
    queue: str | None
    host: str
    port: int
    log_dir: PathLike
    no_cache: bool
    cache_hours: float
    cache_mb: float
    json: bool
    approve: Callable[[str, dict[str, Any]], Any] | None


def settings_of(options: Mapping[str, Any]) -> Settings:
    """They win over the environment and the TOML files. An object goes by the name python:NAME, in logs too."""
    objects: dict[str, Any] = {}

    def named(thing: object, key: str, method: str) -> str:
        if isinstance(thing, type) or not callable(getattr(thing, method, None)):
            raise SetupError(f"{key} takes a name, or an object with an async {method} method, and not {thing!r:.80}.")
        name = f"python:{getattr(thing, 'name', type(thing).__name__)}"
        if objects.setdefault(name, thing) is not thing:
            raise SetupError(f"Two objects are both called {name}. Give each a `name` attribute of its own.")
        return name

    given = {key: value for key, value in options.items() if value is not None}
    own: dict[str, Any] = {
        key: named(given[key], key, "complete") for key in MODEL_KEYS if not isinstance(given.get(key, ""), str)
    }
    if search := given.get("search"):
        own["search"] = tuple(
            name
            for each in (search if isinstance(search, list | tuple) else [search])
            for name in (
                validated("search", each, "search") if isinstance(each, str) else [named(each, "search", "search")]
            )
        )
    settings = load({key: value for key, value in given.items() if key not in own})
    origins = {**settings.origins, **{key: key for key in own}}
    return dataclasses.replace(settings, **own, objects=objects, origins=origins)
