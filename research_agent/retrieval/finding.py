"""Finds which of many texts hold a word. Only the places that begin like it are looked at, so nothing is indexed."""

import functools
import itertools
import re
import sqlite3
import threading
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from research_agent.core.text.words import LETTER, STOPWORDS, identifiers, is_unspaced, unaccented, within_identifier

_WORD = re.compile(f"(?<!{LETTER}){LETTER}+")
_GAP = re.compile(r"[\W_]*")
_STEMMING = threading.Lock()


class Texts:
    """A word is found in any case, with or without accents, and in each English form. Results are text indexes."""

    def __init__(self, texts: Sequence[str]) -> None:
        folded = [text.lower() if text.isascii() else unaccented(text) for text in texts]
        self._texts, self._all = texts, "\n".join(folded)
        self._starts = [0, *itertools.accumulate(len(text) + 1 for text in folded)]
        self._holders: dict[str, list[int]] = {}

    def with_word(self, term: str) -> list[int]:
        if term not in self._holders:
            word = _Word(term)
            self._holders[term] = self._around(at for at in self._places(word.start) if word.end(self._all, at))
        return self._holders[term]

    def with_pair(self, first: str, second: str) -> list[int]:
        """The two words, one right after the other."""
        one, other, text = _Word(first), _Word(second), self._all

        def has_pair(start: int, stop: int) -> bool:
            ends = filter(None, (one.end(text, at) for at in self._places(one.start, start, stop)))
            gaps = filter(None, (_GAP.match(text, end, stop) for end in ends))
            return any(gap.end() < stop and other.end(text, gap.end()) for gap in gaps)

        near = set.intersection(*({*self.with_word(term)} for term in {first, second} - STOPWORDS or {first}))
        return [index for index in sorted(near) if has_pair(self._starts[index], self._starts[index + 1] - 1)]

    def with_identifier(self, name: str) -> list[int]:
        near = self._around(self._places(within_identifier(name)))
        return [index for index in near if name in identifiers(self._texts[index])]

    def _places(self, letters: str, start: int = 0, stop: int | None = None) -> Iterator[int]:
        while 0 <= (start := self._all.find(letters, start, stop)) < len(self._all):
            yield start
            start += 1

    def _around(self, places: Iterator[int]) -> list[int]:
        return list(dict.fromkeys(bisect_right(self._starts, place) - 1 for place in places))


class _Word:
    def __init__(self, term: str) -> None:
        self._stem, self._is_unspaced = stem(unaccented(term)), is_unspaced(term)
        # Porter's rules leave the start of a word alone, but may change its last letter: city, hoping, possibility.
        self.start = self._stem[:-1] if self._stem[1:].endswith(("e", "i", "l")) else self._stem

    def end(self, text: str, at: int) -> int:
        """Where it ends if it begins just there, and otherwise 0."""
        if not text.startswith(self.start, at):
            return 0
        if self._is_unspaced:
            return at + len(self.start)
        found = _WORD.match(text, at)
        return found.end() if found and stem(found[0]) == self._stem else 0


def stem(word: str) -> str:
    """By SQLite's Porter stemmer, so that a page and the index of the user's files agree on a word's forms."""
    return _porter(word) if word[-1:].isalpha() and word.isascii() and word.isalnum() else word


@functools.lru_cache(maxsize=20_000)
def _porter(word: str) -> str:
    with _STEMMING:
        db = _stemmer()
        db.execute("insert into word values (?)", (word,))
        (found,) = db.execute("select term from stems").fetchone()
        db.rollback()
    return str(found)


@functools.cache
def _stemmer() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:", check_same_thread=False)
    db.execute("create virtual table word using fts5(text, content='', tokenize='porter ascii')")
    db.execute("create virtual table stems using fts5vocab(word, row)")
    return db
