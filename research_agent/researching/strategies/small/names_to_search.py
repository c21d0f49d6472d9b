"""The names to look up when one search did not answer a question: its second step is mostly on a page about one."""

import re
from collections.abc import Mapping, Sequence

from research_agent.core.sources import Source, locate
from research_agent.core.text.words import keywords
from research_agent.retrieval.scoring import score, subject

MAX_NAMES, BEST_SENTENCES = 4, 2
_WORD = r"[A-ZÀ-ÖØ-Þ][\w&'’-]*(?<!['’]s)(?<!['’])\b(?:(?<=\b\w)\.|(?<=St)\.)?"
_NAME = re.compile(rf"(?<!\w)(?:\d{{4}} )?{_WORD}(?: (?:(?:of|the|de|van|von|&) )*{_WORD})*")
_OF_A_PEOPLE = re.compile(r"(?:\d{4} )?(?:[A-Z][a-z]+(?:ian|[cbm]an|ese|ish)|French|Dutch)")


def names_to_search(question: str, sources: Mapping[int, Source], shown: Sequence[str]) -> list[str]:
    """Those of the question and of the sentences that best match it, unless a page about them has been read."""
    rows = [(sources[id_], sources[id_].sentences[index]) for id_, index in map(locate, shown)]
    scores = score(rows, {question: 1.0})
    best = sorted(range(len(rows)), key=lambda row: -scores[row])[:BEST_SENTENCES]
    known = [set(keywords(subject(source))) for source in sources.values()]
    found = []
    for name in sorted(_names([question, *(rows[row][1].text for row in best)]), key=lambda name: " " not in name):
        if (words := set(keywords(name))) and not any(words <= other for other in known):
            known.append(words)
            found.append(name)
    return found[:MAX_NAMES]


def _names(texts: Sequence[str]) -> list[str]:
    """A lone word that opens a sentence has its capital for that reason."""
    names = (name[0] for text in texts for name in _NAME.finditer(text) if name.start() or " " in name[0])
    return [name for name in names if not _OF_A_PEOPLE.fullmatch(name)]
