"""The queue's format, and what earlier releases left in it. Their workers may still be running, so rows stay as put.

Version 1 (0.1.0) had no amendments, and other keys for rows. Up to version 2 (0.2.0), every answer was `verified`.
"""

from pathlib import Path
from typing import Any

import psycopg

from research_agent.core.errors import SetupError
from research_agent.output.logs.migration import current_result

QUEUE_VERSION = 3


def set_up_tables(connection: psycopg.Connection[Any]) -> None:
    """An earlier release then refuses to start, since it could not read today's rows. Raises SetupError."""
    if connection.execute("select to_regclass('research_agent.format')").fetchall() == [(None,)]:
        with connection.transaction():
            connection.execute(Path(__file__).with_name("schema.sql").read_bytes())
    if connection.execute("select version from research_agent.format").fetchall()[0][0] > QUEUE_VERSION:
        raise SetupError("A later version has set this queue up. Upgrade research-agent.")
    connection.execute("update research_agent.format set version = %s where version < %s", [QUEUE_VERSION] * 2)


def current_delivery(stored: dict[str, Any]) -> dict[str, Any]:
    return stored | {"result": stored.get("result") and current_result(stored["result"])}
