"""One typed model: the source of every flag, variable and TOML key, and of their docs."""

import dataclasses
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_origin

from research_agent.config import validators
from research_agent.config.providers import DEFAULT_MODEL, PROFILES, PROVIDERS, ModelProfile, profile_named, split_model
from research_agent.core.errors import SetupError
from research_agent.core.system.files import user_folder
from research_agent.core.text.periods import past_date

APP = "research-agent"
PREFIX = "RESEARCH_AGENT_"
KEY_VARIABLE = f"{PREFIX}API_KEY"


def _setting(
    default: Any, metavar: str, description: str, check: Callable[[Any], Any] | None = None, **rules: Any
) -> Any:
    """`rules` are pydantic's; `check` tidies each value, or all at once if `is_whole`, or raises ValueError."""
    metadata = {"title": metavar, "description": description, "check": check, **rules}
    return dataclasses.field(default=default, metadata=metadata)


_optional, _list, _switch = partial(_setting, None), partial(_setting, ()), partial(_setting, None, "")
# A path may hold a comma, so these are not split at commas as other lists are.
_paths = partial(_list, check=validators.paths, is_whole=True)


def _count(default: int, description: str, ge: int = 1, le: int | None = None) -> Any:
    return _setting(default, "N", description, ge=ge, le=le)


