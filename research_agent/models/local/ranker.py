"""A small model that scores passages for a question, some fifty times as fast as the embedded one reads them."""

import asyncio
import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import httpx

from research_agent.core.errors import ModelUnavailable
from research_agent.models.local.runtime import Runtime
from research_agent.models.local.server import ENCODER_TOKENS
from research_agent.models.model import ModelError

QUESTION_TOKENS = 128
PASSAGE_TOKENS = ENCODER_TOKENS - QUESTION_TOKENS - 16  # there are marks, and a cut text may come out a little longer


class Ranker:
    def __init__(self, stack: contextlib.ExitStack, weights: Path) -> None:
        self._runtime, self._turn = Runtime(stack, weights, "rank"), asyncio.Lock()

    async def rank(self, question: str, passages: Sequence[str]) -> list[float]:
        """A logit for each passage: above 0 if it is more likely than not to help. Raises ModelError."""
        try:
            async with self._turn:
                await asyncio.to_thread(lambda: self._runtime.url)
                async with self._runtime.client() as client:
                    query = await _fitted(client, question, QUESTION_TOKENS)
                    documents = [await _fitted(client, text, PASSAGE_TOKENS) for text in passages]
                    results = (await _post(client, "/v1/rerank", query=query, documents=documents))["results"]
        except (ModelUnavailable, httpx.HTTPStatusError) as error:
            raise ModelError(str(error)) from None
        return [round(result["relevance_score"], 2) for result in sorted(results, key=lambda result: result["index"])]


async def _fitted(client: httpx.AsyncClient, text: str, most: int) -> str:
    tokens = (await _post(client, "/tokenize", content=text, parse_special=False))["tokens"]  # "</s>" is text here
    return text if len(tokens) <= most else (await _post(client, "/detokenize", tokens=tokens[:most]))["content"]


async def _post(client: httpx.AsyncClient, path: str, **body: Any) -> Any:
    return (await client.post(path, json=body)).raise_for_status().json()
