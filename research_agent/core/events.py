"""The lines of a run log. They record the host's conclusions too, so that folding them needs no other code."""

from typing import Any, Literal

from pydantic import Field

from research_agent.core.check import CheckResult, CitingDocument, ReferenceCheck, StatementCheck
from research_agent.core.fields import FieldSpec
from research_agent.core.outcomes import File, Outcome, StopReason
from research_agent.core.proposals import Call, CheckedVerdict, Decision, NativeCall, Rejection
from research_agent.core.result import Result
from research_agent.core.sources import Claim, Data, Outline, Source, omitted
from research_agent.core.version import FORMAT_VERSION

MAIN_TASK = "main"
Role = Literal["decide", "verify", "entail", "plan", "write", "rank"]
Outlook = Literal["passing", "lasting"]  # of a model's fault that any other question would meet too


class Limits(Data):
    max_rounds: int
    max_calls: int
    max_seconds: float
    max_tokens: int
    read_top: int
    evidence_tokens: int
    require_sources: bool
    max_cost: float | None = omitted(None)
    max_questions: int = omitted(9)  # in a deep run
    min_sources: int = omitted(1)
    entailment: bool = False  # whether the judge runs


class Task(Data):
    id: str
    question: str
    fields: tuple[FieldSpec, ...] = omitted(())
    context: tuple[str, ...] = omitted(())  # what was said or found before it, which its words may refer to
    after: tuple[str, ...] = omitted(())  # the tasks that it waits for
    heading: str = omitted("")  # of its section in the report, which other tasks may share
    files: tuple[File, ...] = omitted(())  # if any, it reads nothing else
    parent: str = omitted("")  # the task that asks this of each file


class Event(Data):
    """The run stamps these fields when it emits the event."""

    v: int = FORMAT_VERSION
    run_id: str = ""
    seq: int = 0
    ts: str = ""
    type: str
    elapsed: float = 0.0  # active seconds


class RunConfig(Data):
    """What a run is carried out under, until a resume sets others."""

    model: str
    verifier_model: str | None = omitted(None)
    fallback_model: str | None = omitted(None)
    protocol: str = "json"
    limits: Limits
    setup: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # its servers, permissions and restrictions
    version: str
    not_inherited: tuple[str, ...] = omitted(())  # the limits that a resume does not take over
    grows: tuple[str, ...] = omitted(())  # the budgets that the user has not set, which grow with the files to read

    @property
    def verifier(self) -> str:
        return self.verifier_model or self.model

    @property
    def has_only_files(self) -> bool:
        return "docs" in self.setup and "search" not in self.setup

    def judges_otherwise_than(self, earlier: "RunConfig") -> bool:
        is_less_strict = self.limits.min_sources < earlier.limits.min_sources
        return (
            self.verifier != earlier.verifier
            or is_less_strict
            or self.limits.evidence_tokens > earlier.limits.evidence_tokens
        )


class BatchPlace(Data):
    """Where a run belongs in its batch."""

    path: str  # of the output file
    size: int  # in rows
    key: str  # of the row, which stays the same wherever the row moves
    is_again: bool = omitted(False)  # by --redo or --retry, so it takes no page or search from the cache


class RunStarted(RunConfig, Event):
    type: Literal["run_started"] = "run_started"
    question: str
    today: str
    tools: tuple[str, ...]
    fields: tuple[FieldSpec, ...] = omitted(())
    instructions: str = omitted("")
    is_deep: bool = omitted(False)
    is_check: bool = omitted(False)  # of a document, which a later line holds
    follows: str | None = omitted(None)  # the run that it is a follow-up to
    context: tuple[str, ...] = omitted(())
    context_is_private: bool = omitted(False)  # an earlier run read the user's files
    has_asked_back: bool = omitted(False)  # the run that it follows did, so this one may not
    files: tuple[File, ...] = omitted(())  # if any, it reads nothing else
    file_count: int = omitted(0)  # of the user's files that it may read
    tables: tuple[tuple[str, Outline], ...] = omitted(())  # of those files, by URL, if they are few
    batch: str | None = omitted(None)  # the name of its output file
    row: int | None = omitted(None)
    batch_place: BatchPlace | None = omitted(None)


class Resumed(RunConfig, Event):
    type: Literal["resumed"] = "resumed"
    outdated: tuple[int, ...] = omitted(())  # the sources that were read long ago
    reads_again: bool = omitted(False)  # nothing that was read counts until it has been read again
    today: str = omitted("")  # if it reads again


class Recalled(Event):
    """The sources that a follow-up takes over, so that its log stands on its own."""

    type: Literal["recalled"] = "recalled"
    sources: tuple[Source, ...]
    hashes: dict[str, tuple[int, ...]]  # of the calls that read them
    cited: tuple[str, ...] = omitted(())  # the sentences that the earlier reply rests on


class DocumentRead(Event):
    """The document of a check, so that its log stands on its own."""

    type: Literal["document"] = "document"
    document: CitingDocument


class TaskEvent(Event):
    task: str


class TaskStarted(TaskEvent):
    type: Literal["task_started"] = "task_started"
    question: str
    fields: tuple[FieldSpec, ...] = omitted(())
    context: tuple[str, ...] = omitted(())
    files: tuple[File, ...] = omitted(())
    parent: str = omitted("")


class Planned(TaskEvent):
    """A deep run's further sub-questions. With none, its research is over."""

    type: Literal["plan"] = "plan"
    questions: tuple[Task, ...]


