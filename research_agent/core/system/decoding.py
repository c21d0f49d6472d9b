"""Bytes to text, for files and pipes, which do not declare their encoding."""

import contextlib
import ctypes
import sys


def decode(data: bytes) -> str:
    """Binary data, which has no encoding, comes out with its control characters for the caller to refuse."""
    import chardet

    found = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data) + 1)
    return data.decode(found["encoding"] or "utf-8", "replace")


def free_encoding_tables() -> None:
    """chardet keeps 25 MB of them once it has read any file. It loads them again if it needs them."""
    if models := sys.modules.get("chardet.models"):
        for cached in (each for each in vars(models).values() if hasattr(each, "cache_clear")):
            cached.cache_clear()
        with contextlib.suppress(AttributeError, TypeError):  # only glibc has to be told to give memory back
            ctypes.CDLL(None).malloc_trim(0)
