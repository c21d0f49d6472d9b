"""Has the ranker order the best keyword matches, and keeps those that are close to the first."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from research_agent.core.text import shorten
from research_agent.evidence.candidates import Candidate
from research_agent.run.skimming import Skimmer

MAX_QUESTION_CHARS, MAX_PASSAGE_CHARS = 500, 900
MAX_RANKED = 24
KEYWORDS, JUDGED, FAR_BEHIND = 3.0, 4.0, 4.0  # in the ranker's logits


async def reranked(
    question: str, found: Sequence[Candidate], judged: Collection[str], skimmer: Skimmer
) -> Sequence[Candidate]:
    pool = [each for each in found if each.passage.text][:MAX_RANKED]
    if all(cite in judged for each in pool for cite in each.passage.cites):
        return []
    texts = [shorten(f"{each.passage.place}: {each.passage.text}", MAX_PASSAGE_CHARS) for each in pool]
    if not (ranks := await skimmer.rank(shorten(question, MAX_QUESTION_CHARS), texts)):
        return found
    return nearest([replace(each, rank=rank) for each, rank in zip(pool, ranks, strict=True)], judged)


def nearest(ranked: Sequence[Candidate], judged: Collection[str]) -> list[Candidate]:
    def worth(each: Candidate) -> float:
        return (each.rank or 0) + KEYWORDS * each.score - (JUDGED if each.passage.cites[-1] in judged else 0)

    best, *others = sorted(ranked, key=worth, reverse=True)
    kept = [best]
    for each in others:
        # A page that is asked for by name holds one step of the question, and a ranker undervalues half an answer.
        is_a_step = each.is_named and all(other.passage.source.origin != each.passage.source.origin for other in kept)
        if is_a_step or worth(each) >= worth(best) - FAR_BEHIND:
            kept.append(each)
    return kept
