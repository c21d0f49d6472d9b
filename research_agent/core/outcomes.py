"""How a run ends, and how a tool call does. A failure is data, with a reason from a closed list."""

import re
from typing import Literal

from research_agent.core.sources import Data, Hit, Source, omitted

Status = Literal["answered", "direct", "degraded", "failed"]
StopReason = Literal[
    "verified", "partial", "not_judged", "direct", "not_passed", "values_missing", "needs_clarification",
    "max_rounds", "max_seconds", "max_tokens", "max_cost", "no_progress", "search_unavailable", "model_error",
]  # fmt: skip
BUDGETS = ("max_seconds", "max_tokens", "max_cost")
Reason = Literal[
    "unknown_tool", "not_allowed", "invalid_args", "over_budget", "unseen_url",
    "blocked_address", "robots_disallowed", "unreachable", "tls_error", "timeout", "too_large",
    "not_found", "rate_limited", "login_required", "anti_bot", "http_error",
    "needs_javascript", "unsupported_type", "unreadable", "empty_content",
    "no_results", "tool_error",
]  # fmt: skip

HINTS: dict[Reason, str] = {
    "unknown_tool": "use one of the listed tools",
    "not_allowed": "the user ruled this out; use another tool or site",
    "invalid_args": "correct the arguments",
    "over_budget": "make fewer calls",
    "unseen_url": "search first, then use a URL exactly as it is listed",
    "blocked_address": "private addresses are closed; use a public site",
    "robots_disallowed": "the site bars robots from this page; use another site",
    "unreachable": "use another site",
    "tls_error": "the site's certificate is bad; use another site",
    "timeout": "use another site or tool",
    "too_large": "look for a shorter page",
    "not_found": "search for the page's new address",
    "rate_limited": "leave this service alone; use another",
    "login_required": "look for a public copy",
    "anti_bot": "the site turns robots away; use another site",
    "http_error": "use another site",
    "needs_javascript": "look for a plain page with the same facts",
    "unsupported_type": "look for an HTML, PDF or text version",
    "unreadable": "look for another copy",
    "empty_content": "use another page",
    "no_results": "use fewer or other words, or another language",
    "tool_error": "change the arguments or use another tool",
}
# These may end otherwise later, or under other settings.
MAY_PASS: tuple[Reason, ...] = (
    "timeout", "rate_limited", "unreachable", "tls_error", "http_error", "login_required", "blocked_address",
    "not_allowed", "needs_javascript", "tool_error",
)  # fmt: skip
NOT_OUTAGES: tuple[Reason, ...] = ("no_results", "invalid_args", "not_allowed", "over_budget")  # of a search
# Opens a warning that the decider is given too.
WEB_LEFT_OUT = "The web was left out"
REST_IS_QUERIED = "a query reads all of it"  # ends the note on a table that is too long to index


SENTENCE_TOKENS, TASK_TOKENS = 40, 3000
MOST_READ_WHOLE = 2500  # sentences; a question about a longer file only searches it


def reason_of_an_answer(unjudged: bool, partial: bool) -> StopReason:
    """Only a whole answer that the judge has passed is called verified."""
    return "not_judged" if unjudged else "partial" if partial else "verified"


def lacks_only_rows(note: str) -> bool:
    """Whether all the unread parts that a note lists are tables too long to index, which a query reads whole."""
    return all(REST_IS_QUERIED in part for part in re.split(f"; (?!{REST_IS_QUERIED})", note))


class File(Data):
    """One of the user's."""

    path: str  # from the name of its folder on
    url: str = omitted("")  # empty if it cannot be read
    size: int = omitted(0)  # in sentences
    problem: str = omitted("")  # why it, or a part of it, was not read
    is_a_table: bool = omitted(False)  # mostly, and a long one

    @property
    def is_only_searched(self) -> bool:
        return self.is_a_table or self.size > MOST_READ_WHOLE

    @property
    def tokens(self) -> int:
        """About what a question of it costs, if the file has to be read whole."""
        return TASK_TOKENS + SENTENCE_TOKENS * min(self.size, MOST_READ_WHOLE)


class Every(Data):
    """Marks a result that is shown in full, in as many verify requests as it takes."""

    is_whole: bool  # no match and no file was left out
    findings: tuple[tuple[str, ...], ...] = omitted(())  # of `ask_each`: for each file, the sentences that it cited


class Success(Data):
    ok: Literal[True] = True
    sources: tuple[Source, ...] = omitted(())  # text that is new to the run
    known: tuple[int, ...] = omitted(())  # the ids of sources that already hold this text
    hits: tuple[Hit, ...] = omitted(())
    links: tuple[Hit, ...] = omitted(())
    tools: tuple[str, ...] = omitted(())  # those that find_tools found
    files: tuple[File, ...] = omitted(())  # those that ask_each is to ask
    every: Every | None = omitted(None)
    warnings: tuple[str, ...] = omitted(())  # for the user
    unread: tuple[str, ...] = omitted(())  # each file or part of one that was left out, and why

    @property
    def source_ids(self) -> tuple[int, ...]:
        return (*(source.id for source in self.sources), *self.known)


class Failure(Data):
    ok: Literal[False] = False
    reason: Reason
    detail: str = ""
    unread: tuple[str, ...] = omitted(())  # of a search that found nothing


Outcome = Success | Failure


class CallFailed(Exception):
    """Carries a Failure from deep inside a tool up to the run."""

    def __init__(self, reason: Reason, detail: str, unread: tuple[str, ...] = ()) -> None:
        super().__init__(detail)
        self.unread = unread
        self.reason: Reason = reason
        self.detail = detail
