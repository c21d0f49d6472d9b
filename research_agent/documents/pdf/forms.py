"""What was typed or ticked in a form, in the places where it shows, and what a reviewer struck out or noted."""

import ctypes
import math
from collections.abc import Iterator
from typing import Any

import pypdfium2
from pypdfium2 import raw

from research_agent.core.text.words import one_line
from research_agent.documents.pdf.shapes import Rect

_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_TYPED = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_NO_COMMENTS = (raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)
_PASSWORD = 1 << 13


def entries(page: pypdfium2.PdfPage, matrix: Any) -> Iterator[tuple[str, Rect]]:
    for note in _annotations(page):
        raw.FPDFAnnot_GetRect(note, box := raw.FS_RECTF())
        rect = Rect(*matrix.on_rect(box.left, box.bottom, box.right, box.top))
        if math.isfinite(sum(rect)) and (text := " ".join(_shown(note, page.formenv).split())):
            yield text, rect


def strokes(page: pypdfium2.PdfPage, matrix: Any) -> Iterator[Rect]:
    """A mark that strikes out has four corners around each line of text, and is drawn through their middle."""
    for note in (each for each in _annotations(page) if raw.FPDFAnnot_GetSubtype(each) == raw.FPDF_ANNOT_STRIKEOUT):
        for line in range(raw.FPDFAnnot_CountAttachmentPoints(note)):
            raw.FPDFAnnot_GetAttachmentPoints(note, line, corners := raw.FS_QUADPOINTSF())
            xs, ys = ([getattr(corners, f"{axis}{number}") for number in "1234"] for axis in "xy")
            if math.isfinite(sum(xs + ys)):
                yield Rect(*matrix.on_rect(min(xs), sum(ys) / 4, max(xs), sum(ys) / 4))


def comments(page: pypdfium2.PdfPage) -> Iterator[tuple[str, str]]:
    """The author and the words of each note that a reviewer left. Text that shows on the page is none."""
    for note in _annotations(page):
        author, text = (one_line(_string(raw.FPDFAnnot_GetStringValue, note, key)) for key in (b"T", b"Contents"))
        if text and raw.FPDFAnnot_GetSubtype(note) not in _NO_COMMENTS:
            yield author, text


def _annotations(page: pypdfium2.PdfPage) -> Iterator[Any]:
    for at in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, at)
        if not raw.FPDFAnnot_GetFlags(note) & _UNSEEN:
            yield note
        raw.FPDFPage_CloseAnnot(note)


def _shown(note: Any, form: Any) -> str:
    subtype = raw.FPDFAnnot_GetSubtype(note)
    if subtype == raw.FPDF_ANNOT_FREETEXT:
        return _string(raw.FPDFAnnot_GetStringValue, note, b"Contents")
    if subtype != raw.FPDF_ANNOT_WIDGET or not form:
        return ""
    kind = raw.FPDFAnnot_GetFormFieldType(form, note)
    if kind in _TICKED:
        return "[x]" if raw.FPDFAnnot_IsChecked(form, note) else "[ ]"
    if kind not in _TYPED or raw.FPDFAnnot_GetFormFieldFlags(form, note) & _PASSWORD:
        return ""
    # A choice may be stored as a code, and shown as a label.
    options = range(raw.FPDFAnnot_GetOptionCount(form, note))
    chosen = [at for at in options if raw.FPDFAnnot_IsOptionSelected(form, note, at)]
    labels = ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, note, at) for at in chosen)
    return labels or _string(raw.FPDFAnnot_GetFormFieldValue, form, note)


def _string(function: Any, *arguments: Any) -> str:
    size = function(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    function(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw[:-2].decode("utf-16-le", "ignore")
