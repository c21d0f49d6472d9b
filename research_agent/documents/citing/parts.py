"""Cuts a document's blocks into sentences, and says which marks each one falls under."""

import itertools
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field

from research_agent.core.sources import Kind
from research_agent.core.text.words import estimate_tokens, one_line, without_passwords
from research_agent.documents.blocks import Block, sentence_rules, split_sentences
from research_agent.documents.citing.links import without_links
from research_agent.documents.citing.marks import ENDS_A_SENTENCE, Mark, Placed, take_marks
from research_agent.documents.citing.references import References

MAX_TITLE_TOKENS = 20
MAX_GENERAL_SOURCES = 10
_ITEM_NUMBER = re.compile(r"\A\s*(?:\d{1,3}|[a-z]|[ivx]+)[.)] ")


@dataclass
class Marked:
    text: str
    marks: list[Mark] = field(default_factory=list)
    closing: list[Mark] = field(default_factory=list)  # those of them that stand apart at its end
    leads: list[Mark] = field(default_factory=list)  # of the lead-in to its list

    @property
    def asserts(self) -> bool:
        return not self.text.endswith(("?", "？", ":", "："))


@dataclass
class Part:
    kind: Kind
    text: str
    place: int
    sentences: list[Marked] = field(default_factory=list)


def marked_parts(references: References) -> list[Part]:
    parts = _parts(references)
    for before, part in zip([None, *parts], parts, strict=False):
        _cover(part, before)
    if not any(sentence.marks for part in parts for sentence in part.sentences):
        _cite_the_whole_list(parts, references)
    return parts


def _parts(references: References) -> list[Part]:
    rules, parts = sentence_rules(references.blocks), list[Part]()
    texts = {at: block for at, block in enumerate(references.blocks) if at not in references.places}
    has_brackets = any(placed.mark.notes for block in texts.values() for placed in take_marks(block.text)[1])
    for place, block in enumerate(references.blocks):
        shown = without_passwords(without_links(block.text))
        if place not in texts or block.kind in ("heading", "code"):
            parts.append(Part(block.kind, shown, place))
            continue
        written = references.with_works_linked(_own_words(block))
        text, placed = take_marks(written, () if has_brackets else references.by_label)
        if re.search(r"\w", text) and not _is_a_title(block, text, placed):
            parts.append(Part(block.kind, shown, place, list(_sentences(text, placed, block.kind, rules))))
            continue
        above = next((part for part in reversed(parts) if part.kind != "code"), None)
        if above and above.sentences and block.kind == "text":  # a line that only names the source of that one
            above.sentences[-1].marks += [each.mark for each in placed]
            above.sentences[-1].closing += [each.mark for each in placed]
        parts.append(Part(block.kind if placed else "heading", shown, place))
    return parts


def _own_words(block: Block) -> str:
    text = _ITEM_NUMBER.sub("", block.text) if block.kind == "item" else block.text
    for name in filter(str.istitle, block.columns):  # those capitals are no names
        text = text.replace(f"{name}: ", f"{name.lower()}: ")
    return f"{without_links(block.caption)} — {text}" if block.caption else text


def _is_a_title(block: Block, text: str, placed: list[Placed]) -> bool:
    """Plain text has no other way to mark one."""
    is_short = estimate_tokens(text) <= MAX_TITLE_TOKENS and not re.search(r"\d|[:：]$", _ITEM_NUMBER.sub("", text))
    return block.kind == "text" and is_short and not placed and not ENDS_A_SENTENCE.search(text)


def _sentences(text: str, placed: list[Placed], kind: Kind, rules: str) -> Iterator[Marked]:
    ends = [len(text)] if kind == "row" else _ends(text, placed, rules)
    places = [max(each.at, 1) for each in placed]
    for start, end in itertools.pairwise([0, *ends]):
        words, own = text[start:end], placed[bisect_right(places, start) : bisect_right(places, end)]
        closing = [
            each.mark
            for each in own
            if not re.search(r"\w", text[each.at : end]) and (each.is_apart or each.mark.is_address)
        ]
        # Beside a mark, an address among the words is a part of what is stated. Otherwise it is the source.
        if any(each.mark.notes or each.mark.is_wordless for each in own):
            own = [each for each in own if each.is_apart or not each.mark.is_address]
            closing = [each.mark for each in own if each.mark in closing]
        for each in (each for each in own if each.mark.is_address and not each.is_apart):
            words = re.sub(f" ?{re.escape(each.mark.written)}", "", words, count=1)
        yield Marked(one_line(words), [each.mark for each in own], closing)


def _ends(text: str, placed: list[Placed], rules: str) -> list[int]:
    """A mark after a full stop ends a sentence, even in quotation marks or with no space after it."""
    forced = {
        each.at
        for each in placed
        if each.is_apart and not re.match(r" ?[a-z(,;]", text[each.at :])
        if ENDS_A_SENTENCE.search(re.sub(r"(?: \([^()]*\))+$", "", text[max(0, each.at - 300) : each.at]))
    }
    ends = []
    for start, end in itertools.pairwise([0, *sorted(forced | {len(text)})]):
        at, pieces = start, [piece.strip() for piece in split_sentences(text[start:end], rules)]
        for piece, following in itertools.pairwise(filter(None, pieces)):
            at = max(at, text.find(piece, at, end)) + len(piece)
            # A remark in brackets belongs to the sentence before it, and so does a scrap of punctuation.
            if re.search(r"\w", piece) and re.search(r"\w", re.sub(r"^\(.*\)$", "", following)):
                ends.append(at)
        ends.append(end)
    letters = [found.start() for found in re.finditer(r"\w+", text)]
    return [*(end for end in sorted(set(ends)) if letters[0] < end <= letters[-1]), len(text)]


def _cover(part: Part, before: Part | None) -> None:
    """A mark at a paragraph's end covers the sentences that have none, and one after "as follows:" covers the list."""
    if not part.sentences:
        return
    covering = last = part.sentences[-1].closing
    for sentence in reversed(part.sentences) if last else ():
        if sentence.closing:  # the next mark is at least as likely to be meant
            covering = [*sentence.closing, *last]
        elif not sentence.marks and sentence.asserts:
            sentence.marks = covering
    lead = before.sentences[-1] if before and before.sentences and part.kind == "item" else None
    if lead and (lead.text.endswith((":", "：")) or lead.leads):
        part.sentences[-1].leads = lead.leads or lead.marks
        for sentence in part.sentences:
            sentence.marks = sentence.marks or part.sentences[-1].leads


def _cite_the_whole_list(parts: list[Part], references: References) -> None:
    """A text with no marks at all and a short list of sources under it rests on all of those."""
    marks = [Mark("", href) for entry in references.entries for href in entry.hrefs]
    for sentence in (sentence for part in parts for sentence in part.sentences if sentence.asserts):
        sentence.marks = marks if len(marks) <= MAX_GENERAL_SOURCES else []
