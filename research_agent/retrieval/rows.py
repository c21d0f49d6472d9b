"""How a table's rows are shown: a few under their own column names, and more under one header."""

from collections.abc import Sequence

from research_agent.core.sources import Sentence

FEW_ROWS = 3


def share_a_header(rows: Sequence[Sentence]) -> bool:
    """A name beside its cell cannot be misread, so it is worth repeating a few times."""
    return len(rows) > FEW_ROWS and bool(rows[0].columns)


def in_columns(cells: Sequence[str]) -> str:
    """An empty cell keeps its place, unless only empty ones follow."""
    return " | ".join(cell.replace("|", "¦") for cell in cells).rstrip(" |")


def table_of(sentence: Sentence) -> tuple[int, str, tuple[str, ...]]:
    """The same for all rows under one caption and header."""
    return sentence.group, sentence.caption, sentence.columns
