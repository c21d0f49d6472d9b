"""What is known of a run and its tasks, and what a task does next, which is a pure function of that."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Literal

from research_agent.core import events
from research_agent.core.check import CitingDocument
from research_agent.core.fields import FieldSpec, Value
from research_agent.core.outcomes import Failure, File, Outcome, StopReason, Success, reason_of_an_answer
from research_agent.core.proposals import ASK_EACH, BROWSE, CALCULATE, QUERY, SEARCH
from research_agent.core.result import Result
from research_agent.core.sources import Claim, Hit, Source
from research_agent.core.text.claim_text import steps_in
from research_agent.core.text.periods import needs_fresh

LONG_PAUSE = timedelta(minutes=10)
CARRIED_MEANWHILE = 40
GROWTH = {"max_tokens": 3.0, "max_seconds": 0.03}  # for each token of the files that a run must go through
MAX_STALE_ROUNDS = 2
Phase = Literal["decide", "calls", "verify"]
WEB_AND_SUMS = frozenset({SEARCH, BROWSE, CALCULATE, QUERY, ASK_EACH, "search_wikipedia", "current_time"})


@dataclass
class TaskState:
    """Rounds and progress belong to a task."""

    id: str
    question: str
    fields: tuple[FieldSpec, ...] = ()
    context: tuple[str, ...] = ()
    files: tuple[File, ...] = ()
    parent: str = ""
    phase: Phase = "decide"
    decisions: list[events.Decided] = field(default_factory=list)
    results: list[dict[str, events.ToolResult]] = field(default_factory=list)  # by round, then by slot
    last_progress: int = 0  # the last round that brought a new hit or sentence
    source_ids: set[int] = field(default_factory=set)
    hit_urls: set[str] = field(default_factory=set)
    shown: tuple[str, ...] = ()
    closest: list[tuple[events.Closest, ...]] = field(default_factory=list)  # each time that evidence was chosen
    reads_on: bool = False  # a document is being read in order, and this round has more of it
    read_in_order: set[str] = field(default_factory=set)  # the sentences that this round has judged
    shows_a_part: bool = False  # of several
    carried: list[Claim] = field(default_factory=list)  # the findings of such parts, which every later answer keeps
    carried_from: set[str] = field(default_factory=set)  # the sentences of those parts
    dropped: list[Claim] = field(default_factory=list)  # they failed the checks in such a part, or before a mend
    judged: set[str] = field(default_factory=set)
    verdict: events.VerdictChecked | None = None
    answering: events.VerdictChecked | None = None  # its answer stands; a partial one outlives later misses
    claims: list[Claim] = field(default_factory=list)  # all that have passed
    values: dict[str, Value] = field(default_factory=dict)  # likewise, by field
    refused_fields: set[str] = field(default_factory=set)  # a value for each has failed the checks
    stopped: events.Stopped | None = None
    reopened_at: int = 0  # the round in which a resume last took the finished task up again
    asking: events.ModelRequest | None = None
    unapplied: list[tuple[events.ModelRequest, events.ModelReply]] = field(default_factory=list)  # in this step

    @property
    def round(self) -> int:
        return len(self.decisions)

    @property
    def history(self) -> list[events.ToolResult]:
        """Every call in the order that it was planned, which timing does not change."""
        return [round_[slot] for round_ in self.results for slot in sorted(round_, key=_slot_order)]

    @property
    def has_begun(self) -> bool:
        return bool(self.source_ids) or any(decision.calls for decision in self.decisions)

    @property
    def missing(self) -> tuple[str, ...]:
        latest = self.verdict if self.verdict and self.verdict.missing else self.answering
        return latest.missing if latest else ()

    @property
    def lost_steps(self) -> tuple[int, ...]:
        return told.lost_steps if (told := self.answering or self.verdict) else ()

    @property
    def unfilled(self) -> tuple[FieldSpec, ...]:
        return tuple(spec for spec in self.fields if spec.name not in self.values)

    @property
    def sought(self) -> tuple[FieldSpec, ...]:
        """The fields to ask the verifier for. A later part may add to a list, or overturn a value about all."""
        if self.verdict and self.verdict.is_selection:
            return self.fields
        return tuple(f for f in self.fields if f.name not in self.values or (f.type == "list" and self.shows_a_part))

    @property
    def is_answered(self) -> bool:
        return bool(self.answering and not self.unfilled)

    @property
    def is_partial(self) -> bool:
        has_more = self.reads_on or (self.shows_a_part and not self.carried_from.issuperset(self.shown))
        return bool(self.answering and (self.answering.partial or has_more))

    @property
    def carried_in_view(self) -> list[Claim]:
        """Only the last part needs them all. Sent with each, they would cost the square of their number."""
        return self.carried[-CARRIED_MEANWHILE:] if self.reads_on else self.carried

    @property
    def unsettled(self) -> list[Claim]:
        """What was inferred from one of the earlier parts alone. The last part is asked for it again."""
        own = (claim for claim in self.claims if claim.inferred or claim.calculation)
        return [claim for claim in own if self.carried_from.issuperset(claim.cites) and claim not in self.carried]

    @property
    def is_complete(self) -> bool:
        return self.is_answered and not self.is_partial


@dataclass
class State:
    """Sources, hashes and the budget belong to the run."""

    started: events.RunStarted
    config: events.RunConfig
    seq: int = 0
    elapsed: float = 0.0
    tasks: dict[str, TaskState] = field(default_factory=dict)
    sources: dict[int, Source] = field(default_factory=dict)
    recalled: tuple[int, ...] = ()  # the sources that came from an earlier run
    recalled_cites: tuple[str, ...] = ()
    recalled_hashes: set[str] = field(default_factory=set)
    withdrawn: set[int] = field(default_factory=set)  # the sources that count only once they are read again
    first_read: str = ""  # when the first call ended, or the first since it began to read again
    earlier_rounds: int = 0  # before it started over
    earlier_effects: list[events.ToolResult] = field(default_factory=list)  # likewise
    plans: list[events.Planned] = field(default_factory=list)
    sections: dict[str, events.Written] = field(default_factory=dict)  # by task
    summary: events.Written | None = None
    document: CitingDocument | None = None  # of a check
    references: dict[int, events.ReferenceChecked] = field(default_factory=dict)
    findings: dict[int, events.StatementChecked] = field(default_factory=dict)  # by statement
    earlier_findings: dict[int, events.StatementChecked] = field(default_factory=dict)  # their sources are withdrawn
    further_looks: dict[int, tuple[str, ...]] = field(default_factory=dict)  # likewise, until each has its finding
    outcomes: dict[str, Outcome] = field(default_factory=dict)  # by hash, for the calls that ran
    retryable: set[str] = field(default_factory=set)  # the hashes of failures that a resume may try again
    unfinished_effects: dict[str, events.ToolStarted] = field(default_factory=dict)  # by hash
    effects: dict[str, events.ToolStarted] = field(default_factory=dict)  # finished or not
    before_effects: set[str] = field(default_factory=set)  # the hashes of calls that ran before the latest of those
    calls_begun: Counter[str] = field(default_factory=Counter)  # by tool
    calls_run: int = 0
    instructions: set[str] = field(default_factory=set)
    model_requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost_usd: float | None = 0.0
    charged_tokens: int = 0
    charged_usd: float = 0.0
    to_read: int = 0  # the tokens of the files that it is to go through, one by one or match by match
    shrinks: Counter[events.Role] = field(default_factory=Counter)
    most_evidence: int | None = None  # in tokens, once a prompt has not fitted
    lost_models: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
    claims_rejected: int = 0
    has_unjudged: bool = False  # something passed while the judge was off
    result: Result | None = None

    @property
    def limits(self) -> events.Limits:
        return self.config.limits

    def budget(self, key: str, config: events.RunConfig | None = None) -> float:
        """The most tokens, seconds or dollars, under today's `config` or another."""
        config = config or self.config
        limit = getattr(config.limits, key)
        return math.inf if limit is None else limit + (round(GROWTH[key] * self.to_read) if key in config.grows else 0)

    @property
    def calls(self) -> list[events.ToolResult]:
        return [call for task in self.tasks.values() for call in task.history]

    @property
    def planned(self) -> list[events.Task]:
        return [task for plan in self.plans for task in plan.questions]

    @property
    def stopped(self) -> events.Stopped | None:
        """One file's task may stop by itself. If the run cannot go on, the task that asked stops too."""
        return next((task.stopped for task in self.tasks.values() if task.stopped and not task.parent), None)

    @property
    def asked_back(self) -> bool:
        return bool(self.result and self.result.stop_reason == "needs_clarification")

    @property
    def is_about_now(self) -> bool:
        return events.MAIN_TASK in self.tasks and self._asks_about_now(self.tasks[events.MAIN_TASK])

    @property
    def is_out_of_date(self) -> bool:
        return bool(self.first_read) and self.is_long_ago(self.first_read) and self.is_about_now

    @property
    def must_read_again(self) -> bool:
        """If it is resumed."""
        return bool(self.document) or self.is_out_of_date

    def is_long_ago(self, moment: str) -> bool:
        """The time that the run itself has taken does not count, or a slow one could never be finished."""
        since = datetime.now(UTC) - timedelta(seconds=self.elapsed) - LONG_PAUSE
        return moment < since.isoformat(timespec="seconds")

    def needs_fresh(self, task: TaskState) -> bool:
        place = self.started.batch_place
        return bool(place and place.is_again) or self._asks_about_now(task)

    def _asks_about_now(self, task: TaskState) -> bool:
        """A sub-question or a follow-up is about the present if what it came from is."""
        started = self.started
        labels = (spec.label for spec in started.fields)
        return needs_fresh(task.question, started.question, *started.context, started.instructions, *labels)

    def outcome(self, call: events.ToolResult) -> Outcome:
        """A repeat's own line is short; this is the first call's outcome."""
        return self.outcomes[call.hash] if call.how == "reused" else call.result

    def successes(self, task: TaskState) -> list[Success]:
        return [outcome for call in task.history if isinstance(outcome := self.outcome(call), Success)]

    def hits(self, task: TaskState) -> list[Hit]:
        """The latest search's first."""
        return [hit for outcome in reversed(self.successes(task)) for hit in outcome.hits]


