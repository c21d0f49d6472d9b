"""Reads a model's weights from safetensors files."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

DTYPES = {"BF16": "<u2", "F16": "<f2", "F32": "<f4", "I64": "<i8"}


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
