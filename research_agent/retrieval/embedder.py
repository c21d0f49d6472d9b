"""Turns texts into vectors, which are close when the texts mean the same. It runs in the parsers' processes.

The model is small enough for numpy, whose matrix products take a third of the CPU time that llama.cpp's do.
"""

import functools
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import sentencepiece
from numpy.typing import NDArray

from research_agent.core.outcomes import CallFailed
from research_agent.core.system.tensors import float32, stored_tensors

Floats = NDArray[np.float32]
MAX_TOKENS, MAX_CHARS = 192, 2000
LENGTH = 400  # of every vector. Its largest part is then about 100
BOS, EOS, UNKNOWN = 0, 2, 3
FIRST_POSITION = 2  # RoBERTa counts positions from after its padding token


def embed(folder: Path, texts: Sequence[str]) -> bytes:
    """For each text, a vector with a signed byte for each dimension."""
    try:
        vectors = _encoder(folder).encode(texts)
    except (OSError, ValueError, KeyError, RuntimeError):
        raise CallFailed("unreadable", "it is damaged") from None
    vectors *= LENGTH / np.linalg.norm(vectors, axis=1, keepdims=True)
    return bytes(np.rint(vectors).clip(-127, 127).astype(np.int8).tobytes())


class Encoder:
    """XLM-RoBERTa, from the publisher's own files."""

    def __init__(self, folder: Path) -> None:
        self._config = json.loads((folder / "config.json").read_bytes())
        pieces = (folder / "sentencepiece.bpe.model").read_bytes()
        self._tokenizer = sentencepiece.SentencePieceProcessor(model_proto=pieces)
        stored = dict(stored_tensors(folder))
        self._words = stored.pop("embeddings.word_embeddings.weight")  # nine tenths of the model, so it stays on disk
        self._weights = {name: float32(values) for name, values in stored.items()}

    def encode(self, texts: Sequence[str]) -> Floats:
        """The tokens of all the texts are the rows of one matrix, so nothing is padded."""
        tokens = [self._tokens(text) for text in texts]
        starts = np.cumsum([0, *map(len, tokens[:-1])])
        positions = np.concatenate([np.arange(len(own)) + FIRST_POSITION for own in tokens])
        rows = (
            float32(self._words[np.concatenate(tokens)]) + self._weights["embeddings.token_type_embeddings.weight"][0]
        )
        rows = self._norm("embeddings", rows + self._weights["embeddings.position_embeddings.weight"][positions])
        for left in reversed(range(layers := self._config["num_hidden_layers"])):
            # A text's vector is that of its first token, so the last layer works on no other.
            rows = self._layer(f"encoder.layer.{layers - 1 - left}", rows, starts, only_firsts=not left)
        return rows

    def _tokens(self, text: str) -> list[int]:
        pieces = self._tokenizer.encode(text[:MAX_CHARS])[: MAX_TOKENS - 2]
        return [BOS, *(piece + 1 if piece else UNKNOWN for piece in pieces), EOS]  # the model's ids are one higher

    def _layer(self, name: str, rows: Floats, starts: NDArray[np.int64], only_firsts: bool) -> Floats:
        kept = rows[starts] if only_firsts else rows
        keys, values = (
            np.split(self._dense(f"{name}.attention.self.{of}", rows), starts[1:]) for of in ("key", "value")
        )
        queries = np.split(self._dense(f"{name}.attention.self.query", kept), len(kept) if only_firsts else starts[1:])
        seen = np.concatenate(list(map(self._attend, queries, keys, values)))
        kept = self._norm(f"{name}.attention.output", kept + self._dense(f"{name}.attention.output.dense", seen))
        wide = _gelu(self._dense(f"{name}.intermediate.dense", kept))
        return self._norm(f"{name}.output", kept + self._dense(f"{name}.output.dense", wide))

    def _attend(self, *parts: Floats) -> Floats:
        heads = self._config["num_attention_heads"]
        queries, keys, values = (part.reshape(len(part), heads, -1).swapaxes(0, 1) for part in parts)
        weights = queries * queries.shape[-1] ** -0.5 @ keys.swapaxes(1, 2)
        weights -= weights.max(axis=-1, keepdims=True)
        np.exp(weights, out=weights)
        seen: Floats = weights @ values / weights.sum(axis=-1, keepdims=True)
        return seen.swapaxes(0, 1).reshape(parts[0].shape)

    def _dense(self, name: str, rows: Floats) -> Floats:
        product = rows @ self._weights[f"{name}.weight"].T
        product += self._weights[f"{name}.bias"]
        return product

    def _norm(self, name: str, rows: Floats) -> Floats:
        rows -= rows.mean(axis=1, keepdims=True)
        rows /= np.sqrt(np.square(rows).mean(axis=1, keepdims=True) + self._config["layer_norm_eps"])
        return rows * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


def _gelu(rows: Floats) -> Floats:
    """By the usual approximation, since numpy has no erf. In place, and a few rows at a time to stay in the cache."""
    for part in np.array_split(rows, len(rows) // 32 + 1):
        part *= 0.5 + 0.5 * np.tanh(part * (0.7978846 + 0.0356774 * part * part))
    return rows


_encoder = functools.lru_cache(maxsize=1)(Encoder)
