"""The cache of pages and searches: one SQLite file for all runs and processes. No fault in it is ever fatal."""

import asyncio
import contextlib
import hashlib
import sqlite3
import time
import zlib
from collections import Counter
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Generic, TypeVar

from filelock import FileLock, Timeout

from research_agent.core.sources import Data
from research_agent.core.system.files import private_database
from research_agent.core.version import __version__

T = TypeVar("T")
BUSY_SECONDS = 2
POLL_SECONDS = 0.05
KEPT_WHEN_FULL = 0.8
SCHEMA = """
pragma auto_vacuum = full;
pragma journal_mode = wal;
pragma synchronous = normal;
pragma journal_size_limit = 0;
pragma wal_autocheckpoint = 100;
create table if not exists entry(key text primary key, stored real not null, value blob not null);
create index if not exists by_age on entry(stored);
"""


class Entry(Data):
    stored: float  # when it was fetched, or last confirmed
    lifetime: float  # in seconds, unless the user's limit is shorter


E = TypeVar("E", bound=Entry)


class Cache:
    """With no folder, it holds nothing."""

    def __init__(self, folder: Path | None, hours: float, megabytes: float) -> None:
        self._path = folder and folder / "web" / "cache.sqlite"
        self._max_age, self._max_bytes = hours * 3600, megabytes * 2**20
        self._thread = ThreadPoolExecutor(1)
        self._db: sqlite3.Connection | None = None

    def close(self) -> None:
        self._thread.submit(self._disconnect)
        self._thread.shutdown()

    def is_fresh(self, entry: Entry) -> bool:
        return 0 <= time.time() - entry.stored < min(entry.lifetime, self._max_age)

    async def get(self, kind: type[E], key: str) -> E | None:
        """Also a stale entry, which the server may confirm."""

        def read(db: sqlite3.Connection) -> E | None:
            row = db.execute("select value from entry where key = ?", (_hashed(kind, key),)).fetchone()
            return kind.model_validate_json(zlib.decompress(row[0])) if row else None

        return await self._do(read)

    async def put(self, key: str, entry: Entry) -> None:
        def write(db: sqlite3.Connection) -> None:
            row = (_hashed(type(entry), key), entry.stored, zlib.compress(entry.model_dump_json().encode(), 1))
            with db:
                db.execute("replace into entry values (?, ?, ?)", row)
                self._trim(db)

        await self._do(write)

    async def drop(self, kind: type[Entry], key: str) -> None:
        def delete(db: sqlite3.Connection) -> None:
            with db:
                db.execute("delete from entry where key = ?", (_hashed(kind, key),))

        await self._do(delete)

    async def claim(self, kind: type[Entry], key: str, held: contextlib.ExitStack) -> None:
        """Waits for another process that is fetching this, then keeps others waiting. A lock dies with its process."""
        while self._path:
            name = self._path.parent / "locks" / _hashed(kind, key)
            try:
                held.enter_context(FileLock(name, blocking=False))
            except Timeout:
                await asyncio.sleep(POLL_SECONDS)
                continue
            except (OSError, RuntimeError):  # RuntimeError: another agent on this thread holds it
                return
            held.callback(_remove, name)
            return

    async def _do(self, action: Callable[[sqlite3.Connection], T]) -> T | None:
        if not self._path:
            return None
        return await asyncio.wrap_future(self._thread.submit(self._attempt, self._path, action))

    def _attempt(self, path: Path, action: Callable[[sqlite3.Connection], T]) -> T | None:
        for _ in range(2):
            try:
                if not self._db:
                    self._db = sqlite3.connect(private_database(path), timeout=BUSY_SECONDS)
                    self._db.executescript(SCHEMA)
                return action(self._db)
            except (OSError, ValueError, TypeError, zlib.error):  # no folder, or one damaged entry
                break
            except sqlite3.Error as error:
                self._disconnect()
                damage = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
                if getattr(error, "sqlite_errorcode", 0) & 0xFF not in damage:  # busy, read-only or full
                    break
                for suffix in ("", "-wal", "-shm"):
                    _remove(Path(f"{path}{suffix}"))
        return None

    def _disconnect(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    def _trim(self, db: sqlite3.Connection) -> None:
        """The oldest entries go first."""
        pages = "pragma_page_count, pragma_freelist_count, pragma_page_size"
        used = f"select (page_count - freelist_count) * page_size from {pages}"
        limit = self._max_bytes
        while db.execute(used).fetchone()[0] > limit:
            limit = self._max_bytes * KEPT_WHEN_FULL
            if not db.execute("delete from entry where stored = (select min(stored) from entry)").rowcount:
                break


class Shared(Generic[T]):
    """Callers that want the same thing at the same time get one piece of work."""

    def __init__(self) -> None:
        self._tasks: dict[str, asyncio.Task[T]] = {}
        self._waiting: Counter[str] = Counter()

    async def get(self, key: str, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """The work goes on for as long as anyone waits for it."""
        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(work())
        self._waiting[key] += 1
        try:
            return await asyncio.shield(self._tasks[key])
        finally:
            self._waiting[key] -= 1
            if not self._waiting[key]:
                del self._waiting[key]
                task = self._tasks.pop(key)
                if task.cancel():  # wait, so that its sockets and browser are closed when the run ends
                    await asyncio.gather(task, return_exceptions=True)


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()


def _hashed(kind: type[Entry], key: str) -> str:
    """Another version may read the same page differently."""
    return hashlib.sha256(f"{__version__} {kind.__name__} {key}".encode(errors="replace")).hexdigest()
