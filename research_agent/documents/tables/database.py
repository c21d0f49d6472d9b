"""Stores a source's tables in SQLite, once for each version of it. This runs in a parser process."""

import contextlib
import itertools
import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from research_agent.core.outcomes import REST_IS_QUERIED, CallFailed
from research_agent.core.sources import Data, Outline, quoted
from research_agent.core.system.files import private_database, put_in_place
from research_agent.core.text.scales import states_scale
from research_agent.core.text.words import shorten
from research_agent.core.version import __version__
from research_agent.documents.read import digest_of, read_document
from research_agent.documents.tables.columns import NOTHING, Grid, grids
from research_agent.documents.tables.totals import Row, total_rows

KEPT_DAYS = 7  # since its last query
ROWS_AT_ONCE = 2000
Screen = Callable[[str], None]  # raises CallFailed for a text that must not be read


class StoredTable(Data):
    outline: Outline
    scale: str  # its caption, if that gives one
    units: dict[str, str]  # by column
    totals: tuple[str, ...]
    unread: dict[str, int]


class About(Data):
    url: str
    stamp: str
    title: str
    digest: str
    unread: list[str]
    tables: dict[str, StoredTable]


def about(db: sqlite3.Connection) -> About:
    return About.model_validate_json(db.execute("select json from about").fetchone()[0])


def is_stored(path: Path, stamp: str) -> bool:
    with contextlib.suppress(OSError, sqlite3.Error, ValueError, TypeError):
        os.utime(path)
        with opened(path) as db:
            return about(db).stamp == f"{__version__} {stamp}"
    return False


def opened(path: Path) -> contextlib.closing[sqlite3.Connection]:
    return contextlib.closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, cached_statements=0))


def store(path: Path, stamp: str, data: bytes, content_type: str, url: str, screen: Screen | None) -> None:
    document = read_document(data, content_type, url, whole_page=False)
    if not (found := grids(document.blocks)):
        raise CallFailed("empty_content", "it has no table")
    if screen:
        rests = ("; ".join(row) for grid in found if grid.rest for row in grid.rest())
        screen("\n".join([*(block.text for block in document.blocks), *rests]))
    draft = path.with_suffix(f".{os.getpid()}")
    try:
        draft.unlink(missing_ok=True)
        with contextlib.closing(sqlite3.connect(private_database(draft))) as db, db:
            db.execute("pragma journal_mode = off")
            tables = {f"t{number}": _stored(db, number, grid) for number, grid in enumerate(found, 1)}
            unread = [part for part in document.unread if REST_IS_QUERIED not in part]
            stamp, digest = f"{__version__} {stamp}", digest_of(data)
            known = About(url=url, stamp=stamp, title=document.title, digest=digest, unread=unread, tables=tables)
            db.execute("create table about as select ? as json", (known.model_dump_json(),))
        put_in_place(draft, path)
    except (OSError, sqlite3.Error) as error:
        raise CallFailed("tool_error", f"its tables cannot be stored in {path.parent}: {error}") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def tidy(folder: Path, is_gone: Callable[[str], bool]) -> None:
    """Deletes the databases that have long been unused, and those whose source, by its URL, is gone."""
    for path in folder.glob("*"):
        with contextlib.suppress(OSError, sqlite3.Error, ValueError):
            if not (is_spent := path.stat().st_mtime < time.time() - KEPT_DAYS * 86400) and path.suffix == ".sqlite":
                with opened(path) as db:
                    is_spent = is_gone(about(db).url)
            if is_spent:
                path.unlink()


def _stored(db: sqlite3.Connection, number: int, grid: Grid) -> StoredTable:
    outline, unread = grid.outline(number), defaultdict[str, list[int]](list)
    kinds = (f"{quoted(c.name)} {'numeric' if c.type == 'number' else 'text collate nocase'}" for c in outline.columns)
    db.execute(f"create table {outline.name}({', '.join(kinds)})")
    insert = f"insert into {outline.name} values ({', '.join('?' * len(outline.columns))})"

    def inserting() -> Iterator[Row]:
        """Gives each row as the rule for totals takes it. Working by column is much faster."""
        rows, done = grid.rows(), 0
        while some := list(itertools.islice(rows, ROWS_AT_ONCE)):
            stored, read = list[Sequence[object]](), list[Row]()
            for at, (column, cells) in enumerate(zip(grid.columns, zip(*some, strict=True), strict=True)):
                words = [cell or None for cell in cells]
                known = {cell: column.value(cell) for cell in set(cells)} if column.type != "text" else None
                values: Row = list(map(known.get, cells)) if known else words
                stored += [values, words] if at in grid.worded else [values]
                pairs = zip(values, cells, strict=True)
                read.append(
                    [None if not cell.strip(NOTHING) else cell if value is None else value for value, cell in pairs]
                )
                unread[column.name] += (done + n for n, value in enumerate(values) if value is None and read[at][n])
            db.executemany(insert, zip(*stored, strict=True))
            yield from zip(*read, strict=True)
            done += len(some)

    totals = total_rows(inserting(), len(grid.columns), with_notes=True)
    db.executemany(f"delete from {outline.name} where _rowid_ = ?", ((place + 1,) for place in totals))
    return StoredTable(
        outline=outline.model_copy(update={"rows": outline.rows - len(totals)}),
        scale=grid.caption if states_scale(grid.caption) else "",
        units={each.name: each.unit for each in grid.columns if each.unit},
        totals=tuple(shorten(label, 40) for label in totals.values()),
        unread={name: count for name, places in unread.items() if (count := sum(at not in totals for at in places))},
    )
