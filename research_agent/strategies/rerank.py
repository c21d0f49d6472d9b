"""Has the ranker order the best keyword matches."""

from collections.abc import Mapping, Sequence

from research_agent.core.sources import Source, locate
from research_agent.core.text import shorten
from research_agent.evidence.ranking import leans_on_previous
from research_agent.run.skimming import Skimmer

MAX_QUESTION_CHARS, MAX_PASSAGE_CHARS = 500, 700


async def rank(
    question: str, sources: Mapping[int, Source], cites: Sequence[str], skimmer: Skimmer
) -> dict[str, float] | None:
    scores = await skimmer.rank(shorten(question, MAX_QUESTION_CHARS), [_passage(sources, cite) for cite in cites])
    return dict(zip(cites, scores, strict=True)) if scores else None


def _passage(sources: Mapping[int, Source], cite: str) -> str:
    id_, index = locate(cite)
    source = sources[id_]
    first = index - 1 if index and leans_on_previous(source.sentences[index]) else index
    text = " ".join(shorten(sentence.text, MAX_PASSAGE_CHARS) for sentence in source.sentences[first : index + 1])
    return f"{source.title}: {text}"
