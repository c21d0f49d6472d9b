"""The rules for a short answer: it may add nothing to the claims that passed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

from research_agent.core.proposals import Rejection
from research_agent.core.sources import Claim, Source, sentence_at
from research_agent.core.text.claim_text import statement
from research_agent.core.text.language import CJK, language
from research_agent.core.text.words import HAN, is_unspaced, keywords
from research_agent.grounding.claims import absent_words
from research_agent.grounding.figures import Figure, figures
from research_agent.grounding.qualifiers import may_tell_of_a_fall
from research_agent.grounding.quotes import cited_sources, near_text
from research_agent.grounding.retelling import Retelling
from research_agent.grounding.sites import holds

_OPTIONS = {Decimal(1), Decimal(2), Decimal(3)}  # "the second" points into the question
_HAN = re.compile(f"[{HAN}]")
_YES_NO_OR_CHOICE = re.compile("[是否不对對错錯误正确確的没沒有可以能会會行都均前后後者两第一二三个個相同样]")


def answer_problem(
    answer: str, question: str, claims: Sequence[Claim], dropped: Sequence[Rejection], sources: Mapping[int, Source]
) -> str | None:
    if not claims:
        return "no checked claim supports the answer"
    if not answer:
        return "the answer is empty"
    cited = [sentence_at(sources, cite) for claim in claims for cite in claim.cites]
    printed = [sentence.text for sentence in cited if sentence.kind == "code"]
    retelling, stated = Retelling(answer, question, claims, sources), _stated(answer, question)
    support = "\n".join([*(statement(claim.text) for claim in claims), *printed, near_text(claims, sources)])
    assumed = {Decimal(text) for source in cited_sources(claims, sources) for text in source.assumed}
    absent = [
        *retelling.added(stated),
        *(figure.written for figure in stated[:1] if figure.values <= assumed),
        *_added_names(answer, question, support),
        *_words_of_dropped_claims(answer, dropped, f"{support}\n{question}"),
    ]
    if absent:
        return f"no checked claim gives {', '.join(dict.fromkeys(absent))}"
    return "; ".join(retelling.misplaced(f"{question}\n{answer}")) or None


def is_inferred(answer: str, question: str, claims: Sequence[Claim]) -> bool:
    """Beside an inference it is taken to be one, unless only the other claims hold it."""
    holders = [claim.inferred for claim in claims if holds(statement(claim.text), answer, question)]
    return any(holders or (claim.inferred for claim in claims))


def _stated(answer: str, question: str) -> list[Figure]:
    """ "3%" may answer by how much something fell."""
    stated = [each for each in figures(answer, question) if not (each.ordinal_word and each.values <= _OPTIONS)]
    return [replace(each, may_be_negative=True) for each in stated] if may_tell_of_a_fall(question) else stated


def _added_names(answer: str, question: str, support: str) -> list[str]:
    characters = set(_HAN.findall(_YES_NO_OR_CHOICE.sub("", answer)))
    if characters and characters.isdisjoint(support) and language(support) in CJK and not figures(answer):
        return [answer]
    # Capitalised throughout, it is a name in any language.
    return absent_words(answer, "en" if answer.istitle() else language(question), support, [])


def _words_of_dropped_claims(answer: str, dropped: Sequence[Rejection], support: str) -> list[str]:
    lost = set(keywords(" ".join(claim.text for claim in dropped))) - {*keywords(support), "yes", "no", "not"}
    return [word for word in keywords(answer) if word in lost and (len(word) > 1 or not is_unspaced(word))]
