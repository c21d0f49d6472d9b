"""What tools bring back: sentences, the passages and sources that hold them, and hints at more."""

import functools
import itertools
import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

T = TypeVar("T")
MAX_WHOLE_LIST = 60  # items or rows; a longer list or table is only ever shown in part
_REFERS_BACK = re.compile(r"(?:He|She|It|They|His|Her|Its|Their|This|These|That|Those|Such)\b|[他她它其该該此这這]")


class Data(BaseModel):
    """Immutable, and blind to fields that a later version adds."""

    model_config = ConfigDict(frozen=True, extra="ignore", defer_build=True)


def omitted(default: Any) -> Any:
    """A field that is left out of the log while it has its default."""
    return Field(default=default, exclude_if=functools.partial(operator.eq, default))


CALCULATION = "tool:calculate"  # the origin of a calculation's result
Kind = Literal["text", "heading", "item", "row", "code"]
Box = tuple[int, int, int, int, int]  # a page's number, then left, top, right and bottom in thousandths of the page


_IfAny = Annotated[T, Field(exclude_if=operator.not_)]  # left out of the log while it is empty


# A page has thousands. A pydantic model takes far more memory, and a frozen class far longer to make.
@dataclass(slots=True, unsafe_hash=True)
class Sentence:
    text: str
    heading: _IfAny[str] = ""
    kind: Annotated[Kind, Field(exclude_if="text".__eq__)] = "text"
    group: _IfAny[int] = 0  # the items of one list, or the rows of one table, share a number
    aside: _IfAny[bool] = False  # outside the page's main text
    page: _IfAny[int | None] = None
    passage: _IfAny[int] = 0  # the sentences of one paragraph, short list or definition share a number
    group_size: _IfAny[int] = 0  # of its list or table, in a source that may hold only a part of that
    caption: _IfAny[str] = ""  # of a row's table, with its scale
    columns: _IfAny[tuple[str, ...]] = ()  # the names over a row's cells, if its table has a header
    cells: _IfAny[tuple[str, ...]] = ()  # one under each of `columns`
    boxes: _IfAny[tuple[Box, ...]] = ()  # where it stands in a PDF, line by line
    ocr: _IfAny[bool] = False  # it was recognised in a picture, so a letter or digit may be wrong

    @property
    def quote(self) -> str:
        """Its words as they are cited. A row's figures mean little without the caption."""
        return f"{self.caption} — {self.text}" if self.caption else self.text

    def __reduce__(self) -> tuple[Any, ...]:
        """Thousands come from a parser's process for each page, and the default is slow for slots."""
        return Sentence, _fields_of(self)


_fields_of = operator.attrgetter(*(field.name for field in fields(Sentence)))


class Paper(Data):
    """What a search for papers says of one."""

    authors: tuple[str, ...] = omitted(())
    year: int | None = omitted(None)
    doi: str = omitted("")  # as in 10.1000/182
    volume: str = omitted("")
    page: str = omitted("")  # the first
    retracted: bool = omitted(False)
    abstract_only: bool = omitted(False)  # the paper itself was not read


class Hit(Data):
    """A search result or a link: a hint, never evidence."""

    url: str
    title: str = ""
    snippet: str = omitted("")
    date: str | None = omitted(None)  # as the search service gave it
    paper: Paper | None = omitted(None)
    abstract_url: str = omitted("")  # read instead, if a paper's own page cannot be


class Column(Data):
    name: str
    type: Literal["text", "number", "date"] = omitted("text")
    values: tuple[str, ...] = omitted(())  # a few, as they are written


class Outline(Data):
    """What a model must know of a table to query it."""

    name: str  # t1 for a source's first
    caption: str = omitted("")
    rows: int
    columns: tuple[Column, ...]

    @property
    def is_long(self) -> bool:
        return self.rows > MAX_WHOLE_LIST

    def in_words(self) -> str:
        """It holds a source's own text, so a prompt must defuse it."""
        columns = "; ".join(f"{quoted(each.name)} {each.type} ({' | '.join(each.values)})" for each in self.columns)
        return f"{self.name}{f' ({self.caption})' if self.caption else ''}, {self.rows:,} rows: {columns}"


