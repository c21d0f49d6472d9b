"""Variables from the environment and from `.env`. A key is never a setting, so it cannot reach a log or a TOML file."""

import io
import os
import re
from pathlib import Path

from research_agent.config.trust import require, variable_grant
from research_agent.core.errors import SetupError
from research_agent.core.text.words import redact, without_secrets

OUR_NAME = re.compile(r"research[-_]?agent[-_]+", re.IGNORECASE)  # the prefix, however it is mistyped


def folder_variables() -> dict[str, str]:
    """Those of `.env` that the environment leaves unset. None is exported, so no library or child process sees one."""
    if not (text := file_text(Path(".env"))):
        return {}
    from dotenv.parser import parse_stream

    found = {}
    # Nothing is expanded, or a .env file could copy any key of the environment into a variable of its choice.
    for line in parse_stream(io.StringIO(text)):
        if line.error and OUR_NAME.match(line.original.string.strip().removeprefix("export ")):
            name = re.findall(r"[\w-]+", line.original.string.strip().removeprefix("export "))[0]
            raise SetupError(f"The line of {name} in .env cannot be read. Write it as {name}=VALUE.")
        found[line.key] = line.value
    return {name: value for name, value in found.items() if name and value and not os.environ.get(name)}


def variable(name: str) -> str:
    """Raises SetupError for one from `.env` that needs trust and lacks it."""
    if not (value := os.environ.get(name, "")):
        value = folder_variables().get(name, "")
        if value and (grant := variable_grant(name, value)):
            require([grant])
    return value.strip()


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
    from research_agent.core.system.decoding import decode

    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None


def is_secret_name(name: str) -> bool:
    return bool(re.search(r"(?i)(api.?|access.?|private.?|_)key$|token$|secret|passw(or)?d|^authorization$", name))


def scrubbed(text: str) -> str:
    """For another program's error, which may repeat a URL's password or a key from the environment."""
    for name, value in (*folder_variables().items(), *os.environ.items()):  # trusted or not
        text = redact(text, value) if value and is_secret_name(name) else text
    return without_secrets(text)
