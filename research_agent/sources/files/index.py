"""An FTS5 index of the passages of some folders. Only the files that changed are read again."""

import contextlib
import os
import sqlite3
import time
from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent import futures
from dataclasses import dataclass
from pathlib import Path

from research_agent.core.errors import SetupError
from research_agent.core.notices import Notice, Notify
from research_agent.core.outcomes import CallFailed
from research_agent.core.sources import MAX_WHOLE_LIST, Outline, Sentence, Source
from research_agent.core.system.threads import result_of
from research_agent.core.text.words import indexed, one_line, shorten
from research_agent.documents.formats import PACKED
from research_agent.documents.parsers import Parsers
from research_agent.documents.passages import OUTLINES, STORED, Passages, read_passages
from research_agent.documents.read import listed
from research_agent.sources.files import vectors
from research_agent.sources.files.folder import Folder, LeftOut, file_url, seconds_to_read, stamp_of

VERSION = 13  # in the file's name: raise it when reading or indexing changes
FILES_AT_ONCE, MAX_TRIES = 200, 3
COMMIT_SECONDS, SLOW_SECONDS = 1, 10
PASSAGE_BITS = 24  # a passage's rowid is its file's id, then its own number
LIST_REACH = 8  # in passages
TITLE, HEADING, ASIDE = 2, 3, 0.5  # what a word is worth there
TABLE = 1.3  # its words are few for its length, and it is where figures stand
SCHEMA = """
create table if not exists file(
    id integer primary key, path blob unique, stamp text, url text, label text, title text, date text, size integer,
    opening text, reason text, problem text, tries integer, digest text, passages integer, tables blob);
create table if not exists passage(id integer primary key, aside integer, sentences blob);
create virtual table if not exists words using fts5(title, heading, text, tokenize='ascii');
create virtual table if not exists vocabulary using fts5vocab(words, row);
"""
SEARCH = f"""
with found as (
    select rowid as id, bm25(words, {TITLE}, {HEADING}, 1) as score from words
    where words match ?1 and rowid between ?3 and ?4
    order by score limit 10 * ?2
), best as (
    select id, -score * iif(aside, {ASIDE}, 1) as worth from found join passage using (id)
    order by worth desc, id limit ?2
)
select id, worth * iif(json_array_length(cast(sentences as text), '$[#-1].columns'), {TABLE}, 1)
from best join passage using (id)
"""


@dataclass(frozen=True)
class Match:
    id: int  # in the order of the file
    sentences: tuple[Sentence, ...]
    score: float


@dataclass(frozen=True)
class IndexedFile:
    tables: tuple[Outline, ...]
    label: str
    url: str
    title: str
    opening: str
    date: str | None
    digest: str
    size: int  # in sentences
    problem: str  # why a part of it was not read

    def source(self, matches: Sequence[Match], around: Mapping[int, tuple[Sentence, ...]]) -> Source:
        """Of some of its passages, and those `around` them."""
        parts = {**around, **{match.id: match.sentences for match in matches}}
        sentences = tuple(sentence for id_ in sorted(parts) for sentence in parts[id_])
        return Source(
            origin=self.url,
            path=self.label,
            title=self.title,
            date=self.date,
            sentences=sentences,
            left_out=self.size - len(sentences),
            has_unread=bool(self.problem),
            matches={each.passage: round(match.score, 2) for match in matches for each in match.sentences},
            digest=self.digest,
            tables=self.tables,
        )


