"""The passages of an index that fit a query best, by their words and by their meaning.

A query may name files: "the Oslo lease of 2019" is about one, though every lease has the same words.
"""

import functools
import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from research_agent.core.outcomes import Success
from research_agent.core.result import PARTLY_BY_MEANING
from research_agent.core.sources import Hit
from research_agent.core.text.periods import YEAR
from research_agent.core.text.questions import BESIDE_THE_QUESTION, asking_part, sought_words, years_apart
from research_agent.core.text.words import STOPWORDS, identifiers, indexed, keywords, shorten, terms
from research_agent.retrieval.pipeline import MEANING, WORDS, Signal, fused, standing_out
from research_agent.retrieval.scoring import forms
from research_agent.sources.files.folder import in_words
from research_agent.sources.files.index import Index, Match, file_of, span_of

MAX_PASSAGES, MAX_SENTENCES, MAX_WORDS = 60, 600, 80
UNNAMED = 0.3  # the query names other files
IN_OPENING = 0.6  # a scan0042.pdf says what it is only on its first page
OTHER_NUMBER = 0.1  # off a file's fit, for each number in its name that was not asked for
LEAST_FIT, MAX_NAMED = 0.5, 6


@dataclass(frozen=True)
class Names:
    own: frozenset[str]  # the words of its path and title
    opening: frozenset[str]
    numbers: frozenset[str]  # of its path

    @classmethod
    @functools.lru_cache(maxsize=50_000)
    def of(cls, path: str, title: str, opening: str) -> "Names":
        in_path = _words(path.partition("/")[2].rpartition(".")[0])
        numbers = frozenset(word for word in in_path if not word.isalpha())
        return cls(in_path | _words(title), _words(opening), numbers)


@dataclass(frozen=True)
class Named:
    fits: dict[int, float]  # by file: 1 for the best
    words: tuple[str, ...]  # those of the query that do no more than name the best


def best_sources(
    index: Index, query: str, question: str, fields: Sequence[str], vector: bytes, within: Collection[str]
) -> Success:
    by_file: dict[int, list[Match]] = defaultdict(list)
    for match in best_matches(index, query, question, fields, vector, within):
        by_file[file_of(match.id)].append(match)
    sources = [index.source(file, own) for file, own in by_file.items()]
    hits = (
        Hit(url=source.origin, title=source.title, snippet=shorten(" ".join(each.text for each in best.sentences), 200))
        for source, (best, *_) in zip(sources, by_file.values(), strict=True)
    )
    left_out, asked = index.left_out(within), f"{query} {question}"
    barred = in_words([each for each in left_out if each.is_on_purpose], asked)
    unread = in_words([each for each in left_out if not each.is_on_purpose], asked, sources)
    done, size = index.vectors.counts() if vector else (0, 0)
    partly = [f"{PARTLY_BY_MEANING}. `research-agent index` adds the rest."] if done < size else []
    return Success(sources=tuple(sources), hits=tuple(hits), warnings=(*barred, *partly), unread=unread)


def best_matches(
    index: Index,
    query: str,
    question: str = "",
    fields: Sequence[str] = (),
    vector: bytes = b"",
    within: Collection[str] = (),
) -> list[Match]:
    """The best first, with a score of 1. The labels of `fields` are sought too. `within` confines it to some files."""
    if not (chosen := index.files(within)):
        return []
    names = {id_: Names.of(each.label, each.title, each.opening) for id_, each in sorted(chosen.items())}
    named = _named(query, question, names)
    files: list[int | None] = [*named.fits, *chosen] if within else [*named.fits, None]
    words = _by_words(index, query, fields, named, files)
    near = index.vectors.nearness(vector, MAX_PASSAGES, map(span_of, files), words) if vector else {}
    meaning = _relative(standing_out(near), named)
    found = fused(Signal(WORDS, dict.fromkeys(meaning, 0.0) | words), Signal(MEANING, meaning))
    kept, room, top = [], MAX_SENTENCES, max(found.values(), default=0) or 1
    for id_ in list(found)[:MAX_PASSAGES]:
        match = index.match(id_, found[id_] / top)
        if (room := room - len(match.sentences)) >= 0:
            kept.append(match)
    return kept


def _by_words(
    index: Index, query: str, fields: Sequence[str], named: Named, files: Sequence[int | None]
) -> dict[int, float]:
    found: dict[int, float] = {}
    texts = {label if named.fits else f"{asking_part(query)} {label}": 1.0 for label in fields}
    for text, weight in (texts | {query: BESIDE_THE_QUESTION, asking_part(query): 1.0}).items():
        words = sought_words(text) or terms(text)
        words = ([word for word in words if word not in named.words] or words)[:MAX_WORDS]
        sought = [*identifiers(text), *(form for own in forms(words, text, index.vocabulary) for form in own)]
        hits = (hit for file in files for hit in index.search(sought, MAX_PASSAGES, file).items())
        for id_, score in _relative(dict(hits), named).items():
            found[id_] = max(weight * score, found.get(id_, 0))
    for file in (file for file, fit in named.fits.items() if fit == 1):
        if file not in map(file_of, found):  # as for "Tell me about Mill Yard"
            found |= dict.fromkeys(index.search(indexed(" ".join(named.words)).split(), MAX_PASSAGES, file), 1.0)
    return dict(sorted(found.items()))


def _relative(scores: Mapping[int, float], named: Named) -> dict[int, float]:
    fitted = {id_: score * named.fits.get(file_of(id_), UNNAMED) for id_, score in scores.items()}
    top = max(fitted.values(), default=0) or 1
    return {id_: score / top for id_, score in fitted.items()}


def _named(query: str, question: str, files: Mapping[int, Names]) -> Named:
    """A query that gives no name, or no year, is about that of its question."""
    named = named_by(query, files)
    if question and not any(map(str.isalpha, named.words)):
        return named_by(f"{query} {asking_part(question)}", files)
    if question and not re.search(r"\d{4}", years_apart(query)):
        return named_by(" ".join([query, *re.findall(r"\b(?:\d{4}|Q\d)\b", years_apart(question))]), files)
    return named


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
