"""How well each sentence matches what is being looked for."""

import functools
import heapq
import itertools
import math
import operator
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence

from research_agent.core.sources import Sentence, Source, spans
from research_agent.core.text.language import CJK, NAMES, OTHER, is_english, language
from research_agent.core.text.questions import sought_words, years_apart
from research_agent.core.text.words import (
    STOPWORDS,
    estimate_tokens,
    identifiers,
    indexed,
    is_unspaced,
    keywords,
    stem,
    terms,
)

Clue = tuple[float, dict[int, float]]  # how much a word weighs, and what share of that each row gets
# What a word is worth when it stands not in the sentence but around it.
IN_HEADING, IN_TITLE, IN_PASSAGE = 0.8, 0.85, 0.6
DEFINED = 2.0  # an identifier in the heading or term: the passage is about it, and does not just mention it
PHRASE, LONE_CHARACTER, ASIDE = 0.35, 0.25, 0.6
CROWDING, MOST_CROWDED = 0.1, 20  # how fast one query's further rows give way to another's best, and down to which
MAX_KEYWORDS, MAX_FORMS = 80, 20
LEAST_ROOT, LEAST_OTHER_PART = 4, 3  # in letters


def forms(
    words: Sequence[str], query: str, vocabulary: Callable[[], Iterable[str]], most: int = MAX_FORMS
) -> list[list[str]]:
    """For each word, its stem. For one that is not English, also the inflections and compounds in the `vocabulary`."""
    spoken, found = language(query, OTHER), [[stem(word)] for word in words]
    for word, own in zip(words, found, strict=True) if spoken != "en" else ():
        root = stem(word, spoken if spoken in NAMES and spoken not in CJK else "en")
        if len(root) >= LEAST_ROOT and root.isalpha() and not (spoken == OTHER and is_english(word)):
            holding = [term for term in vocabulary() if root in term]
            longer = (term for term in holding if term.startswith(root) or root in term[LEAST_OTHER_PART:])
            own += heapq.nsmallest(most, set(filter(str.isalpha, longer)) - {*own}, lambda term: (len(term), term))
    return found


class Texts:
    """Finds in some texts what the index of the user's files would find. Results are text indexes."""

    def __init__(self, texts: Iterable[str]) -> None:
        lines = [f" {indexed(text)} \n" for text in texts]
        self._all, self._ends = "".join(lines), list(itertools.accumulate(map(len, lines)))

    def vocabulary(self) -> set[str]:
        return set(self._all.split())

    def holding(self, *phrases: str) -> list[int]:
        """Any of these, each a stem or several."""
        found = set()
        for phrase in map(" {} ".format, phrases):
            at = self._all.find(phrase)
            while at >= 0:
                found.add(line := bisect_right(self._ends, at))
                at = self._all.find(phrase, self._ends[line])
        return sorted(found)


def is_named(source: Source, queries: Mapping[str, float]) -> bool:
    """Whether a query has the page's title. A title of one word must be half of the query."""
    words = set(keywords(subject(source)))
    asked = (set(keywords(query)) for query in queries)
    return bool(words) and any(words <= query and (len(words) > 1 or len(query) <= 2) for query in asked)


def subject(source: Source) -> str:
    return re.split(r"[(（|]| [-–—] ", source.title)[0]


def lead(source: Source) -> int | None:
    """The index of the sentence that opens a page, and so says what it is about."""
    return next((at for at, each in enumerate(source.sentences) if each.kind == "text" and not each.aside), None)


def _opens_with(sentence: Sentence, identifier: str) -> bool:
    """As the row or item that defines it does."""
    return sentence.kind in ("row", "item") and identifier in identifiers(" ".join(sentence.text.split()[:3]))


