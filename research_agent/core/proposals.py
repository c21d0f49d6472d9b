"""What a model proposes, as the decider, the verifier or the judge, and what the host makes of it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from research_agent.core.fields import Value
from research_agent.core.sources import Claim, Data, omitted
from research_agent.core.text.claim_text import statement

SEARCH, BROWSE, CALCULATE = "search_web", "browse_page", "calculate"
FIND_TOOLS, QUERY, ASK_EACH = "find_tools", "query_table", "ask_each"
STEERING = ("focus", "section", "pages", "whole")  # the arguments that say which part of a document to show
Support = Literal["supported", "partly", "contradicted", "not_stated"]
UNSUPPORTED = "the judge of support"  # opens the problem of whatever it refuses
_FINDINGS: dict[Support, str] = {
    "partly": "finds only a part of it in its quotes",
    "contradicted": "finds that its quotes contradict it",
    "not_stated": "does not find it in its quotes",
}


def asks_for_whole(args: Mapping[str, Any]) -> bool:
    """A model may write the value as a string."""
    return str(args.get("whole")).lower() in ("true", "yes", "1")


class Call(Data):
    action_id: str
    args: dict[str, Any]
    purpose: str = ""

    @property
    def subject(self) -> str:
        """The query, URL or expression; of any other tool, all its arguments."""
        key = {SEARCH: "query", BROWSE: "url", CALCULATE: "expression", ASK_EACH: "question"}.get(self.action_id)
        return str(self.args[key]) if key and key in self.args else json.dumps(self.args, ensure_ascii=False)


class NativeCall(Data):
    """As a server passed it on, with its arguments unread."""

    name: str
    arguments: str


class ToolCard(Data):
    """What the decider is told of a tool."""

    hint: str  # its arguments, in a few words
    description: str
    parameters: dict[str, Any]  # their JSON schema
    is_own: bool = False  # the user's, and not built in
    cue: str | None = None  # a small model is offered a built-in tool only for a question that matches this

    @property
    def usage(self) -> str:
        return f"{self.hint} {self.description}"


def call_hash(action_id: str, normalised_args: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps([action_id, normalised_args], sort_keys=True).encode()).hexdigest()[:16]


class Decision(Data):
    """Calls to make; with none, a reply or a wish to finish."""

    calls: tuple[Call, ...] = ()
    reply: str = ""
    asks_back: bool = omitted(False)  # the reply is a question for the user
    is_final: bool = omitted(False)  # all has been read, so there is no last look at other passages


class Verdict(Data):
    claims: tuple[Claim, ...] = ()
    missing: tuple[str, ...] = ()
    can_reply: bool = False
    answer: str = ""
    values: tuple[Value, ...] = omitted(())
    partial: bool = omitted(False)  # it can reply, but a part of the question is still open
    about_all: bool = omitted(False)  # the answer is a count, total, extreme, whole list or "none" of its own making
    abstained: str = omitted("")  # why the host took no answer from a small model


class Rejection(Claim):
    problem: str
    by_model: bool = omitted(False)  # it passed the rules, and failed the judge


class CheckedVerdict(Verdict):
    """A verdict after the host's check: `claims` holds only those that passed."""

    rejected: tuple[Rejection, ...] = ()
    answer_problem: str | None = omitted(None)
    answer_is_inferred: bool = omitted(False)
    is_selection: bool = omitted(False)  # it is about all of something, but rests on a part
    lost_steps: tuple[int, ...] = omitted(())  # the numbers of those that failed the checks
    wrong_language: bool = omitted(False)
    sites_lacking: int = omitted(0)  # of those that --min-sources asks for
    as_of: str | None = omitted(None)  # for a question about the present, the date of the answer's newest source
    newer: str | None = omitted(None)  # a claim against the answer, from a later source

    @property
    def has_problems(self) -> bool:
        return bool(self.rejected or self.answer_problem or self.newer or self.wrong_language)

    @property
    def answers(self) -> bool:
        return self.can_reply and self.answer_problem is None and not self.sites_lacking


@dataclass(frozen=True)
class Statement:
    text: str
    cites: tuple[str, ...]  # the sentences that it is weighed on
    question: str = ""  # if the text is a short answer or a field's value
    inferred: bool = False
    calculations: tuple[str, ...] = ()  # that the host has worked out
    partial: bool = False  # it answers only a part of its question
    closest: tuple[str, ...] = ()  # of a checked document's statement, which may rest on any sentence of its sources

    @classmethod
    def of(cls, claim: Claim) -> "Statement":
        worked = (claim.calculation,) if claim.calculation else ()
        return cls(statement(claim.text), claim.cites, inferred=claim.inferred, calculations=worked)


@dataclass(frozen=True)
class Judgement:
    verdict: Support
    cites: tuple[str, ...] = ()  # those of the statement's that decide it
    note: str = ""
    calculation: str = ""  # that gives a figure of the statement from those of its sentences

    @property
    def problem(self) -> str | None:
        if self.verdict == "supported":
            return None
        return f"{UNSUPPORTED} {_FINDINGS[self.verdict]}" + (f": {self.note}" if self.note else "")
