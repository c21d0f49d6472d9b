"""Two small models that skim for the embedded one, at a twentieth of its time for each token.

Their prompt is JSON, a question and passages, so that they are logged, budgeted and resumed as any model is.
"""

import asyncio
import contextlib
import itertools
import json
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import httpx

from research_agent.core.errors import ModelUnavailable
from research_agent.models.local.runtime import Runtime
from research_agent.models.local.server import ENCODER_TOKENS
from research_agent.models.model import ModelError, Reply, Request, Tokens

BEGIN, END = 0, 2
MARKS = 4  # the tokens around and between a question and its text
QUESTION_TOKENS, ANSWER_TOKENS = 128, 30
WIDTH = 768  # of the reader's states


class _Encoder(ABC):
    def __init__(self, stack: contextlib.ExitStack, weights: Path, job: str) -> None:
        self._runtime, self._turn = Runtime(stack, weights, job), asyncio.Lock()

    async def complete(self, request: Request) -> Reply:
        async with self._turn:
            try:
                await asyncio.to_thread(lambda: self._runtime.url)
                async with self._runtime.client() as client:
                    found, tokens = await self._skim(client, **json.loads(request.prompt))
            except (ModelUnavailable, httpx.HTTPStatusError) as error:
                raise ModelError(str(error)) from None
        return Reply(json.dumps(found, ensure_ascii=False), tokens=Tokens(tokens))

    @abstractmethod
    async def _skim(self, client: httpx.AsyncClient, question: str, passages: list[str]) -> tuple[dict[str, Any], int]:
        """The reply, and the tokens that were read."""


class Ranker(_Encoder):
    """Replies with a score for each passage: a logit, above 0 if it is more likely than not to help."""

    def __init__(self, stack: contextlib.ExitStack, weights: Path) -> None:
        super().__init__(stack, weights, "rank")

    async def _skim(self, client: httpx.AsyncClient, question: str, passages: list[str]) -> tuple[dict[str, Any], int]:
        async def fitted(text: str, most: int) -> str:
            tokens = await _tokens(client, text)
            return (
                text if len(tokens) <= most else (await _post(client, "/detokenize", tokens=tokens[:most]))["content"]
            )

        room = ENCODER_TOKENS - QUESTION_TOKENS - 4 * MARKS  # a text that was cut may come out a little longer
        query, documents = await fitted(question, QUESTION_TOKENS), [await fitted(text, room) for text in passages]
        reply = await _post(client, "/v1/rerank", query=query, documents=documents)
        results = sorted(reply["results"], key=lambda result: result["index"])
        return {"scores": [round(result["relevance_score"], 2) for result in results]}, reply["usage"]["prompt_tokens"]


class Reader(_Encoder):
    """Replies with the words of one passage that best answer the question, and by how much they beat no answer."""

    def __init__(self, stack: contextlib.ExitStack, weights: Path) -> None:
        super().__init__(stack, weights, "read")
        self._weights = weights

    async def _skim(self, client: httpx.AsyncClient, question: str, passages: list[str]) -> tuple[dict[str, Any], int]:
        import numpy as np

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
        return {"passage": tokens[first][0], "answer": text.decode(errors="ignore").strip(), "margin": margin}, len(ids)


async def _tokens(client: httpx.AsyncClient, text: str, with_pieces: bool = False) -> Any:
    """A page's "</s>" is text, not the model's mark."""
    return (await _post(client, "/tokenize", content=text, with_pieces=with_pieces, parse_special=False))["tokens"]


async def _post(client: httpx.AsyncClient, path: str, **body: Any) -> Any:
    return (await client.post(path, json=body)).raise_for_status().json()