class Written(TaskEvent):
    """A task's section of the report, as checked. The main task's is the summary, and has the other fields."""

    type: Literal["section"] = "section"
    sentences: tuple[Claim, ...]
    removed: tuple[Rejection, ...] = omitted(())
    columns: tuple[str, ...] = omitted(())
    rows: tuple[tuple[Claim, ...], ...] = omitted(())
    disputed: tuple[str, ...] = omitted(())  # the texts of claims
    title: str = omitted("")
    assessment: tuple[Claim, ...] = omitted(())
    missing: tuple[str, ...] = omitted(())  # what the question asks for, and the report as a whole lacks
    settled: tuple[str, ...] = omitted(())  # gaps of one task that another has filled


class ModelRequest(TaskEvent):
    type: Literal["model_request"] = "model_request"
    role: Role
    model: str = ""
    instructions: tuple[dict[str, str], ...] = omitted(())  # the static messages, logged the first time only
    tools: tuple[dict[str, Any], ...] = omitted(())  # offered for native calls; likewise
    instructions_id: str
    prompt: str
    reply_schema: dict[str, Any] | None = omitted(None)
    stop: tuple[str, ...] = omitted(())
    bias: tuple[tuple[str, float], ...] = omitted(())
    max_tokens: int


class ModelReply(TaskEvent):
    type: Literal["model_reply"] = "model_reply"
    role: Role
    text: str = ""
    calls: tuple[NativeCall, ...] = omitted(())
    cut_off: bool = omitted(False)
    error: str | None = omitted(None)
    warning: str | None = omitted(None)
    input_tokens: int = 0
    cached_tokens: int = omitted(0)  # among the input
    output_tokens: int = 0
    cost_usd: float | None = None  # None if the price or the usage is unknown
    # Against the budgets. With no usage reported, an estimate; for a reply that was lost, all that was reserved.
    charged_tokens: int = 0
    charged_usd: float = omitted(0.0)


class Shrunk(TaskEvent):
    """A prompt did not fit, so this role's prompts are halved from here on."""

    type: Literal["shrunk"] = "shrunk"
    role: Role
    evidence_tokens: int | None = omitted(None)  # the most that the verifier is now shown


class ModelLost(TaskEvent):
    type: Literal["model_lost"] = "model_lost"
    model: str
    detail: str
    successor: str

    @property
    def warning(self) -> str:
        return f"{self.successor} took over from {self.model}. {self.detail}"


class Decided(Decision, TaskEvent):
    type: Literal["decision"] = "decision"
    round: int


class ToolStarted(Call, TaskEvent):
    type: Literal["tool_started"] = "tool_started"
    hash: str
    side_effects: bool = omitted(False)


class ToolResult(Call, TaskEvent):
    type: Literal["tool_result"] = "tool_result"
    slot: str  # "2" is the round's third call; "2.0" is the host reading that search's first hit
    hash: str
    how: Literal["ran", "reused", "refused"]
    result: Outcome

    @property
    def by_host(self) -> bool:
        return "." in self.slot


class Closest(Data):
    """A passage that was shown."""

    cites: tuple[str, ...]
    rank: float | None = omitted(None)  # the ranker's logit
    best: str = omitted("")  # the id of its sentence that matches best


class EvidenceChosen(TaskEvent):
    """Ends a round's calls."""

    type: Literal["evidence"] = "evidence"
    shown: tuple[str, ...]
    closest: tuple[Closest, ...] = omitted(())  # the best first
    more: bool = omitted(False)  # of a document that is read in order; the next part follows this one's verdict
    is_part: bool = omitted(False)  # one of several, so what its verdict finds is kept for the answer


class VerdictChecked(CheckedVerdict, TaskEvent):
    type: Literal["verdict"] = "verdict"
    retry: bool = False  # the verifier is told what failed and asked once more


class LookedFurther(TaskEvent):
    """The judge did not find a statement in its closest sentences, and will be shown these."""

    type: Literal["looked_further"] = "looked_further"
    statement: int  # its place in the document, from 0
    shown: tuple[str, ...]


class StatementChecked(StatementCheck, TaskEvent):
    type: Literal["checked"] = "checked"
    statement: int
    text: str
    basis: tuple[int, ...] = omitted(())  # the sources that it was weighed on


class ReferenceChecked(ReferenceCheck, TaskEvent):
    type: Literal["reference"] = "reference"
    reference: int  # its place among the document's, from 0


class Stopped(TaskEvent):
    type: Literal["stopped"] = "stopped"
    reason: StopReason
    detail: str = ""
    outlook: Outlook | None = omitted(None)


class Statistics(Data):
    sources_read: int
    calls_reused: int
    claims_rejected: int


class RunFinished(Event):
    type: Literal["run_finished"] = "run_finished"
    result: CheckResult | Result = Field(union_mode="left_to_right")
    statistics: Statistics


EVENT_TYPES: dict[str, type[Event]] = {
    kind.model_fields["type"].default: kind
    for kind in (
        RunStarted, Resumed, TaskStarted, ModelRequest, ModelReply, Shrunk, ModelLost, Decided, ToolStarted,
        ToolResult, EvidenceChosen, VerdictChecked, Stopped, RunFinished, Recalled, Planned, Written, DocumentRead,
        LookedFurther, StatementChecked, ReferenceChecked,
    )
}  # fmt: skip


def event_of(line: dict[str, Any]) -> Event:
    """One of an unknown type keeps only the fields that all events have."""
    return EVENT_TYPES.get(line["type"], Event).model_validate(line)
