"""Which rows are still to do, and the most that they can cost: pure rules."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from research_agent.batch.input.questions import Row
from research_agent.batch.results import Line
from research_agent.config.settings import Settings
from research_agent.core.errors import SetupError
from research_agent.models.configured import model_names, price_of
from research_agent.models.metering import most_cost
from research_agent.models.model import Tokens

RETRIES = ("degraded", "direct", "failed")


@dataclass(frozen=True, slots=True)
class Job:
    row: Row
    log: Path | None = None  # an earlier run to carry on
    is_second_turn: bool = False


@dataclass(frozen=True)
class Choice:
    """Which rows the user asks for."""

    limit: int | None = None
    retry: Collection[str] = ()
    redo: Collection[int] = ()

    @property
    def again(self) -> str:
        return ",".join(map(str, [*sorted(self.retry), *sorted(self.redo)]))


def choice_of(count: int, limit: int | None, retry: str | Iterable[str], redo: str | Iterable[int | str]) -> Choice:
    if limit is not None and (not isinstance(limit, int) or limit < 1):
        raise SetupError(f"--limit cannot be {limit!r}: give a number of rows, from 1.")
    statuses = [word.lower() for word in _words(retry)]
    if unknown := [word for word in statuses if word not in RETRIES]:
        raise SetupError(f"--retry cannot be {unknown[0]!r}: choose from {', '.join(RETRIES)}.")
    numbers: set[int] = set()
    for word in _words(redo):
        span = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", word)
        first, last = (int(span[1]), int(span[2] or span[1])) if span else (0, 0)
        if not 1 <= first <= last <= min(count, limit or count):
            raise SetupError(
                f"--redo cannot be {word!r}: give rows from 1 to {min(count, limit or count)}, as in 3,7-9."
            )
        numbers.update(range(first, last + 1))
    return Choice(limit, statuses, numbers)


def _words(given: str | Iterable[object]) -> list[str]:
    return ",".join([given] if isinstance(given, str) else map(str, given)).replace(",", " ").split()


def jobs_left(
    rows: Sequence[Row],
    lines: Mapping[str, Line],
    logs: Mapping[str, str],
    choice: Choice,
    redone: Collection[str] = (),
) -> list[Job]:
    """Half-done rows first, then new ones; those that have had a turn come last."""
    begun, new, again = list[Job](), list[Job](), list[Job]()
    for row in rows[: choice.limit]:
        line, log = lines.get(row.key), Path(logs[row.key]) if row.key in logs else None
        if log and (not line or log.stem != line.run_id):
            begun.append(Job(row, log))
        elif not line:
            new.append(Job(row))
        elif (row.number in choice.redo or line.status in choice.retry) and row.key not in redone:
            again.append(Job(row))
        elif line.was_cut_off:
            again.append(Job(row, log))
    return [*begun, *new, *again]


def most_dollars(count: int, settings: Settings) -> float | None:
    """If every row used all its tokens, at the dearest rate of the dearest model. None if a price is unknown."""
    prices, tokens = [price_of(name, settings) for name in model_names(settings)], settings.max_tokens
    limits = [settings.max_batch_cost, settings.max_cost and count * settings.max_cost]
    if all(price(Tokens(1, 1)) is not None for price in prices):
        limits.append(count * max(max(most_cost(p, tokens, 0), most_cost(p, 0, tokens)) for p in prices))
    return min((limit for limit in limits if limit is not None), default=None)
