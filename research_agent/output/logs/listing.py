"""A folder of logs: what each holds by its first and last lines, which of them pass a filter, and figures over many.

The event types would take longer to load than a listing takes, so nothing here uses them.
"""

import codecs
import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, time
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field, SkipValidation
from pydantic_core import from_json

from research_agent.core.errors import SetupError
from research_agent.core.sources import Data
from research_agent.core.text.periods import past_date
from research_agent.core.text.words import one_line
from research_agent.output.logs.lock import is_live
from research_agent.output.logs.migration import Migration, needs_every_line

STATUSES = ("answered", "direct", "degraded", "failed", "running", "interrupted")
REPLACED = "replaced"
UNFINISHED_TYPES = frozenset(
    """run_started resumed task_started model_request model_reply shrunk model_lost decision tool_started tool_result
    evidence verdict stopped recalled plan section document looked_further checked reference""".split()
)
UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, SetupError)  # what a file that is no log raises
HEAD_BYTES, MAX_HEAD_BYTES, TAIL_BYTES = 2048, 2**17, 8192
T = TypeVar("T")
Amount = Annotated[float, Field(ge=0, lt=1e15)]  # no run has any other figure
Internal = Annotated[T, Field(exclude=True)]  # left out of the JSON
MIN_ID_CHARS = 8
CUT_OFF = ("failed", "running", "interrupted")
_TIME = re.compile(r"\d{4}-\d\d-\d\dT")
PERCENTILES = (50, 90, 99)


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
    first_log: Internal[str] = ""  # where it lay when the run finished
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


def find_log(name: str, folder: Path) -> Path:
    """The log that a person means: by its path, its run's id, a unique prefix of that, or `last`."""
    if name != "last" and os.path.isfile(path := os.path.expanduser(name)):
        return Path(path)
    if not name or os.sep in name or name.endswith(".jsonl"):
        if os.path.isfile(folder / name):
            return folder / name
        raise SetupError(f"There is no log file {name!r}. Check the path, or give a run's id or `last`.")
    if name == "last":
        if latest := max(summaries(folder, lambda _: None), key=lambda run: run.started, default=None):
            return Path(latest.log)
        raise SetupError(f"There are no runs in {folder}. Ask a question first, or check --log-dir.")
    found = [path for path in log_files(folder) if os.path.basename(path).startswith(name)]
    found = found or [run.log for run in summaries(folder, lambda _: None) if run.run_id.startswith(name)]  # renamed
    exact = [path for path in found if Path(path).stem == name]
    if len(exact or found) == 1:
        return Path((exact or found)[0])
    if not found:
        raise SetupError(
            f"No run in {folder} has an id that starts with {name!r}. See `runs list`, or check --log-dir."
        )
    examples = ", ".join(Path(path).stem for path in sorted(found)[-3:])
    raise SetupError(f"{len(found)} runs start with {name!r}, such as {examples}. Give more of the id.")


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
        "first_log": result.get("log", ""),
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


def filtered(
    runs: Iterable[Summary],
    status: Iterable[str] = (),
    since: str | None = None,
    until: str | None = None,
    batch: str | None = None,
    text: str | None = None,
) -> list[Summary]:
    """The newest first, with `replaced` set. Raises SetupError for a filter that cannot be read."""
    tests: list[Callable[[Summary], bool]] = []
    if statuses := {name.strip().lower() for given in status for name in given.split(",")}:
        if unknown := statuses.difference((*STATUSES, REPLACED)):
            raise SetupError(f"--status cannot be {min(unknown)!r}: choose from {', '.join(STATUSES)}, {REPLACED}.")
        tests.append(lambda run: run.standing in statuses)
    if since:
        start = _moment(since, "--since", False)
        tests.append(lambda run: run.started >= start)
    if until:
        end = _moment(until, "--until", True)
        tests.append(lambda run: run.started <= end)
    if text:
        words = one_line(text).casefold()
        tests.append(lambda run: words in one_line(f"{run.question} {run.answer}").casefold() or _has_id(run, words))
    ordered = newest_first(runs)
    return [run for run in (_of_batch(ordered, batch) if batch else ordered) if all(test(run) for test in tests)]


def newest_first(runs: Iterable[Summary]) -> list[Summary]:
    """With `replaced` set."""
    ordered = sorted(runs, key=lambda run: run.started, reverse=True)
    attempts: dict[tuple[str, str], list[Summary]] = {}
    for at, run in enumerate(ordered):
        if run.batch_id:
            later = attempts.setdefault((run.batch_id, run.row_key), [])
            if any(_replaces(each, run) for each in later):
                ordered[at] = run.model_copy(update={"replaced": True})
            later.append(run)
    return ordered


