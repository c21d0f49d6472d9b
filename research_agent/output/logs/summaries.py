"""What a folder of logs holds, from each one's first and last lines. The event types would be too slow for it."""

import codecs
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field, SkipValidation
from pydantic_core import from_json

from research_agent.core.errors import SetupError
from research_agent.core.sources import Data
from research_agent.output.logs.lock import is_live
from research_agent.output.logs.migration import Migration, needs_every_line

STATUSES = ("answered", "direct", "degraded", "failed", "running", "interrupted")
REPLACED = "replaced"
UNFINISHED_TYPES = frozenset(
    """run_started resumed task_started model_request model_reply shrunk model_lost decision tool_started tool_result
    evidence verdict stopped recalled plan section document looked_further checked""".split()
)
UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, SetupError)  # what a file that is no log raises
HEAD_BYTES, MAX_HEAD_BYTES, TAIL_BYTES = 2048, 2**17, 8192
T = TypeVar("T")
Amount = Annotated[float, Field(ge=0, lt=1e15)]  # no run has any other figure
Internal = Annotated[T, Field(exclude=True)]  # left out of the JSON


class Summary(Data, strict=True):
    run_id: str
    started: str
    status: str
    stop_reason: str | None = None
    question: str
    answer: str = ""
    model: str
    batch: str | None = None
    row: int | None = None
    seconds: Amount
    tokens: Annotated[int, Field(ge=0, lt=10**15)] | None  # this and what follows are known once the run has finished
    cost_usd: Amount | None = None
    calls_reused: Internal[int] = 0
    failures: Internal[list[tuple[str, str, str]]]  # tool, reason, URL
    log: SkipValidation[str]  # a file's name need not be Unicode
    unjudged: bool = False
    partial: bool = False
    sources_read: Internal[int] = 0
    claims_rejected: Internal[int] = 0
    follows: Internal[str | None] = None
    fields: Internal[tuple[str, ...]]
    batch_path: str | None
    batch_size: Internal[int | None]
    row_key: Internal[str]
    is_check: bool = False
    replaced: bool = False  # by a later run of its row; only all the runs together can tell

    @property
    def batch_id(self) -> str | None:
        return self.batch_path or self.batch

    @property
    def standing(self) -> str:
        return REPLACED if self.replaced else self.status

    def public(self) -> dict[str, Any]:
        return self.model_dump()


def summaries(folder: Path, skipped: Callable[[str], None]) -> Iterator[Summary]:
    """In no order. `skipped` is told of each .jsonl file that is no log."""
    for path in log_files(folder):
        try:
            yield summarise(path)
        except OSError as error:
            skipped(f"Skipped {path}: {error.strerror}")
        except UNREADABLE:
            skipped(f"Skipped {path}: it is damaged, is not a run log, or is from a later version")


def log_files(folder: Path) -> list[str]:
    try:
        with os.scandir(os.path.abspath(folder)) as entries:
            return [entry.path for entry in entries if entry.name.endswith(".jsonl") and entry.is_file()]
    except FileNotFoundError:
        return []
    except OSError as error:
        raise SetupError(f"Cannot read the logs in {folder}: {error.strerror}. Check --log-dir.") from None


def summarise(path: str) -> Summary:
    first, last = _ends(path)
    if first["type"] != "run_started" or last["run_id"] != first["run_id"]:
        raise ValueError("not one run's log")
    if needs_every_line(first, path) or (last["type"] != "run_finished" and last["type"] not in UNFINISHED_TYPES):
        first, last = _known_ends(path)
    else:
        first, last = map(Migration().current, (first, last))
    finished = last["type"] == "run_finished"
    result: Any = last["result"] if finished else {"status": "running" if is_live(path) else "interrupted"}
    usage, counts = (result["usage"], last["statistics"]) if finished else ({"seconds": last.get("elapsed", 0)}, {})
    place, failed = first.get("batch_place") or {}, result.get("failures", ())
    derived = {
        "run_id": first["run_id"],
        "started": first["ts"],
        "question": first["question"],
        "tokens": usage["input_tokens"] + usage["output_tokens"] if finished else None,
        "failures": [(call["action_id"], call["reason"], str(call["args"].get("url", ""))) for call in failed],
        "log": path,
        "fields": tuple(spec["name"] for spec in first.get("fields", ())),
        "batch_path": place.get("path"),
        "batch_size": place.get("size"),
        "row_key": place.get("key") or f"{first.get('row')} {first['question']}",
    }
    return Summary.model_validate(first | result | usage | counts | derived)


def _ends(path: str) -> tuple[Any, Any]:
    """The first line, and the last that is whole."""
    with open(path, "rb", buffering=0) as log:
        head = log.read(HEAD_BYTES)
        head += b"" if b"\n" in head else log.read(MAX_HEAD_BYTES)
        first = from_json(head.removeprefix(codecs.BOM_UTF8).lstrip().partition(b"\n")[0])
        size, reach = log.seek(0, os.SEEK_END), TAIL_BYTES
        while True:
            log.seek(max(0, size - reach))
            before, newline, last = (tail := log.read(reach)).rstrip().rpartition(b"\n")
            if newline and not tail.endswith(b"\n"):
                try:
                    return first, from_json(last)
                except ValueError:  # torn
                    _, newline, last = before.rstrip().rpartition(b"\n")
            if newline:
                return first, from_json(last)
            if reach >= size:
                return first, first
            reach *= 8


def _known_ends(path: str) -> tuple[Any, Any]:
    """From the whole log, and past the lines of a type that a later version has added."""
    from research_agent.core.events import EVENT_TYPES
    from research_agent.output.logs.reader import read_events

    known = [event for event in read_events(Path(path)) if event.type in EVENT_TYPES]
    return known[0].model_dump(mode="json"), known[-1].model_dump(mode="json")
