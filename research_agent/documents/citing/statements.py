"""Cuts a document into statements, each with the sources that its marks name and the words that it leans on."""

import itertools
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

from research_agent.core.check import CitingStatement, Paragraph, Reference
from research_agent.core.sources import Kind, refers_back
from research_agent.core.text.urls import is_file
from research_agent.core.text.words import estimate_tokens, one_line, shorten, without_passwords
from research_agent.documents.blocks import Block, sentence_rules, split_sentences
from research_agent.documents.citing.by_name import AS_BEFORE
from research_agent.documents.citing.entries import Entry
from research_agent.documents.citing.marks import ENDS_A_SENTENCE, HINT, Mark, address_of, without_links
from research_agent.documents.citing.references import Resolver

MAX_TITLE_TOKENS = 20
MAX_GENERAL_SOURCES = 10
_ITEM_NUMBER = re.compile(r"\A\s*(?:\d{1,3}|[a-z]|[ivx]+)[.)] ")
_PRONOUN = re.compile(
    r"(?:Er|Sie|Es|Dies\w*|Sein\w*|Ihr\w*|Ils?|Elles?|Ce\w{0,3}|Son|Sa|Ses|Él|Ella|Est[aeo]s?|Sus?|Он[аои]?|Эт\w+)\b"
    r"|[こそ][のれ]|彼|同|그"
)
# How this program's own replies mark a sum and an inference.
_CALCULATION = re.compile(r"(?=.*[-+*/×÷^%].*[=≈])[\d(][^=≈]{2,200} [=≈] -?[\d.]+(?:e[-+]?\d+)?")
_INFERRED = re.compile(r" \((?:inferred|推断|推論)\)")
_OVER_INFERENCES = re.compile("Inferred from the quotes|根据引文推断|引用からの推論")
_REMARK = re.compile(
    r" \((?:disputed|来源有分歧|情報源の相違|a partial answer|部分答案|部分的な回答)\)"
    r"|(?<=[.。”]) \((?:(?:\d{4}(?:-\d\d){0,2}|undated|无日期|日付なし)(?:, )?)+\)$"
)


@dataclass
class Marked:
    text: str
    marks: list[Mark] = field(default_factory=list)
    closing: list[Mark] = field(default_factory=list)  # those of them that stand apart at its end
    shown: list[Mark] = field(default_factory=list)  # those that stood in it, and were taken out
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


def marked_parts(resolver: Resolver) -> list[Part]:
    parts = _parts(resolver)
    for before, part in zip([None, *parts], parts, strict=False):
        _cover(part, before)
    sentences = [sentence for part in parts for sentence in part.sentences]
    if not any(sentence.marks for sentence in sentences):  # then it rests on all of a short list of sources under it
        listed = [Mark("", href) for entry in resolver.entries for href in entry.hrefs]
        for sentence in sentences:
            sentence.marks = listed if sentence.asserts and len(listed) <= MAX_GENERAL_SOURCES else []
    last: list[Mark] = []
    for sentence in sentences:
        sentence.marks = [last[-1] if last and AS_BEFORE in mark.notes else mark for mark in sentence.marks]
        last = sentence.marks or last
    return parts


def _parts(resolver: Resolver) -> list[Part]:
    rules, parts = sentence_rules(resolver.blocks), list[Part]()
    for place, block in enumerate(resolver.blocks):
        shown = without_passwords(without_links(block.text))
        is_text = (place not in resolver.places and block.kind != "code") or place in resolver.remarks
        text, placed = resolver.take_marks(resolver.remarks.get(place) or _own_words(block)) if is_text else ("", [])
        if not is_text or (block.kind == "heading" and not placed):
            parts.append(Part(block.kind, shown, place))
            continue
        above = next((part for part in reversed(parts) if part.kind != "code"), None)
        if not text.strip(" ."):  # an item that is all link states its words, and no mark is dropped
            links = [each for each in placed if not (each.is_address or each.is_wordless)]
            is_stray = any(not each.is_link for each in placed) and not (above and above.sentences)
            text = shown if is_stray or (links and block.kind != "text") else text
        if re.search(r"\w", text) and not _is_a_title(block, text, placed):
            parts.append(Part(block.kind, shown, place, list(_sentences(text, placed, block.kind, rules))))
            continue
        if above and above.sentences and block.kind != "heading":  # a line that only names the source of that one
            above.sentences[-1].marks += placed
            above.sentences[-1].closing += placed
        parts.append(Part(block.kind if placed else "heading", shown, place))
    return parts


def _own_words(block: Block) -> str:
    text = _ITEM_NUMBER.sub("", block.text) if block.kind == "item" else block.text
    for name in filter(str.istitle, block.columns):  # those capitals are no names
        text = text.replace(f"{name}: ", f"{name.lower()}: ")
    return f"{without_links(block.caption)} — {text}" if block.caption else text


def _is_a_title(block: Block, text: str, placed: list[Mark]) -> bool:
    """Plain text has no other way to mark one."""
    is_short = estimate_tokens(text) <= MAX_TITLE_TOKENS and not re.search(r"\d|[:：]$", _ITEM_NUMBER.sub("", text))
    return block.kind == "text" and is_short and not placed and not ENDS_A_SENTENCE.search(text)


