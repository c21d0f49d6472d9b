"""A claim's quotes."""

from collections.abc import Mapping

from research_agent.core.sources import Claim, Source, locate, sentence_at
from research_agent.core.text import one_line


def is_quoted(claim: Claim, sources: Mapping[int, Source]) -> bool:
    """It is its quotes, word for word, and so needs no judge."""
    cited = [sentence_at(sources, cite) for cite in claim.cites]
    spellings = (" ".join(each.text for each in cited if each.kind != left_out) for left_out in ("code", None))
    return any(one_line(text) == claim.text for text in spellings)


def quotes_of(claim: Claim, sources: Mapping[int, Source]) -> list[tuple[str, str]]:
    """Each after where it stands."""
    cited = [(sources[locate(cite)[0]], sentence_at(sources, cite)) for cite in claim.cites]
    return [
        (
            ", ".join(filter(None, dict.fromkeys((page.title, page.path, page.args, each.heading, page.date)))),
            one_line(each.text),
        )
        for page, each in cited
    ]
