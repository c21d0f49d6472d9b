"""Turns a task's state into the queries and the budget for choosing its evidence."""

import re
from collections.abc import Sequence

from research_agent.core import events
from research_agent.core.outcomes import Success
from research_agent.core.proposals import BROWSE, CALCULATE, FIND_TOOLS, asks_for_whole
from research_agent.core.sources import locate
from research_agent.core.state import State, TaskState
from research_agent.core.text.periods import is_about_now
from research_agent.core.text.sought import BESIDE_THE_QUESTION, asking_part
from research_agent.core.text.urls import is_file
from research_agent.retrieval.candidates import Candidate, candidates
from research_agent.retrieval.reading import parts_asked_for
from research_agent.retrieval.selection import cost, select

QUESTION, FOCUS, QUERY, MISSING, PURPOSE, EARLIER = 1.0, 1.3, 1.0, 0.8, 0.5, 0.5
MAX_QUERIES, MAX_CLOSEST = 20, 4
LONG_FILE = 500  # sentences; one search of it must bring whole tables, and no ranker has picked among them
READING_ROOM = 3  # budgets of evidence, for each part of a document that is read in order


def task_candidates(state: State, task: TaskState) -> list[Candidate]:
    """Empty if the round's calls were only repeats and refusals, which are no reason to ask the verifier again."""
    calls, reads = _latest(task), _reads(task)
    is_idle = task.phase == "calls" and task.shown and calls and not reads and all(call.how != "ran" for call in calls)
    # A wish to finish gets one last look at other passages, unless a ranker has shown all that were close.
    is_spent = task.shown and not calls and any(each.rank is not None for last in task.closest[-1:] for each in last)
    if is_idle or is_spent or task.reads_on or not task.source_ids:
        return []
    return candidates(
        [state.sources[id_] for id_ in task.source_ids],
        queries(task),
        judged=task.judged,
        asked_for={id_ for _, read in reads for id_ in read.source_ids},
        reads_again=_reads_again(task),
        prefers_new=is_about_now(task.question),
    )


def choose_evidence(state: State, task: TaskState, found: Sequence[Candidate]) -> events.EvidenceChosen:
    in_order, more = _next_part(state, task)
    if not found and not in_order:
        return events.EvidenceChosen(task=task.id, shown=task.shown)
    settled = [*(value.cites for value in task.values.values()), *(claim.cites for claim in reversed(task.claims))]
    only_reads_in_order = in_order and len([call for call in _latest(task) if not call.by_host]) == 1
    shown = select(
        {id_: state.sources[id_] for id_ in task.source_ids},
        () if only_reads_in_order else found,
        _budget(state, task, found),
        cited=[cite for cites in settled for cite in cites],
        judged=task.judged,
    )
    if in_order:
        shown = sorted({*shown, *in_order}, key=locate)
    best = [each for each in found if each.passage.text and each.passage.source.cite(each.best) in shown]
    closest = tuple(
        events.Closest(
            cites=tuple(cite for cite in each.passage.cites if cite in shown),
            rank=each.rank,
            best=each.passage.source.cite(each.best),
        )
        for each in best[:MAX_CLOSEST]
    )
    return events.EvidenceChosen(task=task.id, shown=tuple(shown), closest=closest, more=more)


def _latest(task: TaskState) -> list[events.ToolResult]:
    return [call for round_ in task.results[-1:] for call in round_.values()]


def _reads(task: TaskState) -> list[tuple[events.ToolResult, Success]]:
    """The pages and files that the decider itself asked for in this round."""
    own = (call for call in _latest(task) if call.action_id in (BROWSE, "read_file") and not call.by_host)
    return [(call, call.result) for call in sorted(own, key=lambda call: call.slot) if isinstance(call.result, Success)]


def _reads_again(task: TaskState) -> bool:
    return bool(task.judged) and any(call.how == "reused" for call, _ in _reads(task))


def _budget(state: State, task: TaskState, found: Sequence[Candidate]) -> int:
    """Several lines of inquiry get more room, up to double. So do a page that is asked for again, and a long file."""
    is_long = any(each.rank is None and each.passage.source.left_out > LONG_FILE for each in found[:1])
    inquiries = max(_inquiries(task, state.limits.read_top), len(task.unfilled) - 1, state.limits.min_sources)
    if _reads_again(task) or is_long:
        inquiries += 2
    budget = int(state.limits.evidence_tokens * min(2, max(1, (inquiries + 1) / 2)))
    return min(budget, state.most_evidence or budget)


def _inquiries(task: TaskState, read_top: int) -> float:
    """The decider's calls in this round. A search that mostly finds another's pages is a rewording, and counts half."""
    own = (call for call in _latest(task) if not call.by_host and call.how != "refused")
    calls = {call.hash: call for call in own if call.action_id not in (CALCULATE, FIND_TOOLS)}
    count, found = 0.0, set[str]()
    for call in sorted(calls.values(), key=lambda call: call.slot):
        hits = call.result.hits[:read_top] if isinstance(call.result, Success) else ()
        pages = {hit.url for hit in hits if not is_file(hit.url)}  # one file holds many subjects
        count += 0.5 if 2 * len(pages & found) > len(hits) else 1
        found |= pages
    return count


def _next_part(state: State, task: TaskState) -> tuple[list[str], bool]:
    """As much as fits of what was asked for in order and is not yet judged, and whether more of that is left."""
    room, cites = state.most_evidence or READING_ROOM * state.limits.evidence_tokens, list[str]()
    earlier = [_part_named(call) for round_ in task.results[:-1] for call in round_.values()]
    for call, read in _reads(task):
        done = task.judged if _part_named(call) in earlier else task.read_in_order  # a repeat is not paid for twice
        for part in (part for id_ in read.source_ids for part in parts_asked_for(state.sources[id_], call.args)):
            if not done.issuperset(part.cites):
                if (room := room - cost(part.source, part.span)) < 0 and cites:
                    return cites, True
                cites += part.cites
    return cites, False


def _part_named(call: events.ToolResult) -> tuple[object, ...]:
    return call.hash, call.args.get("section"), call.args.get("pages"), asks_for_whole(call.args)


def has_one_aim(state: State, task: TaskState) -> bool:
    """A ranker orders sentences for one question, so it would starve a second field or a second site."""
    return not (task.fields or task.context or state.limits.min_sources > 1)


def queries(task: TaskState) -> dict[str, float]:
    weighted = [*_parts(task.question, QUESTION), *((gap, MISSING) for gap in task.missing)]
    weighted += [(f"{task.question[:200]} {spec.label}", QUESTION) for spec in task.unfilled]
    weighted += [(spec.label, MISSING) for spec in task.unfilled]
    weighted += [(f"{task.question} {earlier}", PURPOSE) for earlier in task.context[-1:]]
    for decision in task.decisions:
        age = 1.0 if decision is task.decisions[-1] else EARLIER
        for call in decision.calls:
            sought = (
                (call.args.get("focus"), FOCUS),
                (call.args.get("section"), FOCUS),
                (call.args.get("query"), QUERY),
                (call.purpose, PURPOSE),
            )
            weighted += [part for text, weight in sought if text for part in _parts(str(text), weight * age)]
    strongest = sorted(weighted, key=lambda pair: -pair[1])[:MAX_QUERIES]
    return {re.sub(r"(?:https?|file)://[!-~]+", " ", text): weight for text, weight in reversed(strongest)}


def _parts(text: str, weight: float) -> list[tuple[str, float]]:
    asking = asking_part(text)
    return [(text, weight)] if asking == text.strip() else [(asking, weight), (text, weight * BESIDE_THE_QUESTION)]
