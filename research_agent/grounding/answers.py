"""The rules for a whole verdict, and for what retells checked claims, as a short answer or a report does.

Such a text may add nothing to its claims.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

from research_agent.core.fields import FieldSpec, Value, spelled
from research_agent.core.proposals import CheckedVerdict, Rejection, Verdict
from research_agent.core.sources import Claim, Source, sentence_at
from research_agent.core.text.claim_text import statement
from research_agent.core.text.language import CJK, language
from research_agent.core.text.words import HAN, is_unspaced, keywords
from research_agent.grounding.agreement import holds
from research_agent.grounding.calculations import roundings
from research_agent.grounding.cells import Columns, scales_named
from research_agent.grounding.claims import (
    checked_claim,
    cited_sources,
    is_quoted,
    near_text,
    offered_by_dates,
    offered_by_sentence,
)
from research_agent.grounding.figures import COUNT, Figure, figures, offered_by
from research_agent.grounding.matching import Figures, unsupported, with_its_unit
from research_agent.grounding.names import absent_words
from research_agent.grounding.units import TEMPERATURES, unit_beside
from research_agent.grounding.values import checked_values, labelled
from research_agent.grounding.wording import carries_a_minus, has_unknown_words

_OPTIONS = {Decimal(1), Decimal(2), Decimal(3)}  # "the second" points into the question
_HAN = re.compile(f"[{HAN}]")
_YES_NO_OR_CHOICE = re.compile("[是否不对對错錯误正确確的没沒有可以能会會行都均前后後者两第一二三个個相同样]")
_ENDING = re.compile(r"""(?<!\.)[.!?。！？।؟]["'”’)）」`]*$|[\u0e00-\u0e7f]$""")  # Thai has no full stop


def by_rules(
    verdict: Verdict,
    question: str,
    sources: Mapping[int, Source],
    shown: Collection[str],
    fields: Sequence[FieldSpec] = (),
    earlier: Collection[Value] = (),
    unsupported: Sequence[Rejection] = (),
    carried: Sequence[Claim] = (),
) -> CheckedVerdict:
    """`unsupported` claims and values have failed the judge. Values back the answer, or stand in for it.

    The `carried` claims of earlier parts back it too, and their sentences may be cited again.
    """
    shown = {*shown, *(cite for claim in carried for cite in claim.cites)}
    gone = {(each.text, each.cites) for each in unsupported}
    passed, rejected = list[Claim](), list(unsupported)
    for proposed in (claim for claim in dict.fromkeys(verdict.claims) if (claim.text, claim.cites) not in gone):
        claim, problem = checked_claim(proposed, question, sources, shown)
        if problem:
            rejected.append(Rejection(**dict(claim), problem=problem))
        else:
            passed.append(claim)
    values, refused = checked_values(verdict.values, fields, question, sources, shown)
    values = [value for value in values if (labelled(value), value.cites) not in gone]
    known = {value.field: value for value in (*earlier, *values)}
    support = [Claim(text=f"{name}: {spelled(value.typed)}", cites=value.cites) for name, value in known.items()]
    answer = verdict.answer or "; ".join(claim.text for claim in support)
    dropped = rejected if verdict.answer else []
    backing = [*carried, *passed, *support]
    problem = answer_problem(answer, question, backing, dropped, sources) if verdict.can_reply else None
    found = {
        "claims": passed,
        "values": values,
        "answer": answer,
        "rejected": [*rejected, *refused],
        "answer_problem": problem,
        "answer_is_inferred": verdict.can_reply and is_inferred(answer, question, passed),
    }
    return CheckedVerdict.model_validate(dict(verdict) | found)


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
    if not stated or not (carries_a_minus(question, "") or has_unknown_words(question)):
        return stated
    asks_for_a_change = carries_a_minus(question, "", is_a_temperature=True)
    return [replace(f, may_be_negative=True) if asks_for_a_change or f.unit not in TEMPERATURES else f for f in stated]


def _added_names(answer: str, question: str, support: str) -> list[str]:
    characters = set(_HAN.findall(_YES_NO_OR_CHOICE.sub("", answer)))
    if characters and characters.isdisjoint(support) and language(support) in CJK and not figures(answer):
        return [answer]
    # Capitalised throughout, it is a name in any language.
    return absent_words(answer, "en" if answer.istitle() else language(question), support, [])


def _words_of_dropped_claims(answer: str, dropped: Sequence[Rejection], support: str) -> list[str]:
    lost = set(keywords(" ".join(claim.text for claim in dropped))) - {*keywords(support), "yes", "no", "not"}
    return [word for word in keywords(answer) if word in lost and (len(word) > 1 or not is_unspaced(word))]


class Retelling:
    def __init__(self, text: str, question: str, claims: Sequence[Claim], sources: Mapping[int, Source]) -> None:
        self._text, self._question = text, question
        self._cited = [sentence_at(sources, cite) for claim in claims for cite in claim.cites]
        # A cited code block is printed as part of its claim.
        printed = [figure for each in self._cited if each.kind == "code" for figure in offered_by(each.text)]
        printed += offered_by_dates(text, cited_sources(claims, sources))
        self.offered, self._quoted, self._derived = list(printed), list(printed), list[Figure]()
        for claim in claims:
            quoted = [each for cite in claim.cites for each in offered_by_sentence(sources, cite, text, question)]
            own = quoted if is_quoted(claim, sources) else offered_by(statement(claim.text))
            self.offered += own
            self._quoted += quoted
            self._derived += own if claim.calculation or claim.inferred else []

    def added(self, stated: Sequence[Figure]) -> list[str]:
        """One that is not as a claim has it must hold against the quotes too, or two small changes make a large one."""
        offered, grounds = map(self._also_in_the_scale_asked, (self.offered, [*self._quoted, *self._derived]))
        same = Figures(self.offered).sharing_a_value
        changed = (each for each in stated if not each.loose and not any(_repeats(each, o) for o in same(each)))
        drifted = (each for each in changed if offered.support(each) and not grounds.support(each))
        return list(map(with_its_unit, (*offered.lack(stated), *drifted)))

    def misplaced(self, said: str) -> list[str]:
        """A row has every year's figure, so here it is the retelling that picks a column."""
        rows = [sentence for sentence in self._cited if sentence.columns]
        others = [each for sentence in self._cited if not sentence.columns for each in figures(sentence.text)]
        context = f"{self._question}\n{self._text}"
        return Columns(rows, context, [*others, *self._derived, *figures(self._question)]).faults(said) if rows else []

    def _also_in_the_scale_asked(self, found: list[Figure]) -> Figures:
        """ "5,308" answers a question that asks for millions."""
        powers = scales_named(self._question)
        scaled = (value.scaleb(-power) for power in powers for each in found for value in each.numbers)
        return Figures([*found, Figure("", frozenset(rounded for value in scaled for rounded in roundings(value)))])


def _repeats(figure: Figure, other: Figure) -> bool:
    adds_nothing = figure.unit in (None, other.unit) and figure.period in (None, other.period)
    return adds_nothing and figure.hedge == other.hedge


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