class TableQuery(Data):
    """How a source's rows were worked out of the tables at its origin."""

    sql: str
    rows: int  # of the tables that it read
    totals: tuple[str, ...] = omitted(())  # each of their rows of totals, which were left out, by its label
    unread: dict[str, int] = omitted({})  # by column that it read: the cells that are no number or date, and so NULL
    is_cut: bool = omitted(False)  # it gave more rows than were kept, so the result is not complete
    has_ties: bool = omitted(False)  # rows that tie with the last one within its LIMIT were kept too

    def __hash__(self) -> int:
        return hash(self.sql)  # a citation holds one, and is hashed

    def in_words(self) -> str:
        """All but the SQL, as in "from 5,000 rows; left out as totals: Sum"."""
        labels = list(dict.fromkeys(self.totals))
        named = ", ".join(labels[:3]) + (", …" if labels[3:] else "")
        notes = [
            f"from {self.rows:,} row{'s' * (self.rows != 1)}",
            self.totals and f"{len(self.totals):,} more left out as totals ({named})",
            *(f"{count:,} of the cells of {quoted(name)} could not be read" for name, count in self.unread.items()),
            self.is_cut and "only the first rows of the result are given",
            self.has_ties and "rows that tie with the last are given too",
        ]
        return "; ".join(note for note in notes if note)


def quoted(column: str) -> str:
    return '"' + column.replace('"', '""') + '"'


class Source(Data):
    id: int = 0  # given by the run, from 1
    origin: str
    title: str = ""
    path: str = omitted("")  # of a user's file, from the name of its folder on
    args: str = omitted("")  # of the call that gave a tool's result, as JSON; the model's words, so no evidence
    date: str | None = None
    read_at: str = ""
    unconfirmed: bool = omitted(False)  # it came from the cache or an earlier run, and may have changed since
    sentences: tuple[Sentence, ...]
    left_out: int = omitted(0)  # sentences that were not kept, of a very long source or a file that was searched
    has_unread: bool = omitted(False)  # a part of its page or file could not be read, so that is never seen whole
    matches: dict[int, float] = omitted({})  # of a file that was searched: by passage, 1 for the search's best
    assumed: tuple[str, ...] = omitted(())  # a calculation's inputs that came from no source
    paper: Paper | None = omitted(None)
    digest: str = omitted("")  # of the bytes of a file or a PDF, to tell later whether it has changed
    tables: tuple[Outline, ...] = omitted(())  # its long tables; of a user's file, some short ones too
    query: TableQuery | None = omitted(None)  # its sentences are then the result's rows, and not the origin's own

    @property
    def is_tool_result(self) -> bool:
        return self.origin.startswith("tool:")

    def cite(self, index: int) -> str:
        return f"{self.id}.{index + 1}"


def locate(cite: str) -> tuple[int, int]:
    """The source id and sentence index that a sentence id such as "2.14" stands for."""
    source, _, number = cite.partition(".")
    return int(source), int(number) - 1


def sentence_at(sources: Mapping[int, Source], cite: str) -> Sentence:
    id_, index = locate(cite)
    return sources[id_].sentences[index]


class Claim(Data):
    text: str
    cites: tuple[str, ...]
    disputed: bool = omitted(False)  # another claim contradicts it
    inferred: bool = omitted(False)  # it follows from its sentences, which do not state it
    calculation: str = omitted("")  # an expression; once the host has worked it out, with " = " and the result


@dataclass(frozen=True, eq=False)
class Passage:
    source: Source
    span: range  # of sentence indexes

    @property
    def sentences(self) -> tuple[Sentence, ...]:
        return self.source.sentences[self.span.start : self.span.stop]

    @property
    def cites(self) -> tuple[str, ...]:
        return tuple(map(self.source.cite, self.span))

    @property
    def text(self) -> str:
        return " ".join(sentence.text for sentence in self.sentences if sentence.kind != "heading")

    @property
    def place(self) -> str:
        return " > ".join(dict.fromkeys(filter(None, (self.source.title, heading_above(self.sentences[0])))))


def refers_back(text: str) -> bool:
    return _REFERS_BACK.match(text) is not None


def leans_on_previous(sentence: Sentence) -> bool:
    return sentence.kind == "code" or refers_back(sentence.text)


def heading_above(sentence: Sentence) -> str:
    """Its heading, without the term that the sentence itself begins with."""
    above, _, term = sentence.heading.rpartition(" › ")
    is_its_term = sentence.kind == "item" and sentence.text.startswith(re.sub(r"\(?….*", "", term))
    return above if is_its_term else sentence.heading


def spans(sentences: Sequence[Sentence]) -> list[range]:
    """A tool's result has no passage numbers. There a sentence stands alone, unless it leans on the one before."""
    starts = [
        at
        for at, sentence in enumerate(sentences)
        if not at
        or sentence.passage != sentences[at - 1].passage
        or not (sentence.passage or leans_on_previous(sentence))
    ]
    return list(itertools.starmap(range, itertools.pairwise([*starts, len(sentences)])))


def passages(source: Source) -> list[Passage]:
    return [Passage(source, span) for span in spans(source.sentences)]
