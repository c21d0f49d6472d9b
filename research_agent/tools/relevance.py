"""Which tools bear on a request, by the words of their names, descriptions and arguments."""

import math
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path

from research_agent.core.proposals import ToolCard
from research_agent.core.text import is_unspaced, keywords, terms

WEIGHTS = {"name": 2.0, "description": 1.0, "arguments": 0.6}
BY_SHAPE, LONE_CHARACTER, BY_FULL_NAME = 0.7, 0.25, 100
MAX_KEYWORDS = 60
# Each line has the words that a tool on some topic is described in, then those that people ask for it in.
TOPICS = [line.split(": ") for line in Path(__file__).with_name("topics.txt").read_text("utf-8").splitlines()]
SHAPES = {
    r"\S@\w": "email",
    r"[$€£¥]\d|\d\.\d\d\b": "amount price",
    r"\b[A-Z]{2} ?\d{2,4}\b": "flight",
    r"\b[A-Z]{3,5}\b": "ticker symbol code",
    r"#[a-z]": "channel",
    r"#[A-Z\d]|\b[A-Z]+-\d": "id number order ticket issue",
    r"https?://|\w\.(com|org|net|io)\b": "url domain",
    r"\b\d\d?(:\d\d)? ?[ap]m\b|\bat \d|\b(Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day\b|\btomorrow\b": "date time start",
    r"\bfrom [A-Z].* to [A-Z]|\bto [A-Z].* from [A-Z]": "origin destination",
    r"\bin [A-Z][a-z]": "city location",
}


def ranked(cards: Mapping[str, ToolCard], queries: Mapping[str, float]) -> list[str]:
    """Those that match at all, the best first."""
    scores = Counter[str]()
    with closing(_Index(cards)) as index:
        for query, weight in queries.items():
            words = keywords(query)[:MAX_KEYWORDS]
            clues = [(word, LONE_CHARACTER if is_unspaced(word) and len(word) == 1 else 1.0) for word in words]
            clues += [(topic, 1.0) for topic in index.topics(words)]
            clues += [(names, BY_SHAPE) for shape, names in SHAPES.items() if re.search(shape, query)]
            for clue, worth in clues:
                scores.update({name: weight * worth * value for name, value in index.best_of(clue.split()).items()})
            scores.update(
                {name: BY_FULL_NAME for name in re.findall(r"[\w-]+", query) if name in cards and "_" in name}
            )
    return [name for name, _ in scores.most_common()]


class _Index:
    """SQLite finds and stems the words."""

    def __init__(self, cards: Mapping[str, ToolCard]) -> None:
        self._names, self._db = list(cards), sqlite3.connect(":memory:")
        columns = {
            "name": list(cards),
            "description": [card.description for card in cards.values()],
            "arguments": [card.hint for card in cards.values()],
            "asked": [asked for _, asked in TOPICS],
        }
        for table, texts in columns.items():
            self._db.execute(f"create virtual table {table} using fts5(words, content='', tokenize='porter unicode61')")
            spaced = (" ".join(terms(re.sub("(?<=[a-z])(?=[A-Z])", " ", text))) for text in texts)
            self._db.executemany(f"insert into {table}(rowid, words) values (?, ?)", enumerate(spaced))

    def close(self) -> None:
        self._db.close()

    def topics(self, words: Iterable[str]) -> list[str]:
        return [TOPICS[row][0] for row in sorted({row for word in words for row in self._find("asked", word)})]

    def best_of(self, words: Iterable[str]) -> dict[str, float]:
        """For each tool, the worth of the rarest and most prominent of these words that it has."""
        best: dict[str, float] = {}
        for word in words:
            holders = {row: weight for table, weight in reversed(WEIGHTS.items()) for row in self._find(table, word)}
            for row, weight in holders.items():
                value = weight * math.log(1 + len(self._names) / len(holders))
                best[self._names[row]] = max(value, best.get(self._names[row], 0))
        return best

    def _find(self, table: str, word: str) -> list[int]:
        return [row for (row,) in self._db.execute(f"select rowid from {table} where {table} match ?", (f'"{word}"',))]
