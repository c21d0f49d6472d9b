"""Bytes to text, for files and pipes, which do not declare their encoding."""

import chardet


def decode(data: bytes) -> str:
    """Binary data, which has no encoding, comes out with its control characters for the caller to refuse."""
    found = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data) + 1)
    return data.decode(found["encoding"] or "utf-8", "replace")
