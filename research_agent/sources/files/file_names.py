"""Which files a query names. "The Oslo lease of 2019" is about one file, though every lease has the same words."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from research_agent.core.text.periods import YEAR
from research_agent.core.text.questions import years_apart
from research_agent.core.text.words import STOPWORDS, keywords

IN_OPENING = 0.6  # a scan0042.pdf says what it is only on its first page
OTHER_NUMBER = 0.1  # off a file's fit, for each number in its name that was not asked for
LEAST_FIT, MAX_NAMED = 0.5, 6


@dataclass(frozen=True)
class Names:
    own: frozenset[str]  # the words of its path and title
    opening: frozenset[str]
    numbers: frozenset[str]  # of its path

    @classmethod
    def of(cls, path: str, title: str, opening: str) -> "Names":
        in_path = _words(path.partition("/")[2].rpartition(".")[0])
        numbers = frozenset(word for word in in_path if not word.isalpha())
        return cls(in_path | _words(title), _words(opening), numbers)


@dataclass(frozen=True)
class Named:
    fits: dict[int, float]  # by file: 1 for the best
    words: tuple[str, ...]  # those of the query that do no more than name the best


def named_by(query: str, files: Mapping[int, Names]) -> Named:
    """Only a proper name or a number can name a file. An ordinary word may be the very thing that is sought."""
    names = [word for word in re.findall(r"[^\W_]+", years_apart(query)) if not word.islower()]
    asked = {word.casefold(): {word.casefold()} for word in names if word.casefold() not in STOPWORDS}
    for one, two in itertools.pairwise(map(str.casefold, names)):
        asked[one + two] = {one, two}  # Best Buy, in BESTBUY.pdf
    held = {
        id_: dict.fromkeys(asked.keys() & each.opening, IN_OPENING) | dict.fromkeys(asked.keys() & each.own, 1.0)
        for id_, each in files.items()
    }
    for words in held.values():
        for joined in [word for word in words if len(asked[word]) > 1]:
            words.update(dict.fromkeys(asked[joined], words.pop(joined)))
    counts = Counter(word for words in held.values() for word in words)
    fits = {
        id_: sum(worth * _rarity(word, counts[word], len(files)) for word, worth in words.items())
        * (1 - OTHER_NUMBER) ** len(files[id_].numbers.difference(asked))
        for id_, words in held.items()
    }
    ranked = sorted((id_ for id_ in fits if fits[id_]), key=lambda id_: -fits[id_])
    close = [id_ for id_ in ranked if fits[id_] >= LEAST_FIT * fits[ranked[0]]]
    if not close or (len(close) > MAX_NAMED and fits[close[MAX_NAMED]] == fits[close[0]]):
        return Named({}, ())
    spent = tuple(word for word, worth in held[close[0]].items() if worth == 1)
    if any(map(YEAR.fullmatch, spent)):  # the other years asked for would bring every table
        spent += tuple(filter(YEAR.fullmatch, asked))
    return Named({id_: round(fits[id_] / fits[close[0]], 2) for id_ in close[:MAX_NAMED]}, spent)


def _rarity(word: str, count: int, files: int) -> float:
    """A file of the wrong year is nearer than one of the wrong company."""
    return math.log(files / count) * (1 if word.isalpha() else 0.4)


def _words(text: str) -> frozenset[str]:
    return frozenset(keywords(years_apart(text.replace("_", " "))))