def _replaces(later: Summary, earlier: Summary) -> bool:
    """A batch keeps a result over a run that was cut off, and a run for one more field leaves the others standing."""
    if earlier.status == "running" or (later.status in CUT_OFF and earlier.status not in CUT_OFF):
        return False
    if not later.follows:
        return True
    keeps_its_answer = earlier.answer and later.fields and not earlier.fields
    return set(later.fields).issuperset(earlier.fields) and not keeps_its_answer


def _has_id(run: Summary, words: str) -> bool:
    """Not by a short part of it, or a search for a year would find every run of that year."""
    return len(words) >= MIN_ID_CHARS and words in run.run_id.casefold()


def _of_batch(runs: list[Summary], typed: str) -> list[Summary]:
    """By the closest match that any has: the file's path, the end of that, its name, or a part of its name."""
    typed = one_line(typed)
    name, path = Path(typed).name, os.path.join(os.path.realpath(Path(typed).parent), Path(typed).name)
    has_folder = name != typed
    matches: list[Callable[[Summary], bool]] = [
        lambda run: has_folder and run.batch_path == path,
        lambda run: has_folder and (run.batch_path or "").endswith(os.sep + os.path.normpath(typed)),
        lambda run: name in (run.batch, str(run.batch).rpartition(".")[0]) and not (has_folder and run.batch_path),
        lambda run: typed.casefold() in str(run.batch).casefold(),
    ]
    rows = [run for run in runs if run.batch]
    return next(filter(None, (list(filter(match, rows)) for match in matches)), [])


def _moment(typed: str, flag: str, last: bool) -> str:
    """As a log's times are written. A day is the user's own, from its first moment to its `last`."""
    try:
        if _TIME.match(typed):
            moment = datetime.fromisoformat(typed)
        else:
            moment = datetime.combine(past_date(typed, last), time.max if last else time.min)
        return moment.astimezone(UTC).isoformat(timespec="milliseconds")
    except (ValueError, OverflowError) as error:
        raise SetupError(f"{flag} cannot be {typed!r}: {error}.") from None


def statistics(runs: Sequence[Summary]) -> dict[str, Any]:
    """Time, tokens and cost are those of the finished runs; cost, of those whose price was known.

    An attempt that was replaced counts in those, since it was paid for, and in nothing else.
    """
    finished = [run for run in runs if run.tokens is not None]
    standing = [run for run in runs if not run.replaced]
    failures = [failure for run in standing for failure in run.failures]
    return {
        "runs": len(standing),
        "replaced": len(runs) - len(standing),
        "outcomes": _counts(run.status for run in standing),
        "stop_reasons": _counts(run.stop_reason for run in standing if run.stop_reason),
        "failures_by_tool": _grouped((tool, reason) for tool, reason, _ in failures),
        "failures_by_domain": _grouped((domain, reason) for _, reason, url in failures if (domain := _domain(url))),
        "repeats_saved": sum(run.calls_reused for run in runs),
        "seconds": spread([run.seconds for run in finished]),
        "tokens": spread([run.tokens or 0 for run in finished]),
        "cost_usd": spread([run.cost_usd for run in finished if run.cost_usd is not None]),
    }


def _counts(values: Iterable[str]) -> dict[str, int]:
    return dict(sorted(Counter(values).items(), key=lambda pair: (-pair[1], pair[0])))


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, dict[str, int]]:
    reasons: dict[str, list[str]] = defaultdict(list)
    for name, reason in pairs:
        reasons[name].append(reason)
    return {name: _counts(reasons[name]) for name in sorted(reasons, key=lambda name: (-len(reasons[name]), name))}


def _domain(url: str) -> str:
    """The URL is as the model wrote it, which may be no URL at all."""
    host = re.match(
        r"(?:https?://)?(?:[^/@]*@)?(?:www\.)?(\[[0-9a-f:]+\]|[\w.-]+)(?::\d+)?(?:[/?#]|$)", url.strip().lower()
    )
    return host[1] if host else ""


def spread(values: list[float]) -> dict[str, float] | None:
    """By nearest rank, so that each figure is one that a run really had."""
    if not (ordered := sorted(values)):
        return None
    ranks = {f"p{percent}": ordered[math.ceil(percent * len(ordered) / 100) - 1] for percent in PERCENTILES}
    return {"runs": len(ordered), **ranks, "max": ordered[-1], "total": round(sum(ordered), 10)}
