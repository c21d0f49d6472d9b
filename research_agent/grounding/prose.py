"""The host's check of a report's sentences and cells, against the claims that they cite."""

import re
from collections.abc import Mapping, Sequence

from research_agent.core.sources import Claim, Source
from research_agent.core.text.claim_text import statement
from research_agent.core.text.language import language
from research_agent.grounding.answers import Retelling
from research_agent.grounding.figures import COUNT, Figure, figures, offered_by
from research_agent.grounding.matching import Figures, unsupported
from research_agent.grounding.names import absent_words
from research_agent.grounding.quotes import near_text
from research_agent.grounding.units import unit_beside

_ENDING = re.compile(r"""(?<!\.)[.!?。！？।؟]["'”’)）」`]*$|[\u0e00-\u0e7f]$""")  # Thai has no full stop


def prose_problem(text: str, claims: Sequence[Claim], question: str, sources: Mapping[int, Source]) -> str | None:
    """It may add no figure or name to its claims, but for their sources' dates."""
    if not claims:
        return "it cites no claim"
    texts, retelling = [statement(claim.text) for claim in claims], Retelling(text, "", claims, sources)
    places = set(range(1, max(2, len(claims)) + 1))  # "two spans" and "the second" count what is compared
    stated = [f for f in figures(text) if f.unit or re.search(r"\d", f.written) or not f.values <= places]
    absent = retelling.added(stated)
    absent += absent_words(text, language(question), "\n".join([*texts, near_text(claims, sources)]), [])
    if absent:
        return f"its claims do not give {', '.join(dict.fromkeys(absent))}"
    bare = _without_their_units(stated, text, Figures(retelling.offered))
    return f"it gives {', '.join(bare)} without the unit" if bare else "; ".join(retelling.misplaced(text)) or None


def _without_their_units(stated: Sequence[Figure], text: str, offered: Figures) -> list[str]:
    """The unit may stand anywhere: "from 40 to 47 metres", "length (m): 47"."""
    bare = [
        (figure.written, units)
        for figure in stated
        if not figure.unit and not figure.loose
        if (units := {other.unit for other in offered.sharing_a_value(figure) if other.written})
    ]
    if not bare or language(text) not in ("en", "zh"):  # the rules cannot read the units of another language
        return []
    named = {unit_beside(word, word) for word in re.findall(r"[^\W\d_]+|[%$€£]|°[CF]", text)}
    named |= {None, COUNT, "am", "pm", *(each.unit for each in figures(text))}
    return [written for written, units in bare if units.isdisjoint(named)]


def is_whole_sentence(text: str) -> bool:
    return bool(_ENDING.search(text))


def is_plain_label(text: str, claims: Sequence[Claim], question: str) -> bool:
    """A table's heading cites nothing, so it may have only the figures and names of the question and the claims."""
    known = "\n".join([question, *(claim.text for claim in claims)])
    return not unsupported(figures(text), offered_by(known)) and not absent_words(text, language(question), known, [])
