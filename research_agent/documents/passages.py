"""Cuts a file into the rows of a search index."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pydantic import TypeAdapter

from research_agent.core.sources import MAX_WHOLE_LIST, Outline, Sentence, spans
from research_agent.core.text.words import indexed
from research_agent.documents.blocks import Document, sentences
from research_agent.documents.read import digest_of, no_text, read_document
from research_agent.documents.tables.columns import outlines

STORED = TypeAdapter(tuple[Sentence, ...])
OUTLINES = TypeAdapter(tuple[Outline, ...])
OPENING_CHARS = 1200
Row = tuple[str, str, bool, bytes]  # the words of the heading and the text; is it an aside; its sentences


@dataclass(frozen=True)
class Passages:
    document: Document  # without its blocks and links
    opening: str  # of a document with pages, whose first one says what it is
    size: int  # in sentences
    rows: list[Row]
    digest: str
    tables: tuple[Outline, ...]


def read_passages(data: bytes, content_type: str, url: str) -> Passages:
    document = read_document(data, content_type, url, whole_page=False)
    found = sentences(document.blocks)
    if not found and data.strip():
        raise no_text(document)
    sizes = Counter(each.group for each in found)
    found = tuple(replace(each, group_size=sizes[each.group]) if each.group else each for each in found)
    rows = [_row(part) for part in _parts(found) if part[-1].kind != "heading" or len(found) == 1]
    opening = " ".join(each.text for each in found[:100] if each.page == 1)[:OPENING_CHARS]
    tables = outlines(document.blocks, is_own=True)
    return Passages(replace(document, blocks=[], links=[]), opening, len(found), rows, digest_of(data), tables)


def _parts(found: tuple[Sentence, ...]) -> Iterator[tuple[Sentence, ...]]:
    """Its passages. A table of figures that is not too long is found as one, since a question needs several rows."""

    def table(span: range) -> object:
        last = found[span[-1]]
        return last.group if last.kind == "row" and last.columns and last.group_size <= MAX_WHOLE_LIST else span

    for _, together in itertools.groupby(spans(found), table):
        yield tuple(found[at] for span in together for at in span)


def _row(part: tuple[Sentence, ...]) -> Row:
    """With a table's header once."""
    heading, last = part[0].heading, part[-1]
    words = [*last.columns, *(cell for each in part for cell in each.cells or [each.text])]
    return indexed(f"{heading} {last.caption}"), indexed(" ".join(words)), last.aside, STORED.dump_json(part)
