"""What the decider is told of the tools: a few in full, and the rest by name."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

from research_agent.core.outcomes import Success
from research_agent.core.proposals import FIND_TOOLS, ToolCard
from research_agent.core.state import State, TaskState
from research_agent.tools.relevance import ranked

ALL_FIT = 8  # so many of the user's own tools need no choosing
FEWEST_IN_FULL, MOST_RECALLED = 5, 8
INDEX_CHARS = 900
# Choosing may add this share to the prompt that five average tools would make, of which the rest is about so long.
GROWTH, OTHER_CHARS = 0.4, 1500


@dataclass(frozen=True)
class Shortlist:
    cards: Mapping[str, ToolCard]  # in full: the built-in ones, then the user's, the likeliest first
    index: tuple[str, ...] = ()
    unlisted: int = 0


def shortlist(cards: Mapping[str, ToolCard], state: State, task: TaskState) -> Shortlist:
    own = {name: card for name, card in cards.items() if card.is_own}
    built_in = {name: card for name, card in cards.items() if not card.is_own}
    sought = dict.fromkeys([task.question, *task.missing, *(spec.label for spec in task.unfilled)], 1.0)
    order = list(dict.fromkeys([*ranked(own, {state.started.instructions: 0.3} | sought), *own])) if own else []
    if FIND_TOOLS not in cards:
        return Shortlist(built_in | {name: own[name] for name in order})
    sizes = {name: len(name) + len(card.usage) for name, card in own.items()}
    usual = FEWEST_IN_FULL * sum(sizes.values()) / len(sizes)
    room = usual + GROWTH * (OTHER_CHARS + usual) - min(INDEX_CHARS, len(" ".join(own)))
    chosen = dict.fromkeys(_recalled(own, state, task))
    for rank, name in enumerate(order[: 3 * FEWEST_IN_FULL]):
        if rank < FEWEST_IN_FULL or sizes[name] <= room:
            chosen[name], room = None, room - sizes[name]
    rest = [name for name in order if name not in chosen]
    listed = sum(total <= INDEX_CHARS for total in itertools.accumulate(len(name) + 1 for name in rest))
    return Shortlist(built_in | {name: own[name] for name in chosen}, tuple(sorted(rest[:listed])), len(rest) - listed)


def _recalled(own: Mapping[str, ToolCard], state: State, task: TaskState) -> list[str]:
    """The tools that the decider has lately called or asked for."""
    names: list[str] = []
    for call in reversed(task.history):
        outcome = state.outcome(call)
        names += [call.action_id, *(outcome.tools if isinstance(outcome, Success) else ())]
    return [name for name in dict.fromkeys(names) if name in own][:MOST_RECALLED]
