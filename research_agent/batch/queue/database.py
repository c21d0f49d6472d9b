"""The queue's database: our few tables beside those of DBOS, over a connection that outlasts a restart."""

import asyncio
import logging
import re
import threading
import time
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import psycopg
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer

from research_agent.batch.migration import QUEUE_VERSION
from research_agent.core.errors import SetupError
from research_agent.core.notices import Notice, Notify
from research_agent.core.system.threads import in_own_thread
from research_agent.core.text.words import one_line, without_secrets

QUEUE, WORKFLOW = "research-rows", "research_row"
DEAD_SECONDS = 10  # with no heartbeat
IS_ALIVE = f"beat > now() - interval '{DEAD_SECONDS} s'"
MAX_DEATHS = 3  # of workers on one row, which is then parked
RETRY_SECONDS = 1
SET_UP_LOCK = 7_304_551  # any number that no other program locks
_OPTIONS: dict[str, Any] = {"connect_timeout": 10, "keepalives_idle": 10, "keepalives_interval": 5, "autocommit": True}


class Database:
    def __init__(self, url: str, notify: Notify) -> None:
        """Raises SetupError."""
        self.url, self._notify, self._lock = url, notify, threading.Lock()
        self.connected_at = time.monotonic()
        try:
            self._connection = psycopg.connect(url, **_OPTIONS)
        except psycopg.Error as error:
            raise self._unusable(error) from None

    def close(self) -> None:
        self._connection.close()

    def set_up(self) -> DBOSClient:
        """Makes the tables if they are not there. Raises SetupError."""
        logging.getLogger("dbos").disabled = True  # it prints a traceback for each second of an outage
        run = self._connection.execute
        try:
            # Polled, since a waiting statement would block the indexes that DBOS builds concurrently.
            while run("select pg_try_advisory_lock(%s)", [SET_UP_LOCK]).fetchall() == [(False,)]:
                time.sleep(0.1)
            _set_up_tables(self._connection)
            DBOS.migrate(self.url)
            run("select pg_advisory_unlock(%s)", [SET_UP_LOCK])
            return DBOSClient(system_database_url=self.url, serializer=DBOSPortableJSONSerializer())
        except SetupError:
            raise
        except Exception as error:  # psycopg's, or those of what DBOS is built on
            raise self._unusable(error) from None

    def execute(self, statement: str, *values: Any) -> list[tuple[Any, ...]]:
        """Waits for as long as the server is away."""
        with self._lock:
            is_told = False
            while True:
                try:
                    if self._connection.broken:
                        self._connection, self.connected_at = psycopg.connect(self.url, **_OPTIONS), time.monotonic()
                    cursor = self._connection.execute(statement.encode(), values or None)
                    return cursor.fetchall() if cursor.description else []
                except psycopg.OperationalError as error:
                    if self._connection.closed and not self._connection.broken:
                        raise asyncio.CancelledError from None  # by us
                    if not is_told:
                        self._notify(Notice(f"The queue's database is away ({self._words(error)}). Waiting for it."))
                    is_told = True
                    time.sleep(RETRY_SECONDS)

    async def run(self, statement: str, *values: Any) -> list[tuple[Any, ...]]:
        return await in_own_thread(lambda: self.execute(statement, *values))

    def _unusable(self, error: Exception) -> SetupError:
        return SetupError(
            f"Cannot use the queue at {without_secrets(self.url)} ({self._words(error)}). "
            "Check --queue, that the server is running, and that the user may create tables in that database."
        )

    def _words(self, error: Exception) -> str:
        text = without_secrets(one_line(str(error).partition("\n")[0].rpartition("failed: ")[2]))
        for password in re.findall(r"//[^:/@]*:([^@]+)@|password=([^&]+)", self.url):
            for spelling in {"".join(password), unquote("".join(password))}:
                text = re.sub(rf"(?<!\w){re.escape(spelling)}(?!\w)", "…", text)
        return text[:200]


def _set_up_tables(connection: psycopg.Connection[Any]) -> None:
    """An earlier release then refuses to start, since it could not read today's rows. Raises SetupError."""
    if connection.execute("select to_regclass('research_agent.format')").fetchall() == [(None,)]:
        with connection.transaction():
            connection.execute(Path(__file__).with_name("schema.sql").read_bytes())
    if connection.execute("select version from research_agent.format").fetchall()[0][0] > QUEUE_VERSION:
        raise SetupError("A later version has set this queue up. Upgrade research-agent.")
    connection.execute("update research_agent.format set version = %s where version < %s", [QUEUE_VERSION] * 2)
