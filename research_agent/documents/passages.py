"""Cuts a file into the passages of a search index."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from research_agent.core.outcomes import CallFailed
from research_agent.core.text import estimate_tokens, one_line, shorten, terms
from research_agent.documents.blocks import Block
from research_agent.documents.read import read_document

PASSAGE_TOKENS = 150


@dataclass(frozen=True)
class Passages:
    title: str
    rows: list[tuple[str, str, str, str]]  # the terms of the title, the heading and the text; then a snippet


def read_passages(data: bytes, content_type: str, url: str, file_name: str) -> Passages:
    document = read_document(data, content_type, url, whole_page=False)
    if not any(block.text.strip() for block in document.blocks) and data.strip():
        raise CallFailed("empty_content", "no text was found in it")
    title = " ".join(terms(f"{document.title} {file_name.rpartition('.')[0]}"))
    rows = [
        (title, " ".join(terms(heading)), " ".join(terms(text)), shorten(text, 200))
        for heading, text in _passages(document.blocks)
    ]
    return Passages(document.title or one_line(file_name), rows)


def _passages(blocks: Sequence[Block]) -> Iterator[tuple[str, str]]:
    headings: list[str] = []
    texts: list[str] = []
    size = 0
    for at, block in enumerate(blocks, 1):
        headings.append(block.heading)
        texts.append(block.text)
        size += estimate_tokens(block.text)
        if size >= PASSAGE_TOKENS or at == len(blocks):
            yield " ".join(dict.fromkeys(headings)), " ".join(texts)
            headings, texts, size = [], [], 0
