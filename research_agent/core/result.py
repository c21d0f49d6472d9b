"""The result of a run: what `--json` prints and `research` returns."""

import itertools
from typing import Any, Literal

from pydantic import Field

from research_agent.core.fields import Typed
from research_agent.core.outcomes import NOT_OUTAGES, Reason, Status, StopReason
from research_agent.core.proposals import SEARCH
from research_agent.core.sources import Box, Data, Paper, omitted
from research_agent.core.text.amounts import decimal_mark_of, read_amount
from research_agent.core.text.periods import YEAR

MAX_CHARTS = 3
# Opens a warning that the reply repeats.
PARTLY_BY_MEANING = "Only a part of the files was searched by meaning, and the rest by words"
Way = Literal["passages", "whole", "query", "matches", "each_file"]  # in which the sources were looked at


class Citation(Data):
    url: str
    title: str
    quote: str
    heading: str = ""
    path: str = omitted("")  # of a user's file, from the name of its folder on
    date: str | None = None
    read_at: str = ""
    unconfirmed: bool = omitted(False)
    args: str = omitted("")
    page: int | None = omitted(None)
    boxes: tuple[Box, ...] = omitted(())
    ocr: bool = omitted(False)
    is_code: bool = omitted(False)
    assumed: tuple[str, ...] = omitted(())
    paper: Paper | None = omitted(None)
    query: str = omitted("")  # the SQL whose result has the quote as a row
    query_note: str = omitted("")  # how many rows that went over, and what it left out


class CitedClaim(Data):
    text: str
    citations: list[Citation]
    disputed: bool = omitted(False)
    inferred: bool = omitted(False)
    calculation: str = omitted("")  # with its result, as the host worked it out

    @property
    def as_quote(self) -> str:
        """Its quotes but for code, if it is just those words; else empty. A row's quote has its caption too."""
        said = [each.quote for each in self.citations if not each.is_code]
        is_a_row = len(said) == 1 and said[0].endswith(f" — {self.text}")
        return " ".join(said) if is_a_row or " ".join(said) == self.text else ""


class Section(Data):
    heading: str
    sentences: list[CitedClaim]
    lost_steps: list[int] = omitted([])  # the numbers of those that failed the checks


class Bar(Data):
    name: str
    value: float
    text: str  # as the table has it


class Chart(Data):
    title: str
    bars: list[Bar]


class Report(Data):
    title: str = omitted("")
    summary: list[CitedClaim]
    assessment: list[CitedClaim] = omitted([])  # what was concluded from the claims, if the question asks for that
    sections: list[Section]
    columns: list[str]  # of the comparison table, if it has one
    rows: list[list[CitedClaim]]

    @property
    def parts(self) -> list[CitedClaim]:
        cells = (cell for row in self.rows for cell in row)
        told = (sentence for section in self.sections for sentence in section.sentences)
        return [*self.summary, *self.assessment, *cells, *told]

    @property
    def charts(self) -> list[Chart]:
        """Of each column whose cells are all checked, undisputed and plain figures of one unit."""
        found = []
        for at, title in list(enumerate(self.columns))[1:]:
            cells = [row[at] for row in self.rows if row[at].citations and not row[at].disputed]
            amounts = [each for cell in cells if (each := read_amount(cell.text)) and not each.bound]
            is_alike = len({(each.currency, each.unit, bool(each.scale)) for each in amounts}) == 1
            if len(amounts) == len(self.rows) > 1 and is_alike and not all(YEAR.fullmatch(c.text) for c in cells):
                mark = decimal_mark_of(amounts) or "."
                pairs = zip(self.rows, amounts, strict=True)
                bars = [Bar(name=row[0].text, value=float(each.value(mark)), text=row[at].text) for row, each in pairs]
                found.append(Chart(title=title, bars=bars))
        return found[:MAX_CHARTS]


class FieldValue(Data):
    value: Typed | None
    status: Literal["found", "not_found", "could_not_look"]
    citations: list[Citation]


class FailedCall(Data):
    action_id: str
    args: dict[str, Any]
    reason: Reason
    detail: str


class PartlySeen(Data):
    url: str
    seen: int  # the sentences that the verifier was shown
    size: int


class Coverage(Data):
    """What a run looked at, of the user's files."""

    files: int
    seen: int  # those of which the model saw something
    complete: bool  # nothing that the answer depends on was left out
    way: Way


class FileAnswer(Data):
    """What one file said, when each was asked."""

    question: str
    path: str
    status: Literal["found", "not_found", "not_read"]
    answer: str = omitted("")
    citations: list[Citation] = omitted([])
    note: str = omitted("")  # why it, or a part of it, was not read
    is_searched: bool = omitted(False)  # nothing was found in its best passages, and the rest was not read


class Usage(Data):
    rounds: int
    model_requests: int
    tool_calls: int
    input_tokens: int
    cached_tokens: int = 0
    output_tokens: int
    cost_usd: float | None = None
    seconds: float


class Findings(Data):
    """What research on one task found, before it is put into words."""

    question: str
    status: Status
    stop_reason: StopReason
    stop_detail: str = ""
    answer: str
    claims: list[CitedClaim]
    missing: list[str]
    failures: list[FailedCall]
    inferences: list[CitedClaim] = omitted([])  # what follows from the quotes, which do not state it
    answer_is_inferred: bool = omitted(False)
    partial: bool = omitted(False)  # a part of the question is still open
    unjudged: bool = omitted(False)  # only the rules checked it, since the judge was off
    unread: list[str] = omitted([])  # the files and pages that were left out, and why
    fields: dict[str, FieldValue] = omitted({})
    as_of: str | None = omitted(None)  # for a question about the present, the newest date among the sources
    closest: list[Citation] = omitted([])  # with no answer, the passages that matched best; they prove nothing
    partly_seen: list[PartlySeen] = omitted([])  # of the documents that the question is about as a whole
    coverage: Coverage | None = omitted(None)
    files: list[FileAnswer] = omitted([])
    inferred_at: list[int] = omitted([])  # among steps, the place of each inference in the order of all the claims
    lost_steps: list[int] = omitted([])  # the numbers of the steps that failed the checks
    report: Report | None = omitted(None)

    @property
    def values(self) -> dict[str, Typed | None]:
        return {name: field.value for name, field in self.fields.items()}

    @property
    def in_order(self) -> list[CitedClaim]:
        """The claims and then the inferences, unless those have their places among steps."""
        ordered = list(self.claims)
        for at, inference in itertools.zip_longest(self.inferred_at, self.inferences):
            ordered.insert(len(ordered) if at is None else at, inference)
        return ordered

    @property
    def citations(self) -> list[Citation]:
        """Each once, in the order of their numbers in the reply."""
        claims = self.in_order
        claims = [*self.report.parts, *(c for c in claims if c.disputed)] if self.report else claims
        cited = [*(field.citations for field in self.fields.values()), *(claim.citations for claim in claims)]
        cited += [row.citations for row in self.files]
        return list(dict.fromkeys(citation for citations in cited for citation in citations))

    @property
    def lost_search(self) -> bool:
        return any(call.action_id == SEARCH and call.reason not in NOT_OUTAGES for call in self.failures)


class Result(Findings):
    run_id: str
    reply: str
    warnings: list[str] = Field(default_factory=list)
    usage: Usage
    log: str
