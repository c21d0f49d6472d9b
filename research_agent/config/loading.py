"""Gathers the settings from flags, variables and files, and checks each."""

import contextlib
import difflib
import json
import os
import tomllib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from research_agent.config.grants import grant_for
from research_agent.config.mcp_servers import NESTED_VARIABLE
from research_agent.config.settings import APP, FIELDS, KEY_VARIABLE, PREFIX, Settings, flag, is_list
from research_agent.config.trust import TOKEN_VARIABLE, TRUST_VARIABLE, URL_VARIABLES, Grant, require, variable_grant
from research_agent.config.variables import OUR_NAME, file_text, folder_variables
from research_agent.core.errors import SetupError
from research_agent.core.system.files import replacing, user_folder
from research_agent.core.text.words import without_passwords

DEPTHS: dict[str, dict[str, Any]] = {
    "quick": {"max_rounds": 2, "max_calls": 3, "read_top": 2, "max_seconds": 240.0, "max_tokens": 20_000},
    "deep": {"max_rounds": 3, "max_seconds": 3600.0, "max_tokens": 400_000},
}
VARIABLES = {PREFIX + key.upper(): key for key in FIELDS}
OTHER_VARIABLES = (KEY_VARIABLE, TOKEN_VARIABLE, TRUST_VARIABLE, NESTED_VARIABLE)


class Entry(NamedTuple):
    key: str
    value: Any
    where: str


def config_file() -> Path:
    return user_folder("config", APP) / f"{APP}.toml"


def save_setting(key: str, value: str) -> Path:
    """Adds a key that the user's config file lacks, and keeps the rest as it is. Raises OSError."""
    path = config_file()
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_bytes(f"{key} = {json.dumps(value)}\n{file_text(path)}".encode())
    return path


def load(given: Mapping[str, Any], as_flags: bool = False, judge: str | None = None) -> Settings:
    """`given` wins over the environment, then `.env`, then research-agent.toml here, then in the config folder."""
    given, functions = dict(given), tuple[Callable[..., Any], ...]()
    if (approve := given.pop("approve", None)) is not None and not callable(approve):
        raise SetupError("approve must be a function that takes a tool's name and its arguments.")
    if isinstance(tools := [tools] if callable(tools := given.get("tools")) else tools, list | tuple):
        functions = tuple(dict.fromkeys(filter(callable, tools)))
        given["tools"] = [name for name in tools if not callable(name)] or None
    own, folders, dotenv = _stored()
    found = {key: (value, where) for key, value, where in (*own, *folders, *_set_in(os.environ, "the environment"))}
    found |= {key: (value, flag(key) if as_flags else key) for key, value in given.items() if value is not None}
    values = {key: validated(key, value, where) for key, (value, where) in found.items()}
    used = {TOKEN_VARIABLE, *URL_VARIABLES}.union(*(server.variables for server in values.get("mcp_servers", ())))
    require(_grants(own, folders, {name: dotenv[name] for name in dotenv if name in used}, "log_dir" in values))
    values = DEPTHS.get(values.get("depth", ""), {}) | values
    origins = {key: where for key, (_, where) in found.items()}
    judge = None if judge is None else validated("model", judge, "--judge")
    return Settings(**values, functions=functions, approve=approve, judge=judge, is_command=as_flags, origins=origins)


def folder_grants() -> list[Grant]:
    """All that the working folder could ask for, whatever the flags. Raises SetupError for a bad setting."""
    own, folders, dotenv = _stored()
    for entry in folders:
        validated(*entry)
    return _grants(own, folders, {name: dotenv[name] for name in dotenv if name not in VARIABLES}, False)


def validated(key: str, value: Any, where: str) -> Any:
    from pydantic import Field, TypeAdapter, ValidationError

    if key not in FIELDS:
        nearest = _nearest(key.lower(), FIELDS)
        raise SetupError(f"{where} is not a setting. The nearest is {nearest}; `{APP} --help` lists them all.")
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
        may_be_secret = key in ("mcp_servers", "queue")
        shown = "used" if may_be_secret else without_passwords(repr(value))[:200]
        raise SetupError(f"{where} cannot be {shown}: {problem}.") from None


def _split_at_commas(value: Any) -> list[str]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        raise ValueError("give text, or a list of texts")
    return [part.strip() for item in items for part in item.split(",") if part.strip()]


def _nearest(name: str, known: Collection[str]) -> str:
    return difflib.get_close_matches(name, known, 1, 0)[0]


def _stored() -> tuple[list[Entry], list[Entry], dict[str, str]]:
    """The user's own settings, the working folder's (the weakest first), and the variables of its `.env`."""
    own, here, dotenv = config_file(), Path(f"{APP}.toml"), folder_variables()
    if TRUST_VARIABLE in dotenv:
        raise SetupError(f"A folder cannot trust itself. Remove {TRUST_VARIABLE} from .env, and run `{APP} trust`.")
    in_file = () if os.path.realpath(here) == os.path.realpath(own) else _written_in(here)
    return list(_written_in(own)), [*in_file, *_set_in(dotenv, ".env")], dotenv


def _written_in(path: Path) -> Iterator[Entry]:
    try:
        table = tomllib.loads(file_text(path))
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{path} is not valid TOML: {error}. Text values need 'quotes'.") from None
    if any(key.lower().endswith("key") for key in table):
        raise SetupError(f"{path} must not hold a key. Set {KEY_VARIABLE} in the environment or in .env.")
    for key, value in table.items():
        yield Entry("mcp_servers" if key == "mcpServers" else key.replace("-", "_"), value, f"{key} in {path}")


def _set_in(variables: Mapping[str, str], place: str) -> Iterator[Entry]:
    for name, value in variables.items():
        if value and name in VARIABLES:
            yield Entry(VARIABLES[name], value, f"{name} in {place}")
        elif value and name not in OTHER_VARIABLES and (prefix := OUR_NAME.match(name)):
            endings = [known.removeprefix(PREFIX) for known in (*VARIABLES, *OTHER_VARIABLES)]
            nearest = PREFIX + _nearest(name[prefix.end() :].upper(), endings)
            raise SetupError(f"{name} in {place} is not a setting. The nearest is {nearest}; rename it or remove it.")


def _grants(own: list[Entry], folders: list[Entry], variables: Mapping[str, str], names_log_dir: bool) -> list[Grant]:
    own_values = {key: value for key, value, _ in _usable(own)} if folders else {}
    # The default folder of logs may have come as a link.
    logs = [] if names_log_dir else [Entry("log_dir", FIELDS["log_dir"].default, "the link named logs")]
    entries = _usable([*filter(_runs_a_file_here, own), *folders])
    grants = [grant_for(*entry, own_values) for entry in (*entries, *logs)]
    return list(filter(None, [*grants, *(variable_grant(*named) for named in variables.items())]))


def _runs_a_file_here(entry: Entry) -> bool:
    """A relative path in the user's own config file leads to whatever the working folder has under that name."""
    paths = entry.value if isinstance(entry.value, list) else [entry.value]
    return entry.key in ("tools_from", "mcp_servers") and any(
        isinstance(path, str) and not os.path.isabs(path) and os.path.isfile(path) for path in paths
    )


def _usable(entries: Iterable[Entry]) -> Iterator[Entry]:
    """With their checked values. A bad value is an error only if no stronger one replaces it."""
    for entry in entries:
        with contextlib.suppress(SetupError):
            yield entry._replace(value=validated(*entry))
