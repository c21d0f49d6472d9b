"""The list with which a refresh ends."""

from collections.abc import Iterable, Iterator

from research_agent.batch.backing import ANSWER, RowResult
from research_agent.core.fields import Typed, spelled
from research_agent.core.text.words import shorten


def change_lines(results: Iterable[RowResult]) -> Iterator[str]:
    lines, rows, changed, stale = [], 0, 0, 0
    for result in results:
        rows += 1
        for name, backing in result.backing.items():
            if backing.was is None and not backing.stale:
                continue
            now = _words(result.value_of(name))
            news = f"{now} is stale" if backing.stale else f"{_words(backing.was)} is now {now}"
            kept = "; your correction stays" if name in result.edits else ""
            subject = f"Row {result.row} ({shorten(result.question, 60)}), {'answer' if name == ANSWER else name}"
            lines.append(f"  {subject}: {news}{kept}")
            changed, stale = changed + (not backing.stale), stale + backing.stale
    yield f"Rows refreshed: {rows:,}. Values changed: {changed:,}. Values that could not be confirmed: {stale:,}."
    yield from lines


def _words(value: Typed | None) -> str:
    return f'"{shorten(spelled(value), 100)}"'
