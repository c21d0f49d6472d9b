"""Safetensors to GGUF, one tensor at a time, for Llama-shaped models with a byte-level BPE tokenizer."""

import contextlib
import functools
import re
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from research_agent.core.errors import SetupError
from research_agent.models.local.checkpoint import Progress, Quant, Tensor, read_json, stored_tensors, write

ARCHITECTURES = {"granite": gguf.MODEL_ARCH.GRANITE, "llama": gguf.MODEL_ARCH.LLAMA}
# Narrower models lose too much at four bits, and are small enough at eight.
FOUR_BIT_FROM_WIDTH = 2048


def pre_tokenizer(config: dict[str, Any]) -> str:
    """llama.cpp's name for the model's word splitting; refuses a model that would convert wrongly."""
    if config.get("model_type") == "granite" and config.get("vocab_size", 0) < 50_000:
        return "refact"
    if config.get("model_type") == "llama" and config.get("vocab_size") == 49_152:
        return "smollm"
    raise SetupError(
        f"These weights (type {config.get('model_type')}) cannot be converted: only Granite 3 and SmolLM2 can. "
        "Name a GGUF file or repository instead."
    )


def convert(folder: Path, target: Path, progress: Progress) -> None:
    config = read_json(folder / "config.json")
    pre = pre_tokenizer(config)
    names = gguf.get_tensor_name_map(ARCHITECTURES[config["model_type"]], config["num_hidden_layers"])
    tensors = [
        Tensor(
            names.get_name(name, try_suffixes=(".weight", ".bias")) or name,
            stored,
            _quant(name, stored, config),
            functools.partial(_rotary_layout, name, config=config),
        )
        for name, stored in stored_tensors(folder)
    ]
    with contextlib.closing(gguf.GGUFWriter(target, config["model_type"])) as writer:
        _describe_network(writer, config)
        _describe_tokenizer(writer, folder, config, pre)
        write(writer, tensors, progress)


def _quant(name: str, stored: NDArray[Any], config: dict[str, Any]) -> Quant:
    if stored.ndim == 1:
        return Quant.F32
    is_vocabulary = "embed_tokens" in name or "lm_head" in name
    return Quant.Q8_0 if is_vocabulary or config["hidden_size"] < FOUR_BIT_FROM_WIDTH else Quant.Q4_0


def _rotary_layout(name: str, values: NDArray[np.float32], config: dict[str, Any]) -> NDArray[np.float32]:
    """ggml rotates neighbouring rows of a head, where the checkpoint pairs its two halves."""
    if "q_proj" not in name and "k_proj" not in name:
        return values
    heads = config["num_attention_heads" if "q_proj" in name else "num_key_value_heads"]
    return values.reshape(heads, 2, -1, *values.shape[1:]).swapaxes(1, 2).reshape(values.shape)


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_vocab_size(config["vocab_size"])
    if config["model_type"] == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _describe_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any], pre: str) -> None:
    tokenizer = read_json(folder / "tokenizer.json")
    tokens = [(f"[PAD{n}]", gguf.TokenType.UNUSED) for n in range(config["vocab_size"])]
    for text, number in tokenizer["model"]["vocab"].items():
        tokens[number] = (text, gguf.TokenType.NORMAL)
    for added in tokenizer["added_tokens"]:
        is_control = added["special"] or re.fullmatch(r"<\|.+\|>", added["content"])
        tokens[added["id"]] = (added["content"], gguf.TokenType.CONTROL if is_control else gguf.TokenType.USER_DEFINED)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre)
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([kind for _, kind in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(read_json(folder / "tokenizer_config.json")["chat_template"])
