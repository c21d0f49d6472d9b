"""Gathers the settings from flags, variables and files, and checks each."""

import tomllib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from research_agent.config.settings import APP, FIELDS, KEY_VARIABLE, PREFIX, Settings, flag, is_list
from research_agent.config.variables import file_text, place_of, variables
from research_agent.core.errors import SetupError
from research_agent.system.files import replacing

DEPTHS: dict[str, dict[str, Any]] = {
    "quick": {"max_rounds": 2, "max_calls": 3, "read_top": 2, "max_seconds": 240.0, "max_tokens": 20_000},
    "deep": {"max_rounds": 3, "max_seconds": 3600.0, "max_tokens": 400_000, "entailment": True},
}


def config_file() -> Path:
    import platformdirs

    return platformdirs.user_config_path(APP, appauthor=False) / f"{APP}.toml"


def save_setting(key: str, value: str) -> Path:
    """Adds a key that the user's config file lacks, and keeps the rest as it is. Raises OSError."""
    path = config_file()
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_bytes(f"{key} = '{value}'\n{file_text(path)}".encode())
    return path


def load(given: Mapping[str, Any], as_flags: bool = False, judge: str | None = None) -> Settings:
    """`given` wins over the environment, then `.env`, then research-agent.toml here, then in the config folder."""
    given, functions = dict(given), tuple[Callable[..., Any], ...]()
    if (approve := given.pop("approve", None)) is not None and not callable(approve):
        raise SetupError("approve must be a function that takes a tool's name and its arguments.")
    if isinstance(tools := [tools] if callable(tools := given.get("tools")) else tools, list | tuple):
        functions = tuple(dict.fromkeys(filter(callable, tools)))
        given["tools"] = [name for name in tools if not callable(name)] or None
    found = {key: (value, where) for key, value, where in _stored()}
    found |= {key: (value, flag(key) if as_flags else key) for key, value in given.items() if value is not None}
    values = {key: validated(key, value, where) for key, (value, where) in found.items()}
    values = DEPTHS.get(values.get("depth", ""), {}) | values
    origins = {key: where for key, (_, where) in found.items()}
    judge = None if judge is None else validated("model", judge, "--judge")
    return Settings(**values, functions=functions, approve=approve, judge=judge, origins=origins)


def validated(key: str, value: Any, where: str) -> Any:
    from pydantic import Field, TypeAdapter, ValidationError

    if key not in FIELDS:
        raise SetupError(f"{where} is not a setting. `{APP} --help` lists them.")
    field = FIELDS[key]
    rules = dict(field.metadata)
    check = rules.pop("check") or (lambda same: same)
    try:
        if value == "":  # as a path it would mean the working folder
            raise ValueError("give a value, or leave the setting out")
        if rules.pop("is_whole", False):
            return check(value)
        if is_list(field):
            return tuple(map(check, _split_at_commas(value)))
        kind: Any = Annotated[field.type, Field(**rules)]
        return check(TypeAdapter(kind, config={"allow_inf_nan": False}).validate_python(value))
    except ValueError as error:
        problem = error.errors()[0]["msg"].replace("Input", "it") if isinstance(error, ValidationError) else error
        shown = "used" if key in ("mcp_servers", "queue") else repr(value)[:200]  # these may hold a secret
        raise SetupError(f"{where} cannot be {shown}: {problem}.") from None


def _split_at_commas(value: Any) -> list[str]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        raise ValueError("give text, or a list of texts")
    return [part.strip() for item in items for part in item.split(",") if part.strip()]


def _stored() -> Iterator[tuple[str, Any, str]]:
    """Each stored value with where it stands, the weakest first."""
    for path in (config_file(), Path(f"{APP}.toml")):
        try:
            table = tomllib.loads(file_text(path))
        except tomllib.TOMLDecodeError as error:
            raise SetupError(f"{path} is not valid TOML: {error}. Text values need 'quotes'.") from None
        if any(key.lower().endswith("key") for key in table):
            raise SetupError(f"{path} must not hold a key. Set {KEY_VARIABLE} in the environment or in .env.")
        for key, value in table.items():
            yield "mcp_servers" if key == "mcpServers" else key.replace("-", "_"), value, f"{key} in {path}"
    found = variables()
    for key in FIELDS:
        if (name := PREFIX + key.upper()) in found:
            yield key, found[name], f"{name} in {place_of(name)}"