class Words:
    """BM25 would count a word twice, in a sentence and in its title. Here a row gets the most that it is offered."""

    def __init__(self, rows: Sequence[tuple[Source, Sentence]]) -> None:
        self.rows = rows
        self.labels: list[tuple[float, range]] = []  # a title or a heading: its worth, and the rows under it
        self.passages: list[range] = []
        names: list[str] = []
        for span in _runs([source.id for source, _ in rows]):
            source = rows[span.start][0]
            names.append(f"{source.title} {source.path.rpartition('.')[0]}")
            self.labels.append((IN_TITLE, span))
            self.passages += [span[own.start : own.stop] for own in spans([rows[row][1] for row in span])]
        for span in _runs([(sentence.heading, sentence.caption) for _, sentence in rows]):
            sentence = rows[span.start][1]
            names.append(f"{sentence.heading} {sentence.caption}")
            self.labels.append((IN_HEADING, span))
        self._passage_starts = [span.start for span in self.passages]
        self._sentences, self._names = Texts([sentence.text for _, sentence in rows]), Texts(names)

    def score(self, queries: Mapping[str, float]) -> list[float]:
        """One score a row. Each weighted query lifts its own best rows, so both halves of a comparison are served."""
        best, total = [0.0] * len(self.rows), [0.0] * len(self.rows)
        for query, weight in queries.items():
            matches = self._match(years_apart(query))
            root = math.sqrt(max(matches, default=0) or 1)  # halfway between absolute and relative to the best
            shares, most_crowded = [weight * match / root for match in matches], 1 + MOST_CROWDED * CROWDING
            total = list(map(operator.add, total, shares))
            crowded = [share / most_crowded for share in shares]
            for rank, row in enumerate(heapq.nlargest(MOST_CROWDED, range(len(matches)), key=matches.__getitem__)):
                crowded[row] = shares[row] / (1 + rank * CROWDING)
            best = [old if old > new else new for old, new in zip(best, crowded, strict=True)]
        weights = sum(queries.values()) or 1.0
        return [
            (high + whole / weights) * (ASIDE if sentence.aside else 1.0) / (1 + estimate_tokens(sentence.text) / 400)
            for high, whole, (_, sentence) in zip(best, total, self.rows, strict=True)
        ]

    def _match(self, query: str) -> list[float]:
        """The share of the query's weight that each row covers."""
        found, clues = [0.0] * len(self.rows), self.clues(query)
        for weight, reach in clues:
            for row, worth in reach.items():
                found[row] += weight * worth
        for pair in dict.fromkeys(itertools.pairwise(terms(query)[:MAX_KEYWORDS])):
            if not STOPWORDS.issuperset(pair) and not is_unspaced(pair[0]):
                holders = self._sentences.holding(phrase := " ".join(map(stem, pair)))
                bonus = PHRASE * self._rarity(len(holders)) * (1.0 if STOPWORDS.isdisjoint(pair) else 0.4)
                for row in set(holders).union(*(self.labels[label][1] for label in self._names.holding(phrase))):
                    found[row] += bonus
        possible = sum(weight for weight, _ in clues) or 1
        return [value / possible for value in found]

    def clues(self, query: str) -> list[Clue]:
        """One for each identifier and word."""
        words = forms(sought_words(query), query, lambda: self._vocabulary)
        names = [self._clue([name], True) for name in list(dict.fromkeys(identifiers(query)))[:MAX_KEYWORDS]]
        return names + [self._clue(word, False) for word in words[: MAX_KEYWORDS - len(names)]]

    @functools.cached_property
    def _vocabulary(self) -> set[str]:
        return self._sentences.vocabulary() | self._names.vocabulary()

    def _rarity(self, count: int) -> float:
        return math.log(1 + (len(self.rows) + 10) / (count + 0.5))

    def _clue(self, word: Sequence[str], is_identifier: bool) -> Clue:
        holders = self._sentences.holding(*word)
        offers = [
            (DEFINED if is_identifier and worth == IN_HEADING else worth, span)
            for worth, span in map(self.labels.__getitem__, self._names.holding(*word))
        ]
        for row in holders:
            sentence = self.rows[row][1]
            offers.append((DEFINED if is_identifier and _opens_with(sentence, word[0]) else 1.0, range(row, row + 1)))
            offers.append((IN_PASSAGE, self.passages[bisect_right(self._passage_starts, row) - 1]))
        reach = {row: worth for worth, span in sorted(offers, key=operator.itemgetter(0)) for row in span}
        weight = LONE_CHARACTER if len(word[0]) == 1 and is_unspaced(word[0]) else 1.0
        return weight * self._rarity(len(holders) or 3), reach


def _runs(keys: Sequence[object]) -> list[range]:
    """The stretches of equal keys."""
    ends = itertools.accumulate((len(list(run)) for _, run in itertools.groupby(keys)), initial=0)
    return list(itertools.starmap(range, itertools.pairwise(ends)))
