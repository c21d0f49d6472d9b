"""Tells a document's notes and its list of references from its text, and finds the entry that each mark names."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from research_agent.core.text.words import one_line
from research_agent.documents.blocks import Block
from research_agent.documents.citing import marks
from research_agent.documents.citing.by_name import IBID, PLACE, shortened, with_names_linked
from research_agent.documents.citing.entries import LEAD, SURNAME, UPPER, Entry, Work
from research_agent.documents.citing.marks import CODE, NUMBERS, OPEN, SET_APART, YEAR, Mark, hrefs_in, without_links

_TITLE = (
    rf"(?:\d+\.? )?(?:{marks.SOURCE_WORD}|(?:key |cited )(?:sources|citations|references)|bibliogra\w+|footnotes"
    r"|(?:works|literature|references) cited|reference list|references and notes|notes and references"
    r"|endnotes|further reading|external links|literatur\w*|quellen\w+|einzelnachweise|références|referencias"
    r"|referências|obras citadas|литература|список литературы"
    r"|参考(?:文献|资料|资讯|链接|来源)|參考(?:文獻|資料)|引用(?:文献|的著作)?"
    r"|脚注|참고 ?(?:문헌|자료)) ?[:：]?"
)
LIST_TITLE = re.compile(_TITLE, re.IGNORECASE)
_BRACKETED = re.compile(
    rf"[\[［【〔](?:(?:\^|note )([^\]]{{1,40}})|(\d{{1,3}}))[\]］】〕][:：.]? ?|([{marks.RAISED}]+) ?|\^(\d{{1,3}}) ?"
)
_WORDED = re.compile(r"\[([^\W\d][^\]]{1,60})\][:.;]? (?![a-z]+ [a-z])")
_NUMBERED = re.compile(r"[(（]?(\d{1,3})(?:[.)）、．](?!\d) ?| )")
_LINK_AMONG_WORDS = re.compile(rf"\b[a-z]+ \(?{OPEN}(?!http|www)")
_WORD_NOTE = re.compile(r"(?:^| › )(?:Foot|End)note (\S+)")
_ALPHABETIC = re.compile(r"[A-Z][^\W\d]{1,7}(?:\^?\+)?(?:\d\d|\d{4})[a-z]?")  # as HL20 is
_LINKED_LABEL = re.compile(rf"^{OPEN}(\[\w+\]|\d+\.) ?(?=\w)")
_ENDS_IN_A_NAME = re.compile(rf"[a-z]{{2}} \({SURNAME}[^()]{{0,40}} {YEAR}\)\.")
_NEXT_WORK = re.compile(
    rf"(?<!\b[A-Z])(?<!\b[A-Z]\.); (?![^()]*\))(?=see |cf|{SURNAME}|{UPPER})|(?<=\.) (?=See |Cf\. )"
)
_PART = re.compile(r"(?:^|(?<=[.;] ))\(?([a-h])\) ")
STRAY = 4  # a way of citing is the document's own if it is this many times as frequent as another
_CITED = rf"(?:see |cf\. )?(?P<numbers>{NUMBERS})(?:[,:]? ?\(?{PLACE}\)?|:[\d–-]+)?"
_COUNTS = r"(?:^|(?<!al)[.:;,] |\b(?:and|or) )\(\d\)(?= \w)|(?i:eqn?s?\.?|equations?|formula) \(\d+\)"
_ROUND = re.compile(rf"{SET_APART}|{_COUNTS}|(?<!\w)\({_CITED}\)")
# What stands around a number, in a document whose references are numbered.
_AROUND = (
    (r"\[", r"\]"),
    (r"\[note (?=\d+\()", r"\]"),
    (r"(?<!\b\w)\^\(", r"\)"),
    (r"(?:\b[Rr]efs?\.? |(?<!\S)\^)", r"\b"),
)
_BY_NUMBER = [re.compile(f"{SET_APART}|{before}{_CITED}{after}") for before, after in _AROUND]
_SQUARE = re.compile(rf"{SET_APART}|\[(?P<labels>[^\[\]{OPEN}]{{2,200}})\]")
_INDEX = re.compile(rf"{SET_APART}|(?P<index>(?<![a-z]{{2}} )(?<![.,;] )(?<!\.)(?:\[\d[\d, -]*\])+)")
_RAISED_ON_A_SIGN = re.compile(r"(?<![^\W\d]{3})(?<!\d{3})(?<![.,;:”%]) \[note ([^\]]+)\]")
_OTHER_NOTE = re.compile(
    r"(?i)(?:\(n|\b(?:supra|above|see|cit\.),? \(?(?:note|n)|\b(?:note|n)(?=\W+\d+,? above))\.? ?(\d+)"
)
Cited = Entry | str  # the words of a citation that leads to no entry


class _Sorter:
    def __init__(self, blocks: Sequence[Block]) -> None:
        self.blocks = [part for block in _with_labels_joined(blocks) for part in _parted(block)]
        self.places: set[int] = set()  # of the blocks that are no part of the text
        self.entries: list[Entry] = []
        self._numbered: list[Entry] = []  # which may be a list's items
        self._sort_blocks()
        self._take_numbered()
        self.entries = [part for each in sorted(self.entries, key=lambda each: each.place) for part in _works_in(each)]

    def _sort_blocks(self) -> None:
        is_listing, bare = False, list[Entry]()
        for place, block in enumerate(self.blocks):
            text = _LINKED_LABEL.sub(rf"\1 {OPEN}", one_line(block.text))
            if note := _WORD_NOTE.search(block.heading):
                self._add(Entry(place, text, note[1], is_note=True), continues=True)
            elif LIST_TITLE.fullmatch(without_links(text)):
                is_listing = True
                self.places.add(place)
            elif block.kind in ("heading", "code"):
                is_listing = False
            elif (label := _BRACKETED.match(text)) and (is_listing or not _is_subject(label)):
                name = marks.labels_in(label[label.lastindex or 0])[0]
                self._add(entry := Entry(place, text[label.end() :], name, bool(marks.RAISED_LABEL.match(text))))
                if not (is_listing or entry.is_note or re.search(rf"{OPEN}|://|{YEAR}|\d [=≈] ", text)):
                    bare.append(entry)
            elif (label := _WORDED.match(text)) and (is_listing or _ALPHABETIC.fullmatch(label[1])):
                self._add(Entry(place, text[label.end() :], _label_of(label[1])))
            elif (is_listing or _NUMBERED.match(text)) and _cites(text):
                is_listing = False
            elif label := _NUMBERED.match(text):
                entry = Entry(place, text[label.end() :], str(int(label[1])))
                self._add(entry) if is_listing else self._numbered.append(entry)
            elif self._is_only_its_address(place, text):
                self._add(Entry(place, text, self.entries[-1].label), continues=True)
            elif is_listing or Work(text[:1000]).is_dated:
                dashes = re.match(r"[—–_-]{2,}|—", text) if self.entries else None  # the same authors again
                self._add(Entry(place, self.entries[-1].work.head + text[dashes.end() :] if dashes else text))
        if any(not entry.label.isdigit() and not entry.is_note for entry in self.entries):
            # Beside a list that has no numbers, "[1] TRUE" is what a program printed.
            self.entries = [entry for entry in self.entries if entry not in bare]
            self.places -= {entry.place for entry in bare}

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
        """Under no known heading, a numbered line is a reference if it names a work that a mark needs."""
        last = {entry.label: entry for entry in self._numbered if entry.hrefs or Work(entry.text).is_whole}
        texts = (block.text for place, block in enumerate(self.blocks) if last and place not in self.places)
        texts = (re.sub(rf"(?<=\w )\(({NUMBERS})\)", r"[\1]", text) for text in texts)
        used = {label for text in texts for mark in marks.take_marks(text, last)[1] for label in mark.notes}
        wanted = used.difference(entry.label for entry in self.entries)
        groups = {self.blocks[last[label].place].group for label in wanted.intersection(last)} - {0}
        for entry in self._numbered:
            if self.blocks[entry.place].group in groups or (entry.label in wanted and last.get(entry.label) is entry):
                self._add(entry)


def _label_of(written: str) -> str:
    return re.sub(r"[\s^]", "", written)


def _is_subject(label: re.Match[str]) -> bool:
    """Of a mark that opens a sentence, as in "[3] found that"."""
    rest = label.string[label.end() :]
    return bool(re.match(r"[a-z]+ [a-z]", rest)) and not any(hrefs_in(rest)) and not label[0].startswith("[note")


def _works_in(entry: Entry) -> list[Entry]:
    """One note may name several works, and so may one number, as "a) Holm; b) Lund"."""
    parts = _PART.split(entry.text)
    if entry.label.isdigit() and not parts[0] and parts[3:]:
        return [replace(entry, label=entry.label + parts[at], text=parts[at + 1]) for at in range(1, len(parts), 2)]
    return [replace(entry, text=part) for part in _NEXT_WORK.split(entry.text)] if entry.is_note else [entry]


def _cites(text: str) -> bool:
    """A reference has an address after its title. A sentence of the text has a mark, or a link among its words."""
    words, placed = marks.take_marks(text)
    is_linked = _LINK_AMONG_WORDS.search(text) and marks.ENDS_A_SENTENCE.search(words)
    is_named = _ENDS_IN_A_NAME.search(text) and not Work(text).surnames
    return bool(is_linked or is_named) or any(each.notes and each.at for each in placed)


def _with_labels_joined(blocks: Sequence[Block]) -> list[Block]:
    """A web page may set an entry's label in a block of its own."""
    found, is_listing = list[Block](), False
    for block in blocks:
        is_entry = is_listing and block.kind != "heading"
        if is_entry and any(label.fullmatch(f"{found[-1].text} ") for label in (_BRACKETED, _WORDED, _NUMBERED)):
            block = replace(block, text=f"{found.pop().text} {block.text}")
        is_listing = bool(LIST_TITLE.fullmatch(block.text)) or is_entry
        found.append(block)
    return found


