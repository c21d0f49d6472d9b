"""Finds the sentences of a source that a statement would cite, when it names none itself."""

import functools
import math
from collections import Counter
from collections.abc import Collection

from research_agent.core.sources import Source, refers_back
from research_agent.core.text.words import estimate_tokens, stems
from research_agent.grounding.figures import Figure, figures, offered_by
from research_agent.grounding.matching import is_supported

MAX_SEARCHED_FOR_FIGURES = 300
FIGURE, TOLD_AGAIN, NEIGHBOUR = 5.0, 0.15, 1.25  # a figure's weight; what is left of a word's; a bonus
LEAST_SHARE = 0.12  # of the best sentence's worth


class Finder:
    """One for each source, since it may serve many statements."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._words = [stems(sentence.quote) for sentence in source.sentences]
        self._counts = Counter(word for words in self._words for word in words)
        self._offered = functools.cache(lambda at: offered_by(source.sentences[at].quote))

    def closest(self, text: str, budget: int, tried: Collection[str] = ()) -> tuple[str, ...]:
        """The ids, in page order. Each is chosen for what it adds, so that they cover all parts of the statement."""
        sentences, words = self._source.sentences, stems(text)
        weights: dict[str | Figure, float] = {word: self._rarity(word) for word in words}
        held: dict[int, set[str | Figure]] = {
            at: set(own & words) for at, own in enumerate(self._words) if self._source.cite(at) not in tried
        }
        searched = sorted(held, key=lambda at: -sum(weights[word] for word in held[at]))[:MAX_SEARCHED_FOR_FIGURES]
        for figure in (figure for figure in figures(text) if not figure.loose):
            weights[figure] = FIGURE
            for at in (at for at in searched if is_supported(figure, self._offered(at))):
                held[at].add(figure)
        held = {at: held[at] for at in searched if held[at]}
        chosen, least = set[int](), 0.0

        def worth(at: int) -> float:
            bonus = 1 if chosen.isdisjoint((at - 1, at + 1)) else NEIGHBOUR
            return bonus * math.fsum(weights[key] for key in held[at]) / (1 + estimate_tokens(sentences[at].text) / 200)

        while held and worth(best := max(held, key=worth)) > least:
            least, keys = least or LEAST_SHARE * worth(best), held.pop(best)
            taken = {best, *([best - 1] if best and refers_back(sentences[best].text) and not chosen else [])} - chosen
            if (cost := sum(estimate_tokens(sentences[at].quote) for at in taken)) <= budget or not chosen:
                chosen, budget = chosen | taken, budget - cost
                weights |= {key: weights[key] * TOLD_AGAIN for key in keys}
        return tuple(map(self._source.cite, sorted(chosen)))

    def _rarity(self, word: str) -> float:
        return math.log(1 + (len(self._words) + 10) / (self._counts[word] + 0.5))
