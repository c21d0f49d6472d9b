"""Tells a document's notes and its list of references from its text, and finds the one that a mark names."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from research_agent.core.text.words import one_line
from research_agent.documents.blocks import Block
from research_agent.documents.citing.marks import (
    ENDS_A_SENTENCE,
    OPEN,
    RAISED,
    RAISED_LABEL,
    SOURCE_WORD,
    YEAR,
    hrefs_in,
    labels_in,
    linked,
    take_marks,
    without_links,
)

_TITLE = (
    rf"(?:\d+\.? )?(?:{SOURCE_WORD}|(?:key |cited )(?:sources|citations|references)|works cited|bibliogra\w+|footnotes"
    r"|endnotes|further reading|external links|literatur\w*|quellen\w+|einzelnachweise|références|referencias"
    r"|referências|obras citadas|литература|список литературы"
    r"|参考(?:文献|资料|资讯|链接|来源)|參考(?:文獻|資料)|引用(?:文献|的著作)?"
    r"|脚注|참고 ?(?:문헌|자료)) ?[:：]?"
)
LIST_TITLE = re.compile(_TITLE, re.IGNORECASE)
_BRACKETED = re.compile(
    rf"[\[［【〔](?:(?:\^|note )([^\]]{{1,40}})|(\d{{1,3}}))[\]］】〕][:：.]? ?|([{RAISED}]+) ?|\^(\d{{1,3}}) ?"
)
_NUMBERED = re.compile(r"[(（]?(\d{1,3})(?:[.)）、．](?!\d) ?| )")
_LINK_AMONG_WORDS = re.compile(rf"\b[a-z]+ \(?{OPEN}(?!http|www)")
_WORD_NOTE = re.compile(r"(?:^| › )(?:Foot|End)note (\S+)")
_AUTHOR = r"[^\W\d_][\w'’-]+"
_AND_OTHERS = rf"(?: et al\.?| (?:and|&|und|et|y) {_AUTHOR}|等)?"
_WORK = re.compile(
    rf"(?:(?:see|e\.g\.,?|cf\.) )?(?P<author>{_AUTHOR})[^\d;]{{0,60}}?(?P<year>{YEAR})"
    r"(?:[,:] ?(?:pp?\. ?)?[\d–-]+)?"
)
_BY_AUTHOR = re.compile(
    rf"(?P<author>{_AUTHOR}){_AND_OTHERS}(?P<dated> ?[(（](?P<year>{YEAR})[)）])"
    r"|[(（](?P<works>[^()（）]{6,300})[)）]"
)


@dataclass
class Entry:
    place: int  # of its block
    text: str
    label: str = ""
    is_note: bool = False

    @property
    def hrefs(self) -> list[str]:
        return list(hrefs_in(self.text))


class References:
    def __init__(self, blocks: Sequence[Block]) -> None:
        self.blocks = [part for block in blocks for part in _parted(block)]
        self.places: set[int] = set()  # of the blocks that are no part of the text
        self.entries: list[Entry] = []
        self._numbered: list[Entry] = []  # which may be a list's items
        self._sort_blocks()
        self._take_numbered()
        self.by_label: dict[str, list[Entry]] = defaultdict(list)
        for entry in self.entries:
            self.by_label[entry.label].append(entry)

    def named(self, label: str, is_raised: bool, place: int) -> Entry | None:
        """Each answer of a chat has its own list, so it is the next of that label. Footnote 1 is not reference [1]."""
        every = self.by_label.get(label, [])
        found = [entry for entry in every if entry.is_note == is_raised] or every
        return next((entry for entry in found if entry.place > place), found[-1] if found else None)

    def with_works_linked(self, text: str) -> str:
        """Makes a link of each "(Holm, 2020)" and "Holm (2020)" that the list has."""

        def as_links(found: re.Match[str]) -> str:
            named = (
                [_WORK.fullmatch(part.strip()) for part in re.split("[;；]", found["works"])]
                if found["works"]
                else [found]
            )
            works = [each and self._work(each["author"], each["year"]) for each in named]
            if not all(works):
                return found[0]
            kept = found[0].removesuffix(found["dated"]) if found["dated"] else ""
            return kept + "".join(
                linked("" if href else without_links(work.text)[:40], href)
                for work in filter(None, works)
                for href in work.hrefs or [""]
            )

        return _BY_AUTHOR.sub(as_links, text) if self.entries else text

    def _work(self, author: str, year: str) -> Entry | None:
        found = (entry for entry in self.entries if entry.text.startswith(author) and year in without_links(entry.text))
        return next(found, None)

    def _sort_blocks(self) -> None:
        is_listing = False
        for place, block in enumerate(self.blocks):
            text = one_line(block.text)
            if note := _WORD_NOTE.search(block.heading):
                self._add(Entry(place, text, note[1], is_note=True), continues=True)
            elif LIST_TITLE.fullmatch(without_links(text)):
                is_listing = True
                self.places.add(place)
            elif block.kind in ("heading", "code"):
                is_listing = False
            elif (label := _BRACKETED.match(text)) and (is_listing or not _is_subject(text[label.end() :])):
                name = labels_in(label[label.lastindex or 0])[0]
                self._add(Entry(place, text[label.end() :], name, bool(RAISED_LABEL.match(text))))
            elif _cites(text) and (is_listing or _NUMBERED.match(text)):
                is_listing = False
            elif label := _NUMBERED.match(text):
                entry = Entry(place, text[label.end() :], str(int(label[1])))
                self._add(entry) if is_listing else self._numbered.append(entry)
            elif self._is_only_its_address(place, text):
                self._add(Entry(place, text, self.entries[-1].label), continues=True)
            elif is_listing:
                self._add(Entry(place, text))

    def _is_only_its_address(self, place: int, text: str) -> bool:
        """Of the entry on the line above."""
        last = self.entries[-1] if self.entries and place - 1 in self.places else None
        return bool(last and last.label and not last.hrefs and any(hrefs_in(text)) and " " not in without_links(text))

    def _add(self, entry: Entry, continues: bool = False) -> None:
        if continues and entry.place - 1 in self.places and self.entries and self.entries[-1].label == entry.label:
            self.entries[-1].text += f" {entry.text}"
        else:
            self.entries.append(entry)
        self.places.add(entry.place)

    def _take_numbered(self) -> None:
        """Under no known heading, a numbered line is a reference if it has an address that a mark needs."""
        last = {entry.label: entry for entry in self._numbered if entry.hrefs}
        texts = (block.text for place, block in enumerate(self.blocks) if last and place not in self.places)
        used = {label for text in texts for placed in take_marks(text, last)[1] for label in placed.mark.notes}
        wanted = used.difference(entry.label for entry in self.entries)
        groups = {self.blocks[last[label].place].group for label in wanted.intersection(last)} - {0}
        for entry in self._numbered:
            if self.blocks[entry.place].group in groups or (entry.label in wanted and last.get(entry.label) is entry):
                self._add(entry)


def _is_subject(rest: str) -> bool:
    """Of a mark that opens a sentence, as in "[3] found that"."""
    return bool(re.match(r"[a-z]+ [a-z]", rest)) and not any(hrefs_in(rest))


def _cites(text: str) -> bool:
    """A reference has an address after its title. A sentence of the text has a mark, or a link among its words."""
    words, placed = take_marks(text)
    is_linked = _LINK_AMONG_WORDS.search(text) and ENDS_A_SENTENCE.search(words)
    return bool(is_linked) or any(each.mark.notes and each.at for each in placed)


def _parted(block: Block) -> Iterator[Block]:
    """A list whose lines were run together is cut before each next number."""
    text = one_line(block.text)
    first = re.match(rf"({_TITLE} ?)?[\[［【](\d{{1,3}})[\]］】]", text, re.IGNORECASE)
    if not first or block.kind == "code":
        yield block
        return
    cuts, number = [0, first.end(1)] if first[1] else [0], int(first[2])
    for label in re.finditer(r"[\[［【](\d{1,3})[\]］】]", text):
        if int(label[1]) == number + 1:
            cuts, number = [*cuts, label.start()], number + 1
    parts = [text[start:end] for start, end in zip(cuts, [*cuts[1:], len(text)], strict=True)]
    is_only_marks = not take_marks(text[first.start(2) - 1 :])[0].strip() and not any(hrefs_in(text))
    # "Sources: [1][2]" under a paragraph is that paragraph's citation.
    yield from (
        [replace(block, text=f"Source: {text[first.start(2) - 1 :]}")]
        if is_only_marks
        else (replace(block, text=part) for part in parts)
    )
