"""Gathers a document's blocks in reading order, each under the headings that it stands beneath."""

import contextlib
import dataclasses
import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from research_agent.core.outcomes import REST_IS_QUERIED, CallFailed
from research_agent.core.sources import Hit, Kind
from research_agent.core.text.scales import scale_words, states_scale
from research_agent.core.text.urls import resolve
from research_agent.core.text.words import one_line, shorten
from research_agent.documents.blocks import Block, Document, Rest
from research_agent.documents.tables.grid import MAX_NOTE_ROWS, tables
from research_agent.documents.tables.table import MAX_CAPTION_CHARS, MAX_INTRODUCTION_CHARS, Row, Table

MAX_HEADING_CHARS = 120
MAX_LINKS = 300
MAX_TEXT_CHARS = 10_000_000
FIRST_ROWS = 1000
_TOO_LONG = f"a table is so long that only its first {FIRST_ROWS:,} lines are searched; {REST_IS_QUERIED}"
_CLAUSE = re.compile(r"\d\.\d")
_NAMES_A_TABLE = re.compile(r"(?i)(tab(le|elle|leau|la|ella|ela|el|ell|\.)|exhibit|таблица|表) ?[A-Z]?\d")


class Builder:
    def __init__(self, keeps_links: bool = False) -> None:
        self.keeps_links = keeps_links  # in the text, where they stand
        self.blocks: list[Block] = []
        self.headings: dict[int, str] = {}
        self.terms: list[str] = []  # what the text is about within its section: a defined term, a clause, a note
        self.aside = False
        self.groups = itertools.count(1)
        self._links: dict[str, Hit] = {}
        self._waiting: list[Callable[[], None]] = []
        self._unread: Counter[str] = Counter()
        self._labels: dict[int, str] = {}  # of the list items that the next may stand under, by level
        self._list = self._size = 0

    def document(self, title: str = "") -> Document:
        title = title.strip() or next((block.text for block in self.blocks if block.kind == "heading"), "")
        unread = [part if times == 1 else f"{part} ({times} times)" for part, times in self._unread.items()]
        return Document(self.blocks, shorten(title, 200), links=list(self._links.values()), unread=unread)

    def heading(self, level: int, text: str) -> None:
        if text:
            self._labels = {}
            self.headings = {**{above: name for above, name in self.headings.items() if above < level}, level: text}
            self.add(text, "text" if len(text) > MAX_HEADING_CHARS else "heading")

    def add(self, text: str, kind: Kind = "text", group: int = 0) -> None:
        if text.strip():
            self._grow(len(text))
            self.blocks.append(Block(text, self._path(), kind, group, self.aside))

    def item(self, text: str, label: str = "", level: int = 0) -> None:
        """Of the last block's list, or of a new one. Each sentence of clause 4.2, or of its (a), stands under that."""
        if not self.blocks or self.blocks[-1].kind != "item":
            self._list, self._labels = next(self.groups), self._labels if level else {}
        self._labels = {**{above: name for above, name in self._labels.items() if above < level}, level: label}
        labels = list(self._labels.values())
        first = max((at for at, name in enumerate(labels) if _CLAUSE.search(name)), default=len(labels))
        with self.under(" ".join(labels[first:]).strip()):
            self.add(text, "item", self._list)

    def table(
        self, grid: Sequence[Row], caption: str = "", is_data_file: bool = False, rest: Rest | None = None
    ) -> None:
        """`rest` gives the rows that follow, of a table that is known to be too long."""
        if len(grid) > FIRST_ROWS and not rest:
            chars = self._size + sum(len(cell.text) for row in grid for cell in row)
            if is_too_long(chars, len(grid), [[cell.text for cell in row] for row in grid[:MAX_NOTE_ROWS]]):
                grid, tail = grid[:FIRST_ROWS], grid[FIRST_ROWS:]
                rest = lambda: ([cell.exact for cell in row] for row in tail)  # noqa: E731
        self._grow(sum(len(cell.text) for row in grid for cell in set(row)))
        caption, scale = caption or self._caption_above(), self._scale_above()
        group, header = 0, None
        for part in tables(grid, is_data_file):
            if isinstance(part, str):
                self.add(part)
                continue
            if not group or (part.header and header and part.header != header):
                group = next(self.groups)
            header = part.header or header
            part.caption = " ".join(filter(None, (caption, part.caption)))
            part.scale = part.scale or ("" if _has_scale(part) else scale)
            self._grow(_repeated_chars(part))
            self.blocks += part.blocks(self._path(), group, aside=self.aside)
        if rest:
            self._add_rest(grid, rest)

    def _add_rest(self, grid: Sequence[Row], rest: Rest) -> None:
        used = sorted({at for row in grid for at, cell in enumerate(row) if cell.text})
        if not self.blocks or len(self.blocks[-1].exact) != len(used):  # so the rest would fall under other columns
            raise _too_large()

        def rows() -> Iterator[list[str]]:
            cut = ([one_line(row[at]) if at < len(row) else "" for at in used] for row in rest())
            return (row for row in cut if any(row))

        self.blocks[-1].rest = rows
        self.leave_out(_TOO_LONG)

    def include(self, document: Document, name: str = "") -> None:
        """Another document, such as a chapter or an attachment, under its name."""
        self._grow(sum(len(block.text) for block in document.blocks))
        groups = {group: next(self.groups) for group in dict.fromkeys(b.group for b in document.blocks) if group}
        for block in document.blocks:
            heading = " › ".join(filter(None, (name, block.heading)))
            group = groups.get(block.group, 0)
            self.blocks.append(dataclasses.replace(block, heading=heading, group=group, page=None, boxes=()))
        for link in document.links:
            self.link(link.url, link.title)
        self._unread.update(f"{name}: {part}" if name else part for part in document.unread)

    def link(self, address: str, label: str) -> None:
        if len(self._links) < MAX_LINKS and re.match("(?i)https?://", address) and (url := resolve(address)):
            self._links.setdefault(url, Hit(url=url, title=shorten(label, 80)))

    def later(self, read: Callable[..., None], *args: object) -> None:
        """For what follows the paragraph or table that is being read, as its notes do."""
        self._waiting.append(functools.partial(read, *args))

    def catch_up(self) -> None:
        waiting, self._waiting = self._waiting, []
        for read in waiting:
            read()
            self.catch_up()

    def leave_out(self, part: str) -> None:
        self._unread[one_line(part)] += 1

    @contextlib.contextmanager
    def under(self, name: str, aside: bool = False) -> Iterator[None]:
        """For a part that has a name of its own, such as a footnote. Its headings end with it."""
        outside = self.headings, self.terms, self.aside
        self.terms, self.aside = [*self.terms, name], self.aside or aside
        try:
            yield
        finally:
            self.headings, self.terms, self.aside = outside

    def _path(self) -> str:
        sections = [name for level, name in self.headings.items() if level > 1][-2:] or list(self.headings.values())
        path = [*sections, *[term for term in self.terms if term][-2:]]
        return " › ".join(shorten(name, MAX_HEADING_CHARS) for name in path)

    def _caption_above(self) -> str:
        """Right under another table, a caption may be that one's."""
        *before, last = self.blocks[-2:] or [Block("")]
        is_free = last.kind != "row" and not any(block.kind == "row" for block in before)
        return last.text if is_free and len(last.text) <= MAX_CAPTION_CHARS and _NAMES_A_TABLE.match(last.text) else ""

    def _scale_above(self) -> str:
        """In the paragraph just above, or above a short line such as "(Unaudited)"."""
        for block in itertools.takewhile(lambda block: block.kind not in ("row", "code"), self.blocks[:-3:-1]):
            if words := scale_words(one_line(block.text[-MAX_INTRODUCTION_CHARS:]), MAX_CAPTION_CHARS):
                return words
            if len(block.text) > 60 or block.kind == "heading":
                break
        return ""

    def _grow(self, chars: int) -> None:
        self._size += chars
        check_text(self._size)


def check_text(chars: int) -> None:
    if chars > MAX_TEXT_CHARS:
        raise _too_large()


def _too_large() -> CallFailed:
    return CallFailed("too_large", f"it holds more than {MAX_TEXT_CHARS:,} characters of text")


def is_too_long(chars: int, rows: int, first_rows: Sequence[Sequence[str]]) -> bool:
    """Whether a table would pass the limit on text, once each of its rows carries the names of the columns."""
    header = max(first_rows, key=lambda row: sum(map(bool, row)), default=())
    return chars + rows * sum(len(name) + len(": ; ") for name in header) > MAX_TEXT_CHARS


def _has_scale(table: Table) -> bool:
    return states_scale(table.caption) or any(states_scale(row[0]) for row in table.header)


def _repeated_chars(table: Table) -> int:
    """Of the names that each row will carry."""
    sizes = [sum(map(len, set(names))) for names in zip(*table.header, strict=True)]
    return sum(sum(itertools.compress(sizes, row)) for row in table.rows)