class Index:
    def __init__(self, path: Path | str, folders: Sequence[Folder], parsers: Parsers, notify: Notify) -> None:
        self._folders, self._parsers, self._notify = folders, parsers, notify
        self._db = sqlite3.connect(path, timeout=60, check_same_thread=False)
        self._passed_over: list[LeftOut] = []
        self._has_tried_again = False
        # Each is kept with the index's state, until that changes.
        self._vocabulary: tuple[object, list[str]] = None, []
        self._files: tuple[object, dict[int, IndexedFile]] = None, {}
        self.vectors = vectors.Vectors(self._db, self._texts)

    def close(self) -> None:
        self._db.close()

    def search(self, stems: Sequence[str], most: int, file: int | None = None) -> dict[int, float]:
        """The scores of the best passages that have any of these, by id."""
        wanted = " OR ".join(f'"{each}"' for each in stems) or '""'
        return dict(self._db.execute(SEARCH, (wanted, most, *span_of(file))))

    def all_matches(self, expression: str) -> list[int]:
        """The ids of all passages that match an FTS5 expression over `indexed` words, in the order of the files."""
        wanted = "select rowid from words where words match ? order by rowid"
        return [id_ for (id_,) in self._db.execute(wanted, (expression,))]

    def files(self, within: Collection[str] = ()) -> dict[int, IndexedFile]:
        """Those that could be read, in the order of their labels. `within` has their URLs, unless all are wanted."""
        if self._files[0] != (state := vectors.state_of(self._db)):
            about = "select id, tables, label, url, title, opening, date, digest, size, problem from file"
            rows = self._db.execute(f"{about} where reason is null order by label")
            found = {id_: IndexedFile(OUTLINES.validate_json(tables), *rest) for id_, tables, *rest in rows}
            self._files = state, found
        return {id_: each for id_, each in self._files[1].items() if each.url in within} if within else self._files[1]

    def passages(self, first: int, last: int) -> dict[int, tuple[Sentence, ...]]:
        rows = self._db.execute("select id, sentences from passage where id between ? and ? order by id", (first, last))
        return {id_: STORED.validate_json(stored) for id_, stored in rows}

    def vocabulary(self) -> list[str]:
        if self._vocabulary[0] != (state := vectors.state_of(self._db)):
            self._vocabulary = state, [term for (term,) in self._db.execute("select term from vocabulary")]
        return self._vocabulary[1]

    def _texts(self, first: int, last: int) -> list[str]:
        """Of some passages of one file, as the embedder reads them."""
        titled = "select title, sentences from file, passage where file.id = ? and passage.id between ? and ?"
        rows = self._db.execute(f"{titled} order by passage.id", (file_of(first), first, last))
        return [
            f"{title} > {part[0].heading} {part[-1].caption}: {' '.join(each.text for each in part)}"
            for title, part in ((title, STORED.validate_json(stored)) for title, stored in rows)
        ]

    def match(self, id_: int, score: float) -> Match:
        return Match(id_, self.passages(id_, id_)[id_], score)

    def source(self, file: int, matches: Sequence[Match]) -> Source:
        """These passages of a file, after its first one, which says what the file is about."""
        first = "select id, sentences from passage where id between ? and ? and not aside limit 1"
        around = {id_: STORED.validate_json(stored) for id_, stored in self._db.execute(first, span_of(file))}
        for match in matches[:2]:
            around |= self._rest_of_list(match)
        return self.files()[file].source(matches, around)

    def _rest_of_list(self, match: Match) -> dict[int, tuple[Sentence, ...]]:
        """The list that a passage belongs to or introduces. Its other items need not share a word with the query."""
        group = max(each.group for each in match.sentences)
        if not group and not match.sentences[-1].text.endswith((":", "：")):
            return {}
        parts = self.passages(match.id - LIST_REACH, match.id + LIST_REACH)
        group = group or next((each.group for each in parts.get(match.id + 1, ())), 0)
        return {
            id_: part
            for id_, part in parts.items()
            if group and any(each.group == group and each.group_size <= MAX_WHOLE_LIST for each in part)
        }

    def left_out(self, within: Collection[str] = ()) -> list[LeftOut]:
        failed = self._db.execute("select label, reason, problem from file where problem != ''")
        found = self._passed_over + [
            LeftOut(label, problem, is_part=not reason, is_on_purpose=reason == "not_allowed")
            for label, reason, problem in failed
        ]
        labels = {each.label for each in self.files(within).values()} if within else None
        return [each for each in found if labels is None or each.label in labels]

    def refresh(self) -> bool:
        """Whether it had to read any file. One that met a passing fault is tried again, once in each process."""
        self._db.executescript(SCHEMA + vectors.SCHEMA)
        now, tried = {path: (stamp, folder) for path, stamp, folder in self._stamps()}, dict[bytes, int]()
        for id_, path, stamp, tries in self._db.execute("select id, path, stamp, tries from file").fetchall():
            if path in now and now[path][0] == stamp:
                if self._has_tried_again or not 0 < tries < MAX_TRIES:
                    del now[path]
                    continue
                tried[path] = tries
            for table in ("passage", "words", "vector"):
                self._db.execute(f"delete from {table} where rowid between ? and ?", span_of(id_))
            self._db.execute("delete from file where id = ?", (id_,))
        self._has_tried_again = True
        changed, began = list(now), time.monotonic()
        for start in range(0, len(changed), FILES_AT_ONCE):
            part, stored = changed[start : start + FILES_AT_ONCE], time.monotonic()
            reads = deque(self._parsers.threads.submit(self._read, path, now[path][1]) for path in part)
            for done, path in enumerate(part, start + 1):
                read = reads.popleft()  # so that its text does not stay in memory
                if not futures.wait([read], max(0, stored + COMMIT_SECONDS - time.monotonic())).done:
                    self._db.commit()  # so that an interrupted first index is not lost
                    stored = time.monotonic()
                if not futures.wait([read], SLOW_SECONDS).done:
                    self._notify(Notice(f"Still reading {now[path][1].label(Path(os.fsdecode(path)))}"))
                self._add(path, *now[path], result_of(read), tried.get(path, 0))
                if len(changed) > 50 or time.monotonic() > began + SLOW_SECONDS:
                    self._notify(Notice(f"Indexing {len(changed):,} files", done / len(changed)))
            self._db.commit()
        self._db.commit()
        return bool(changed)

    def _stamps(self) -> Iterator[tuple[bytes, str, Folder]]:
        self._passed_over, named = [], {str(folder.root) for folder in self._folders}
        # A file that the user named comes last, to replace its entry as a member of a folder.
        for folder in sorted(self._folders, key=lambda folder: os.path.isfile(folder.root)):
            for path, left_out in folder.entries():
                if left_out:
                    self._passed_over += [] if path in named else [left_out]
                    continue
                with contextlib.suppress(FileNotFoundError):
                    yield os.fsencode(path), stamp_of(path), folder

    def _read(self, path: bytes, folder: Folder) -> Passages | CallFailed:
        url = file_url(Path(os.fsdecode(path)))
        try:
            data, kind, real = folder.read(url)
            read = self._parsers.run_blocking(seconds_to_read(kind), read_passages, data, kind, url)
            if kind in PACKED:
                folder.screen(real, "\n".join(each.text for row in read.rows for each in STORED.validate_json(row[-1])))
        except CallFailed as failure:
            if failure.reason == "tool_error":  # no fault of this file, so not to be remembered against it
                raise SetupError(f"Cannot index --docs: {failure.detail}. Check the memory that is free.") from None
            return failure
        return read

    def _add(self, path: bytes, stamp: str, folder: Folder, read: Passages | CallFailed, tries: int) -> None:
        file = Path(os.fsdecode(path))
        insert, label = f"insert into file values (null{', ?' * 14})", folder.label(file)
        known = path, stamp, file_url(file), label
        if isinstance(read, CallFailed):
            # A damaged file cannot be told from a parser that ran out of memory, or a disk that was away.
            tries = tries + 1 if read.reason in ("timeout", "unreadable") else 0
            failure = read.reason, shorten(read.detail, 200), tries
            self._db.execute(insert, (*known, "", None, 0, "", *failure, "", 0, b"[]"))
            return
        about = read.document.title or one_line(file.name), read.document.date, read.size, read.opening
        problem = None, listed(read.document.unread), tries + 1 if read.document.ran_out_of_time else 0
        contents = read.digest, len(read.rows), OUTLINES.dump_json(read.tables)
        first, _ = span_of(self._db.execute(insert, (*known, *about, *problem, *contents)).lastrowid)
        self.vectors.expect(range(first, first + len(read.rows)))
        title = indexed(f"{read.document.title} {label.removesuffix(file.suffix)}")
        rows = list(enumerate(read.rows, first))
        words = ((id_, title, heading, text) for id_, (heading, text, _, _) in rows)
        self._db.executemany("insert into words(rowid, title, heading, text) values (?, ?, ?, ?)", words)
        self._db.executemany("insert into passage values (?, ?, ?)", ((id_, *row[2:]) for id_, row in rows))


def file_of(passage: int) -> int:
    return passage >> PASSAGE_BITS


def span_of(file: int | None) -> tuple[int, int]:
    """The first and last id that a passage of this file can have; with None, of any file."""
    return (0, 2**62) if file is None else (file << PASSAGE_BITS, ((file + 1) << PASSAGE_BITS) - 1)
