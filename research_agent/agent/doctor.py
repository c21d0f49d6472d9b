"""Tries each part that the settings name, and gives a fix for each that fails."""

import contextlib
import functools
import tempfile
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from research_agent.config.settings import FIELDS, Settings, cache_folder, local_weights
from research_agent.core.errors import SetupError
from research_agent.core.notices import Notify
from research_agent.core.outcomes import CallFailed, Reason
from research_agent.core.query import Query
from research_agent.core.text.words import without_secrets
from research_agent.models import offer
from research_agent.models.configured import model_names, models_by_role, open_model, uses_ranker
from research_agent.models.local.ranker import Ranker
from research_agent.models.local.weights import RANKER, is_downloaded, obtain
from research_agent.models.model import ModelError, Tokens
from research_agent.output.logs.writer import check_writable
from research_agent.sources.files.folder import Folder
from research_agent.sources.search import catalogue
from research_agent.sources.web.browser import Browser
from research_agent.sources.web.deadline import Deadline
from research_agent.sources.web.proxy import check_proxies, proxy_for
from research_agent.sources.web.tls import tls_context

TOOL = {"name": "wave", "description": "waves", "parameters": {"type": "object", "properties": {}}}
GREETING_SECONDS = 120
RANKED = "How tall is the tower?", ("The bakery opens at six.", "The tower is 95 metres tall.")
SEARCH_FIXES: dict[Reason, str] = {
    "rate_limited": "Try later, or name another backend with --search",
    "login_required": "Get a new key from the service",
    "tls_error": "Name its certificate authority in SSL_CERT_FILE",
}
SEARCH_FIX = "Check its URL, the network and the proxy variables, or name another backend with --search"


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
    async def check(part: str, trial: Callable[[], Awaitable[str] | str]) -> None:
        try:
            outcome = trial()
            report(Diagnosis(part, True, outcome if isinstance(outcome, str) else await outcome))
        except (SetupError, ModelError) as error:
            report(Diagnosis(part, False, str(error)))

    await check("network", _network)
    for name in model_names(settings):
        await check(f"model {name}", functools.partial(_greet, name, settings, notify))
    if uses_ranker(settings):
        await check("ranker", functools.partial(_rank, notify))
    for spec in settings.backends:
        await check(f"search {without_secrets(spec)}", functools.partial(_search, spec, settings))
    for path in settings.docs:
        await check("docs", functools.partial(_docs, path))
    await check("browser", lambda: Browser(settings.browser).status)
    await check("cache", _cache)
    await check("logs", lambda: _logs(settings))


def _network() -> str:
    tls_context()
    check_proxies()
    proxy = proxy_for("https://example.org")
    return f"through the proxy {without_secrets(proxy)}" if proxy else "no proxy is set"


async def _greet(name: str, settings: Settings, notify: Notify) -> str:
    weights = local_weights(name)
    if "model" not in settings.origins and name == settings.model:
        offer.announce_default(notify)
    if weights is not None and not is_downloaded(weights, cache_folder()):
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
        raise SetupError(
            f"{failure.reason} ({failure.detail}). {SEARCH_FIXES.get(failure.reason, SEARCH_FIX)}."
        ) from None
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
