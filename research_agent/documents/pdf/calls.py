"""PDFium's functions that are called for each character or shape, with plain addresses in place of pointers.

Making and checking typed pointers took a third of a page's time, and two of them cannot be compared.
"""

import ctypes
from ctypes import c_double, c_int, c_uint, c_ulong, c_void_p
from typing import Any

from pypdfium2 import raw


def _plain(function: Any, result: Any, *arguments: Any) -> Any:
    return ctypes.cast(function, ctypes.PYFUNCTYPE(result, *arguments))


def address_of(handle: Any) -> int:
    return ctypes.cast(handle, c_void_p).value or 0


# These take a text page and a character's number, then the addresses that they write to.
char_code = _plain(raw.FPDFText_GetUnicode, c_uint, c_void_p, c_int)
char_is_unmapped = _plain(raw.FPDFText_HasUnicodeMapError, c_int, c_void_p, c_int)
char_object = _plain(raw.FPDFText_GetTextObject, c_void_p, c_void_p, c_int)
char_size = _plain(raw.FPDFText_GetFontSize, c_double, c_void_p, c_int)
char_origin = _plain(raw.FPDFText_GetCharOrigin, c_int, c_void_p, c_int, c_void_p, c_void_p)
char_box = _plain(raw.FPDFText_GetLooseCharBox, c_int, c_void_p, c_int, c_void_p)
char_matrix = _plain(raw.FPDFText_GetMatrix, c_int, c_void_p, c_int, c_void_p)
char_fill = _plain(raw.FPDFText_GetFillColor, c_int, c_void_p, c_int, *[c_void_p] * 4)
char_stroke = _plain(raw.FPDFText_GetStrokeColor, c_int, c_void_p, c_int, *[c_void_p] * 4)

page_child = _plain(raw.FPDFPage_GetObject, c_void_p, c_void_p, c_int)
form_child = _plain(raw.FPDFFormObj_GetObject, c_void_p, c_void_p, c_ulong)
object_kind = _plain(raw.FPDFPageObj_GetType, c_int, c_void_p)
object_clip = _plain(raw.FPDFPageObj_GetClipPath, c_void_p, c_void_p)
clip_paths = _plain(raw.FPDFClipPath_CountPaths, c_int, c_void_p)
clip_corners = _plain(raw.FPDFClipPath_CountPathSegments, c_int, c_void_p, c_int)
clip_corner = _plain(raw.FPDFClipPath_GetPathSegment, c_void_p, c_void_p, c_int, c_int)
text_font = _plain(raw.FPDFTextObj_GetFont, c_void_p, c_void_p)
text_mode = _plain(raw.FPDFTextObj_GetTextRenderMode, c_int, c_void_p)
