"""Safetensors to GGUF for the ranker, which has the shape of XLM-RoBERTa."""

import base64
import contextlib
from pathlib import Path
from typing import Any

import gguf

from research_agent.models.local.checkpoint import Progress, Quant, Tensor, read_json, stored_tensors, write

BOS, PAD, EOS, UNKNOWN = range(4)
UNUSED_POSITIONS = 2  # RoBERTa counts positions from after its padding token


def convert(folder: Path, target: Path, progress: Progress) -> None:
    config = read_json(folder / "config.json")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
    stored = {name.removeprefix("roberta."): values for name, values in stored_tensors(folder)}
    tensors = []
    for name, values in stored.items():
        if "position_ids" in name or name.startswith("pooler"):
            continue
        is_small = values.ndim == 1 or any(part in name for part in ("position", "token_type", "classifier"))
        rows = values[UNUSED_POSITIONS:] if "position_embeddings" in name else values
        renamed = names.get_name(name, try_suffixes=(".weight", ".bias")) or name
        tensors.append(Tensor(renamed, rows, Quant.F32 if is_small else Quant.Q8_0))
    with contextlib.closing(gguf.GGUFWriter(target, "bert")) as writer:
        _describe_network(writer, config)
        _describe_unigrams(writer, folder, config)
        _describe_marks(writer)
        write(writer, tensors, progress)


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"] - UNUSED_POSITIONS)
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_token_type_count(config["type_vocab_size"])


def _describe_unigrams(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    tokenizer = read_json(folder / "tokenizer.json")
    vocabulary = tokenizer["model"]["vocab"]
    normalizers = tokenizer["normalizer"].get("normalizers", [tokenizer["normalizer"]])
    writer.add_tokenizer_model("t5")
    writer.add_tokenizer_pre("default")
    _add_tokens(writer, [text for text, _ in vocabulary], config)
    writer.add_token_scores([score for _, score in vocabulary] + [0.0] * (config["vocab_size"] - len(vocabulary)))
    writer.add_precompiled_charsmap(base64.b64decode(normalizers[0]["precompiled_charsmap"]))
    writer.add_add_space_prefix(True)
    writer.add_remove_extra_whitespaces(True)


def _add_tokens(writer: gguf.GGUFWriter, texts: list[str], config: dict[str, Any]) -> None:
    kinds = [gguf.TokenType.CONTROL] * 3 + [gguf.TokenType.UNKNOWN] + [gguf.TokenType.NORMAL] * (len(texts) - 4)
    unused = range(len(texts), config["vocab_size"])
    writer.add_token_list([*texts, *(f"[PAD{number}]" for number in unused)])
    writer.add_token_types([*kinds, *(gguf.TokenType.UNUSED for _ in unused)])


def _describe_marks(writer: gguf.GGUFWriter) -> None:
    writer.add_bos_token_id(BOS)
    writer.add_pad_token_id(PAD)
    writer.add_eos_token_id(EOS)
    writer.add_sep_token_id(EOS)
    writer.add_unk_token_id(UNKNOWN)
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(True)
    writer.add_add_sep_token(True)
