"""What each request may know. Neither gets a transcript, so a prompt stays bounded however long the run is."""

from collections.abc import Mapping
from dataclasses import dataclass

from research_agent.core.events import ToolResult
from research_agent.core.outcomes import Outcome
from research_agent.core.proposals import BROWSE, Judgement
from research_agent.core.sources import Hit, Source
from research_agent.core.state import State, TaskState
from research_agent.core.steps import rounds_left
from research_agent.evidence.links import best_links

MAX_CALLS, MAX_HITS, MAX_CLAIMS = 60, 8, 20


@dataclass(frozen=True)
class DecideView:
    question: str
    today: str
    rounds_left: int  # this one included
    max_calls: int
    read_top: int
    tools: Mapping[str, str]  # name and usage
    calls: list[tuple[ToolResult, Outcome]]
    hits: list[Hit]  # unread
    links: list[Hit]
    claims: list[str]
    missing: tuple[str, ...]
    has_begun: bool


@dataclass(frozen=True)
class VerifyView:
    question: str
    today: str
    rounds_left: int
    sources: Mapping[int, Source]
    shown: tuple[str, ...]
    refused: Judgement | None  # the verdict that this request is to mend


def decide_view(state: State, task: TaskState, tools: Mapping[str, str]) -> DecideView:
    tried = {call.subject for call in task.history if call.action_id == BROWSE and call.how != "refused"}
    tried |= {state.sources[id_].origin for id_ in task.source_ids}
    hits = {hit.url: hit for hit in state.hits(task) if hit.url not in tried}
    links = {link.url: link for read in state.successes(task) for link in read.links if link.url not in tried}
    wishes = [f"{call.purpose} {call.args.get('query', '')}" for call in task.history[-MAX_CALLS:]]
    return DecideView(
        question=task.question,
        today=state.started.today,
        rounds_left=rounds_left(state, task),
        max_calls=state.limits.max_calls,
        read_top=state.limits.read_top,
        tools=tools,
        calls=[(call, state.outcome(call)) for call in task.history[-MAX_CALLS:]],
        hits=list(hits.values())[:MAX_HITS],
        links=best_links([link for url, link in links.items() if url not in hits], task.question, task.missing, wishes),
        claims=[claim.text for claim in task.claims[-MAX_CLAIMS:]],
        missing=task.missing,
        has_begun=task.has_begun,
    )


def verify_view(state: State, task: TaskState) -> VerifyView:
    return VerifyView(
        question=task.question,
        today=state.started.today,
        rounds_left=rounds_left(state, task),
        sources=state.sources,
        shown=task.shown,
        refused=task.verdict if task.verdict and task.verdict.retry else None,
    )
