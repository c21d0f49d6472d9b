"""The passages that could be evidence, the most promising first: by their words, and then by the ranker."""

import functools
import re
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from posixpath import splitext

from research_agent.core.sources import Passage, Source, passages
from research_agent.core.text.words import identifiers, keywords, shorten, stems
from research_agent.retrieval.fusion import Signal, fused
from research_agent.retrieval.scoring import is_named, lead, score

NEWEST = 1.25
JUDGED, READ_AGAIN = 0.6, 0.15  # a passage that was judged and not cited makes way for others
LEAD, NAMED_LEAD = 0.12, 0.4  # for the sentence that opens a page; and if a query has its title
# The index knows how rare a word is in all the files. Among the passages that it found, the words sought are common.
WORDS, INDEX, INDEX_SCALE = 1.0, 2.0, 1.3
MAX_CANDIDATES = 400
SAME_WORDS = 0.6  # in two formats of one file
Rank = Callable[[str, Sequence[str]], Awaitable[list[float] | None]]

MAX_QUESTION_CHARS, MAX_PASSAGE_CHARS = 500, 900
MAX_RANKED, MAX_KEPT = 24, 4
# In the ranker's logits. It hardly tells one identifier from another, so keywords keep a say.
KEYWORDS, LACKS_IDENTIFIER = 3.0, 4.0
FAR_BEHIND, UNRELATED = 6.0, -4.0


@dataclass(frozen=True)
class Candidate:
    passage: Passage
    best: int  # the index of its best sentence
    score: float  # by keywords
    is_named: bool  # a query has its page's title
    rank: float | None = None  # a ranker's logit


def candidates(
    sources: Sequence[Source],
    queries: Mapping[str, float],
    *,
    judged: Collection[str] = (),
    reads_again: bool = False,
    prefers_new: bool = False,
) -> list[Candidate]:
    """A passage is as good as its best sentence, which shares in the words around it."""
    # Ordered by origin, so that the choice does not depend on which page arrived first.
    sources = sorted(sources, key=lambda source: (source.origin, source.sentences[0].text, source.id))
    parts = _each_once(sources)
    rows = [(part.source, sentence) for part in parts for sentence in part.sentences]
    scores, named = iter(score(rows, queries)), {source.id for source in sources if is_named(source, queries)}
    leads = {(source.id, lead(source)): NAMED_LEAD if source.id in named else LEAD for source in sources}
    own = {part: {at: next(scores) + leads.get((part.source.id, at), 0) for at in part.span} for part in parts}
    by_words = Signal(WORDS, {part: max(own[part].values()) for part in parts})
    newest, found = max(source.date or "" for source in sources) if prefers_new else "", []
    for part, worth in fused(by_words, _by_index(sources, parts)).items():
        best = max(own[part], key=own[part].__getitem__)
        worth *= NEWEST if part.source.date == newest else 1
        if part.source.cite(best) in judged:
            worth *= READ_AGAIN if reads_again else JUDGED
        found.append(Candidate(part, best, worth, part.source.id in named))
    found.sort(key=lambda each: (-each.score, each.passage.sentences[-1].aside))
    asked = stems(" ".join(queries))
    has_article = {source.id for source in sources if not all(sentence.aside for sentence in source.sentences)}
    return _in_one_format(
        [
            each
            for each in found[:MAX_CANDIDATES]
            if each.passage.source.id not in has_article or not _is_furniture(each.passage, asked)
        ]
    )


def _by_index(sources: Sequence[Source], parts: Sequence[Passage]) -> Signal[Passage]:
    """The best score that any search of the files gave a passage, by words and by meaning."""
    found = ((match, (source.origin, number)) for source in sources for number, match in source.matches.items())
    best = {key: INDEX_SCALE * match for match, key in sorted(found)}
    searched = (part for part in parts if part.source.matches)
    return Signal(INDEX, {part: best.get((part.source.origin, part.sentences[-1].passage), 0) for part in searched})


