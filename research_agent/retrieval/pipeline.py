"""How passages are put in order, be they of files, pages, links or cited sources.

Their signals are fused, and then the ranker reads the first few. Whoever asked fills its own budget from the top.
"""

import asyncio
import itertools
import operator
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from research_agent.core.sources import Passage
from research_agent.core.text.words import identifiers, shorten
from research_agent.retrieval.scoring import Words

Near = Callable[[Sequence[str], Sequence[str]], list[list[float]]]  # for each query, how near the first texts are
Rank = Callable[[str, Sequence[str]], Awaitable[list[float] | None]]

K = TypeVar("K", bound=Hashable)
WORDS, MEANING, AMONG = 1.0, 2.0, 60  # two weights, and how many passages may stand out by meaning
MAX_MEANT, MAX_QUESTION_CHARS, MAX_PASSAGE_CHARS = 8, 500, 900
# In the ranker's logits. It hardly tells one identifier from another, so the other signals keep a say.
SIGNALS, LACKS_IDENTIFIER = 3.0, 4.0


@dataclass(frozen=True)
class Signal(Generic[K]):
    """One opinion of how well passages fit. A new one is a function that returns this."""

    weight: float
    scores: Mapping[K, float]  # about 1 for the best. It has no say on a passage that it leaves out


@dataclass(frozen=True)
class Models:
    """The embedder and the ranker, where they are at hand."""

    near: Near | None = None
    rank: Rank | None = None


@dataclass(frozen=True)
class Candidate:
    passage: Passage
    best: int  # the index of its best sentence
    score: float  # of its signals, fused
    is_named: bool = False  # a query has its page's title
    rank: float | None = None  # a ranker's logit

    def worth(self, question: str) -> float:
        lacking = {*identifiers(question)} - {*identifiers(_text(self.passage))}
        return (self.rank or 0) + SIGNALS * self.score - LACKS_IDENTIFIER * len(lacking)


class Pool:
    """Passages to choose among, for any number of searches. A `bonus` goes to a source's id and a sentence's index."""

    def __init__(self, parts: Sequence[Passage], bonus: Mapping[tuple[int, int | None], float] | None = None) -> None:
        self.parts, bonus = parts, bonus or {}
        self._bonuses = [bonus.get((part.source.id, at), 0) for part in parts for at in part.span]
        self.words = Words([(part.source, sentence) for part in parts for sentence in part.sentences])

    def candidates(self, queries: Mapping[str, float], near: Near | None, *others: Signal[Passage]) -> list[Candidate]:
        """By words, a passage is as good as its best sentence. It blocks."""
        scores = map(operator.add, self.words.score(queries), self._bonuses)
        own = {part: list(itertools.islice(scores, len(part.span))) for part in self.parts}
        words = Signal(WORDS, {part: max(own[part]) for part in self.parts})
        found = fused(words, *others, *([_by_meaning(list(fused(words)), queries, near)] if near else []))
        return [Candidate(part, part.span[own[part].index(words.scores[part])], score) for part, score in found.items()]

    async def best(self, question: str, queries: Mapping[str, float], models: Models, most: int) -> list[Candidate]:
        found = [each for each in await asyncio.to_thread(self.candidates, queries, models.near) if each.score][:most]
        return await ranked(question, found, models.rank) or found


def fused(*signals: Signal[K]) -> dict[K, float]:
    """The weighted mean of the scores that each passage has, the best first."""
    means = {}
    for key in dict.fromkeys(key for signal in signals for key in signal.scores):
        own = [signal for signal in signals if key in signal.scores]
        means[key] = sum(signal.weight * signal.scores[key] for signal in own) / sum(signal.weight for signal in own)
    return dict(sorted(means.items(), key=lambda item: -item[1]))


def standing_out(near: Mapping[K, float]) -> dict[K, float]:
    """Any two texts are somewhat near, so nearness counts from that of the last that might be kept. The best has 1."""
    least, *_ = kept = sorted(near.values())[-AMONG:] or [0]
    return {key: max(0, each - least + 1e-3) / (kept[-1] - least + 1e-3) for key, each in near.items()}


def _by_meaning(parts: Sequence[Passage], queries: Mapping[str, float], near: Near) -> Signal[Passage]:
    """Of those that no index has scored. There may be time only for the first."""
    parts = [part for part in parts if not part.source.matches]
    meant = [query for query, weight in queries.items() if weight == max(queries.values()) or weight >= 1][-MAX_MEANT:]
    each = [standing_out(dict(zip(parts, own, strict=False))) for own in near(meant, list(map(_text, parts)))]
    return Signal(MEANING, {part: max(own.get(part, 0) for own in each) for part in parts if any(each)})


async def ranked(question: str, found: Sequence[Candidate], rank: Rank | None) -> list[Candidate]:
    """The best first. Empty if there is no ranker, or it fails."""
    texts = [_text(each.passage) for each in found]
    ranks = await rank(shorten(question, MAX_QUESTION_CHARS), texts) if rank and found else None
    scored = (replace(each, rank=own) for each, own in zip(found, ranks or (), strict=False))
    return sorted(scored, key=lambda each: -each.worth(question))


def _text(part: Passage) -> str:
    return shorten(f"{part.place}: {part.text}".removeprefix(": "), MAX_PASSAGE_CHARS)
