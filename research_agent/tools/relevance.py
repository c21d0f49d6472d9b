"""Which tools bear on a request, by the words of their names, descriptions and arguments."""

import math
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path

from research_agent.core.proposals import ToolCard
from research_agent.core.text.words import is_unspaced, keywords, terms

WEIGHTS = {"name": 2.0, "description": 1.0, "arguments": 0.6}
BY_TOPIC, BY_RELATIVE, LONE_CHARACTER, BY_FULL_NAME = 1.0, 0.5, 0.25, 100
MAX_KEYWORDS = 60
# Each line has the words that a tool on some topic is described in, then those that people ask for it in.
TOPICS = [line.split(": ") for line in Path(__file__).with_name("topics.txt").read_text("utf-8").splitlines()]


def ranked(cards: Mapping[str, ToolCard], queries: Mapping[str, float]) -> list[str]:
    """Those that match at all, the best first."""
    scores = Counter[str]()
    with closing(_Index(cards)) as index:
        for query, weight in queries.items():
            words = keywords(query)[:MAX_KEYWORDS]
            clues = [{word: LONE_CHARACTER if is_unspaced(word) and len(word) == 1 else 1.0} for word in words]
            clues += index.topics(words)
            for clue in clues:
                scores.update({name: weight * value for name, value in index.best_of(clue).items()})
            scores.update(
                {name: BY_FULL_NAME for name in re.findall(r"[\w-]+", query) if name in cards and "_" in name}
            )
    return [name for name, _ in scores.most_common()]


def _worth(words: str, worth: float) -> dict[str, float]:
    return dict.fromkeys(words.split(), worth)


class _Index:
    """SQLite finds and stems the words."""

    def __init__(self, cards: Mapping[str, ToolCard]) -> None:
        self._names, self._db = list(cards), sqlite3.connect(":memory:")
        columns = {
            "name": list(cards),
            "description": [card.description for card in cards.values()],
            "arguments": [card.hint for card in cards.values()],
            "asked": [" ".join(topic) for topic in TOPICS],
        }
        for table, texts in columns.items():
            self._db.execute(f"create virtual table {table} using fts5(words, content='', tokenize='porter unicode61')")
            spaced = (" ".join(terms(re.sub("(?<=[a-z])(?=[A-Z])", " ", text))) for text in texts)
            self._db.executemany(f"insert into {table}(rowid, words) values (?, ?)", enumerate(spaced))

    def close(self) -> None:
        self._db.close()

    def topics(self, words: Iterable[str]) -> list[dict[str, float]]:
        rows = sorted({row for word in words for row in self._find("asked", word)})
        return [_worth(TOPICS[row][1], BY_RELATIVE) | _worth(TOPICS[row][0], BY_TOPIC) for row in rows]

    def best_of(self, words: Mapping[str, float]) -> dict[str, float]:
        """For each tool, the worth of the rarest and most prominent of these words that it has."""
        best: dict[str, float] = {}
        for word, worth in words.items():
            holders = {row: weight for table, weight in reversed(WEIGHTS.items()) for row in self._find(table, word)}
            for row, weight in holders.items():
                value = worth * weight * math.log(1 + len(self._names) / len(holders))
                best[self._names[row]] = max(value, best.get(self._names[row], 0))
        return best

    def _find(self, table: str, word: str) -> list[int]:
        return [row for (row,) in self._db.execute(f"select rowid from {table} where {table} match ?", (f'"{word}"',))]
