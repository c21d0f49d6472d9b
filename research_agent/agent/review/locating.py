"""Where a citation stands: in the stored source, and on the live page."""

from urllib.parse import quote

from research_agent.core.result import Citation
from research_agent.core.sources import Sentence, locate, sentence_at
from research_agent.core.state import State
from research_agent.core.steps import citations, final_claims
from research_agent.core.text.words import one_line

EDGE_WORDS, OPENING_CHARS = 5, 200


def sentence_ids(state: State) -> dict[Citation, str]:
    """By the ids that were cited, since the same words may stand twice in a page."""
    cites = [
        cite for task in state.tasks.values() for claim in (*task.claims, *final_claims(task)) for cite in claim.cites
    ]
    cites += [cite for task in state.tasks.values() for value in task.values.values() for cite in value.cites]
    cites += [cite for check in state.findings.values() for cite in check.cites]
    closest = {each: cite for each in (state.result.closest if state.result else ()) if (cite := _opening(each, state))}
    return closest | dict(zip(citations(state, cites), cites, strict=True))


def live_link(url: str, sentence: Sentence | None = None) -> str | None:
    """A link that a browser opens at that sentence or its page. Only a web address is one."""
    if not url.startswith(("http://", "https://")):
        return None
    if not sentence or sentence.page:
        return f"{url}#page={sentence.page}" if sentence else url
    directive = ",".join(quote(end, safe="", errors="ignore").replace("-", "%2D") for end in _ends(sentence))
    return f"{url}{'' if '#' in url else '#'}:~:text={directive}"


def _opening(passage: Citation, state: State) -> str | None:
    """The first sentence of a closest passage, whose quote is several sentences, perhaps cut short."""

    def opens(cite: str) -> bool:
        text = sentence_at(state.sources, cite).text
        is_same_source = state.sources[locate(cite)[0]].origin == passage.url
        return is_same_source and passage.quote.startswith(one_line(text)[:OPENING_CHARS])

    shown = (each for task in state.tasks.values() for chosen in task.closest for each in chosen)
    return next(filter(opens, (cite for each in shown for cite in each.cites)), None)


def _ends(sentence: Sentence) -> list[str]:
    """A browser finds a text by its two ends, whatever stands between: a footnote mark, a line break, a cell's edge."""
    parts = [sentence.text]
    if sentence.kind == "code":
        parts = sentence.text.splitlines()
    elif sentence.kind == "row":
        parts = [cell.partition(": ")[2] or cell for cell in sentence.text.split("; ")]
    first, last = parts[0].split(), parts[-1].split()
    if len(parts) == 1 and len(first) <= 2 * EDGE_WORDS:
        return [" ".join(first)]
    return [" ".join(first[:EDGE_WORDS]), " ".join(last[-EDGE_WORDS:])]
