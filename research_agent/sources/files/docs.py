"""Searches the user's files for passages, through an index that is kept up to date."""

import asyncio
import contextlib
import hashlib
import os
import re
import sqlite3
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from research_agent.core.errors import SetupError
from research_agent.core.notices import Notice, Notify
from research_agent.core.outcomes import Success
from research_agent.core.sources import Hit
from research_agent.core.system.files import private_database, private_folder
from research_agent.core.text.questions import BESIDE_THE_QUESTION, asking_part, sought_words, years_apart
from research_agent.core.text.words import identifiers, shorten, terms
from research_agent.documents.parsers import Parsers
from research_agent.sources.files.file_names import Named, Names, named_by
from research_agent.sources.files.folder import Folder, in_words
from research_agent.sources.files.index import VERSION, Index, Match, Scored

MAX_PASSAGES, MAX_SENTENCES, MAX_WORDS = 60, 600, 80
UNNAMED = 0.3  # the query names other files
TABLE = 1.3  # its words are few for its length, and it is where figures stand
T = TypeVar("T")
MAX_NOTICES = 20
QUICK_SCAN_SECONDS, REST_SECONDS = 0.2, 5  # a folder that is slower to scan for changes rests between scans


def best_matches(index: Index, query: str, question: str = "", fields: Sequence[str] = ()) -> list[Match]:
    """The best first, with a score of 1. The labels of the `fields` that are to be filled are sought as well."""
    named, found = _named(query, question, index.names()), dict[int, Scored]()
    texts = {label if named.fits else f"{asking_part(query)} {label}": 1.0 for label in fields}
    for text, weight in (texts | {query: BESIDE_THE_QUESTION, asking_part(query): 1.0}).items():
        scored = list(_scored(index, text, named))
        top = max((hit.score for hit in scored), default=0) or 1
        for hit in (replace(hit, score=weight * hit.score / top) for hit in scored):
            found[hit.id] = max(hit, found.get(hit.id, hit), key=lambda each: each.score)
    for file in (file for file, fit in named.fits.items() if fit == 1):
        if all(hit.file != file for hit in found.values()):  # as for "Tell me about Mill Yard"
            found |= {hit.id: replace(hit, score=1) for hit in index.search(named.words, MAX_PASSAGES, file)}
    kept, room = [], MAX_SENTENCES
    for best in sorted(found.values(), key=lambda hit: (-hit.score, hit.id))[:MAX_PASSAGES]:
        match = index.match(best.id, best.score)
        if (room := room - len(match.sentences)) >= 0:
            kept.append(match)
    return kept


def _named(query: str, question: str, files: Mapping[int, Names]) -> Named:
    """A query that gives no name, or no year, is about that of its question."""
    named = named_by(query, files)
    if question and not any(map(str.isalpha, named.words)):
        return named_by(f"{query} {asking_part(question)}", files)
    if question and not re.search(r"\d{4}", years_apart(query)):
        return named_by(" ".join([query, *re.findall(r"\b(?:\d{4}|Q\d)\b", years_apart(question))]), files)
    return named


def _scored(index: Index, text: str, named: Named) -> Iterator[Scored]:
    words = [*identifiers(text), *(sought_words(text) or terms(text))]
    words = ([word for word in words if word not in named.words] or words)[:MAX_WORDS]
    for file in (*named.fits, None):
        for hit in index.search(words, MAX_PASSAGES, file):
            fit = named.fits.get(hit.file, UNNAMED) if named.fits else 1
            yield replace(hit, score=hit.score * fit * (TABLE if hit.is_table else 1))


class Docs:
    def __init__(self, folders: Sequence[Folder], cache: Path | None, parsers: Parsers, notify: Notify) -> None:
        """With no `cache`, the index is kept in memory."""
        name = hashlib.sha256(b"\0".join(os.fsencode(folder.root) for folder in folders)).hexdigest()[:16]
        reader = f"{VERSION}{'-ocr' if find_spec('tesserocr') else ''}"  # installing the extra must bring the scans in
        self._path = cache and cache / "docs" / f"{name}-{reader}.sqlite"
        self._folders, self._parsers, self._notify = folders, parsers, notify
        self._index: Index | None = None
        self._lock, self._next_scan = threading.Lock(), 0.0

    def prepare(self) -> None:
        """Reads the files that are new, which may take minutes. Raises SetupError."""
        for each in sorted(self._using(Index.left_out))[:MAX_NOTICES]:
            self._notify(Notice(f"Skipped {'a part of ' if each.is_part else ''}{each.label}: {each.problem}"))

    def close(self) -> None:
        with self._lock:
            self._drop()

    async def search(self, query: str, question: str = "", fields: Sequence[str] = ()) -> Success:
        """A source and a hit for each file with a matching passage, the best first."""
        return await asyncio.to_thread(
            self._using, lambda index: _search(index, best_matches(index, query, question, fields))
        )

    def _using(self, work: Callable[[Index], T]) -> T:
        try:
            if self._path:
                private_folder(self._path.parent)
            with self._lock, FileLock(self._path.with_suffix(".lock")) if self._path else contextlib.nullcontext():
                try:
                    return work(self._current())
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


def _search(index: Index, matches: Sequence[Match]) -> Success:
    by_file: dict[int, list[Match]] = defaultdict(list)
    for match in matches:
        by_file[match.file].append(match)
    sources = [index.source(file, own) for file, own in by_file.items()]
    hits = (
        Hit(url=source.origin, title=source.title, snippet=shorten(" ".join(each.text for each in best.sentences), 200))
        for source, (best, *_) in zip(sources, by_file.values(), strict=True)
    )
    left_out = index.left_out()
    barred = in_words([each for each in left_out if each.is_on_purpose])
    unread = in_words([each for each in left_out if not each.is_on_purpose])
    return Success(sources=tuple(sources), hits=tuple(hits), warnings=barred, unread=unread)
