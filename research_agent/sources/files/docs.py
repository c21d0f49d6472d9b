"""Searches the user's files for passages, through an index that is kept up to date."""

import asyncio
import contextlib
import hashlib
import math
import os
import re
import sqlite3
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from fnmatch import fnmatchcase
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

import Stemmer
from filelock import FileLock

from research_agent.core.errors import SetupError
from research_agent.core.notices import Notice, Notify
from research_agent.core.outcomes import File, Success, lacks_only_rows
from research_agent.core.sources import Outline, Source
from research_agent.core.system.files import private_database, private_folder, real_path
from research_agent.core.text.questions import asking_part
from research_agent.core.text.words import shorten
from research_agent.documents.parsers import CORES, MAX_PROCESSES, Parsers
from research_agent.retrieval.meaning import vectors_of
from research_agent.sources.files.every_match import every_match
from research_agent.sources.files.finding import best_matches, best_sources
from research_agent.sources.files.folder import Folder, LeftOut, file_url, tell_apart
from research_agent.sources.files.index import VERSION, Index, IndexedFile, Match, file_of, span_of
from research_agent.sources.files.vectors import BLOCK

T = TypeVar("T")
MAX_NOTICES, FEW_TABLES = 20, 4
QUICK_SCAN_SECONDS, REST_SECONDS = 0.2, 5  # a folder that is slower to scan for changes rests between scans


class Docs:
    def __init__(self, folders: Sequence[Folder], cache: Path | None, parsers: Parsers, notify: Notify) -> None:
        """With no `cache`, the index is kept in memory."""
        name = hashlib.sha256(b"\0".join(os.fsencode(folder.root) for folder in folders)).hexdigest()[:16]
        # Another stemmer may cut words otherwise, and installing the extra must bring the scans in.
        reader = f"{VERSION}-{Stemmer.version()}{'-ocr' if find_spec('tesserocr') else ''}"
        self._path = cache and cache / "docs" / f"{name}-{reader}.sqlite"
        self._folders, self._parsers, self._notify = folders, parsers, notify
        tell_apart(folders)
        self._index: Index | None = None
        self._lock, self._next_scan = threading.Lock(), 0.0
        self.embedder: Path | None = None  # its weights; without them, only words are searched

    def prepare(self) -> None:
        """Reads the files that are new, which may take minutes. Raises SetupError."""
        alike: dict[tuple[bool, str], list[LeftOut]] = defaultdict(list)
        for each in sorted(self._using(Index.left_out)):
            alike[each.is_part, each.problem].append(each)
        for first, *others in list(alike.values())[:MAX_NOTICES]:
            named = f"{first.label} and {len(others):,} more" if others else first.label
            self._notify(Notice(f"Skipped {'a part of ' if first.is_part else ''}{named}: {first.problem}"))

    def close(self) -> None:
        with self._lock:
            self.embedder = None  # which ends the adding of vectors
            self._drop()

    def listing(self, scans: bool = True) -> tuple[File, ...]:
        return self._using(_listed, scans)

    def few_tables(self, within: Sequence[File]) -> tuple[tuple[str, Outline], ...]:
        """All the tables, if they are few; else those of files that are long tables. So a first call can be a query."""
        files = self._using(lambda index: index.files({each.url for each in within}), scans=False).values()
        groups = files, filter(_is_a_table, files)
        choices = ([(each.url, table) for each in group for table in each.tables] for group in groups)
        return next((tuple(each) for each in choices if len(each) <= FEW_TABLES), ())

    def chosen(self, patterns: Sequence[str]) -> tuple[tuple[File, ...], int]:
        """The files that some paths or patterns name, and how many there are in all. Raises SetupError."""
        every, found, roots = self.listing(), list[File](), [each.root for each in self._folders]
        for pattern in patterns:
            path = real_path(os.path.dirname(pattern.replace("\0", "")), *roots) / os.path.basename(pattern)
            is_a_path = os.path.isabs(pattern) and any(map(path.is_relative_to, roots)) and os.path.lexists(path)
            labels = [each.label(path) for each in self._folders if is_a_path and path.is_relative_to(each.root)]
            url = file_url(path) if labels else None
            own = [each for each in every if each.url == url]
            if labels and not own:  # the user named it, so they hear why it is left out
                left_out = self._using(Index.left_out, scans=False)
                own = [File(path=each.label, problem=each.problem) for each in left_out if each.label in labels]
            if not (own := own or list(matching(every, labels or [pattern]))):
                raise SetupError(f"No file within --docs matches {shorten(pattern, 200)!r}. Try one like 2024/*.pdf.")
            found += own
        return tuple(dict.fromkeys(found)), len(every)

    async def every_match(self, query: str, question: str, files: Sequence[File] = ()) -> Success:
        return await asyncio.to_thread(self._using, lambda index: every_match(index, query, question, files))

    async def search(
        self, query: str, question: str = "", fields: Sequence[str] = (), within: Collection[str] = ()
    ) -> Success:
        """A source and a hit for each file with a matching passage, the best first. `within` has URLs of files."""
        return await asyncio.to_thread(self._search, query, question, fields, within)

    def _search(self, query: str, question: str, fields: Sequence[str], within: Collection[str]) -> Success:
        vector = self._embed([asking_part(query)]) if self.embedder and self.vector_counts()[0] else b""
        scans = not within  # or asking each file would scan them all each time
        return self._using(lambda index: best_sources(index, query, question, fields, vector, within), scans)

    def openings(self, passages: int) -> list[Source]:
        """The first so many passages of every file."""

        def opening(index: Index, file: int) -> Source:
            first = span_of(file)[0]
            found = index.passages(first, first + passages - 1)
            return index.source(file, [Match(id_, sentences, 0) for id_, sentences in found.items()])

        return self._using(lambda index: [opening(index, file) for file in index.files()])

    def vector_counts(self) -> tuple[int, int]:
        """How many passages have a vector, and how many there are."""
        return self._using(lambda index: index.vectors.counts(), scans=False)

    def add_vectors(self, seconds: float = math.inf, query: str = "") -> None:
        """For about so long, beginning with the passages and files that the `query`'s words favour."""
        began, (done, size) = time.monotonic(), self.vector_counts()
        best = self._using(lambda index: best_matches(index, query)) if query and done < size else []
        spans = [(each.id - BLOCK + 1, each.id) for each in best] + [span_of(file_of(each.id)) for each in best]
        while self.add_blocks(2 * min(CORES, MAX_PROCESSES), spans):
            share = min(1, max(self.vector_counts()[0] / (size or 1), (time.monotonic() - began) / seconds))
            self._notify(Notice("Indexing passages by their meaning", share))
            if share == 1:
                break

    def add_blocks(self, most: int, first_in: Sequence[tuple[int, int]] = ()) -> bool:
        """Whether any were missing. Each is stored at once, and no search has to wait while it is made."""
        blocks = self._using(lambda index: index.vectors.awaited(most, first_in), scans=False) if self.embedder else {}
        made = self._parsers.threads.map(self._embed, blocks.values())
        for (id_, texts), data in zip(blocks.items(), made, strict=True):
            if data:
                self._using(lambda index: index.vectors.add(id_, texts, data), scans=False)  # noqa: B023
        return bool(blocks and self.embedder)

    def _embed(self, texts: Sequence[str]) -> bytes:
        """Empty if the embedder fails, which is then given up."""
        vectors = vectors_of(texts, weights, self._parsers, self._notify) if (weights := self.embedder) else b""
        if not vectors:
            self.embedder = None
        return vectors

    def _using(self, work: Callable[[Index], T], scans: bool = True) -> T:
        try:
            if self._path:
                private_folder(self._path.parent)
            with self._lock, FileLock(self._path.with_suffix(".lock")) if self._path else contextlib.nullcontext():
                try:
                    return work(self._current() if scans or not self._index else self._index)
                except sqlite3.DatabaseError:  # damaged, and it holds nothing that the files do not
                    self._drop()
                    if self._path:
                        self._path.unlink(missing_ok=True)
                    return work(self._current())
        except (OSError, sqlite3.Error) as error:
            place = self._path.parent if self._path else "memory"
            raise SetupError(f"Cannot keep the --docs index in {place}: {error}. Add --no-cache.") from None

    def _current(self) -> Index:
        self._index = self._index or Index(
            private_database(self._path) if self._path else ":memory:", self._folders, self._parsers, self._notify
        )
        if (began := time.monotonic()) >= self._next_scan:
            changed = self._index.refresh()
            seconds = time.monotonic() - began
            self._next_scan = 0 if changed or seconds < QUICK_SCAN_SECONDS else began + seconds + REST_SECONDS
        return self._index

    def _drop(self) -> None:
        if self._index:
            self._index.close()
        self._index, self._next_scan = None, 0


