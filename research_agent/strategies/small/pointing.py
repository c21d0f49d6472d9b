"""Makes claims of the sentences that a model pointed at, for a model that cannot be trusted to write them."""

import re
from collections.abc import Mapping, Sequence

from research_agent.core.passages import leans_on_previous
from research_agent.core.sources import Claim, Sentence, Source, locate, sentence_at
from research_agent.core.text import keywords, one_line
from research_agent.evidence.ranking import subject
from research_agent.grounding.figures import figures

STEM_CHARS = 5
OWN_WORDS = 3
_CHOICE = re.compile(r"\b(?:or|and|vs|versus|oder|ou|o)\b|[还還]是|[和与與或吗嗎否とか]", re.IGNORECASE)
_ASKS_FOR_A_FIGURE = re.compile(r"(?:when (?:was|were|did)|(?:in )?what year|how (?:many|much|old))\b", re.IGNORECASE)
_FULL_NAME = re.compile(r"(?!The |In |After |Before |During )[A-Z][a-z]+(?: [A-Z][a-z]+)+")


def best_cites(
    answer: str, question: str, cites: Sequence[str], sources: Mapping[int, Source], shown: Sequence[str]
) -> list[str]:
    """A small model often misses the number of the sentence that it read its answer from. This adds that sentence."""
    asked = _stems(question)
    wanted = _stems(answer) - asked
    held = {cite: _held(sources, cite) for cite in shown}
    found = list(cites)
    while lacking := wanted.difference(*(held[cite] for cite in found)):
        best = max(shown, key=lambda cite: (len(held[cite] & lacking), len(held[cite] & asked)))
        gain = len(held[best] & lacking)
        if not gain or (gain < 2 and gain < len(wanted) / 3):
            break
        found.append(best)
    if len(found) > len(cites):  # it did miss, so a sentence with nothing of the answer was the slip
        found = [cite for cite in found if held[cite] & wanted or 2 * len(held[cite] & asked) >= len(asked)]
    return [cite for cite in shown if cite in found]


def with_bridge(question: str, cites: Sequence[str], sources: Mapping[int, Source], shown: Sequence[str]) -> list[str]:
    """For a question of two steps it points only at the last. This adds the sentence that leads to that one."""
    subjects = {id_: _stems(subject(sources[id_])) for id_, _ in map(locate, shown)}
    pages = {locate(cite)[0] for cite in cites}
    said = set[str]().union(*(_held(sources, cite) for cite in cites), *(subjects[id_] for id_ in pages))
    lacking = _stems(question) - said

    def gain(cite: str) -> int:
        held, id_ = _held(sources, cite), locate(cite)[0]
        is_linked = set() < subjects[id_] <= said or any(set() < subjects[page] <= held for page in pages)
        return len(lacking & (held | subjects[id_])) if is_linked else 0

    best = max(shown, key=gain)
    return [cite for cite in shown if cite in cites or (cite == best and gain(best) >= max(2, len(lacking) / 2))]


def is_drawn_from(answer: str, question: str, cites: Sequence[str], sources: Mapping[int, Source]) -> bool:
    """False for a long answer that is mostly in none of the cited sentences: the model wrote it from memory."""
    wanted = _stems(answer) - _stems(question)
    lacking = wanted.difference(*(_held(sources, cite) for cite in cites))
    return len(lacking) <= max(OWN_WORDS, len(wanted) / 2)


def evades(answer: str, question: str) -> bool:
    """The answer is just words of a question that offers no choice among them, or a name where a date is due."""
    echoes = set() < set(keywords(answer)) <= set(keywords(question)) and not _CHOICE.search(question)
    return echoes or bool(_ASKS_FOR_A_FIGURE.match(question) and _FULL_NAME.fullmatch(answer) and not figures(answer))


def quoted_claims(cites: Sequence[str], sources: Mapping[int, Source], shown: Sequence[str]) -> tuple[Claim, ...]:
    """A claim for each sentence. One that leans on the sentence before it, as code does, forms one claim with it."""
    groups: list[list[str]] = []
    for cite in cites:
        id_, index = locate(cite)
        previous = sources[id_].cite(index - 1)
        if previous not in shown or not leans_on_previous(sentence_at(sources, cite)):
            groups.append([cite])
        elif groups and groups[-1][-1] == previous:
            groups[-1].append(cite)
        else:
            groups.append([previous, cite])
    return tuple(
        Claim(text=_text([sentence_at(sources, cite) for cite in group]), cites=tuple(group)) for group in groups
    )


def _text(sentences: list[Sentence]) -> str:
    prose = " ".join(sentence.text for sentence in sentences if sentence.kind != "code")
    return prose or one_line(sentences[0].text.partition("\n")[0])


def _held(sources: Mapping[int, Source], cite: str) -> set[str]:
    sentence = sentence_at(sources, cite)
    return _stems(f"{sentence.text} {sentence.heading}")


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s")[:STEM_CHARS] for word in keywords(text) if word not in ("yes", "no")}
