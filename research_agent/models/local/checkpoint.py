"""Reads a folder of safetensors, and writes its tensors to a GGUF file one at a time."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

Quant = gguf.GGMLQuantizationType
Progress = Callable[[int, int], None]

DTYPES = {"BF16": "<u2", "F16": "<f2", "F32": "<f4", "I64": "<i8"}


@dataclass(frozen=True)
class Tensor:
    name: str  # in the GGUF file
    stored: NDArray[Any]
    kind: Quant
    arrange: Callable[[NDArray[np.float32]], NDArray[np.float32]] = np.asarray


def read_json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes()))


def stored_tensors(folder: Path) -> Iterator[tuple[str, NDArray[Any]]]:
    for path in sorted(folder.glob("*.safetensors")):
        with path.open("rb") as file:
            header_size = int.from_bytes(file.read(8), "little")
            header = json.loads(file.read(header_size))
        header.pop("__metadata__", None)
        for name, info in header.items():
            start = 8 + header_size + info["data_offsets"][0]
            yield name, np.memmap(path, DTYPES[info["dtype"]], "r", start, tuple(info["shape"]))


def float32(stored: NDArray[Any]) -> NDArray[np.float32]:
    if stored.dtype == np.uint16:  # bfloat16 is the upper half of a float32
        return np.asarray(stored.astype(np.uint32) << 16).view(np.float32)
    return np.asarray(stored, np.float32)


def write(writer: gguf.GGUFWriter, tensors: Sequence[Tensor], progress: Progress) -> None:
    for tensor in tensors:
        block, block_bytes = gguf.GGML_QUANT_SIZES[tensor.kind]
        size = tensor.stored.size // block * block_bytes
        writer.add_tensor_info(tensor.name, tensor.stored.shape, np.dtype("<f4"), size, tensor.kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for done, tensor in enumerate(tensors, 1):
        writer.write_tensor_data(gguf.quants.quantize(tensor.arrange(float32(tensor.stored)), tensor.kind))
        progress(done, len(tensors))
