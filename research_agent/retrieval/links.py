"""Which of the links in the pages read are worth showing to the decider."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

from research_agent.core.sources import Hit
from research_agent.core.text.words import stems

MAX_LINKS = 5


def best_links(links: Sequence[Hit], question: str, missing: Sequence[str], sought: Sequence[str]) -> list[Hit]:
    """By the words of a link's text and path that are asked for. A word that many links share counts little."""
    wanted = dict.fromkeys(_stems(" ".join(sought)), 0.5) | dict.fromkeys(_stems(" ".join((question, *missing))), 1.0)
    matches = [wanted.keys() & _stems(f"{link.title} {unquote(urlsplit(link.url).path)}") for link in links]
    counts = Counter(word for words in matches for word in words)
    scores = [math.fsum(wanted[word] * math.log(1 + len(links) / counts[word]) for word in words) for words in matches]
    return [links[at] for at in sorted(range(len(links)), key=lambda at: -scores[at])[:MAX_LINKS] if scores[at]]


def _stems(text: str) -> set[str]:
    return stems(re.sub(r"\w+://[!-~]+", " ", text))