def with_newer(earlier: Sequence[Claim], claims: Sequence[Claim]) -> list[Claim]:
    """A claim about the same sentences as an earlier one is its newer wording."""
    restated = {key for claim in claims for key in (claim.text, frozenset(claim.cites))}
    return [*(claim for claim in earlier if restated.isdisjoint((claim.text, frozenset(claim.cites)))), *claims]


def _slot_order(slot: str) -> list[int]:
    return [int(part) for part in slot.split(".")]


@dataclass(frozen=True)
class Finish:
    reason: StopReason
    detail: str = ""


def next_step(state: State, task: TaskState) -> Phase | Finish:
    if task.stopped:
        return Finish(task.stopped.reason, task.stopped.detail)
    if task.phase != "decide":
        return task.phase
    if task.is_complete:
        return Finish(reason_of_an_answer(state.has_unjudged, partial=False))
    if task.files and not any(each.url for each in task.files):
        return Finish("no_progress")
    if task.decisions and task.decisions[-1].asks_back:
        return Finish("needs_clarification", task.decisions[-1].reply)
    if task.decisions and not task.has_begun:
        return Finish("direct")
    reason = _why_no_more_rounds(state, task)
    return Finish(reason) if reason else "decide"


def rounds_left(state: State, task: TaskState) -> int:
    """How many more decisions the task can have."""
    return 0 if _why_no_more_rounds(state, task) else max(1, state.limits.max_rounds - task.round)


