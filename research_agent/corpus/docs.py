"""Searches the `--docs` folder through an FTS5 index of its passages, refreshed only for files that changed."""

import asyncio
import contextlib
import hashlib
import os
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from filelock import FileLock

from research_agent.core.errors import SetupError
from research_agent.core.notices import Notice, Notify
from research_agent.core.outcomes import CallFailed
from research_agent.core.query import MAX_HITS, Query
from research_agent.core.sources import Hit
from research_agent.core.text import keywords, shorten, terms
from research_agent.corpus.folder import FILE_SECONDS, Folder, file_url
from research_agent.documents.parsers import Parsers
from research_agent.documents.passages import Passages, read_passages

INDEX_VERSION = 2  # in the file's name: raise it when reading or indexing changes
FILES_PER_COMMIT = 200
NAMED_FILE = (1.0, 1.1, 1.8)  # by the words of a file's name that the query spells out
PASSAGE_BITS = 24  # a passage's rowid is its file's id, then its own number
SCHEMA = """
create table if not exists file(
    id integer primary key, path blob unique, url text, stamp text, title text, problem text);
create virtual table if not exists passage using fts5(
    title, heading, words, snippet unindexed, tokenize='porter unicode61');
"""
SEARCH = f"""
select url, file.title, snippet, score from (
    select rowid, snippet, -bm25(passage, 4, 2, 1) as score from passage where passage match ?
    order by score desc limit 1000
) as found join file on file.id = found.rowid >> {PASSAGE_BITS} order by score desc
"""


class Docs:
    name = "docs"

    def __init__(self, folder: Folder, cache: Path | None, parsers: Parsers, notify: Notify) -> None:
        self.folder, self._parsers, self._notify, self._lock = folder, parsers, notify, threading.Lock()
        self._path: Path | None = None
        if cache is None:
            self._open(":memory:")
            return
        path = cache / "docs" / f"{hashlib.sha256(os.fsencode(folder.root)).hexdigest()[:16]}-{INDEX_VERSION}.sqlite"
        self._path = path
        self._open_stored(path)

    def _open_stored(self, path: Path) -> None:
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):
                try:
                    self._open(path)
                except sqlite3.DatabaseError:  # damaged, and it holds nothing that the files do not
                    path.unlink(missing_ok=True)
                    self._open(path)
        except (OSError, sqlite3.Error) as error:
            raise SetupError(f"Cannot keep the --docs index in {path.parent}: {error}. Add --no-cache.") from None

    def close(self) -> None:
        with self._lock:
            self._db.close()

    async def search(self, query: Query) -> list[Hit]:
        return await asyncio.to_thread(self._search, query.text)

    def _open(self, path: Path | str) -> None:
        with contextlib.ExitStack() as on_failure:
            self._db = sqlite3.connect(path, timeout=60, check_same_thread=False)
            on_failure.callback(self._db.close)
            self._db.executescript(SCHEMA)
            self._refresh()
            on_failure.pop_all()

    def _refresh(self) -> None:
        now = dict(self._stamps())
        stored = {path: (id_, stamp) for id_, path, stamp in self._db.execute("select id, path, stamp from file")}
        for path, (id_, stamp) in stored.items():
            if now.get(path) != stamp:
                span = (id_ << PASSAGE_BITS, ((id_ + 1) << PASSAGE_BITS) - 1)
                self._db.execute("delete from passage where rowid between ? and ?", span)
                self._db.execute("delete from file where id = ?", (id_,))
        changed = [path for path, stamp in now.items() if path not in stored or stored[path][1] != stamp]
        for start in range(0, len(changed), FILES_PER_COMMIT):
            part = changed[start : start + FILES_PER_COMMIT]
            for done, (path, read) in enumerate(zip(part, self._parsers.threads.map(self._read, part), strict=True), 1):
                self._add(path, now[path], *read)
                if len(changed) > 50:
                    self._notify(Notice(f"Indexing {len(changed):,} files", (start + done) / len(changed)))
            self._db.commit()  # so that an interrupted first index is not lost
        self._db.commit()
        for path, problem in self._db.execute("select path, problem from file where problem is not null"):
            self._notify(Notice(f"Skipped {os.fsdecode(path)}: {problem}"))

    def _stamps(self) -> Iterator[tuple[bytes, str]]:
        for entry in self.folder.files():
            with contextlib.suppress(FileNotFoundError):
                stat = entry.stat()
                yield os.fsencode(entry.path), f"{stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_size}"

    def _read(self, path: bytes) -> tuple[str, Passages | CallFailed]:
        url = file_url(Path(os.fsdecode(path)))
        try:
            data, kind, real = self.folder.read(url)
            return url, self._parsers.run_blocking(FILE_SECONDS, read_passages, data, kind, url, real.name)
        except CallFailed as failure:
            if failure.reason == "tool_error":  # no fault of this file, so not to be remembered against it
                raise SetupError(f"Cannot index --docs: {failure.detail}. Check the memory that is free.") from None
            return url, failure

    def _add(self, path: bytes, stamp: str, url: str, read: Passages | CallFailed) -> None:
        insert = "insert into file(path, url, stamp, title, problem) values (?, ?, ?, ?, ?)"
        if isinstance(read, CallFailed):
            self._db.execute(insert, (path, url, stamp, "", shorten(read.detail, 200)))
            return
        id_ = self._db.execute(insert, (path, url, stamp, read.title, None)).lastrowid or 0
        self._db.executemany(
            "insert into passage(rowid, title, heading, words, snippet) values (?, ?, ?, ?, ?)",
            (((id_ << PASSAGE_BITS) + n, *row) for n, row in enumerate(read.rows)),
        )

    def _search(self, query: str) -> list[Hit]:
        match = " OR ".join(f'"{word}"' for word in keywords(query) or terms(query)) or '""'
        with self._lock:
            try:
                rows = self._db.execute(SEARCH, (match,)).fetchall()
            except sqlite3.DatabaseError:  # damage that opening did not meet
                if not self._path:
                    raise
                self._db.close()
                self._path.unlink(missing_ok=True)
                self._open_stored(self._path)
                rows = self._db.execute(SEARCH, (match,)).fetchall()
        hits: dict[str, Hit] = {}
        scores: dict[str, list[float]] = defaultdict(list)
        for url, title, snippet, score in rows:
            hits.setdefault(url, Hit(url=url, title=title, snippet=snippet))
            scores[url].append(score)
        asked = f" {' '.join(terms(query))} "

        def relevance(url: str) -> float:
            name = terms(unquote(url).rpartition("/")[2].rpartition(".")[0])
            named = min(len(name), 2) if f" {' '.join(name)} " in asked else 0  # "git merge" asks for git-merge.html
            return sum(score / 4**n for n, score in enumerate(scores[url])) * NAMED_FILE[named]

        ranked = sorted(hits, key=relevance, reverse=True)
        return [hits[url] for url in _other_formats_last(ranked)[:MAX_HITS]]


def _other_formats_last(ranked: list[str]) -> list[str]:
    """A manual often ships each page twice. The copy with more structure takes the better place."""
    versions: dict[str, list[str]] = defaultdict(list)
    for url in ranked:
        versions[url.rpartition(".")[0]].append(url)
    first = [min(same, key=lambda url: not url.endswith((".html", ".md"))) for same in versions.values()]
    return list(dict.fromkeys([*first, *ranked]))
