"""The vectors of an index's passages. They come later than the words, a block of neighbouring passages at a time."""

import sqlite3
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from research_agent.documents.passages import STORED

BLOCK, MAX_CHARS = 8, 1500
SCHEMA = """
create table if not exists vector(id integer primary key, size integer, data blob); -- the id of its first passage
create index if not exists awaited on vector(id, size) where data is null;
"""


class Vectors:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._loaded: tuple[object, Any, Any] = None, None, None  # the index's state, then the ids and their vectors

    def expect(self, ids: range) -> None:
        blocks = ((first, min(BLOCK, ids.stop - first)) for first in ids[::BLOCK])
        self._db.executemany("insert into vector values (?, ?, null)", blocks)

    def counts(self) -> tuple[int, int]:
        """How many passages have a vector, and how many there are."""
        [(awaited,)] = self._db.execute("select total(size) from vector where data is null")
        [(size,)] = self._db.execute("select total(passages) from file")
        return int(size - awaited), int(size)

    def awaited(self, most: int, first_in: Iterable[tuple[int, int]] = ()) -> dict[int, list[str]]:
        """Blocks that have no vectors yet, with their texts. Those that begin in the spans `first_in` come first."""
        found: dict[int, list[str]] = {}
        for span in (*first_in, (0, 2**62)):
            wanted = "select id from vector indexed by awaited where data is null and id between ? and ? limit ?"
            for (id_,) in self._db.execute(wanted, (*span, most)).fetchall():
                if len(found) < most:
                    found[id_] = self._texts(id_)
        return found

    def add(self, block: int, texts: Sequence[str], data: bytes) -> None:
        if self._texts(block) == texts:  # or its file has changed in the meantime
            self._db.execute("update vector set data = ? where id = ?", (data, block))
            self._db.commit()

    def _texts(self, block: int) -> list[str]:
        rows = self._db.execute(
            "select title, sentences from passage join file on file.id = passage.id >> 24 "
            "where passage.id between ? and ? order by passage.id",
            (block, block + BLOCK - 1),
        )
        return [
            f"{title} > {part[0].heading} {part[-1].caption}: {' '.join(each.text for each in part)}"[:MAX_CHARS]
            for title, part in ((title, STORED.validate_json(stored)) for title, stored in rows)
        ]

    def nearness(
        self, query: bytes, most: int, spans: Iterable[tuple[int, int]], also: Collection[int]
    ) -> dict[int, float]:
        """Of the `most` nearest passages in each span, and of those in `also` that have a vector."""
        import numpy as np  # a run without vectors never needs it

        state = self._db.total_changes, self._db.execute("pragma data_version").fetchone()
        if self._loaded[0] != state:
            rows = self._db.execute("select id, size, data from vector where data not null order by id").fetchall()
            firsts, sizes = (np.array([row[at] for row in rows], np.int64) for at in (0, 1))
            ids = np.repeat(firsts - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())
            self._loaded = state, ids, np.frombuffer(b"".join(row[2] for row in rows), np.int8).reshape(-1, len(query))
        _, ids, vectors = self._loaded
        sought = np.frombuffer(query, np.int8).astype(np.float32)
        near = np.einsum("ij,j->i", vectors, sought, dtype=np.float32) / (sought @ sought)
        places = [np.flatnonzero(np.isin(ids, list(also), kind="sort"))]
        for start, stop in (np.searchsorted(ids, (first, last + 1)) for first, last in spans):
            if start < stop:
                places.append(start + np.argpartition(-near[start:stop], min(most, stop - start) - 1)[:most])
        kept = np.unique(np.concatenate(places))
        return dict(zip(ids[kept].tolist(), near[kept].tolist(), strict=True))
