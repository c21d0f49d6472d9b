"""Which model takes each role, and who takes over."""

import asyncio
import contextlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from research_agent.config.providers import ANY_SERVER, DEFAULT_MODEL, PROVIDERS, ModelProfile, split_model
from research_agent.config.settings import Settings, cache_folder, local_weights
from research_agent.core.errors import ModelUnavailable, SetupError
from research_agent.core.events import Role
from research_agent.core.notices import Notice, Notify
from research_agent.core.text.words import shorten
from research_agent.models.endpoint import locate
from research_agent.models.gateway import Gateway, defer_agently
from research_agent.models.local.embedded import EMBEDDED, Embedded, Ranker, check_runtime
from research_agent.models.local.weights import EMBEDDER, RANKER, is_downloaded, obtain
from research_agent.models.metering import Price, listed_price, own_price
from research_agent.models.model import GREETING, Model, ModelError, Remedy, Reply, Request, Silence, Tokens
from research_agent.sources.web.connections import is_this_machine

FREE = own_price("0/0")
MAX_REPLY_TOKENS = 32_000
MAX_MENDS = 5


@dataclass(frozen=True)
class OwnModel:
    """A program's own object. Whatever it raises is a model's fault, so the log is closed and a fallback can act."""

    model: Model

    async def complete(self, request: Request) -> Reply:
        try:
            reply: object = await self.model.complete(request)
        except ModelError:
            raise
        except Exception as error:
            raise ModelError(shorten(f"{type(self.model).__name__}.complete raised {error!r}.", 300)) from error
        if not isinstance(reply, Reply):
            raise ModelError(f"{type(self.model).__name__}.complete must return a Reply, not {type(reply).__name__}.")
        return reply


@dataclass
class ConfiguredModel:
    """A model, with what is known of it. The runs of a batch share what one of them learns."""

    name: str
    client: Model
    price: Price = FREE
    profile: ModelProfile = field(default_factory=ModelProfile)
    seconds: float | None = None  # for one request, where there is no stream whose silence could be timed
    more_context: str = EMBEDDED.more_context
    takes_turns: bool = False  # its server answers one request at a time
    may_think: bool = True  # its server lets it write at length before the reply
    reply_tokens: int = 0  # more than a stage asks for, once the model has needed it to think

    async def complete(self, request: Request, seconds: float | None, remedy: Remedy = "wait") -> Reply:
        """`remedy` is that of a timeout."""
        try:
            async with asyncio.timeout(seconds):
                return await self.client.complete(request)
        except TimeoutError:
            message = f"{self.name} did not answer within {seconds:.0f} s. Raise --model-timeout and --max-seconds."
            raise ModelError(message, remedy, may_be_billed=True) from None
        except Silence as silence:
            silence.remedy = remedy
            raise

    async def greet(self, seconds: float, tools: tuple[dict[str, Any], ...] = ()) -> None:
        """Raises ModelError if the model cannot be used."""
        greeting = replace(GREETING, tools=tools, max_tokens=GREETING.max_tokens if self.may_think else 16)
        for mends_left in reversed(range(MAX_MENDS)):
            try:
                await self.complete(greeting, seconds)
                return
            except ModelError as error:
                if error.remedy != "again" or not mends_left:
                    raise


ModelsByRole = dict[Role, list[ConfiguredModel]]  # the first that has not been lost is asked


def models_by_role(settings: Settings) -> dict[Role, list[str]]:
    firsts: dict[Role, str] = {"decide": settings.model, "verify": settings.verifier}
    firsts |= {"plan": firsts["decide"], "entail": firsts["verify"], "write": firsts["verify"]}
    return {role: list(dict.fromkeys([name, settings.fallback_model or name])) for role, name in firsts.items()}


def model_names(settings: Settings) -> list[str]:
    return list(dict.fromkeys(name for names in models_by_role(settings).values() for name in names))


def check_model(name: str, settings: Settings) -> None:
    """Raises SetupError for a model that cannot be used, without opening it."""
    if local_weights(name) is None and name not in settings.objects:
        locate(name, settings)
    elif name not in settings.objects:
        check_runtime()
    if settings.cost_limit and price_of(name, settings)(Tokens(1, 1)) is None:
        raise SetupError(
            f"{settings.cost_limit} cannot hold, since the price of {name} is unknown. "
            f"Give it in dollars per million tokens: --price {name}=INPUT/OUTPUT."
        )


def open_model(name: str, settings: Settings, notify: Notify, stack: contextlib.ExitStack) -> ConfiguredModel:
    """An embedded model may first be downloaded."""
    check_model(name, settings)
    price, profile = price_of(name, settings), settings.profile(name)
    if name in settings.objects:
        return ConfiguredModel(name, OwnModel(settings.objects[name]), price, profile, settings.model_timeout)
    if settings.is_command and not settings.tools_from:
        defer_agently()
    if (weights := local_weights(name)) is not None:
        embedded = Embedded(stack, obtain(weights, cache_folder(), notify), cache_folder(), notify)
        return ConfiguredModel(name, embedded, price, profile, takes_turns=True, may_think=False)
    endpoint = locate(name, settings)
    # A model on the user's own hardware is slow rather than stuck, and asking again would only start it over.
    is_own = endpoint.provider.is_self_hosted or is_this_machine(endpoint.url)
    silence = None if is_own and "model_timeout" not in settings.origins else settings.model_timeout
    gateway = Gateway(endpoint, bool(settings.cost_limit) and price is not FREE, silence)
    return ConfiguredModel(name, gateway, price, profile, more_context=endpoint.provider.more_context)


def uses_ranker(settings: Settings) -> bool:
    return settings.profile(settings.verifier).skim if settings.skim is None else settings.skim


def open_ranker(settings: Settings, notify: Notify, stack: contextlib.ExitStack) -> Ranker | None:
    if not uses_ranker(settings):
        return None
    try:
        check_runtime()
        return Ranker(stack, obtain(RANKER, cache_folder(), notify))
    except ModelUnavailable as error:
        cause = str(error).partition(". ")[0]
        notify(Notice(f"{cause}. Going on without it, which is slower and more often wrong. --no-skim saves this try."))
        return None


def makes_vectors(settings: Settings) -> bool:
    """With any other model, nothing is downloaded or embedded unasked."""
    return DEFAULT_MODEL in (settings.model, settings.verifier) and settings.skim is not False


def embedder_weights(settings: Settings, notify: Notify) -> Path | None:
    if not (makes_vectors(settings) or is_downloaded(EMBEDDER, cache_folder())):
        return None
    try:
        return obtain(EMBEDDER, cache_folder(), notify)
    except ModelUnavailable as error:
        notify(Notice(f"{str(error).partition('. ')[0]}. Going on without it, so your files are searched by words."))
        return None


def price_of(name: str, settings: Settings) -> Price:
    if local_weights(name) is not None:
        return FREE
    prefix, served_as = split_model(name, bool(settings.base_url))
    provider = PROVIDERS[prefix] if prefix else ANY_SERVER
    for named, _, rates in (entry.rpartition("=") for entry in reversed(settings.price)):
        if (named or settings.model) in (name, served_as):
            return own_price(rates)
    if provider.is_self_hosted:
        return FREE
    # A name such as deepseek-r1:7b is a copy of the weights, not the service that the table prices.
    is_tagged = ":" in served_as and not split_model(name, True)[0]
    return (lambda _: None) if is_tagged else listed_price(served_as, provider.prices or None)