@dataclasses.dataclass(frozen=True)
class Settings:
    """A plain dataclass that pydantic validates in `load`, since importing pydantic would double the time of --help."""

    model: str = _setting(
        DEFAULT_MODEL,
        "NAME",
        "the model to use: "
        "PROVIDER:NAME, the name of a model at --base-url, or local:REPO_OR_PATH to run one on this machine",
        str.strip,
    )
    verifier_model: str | None = _optional(
        "NAME",
        "the model that writes claims from the evidence and judges them (default: the same as --model)",
        str.strip,
    )
    fallback_model: str | None = _optional(
        "NAME", "the model that takes over for the rest of a run when another model stops answering", str.strip
    )
    protocol: str = _setting(
        "json",
        "NAME",
        "the form in which the model asks for tools: json, native (the server's own tool calls) or react (plain text)",
        validators.protocol,
    )
    prompts: Literal["standard", "small"] | None = _optional(
        "NAME",
        "which prompts the model gets: standard, or small for a model of under 7 billion parameters "
        "(default: chosen by the size in the model's name)",
    )
    base_url: str | None = _optional(
        "URL",
        "the address of an OpenAI-compatible server that runs --model; "
        f"put its key, if it needs one, in {KEY_VARIABLE}",
        validators.server_url,
    )
    search: tuple[str, ...] = _list(
        "NAME[=URL]",
        "the search services to try, in order: ddgs, duckduckgo-search, searxng=URL, wikipedia, "
        "arxiv, openalex, crossref, brave, tavily or zhipu (default: ddgs and then duckduckgo-search)",
        validators.backend,
    )
    since: Any = _optional(
        "DATE", "search the web only for pages since a date such as 2026-03-31, or within a span such as 7d", past_date
    )
    region: str | None = _optional(
        "COUNTRY",
        "prefer search results from this country, such as de, or this country and language, such as ch-fr",
        validators.region,
    )
    docs: tuple[Any, ...] = _paths(
        "PATH", "search this folder or file of yours; the web is then searched only if you also give --search"
    )
    tools: tuple[str, ...] = _list("A,B", "let the model call only these tools (default: all tools)")
    tools_from: tuple[Any, ...] = _paths(
        "FILE.py", "run this Python file, and let the model call the functions in it that are marked @tool"
    )
    mcp_servers: tuple[Any, ...] = _list(
        "FILE",
        "let the model call the tools of the MCP servers that this JSON file lists under mcpServers",
        validators.servers,
        is_whole=True,
    )
    read_dir: tuple[Any, ...] = _paths(
        "DIR", "let the model list and open the files in this folder, without indexing them for search"
    )
    allow_tool: tuple[str, ...] = _list(
        "NAME", "run this tool without asking you, even if it has side effects; in the name, * matches anything"
    )
    ask_tool: tuple[str, ...] = _list("NAME", "ask for your approval before each call of this tool")
    deny_tool: tuple[str, ...] = _list("NAME", "never run this tool")
    tool_limit: tuple[str, ...] = _list(
        "NAME=N[/N]",
        "the most calls of this tool in one run and, after the slash, the most at the same time",
        validators.tool_limit,
    )
    tool_timeout: float = _setting(
        60, "SECONDS", "the longest that one call of your own tool or an MCP server's tool may take", gt=0
    )
    instructions: str | None = _optional(
        "TEXT",
        "tell the model how to answer, such as in which language or form, or which sources to prefer",
        validators.instructions,
    )
    allow_domain: tuple[str, ...] = _list(
        "DOMAIN", "read web pages only from this domain and its subdomains", validators.domain
    )
    block_domain: tuple[str, ...] = _list(
        "DOMAIN", "never read web pages from this domain or its subdomains", validators.domain
    )
    allow_private: tuple[str, ...] = _list(
        "HOST:PORT",
        "allow reading pages from this private address or network, such as an intranet, which is otherwise refused",
        validators.private_address,
    )
    fields: tuple[Any, ...] = _list(
        "NAME[:TYPE[:TEXT]]",
        "a named value to find and cite, with an optional type and description, such as founded:int",
        validators.fields,
        is_whole=True,
    )
    read_top: int = _count(
        3,
        "how many of a search's top results are read automatically; with 0, the model chooses every page to read",
        ge=0,
        le=10,
    )
    evidence_tokens: int | None = _optional(
        "N",
        "how many tokens of the sources' text the model is shown after one search "
        "(default: 1100, or 300 with the small prompts)",
        ge=250,
    )
    depth: str = _setting(
        "normal",
        "NAME",
        "how much research to do: quick, normal or deep; "
        "each sets the limits on rounds, time and tokens, and deep writes a report",
        validators.depth,
    )
    max_questions: int = _count(9, "the most sub-questions that --depth deep may split a question into", le=50)
    max_files: int = _count(
        100, "the most files that one question may be asked of, one by one, without your yes to its cost", ge=0
    )
    min_sources: int = _count(1, "how many independent sites must be cited for the answer", le=10)
    entailment: bool | None = _switch(
        "have a model judge whether each claim's quotes support it; "
        "without that, only figures and names are checked (default: on)"
    )
    skim: bool | None = _switch(
        "have a small ranking model on this machine choose the passages that the model is shown "
        "(default: on only for the default model)"
    )
    max_rounds: int = _count(4, "the most rounds of searching, reading and checking for one question or sub-question")
    max_calls: int = _count(5, "the most tool calls, such as searches, that the model may ask for in one round")
    max_seconds: float = _setting(600, "SECONDS", "the longest that one run may take", gt=0)
    max_tokens: int = _count(60_000, "the most tokens that one run may use, counting both prompts and replies")
    max_cost: float | None = _optional("DOLLARS", "the most that one run may spend on models", ge=0)
    max_batch_cost: float | None = _optional(
        "DOLLARS",
        "the most that a whole batch may spend on models, including what it spent before it was resumed",
        ge=0,
    )
    requests_per_minute: float | None = _optional("N", "the most requests to send to models in a minute", gt=0)
    max_wait: float = _setting(
        21_600, "SECONDS", "the longest that a batch waits for a search service or a model that is down", ge=0
    )
    price: tuple[str, ...] = _list(
        "[NAME=]IN/OUT",
        "a model's price in dollars for a million input and output tokens, such as 2.5/10; "
        "a third figure is for cached input",
        validators.price,
    )
    model_timeout: float = _setting(
        240,
        "SECONDS",
        "the longest that a model may send nothing; a server of your own has no such limit unless you set one",
        gt=0,
    )
    fetch_timeout: float = _setting(
        20,
        "SECONDS",
        "the longest that reading one page or making one search may take, including retries and redirects",
        gt=0,
    )
    per_host: int = _count(4, "the most pages to fetch from one website at the same time")
    contact: str | None = _optional(
        "TEXT",
        "your email address or URL, sent to each site in the User-Agent header; Wikipedia allows more searches with it",
        validators.contact,
    )
    browser: str | None = _optional(
        "PATH",
        "the Chromium or Chrome program that renders pages which need JavaScript, or off for none "
        "(default: one found on PATH)",
    )
    browser_sandbox: bool | None = _switch(
        "render pages only inside Chromium's sandbox, which cannot start as root; "
        "without it, a hostile page may take over the machine (default: on)"
    )
    require_sources: bool | None = _switch(
        "search even when the model would answer from memory (default: on in a batch or with --docs)"
    )
    concurrency: int = _count(
        4, "how many questions a batch or a server works on at once; a local: model takes one at a time"
    )
    queue: str | None = _optional(
        "URL",
        "the PostgreSQL database through which `batch` hands its rows to `worker` commands on other machines",
        validators.database,
    )
    host: str = _setting(
        "127.0.0.1",
        "ADDRESS",
        f"the address on which `serve` listens; one that other machines can reach needs {PREFIX}TOKEN",
        str.strip,
    )
    port: int = _count(8765, "the port on which `serve` listens; 0 picks a free one", ge=0, le=65535)
    log_dir: Path = _setting(Path("logs"), "DIR", "the folder that holds the log of each run", validators.folder)
    no_cache: bool = _setting(
        False, "", "neither use nor save stored copies of pages, search results or the index of --docs"
    )
    cache_hours: float = _setting(
        24, "HOURS", "how long a stored copy of a page is used before its site is asked whether it has changed", ge=0
    )
    cache_mb: float = _setting(500, "MB", "the most disk space for stored pages and search results", gt=0)
    json: bool = _setting(False, "", "print the result as JSON")

    functions: tuple[Callable[..., Any], ...] = ()  # these three come only from Python
    objects: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # models and backends, by the names above
    approve: Callable[[str, dict[str, Any]], Any] | None = None
    judge: str | None = None  # a flag of `eval` alone, but its server and price are found as any model's
    is_command: bool = False  # the process is ours, and not that of a program which imports us
    origins: Mapping[str, str] = dataclasses.field(default_factory=dict)  # where each that is not a default stands

    def __post_init__(self) -> None:
        if self.fields and self.depth == "deep":
            raise SetupError("A report has no fields. Leave out --field, or --depth deep.")
        roles = ("model", "verifier_model", "fallback_model", "judge")
        named = {key: name for key in roles if (name := getattr(self, key))}
        served = {key: name for key, name in named.items() if local_weights(name) is None}
        if self.base_url and not served:
            raise SetupError("--base-url needs --model with the name that the server knows its model by.")
        for key, name in served.items():
            if not self.base_url and not split_model(name, False)[0] and name not in self.objects:
                raise SetupError(
                    f"{flag(key)} {name!r} needs --base-url, or the form PROVIDER:NAME or local:REPO_OR_PATH. "
                    f"The providers are {', '.join(PROVIDERS)}."
                )
        known = {spelling for name in served.values() for spelling in (name, split_model(name, bool(self.base_url))[1])}
        for entry in self.price if self.origins.get("price") in ("price", "--price") else ():  # a file may list many
            if (name := entry.rpartition("=")[0]) and name not in known:
                raise SetupError(f"--price names {name!r}, which is not one of this run's models.")

    @property
    def cost_limit(self) -> str | None:
        """The flag of one that is set."""
        return next((flag(key) for key in ("max_cost", "max_batch_cost") if getattr(self, key) is not None), None)

    @property
    def verifier(self) -> str:
        return self.verifier_model or self.model

    def profile(self, model: str) -> ModelProfile:
        own = getattr(self.objects[model], "profile", ModelProfile()) if model in self.objects else profile_named(model)
        return PROFILES[self.prompts] if self.prompts and self.prompts != own.prompts else own

    @property
    def backends(self) -> tuple[str, ...]:
        return self.search or (() if self.docs else validators.KEYLESS_BACKENDS)


FIELDS = {field.name: field for field in dataclasses.fields(Settings) if field.metadata}


def flag(key: str) -> str:
    return "--field" if key == "fields" else "--" + key.replace("_", "-")


def is_list(field: dataclasses.Field[Any]) -> bool:
    return get_origin(field.type) is tuple


def cache_folder() -> Path:
    return user_folder("cache", APP)


def local_weights(model: str) -> str | None:
    return model.removeprefix("local:") if model.startswith("local:") else None
