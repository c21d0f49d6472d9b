"""Tries each part that the settings name, and then a whole question, and gives a fix for each that fails.

Others will read its report, so that leaves out what is private.
"""

import contextlib
import dataclasses
import importlib.metadata
import platform
import re
import tempfile
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from research_agent.agent.engine import Engine
from research_agent.config.settings import APP, FIELDS, Settings, cache_folder, local_weights
from research_agent.config.variables import scrubbed
from research_agent.core import events
from research_agent.core.errors import SetupError
from research_agent.core.notices import Notice, Notify, Watcher, watched
from research_agent.core.outcomes import CallFailed, Failure, Reason
from research_agent.core.proposals import BROWSE, SEARCH
from research_agent.core.result import Result
from research_agent.core.system.threads import run_blocking
from research_agent.core.text.words import without_secrets
from research_agent.core.version import __version__
from research_agent.models.configured import model_names, models_by_role, open_model, uses_ranker
from research_agent.models.local.embedded import Ranker, check_runtime
from research_agent.models.local.weights import RANKER, is_downloaded, obtain
from research_agent.models.model import ModelError, Tokens
from research_agent.models.offer import announce_default
from research_agent.output.logs.writer import check_writable
from research_agent.output.render.timeline import Timeline
from research_agent.output.render.wording import counted, plain
from research_agent.sources.files.folder import Folder
from research_agent.sources.search import catalogue
from research_agent.sources.search.backend import Query
from research_agent.sources.web.browser import Browser
from research_agent.sources.web.connections import check_proxies, proxy_for, tls_context
from research_agent.sources.web.failures import Deadline
from research_agent.tools.gate import asking_at_terminal

TOOL = {"name": "wave", "description": "waves", "parameters": {"type": "object", "properties": {}}}
GREETING_SECONDS = 120
RANKED = "How tall is the tower?", ("The bakery opens at six.", "The tower is 95 metres tall.")
SEARCH_FIXES: dict[Reason, str] = {
    "rate_limited": "Try later, or name another backend with --search",
    "login_required": "Get a new key from the service",
    "tls_error": "Name its certificate authority in SSL_CERT_FILE",
}
SEARCH_FIX = "Check its URL, the network and the proxy variables, or name another backend with --search"
PAGE_FIX = "Check the network, the proxy variables, --allow-domain and --block-domain"
LIBRARIES = ("agently", "ddgs", "duckduckgo-search", "httpx", "huggingface-hub", "trafilatura", "xllamacpp")
PERSONAL = ("contact", "docs", "fields", "instructions", "mcp_servers", "queue", "read_dir", "tools_from")


@dataclass(frozen=True)
class Diagnosis:
    part: str
    ok: bool
    text: str


def stated_settings(settings: Settings) -> dict[str, dict[str, str]]:
    def shown(value: object) -> str:
        text = ", ".join(map(str, value)) if isinstance(value, tuple) else "" if value is None else str(value)
        return without_secrets(text) or "unset"

    return {
        key: {"value": shown(getattr(settings, key)), "origin": settings.origins.get(key, "default")} for key in FIELDS
    }


async def examine(settings: Settings, notify: Notify, report: Callable[[Diagnosis], None]) -> None:
    async def check(part: str, trial: Callable[..., Awaitable[str] | str], *args: object) -> None:
        try:
            outcome = trial(*args)
            report(Diagnosis(part, True, outcome if isinstance(outcome, str) else await outcome))
        except (SetupError, ModelError) as error:
            report(Diagnosis(part, False, str(error)))

    await check("network", _network)
    for name in model_names(settings):
        await check(f"model {name}", _greet, name, settings, notify)
    if uses_ranker(settings):
        await check("ranker", _rank, notify)
    for spec in settings.backends:
        await check(f"search {without_secrets(spec)}", _search, spec, settings)
    for path in settings.docs:
        await check("docs", _docs, path)
    await check("browser", lambda: Browser(settings.browser, settings.browser_sandbox).status)
    await check("cache", _cache)
    await check("logs", _logs, settings)


def _network() -> str:
    tls_context()
    check_proxies()
    proxy = proxy_for("https://example.org")
    return f"through the proxy {without_secrets(proxy)}" if proxy else "no proxy is set"


async def _greet(name: str, settings: Settings, notify: Notify) -> str:
    weights = local_weights(name)
    if "model" not in settings.origins and name == settings.model:
        announce_default(notify)
    if weights is not None and not is_downloaded(weights, cache_folder()):
        check_runtime()
        return "not greeted, since the first question has yet to download or convert it"
    with contextlib.ExitStack() as stack:
        model, began = open_model(name, settings, notify, stack), time.monotonic()
        decides_natively = settings.protocol == "native" and name in models_by_role(settings)["decide"]
        await model.greet(min(GREETING_SECONDS, settings.model_timeout), (TOOL,) if decides_natively else ())
    seconds, rates = time.monotonic() - began, [model.price(Tokens(*counts)) for counts in ((1000, 0), (0, 1000))]
    if None in rates:
        return f"answered in {seconds:.1f} s; its price is unknown, so --max-cost needs --price"
    sent, written = (1000 * (rate or 0) for rate in rates)
    return f"answered in {seconds:.1f} s; ${sent:g} in and ${written:g} out, per million tokens"


