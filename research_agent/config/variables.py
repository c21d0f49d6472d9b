"""Variables from the environment and from `.env`. A key is never a setting, so it cannot reach a log or a TOML file."""

import io
import os
import re
from pathlib import Path

from research_agent.core.errors import SetupError
from research_agent.core.text import redact, without_secrets


def variables() -> dict[str, str]:
    from dotenv import dotenv_values

    # With interpolation, a .env file could copy any key of the environment into a variable of its choice.
    layers = (dotenv_values(stream=io.StringIO(file_text(Path(".env"))), interpolate=False), os.environ)
    return {name: value for layer in layers for name, value in layer.items() if value}


def variable(name: str) -> str:
    return variables().get(name, "").strip()


def place_of(name: str) -> str:
    return "the environment" if os.environ.get(name) else ".env"


def api_key(name: str) -> str:
    key = variable(name)
    if not re.fullmatch(r"[!-~]*", key):
        raise SetupError(f"{name} holds a space or a character that no key has. Copy the key again.")
    if key.startswith("${"):
        raise SetupError(f"{name} names another variable, which is not expanded. Give the key itself.")
    return key


def file_text(path: Path) -> str:
    if not os.path.isfile(path):
        return ""
    from w3lib.encoding import html_to_unicode

    try:
        return html_to_unicode(None, path.read_bytes())[1]
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None


def is_secret_name(name: str) -> bool:
    return (
        re.search(r"(?i)(api.?|access.?|private.?|_)key$|token$|secret|passw(or)?d|^authorization$", name) is not None
    )


def scrubbed(text: str) -> str:
    """For another program's error, which may repeat a URL's password or a key from the environment."""
    for name, value in variables().items():
        text = redact(text, value) if is_secret_name(name) else text
    return without_secrets(text)
