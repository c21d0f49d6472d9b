"""Finds the sentences of a source that a statement would cite, when it names none itself."""

import functools
from collections.abc import Collection

from research_agent.core.sources import Source, refers_back
from research_agent.core.text.words import estimate_tokens
from research_agent.grounding.figures import figures, offered_by
from research_agent.grounding.matching import is_supported
from research_agent.retrieval.scoring import Words

MAX_SEARCHED = 300
FIGURE, TOLD_AGAIN, NEIGHBOUR = 5.0, 0.15, 1.25  # a figure's weight; what is left of a word's; a bonus
LEAST_SHARE = 0.12  # of the best sentence's worth


class Finder:
    """One for each source, since it may serve many statements."""

    def __init__(self, source: Source) -> None:
        self._source, self._words = source, Words([(source, sentence) for sentence in source.sentences])
        self._offered = functools.cache(lambda at: offered_by(source.sentences[at].quote))

    def closest(self, text: str, budget: int, tried: Collection[str] = ()) -> tuple[str, ...]:
        """The ids, in page order. Each is chosen for what it adds, so that they cover all parts of the statement."""
        sentences, chosen, least = self._source.sentences, set[int](), 0.0
        # Only a sentence's own words count, since those around it would not be quoted.
        clues = [(weight, {at for at in reach if reach[at] >= 1}) for weight, reach in self._words.clues(text)]

        def worth(at: int) -> float:
            bonus = 1 if chosen.isdisjoint((at - 1, at + 1)) else NEIGHBOUR
            total = sum(weight for weight, holders in clues if at in holders)
            return bonus * total / (1 + estimate_tokens(sentences[at].text) / 200)

        untried = (at for at in range(len(sentences)) if self._source.cite(at) not in tried)
        left = sorted(untried, key=worth, reverse=True)[:MAX_SEARCHED]
        for figure in (figure for figure in figures(text) if not figure.loose):
            clues.append((FIGURE, {at for at in left if is_supported(figure, self._offered(at))}))
        left = list(filter(worth, left))
        while left and worth(best := max(left, key=worth)) > least:
            least = least or LEAST_SHARE * worth(best)
            left.remove(best)
            taken = {best, *([best - 1] if best and refers_back(sentences[best].text) and not chosen else [])} - chosen
            if (cost := sum(estimate_tokens(sentences[at].quote) for at in taken)) <= budget or not chosen:
                chosen, budget = chosen | taken, budget - cost
                clues = [(weight * (TOLD_AGAIN if best in holders else 1), holders) for weight, holders in clues]
        return tuple(map(self._source.cite, sorted(chosen)))
