"""A hidden file with each version of a row that was ever put in the table, under the stamp that the row carries.

So a cell is compared with what was written in that very row, also after a kill or in an older copy of the table.
"""

import contextlib
import functools
import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from research_agent.core.system.files import sidecar_opener

HISTORY_VERSION = 1
STAMP = re.compile(r"k([0-9a-f]{20})-[0-9a-f]{8}")  # the letter keeps a spreadsheet from taking it for a number
_STAMP_CHARS = 30

Version = dict[str, Any]  # a row's cells, by column


class History:
    def __init__(self, file: IO[bytes], columns: Sequence[str]) -> None:
        """`columns` are those of the rows that will be added."""
        self._file, self._columns = file, list(columns)
        self._heading = json.dumps({"v": HISTORY_VERSION, "columns": self._columns}).encode() + b"\n"
        self._places: dict[str, tuple[int, list[str]]] = {}
        self._new: dict[str, bytes] = {}
        file.seek(offset := 0)
        named: list[str] = []
        for line in file:
            if line.startswith(b'["k') and line.endswith(b"]\n"):
                self._places[line[2 : 2 + _STAMP_CHARS].decode()] = offset, named
            elif line.startswith(b"{"):
                with contextlib.suppress(ValueError):  # torn
                    named = json.loads(line)["columns"]
            offset += len(line)

    def get(self, stamp: str) -> Version | None:
        if stamp not in self._places:
            return None
        offset, columns = self._places[stamp]
        self._file.seek(offset)
        with contextlib.suppress(ValueError):
            return dict(zip(columns, json.loads(self._file.readline())[1:], strict=True))
        return None

    def versions(self, key: str) -> list[Version]:
        """The latest first."""
        return [version for stamp in reversed(self._stamps.get(key, ())) if (version := self.get(stamp))]

    def add(self, key: str, cells: list[Any]) -> str:
        """Gives the row's stamp."""
        text = json.dumps(cells, ensure_ascii=False).encode()
        stamp = f"k{key}-{hashlib.sha256(self._heading + text).hexdigest()[:8]}"
        if stamp not in self._places:
            self._new[stamp] = b'["%s", %s\n' % (stamp.encode(), text[1:])
        return stamp

    def save(self) -> None:
        """Before any table shows the new stamps."""
        if self._new:
            self._file.writelines([b"\n", self._heading, *self._new.values()])
            self._file.flush()
            os.fsync(self._file.fileno())
            self._new = {}

    @functools.cached_property
    def _stamps(self) -> dict[str, list[str]]:
        stamps: dict[str, list[str]] = {}
        for stamp in self._places:
            stamps.setdefault(stamp[1:21], []).append(stamp)
        return stamps


@contextlib.contextmanager
def open_history(table: Path, columns: Sequence[str]) -> Iterator[History]:
    real = Path(os.path.realpath(table))
    with open(real.with_name(f".{real.name}.rows"), "a+b", opener=sidecar_opener) as file:
        yield History(file, columns)
