"""Where a named model is, and which key may go there."""

import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from research_agent.config.providers import ANY_SERVER, PROVIDERS, Provider, split_model
from research_agent.config.settings import KEY_VARIABLE, Settings
from research_agent.config.validators import server_url
from research_agent.config.variables import api_key, place_of, variable
from research_agent.core.errors import SetupError


@dataclass(frozen=True)
class Endpoint:
    name: str  # as the server knows the model
    url: str
    provider: Provider = ANY_SERVER
    key: str = field(default="", repr=False)
    key_variable: str = KEY_VARIABLE
    url_setting: str = "--base-url"  # what the user changes to move it

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]


def locate(spec: str, settings: Settings) -> Endpoint:
    """`--base-url` serves bare names and --model's provider. It gets its own key, and never a provider's."""
    prefix, name = split_model(spec, bool(settings.base_url))
    provider = PROVIDERS[prefix] if prefix else ANY_SERVER
    if settings.base_url and prefix in (None, split_model(settings.model, True)[0]):
        return Endpoint(name, _with_path(settings.base_url, provider), provider, api_key(KEY_VARIABLE))
    key_variable = next(filter(variable, provider.key_variables), provider.key_variables[0])
    key, moved = api_key(key_variable), variable(provider.url_variable)
    if not key and not provider.is_self_hosted:
        origin = settings.origins.get("model", "") if spec == settings.model else ""
        chosen = "" if origin in ("", "model", "--model") else f" The model was chosen by {origin}."
        raise SetupError(f"{spec} needs a key. Set {key_variable} in the environment or in .env.{chosen}")
    if not moved and "RESOURCE" in provider.url:
        raise SetupError(f"{spec} needs {provider.url_variable}, such as https://NAME.openai.azure.com.")
    # A .env file may have come with someone else's folder.
    if key and moved and place_of(provider.url_variable) == ".env" != place_of(key_variable):
        raise SetupError(
            f".env sets {provider.url_variable}, which would redirect the {key_variable} of your environment. "
            "Set both in the same place."
        )
    url = _moved_url(moved, provider) if moved else provider.url
    return Endpoint(name, url, provider, key, key_variable, provider.url_variable)


def _moved_url(typed: str, provider: Provider) -> str:
    usual = urlsplit(provider.url)
    if "://" not in typed:  # as OLLAMA_HOST usually is
        has_port = typed.rpartition("]")[2].count(":") or not usual.port or "/" in typed
        typed = f"{usual.scheme}://{'localhost' if typed.startswith(':') else ''}{typed}" + (
            "" if has_port else f":{usual.port}"
        )
    try:
        return _with_path(server_url(typed.replace("//0.0.0.0", "//localhost")), provider)
    except ValueError as error:
        raise SetupError(f"{provider.url_variable} cannot be used: {error}.") from None


def _with_path(url: str, provider: Provider) -> str:
    """People give the bare server, the API's root, or the whole endpoint."""
    if provider is PROVIDERS["azure"]:  # its portal shows a deployment's URL in the dated API
        url = re.sub(r"(?<!/)/openai(/(deployments/|responses|v1\b).*)?$", "/openai/v1", url)
    url = url.removesuffix("/chat/completions").removesuffix("/messages")
    if provider.wire == "anthropic":  # its SDK's base URL stops before /v1
        return url.removesuffix("/v1") + "/v1"
    return url if urlsplit(url).path else url + urlsplit(provider.url).path
