"""Which of the links in the pages read are worth showing to the decider."""

from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

from research_agent.core.sources import Hit, Sentence, Source
from research_agent.retrieval.choice import PURPOSE, QUESTION, without_urls
from research_agent.retrieval.scoring import score

MAX_LINKS = 5


def best_links(links: Sequence[Hit], question: str, missing: Sequence[str], sought: Sequence[str]) -> list[Hit]:
    """By the words of a link's text and path. Each link is a source of its own, so its neighbours do not count."""
    texts = [Sentence(without_urls(f"{link.title} {unquote(urlsplit(link.url).path)}")) for link in links]
    rows = [(Source(id=at, origin="", sentences=()), text) for at, text in enumerate(texts)]
    asked = {without_urls(" ".join(sought)): PURPOSE, without_urls(" ".join((question, *missing))): QUESTION}
    scores = score(rows, asked)
    return [links[at] for at in sorted(range(len(links)), key=lambda at: -scores[at])[:MAX_LINKS] if scores[at]]
