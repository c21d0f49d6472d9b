"""Where a citation stands: in the stored source, and on the live page."""

from urllib.parse import quote

from research_agent.core.result import Citation
from research_agent.core.state import State

EDGE_WORDS = 5


def stored_place(citation: Citation, state: State) -> tuple[int, int] | None:
    """Its source's id, and its sentence's number from 1."""
    places = (
        (source.id, number)
        for source in state.sources.values()
        if (source.origin, source.args) == (citation.url, citation.args)
        for number, sentence in enumerate(source.sentences, 1)
        if (sentence.text, sentence.heading) == (citation.quote, citation.heading)
    )
    return next(places, None)


def live_link(url: str, text: str = "", page: int | None = None) -> str | None:
    """A link that a browser opens at that text or page. Only a web address is one."""
    if not url.startswith(("http://", "https://")):
        return None
    if page or not (words := text.split()):
        return url + f"#page={page}" * bool(page)
    # Its two ends find a long sentence though a footnote mark stands inside it.
    ends = [words[:EDGE_WORDS], words[-EDGE_WORDS:]] if len(words) > 2 * EDGE_WORDS else [words]
    directive = ",".join(quote(" ".join(end), safe="", errors="ignore").replace("-", "%2D") for end in ends)
    return f"{url}{'' if '#' in url else '#'}:~:text={directive}"
