"""Which passages of the index a query brings."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from research_agent.core.text.sought import BESIDE_THE_QUESTION, asking_part, sought_words, years_apart
from research_agent.core.text.words import identifiers, terms
from research_agent.sources.files.file_names import Named, Names, named_by
from research_agent.sources.files.index import Index, Match, Scored

MAX_PASSAGES, MAX_SENTENCES, MAX_WORDS = 60, 600, 80
UNNAMED = 0.3  # the query names other files
TABLE = 1.3  # its words are few for its length, and it is where figures stand


def best_matches(index: Index, query: str, question: str = "", fields: Sequence[str] = ()) -> list[Match]:
    """The best first, with a score of 1. The labels of the `fields` that are to be filled are sought as well."""
    named, found = _named(query, question, index.names()), dict[int, Scored]()
    texts = {label if named.fits else f"{asking_part(query)} {label}": 1.0 for label in fields}
    for text, weight in (texts | {query: BESIDE_THE_QUESTION, asking_part(query): 1.0}).items():
        scored = list(_scored(index, text, named))
        top = max((hit.score for hit in scored), default=0) or 1
        for hit in (replace(hit, score=weight * hit.score / top) for hit in scored):
            found[hit.id] = max(hit, found.get(hit.id, hit), key=lambda each: each.score)
    for file in (file for file, fit in named.fits.items() if fit == 1):
        if all(hit.file != file for hit in found.values()):  # as for "Tell me about Mill Yard"
            found |= {hit.id: replace(hit, score=1) for hit in index.search(named.words, MAX_PASSAGES, file)}
    kept, room = [], MAX_SENTENCES
    for best in sorted(found.values(), key=lambda hit: (-hit.score, hit.id))[:MAX_PASSAGES]:
        match = index.match(best.id, best.score)
        if (room := room - len(match.sentences)) >= 0:
            kept.append(match)
    return kept


def _named(query: str, question: str, files: Mapping[int, Names]) -> Named:
    """A query that gives no name, or no year, is about that of its question."""
    named = named_by(query, files)
    if question and not any(map(str.isalpha, named.words)):
        return named_by(f"{query} {asking_part(question)}", files)
    if question and not re.search(r"\d{4}", years_apart(query)):
        return named_by(" ".join([query, *re.findall(r"\b(?:\d{4}|Q\d)\b", years_apart(question))]), files)
    return named


def _scored(index: Index, text: str, named: Named) -> Iterator[Scored]:
    words = [*identifiers(text), *(sought_words(text) or terms(text))]
    words = ([word for word in words if word not in named.words] or words)[:MAX_WORDS]
    for file in (*named.fits, None):
        for hit in index.search(words, MAX_PASSAGES, file):
            fit = named.fits.get(hit.file, UNNAMED) if named.fits else 1
            yield replace(hit, score=hit.score * fit * (TABLE if hit.is_table else 1))
