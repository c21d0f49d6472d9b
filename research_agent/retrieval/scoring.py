"""How well each sentence matches what is being looked for."""

import functools
import heapq
import itertools
import math
import operator
import re
import sqlite3
import threading
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence

from research_agent.core.sources import Sentence, Source, refers_back
from research_agent.core.text.questions import sought_words, years_apart
from research_agent.core.text.words import (
    LETTER,
    STOPWORDS,
    estimate_tokens,
    identifiers,
    is_unspaced,
    keywords,
    terms,
    unaccented,
    within_identifier,
)

_WORD = re.compile(f"(?<!{LETTER}){LETTER}+")
_GAP = re.compile(r"[\W_]*")
_STEMMING = threading.Lock()
# What a word is worth when it stands not in the sentence but around it.
IN_HEADING, IN_TITLE, IN_PREVIOUS, IN_NEXT = 0.8, 0.85, 0.4, 0.25
IN_PASSAGE = 0.6
DEFINED = 2.0  # an identifier in the heading or term: the passage is about it, and does not just mention it
IN_ANTECEDENT = 0.75  # the sentence before one such as "He won"
PHRASE, LONE_CHARACTER, ASIDE = 0.35, 0.25, 0.6
CROWDING, MOST_CROWDED = 0.1, 20  # how fast one query's further rows give way to another's best, and down to which
LEAD, NAMED_LEAD, OPENING = 0.12, 0.4, (1.2, 0.7, 0.5, 0.4)
IS_SUBJECT = 0.5
MAX_KEYWORDS = 80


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


def score(rows: Sequence[tuple[Source, Sentence]], queries: Mapping[str, float]) -> list[float]:
    """One score a row. Each weighted query lifts its own best rows, so both halves of a comparison are served."""
    best, total, matcher = [0.0] * len(rows), [0.0] * len(rows), _Matcher(rows)
    for query, weight in queries.items():
        matches = matcher.match(years_apart(query))
        root = math.sqrt(max(matches, default=0) or 1)  # halfway between absolute and relative to the best
        shares = [weight * match / root for match in matches]
        total = list(map(operator.add, total, shares))
        crowded = [share / (1 + MOST_CROWDED * CROWDING) for share in shares]
        for rank, row in enumerate(heapq.nlargest(MOST_CROWDED, range(len(rows)), key=matches.__getitem__)):
            crowded[row] = shares[row] / (1 + rank * CROWDING)
        best = [old if old > new else new for old, new in zip(best, crowded, strict=True)]
    weights = sum(queries.values()) or 1.0
    return [
        (high + whole / weights) * (ASIDE if sentence.aside else 1.0) / (1 + estimate_tokens(sentence.text) / 400)
        for high, whole, (_, sentence) in zip(best, total, rows, strict=True)
    ]


def subject_share(source: Source, queries: Mapping[str, float]) -> float:
    """How much a query is about this very page: 1 if it is just the title, 0 if it lacks part of the title."""
    words = set(keywords(subject(source)))
    asked = [(set(keywords(query)), weight) for query, weight in queries.items()]
    share = max((weight * len(words) / len(query) for query, weight in asked if words and words <= query), default=0.0)
    return share if share >= IS_SUBJECT or len(words) > 1 else 0.0


def subject(source: Source) -> str:
    return re.split(r"[(（|]| [-–—] ", source.title)[0]


def opening_bonuses(source: Source, share: float) -> dict[int, float]:
    """By sentence index. A page's opening says what it is about, which is the answer when a query is just its title."""
    name = subject(source)
    opening = (
        index
        for index, sentence in enumerate(source.sentences)
        if sentence.kind not in ("code", "heading")
        and (not sentence.aside or (name and sentence.text.startswith(name)))
        and (not sentence.text.startswith(source.title) or sentence.text.endswith((".", "。")))
    )
    if share >= IS_SUBJECT:
        return {index: share * weight for index, weight in zip(opening, OPENING, strict=False)}
    return dict.fromkeys(itertools.islice(opening, 1), NAMED_LEAD if share else LEAD)


def _opens_with(sentence: Sentence, identifier: str) -> bool:
    """As the row or item that defines it does."""
    return sentence.kind in ("row", "item") and identifier in identifiers(" ".join(sentence.text.split()[:3]))


