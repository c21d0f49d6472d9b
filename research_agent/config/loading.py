"""Gathers the settings from flags, variables and files, checks each, and tells which of a folder's need trust."""

import contextlib
import dataclasses
import difflib
import hashlib
import json
import os
import shlex
import tomllib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from research_agent.config.mcp_servers import NESTED_VARIABLE, McpServer
from research_agent.config.providers import DEFAULT_MODEL, split_model
from research_agent.config.settings import APP, FIELDS, KEY_VARIABLE, PREFIX, Settings, flag, is_list, local_weights
from research_agent.config.trust import TOKEN_VARIABLE, TRUST_VARIABLE, URL_VARIABLES, Grant, require, variable_grant
from research_agent.config.variables import OUR_NAME, file_text, folder_variables, is_secret_name
from research_agent.core.errors import SetupError
from research_agent.core.system.files import replacing, user_folder
from research_agent.core.text.words import without_passwords

DEPTHS: dict[str, dict[str, Any]] = {
    "quick": {"max_rounds": 2, "max_calls": 3, "read_top": 2, "max_seconds": 240.0, "max_tokens": 20_000},
    "deep": {"max_rounds": 3, "max_seconds": 3600.0, "max_tokens": 400_000},
}
VARIABLES = {PREFIX + key.upper(): key for key in FIELDS}
OTHER_VARIABLES = (KEY_VARIABLE, TOKEN_VARIABLE, TRUST_VARIABLE, NESTED_VARIABLE)

HARMLESS = frozenset(
    """cache_hours cache_mb concurrency contact depth entailment evidence_tokens fetch_timeout fields instructions json
    max_calls max_questions max_rounds max_seconds max_tokens max_wait min_sources model_timeout per_host port prompts
    protocol read_top region requests_per_minute require_sources since skim tool_timeout""".split()
)
# Harmless unless it replaces a stricter value of the user's own. Each rule takes the folder's value, then the user's.
AS_STRICT: dict[str, Callable[[Any, Any], bool]] = {
    **dict.fromkeys(("max_cost", "max_batch_cost", "max_files"), lambda new, own: new <= own),
    **dict.fromkeys(("block_domain", "deny_tool", "ask_tool"), lambda new, own: set(new) >= set(own)),
    "tools": lambda new, own: not own or (bool(new) and set(new) <= set(own)),
    "no_cache": lambda new, own: new >= own,
}
MODELS, FOLDERS = ("model", "verifier_model", "fallback_model"), ("docs", "read_dir", "log_dir")
EFFECTS = {
    **dict.fromkeys(MODELS, "gives your questions and what is read to the model {}"),
    **dict.fromkeys(AS_STRICT, "loosens your own setting to {}"),
    "base_url": "sends your questions, what is read and RESEARCH_AGENT_API_KEY to {}",
    "search": "sends your searches, with any key that they need, to {}",
    **dict.fromkeys(("docs", "read_dir"), "reads the files in {}"),
    "log_dir": "writes logs in {}",
    "tools_from": "runs the Python code in {}",
    "mcp_servers": "uses {}",
    "browser": "runs the program {}",
    "browser_sandbox": "runs the scripts of web pages without Chromium's sandbox",
    "allow_tool": "runs these tools without asking: {}",
    "allow_domain": "lets the model ask for any address at {}",
    "allow_private": "opens the private addresses {}",
    "tool_limit": "replaces the tools' own limits with {}",
    "price": "counts your spending at {}",
    "queue": "shares questions and results with the database {}",
    "host": "lets serve listen on {}",
}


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


def grant_for(key: str, value: Any, where: str, own: Mapping[str, Any]) -> Grant | None:
    """None only if the checked value is known to be harmless. `own` holds the values of the user's config file."""
    items = value if isinstance(value, tuple) else (value,)
    if key in AS_STRICT:
        if key not in own or AS_STRICT[key](value, own[key]):
            return None
    elif key in HARMLESS or (key not in own if not items else all(_is_harmless(key, item) for item in items)):
        return None
    effect = EFFECTS.get(key, "is set to {}").format(", ".join(map(_shown, items)) or "nothing")
    return Grant(where, effect, repr([_content(item) for item in items]))


def _is_harmless(key: str, item: Any) -> bool:
    if key in FOLDERS:
        real, here = Path(os.path.realpath(item)), Path(os.path.realpath("."))
        return real.is_relative_to(here) and not any(part.startswith(".") for part in real.relative_to(here).parts)
    if key in MODELS:  # a bare name goes only to the server that --base-url names
        return item == DEFAULT_MODEL or (local_weights(item) is None and not split_model(item, False)[0])
    if key == "host":
        return item in ("127.0.0.1", "localhost", "::1")
    return (key, item) in (("browser", "off"), ("browser_sandbox", True))


def _shown(item: object) -> str:
    if not isinstance(item, McpServer):
        return os.path.realpath(item) if isinstance(item, Path) else str(item)
    given = [
        f"{name}={'…' if is_secret_name(name) and '${' not in value else value}"
        for name, value in (*item.env.items(), *item.headers.items())
    ]
    parts = (
        f"the MCP server {item.name}",
        f"at {item.url}" if item.url else f"by running {shlex.join([item.command, *item.args])}",
        item.cwd and f"in {item.cwd}",
        given and f"with {' '.join(given)}",
        item.is_trusted and "(trusted)",
        item.is_local and "(local, so it gets text from your files unasked)",
    )
    return " ".join(part for part in parts if isinstance(part, str) and part)


def _content(item: object) -> object:
    """A link may be pointed elsewhere, and a file of tools rewritten, while the setting reads the same."""
    if isinstance(item, McpServer):
        fields = dataclasses.astuple(dataclasses.replace(item, file=None))  # where it is listed does not matter
        return fields if item.is_local else fields[:-1]  # so trust that was recorded without that field holds
    if not isinstance(item, Path):
        return item
    if os.path.isfile(item):
        with contextlib.suppress(OSError), item.open("rb") as file:
            return os.path.realpath(item), hashlib.file_digest(file, "sha256").hexdigest()
    return os.path.realpath(item)
