"""Which model takes each role, and who takes over."""

import contextlib
from dataclasses import dataclass

from research_agent.config.settings import Settings, cache_folder, local_weights
from research_agent.core.errors import ModelUnavailable, SetupError
from research_agent.core.events import Role
from research_agent.core.notices import Notice, Notify
from research_agent.core.providers import ANY_SERVER, PROVIDERS, split_model
from research_agent.models.endpoint import Endpoint, locate
from research_agent.models.gateway import Gateway
from research_agent.models.local.embedded import EMBEDDED, Embedded
from research_agent.models.local.encoders import Ranker, Reader
from research_agent.models.local.weights import RANKER, READER, obtain
from research_agent.models.model import Model, Tokens
from research_agent.models.prices import Price, listed_price, own_price
from research_agent.web.proxy import is_this_machine

FREE = own_price("0/0")
MAX_REPLY_TOKENS = 32_000


@dataclass
class ConfiguredModel:
    """A model, with what is known of it. The runs of a batch share what one of them learns."""

    name: str
    client: Model
    price: Price = FREE
    seconds: float | None = None  # for one request
    more_context: str = EMBEDDED.more_context
    reply_tokens: int = 0  # more than a stage asks for, once the model has needed it to think

    @property
    def is_embedded(self) -> bool:
        return local_weights(self.name) is not None


ModelsByRole = dict[Role, list[ConfiguredModel]]  # the first that has not been lost is asked


def models_by_role(settings: Settings) -> dict[Role, list[str]]:
    firsts: dict[Role, str] = {"decide": settings.model, "verify": settings.verifier_model or settings.model}
    firsts |= {"plan": firsts["decide"], "entail": firsts["verify"], "write": firsts["verify"]}
    return {role: list(dict.fromkeys([name, settings.fallback_model or name])) for role, name in firsts.items()}


def model_names(settings: Settings) -> list[str]:
    return list(dict.fromkeys(name for names in models_by_role(settings).values() for name in names))


def check_model(name: str, settings: Settings) -> tuple[Endpoint, Price] | None:
    """Raises SetupError for a server's model that cannot be used. An embedded one has nothing to check."""
    if local_weights(name) is not None:
        return None
    endpoint = locate(name, settings)
    price = price_of(name, settings)
    if settings.cost_limit and price(Tokens(1, 1)) is None:
        raise SetupError(
            f"{settings.cost_limit} cannot hold, since the price of {name} is unknown. "
            f"Give it in dollars per million tokens: --price {name}=INPUT/OUTPUT."
        )
    return endpoint, price


def open_model(name: str, settings: Settings, notify: Notify, stack: contextlib.ExitStack) -> ConfiguredModel:
    """An embedded model may first be downloaded."""
    if not (checked := check_model(name, settings)):
        weights = obtain(local_weights(name) or "", cache_folder(), notify)
        return ConfiguredModel(name, stack.enter_context(contextlib.closing(Embedded(weights, cache_folder(), notify))))
    endpoint, price = checked
    gateway = Gateway(endpoint, must_cap=bool(settings.cost_limit) and price is not FREE)
    # A model on the user's own hardware is slow rather than stuck, and asking again would only start it over.
    is_own = endpoint.provider.is_self_hosted or is_this_machine(endpoint.url)
    seconds = None if is_own and "model_timeout" not in settings.origins else settings.model_timeout
    return ConfiguredModel(name, gateway, price, seconds, endpoint.provider.more_context)


def open_skimmers(settings: Settings, notify: Notify, stack: contextlib.ExitStack) -> ModelsByRole:
    """Only an embedded verifier needs the reader. A run can do without either."""
    models: ModelsByRole = {}
    try:
        models["rank"] = [ConfiguredModel(f"local:{RANKER}", Ranker(stack, obtain(RANKER, cache_folder(), notify)))]
        if local_weights(settings.verifier_model or settings.model) is not None:
            models["read"] = [ConfiguredModel(f"local:{READER}", Reader(stack, obtain(READER, cache_folder(), notify)))]
    except ModelUnavailable as error:
        cause = str(error).partition(". ")[0]
        notify(Notice(f"{cause}. Going on without it, which is slower. --no-skim saves this try."))
    return models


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
