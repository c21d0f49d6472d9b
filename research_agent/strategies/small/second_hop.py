"""The host's own later decisions for a small model, which would spend ten seconds to reword its first search."""

from research_agent.core.proposals import SEARCH, Call, Decision
from research_agent.core.state import State, TaskState
from research_agent.core.steps import WEB_AND_SUMS, rounds_left
from research_agent.evidence.choice import has_one_aim
from research_agent.strategies.small.names_to_search import names_to_search
from research_agent.tools.search_web import MAX_QUERY_CHARS


def own_decision(state: State, task: TaskState) -> Decision | None:
    """After the first search, it looks up the names it met. After a later one that showed nothing new, it gives up.

    None leaves it to the model, as does any run with tools of the user's, or in which the model did more than search.
    """
    has_only_searched = {call.action_id for decision in task.decisions for call in decision.calls} == {SEARCH}
    is_plain = has_one_aim(state, task) and WEB_AND_SUMS.issuperset(state.started.tools)
    if not (has_only_searched and is_plain and task.verdict and task.round > task.reopened_at):
        return None
    if task.round > 1:
        return Decision() if task.verdict.seq < task.decisions[-1].seq else None
    names = names_to_search(task.question, {id_: state.sources[id_] for id_ in task.source_ids}, task.shown)
    if not names or rounds_left(state, task) < 2:
        return None
    searched = {call.subject for call in task.decisions[0].calls}
    queries = [query for query in dict.fromkeys([task.question, *task.missing[:1], *names]) if query not in searched]
    calls = (Call(action_id=SEARCH, args={"query": query[:MAX_QUERY_CHARS]}, purpose="") for query in queries)
    return Decision(calls=tuple(calls)[: state.limits.max_calls])
