"""The parser that every command shares, with a flag for each setting."""

import argparse
from collections.abc import Collection
from typing import NoReturn

from research_agent.config.settings import APP, FIELDS, PREFIX, Settings, flag, is_list
from research_agent.core.errors import SetupError
from research_agent.core.version import __version__

EXIT_STATUS = {"answered": 0, "direct": 0, "degraded": 3, "failed": 1}
EPILOG = f"""\
Each setting is also a variable (--max-rounds is {PREFIX}MAX_ROUNDS, in the
environment or .env) and a key in {APP}.toml (max_rounds).
Exit status: 0 answered, 3 incomplete, 1 failed, 2 wrong usage, 130 interrupted."""


class Parser(argparse.ArgumentParser):
    def __init__(self, usage: str, description: str, keys: Collection[str] | None = None) -> None:
        """`keys` are the settings that it takes as flags; unset, all of them."""
        super().__init__(APP, usage, description, allow_abbrev=False)
        self.epilog = EPILOG if keys is None else None
        self.formatter_class = argparse.RawDescriptionHelpFormatter
        self.add_argument("--version", action="version", version=f"{APP} {__version__}")
        group = self.add_argument_group("settings")
        for key in FIELDS if keys is None else keys:
            field = FIELDS[key]
            metavar, text = field.metadata["title"], field.metadata["description"]
            text += f" (default: {field.default})" if field.default else ""
            if field.type == bool | None:
                group.add_argument(flag(key), action=argparse.BooleanOptionalAction, help=text)
            elif field.type is bool:
                group.add_argument(flag(key), action="store_true", default=None, help=text)
            elif is_list(field):
                group.add_argument(flag(key), dest=key, action="append", metavar=metavar, help=f"{text} (repeatable)")
            else:
                group.add_argument(flag(key), metavar=metavar, help=text)

    def error(self, message: str) -> NoReturn:
        raise SetupError(f"{message}. See `{APP} --help`.")


def settings_from(options: argparse.Namespace) -> Settings:
    from research_agent.config.loading import load

    given = {key: getattr(options, key, None) for key in FIELDS}
    return load(given, as_flags=True, judge=getattr(options, "judge", None))
