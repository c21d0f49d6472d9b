"""Pages of a PDF as pictures. This runs in a parser process."""

import math
import struct
import zlib
from collections.abc import Sequence

from research_agent.core.outcomes import CallFailed

WIDTH, MAX_PIXELS = 1600, 6_000_000


def page_pictures(data: bytes, numbers: Sequence[int]) -> tuple[int, dict[int, bytes]]:
    """How many pages it has, and a PNG of each of these that it has."""
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(data) as pdf:
            pdf.init_forms()
            pictures = {}
            for number in (number for number in numbers if 1 <= number <= len(pdf)):
                page = pdf[number - 1]
                width, height = (max(1, side) for side in page.get_size())
                scale = min(WIDTH / width, math.sqrt(MAX_PIXELS / (width * height)))
                drawn = page.render(scale, rev_byteorder=True, force_bitmap_format=pypdfium2.raw.FPDFBitmap_BGR)
                pictures[number] = _png(bytes(drawn.buffer), drawn.width, drawn.height, drawn.stride)
            return len(pdf), pictures
    except pypdfium2.PdfiumError:
        raise CallFailed("unreadable", "it is damaged, or is no longer a PDF") from None


def _png(rgb: bytes, width: int, height: int, stride: int) -> bytes:
    """Pillow would add 20 MB to the install for this alone."""

    def chunk(kind: bytes, body: bytes) -> bytes:
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    lines = b"".join(b"\0" + rgb[start : start + 3 * width] for start in range(0, height * stride, stride))
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(lines, 3)) + chunk(b"IEND", b"")