def _sentences(text: str, placed: list[Mark], kind: Kind, rules: str) -> Iterator[Marked]:
    ends = [len(text)] if kind == "row" else _ends(text, placed, rules)
    places = [max(each.at, 1) for each in placed]
    for start, end in itertools.pairwise([0, *ends]):
        words, own = text[start:end], placed[bisect_right(places, start) : bisect_right(places, end)]
        # Beside a mark, an address among the words is a part of what is stated. Otherwise it is the source.
        if any(each.notes or each.is_wordless for each in own):
            own = [each for each in own if each.is_apart or not each.is_address]
        at_the_end = (each for each in own if not re.search(r"\w", text[each.at : end]))
        closing = [each for each in at_the_end if each.is_apart or each.is_address]
        for each in (each for each in own if each.is_address and not each.is_apart):
            words = re.sub(f" ?{re.escape(each.written)}", "", words, count=1)
        yield Marked(one_line(words), own, closing, [each for each in own if each.is_apart])


def _ends(text: str, placed: list[Mark], rules: str) -> list[int]:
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


class CutDocument:
    def __init__(self, blocks: Sequence[Block], url: str, base: str) -> None:
        """`url` is the document's own, and `base` is what its relative links start from."""
        own = [replace(block, text=unicodedata.normalize("NFC", block.text)) for block in blocks if not block.aside]
        self._resolver, self._url, self._base = Resolver(own), url, base
        self._parts = marked_parts(self._resolver)

    def paragraphs(self) -> Iterator[Paragraph]:
        for part in self._parts:
            block = self._resolver.blocks[part.place]
            shown = (map(without_passwords, map(without_links, each)) for each in (block.columns, block.cells))
            columns, cells = (tuple(each) for each in shown)
            yield Paragraph(kind=part.kind, text="" if part.sentences else part.text, columns=columns, cells=cells)

    def references(self) -> Iterator[Reference]:
        for entry in self._resolver.works:
            own = {"label": entry.label.removeprefix("#n"), "addresses": self._addresses(entry.hrefs)}
            yield entry.work.reference.model_copy(update=own)

    def statements(self) -> Iterator[CitingStatement]:
        heading = named = previous = ""  # `named` is the last sentence that stands on its own
        for number, part in enumerate(self._parts):
            if part.kind == "heading":
                heading, named, previous = part.text, part.text if re.search(r"[^\W\d]", part.text) else "", ""
            for at, sentence in enumerate(part.sentences):
                names_nothing = sentence.text[1:].islower()
                leans = refers_back(sentence.text) or _PRONOUN.match(sentence.text) or names_nothing
                earlier = dict.fromkeys(filter(None, (part.sentences[0].text if at else "", named, previous)))
                yield self._statement(sentence, number, [shorten(text, 200) for text in earlier if leans], heading)
                named, previous = named if leans else sentence.text, sentence.text

    def _statement(self, sentence: Marked, paragraph: int, context: list[str], heading: str) -> CitingStatement:
        text, is_marked = _INFERRED.subn("", _REMARK.sub("", sentence.text))
        worked = re.search(rf" \(({_CALCULATION.pattern}(?:; {_CALCULATION.pattern}){{0,5}})\)$", text)
        text, calculation = (text[: worked.start()], worked[1]) if worked else (text, "")
        cited = [each for mark in sentence.marks for each in self._resolver.cited(mark, self._parts[paragraph].place)]
        entries, dangling = list[Entry](), [shorten(each, 100) for each in cited if isinstance(each, str)]
        for entry in dict.fromkeys(each for each in cited if isinstance(each, Entry)):
            if _CALCULATION.fullmatch(said := without_links(entry.text)):
                calculation = said
            else:
                entries.append(entry)
        hrefs = [mark.href for mark in sentence.marks if mark.href] + [href for each in entries for href in each.hrefs]
        named = (mark.written[1:].rpartition(", ")[0] for mark in sentence.marks if mark.written[:1] == "(")
        hints = (unquote(href.partition(HINT)[2].replace(",", " ")) for href in hrefs)
        return CitingStatement(
            text=without_passwords(text),
            paragraph=paragraph,
            marks=tuple(dict.fromkeys(without_passwords(mark.written) for mark in sentence.shown if mark.written)),
            sources=self._addresses(hrefs),
            references=tuple(self._resolver.works[entry] for entry in entries),
            named=tuple(dict.fromkeys(name for name in named if name and name in text)),
            dangling=tuple(dict.fromkeys(map(without_passwords, dangling))),
            context=tuple(map(without_passwords, context)),
            hints=tuple(dict.fromkeys(filter(None, hints))),
            calculation=calculation,
            inferred=bool(is_marked or _OVER_INFERENCES.match(heading)),
            asserts=sentence.asserts,
        )

    def _addresses(self, hrefs: list[str]) -> tuple[str, ...]:
        """A document is no source for itself, and a page on the web has no say over the user's files."""
        found = (address for href in hrefs if (address := address_of(href, self._base)) and address != self._url)
        return tuple(dict.fromkeys(address for address in found if is_file(self._base) or not is_file(address)))
