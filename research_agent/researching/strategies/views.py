"""What each request may know. Neither gets a transcript, so a prompt stays bounded however long the run is."""

from collections.abc import Mapping
from dataclasses import dataclass

from research_agent.core.events import Closest, ToolResult
from research_agent.core.fields import FieldSpec
from research_agent.core.outcomes import Outcome
from research_agent.core.proposals import BROWSE, CheckedVerdict, ToolCard
from research_agent.core.sources import Hit, Source, locate
from research_agent.core.state import State, TaskState
from research_agent.core.steps import coverage, rounds_left
from research_agent.core.text.words import shorten
from research_agent.retrieval.links import best_links
from research_agent.retrieval.reading import outline
from research_agent.tools.shortlist import shortlist

MAX_CALLS, MAX_HITS, MAX_CLAIMS, MAX_DOCUMENTS, MAX_DROPPED = 60, 8, 20, 4, 4
ANOTHER_SITE = "the same answer from another, independent site"


@dataclass(frozen=True)
class Opened:
    """A page or file that the run has some or all of."""

    url: str
    seen: int  # sentences that the verifier has judged
    size: int
    pages: int | None
    sections: tuple[str, ...]


@dataclass(frozen=True)
class DecideView:
    question: str
    today: str
    rounds_left: int  # this one included
    max_calls: int
    read_top: int
    tools: Mapping[str, ToolCard]  # those that are described in full
    index: tuple[str, ...]  # the names of others
    unlisted: int
    user_instructions: str
    context: tuple[str, ...]
    calls: list[tuple[ToolResult, Outcome]]
    hits: list[Hit]  # unread
    links: list[Hit]
    documents: list[Opened]  # the closest to the question first
    claims: list[str]
    dropped: list[str]  # the last verdict's claims that failed, each with why
    missing: tuple[str, ...]
    has_begun: bool
    fields: tuple[FieldSpec, ...]  # still to be filled


@dataclass(frozen=True)
class VerifyView:
    question: str
    today: str
    rounds_left: int
    sources: Mapping[int, Source]
    shown: tuple[str, ...]
    closest: tuple[Closest, ...]  # the best of the passages shown
    user_instructions: str
    context: tuple[str, ...]
    has_judged: bool  # other evidence, before this
    min_sources: int
    refused: CheckedVerdict | None  # the verdict that this request is to mend
    fields: tuple[FieldSpec, ...]  # still to be filled


def decide_view(state: State, task: TaskState, tools: Mapping[str, ToolCard]) -> DecideView:
    def fitting(most: int, found: int) -> int:
        return max(1, min(most, found) >> state.shrinks["decide"])

    tried = {call.subject for call in task.history if call.action_id == BROWSE and call.how != "refused"}
    tried |= {state.sources[id_].origin for id_ in task.source_ids}
    hits = {hit.url: hit for hit in state.hits(task) if hit.url not in tried}
    links = {link.url: link for read in state.successes(task) for link in read.links if link.url not in tried}
    calls = task.history[-MAX_CALLS:]
    listed = shortlist(tools, state, task)
    sought = [f"{call.purpose} {call.args.get('query', '')}" for call in calls]
    offered = best_links([link for url, link in links.items() if url not in hits], task.question, task.missing, sought)
    known = [*(claim.text for claim in task.claims), *(f"{name}: {value.text}" for name, value in task.values.items())]
    return DecideView(
        question=task.question,
        today=state.started.today,
        rounds_left=rounds_left(state, task),
        max_calls=state.limits.max_calls,
        read_top=state.limits.read_top,
        tools=listed.cards,
        index=listed.index,
        unlisted=listed.unlisted,
        user_instructions=state.started.instructions,
        context=task.context,
        calls=[(call, state.outcome(call)) for call in calls[-fitting(MAX_CALLS, len(calls)) :]],
        hits=list(hits.values())[: fitting(MAX_HITS, len(hits))],
        links=offered[: len(offered) >> state.shrinks["decide"]],
        documents=_opened(state, task)[: MAX_DOCUMENTS >> state.shrinks["decide"]],
        claims=known[-fitting(MAX_CLAIMS, len(known)) :],
        dropped=_dropped(task.verdict)[: MAX_DROPPED >> state.shrinks["decide"]] if task.verdict else [],
        missing=(*task.missing, ANOTHER_SITE) if task.verdict and task.verdict.sites_lacking else task.missing,
        has_begun=task.has_begun,
        fields=task.unfilled,
    )


def _dropped(checked_verdict: CheckedVerdict) -> list[str]:
    failed = [(claim.text, claim.problem) for claim in checked_verdict.rejected]
    if checked_verdict.answer_problem and not failed:
        failed.append((checked_verdict.answer, checked_verdict.answer_problem))
    return [f'"{shorten(text, 150)}": {shorten(problem, 200)}' for text, problem in failed]


def _opened(state: State, task: TaskState) -> list[Opened]:
    """Those that the verifier has seen only a part of."""
    origins = dict.fromkeys(state.sources[locate(cite)[0]].origin for cite in task.shown)
    found = []
    for origin in origins:
        seen, size = coverage(state, task, origin)
        copies = (state.sources[id_] for id_ in sorted(task.source_ids) if state.sources[id_].origin == origin)
        source = max(copies, key=lambda each: len(each.sentences))
        if seen < size and not source.is_tool_result:
            found.append(
                Opened(origin, seen, size, None if source.left_out else source.sentences[-1].page, outline(source))
            )
    return found


def verify_view(state: State, task: TaskState) -> VerifyView:
    return VerifyView(
        question=task.question,
        today=state.started.today,
        rounds_left=rounds_left(state, task),
        sources=state.sources,
        shown=task.shown,
        closest=task.closest[-1] if task.closest else (),
        has_judged=bool(task.judged),
        min_sources=state.limits.min_sources,
        user_instructions=state.started.instructions,
        context=task.context,
        refused=task.verdict if task.verdict and task.verdict.retry else None,
        fields=task.unfilled,
    )