def _each_once(sources: Sequence[Source]) -> list[Passage]:
    """Each search of a file gives a source of its own. The earliest copy of a passage stays, as it may be judged."""
    earliest: dict[object, Passage] = {}
    for part in (part for source in sources for part in passages(source)):
        key = (part.source.origin, part.sentences[0].heading, part.text) if part.source.path else part
        if key not in earliest or part.source.id < earliest[key].source.id:
            earliest[key] = part
    return list(earliest.values())


def _is_furniture(passage: Passage, asked: set[str]) -> bool:
    """A site's menus and notices have nothing to do with the page's title, so they need a word of their own."""
    last = passage.sentences[-1]
    return last.aside and asked.isdisjoint(stems(f"{passage.text} {last.heading}".replace(passage.source.title, "")))


def _in_one_format(found: list[Candidate]) -> list[Candidate]:
    """A manual often ships each page twice. The copy with more structure takes the better place."""
    paths = {each.passage.source.path for each in found}
    if len({splitext(path)[1] for path in paths}) < 2:
        return found
    kept: list[tuple[Candidate, str, set[str]]] = []
    for each in found:
        path, words = each.passage.source.path, set(keywords(each.passage.text))
        for at, (other, other_path, other_words) in enumerate(kept):
            if _are_twins(path, other_path) and len(words & other_words) > SAME_WORDS * len(words | other_words):
                if _figures(words) != _figures(other_words):
                    continue
                if path.endswith((".html", ".md")):
                    kept[at] = Candidate(each.passage, each.best, other.score, each.is_named), path, words
                break
        else:
            kept.append((each, path, words))
    return [each for each, _, _ in kept]


@functools.lru_cache(maxsize=4096)
def _are_twins(path: str, other: str) -> bool:
    """As library/os.html and _sources/library/os.rst.txt are, and 2021/lease.pdf and 2022/lease.docx are not."""
    if not (path and other) or splitext(path)[1] == splitext(other)[1]:
        return False
    (*folders, name), (*others, other_name) = (re.sub(r"(\.[a-z]\w*)+$", "", each).split("/") for each in (path, other))
    return name == other_name and ({*folders} <= {*others} or {*others} <= {*folders})


def _figures(words: set[str]) -> set[str]:
    return set(filter(str.isdigit, words))


async def by_ranker(
    question: str, found: Sequence[Candidate], judged: Collection[str], rank: Rank
) -> Sequence[Candidate]:
    pool = [each for each in found if each.passage.text][:MAX_RANKED]
    if not pool:
        return found
    ranks = await rank(shorten(question, MAX_QUESTION_CHARS), [_text(each) for each in pool])
    if ranks is None:
        return found
    return nearest(question, [replace(each, rank=own) for each, own in zip(pool, ranks, strict=True)], judged)


def nearest(question: str, ranked: Sequence[Candidate], judged: Collection[str]) -> list[Candidate]:
    """The best of those that have been judged stays, since it may be the first step of two."""
    asked = set(identifiers(question))

    def worth(each: Candidate) -> float:
        return (each.rank or 0) + KEYWORDS * each.score - LACKS_IDENTIFIER * len(asked - {*identifiers(_text(each))})

    ordered = sorted(ranked, key=worth, reverse=True)
    best, first_step = ordered[0], [each for each in ordered if each.passage.cites[-1] in judged][:1]
    kept = list(dict.fromkeys([best, *first_step]))
    for each in (each for each in ordered[1:] if each.passage.cites[-1] not in judged):
        source = each.passage.source
        # A page that is asked for by name holds one step of the question, and a ranker undervalues half an answer.
        is_a_step = each.is_named and (each.rank or 0) > UNRELATED and not source.path
        is_a_step = is_a_step and all(other.passage.source is not source for other in kept)
        if is_a_step or worth(best) - worth(each) <= FAR_BEHIND:
            kept.append(each)
    return kept[:MAX_KEPT]


def _text(found: Candidate) -> str:
    return shorten(f"{found.passage.place}: {found.passage.text}", MAX_PASSAGE_CHARS)