async def _rank(notify: Notify) -> str:
    check_runtime()
    if not is_downloaded(RANKER, cache_folder()):
        return "not tried, since the first question has yet to download it"
    weights, began = obtain(RANKER, cache_folder(), notify), time.monotonic()
    fix = f"Delete {weights} to have it downloaded again, or add --no-skim."
    with contextlib.ExitStack() as stack:
        try:
            worse, better = await Ranker(stack, weights).rank(*RANKED)
        except ModelError as error:
            raise SetupError(f"{str(error).partition('. ')[0]}. {fix}") from None
    if not better > worse:
        raise SetupError(f"It put an unrelated passage first. {fix}")
    return f"put the right passage first, in {time.monotonic() - began:.1f} s"


async def _search(spec: str, settings: Settings) -> str:
    try:
        async with Deadline(settings.fetch_timeout).running():
            hits = await catalogue.link(spec, settings.contact).backend.search(Query("solar eclipse"))
    except CallFailed as failure:
        fix = SEARCH_FIXES.get(failure.reason, SEARCH_FIX)
        raise SetupError(f"{plain(failure.reason)} ({failure.detail}). {fix}.") from None
    return f"{len(hits)} hits for a trial query"


def _docs(path: Path) -> str:
    return f"{sum(1 for _ in Folder(path).files()):,} files in {path}"


def _cache() -> str:
    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise SetupError(f"Cannot write in {folder}: {error.strerror}. Set XDG_CACHE_HOME to another folder.") from None
    return f"{folder} can be written"


def _logs(settings: Settings) -> str:
    check_writable(settings.log_dir)
    return f"{settings.log_dir.absolute()} can be written"


def ask_live(question: str, settings: Settings, notify: Notify, watcher: Watcher) -> tuple[list[Diagnosis], list[str]]:
    """What worked, and the run's steps."""
    seen: list[events.Event] = []
    try:
        with Engine(_public(settings), notify) as engine:
            notify(Notice(f"Asking: {question}"))
            result = run_blocking(watched(engine.ask(question, seen.append), watcher))
    except SetupError as error:
        return [Diagnosis("live question", False, str(error))], []
    calls = [event for event in seen if isinstance(event, events.ToolResult) and event.how != "reused"]
    findings = [
        _of_calls("live search", [call for call in calls if call.action_id == SEARCH], SEARCH_FIX),
        _of_calls("live page", [call for call in calls if call.action_id == BROWSE], PAGE_FIX),
        _of_answer(result),
    ]
    return findings, Timeline().lines(*seen)


def _public(settings: Settings) -> Settings:
    """The report is for others to read, so the run gets nothing of the user's own. A cache would hide a fault."""

    def of_the_web(rules: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(rule for rule in rules if fnmatchcase(SEARCH, rule) or fnmatchcase(BROWSE, rule))

    return dataclasses.replace(
        asking_at_terminal(settings),
        docs=(), read_dir=(), tools_from=(), mcp_servers=(), instructions=None, fields=(),
        tools=(SEARCH, BROWSE), allow_tool=(), tool_limit=(),
        ask_tool=of_the_web(settings.ask_tool), deny_tool=of_the_web(settings.deny_tool),
        depth="normal", require_sources=True, no_cache=True,
    )  # fmt: skip


def _of_calls(part: str, calls: list[events.ToolResult], fix: str) -> Diagnosis:
    if not calls:
        return Diagnosis(part, False, "the run did not get that far")
    reasons = Counter(plain(call.result.reason) for call in calls if isinstance(call.result, Failure))
    worked = len(calls) - reasons.total()
    text = "; ".join([f"{worked} of {len(calls)} worked", *(f"{count} {reason}" for reason, count in reasons.items())])
    return Diagnosis(part, worked > 0, text if worked else f"{text}. {fix}.")


def _of_answer(result: Result) -> Diagnosis:
    if result.status == "answered":
        return Diagnosis("live answer", True, f"{result.answer} ({counted(len(result.citations), 'checked quote')})")
    fix = result.stop_detail or "If the search and the page worked, try a stronger --model."
    return Diagnosis("live answer", False, f"{plain(result.status)} ({plain(result.stop_reason)}). {fix}")


def versions() -> dict[str, str]:
    own = {APP: __version__, "python": platform.python_version(), "system": f"{platform.system()} {platform.machine()}"}
    found = {name: next(iter(importlib.metadata.distributions(name=name)), None) for name in LIBRARIES}
    return own | {name: each.version if each else "not installed" for name, each in found.items()}


def changed_settings(settings: Settings) -> dict[str, dict[str, str]]:
    return {
        key: {
            "value": "set" if key in PERSONAL else shareable(entry["value"], settings),
            "origin": shareable(entry["origin"], settings),
        }
        for key, entry in stated_settings(settings).items()
        if key in settings.origins
    }


def shareable(text: str, settings: Settings) -> str:
    """With no key, no password or query of a URL, and neither the user's address nor their home folder."""
    text = scrubbed(text.replace(settings.contact, "[contact]") if settings.contact else text)
    home = Path.home()
    return re.sub(rf"{re.escape(str(home))}(?![\w-])", "~", text) if home.name else text
