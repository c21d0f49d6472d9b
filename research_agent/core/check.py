"""A check of someone else's document: its statements, what was found of each, and the result."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from research_agent.core.outcomes import MAY_PASS, Reason
from research_agent.core.proposals import Support
from research_agent.core.result import Citation, Result
from research_agent.core.sources import Data, Kind, omitted

Standing = Literal[Support, "unreachable", "unchecked", "uncited"]
WhyUnread = Literal[Reason, "no_address", "abstract_only"]
# The worst first, which is the order in which they are shown.
STANDINGS: tuple[Standing, ...] = (
    "contradicted", "not_stated", "partly", "unreachable", "unchecked", "supported", "uncited",
)  # fmt: skip


class Paragraph(Data):
    """A block of the document. It has a text only if it holds no statement, as a heading or a reference does."""

    kind: Kind = omitted("text")
    text: str = omitted("")
    columns: tuple[str, ...] = omitted(())  # of a table's row
    cells: tuple[str, ...] = omitted(())


class Reference(Data):
    """An entry of the document's list, or a note."""

    text: str  # without its label
    label: str = omitted("")
    authors: tuple[str, ...] = omitted(())  # family names, or an organisation
    year: str = omitted("")
    title: str = omitted("")  # a guess, which may run on into the journal's name
    doi: str = omitted("")
    file: str = omitted("")  # a file's name that it spells
    addresses: tuple[str, ...] = omitted(())  # which are also among the `sources` of each statement that cites it


class CitingStatement(Data):
    text: str  # without its marks
    paragraph: int
    marks: tuple[str, ...] = omitted(())  # those that were taken out of its text, as the document shows them
    sources: tuple[str, ...] = omitted(())
    references: tuple[int, ...] = omitted(())  # their places in the document's
    dangling: tuple[str, ...] = omitted(())  # its marks that lead to no address and no reference
    named: tuple[str, ...] = omitted(())  # the authors that its citations put among its words, as "Holm et al."
    context: tuple[str, ...] = omitted(())  # the earlier sentences, or the heading, that it leans on
    hints: tuple[str, ...] = omitted(())  # words that the document says are in its sources
    calculation: str = omitted("")  # as written beside it, with the result
    inferred: bool = omitted(False)
    asserts: bool = omitted(True)  # it is no question, and no lead-in to a list

    @property
    def cites(self) -> bool:
        return bool(self.sources or self.references or self.dangling)


class CitingDocument(Data):
    name: str
    url: str = omitted("")  # empty for a text that came with no place
    digest: str  # SHA-256 of its bytes
    paragraphs: tuple[Paragraph, ...]
    statements: tuple[CitingStatement, ...]
    references: tuple[Reference, ...] = omitted(())
    unread: tuple[str, ...] = omitted(())  # each part that was left out, and why


class StatementCheck(Data):
    verdict: Standing
    cites: tuple[str, ...] = omitted(())  # those that decide it; if none does, the closest
    shown: tuple[str, ...] = omitted(())  # to the judge
    note: str = omitted("")
    reason: WhyUnread | None = omitted(None)
    calculation: str = omitted("")  # that the judge gave, as the host worked it out

    @property
    def may_change(self) -> bool:
        """If the check is resumed."""
        return self.verdict == "unchecked" or self.reason in MAY_PASS


class ReferenceCheck(Data):
    """What became of a reference. `catalogue` is `unavailable` if one that might have it did not answer."""

    read: Literal["file", "page", "full_text", "abstract"] | None = omitted(None)
    source: str = omitted("")  # the URL of what was read
    file: str = omitted("")  # the user's file that it was matched to, from the name of its folder on
    catalogue: Literal["found", "not_found", "unavailable"] | None = omitted(None)  # None if it was not looked up
    doi: str = omitted("")  # of the work that was found
    differences: tuple[str, ...] = omitted(())  # from that work's record, each a sentence
    retracted: bool = omitted(False)
    note: str = omitted("")  # all of this in words

    @property
    def is_problem(self) -> bool:
        """While a catalogue is down, even a work that was read may have been retracted."""
        is_unknown = self.catalogue == "unavailable" or (self.catalogue == "not_found" and not self.read)
        return bool(self.retracted or self.differences or is_unknown)


class CheckedReference(ReferenceCheck):
    text: str
    label: str = ""


class CheckedStatement(Data):
    text: str
    marks: list[str] = omitted([])
    verdict: Standing
    sources: list[str]
    citations: list[Citation]
    note: str
    reason: WhyUnread | None = omitted(None)
    paragraph: int  # its place in the result's `paragraphs`
    references: list[int] = omitted([])  # their places in the result's `references`


class CheckResult(Result):
    """It is `answered` if some statement is cited and all of those are supported, and else `degraded`."""

    document: str
    statements: list[CheckedStatement]
    paragraphs: list[Paragraph]
    references: list[CheckedReference] = omitted([])

    @property
    def passed(self) -> bool:
        return self.status == "answered"

    @property
    def citations(self) -> list[Citation]:
        return list(dict.fromkeys(citation for statement in self.statements for citation in statement.citations))


def in_words(verdict: Standing) -> str:
    return {"partly": "partly supported", "unchecked": "not checked"}.get(verdict, verdict.replace("_", " "))


def tally(verdicts: Iterable[Standing], faulty_references: int = 0) -> str:
    """As in "3 statements: 1 contradicted, 2 supported."."""
    counts = Counter(verdicts)
    each = ", ".join(f"{counts[verdict]:,} {in_words(verdict)}" for verdict in STANDINGS if counts[verdict])
    more = f" {faulty_references:,} of the references {'has' if faulty_references == 1 else 'have'} a problem."
    return f"{counts.total():,} statement{'' if counts.total() == 1 else 's'}: {each}.{more * bool(faulty_references)}"