class _Matcher:
    """BM25 would count a word twice, in a sentence and in its title. Here a row gets the most that it is offered."""

    def __init__(self, rows: Sequence[tuple[Source, Sentence]]) -> None:
        self.rows = rows
        self.labels: list[tuple[float, range]] = []  # a title or a heading: its worth, and the rows under it
        names: list[str] = []
        for span in _runs([source.id for source, _ in rows]):
            source = rows[span.start][0]
            names.append(f"{source.title} {source.path.rpartition('.')[0]}")
            self.labels.append((IN_TITLE, span))
        for span in _runs([(sentence.heading, sentence.caption) for _, sentence in rows]):
            sentence = rows[span.start][1]
            names.append(f"{sentence.heading} {sentence.caption}")
            self.labels.append((IN_HEADING, span))
        self.passages = _runs([(source.id, sentence.passage) for source, sentence in rows])
        self._passage_starts = [span.start for span in self.passages]
        self._sentences, self._names = Texts([sentence.text for _, sentence in rows]), Texts(names)
        self._words: dict[str, tuple[int, list[float]]] = {}  # a task's queries share most of theirs

    def match(self, query: str) -> list[float]:
        """The share of the query's weight that each row covers."""
        found, possible = [0.0] * len(self.rows), 0.0
        names = identifiers(query)
        for word in [*dict.fromkeys(names), *sought_words(query)][:MAX_KEYWORDS]:
            if word not in self._words:
                self._words[word] = self._reach(word, word in names)
            count, reach = self._words[word]
            weight = self._rarity(count or 3)
            weight *= LONE_CHARACTER if len(word) == 1 and is_unspaced(word) else 1.0
            possible += weight
            if reach:
                found = [value + weight * worth for value, worth in zip(found, reach, strict=True)]
        for pair in dict.fromkeys(itertools.pairwise(terms(query)[:MAX_KEYWORDS])):
            if not STOPWORDS.issuperset(pair) and not is_unspaced(pair[0]):
                holders = self._sentences.with_pair(*pair)
                bonus = PHRASE * self._rarity(len(holders)) * (1.0 if STOPWORDS.isdisjoint(pair) else 0.4)
                for row in set(holders).union(*(self.labels[label][1] for label in self._names.with_pair(*pair))):
                    found[row] += bonus
        return [value / possible for value in found] if possible else found

    def _rarity(self, count: int) -> float:
        return math.log(1 + (len(self.rows) + 10) / (count + 0.5))

    def _reach(self, word: str, is_identifier: bool) -> tuple[int, list[float]]:
        """How many rows hold it, and what it is worth to each row; no list if it is nowhere."""
        find = Texts.with_identifier if is_identifier else Texts.with_word
        holders = find(self._sentences, word)
        offers = [
            (DEFINED if is_identifier and worth == IN_HEADING else worth, span)
            for worth, span in map(self.labels.__getitem__, find(self._names, word))
        ]
        for row in holders:
            sentence = self.rows[row][1]
            offers.append((DEFINED if is_identifier and _opens_with(sentence, word) else 1.0, range(row, row + 1)))
            if sentence.passage:
                offers.append((IN_PASSAGE, self.passages[bisect_right(self._passage_starts, row) - 1]))
            if self._beside(row, row + 1):
                worth = IN_ANTECEDENT if refers_back(self.rows[row + 1][1].text) else IN_PREVIOUS
                offers.append((worth, range(row + 1, row + 2)))
            if self._beside(row, row - 1):
                offers.append((IN_NEXT, range(row - 1, row)))
        reach = [0.0] * len(self.rows) if offers else []
        for worth, span in sorted(offers, key=operator.itemgetter(0)):
            reach[span.start : span.stop] = [worth] * len(span)
        return len(holders), reach

    def _beside(self, row: int, near: int) -> bool:
        if not 0 <= near < len(self.rows):
            return False
        (source, sentence), (other_source, other) = self.rows[row], self.rows[near]
        return source is other_source and not (sentence.group and sentence.group == other.group)


def _runs(keys: Sequence[object]) -> list[range]:
    """The stretches of equal keys."""
    ends = itertools.accumulate((len(list(run)) for _, run in itertools.groupby(keys)), initial=0)
    return list(itertools.starmap(range, itertools.pairwise(ends)))
