"""Which tools bear on a request, by the words of their names, descriptions and arguments."""

from collections.abc import Mapping

from research_agent.core.proposals import ToolCard
from research_agent.core.sources import Sentence, Source
from research_agent.evidence.ranking import score


def ranked(cards: Mapping[str, ToolCard], queries: Mapping[str, float]) -> list[str]:
    """Those that match at all, the best first."""
    rows = [
        (
            Source(origin="", title=name.replace("_", " "), sentences=()),
            Sentence(text=f"{name.replace('_', ' ')} {card.usage}"),
        )
        for name, card in cards.items()
    ]
    scores = dict(zip(cards, score(rows, queries), strict=True))
    return sorted((name for name in cards if scores[name]), key=lambda name: -scores[name])
