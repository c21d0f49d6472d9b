"""Has the ranker order the best keyword matches, and keeps those that are close to the first."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import replace

from research_agent.core.text.words import identifiers, shorten
from research_agent.retrieval.candidates import Candidate

Rank = Callable[[str, Sequence[str]], Awaitable[list[float] | None]]

MAX_QUESTION_CHARS, MAX_PASSAGE_CHARS = 500, 900
MAX_RANKED, MAX_KEPT = 24, 4
# In the ranker's logits. It hardly tells one identifier from another, so keywords keep a say.
KEYWORDS, LACKS_IDENTIFIER = 3.0, 4.0
FAR_BEHIND, FAR_BEHIND_IN_SECTION, UNLIKELY, UNRELATED = 4.0, 7.0, -2.0, -4.0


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
        heading = each.passage.sentences[0].heading
        in_section = source is best.passage.source and "" != heading == best.passage.sentences[0].heading
        is_close = worth(best) - worth(each) <= (FAR_BEHIND_IN_SECTION if in_section else FAR_BEHIND)
        if is_a_step or (is_close and (each.rank or 0) > UNLIKELY):
            kept.append(each)
    return kept[:MAX_KEPT]


def _text(found: Candidate) -> str:
    return shorten(f"{found.passage.place}: {found.passage.text}", MAX_PASSAGE_CHARS)
