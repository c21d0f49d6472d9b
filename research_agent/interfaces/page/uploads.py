"""The documents that were brought to the page. They lie in one folder, which is read as one of --docs is."""

import asyncio
import contextlib
import dataclasses
import itertools
import os
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from starlette.exceptions import HTTPException

from research_agent.core.check import CitingDocument
from research_agent.core.errors import SetupError
from research_agent.core.outcomes import CallFailed
from research_agent.core.sources import Data
from research_agent.core.system.files import private_folder, private_opener, replacing
from research_agent.core.text.urls import is_file
from research_agent.core.text.words import one_line, shorten
from research_agent.documents.formats import FORMATS, NOT_READ
from research_agent.documents.read import MAX_BYTES
from research_agent.output.logs.writer import check_writable
from research_agent.sources.files.folder import INDEXED, Folder, file_url, path_of
from research_agent.sources.tables import forget_deleted_files
from research_agent.tools.reading import BrowsePage

MAX_FILES, MAX_NAME_BYTES = 20, 200
_UNSAFE = str.maketrans(dict.fromkeys('/\\:*?"<>|', "_"))


def uploads_folder(log_dir: Path) -> Path:
    """Inside a hidden one, so that a --docs folder which holds the logs does not take them in."""
    return log_dir.absolute() / ".page" / "uploads"


def _file_name(typed: str) -> str:
    """One that any system can store, and that --docs would read. Raises SetupError."""
    name = _storable(typed)
    if (suffix := Path(name).suffix.lower()) not in INDEXED:
        why = NOT_READ.get(suffix, f"its type is not read; the types are {', '.join(FORMATS)}")
        raise SetupError(f"{shorten(typed, 80)} was not taken: {why}.")
    if len(name.encode()) > MAX_NAME_BYTES:
        raise SetupError(f"{shorten(typed, 80)} was not taken: its name is too long; shorten it.")
    return name


class Uploads:
    def __init__(self, log_dir: Path, reader: BrowsePage) -> None:
        self._log_dir, self._reader, self._folder = log_dir, reader, uploads_folder(log_dir)
        self._adding = asyncio.Lock()

    def files(self) -> list[Path]:
        return sorted(path for path in self._folder.glob("*") if path.is_file() and path.suffix.lower() in INDEXED)

    async def listing(self) -> dict[str, Any]:
        files = [{"name": path.name, "bytes": path.stat().st_size} for path in self.files()]
        limits = {"max_files": MAX_FILES, "max_bytes": MAX_BYTES, "suffixes": sorted(INDEXED)}
        return {"files": files, "is_reading": self._adding.locked(), **limits}

    def reader(self) -> BrowsePage:
        """The server's, which may read the uploads too."""
        own = [Folder(self._folder)] if self.files() else []
        return dataclasses.replace(self._reader, folders=[*self._reader.folders, *own])

    async def add(self, name: str, data: bytes, if_taken: str) -> dict[str, Any]:
        """Gives the name that it has here, and the parts of it that cannot be read."""
        name = _file_name(name)
        async with self._adding:
            taken = next((path for path in self.files() if path.name == name), None)
            if taken and await asyncio.to_thread(taken.read_bytes) == data:
                return {"name": name, "unread": []}
            if taken and if_taken == "refuse":
                raise HTTPException(412, f"There is another file called {name} already.")
            if not (replaced := taken if if_taken == "replace" else None) and len(self.files()) >= MAX_FILES:
                raise HTTPException(
                    409, f"The page keeps {MAX_FILES} files. Delete one, or serve a folder with --docs."
                )
            check_writable(self._log_dir)
            try:
                private_folder(self._folder)
                with tempfile.TemporaryDirectory(dir=self._folder.parent) as waiting:
                    await asyncio.to_thread(_write, draft := Path(waiting, name), data)
                    unread = await self._unread(draft)
                    return {"name": draft.replace(replaced or self._unused(name)).name, "unread": unread}
            except OSError as error:
                raise SetupError(f"{name} cannot be stored: {error.strerror}. Check --log-dir.") from None

    async def delete(self, name: str) -> dict[str, Any]:
        if not (path := next((path for path in self.files() if path.name == name), None)):
            raise HTTPException(404, f"There is no file {name[:80]!r}.")
        path.unlink(missing_ok=True)
        forget_deleted_files()
        return {"deleted": True}

    def keep_checked(self, digest: str, data: bytes) -> None:
        """The latest Word documents that were checked, so that a copy with comments can be saved."""
        with contextlib.suppress(OSError):  # without it, the problems are saved as a list
            private_folder(folder := self._folder.with_name("checked"))
            with replacing(folder / digest) as draft:
                draft.write_bytes(data)
            for path in sorted(folder.iterdir(), key=os.path.getmtime)[:-MAX_FILES]:
                path.unlink()

    def checked(self, digest: str) -> bytes:
        kept = self._folder.with_name("checked").glob("*")
        return next((path.read_bytes() for path in kept if path.name == digest), b"")

    def linked(self, document: CitingDocument) -> CitingDocument:
        """A link to a file leads to the upload of that name, unless another of its links ends in that name too."""
        links = {url for each in document.statements for url in each.sources if is_file(url)}
        names = {url: _storable(path_of(url).name) for url in links}
        counts, own = Counter(names.values()), {path.name: file_url(path) for path in self.files()}
        moved = {url: own[name] for url, name in names.items() if name in own and counts[name] == 1}

        def move(each: Data, field: str) -> Data:
            return each.model_copy(update={field: tuple(moved.get(url, url) for url in getattr(each, field))})

        statements = tuple(move(each, "sources") for each in document.statements)
        references = tuple(move(each, "addresses") for each in document.references)
        return document.model_copy(update={"statements": statements, "references": references})

    async def _unread(self, draft: Path) -> tuple[str, ...]:
        """It is tried now, so that a file which no search could use is refused with the reason."""
        try:
            return (
                await dataclasses.replace(self._reader, folders=[Folder(draft.parent)]).read(file_url(draft))
            ).unread
        except CallFailed as failure:
            raise SetupError(f"{draft.name} was not taken: {failure.detail}.") from None

    def _unused(self, name: str) -> Path:
        first = self._folder / name
        others = (first.with_stem(f"{first.stem} ({number})") for number in itertools.count(2))
        return next(path for path in itertools.chain([first], others) if not path.exists())


def _storable(name: str) -> str:
    return one_line(name).translate(_UNSAFE).lstrip(".~$ ")


def _write(path: Path, data: bytes) -> None:
    with open(path, "xb", opener=private_opener) as file:
        file.write(data)
