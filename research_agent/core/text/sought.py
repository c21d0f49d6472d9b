"""Turns a question into words that a document may have."""

import re

from research_agent.core.text.periods import YEAR
from research_agent.core.text.words import keywords

BESIDE_THE_QUESTION = 0.8  # what a whole text weighs, against its asking part
# They are rare enough to weigh much in a search, and say nothing of the subject.
_IDLE = frozenset(
    """also among any been being between both done during each if just like many much no not other our over please some
    such then too us very we whether while""".split()
)


def years_apart(text: str) -> str:
    """FY2023, FY23 and 2023Q2 are found by their year."""
    text = re.sub(r"\b[FC]Y ?['’]?(?:20)?(\d\d)(?!\d)", r"20\1", text)
    return re.sub(rf"\b([QH]\d)?({YEAR.pattern})([QH]\d)?\b", lambda year: " ".join(filter(None, year.groups())), text)


def sought_words(query: str) -> list[str]:
    words = keywords(years_apart(query))
    return [word for word in words if word not in _IDLE] or words


def asking_part(question: str) -> str:
    """Its sentences that end in a question mark. The others say how to answer, and their words lead astray."""
    sentences = re.split(r"(?<=[.?!])\s+(?=[A-Z])|(?<=[。？！])", question.strip())
    return " ".join(each for each in sentences if each.endswith(("?", "？"))) or question
