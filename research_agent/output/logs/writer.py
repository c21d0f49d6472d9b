"""Appends events to a run's log, a whole line at a time."""

import codecs
import contextlib
import errno
import io
import os
import secrets
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from research_agent.core.errors import SetupError
from research_agent.core.events import Event
from research_agent.core.system.files import private_opener
from research_agent.output.logs.lock import try_lock
from research_agent.output.logs.reader import is_whole

LOCK_TRIES, LOCK_PAUSE_SECONDS = 10, 0.02  # a reader holds the lock for an instant, to see whether it is free


def new_run_id() -> str:
    """Sorts by time, and owes nothing to the question, so it is always a valid file name."""
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(4)}"


def check_writable(folder: Path) -> None:
    """Makes the folder if it is missing, and then keeps it out of git, since logs hold private documents."""
    try:
        is_new = not folder.exists()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if is_new:
            with open(folder / ".gitignore", "wb", opener=private_opener) as file:
                file.write(b"*\n")
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise SetupError(
            f"Cannot write logs in {folder}: {error.strerror}. Name another folder with --log-dir."
        ) from None


class Log:
    """The only writer of one log. If a write fails, the file keeps its whole lines and the run goes on without it."""

    def __init__(self, path: Path) -> None:
        self.path, self.problem = Path(os.path.abspath(path)), ""
        self._file: io.FileIO | None = None
        try:
            self._file = file = io.FileIO(path, "a+", opener=private_opener)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise SetupError(
                    f"Cannot write {path}: {error.strerror}. Copy it to where it can be written."
                ) from None
            self._give_up(error)
            return
        for _ in range(LOCK_TRIES):
            if try_lock(file.fileno()):
                return
            time.sleep(LOCK_PAUSE_SECONDS)
        file.close()
        raise still_running(path)

    def close(self) -> None:
        if self._file:
            self._file.close()
        with contextlib.suppress(OSError):
            if self.problem and not self.path.stat().st_size:
                self.path.unlink()

    def append(self, event: Event) -> None:
        self._write(event.model_dump_json().encode() + b"\n")

    def sync(self) -> bool:
        """Whether all that was appended is on the disk."""
        if self._file and not self.problem:
            with contextlib.suppress(OSError):  # not every file system can
                os.fsync(self._file.fileno())
        return not self.problem

    def mend_ending(self) -> None:
        """Ends a last line that lacks only its line break, and drops one that is torn."""
        data = self.path.read_bytes()
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise SetupError(f"{self.path} has been saved as UTF-16. Save it as UTF-8 to resume it.")
        end = data.rfind(b"\n") + 1
        if is_whole(data[end:]):
            self._write(b"\n")
        elif self._file:
            self._file.truncate(end)

    def _write(self, line: bytes) -> None:
        if not self._file or self.problem:
            return
        size = self._file.seek(0, os.SEEK_END)
        try:
            while line:
                line = line[self._file.write(line) :]
        except OSError as error:
            self._give_up(error)
            with contextlib.suppress(OSError):
                self._file.truncate(size)

    def _give_up(self, error: OSError) -> None:
        self.problem = (
            f"The log {self.path} is incomplete: {error.strerror}. The run went on without it. "
            "Free some disk space, or name another folder with --log-dir."
        )


def still_running(path: Path) -> SetupError:
    return SetupError(f"Another process is still writing {path}. Watch it with `runs show --follow`, or stop it first.")
