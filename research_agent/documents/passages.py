"""Cuts a file into the rows of a search index."""

from collections import Counter
from dataclasses import dataclass, replace

from pydantic import TypeAdapter

from research_agent.core.outcomes import CallFailed
from research_agent.core.passages import spans
from research_agent.core.sources import Sentence
from research_agent.core.text import indexed
from research_agent.documents.blocks import sentences
from research_agent.documents.read import read_document

STORED = TypeAdapter(tuple[Sentence, ...])


@dataclass(frozen=True)
class Passages:
    title: str
    date: str | None
    size: int  # in sentences
    rows: list[tuple[str, str, bool, bytes]]  # the words of the heading and the text; is it an aside; its sentences


def read_passages(data: bytes, content_type: str, url: str) -> Passages:
    document = read_document(data, content_type, url, whole_page=False)
    found = sentences(document.blocks)
    if not found and data.strip():
        raise CallFailed("empty_content", "no text was found in it")
    sizes = Counter(each.group for each in found)
    found = tuple(replace(each, group_size=sizes[each.group]) if each.group else each for each in found)
    parts = (found[span.start : span.stop] for span in spans(found))
    rows = [
        (
            indexed(part[0].heading),
            indexed(" ".join(each.text for each in part)),
            part[-1].aside,
            STORED.dump_json(part),
        )
        for part in parts
        if part[-1].kind != "heading" or len(found) == 1
    ]
    return Passages(document.title, document.date, len(found), rows)
