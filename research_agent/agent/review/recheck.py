"""Reads each cited page afresh, and looks for each quote in it, or for the sentence that the quote has become."""

import asyncio
import difflib
import heapq
import itertools
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Literal

from research_agent.core.outcomes import CallFailed, Reason, Success
from research_agent.core.result import Citation
from research_agent.core.sources import Data, Sentence, Source, heading_above
from research_agent.core.text.words import UNSPACED, keywords, shorten, terms

_IDLE_SPACE = re.compile(r"(?<![0-9A-Za-z]) | (?![0-9A-Za-z])")  # one that parts no two words
CANDIDATES = 20
MIN_LIKENESS = 0.5
Tokens = tuple[str, ...]
_TOKEN = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+(?:[-.,/:@][^\W{UNSPACED}]+)*|\S")
_ROW_NUMBER = re.compile(r"^((?:[^:]* — )?(?:[^:;]*: )?)(\d+)(?=[;.)]? )")


class Rechecked(Data):
    url: str
    quote: str
    status: Literal["still_there", "changed", "unreachable"]
    nearest: str | None = None  # what the page says now, unless the quote is simply gone
    reason: Reason | None = None
    detail: str | None = None


async def recheck(
    citations: Sequence[Citation], read: Callable[[str, bool, str], Awaitable[Success]], stored: Iterable[Source]
) -> list[Rechecked]:
    """`stored` are the run's own copies. A query is run again. Another tool's result has no page, and is left out."""
    copies = list(stored)
    quotes = {
        (each.url, sql, each.quote): each
        for each in citations
        if not each.url.startswith("tool:")
        for sql in _queries_behind(each, copies) or [""]
    }

    async def sentences_of(url: str, sql: str) -> list[Sentence] | CallFailed:
        try:
            return [sentence for source in (await read(url, False, sql)).sources for sentence in source.sentences]
        except CallFailed as failure:
            return failure

    def compared(url: str, sql: str, cited: Citation) -> Rechecked:
        own = [each for each in copies if each.origin == url and (each.query.sql if each.query else "") == sql]
        page = pages[url, sql]
        return _compare_results(cited, page, own[-1]) if sql and isinstance(page, list) else _compare(cited, page, own)

    reads = list(dict.fromkeys(key[:2] for key in quotes))
    pages = dict(zip(reads, await asyncio.gather(*itertools.starmap(sentences_of, reads)), strict=True))
    return await asyncio.to_thread(lambda: [compared(url, sql, each) for (url, sql, _), each in quotes.items()])


def _queries_behind(cited: Citation, stored: list[Source]) -> list[str]:
    own = (source for source in stored if source.origin == cited.url)
    return [each.query.sql for each in own if each.query and any(row.quote == cited.quote for row in each.sentences)]


def _compare_results(cited: Citation, now: list[Sentence], then: Source) -> Rechecked:
    """A row that is still there is not enough: with another beside it, it is no longer the only one, or the first."""
    if [row.quote for row in now] == [row.quote for row in then.sentences]:
        return Rechecked(url=cited.url, quote=cited.quote, status="still_there")
    nearest = shorten(" / ".join(row.quote for row in now), 600)
    return Rechecked(url=cited.url, quote=cited.quote, status="changed", nearest=nearest)


def still_stands(cited: Citation, page: list[Sentence]) -> bool:
    """Word for word, and under the same heading."""
    return cited.heading in _headings(cited, page)


def places(cited: Citation, page: Sequence[Sentence]) -> list[int]:
    """A row is also found without its table's caption."""
    return _places(cited, [each.quote for each in page]) or _places(cited, [each.text for each in page])


def _headings(cited: Citation, page: list[Sentence]) -> list[str]:
    """Those that it stands under. A definition's first sentence is under its term, and under its section too."""
    return [name for at in places(cited, page) for name in (page[at].heading, heading_above(page[at]))]


def _compare(cited: Citation, page: list[Sentence] | CallFailed, stored: list[Source]) -> Rechecked:
    url, quote = cited.url, cited.quote
    if isinstance(page, CallFailed):
        return Rechecked(url=url, quote=quote, status="unreachable", reason=page.reason, detail=page.detail)
    if headings := _headings(cited, page):
        moved = None if cited.heading in headings else f'it is now under "{headings[0]}", not "{cited.heading}"'
        return Rechecked(url=url, quote=quote, status="still_there", detail=moved)
    nearest = new_wording(cited, page, stored)
    detail = None if nearest else "it is no longer in the source"
    return Rechecked(url=url, quote=quote, status="changed", nearest=nearest, detail=detail)


def _places(cited: Citation, texts: list[str]) -> list[int]:
    """Where it stands as whole sentences, since words put before or after a quote can reverse it."""
    if cited.is_code:
        return [at for at, text in enumerate(texts) if text == cited.quote]
    wanted, *tight = (_IDLE_SPACE.sub("", text) for text in (cited.quote, *texts))
    whole, starts = "".join(tight), list(itertools.accumulate(map(len, tight), initial=0))
    ends = set(starts)
    return [
        at for at, start in enumerate(starts[:-1]) if start + len(wanted) in ends and whole.startswith(wanted, start)
    ]


def new_wording(cited: Citation, page: Sequence[Sentence], stored: Sequence[Source]) -> str | None:
    """`stored` are the run's copies of the page. A sentence that stood there is a neighbour, however alike it is.

    So is another row of the quote's table, or another item on its pattern.
    """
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
