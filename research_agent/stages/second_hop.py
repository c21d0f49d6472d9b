"""The host's own second decision for a small model, which would only reword its first search."""

from research_agent.core.proposals import SEARCH, Call
from research_agent.core.state import State, TaskState
from research_agent.core.steps import WEB_AND_SUMS, rounds_left
from research_agent.core.text import one_line
from research_agent.evidence.choice import has_one_aim
from research_agent.evidence.leads import leads
from research_agent.tools.search_web import MAX_QUERY_CHARS


def follow_leads(state: State, task: TaskState) -> tuple[Call, ...]:
    """No calls unless the model has only searched so far, has no tools of the user's, and gets a round after this."""
    has_only_searched = task.round == 1 and {call.action_id for call in task.decisions[0].calls} == {SEARCH}
    is_plain = has_one_aim(state, task) and WEB_AND_SUMS.issuperset(state.started.tools)
    if not (has_only_searched and is_plain and task.shown and rounds_left(state, task) > 1):
        return ()
    names = leads(task.question, {id_: state.sources[id_] for id_ in task.source_ids}, task.shown)
    gaps = [gap for gap in task.missing if gap != one_line(task.question)] if names else []
    queries = list(dict.fromkeys([*gaps[:1], *names]))[: state.limits.max_calls]
    return tuple(Call(action_id=SEARCH, args={"query": query[:MAX_QUERY_CHARS]}, purpose="") for query in queries)