def _parted(block: Block) -> list[Block]:
    """A list whose lines were run together is cut before each next number."""
    text = one_line(block.text)
    first = re.match(rf"({_TITLE} ?)?[\[［【](\d{{1,3}})[\]］】]", text, re.IGNORECASE)
    if not first or block.kind == "code":
        return [block]
    cuts, number = [0, first.end(1)] if first[1] else [0], int(first[2])
    for label in re.finditer(r"[\[［【](\d{1,3})[\]］】]", text):
        if int(label[1]) == number + 1:
            cuts, number = [*cuts, label.start()], number + 1
    listed = text[first.start(2) - 1 :]
    if not marks.take_marks(listed)[0].strip() and not any(hrefs_in(text)):
        return [replace(block, text=f"Source: {listed}")]  # "Sources: [1][2]" under a paragraph is its citation
    return [replace(block, text=text[start:end]) for start, end in itertools.pairwise([*cuts, len(text)])]


class Resolver:
    def __init__(self, blocks: Sequence[Block]) -> None:
        references = _Sorter(blocks)
        self.blocks, self.places, self.entries = references.blocks, references.places, references.entries
        self._by_label: dict[str, list[Entry]] = defaultdict(list)
        for number, entry in enumerate(self.entries):
            entry.key = f"#{number}"
            for label in {entry.key, entry.label, _number_of(entry.label)} - {""}:
                self._by_label[label].append(entry)
        self._listed = listed = [entry for entry in self.entries if not entry.is_note]
        self._by_name = [entry for entry in listed if not entry.label]
        self._lists_by_name = 2 * sum(bool(entry.work.surnames) for entry in self._by_name) > len(listed)
        self._is_numbered = any(entry.label.isdigit() for entry in listed)
        self._notes = {entry.label for entry in self.entries if entry.is_note}
        texts = [block.text for place, block in enumerate(self.blocks) if place not in self.places]
        plain = [each for text in texts for each in marks.take_marks(text)[1] if each.notes]
        square = sum(not mark.is_raised for mark in plain)
        raised = sum(mark.is_raised and not self._notes.issuperset(mark.notes) for mark in plain)
        in_round = sum(bool(found["numbers"]) for text in texts for found in _ROUND.finditer(text))
        self._bare_labels = () if plain else self._by_label
        self._is_round = self._is_numbered and in_round > STRAY * (square + raised)  # else they number equations
        self._may_raise = not listed or (self._is_numbered and not self._is_round and square <= STRAY * raised)
        self.remarks: dict[int, str] = {}  # the notes that state something and cite for it, by their places
        self._meant: dict[Entry, list[Cited]] = {}
        for entry in (entry for entry in self.entries if entry.label):
            self._meant[entry] = ([] if entry.hrefs else self._pointed_at(entry)) or [entry]
        works = (entry for entry in self.entries if entry in self.leads_to(entry))
        self.works = {entry: number for number, entry in enumerate(works)}  # without the notes that only point at one

    def take_marks(self, text: str) -> tuple[str, list[Mark]]:
        """With those that only the document's own list shows to be marks."""
        text = _SQUARE.sub(self._labels_linked, marks.with_addresses_linked(one_line(text)))
        if not self._is_numbered and any(entry.work.is_whole for entry in self._listed):  # so x[1] is no citation
            text = _INDEX.sub(lambda found: f"{CODE}{found[0]}{CODE}" if found["index"] else found[0], text)
        text = _RAISED_ON_A_SIGN.sub(self._as_exponent, text)
        for form in [_ROUND] * self._is_round + _BY_NUMBER * self._is_numbered:
            text = form.sub(lambda found: f"[{found['numbers']}]" if found["numbers"] else found[0], text)
        return marks.take_marks(with_names_linked(text, self._listed, self._lists_by_name), self._bare_labels)

    def cited(self, mark: Mark, place: int) -> Iterator[Cited]:
        """Each answer of a chat has its own list, so it is the next of that label. Footnote 1 is not reference [1]."""
        for label in mark.notes:
            every = self._by_label.get(label) or self._by_label.get(_number_of(label), [])
            found = [entry for entry in every if entry.is_note == mark.is_raised] or every
            chosen = next((entry.place for entry in found if entry.place > place), found[-1].place if found else None)
            yield from (each for entry in found if entry.place == chosen for each in self.leads_to(entry))
            yield from [] if found else [mark.written if label[0] == "#" else f"[{label}]"]
        yield from [] if mark.href or mark.notes else [mark.written]

    def leads_to(self, entry: Entry) -> list[Cited]:
        return self._meant.get(entry, [entry])

    def _as_exponent(self, found: re.Match[str]) -> str:
        """A file does not say which raised figures are marks. One in a formula is none, nor one that has no note."""
        is_in_formula = re.search("[=≤≥∼∈]", found.string[max(0, found.start() - 30) : found.end() + 30])
        return found[0] if not is_in_formula and (self._may_raise or found[1] in self._notes) else f"^{found[1]}"

    def _labels_linked(self, found: re.Match[str]) -> str:
        """Of "[HL20, Ber19, p. 3]"."""
        written = LEAD.sub("", found["labels"] or "", count=1)
        parts = [written] if _label_of(written) in self._by_label else re.split("[,;] ?", written)
        keys = {part: self._by_label[_label_of(part)][0].key for part in parts if _label_of(part) in self._by_label}
        labels = [part for part in parts if part in keys or _ALPHABETIC.fullmatch(part)]
        is_worded = any(label[0].isalpha() for label in labels) and not marks.RAISED_LABEL.match(found[0])
        return "".join(marks.linked(f"[{label}]", keys.get(label, "")) for label in labels) if is_worded else found[0]

    def _pointed_at(self, note: Entry) -> list[Cited]:
        """A note may point at the one before it, at an earlier one, or at an entry of the list."""
        words, work, last = without_links(note.text), note.work, next(reversed(self._meant.values()), [])
        if IBID.match(words):
            return last[-1:] or [words]
        if others := _OTHER_NOTE.findall(words):
            same = (each for each in self._meant if each.label.removeprefix("#n") in others)
            meant = [each for entry in same if entry.is_note == note.is_note for each in self._meant[entry]]
            return [*shortened(words, [each for each in meant if isinstance(each, Entry)])] or meant or [words]
        if work.reference.year and not note.is_note:
            return []
        in_full = [entry for entry, meant in self._meant.items() if entry in meant and entry.work.surnames]
        brief = " ".join([*work.surnames, work.reference.title, work.reference.year]) if work.reference.title else ""
        if named := shortened(words, self._by_name) or shortened(words, in_full) or shortened(brief, self._by_name):
            return [*named] if len(named) == 1 else [each for each in last if each in named] or [words]
        rest, placed = self.take_marks(note.text) if note.is_note and not work.is_whole else ("", [])
        if placed and re.search(r"(?: [a-z\d]+){3}", rest) and LEAD.sub("", rest, count=1) == rest:
            self.remarks[note.place] = note.text
        return [each for mark in placed for each in self.cited(mark, note.place)]


def _number_of(label: str) -> str:
    """Of the entry of which 1b is a part."""
    return re.sub(r"^(\d+)[a-h]$", r"\1", label)