def _listed(index: Index) -> tuple[File, ...]:
    """With the documents that could not be read. They might have held the answer."""

    def entry(file: IndexedFile) -> File:
        if not file.size:
            return File(path=file.label, problem="it has no text")
        problem = "" if lacks_only_rows(file.problem) else file.problem
        return File(path=file.label, url=file.url, size=file.size, problem=problem, is_a_table=_is_a_table(file))

    lacking = (each for each in index.left_out() if each.is_a_document and not each.is_part)
    unread = (File(path=each.label, problem=each.problem) for each in lacking)
    return tuple(sorted([*map(entry, index.files().values()), *unread], key=lambda each: each.path))


def _is_a_table(file: IndexedFile) -> bool:
    return 2 * sum(table.rows for table in file.tables if table.is_long) > file.size


def matching(files: Sequence[File], patterns: Sequence[str]) -> tuple[File, ...]:
    """A pattern is a URL, or a path or a folder from anywhere below the top. In it, * matches anything."""

    def exactly(file: File, pattern: str) -> bool:
        return pattern in (file.url, file.path)

    def loosely(file: File, pattern: str) -> bool:
        path, name = f"/{file.path}/".casefold(), re.sub(r"\A(?:\./|\*\*/)*|/\Z", "", pattern).casefold()
        return f"/{name}/" in path or fnmatchcase(path, f"*/{name.replace('**/', '*')}/*")

    found = set[File]()
    for pattern in (each.strip().replace("\\", "/") for each in patterns):
        found.update([each for each in files if exactly(each, pattern)] or (f for f in files if loosely(f, pattern)))
    return tuple(each for each in files if each in found)
