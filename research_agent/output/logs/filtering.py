"""Chooses among runs: by the filters that the commands and the web page share, and among a row's attempts."""

import os
import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, time
from pathlib import Path

from research_agent.core.errors import SetupError
from research_agent.core.text.periods import past_date
from research_agent.core.text.words import one_line
from research_agent.output.logs.summaries import REPLACED, STATUSES, Summary

MIN_ID_CHARS = 8
CUT_OFF = ("failed", "running", "interrupted")
_TIME = re.compile(r"\d{4}-\d\d-\d\dT")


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
