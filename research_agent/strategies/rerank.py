"""The requests to the two encoders. Either may fail, and the run then goes on without its help."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from research_agent.core.sources import Source, locate
from research_agent.core.text import estimate_tokens, shorten
from research_agent.evidence.ranking import leans_on_previous
from research_agent.models.model import ModelError, Request
from research_agent.strategies.replies import Line, Shape, parse
from research_agent.strategies.stage import Ask
from research_agent.strategies.views import VerifyView

S = TypeVar("S", bound=Shape)

MAX_REPLY_TOKENS = 200
MAX_QUESTION_CHARS, MAX_PASSAGE_CHARS = 500, 700
READER_TOKENS = 400


class Scores(Shape):
    scores: list[float]


class Span(Shape):
    passage: int
    answer: Line
    margin: float


@dataclass(frozen=True)
class Marked:
    cite: str
    answer: str
    margin: float  # in logits, over "no answer here"


async def rank(question: str, sources: Mapping[int, Source], cites: Sequence[str], ask: Ask) -> dict[str, float] | None:
    reply = await _ask(ask, Scores, question, [_passage(sources, cite) for cite in cites])
    return dict(zip(cites, reply.scores, strict=True)) if reply else None


async def read(view: VerifyView, ask: Ask) -> Marked | None:
    texts = [view.sources[id_].sentences[index].text for id_, index in map(locate, view.shown)]
    if sum(map(estimate_tokens, texts)) > READER_TOKENS:
        return None
    span = await _ask(ask, Span, view.question, texts)
    return Marked(view.shown[span.passage], span.answer, span.margin) if span else None


def _passage(sources: Mapping[int, Source], cite: str) -> str:
    id_, index = locate(cite)
    source = sources[id_]
    first = index - bool(index and leans_on_previous(source.sentences[index]))
    text = " ".join(shorten(sentence.text, MAX_PASSAGE_CHARS) for sentence in source.sentences[first : index + 1])
    return f"{source.title}: {text}"


async def _ask(ask: Ask, shape: type[S], question: str, passages: list[str]) -> S | None:
    prompt = json.dumps({"question": shorten(question, MAX_QUESTION_CHARS), "passages": passages}, ensure_ascii=False)
    try:
        return await ask(Request((), prompt, None, MAX_REPLY_TOKENS), lambda reply: parse(shape, reply))
    except ModelError:  # the log has the reason
        return None
