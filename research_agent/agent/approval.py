"""Asks the person at the terminal whether a call may run."""

import dataclasses
import json
import sys
from typing import Any

from research_agent.config.settings import Settings


def asking_at_terminal(settings: Settings) -> Settings:
    is_attended = sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()
    return dataclasses.replace(settings, approve=_ask) if is_attended and not settings.approve else settings


def _ask(name: str, args: dict[str, Any]) -> bool:
    """Whatever would be invisible is spelled out, so that what is shown is what would run."""
    written = json.dumps(args, ensure_ascii=False)
    shown = "".join(character if character.isprintable() else json.dumps(character)[1:-1] for character in written)
    print(f"\nThe agent wants to run {name} {shown}\nAllow it? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
