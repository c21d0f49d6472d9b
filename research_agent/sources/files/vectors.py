"""The vectors of an index's passages. They come later than the words, a block of neighbouring passages at a time."""

import sqlite3
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

BLOCK = 8
SCHEMA = """
create table if not exists vector(id integer primary key, size integer, data blob); -- the id of its first passage
create index if not exists awaited on vector(id, size) where data is null;
"""


def state_of(db: sqlite3.Connection) -> object:
    """Changes whenever this process or another writes to it."""
    return db.total_changes, db.execute("pragma data_version").fetchone()


class Vectors:
    def __init__(self, db: sqlite3.Connection, texts: Callable[[int, int], list[str]]) -> None:
        """`texts` gives those of the passages from one id to another."""
        self._db, self._texts = db, texts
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
                    found[id_] = self._texts(id_, id_ + BLOCK - 1)
        return found

    def add(self, block: int, texts: Sequence[str], data: bytes) -> None:
        if self._texts(block, block + BLOCK - 1) == texts:  # or its file has changed in the meantime
            self._db.execute("update vector set data = ? where id = ?", (data, block))
            self._db.commit()

    def nearness(
        self, query: bytes, most: int, spans: Iterable[tuple[int, int]], also: Collection[int]
    ) -> dict[int, float]:
        """Of the `most` nearest passages in each span, and of those in `also` that have a vector."""
        import numpy as np  # a run without vectors never needs it

        if self._loaded[0] != (state := state_of(self._db)):
            rows = self._db.execute("select id, size, data from vector where data not null order by id").fetchall()
            firsts, sizes = (np.array([row[at] for row in rows], np.int64) for at in (0, 1))
            ids = np.repeat(firsts - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())
            self._loaded = state, ids, np.frombuffer(b"".join(row[2] for row in rows), np.int8).reshape(-1, len(query))
        _, ids, vectors = self._loaded
        sought = np.frombuffer(query, np.int8).astype(np.float32)
        near = np.einsum("ij,j->i", vectors, sought, dtype=np.float32) / (sought @ sought)
        places = [np.arange(*np.searchsorted(ids, (id_, id_ + 1))) for id_ in also] or [np.arange(0)]
        for start, stop in (np.searchsorted(ids, (first, last + 1)) for first, last in spans):
            if start < stop:
                places.append(start + np.argpartition(-near[start:stop], min(most, stop - start) - 1)[:most])
        kept = np.unique(np.concatenate(places))
        return dict(zip(ids[kept].tolist(), near[kept].tolist(), strict=True))
