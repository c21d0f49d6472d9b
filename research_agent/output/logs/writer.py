"""Appends events to a run's log, a whole line at a time, and makes its last one from the state."""

import codecs
import contextlib
import errno
import io
import os
import secrets
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from research_agent.core import events
from research_agent.core.check import CheckResult
from research_agent.core.errors import SetupError
from research_agent.core.events import Event
from research_agent.core.findings import checked_references, checked_statements
from research_agent.core.result import Findings, Result, Usage
from research_agent.core.state import State
from research_agent.core.system.files import private_opener
from research_agent.core.text.words import shorten
from research_agent.output.logs.lock import try_lock
from research_agent.output.logs.reader import is_whole
from research_agent.output.render.check import reply_of

LOCK_TRIES, LOCK_PAUSE_SECONDS = 10, 0.02  # a reader holds the lock for an instant, to see whether it is free


def closing_event(state: State, found: Findings, seconds: float, log: Path) -> events.RunFinished:
    usage = Usage(
        rounds=state.earlier_rounds + sum(task.round for task in state.tasks.values()),
        model_requests=state.model_requests,
        tool_calls=state.calls_run,
        input_tokens=state.input_tokens,
        cached_tokens=state.cached_tokens,
        output_tokens=state.output_tokens,
        cost_usd=state.cost_usd and round(state.cost_usd, 10),
        seconds=round(seconds, 2),
    )
    statistics = events.Statistics(
        sources_read=len({source.origin for source in state.sources.values()}),
        calls_reused=sum(call.how == "reused" for task in state.tasks.values() for call in task.history),
        claims_rejected=state.claims_rejected,
    )
    result = Result(
        **dict(found),
        run_id=state.started.run_id,
        reply="",
        warnings=[*state.warnings, *_effects(state, found)],
        usage=usage,
        log=log_name(log),
    )
    if document := state.document:
        parts: dict[str, object] = {"statements": checked_statements(state), "paragraphs": document.paragraphs}
        parts |= {"document": document.name, "references": checked_references(state)}
        result = CheckResult.model_validate({**dict(result), **parts})
    return events.RunFinished(result=result.model_copy(update={"reply": reply_of(result)}), statistics=statistics)


def _effects(state: State, found: Findings) -> Iterator[str]:
    """The side effects that the reply does not tell of."""
    for hash_, call in state.effects.items():
        name, outcome = f"{call.action_id} {shorten(call.subject, 200)}", state.outcomes.get(hash_)
        if hash_ in state.unfinished_effects or not (outcome and outcome.ok):
            yield f"{name} was started and gave no result, so it may have happened."
        elif all(citation.url != f"tool:{call.action_id}" for citation in found.citations):
            yield f"{name} was carried out."


def log_name(log: Path) -> str:
    return os.fsencode(os.path.abspath(log)).decode(errors="replace")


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
