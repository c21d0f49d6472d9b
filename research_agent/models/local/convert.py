"""Safetensors to GGUF, a tensor at a time: for Llama-shaped models with a byte-level tokenizer, and XLM-RoBERTa."""

import base64
import contextlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import numpy as np
from numpy.typing import NDArray

from research_agent.core.errors import SetupError
from research_agent.core.system.tensors import float32, stored_tensors

Quant = gguf.GGMLQuantizationType
Progress = Callable[[int, int], None]

ARCHITECTURES = {"granite": gguf.MODEL_ARCH.GRANITE, "llama": gguf.MODEL_ARCH.LLAMA, "bert": gguf.MODEL_ARCH.BERT}
# Narrower models lose too much at four bits, and are small enough at eight.
FOUR_BIT_FROM_WIDTH = 2048
BOS, PAD, EOS, UNKNOWN = range(4)
UNUSED_POSITIONS = 2  # RoBERTa counts positions from after its padding token


class Tensor(NamedTuple):
    name: str  # in the checkpoint
    stored: NDArray[Any]
    kind: Quant


def read_json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes()))


@contextlib.contextmanager
def _writing(
    target: Path, architecture: str, config: dict[str, Any], tensors: Sequence[Tensor], progress: Progress
) -> Iterator[gguf.GGUFWriter]:
    """Describes what all the models have, lets the caller describe the rest, and then writes the file."""
    names = gguf.get_tensor_name_map(ARCHITECTURES[architecture], config["num_hidden_layers"])
    with contextlib.closing(gguf.GGUFWriter(target, architecture)) as writer:
        writer.add_block_count(config["num_hidden_layers"])
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_head_count(config["num_attention_heads"])
        yield writer
        for name, stored, kind in tensors:
            block, block_bytes = gguf.GGML_QUANT_SIZES[kind]
            renamed = names.get_name(name, try_suffixes=(".weight", ".bias")) or name
            writer.add_tensor_info(renamed, stored.shape, np.dtype("<f4"), stored.size // block * block_bytes, kind)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for done, (name, stored, kind) in enumerate(tensors, 1):
            writer.write_tensor_data(gguf.quants.quantize(_rotary_layout(name, float32(stored), config), kind))
            progress(done, len(tensors))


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


def convert_decoder(folder: Path, target: Path, progress: Progress) -> None:
    config = read_json(folder / "config.json")
    pre = pre_tokenizer(config)
    tensors = [Tensor(name, stored, _quant(name, stored, config)) for name, stored in stored_tensors(folder)]
    with _writing(target, config["model_type"], config, tensors, progress) as writer:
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
        _describe_tokenizer(writer, folder, config, pre)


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


def convert_encoder(folder: Path, target: Path, progress: Progress) -> None:
    config = read_json(folder / "config.json")
    config["max_position_embeddings"] -= UNUSED_POSITIONS
    tensors = []
    for whole_name, values in stored_tensors(folder):
        if "position_ids" in (name := whole_name.removeprefix("roberta.")) or name.startswith("pooler"):
            continue
        is_small = values.ndim == 1 or any(part in name for part in ("position", "token_type", "classifier"))
        rows = values[UNUSED_POSITIONS:] if "position_embeddings" in name else values
        tensors.append(Tensor(name, rows, Quant.F32 if is_small else Quant.Q8_0))
    with _writing(target, "bert", config, tensors, progress) as writer:
        writer.add_layer_norm_eps(config["layer_norm_eps"])
        writer.add_causal_attention(False)
        writer.add_token_type_count(config["type_vocab_size"])
        _describe_unigrams(writer, folder, config)


def _describe_unigrams(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    tokenizer = read_json(folder / "tokenizer.json")
    vocabulary = tokenizer["model"]["vocab"]
    normalizers = tokenizer["normalizer"].get("normalizers", [tokenizer["normalizer"]])
    kinds = [gguf.TokenType.CONTROL] * 3 + [gguf.TokenType.UNKNOWN] + [gguf.TokenType.NORMAL] * (len(vocabulary) - 4)
    unused = range(len(vocabulary), config["vocab_size"])
    writer.add_tokenizer_model("t5")
    writer.add_tokenizer_pre("default")
    writer.add_token_list([text for text, _ in vocabulary] + [f"[PAD{number}]" for number in unused])
    writer.add_token_types(kinds + [gguf.TokenType.UNUSED] * len(unused))
    writer.add_token_scores([score for _, score in vocabulary] + [0.0] * len(unused))
    writer.add_precompiled_charsmap(base64.b64decode(normalizers[0]["precompiled_charsmap"]))
    writer.add_add_space_prefix(True)
    writer.add_remove_extra_whitespaces(True)
    writer.add_bos_token_id(BOS)
    writer.add_pad_token_id(PAD)
    writer.add_eos_token_id(EOS)
    writer.add_sep_token_id(EOS)
    writer.add_unk_token_id(UNKNOWN)
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(True)
    writer.add_add_sep_token(True)
