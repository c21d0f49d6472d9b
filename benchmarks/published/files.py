"""Reads published files, and picks from them the rows that a list names."""

import contextlib
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

Row = dict[str, Any]
Output = dict[str, bytes]  # each file to write, by its path in the data folder
T = TypeVar("T")
GUIDE = "benchmarks/README.md says where to get it."


class BadInput(Exception):
    pass


@contextlib.contextmanager
def reading(path: Path) -> Iterator[bytes]:
    """Gives the file's bytes, and blames the file if the block cannot make sense of them."""
    if not path.is_file():
        raise BadInput(f"{path} is missing. {GUIDE}")
    data = path.read_bytes()
    try:
        yield data
    except Exception as error:  # a wrong file can fail in any of several parsers, each with its own errors
        raise BadInput(f"{path} is not in its published format ({type(error).__name__}: {error}). {GUIDE}") from error


def from_lines(data: bytes) -> Iterator[Row]:
    return (json.loads(line) for line in data.splitlines() if line.strip())


def to_lines(rows: Iterable[Row]) -> bytes:
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


def listed(ids: Path, name: str) -> list[str]:
    return (ids / f"{name}.txt").read_text("utf-8").splitlines()


def chosen(rows: Mapping[str, T], keys: list[str], origin: Path) -> list[T]:
    """A missing row is an error, since it would move the line between the tuning half and the held-out half."""
    if missing := [key for key in keys if key not in rows]:
        lack = f"{origin} lacks {len(missing)} of the {len(keys)} listed rows, such as {missing[0]}"
        raise BadInput(f"{lack}. It may be another split or version of the set. {GUIDE}")
    return [rows[key] for key in keys]
