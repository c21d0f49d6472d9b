"""The host's check of a report's sentences and cells, against the claims that they cite."""

import re
from collections.abc import Mapping, Sequence

from research_agent.core.language import language
from research_agent.core.sources import Claim, Source, locate
from research_agent.grounding.claims import absent_words, near_text
from research_agent.grounding.figures import figures, offered_by, unsupported

_DATING = re.compile(
    r"(?i)as of|according|source|report|page|article|dated|publish|截至|据|據|来源|报道|资料|時点|によ"
)
_ENDING = re.compile(r"""(?<!\.)[.!?。！？।؟]["'”’)）」`]*$|[\u0e00-\u0e7f]$""")  # Thai has no full stop


def prose_problem(text: str, claims: Sequence[Claim], question: str, sources: Mapping[int, Source]) -> str | None:
    """It may add no figure or name to its claims, but for their sources' dates."""
    if not claims:
        return "it cites no claim"
    dates = [sources[locate(cite)[0]].date or "" for claim in claims for cite in claim.cites]
    texts = [claim.text for claim in claims]
    given = texts + dates if _DATING.search(text) else texts
    offered = [figure for each in given for figure in offered_by(each)]
    places = set(range(1, max(2, len(claims)) + 1))  # "two spans" and "the second" count what is compared
    stated = [f for f in figures(text) if f.unit or re.search(r"\d", f.written) or not f.values <= places]
    absent = unsupported(stated, offered)
    absent += absent_words(text, language(question), "\n".join([*texts, near_text(claims, sources)]), [])
    return f"its claims do not give {', '.join(dict.fromkeys(absent))}" if absent else None


def is_whole_sentence(text: str) -> bool:
    return bool(_ENDING.search(text))


def is_plain_label(text: str, claims: Sequence[Claim], question: str) -> bool:
    """A table's heading cites nothing, so it may have only the figures and names of the question and the claims."""
    known = "\n".join([question, *(claim.text for claim in claims)])
    return not unsupported(figures(text), offered_by(known)) and not absent_words(text, language(question), known, [])
