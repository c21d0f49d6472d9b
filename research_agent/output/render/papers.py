"""How a paper is named in a list of sources."""

from urllib.parse import quote

from research_agent.core.sources import Paper

MAX_AUTHORS = 3


def byline(paper: Paper) -> str:
    """As in "Ada Varn, Bo Holt (2021)."; empty if neither authors nor year are known."""
    authors = ", ".join(paper.authors[:MAX_AUTHORS]) + (" et al." if len(paper.authors) > MAX_AUTHORS else "")
    named = f"{authors} ({paper.year})".lstrip() if paper.year else authors
    return named and f"{named.removesuffix('.')}."


def doi_link(paper: Paper) -> str:
    return paper.doi and f"<https://doi.org/{quote(paper.doi, safe='/():;')}>"
