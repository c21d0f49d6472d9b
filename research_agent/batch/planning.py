"""Which rows are still to do, and the most that they can cost: pure rules."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from research_agent.batch.input.questions import Row
from research_agent.batch.row_result import Review
from research_agent.batch.stored import Begun, Line
from research_agent.config.settings import Settings
from research_agent.core.errors import SetupError
from research_agent.core.fields import FieldSpec
from research_agent.core.text.periods import past_date, today
from research_agent.models.configured import model_names, price_of
from research_agent.models.metering import most_cost
from research_agent.models.model import Tokens
from research_agent.output.render.wording import plain

Mode = Literal["watch", "detach", "cancel"]  # of a command on a queue
RETRIES = ("degraded", "partial", "direct", "failed")


@dataclass(frozen=True, slots=True)
class Job:
    row: Row
    log: Path | None = None  # an earlier run to carry on
    review: Review | None = None  # with which that run began, if it is an amendment
    fields: tuple[FieldSpec, ...] = ()  # that the row's result lacks
    refresh: str = ""  # when the refresh began that is to reach it
    is_second_turn: bool = False
    is_again: bool = False  # by --redo or --retry

    @property
    def is_amendment(self) -> bool:
        return bool(self.review or self.fields or self.refresh)


@dataclass(frozen=True)
class Choice:
    """Which rows the user asks for."""

    limit: int | None = None
    retry: Collection[str] = ()
    redo: Collection[int] = ()
    refresh: timedelta | None = None  # the age from which a row is refreshed
    new_settings: bool = False

    @property
    def again(self) -> str:
        return ",".join(map(str, [*sorted(self.retry), *sorted(self.redo)]))

    def takes_again(self, row: Row, line: Line) -> bool:
        is_short = line.status == "partial" and "degraded" in self.retry
        return row.number in self.redo or line.status in self.retry or is_short


def choice_of(
    count: int,
    limit: int | None,
    retry: str | Iterable[str],
    redo: str | Iterable[int | str],
    refresh: bool | str | timedelta = False,
    new_settings: bool = False,
) -> Choice:
    if limit is not None and (not isinstance(limit, int) or limit < 1):
        raise SetupError(f"--limit cannot be {limit!r}: give a number of rows, from 1.")
    statuses = [word.lower() for word in _words(retry)]
    if unknown := [word for word in statuses if word not in RETRIES]:
        choices = (name if plain(name) == name else f'{name} (shown as "{plain(name)}")' for name in RETRIES)
        raise SetupError(f"--retry cannot be {unknown[0]!r}: choose from {', '.join(choices)}.")
    numbers, most = set[int](), min(count, limit or count)
    for word in _words(redo):
        span = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", f"1-{most}" if word.lower() == "all" else word)
        first, last = (int(span[1]), int(span[2] or span[1])) if span else (0, 0)
        if not 1 <= first <= last <= most:
            raise SetupError(f"--redo cannot be {word!r}: give all, or rows from 1 to {most}, as in 3,7-9.")
        numbers.update(range(first, last + 1))
    return Choice(limit, statuses, numbers, None if refresh in (False, None) else _age(refresh), new_settings)


def _words(given: str | Iterable[object]) -> list[str]:
    return ",".join([given] if isinstance(given, str) else map(str, given)).replace(",", " ").split()


def _age(given: bool | str | timedelta) -> timedelta:
    if isinstance(given, timedelta):
        return given
    if given is True or str(given).lower() == "all":
        return timedelta()
    if hours := re.fullmatch(r"(?i)([0-9]{1,4}) ?h(?:ours?)?", str(given).strip()):
        return timedelta(hours=int(hours[1]))
    try:
        return today() - past_date(given)
    except ValueError:
        raise SetupError(
            f"--refresh cannot be {given!r}: give an age such as 12h, 30d, 2w or 6m, a past date, or nothing for all."
        ) from None


def now_text() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def jobs_left(
    rows: Sequence[Row],
    fields: Sequence[FieldSpec],
    lines: Mapping[str, Line],
    logs: Mapping[str, Begun],
    choice: Choice,
    redone: Collection[str] = (),
    refresh_began: str = "",
) -> list[Job]:
    """Half-done rows first, then new ones; those that have had a turn come last."""
    begun, new, again = list[Job](), list[Job](), list[Job]()
    too_old = "" if choice.refresh is None else (datetime.fromisoformat(refresh_began) - choice.refresh).isoformat()
    for row in rows[: choice.limit]:
        line, run = lines.get(row.key), logs.get(row.key)
        lacking = tuple(spec for spec in fields if line and spec not in line.fields)
        is_due = line and "" < line.checked < too_old and line.refreshed != refresh_began
        refresh = refresh_began if is_due else ""
        is_again = line and choice.takes_again(row, line) and row.key not in redone
        is_open = run and run.after == (line.revision if line else "")
        if run and is_open and not run.review:
            begun.append(Job(row, Path(run.log), is_again=bool(line)))
        elif not line:
            new.append(Job(row))
        elif is_again:
            again.append(Job(row, is_again=True))
        elif run and is_open:
            review = Review.model_validate(run.review)
            begun.append(Job(row, Path(run.log), review, lacking, review.refresh))
        elif line.was_cut_off:
            again.append(Job(row, Path(run.log) if run and Path(run.log).stem == line.run_id else None))
        elif lacking or refresh:
            again.append(Job(row, fields=lacking, refresh=refresh))
    return [*begun, *new, *again]


def most_dollars(count: int, settings: Settings) -> float | None:
    """If every row used all its tokens, at the dearest rate of the dearest model. None if a price is unknown."""
    prices, tokens = [price_of(name, settings) for name in model_names(settings)], settings.max_tokens
    limits = [settings.max_batch_cost, settings.max_cost and count * settings.max_cost]
    if all(price(Tokens(1, 1)) is not None for price in prices):
        limits.append(count * max(max(most_cost(p, tokens, 0), most_cost(p, 0, tokens)) for p in prices))
    return min((limit for limit in limits if limit is not None), default=None)
