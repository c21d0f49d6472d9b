"""A check of someone else's document: its statements, what was found of each, and the result."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from research_agent.core.judge import Support
from research_agent.core.outcomes import MAY_PASS, Reason
from research_agent.core.result import Citation, Result
from research_agent.core.sources import Data, Kind, omitted

Standing = Literal[Support, "unreachable", "unchecked", "uncited"]
WhyUnread = Literal[Reason, "no_address"]
# The worst first, which is the order in which they are shown.
STANDINGS: tuple[Standing, ...] = (
    "contradicted", "not_stated", "partly", "unreachable", "unchecked", "supported", "uncited",
)  # fmt: skip


class Paragraph(Data):
    """A block of the document. It has a text only if it holds no statement, as a heading or a reference does."""

    kind: Kind = omitted("text")
    text: str = omitted("")


class CitingStatement(Data):
    text: str  # without its marks
    paragraph: int
    sources: tuple[str, ...] = omitted(())
    dangling: tuple[str, ...] = omitted(())  # its marks that lead to no address
    context: tuple[str, ...] = omitted(())  # the earlier sentences, or the heading, that it leans on
    hints: tuple[str, ...] = omitted(())  # words that the document says are in its sources
    calculation: str = omitted("")  # as written beside it, with the result
    inferred: bool = omitted(False)
    asserts: bool = omitted(True)  # it is no question, and no lead-in to a list


class CitingDocument(Data):
    name: str
    url: str = omitted("")  # empty for a text that came with no place
    digest: str  # SHA-256 of its bytes
    paragraphs: tuple[Paragraph, ...]
    statements: tuple[CitingStatement, ...]
    unread: tuple[str, ...] = omitted(())  # each part that was left out, and why


class StatementCheck(Data):
    verdict: Standing
    cites: tuple[str, ...] = omitted(())  # those that decide it; if none does, the closest
    shown: tuple[str, ...] = omitted(())  # to the judge
    note: str = omitted("")
    reason: WhyUnread | None = omitted(None)

    @property
    def may_change(self) -> bool:
        """If the check is resumed."""
        return self.verdict == "unchecked" or self.reason in MAY_PASS


class CheckedStatement(Data):
    text: str
    verdict: Standing
    sources: list[str]
    citations: list[Citation]
    note: str
    reason: WhyUnread | None = omitted(None)
    paragraph: int  # its place in the result's `paragraphs`


class CheckResult(Result):
    """It is `answered` if some statement is cited and all of those are supported, and else `degraded`."""

    document: str
    statements: list[CheckedStatement]
    paragraphs: list[Paragraph]

    @property
    def passed(self) -> bool:
        return self.status == "answered"

    @property
    def citations(self) -> list[Citation]:
        return list(dict.fromkeys(citation for statement in self.statements for citation in statement.citations))


def in_words(verdict: Standing) -> str:
    return {"partly": "partly supported", "unchecked": "not checked"}.get(verdict, verdict.replace("_", " "))


def tally(verdicts: Iterable[Standing]) -> str:
    """As in "3 statements: 1 contradicted, 2 supported."."""
    counts = Counter(verdicts)
    each = ", ".join(f"{counts[verdict]:,} {in_words(verdict)}" for verdict in STANDINGS if counts[verdict])
    return f"{counts.total():,} statement{'' if counts.total() == 1 else 's'}: {each}."
