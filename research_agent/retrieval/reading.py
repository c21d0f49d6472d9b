"""The parts of a document that the decider asked to have read in order: a section, some pages, or the whole."""

import re
from collections.abc import Mapping
from typing import Any

from research_agent.core.proposals import asks_for_whole
from research_agent.core.sources import Passage, Source, passages
from research_agent.core.text.words import squeeze

MAX_SECTIONS = 30


def parts_asked_for(source: Source, args: Mapping[str, Any]) -> list[Passage]:
    section = squeeze(re.split(" [›>] ", str(args.get("section") or ""))[-1])
    pages, is_whole = _pages(str(args.get("pages") or "")), asks_for_whole(args)
    if not (section or pages or is_whole):
        return []
    every = passages(source)
    if in_section := _section(every, section) if section else []:
        return in_section
    if on_pages := [part for part in every if (page := part.sentences[0].page) and any(page in span for span in pages)]:
        return on_pages
    return ([part for part in every if not part.sentences[-1].aside] or every) if is_whole else []


def _section(every: list[Passage], name: str) -> list[Passage]:
    """Under a heading of just that name, or else under those that hold it."""
    headings = [[squeeze(each) for each in part.sentences[0].heading.split(" › ")] for part in every]
    names = {each for above in headings for each in above}
    wanted = {name} & names or {each for each in names if name in each}
    found, within = [], set[str]()
    for part, above in zip(every, headings, strict=True):
        # A path keeps only its last two headings, so a deep subsection is known by the one above it.
        start = next((at for at, each in enumerate(above) if each in wanted or (not at and each in within)), None)
        within = set() if start is None else within.union(above[start:])
        found += [part] if within else []
    return found


def _pages(typed: str) -> list[range]:
    spans = re.findall(r"([0-9]{1,6})(?:\s*(?:[-–—]|to)\s*([0-9]{1,6}))?", typed)
    return [range(int(first), int(last or first) + 1) for first, last in spans]


def outline(source: Source) -> tuple[str, ...]:
    """Its sections, and if they are few, their subsections."""
    paths = [each.heading.split(" › ") for each in source.sentences if each.heading and not each.aside]
    names = dict.fromkeys(name for path in paths for name in path)
    return tuple(names if len(names) <= MAX_SECTIONS else dict.fromkeys(path[0] for path in paths))
