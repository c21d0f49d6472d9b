"""Two small models that skim for the embedded one, at a twentieth of its time for each token."""

import asyncio
import contextlib
import itertools
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from research_agent.core.errors import ModelUnavailable
from research_agent.models.local.runtime import Runtime
from research_agent.models.local.server import ENCODER_TOKENS
from research_agent.models.model import ModelError

BEGIN, END = 0, 2
MARKS = 4  # the tokens around and between a question and its text
QUESTION_TOKENS, ANSWER_TOKENS = 128, 30
WIDTH = 768  # of the reader's states


@dataclass(frozen=True)
class Span:
    passage: int
    answer: str
    margin: float  # in logits, over "no answer here"


class _Encoder:
    def __init__(self, stack: contextlib.ExitStack, weights: Path, job: str) -> None:
        self._runtime, self._turn, self._weights = Runtime(stack, weights, job), asyncio.Lock(), weights

    @contextlib.asynccontextmanager
    async def _client(self) -> AsyncIterator[httpx.AsyncClient]:
        async with self._turn:
            try:
                await asyncio.to_thread(lambda: self._runtime.url)
                async with self._runtime.client() as client:
                    yield client
            except (ModelUnavailable, httpx.HTTPStatusError) as error:
                raise ModelError(str(error)) from None


class Ranker(_Encoder):
    def __init__(self, stack: contextlib.ExitStack, weights: Path) -> None:
        super().__init__(stack, weights, "rank")

    async def rank(self, question: str, passages: Sequence[str]) -> list[float]:
        """A logit for each passage: above 0 if it is more likely than not to help. Raises ModelError."""
        room = ENCODER_TOKENS - QUESTION_TOKENS - 4 * MARKS  # a text that was cut may come out a little longer
        async with self._client() as client:
            query = await _fitted(client, question, QUESTION_TOKENS)
            documents = [await _fitted(client, text, room) for text in passages]
            results = (await _post(client, "/v1/rerank", query=query, documents=documents))["results"]
        return [round(result["relevance_score"], 2) for result in sorted(results, key=lambda result: result["index"])]


class Reader(_Encoder):
    def __init__(self, stack: contextlib.ExitStack, weights: Path) -> None:
        super().__init__(stack, weights, "read")

    async def read(self, question: str, passages: Sequence[str]) -> Span:
        """The words of one passage that best answer the question. Raises ModelError."""
        import numpy as np

        async with self._client() as client:
            asked = (await _tokens(client, question))[:QUESTION_TOKENS]
            tokens = [
                (number, token)
                for number, text in enumerate(passages)
                for token in await _tokens(client, f" {text}", with_pieces=True)
            ][: ENCODER_TOKENS - MARKS - len(asked) - 1]
            ids = [BEGIN, *asked, END, END, *(token["id"] for _, token in tokens), END]
            states = np.array((await _post(client, "/embeddings", content=ids, embd_normalize=-1))[0]["embedding"])
        size = 2 * (WIDTH + 1) * 4  # its last layer, which `convert_encoder` puts at the file's end
        head = np.fromfile(self._weights, "<f4", offset=self._weights.stat().st_size - size).reshape(2, -1)
        logits = states @ head[:, :-1].T + head[:, -1]
        starts, ends = logits[-1 - len(tokens) : -1].T
        spans = (
            (first, last)
            for first in range(len(tokens))
            for last in range(first, min(first + ANSWER_TOKENS, len(tokens)))
            if tokens[first][0] == tokens[last][0]
        )
        first, last = max(spans, key=lambda span: starts[span[0]] + ends[span[1]])
        pieces = (token["piece"] for _, token in tokens[first : last + 1])  # one that splits a character is its bytes
        text = bytes(itertools.chain(*(piece.encode() if isinstance(piece, str) else piece for piece in pieces)))
        margin = round(float(starts[first] + ends[last] - logits[0].sum()), 2)
        return Span(tokens[first][0], text.decode(errors="ignore").strip(), margin)


@dataclass
class Encoders:
    ranker: Ranker | None = None
    reader: Reader | None = None


async def _fitted(client: httpx.AsyncClient, text: str, most: int) -> str:
    tokens = await _tokens(client, text)
    return text if len(tokens) <= most else (await _post(client, "/detokenize", tokens=tokens[:most]))["content"]


async def _tokens(client: httpx.AsyncClient, text: str, with_pieces: bool = False) -> Any:
    """A page's "</s>" is text, not the model's mark."""
    return (await _post(client, "/tokenize", content=text, with_pieces=with_pieces, parse_special=False))["tokens"]


async def _post(client: httpx.AsyncClient, path: str, **body: Any) -> Any:
    return (await client.post(path, json=body)).raise_for_status().json()