def may_ask_back(state: State, task: TaskState) -> bool:
    """Once, and only after a call has shown what the choices are. A report's or a file's task has nobody to ask."""
    return task.id == events.MAIN_TASK and bool(task.source_ids or task.hit_urls) and not state.started.has_asked_back


def _why_no_more_rounds(state: State, task: TaskState) -> StopReason | None:
    recent = [call for round_ in task.results[task.reopened_at :] for call in round_.values()]
    searches = [call.result for call in recent if call.action_id == SEARCH and call.how != "refused"]
    is_down = searches and all(isinstance(result, Failure) and result.reason != "no_results" for result in searches)
    has_a_page_to_try = "://" in task.question and all(call.action_id != BROWSE for call in task.history)
    has_another_way = has_a_page_to_try or not WEB_AND_SUMS.issuperset(state.started.tools)
    if is_down and not task.source_ids and not (has_another_way and task.round < min(2, state.limits.max_rounds)):
        return "search_unavailable"
    will_be_read = task.parent and not task.files[0].is_only_searched  # after its search, whatever the limit
    if task.round >= max(state.limits.max_rounds, 2 if will_be_read else 1):
        return "max_rounds"
    asked_to_finish = task.round > task.reopened_at and not task.decisions[-1].calls
    return "no_progress" if asked_to_finish or task.round - task.last_progress >= MAX_STALE_ROUNDS else None


def final_claims(task: TaskState) -> list[Claim]:
    """Those that carry the answer; or, with no answer, all that have passed."""
    return with_carried(task, task.answering.claims) if task.answering else task.claims


def cites_of(claims: Iterable[Claim | Value]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(cite for claim in claims for cite in claim.cites))


def with_carried(task: TaskState, claims: Sequence[Claim]) -> list[Claim]:
    """Among steps, one that is stated again keeps its place."""
    has_steps = any(steps_in(claim.text) for claim in task.carried)
    places = {claim.cites: at for at, claim in enumerate(task.carried) if has_steps}
    return sorted(with_newer(task.carried, claims), key=lambda claim: places.get(claim.cites, len(task.carried)))
