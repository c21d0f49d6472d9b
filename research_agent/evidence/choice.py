"""Turns a task's state into the queries and the budget for choosing its evidence."""

import re
from collections.abc import Mapping

from research_agent.core.outcomes import Success
from research_agent.core.periods import is_about_now
from research_agent.core.proposals import BROWSE, CALCULATE, FIND_TOOLS
from research_agent.core.state import State, TaskState
from research_agent.evidence.selection import select

QUESTION, FOCUS, QUERY, MISSING, PURPOSE, EARLIER = 1.0, 1.3, 1.0, 0.8, 0.5, 0.5
MAX_QUERIES = 20


def choose_evidence(
    state: State, task: TaskState, room: float = 1.0, ranks: Mapping[str, float] | None = None
) -> tuple[str, ...]:
    """`room` multiplies the budget, to give a ranker more to choose from."""
    if not task.source_ids:
        return ()
    calls = [call for round_ in task.results[-1:] for call in round_.values()]
    latest = [call for call in calls if not call.by_host and call.how != "refused"]
    reads = [call for call in latest if call.action_id in (BROWSE, "read_file") and call.result.ok]
    if task.phase == "calls" and task.shown and calls and not reads and all(call.how != "ran" for call in calls):
        return task.shown  # only repeats and refusals, which are no reason to ask the verifier again
    # Several lines of inquiry get more room, up to double.
    inquiries = len({call.hash for call in latest if call.action_id not in (CALCULATE, FIND_TOOLS)})
    inquiries = max(inquiries, len(task.unfilled) - 1, state.limits.min_sources)
    # So does a long page that is asked for again: the words that were looked for are not the ones it uses.
    reads_again = bool(task.judged) and any(read.how == "reused" for read in reads)
    inquiries += 2 * reads_again
    most_halves = 4 if not ranks else 3 if task.judged else 2  # a ranker needs less to hold the answer
    budget = state.limits.evidence_tokens * min(most_halves, max(2, inquiries + 1)) // 2
    settled = [*(value.cites for value in task.values.values()), *(claim.cites for claim in reversed(task.claims))]
    return tuple(
        select(
            [state.sources[id_] for id_ in task.source_ids],
            queries(task),
            int(room * min(budget, state.most_evidence or budget)),
            cited=[cite for cites in settled for cite in cites],
            judged=task.judged,
            asked_for={id_ for read in reads if isinstance(read.result, Success) for id_ in read.result.source_ids},
            reads_again=reads_again,
            prefers_new=is_about_now(task.question),
            ranks=ranks,
        )
    )


def has_one_aim(state: State, task: TaskState) -> bool:
    """A ranker orders sentences for one question, so it would starve a second field or a second site."""
    return not (task.fields or task.context or state.limits.min_sources > 1)


def queries(task: TaskState) -> dict[str, float]:
    weighted = [(task.question, QUESTION), *((gap, MISSING) for gap in task.missing)]
    weighted += [(f"{task.question[:200]} {spec.label}", QUESTION) for spec in task.unfilled]
    weighted += [(spec.label, MISSING) for spec in task.unfilled]
    weighted += [(f"{task.question} {earlier}", PURPOSE) for earlier in task.context[-1:]]
    for decision in task.decisions:
        age = 1.0 if decision is task.decisions[-1] else EARLIER
        for call in decision.calls:
            sought = ((call.args.get("focus"), FOCUS), (call.args.get("query"), QUERY), (call.purpose, PURPOSE))
            weighted += [(str(text), weight * age) for text, weight in sought if text]
    strongest = sorted(weighted, key=lambda pair: -pair[1])[:MAX_QUERIES]
    return {re.sub(r"(?:https?|file)://[!-~]+", " ", text): weight for text, weight in reversed(strongest)}
