"""Finds the sentence that a quote has become. Another row of its table, or another item on its pattern, never is."""

import difflib
import heapq
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from research_agent.core.result import Citation
from research_agent.core.sources import Sentence, Source
from research_agent.core.text.words import UNSPACED, keywords, terms

CANDIDATES = 20
MIN_LIKENESS = 0.5
Tokens = tuple[str, ...]
_TOKEN = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+(?:[-.,/:@][^\W{UNSPACED}]+)*|\S")
_ROW_NUMBER = re.compile(r"^((?:[^:]* — )?(?:[^:;]*: )?)(\d+)(?=[;.)]? )")


def new_wording(cited: Citation, page: Sequence[Sentence], stored: Sequence[Source]) -> str | None:
    """`stored` are the run's copies of the page. A sentence that stood there is a neighbour, however alike it is."""
    quote, words = cited.quote, set(terms(cited.quote))
    old = [each for source in stored for each in source.sentences]
    known = {each.quote for each in old}
    shared = {text: len(words.intersection(terms(text))) for text in {*known, *(each.quote for each in page)}}
    new = heapq.nlargest(CANDIDATES, (each for each in page if each.quote not in known), key=lambda s: shared[s.quote])
    likeness = {each.quote: _matcher(quote, each.quote).ratio() for each in new}
    alike = [each for each in new if likeness[each.quote] >= MIN_LIKENESS or quote.casefold() in each.quote.casefold()]
    if not alike:
        return None
    best = max(alike, key=lambda each: likeness[each.quote])
    near = (text for text in heapq.nlargest(CANDIDATES, known, key=shared.__getitem__) if text != quote)
    if best.kind != "row" and len(alike) == 1 and all(_matcher(quote, text).ratio() < MIN_LIKENESS for text in near):
        is_new = any(not source.left_out for source in stored)  # else it may have stood in the part that was not kept
        return best.quote if is_new or _is_an_edit(quote, best.quote) else None
    heading = cited.heading if any(each.heading == cited.heading for each in page) else best.heading

    def peers(sentences: Iterable[Sentence], under: str) -> set[str]:
        here = (each for each in sentences if each.heading == under and each.kind == best.kind)
        return {each.quote for each in here if each.kind == "row" or 2 * shared[each.quote] >= len(words)}

    if heading != cited.heading and any(each.heading == heading for each in old):
        return None  # its own section is gone
    found = _with_its_key(quote, peers(old, cited.heading) | {quote}, now := peers(page, heading))
    return None if not found or found in known or (best.kind == "row" and _is_renamed(quote, found, now)) else found


def _is_renamed(quote: str, row: str, rows: set[str]) -> bool:
    """A price, a date or a number may pass to another row. So the first words that tell the rows apart must stay."""
    cells = {text: [cell.rpartition(": ")[2] for cell in re.split(r"; | \| ", text)] for text in (quote, *rows)}
    for at, cell in enumerate(cells[quote]):
        if not re.search(r"\d", cell) and len({tuple(cells[text][at : at + 1]) for text in rows}) == len(rows):
            return cell not in cells[row]
    return False


def _matcher(quote: str, text: str) -> "difflib.SequenceMatcher[str]":
    return difflib.SequenceMatcher(None, terms(quote), terms(text), autojunk=False)


def _is_an_edit(quote: str, text: str) -> bool:
    """It has the same subject, and differs in one place."""
    changes = [change for change in _matcher(quote, text).get_opcodes() if change[0] != "equal"]
    return quote.casefold() in text.casefold() or (len(changes) == 1 and keywords(quote)[:1] == keywords(text)[:1])


def _with_its_key(quote: str, old: set[str], new: set[str]) -> str | None:
    """Sentences on one pattern have fixed words, and values between those. The key is the leading values that tell
    all of them apart, so the quote's new wording agrees with it in more values than any two others do."""
    numbers = {found[2] for text in new if (found := _ROW_NUMBER.match(text))}
    is_numbered = {"1", "2"} <= numbers  # a row's number passes to the next when it is deleted
    tokens = {
        text: tuple(_TOKEN.findall((_ROW_NUMBER.sub(r"\1", text) if is_numbered else text).casefold()))
        for text in old | new
    }
    counts = Counter(token for each in tokens.values() for token in set(each))

    def agreement(one: Tokens, other: Tokens) -> int:
        common = itertools.takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))
        return sum(2 * counts[token] > len(tokens) for token, _ in common)

    pairs = (pair for texts in (old, new) for pair in itertools.pairwise(sorted(map(tokens.__getitem__, texts))))
    by_chance = max(itertools.starmap(agreement, pairs), default=0)
    return next((text for text in sorted(new) if agreement(tokens[quote], tokens[text]) > by_chance), None)
