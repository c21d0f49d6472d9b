"""The user's consent to what a folder's own files ask for: its record, and the question at a terminal."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from research_agent.config.providers import PROVIDERS
from research_agent.config.settings import APP, PREFIX
from research_agent.core.errors import SetupError
from research_agent.core.system.files import private_folder, replacing, user_folder
from research_agent.core.system.windows import is_terminal
from research_agent.core.text.words import spelled_out, without_passwords

TRUST_VARIABLE = f"{PREFIX}TRUST"
TOKEN_VARIABLE = f"{PREFIX}TOKEN"
URL_VARIABLES = frozenset(provider.url_variable for provider in PROVIDERS.values())


@dataclass(frozen=True)
class Grant:
    """One thing that a folder asks for."""

    where: str  # such as "base_url in research-agent.toml"
    effect: str
    content: str = field(repr=False)  # all that must stay the same for a yes to hold

    @property
    def digest(self) -> str:
        return hashlib.sha256(ascii(self.content).encode()).hexdigest()

    def __str__(self) -> str:
        return spelled_out(f"{self.where} {without_passwords(self.effect)}")


def variable_grant(name: str, value: str) -> Grant | None:
    """None for a key, which goes only to a server that something else names."""
    if name == TOKEN_VARIABLE:
        effect = "lets whoever knows it use serve"
    elif name in URL_VARIABLES:
        effect = f"sends your questions, what is read and that provider's key to {value}"
    elif re.search(r"(?i)(key|token|secret|passw(or)?d)$", name):
        return None
    else:
        effect = "goes into any MCP server's entry that names it"
    return Grant(f"{name} in .env", effect, value)


def is_attended() -> bool:
    """Whether somebody can be asked at a terminal."""
    return is_terminal(sys.stdin) and is_terminal(sys.stderr)


def says_yes(question: str) -> bool:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def require(grants: Sequence[Grant]) -> None:
    """Asks at a terminal about any that the user has not agreed to. Raises SetupError without a yes."""
    if not grants or os.environ.get(TRUST_VARIABLE, "").strip().lower() in ("1", "true", "yes"):
        return
    agreed = _recorded()
    if not (new := [grant for grant in grants if agreed.get(grant.where) != grant.digest]):
        return
    cause = "This folder's settings have changed" if agreed else "This folder's settings are not trusted yet"
    if not is_attended():
        raise SetupError(
            f"{cause}: {'; '.join(map(str, new))}. If you agree, run `{APP} trust` in {spelled_out(os.getcwd())}. "
            f"A CI job can set {TRUST_VARIABLE}=1 in its environment."
        )
    print(f"{cause}:", *new, sep="\n  ", file=sys.stderr)
    if not says_yes(f"Trust them in {spelled_out(os.getcwd())}?"):
        raise SetupError(f"Nothing was run. Remove those settings, work in another folder, or run `{APP} trust`.")
    _write(agreed | {grant.where: grant.digest for grant in new})


def record(grants: Sequence[Grant]) -> None:
    """In place of all that was agreed to in this folder."""
    _write({grant.where: grant.digest for grant in grants})


def _record_path() -> Path:
    name = hashlib.sha256(os.fsencode(os.path.realpath("."))).hexdigest()
    return user_folder("data", APP) / "trusted" / f"{name}.json"


def _recorded() -> dict[str, str]:
    try:
        return dict(json.loads(_record_path().read_bytes())["agreed"])
    except (OSError, ValueError, LookupError, TypeError):  # a damaged record agrees to nothing
        return {}


def _write(agreed: dict[str, str]) -> None:
    path = _record_path()
    try:
        if not agreed:
            path.unlink(missing_ok=True)
            return
        private_folder(path.parent)
        with replacing(path) as draft:
            draft.write_text(json.dumps({"folder": os.path.realpath("."), "agreed": agreed}, indent=2), "ascii")
    except OSError as error:
        raise SetupError(
            f"Cannot record the trust in {path.parent}: {error.strerror}. "
            f"Set XDG_DATA_HOME to another folder, or {TRUST_VARIABLE}=1 for one command."
        ) from None
