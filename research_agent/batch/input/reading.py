"""Reads a batch's input, in whichever format it is."""

import contextlib
import re
import sys
from pathlib import Path

from research_agent.batch.input.delimited import read_delimited
from research_agent.batch.input.records import read_json
from research_agent.batch.input.table import MAX_INPUT_MB, IsHeader, Table
from research_agent.core.errors import SetupError
from research_agent.core.outcomes import CallFailed
from research_agent.core.system.decoding import decode
from research_agent.documents.parsers import shared_parsers

WORKBOOK_SECONDS = 300
STDIN = Path("-")
FORMATS = "Save it as text, CSV, TSV, xlsx, JSON or JSONL."
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(path: Path, is_header: IsHeader, sheet: str | None = None) -> Table:
    data, suffix = _bytes(path), path.suffix.lower()
    if data.startswith(_WORKBOOK):
        return _workbook(data, is_header, sheet)
    if sheet:
        raise SetupError("It is no workbook, so leave --sheet out.")
    text = decode(data).lstrip("\ufeff")
    if text.count("\0", 0, 2000) > 5 or text.startswith(("%PDF-", "{\\rtf")):
        raise SetupError(f"It is not text. {FORMATS}")
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'\s*(\[\s*)*(\{\s*"|(?<=[\[\s])"[^\n]*"\s*[,\]])', text):
        return read_json(text, is_header)
    return read_delimited(text, is_header, is_named_table=suffix in (".csv", ".tsv", ".tab", ".psv"))


def _bytes(path: Path) -> bytes:
    if path == STDIN and (not sys.stdin or sys.stdin.isatty()):
        raise SetupError("Nothing is piped in. Name a file of questions.")
    try:
        with contextlib.nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as file:
            data = file.read(MAX_INPUT_MB * 2**20 + 1)
    except OSError as error:
        raise SetupError(f"It cannot be read: {error.strerror}. Name a file of questions.") from None
    if len(data) > MAX_INPUT_MB * 2**20:
        raise SetupError(f"It is larger than {MAX_INPUT_MB} MB. Split it.")
    return data


def _workbook(data: bytes, is_header: IsHeader, sheet: str | None) -> Table:
    """In a parser process, whose memory and time are limited."""
    try:
        with shared_parsers as parsers:
            from research_agent.batch.input.workbook import read_workbook  # slow, so the process starts meanwhile

            found = parsers.run_blocking(WORKBOOK_SECONDS, read_workbook, data, is_header, sheet)
    except CallFailed as failure:
        if failure.reason != "unreadable":
            raise
        raise SetupError(f"It cannot be read as a workbook: {failure.detail}. {FORMATS}") from None
    if isinstance(found, SetupError):
        raise found
    return found
