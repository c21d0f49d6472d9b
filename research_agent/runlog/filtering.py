"""Chooses among runs, by the filters that the commands and the web page share."""

from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

from research_agent.core.errors import SetupError
from research_agent.core.periods import past_date
from research_agent.core.text import one_line
from research_agent.runlog.summaries import STATUSES, Summary


def filtered(
    runs: Iterable[Summary],
    status: Iterable[str] = (),
    since: str | None = None,
    until: str | None = None,
    batch: str | None = None,
    text: str | None = None,
) -> list[Summary]:
    """The newest first. Raises SetupError for a filter that cannot be read."""
    tests: list[Callable[[Summary], bool]] = []
    if statuses := {name.strip().lower() for given in status for name in given.split(",")}:
        if unknown := statuses.difference(STATUSES):
            raise SetupError(f"--status cannot be {min(unknown)!r}: choose from {', '.join(STATUSES)}.")
        tests.append(lambda run: run.status in statuses)
    if since:
        start = _midnight(_day(since, "--since", False))
        tests.append(lambda run: run.started >= start)
    if until:
        end = _midnight(_day(until, "--until", True) + timedelta(1))
        tests.append(lambda run: run.started < end)
    if batch:
        name = Path(batch).name
        tests.append(lambda run: run.batch is not None and name in (run.batch, run.batch.rpartition(".")[0]))
    if text:
        words = one_line(text).casefold()
        tests.append(lambda run: words in one_line(f"{run.question} {run.answer}").casefold())
    return sorted((run for run in runs if all(test(run) for test in tests)), key=lambda run: run.started, reverse=True)


def _day(typed: str, flag: str, last: bool) -> date:
    try:
        return past_date(typed, last)
    except ValueError as error:
        raise SetupError(f"{flag} cannot be {typed!r}: {error}.") from None


def _midnight(day: date) -> str:
    """The start of the user's own day, as a log's times are written."""
    return datetime.combine(day, time()).astimezone(UTC).isoformat(timespec="milliseconds")
