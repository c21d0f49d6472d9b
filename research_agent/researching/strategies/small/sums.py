"""A small model works out a difference or a total in its head. The host finds that sum, so that it can be checked.

Among many figures, some two give almost any answer. So the question must ask for the sum, name each of its terms, and
agree with their order. The small judge cannot tell a true sum of the wrong things from the right one.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from research_agent.core.sources import Claim, Source, locate, sentence_at
from research_agent.core.text.periods import YEAR
from research_agent.core.text.words import any_of, stems
from research_agent.grounding.cells import cells_of
from research_agent.grounding.computed import numbers_in
from research_agent.grounding.figures import COUNT, Figure, figures
from research_agent.grounding.qualifiers import may_tell_of_a_fall
from research_agent.researching.strategies.small.pointing import quoted_claims

_MORE = "more|longer|higher|larger|bigger|taller|heavier|greater|wider|deeper"
_LESS = "fewer|less|shorter|lower|smaller|lighter|narrower|cheaper"
_COMPARISONS = (
    re.compile(rf"(?i)\bhow (?:many|much) (?:\w+ )?(?:{_MORE}|(?P<less>{_LESS}))\b(?P<one>.+)\bthan\b(?P<other>.+)"),
    re.compile("(?P<one>.+)比(?P<other>.+?)(?:[多高长長大重宽深]|(?P<less>[少低短小矮轻窄]))了?(?:多少|几|幾)"),
)
_DIFFERENCE = any_of(r"\bdifference\b.*\bbetween\b|相差")
_TOTAL = any_of(r"\b(?:together|combined|sum of)\b|加起来|合计")


@dataclass(frozen=True)
class _Term:
    number: Decimal
    unit: str | None
    kinds: frozenset[str]  # what it measures, where the question has that too: its unit, a counted noun, a column
    named_by: frozenset[str]  # the question's words around it
    cite: str


def with_sum(answer: str, question: str, sources: Mapping[int, Source], shown: Sequence[str]) -> tuple[Claim, ...]:
    """The two quotes, and the answer with its sum. Empty unless just one sum fits the question and gives the answer."""
    if not (asked := _asked_for(question)):
        return ()
    given = numbers_in([question, *(sentence_at(sources, cite).text for cite in shown)])
    new = [each for each in figures(answer) if _number(each) and not each.numbers & given]
    if len(new) != 1:
        return ()
    (sign, fits), result, terms = asked, _number(new[0]), defaultdict[Decimal, list[_Term]](list)
    for term in (term for cite in shown for term in _terms(sources, cite, question)):
        terms[term.number].append(term)
    found = {
        (f"{first.number:f} {sign} {second.number:f}", frozenset((first.cite, second.cite)))
        for number, firsts in terms.items()
        for first in firsts
        for second in terms.get(number - result if sign == "-" else result - number, ())
        if second.number < number and _are_alike(first, second, new[0]) and fits(first, second)
    }
    if len(found) != 1:
        return ()
    [(calculation, cites)] = found
    quotes = quoted_claims([cite for cite in shown if cite in cites], sources, shown)
    cited = tuple(cite for quote in quotes for cite in quote.cites)
    return (*quotes, Claim(text=answer, cites=cited, calculation=calculation))


def _asked_for(question: str) -> tuple[str, Callable[[_Term, _Term], bool]] | None:
    """The sign of the sum, and whether two terms, the larger first, are the ones that the question names."""

    def named(larger: str, smaller: str) -> Callable[[_Term, _Term], bool]:
        ones, others = stems(larger), stems(smaller)
        return lambda a, b: bool((a.named_by - b.named_by) & ones and (b.named_by - a.named_by) & others)

    if compared := next(filter(None, (pattern.search(question) for pattern in _COMPARISONS)), None):
        one, other = compared["one"], compared["other"]
        return "-", named(other, one) if compared["less"] else named(one, other)
    sign = "-" if _DIFFERENCE.search(question) else "+" if _TOTAL.search(question) else ""
    return (sign, named(question, question)) if sign else None


def _terms(sources: Mapping[int, Source], cite: str, question: str) -> Iterator[_Term]:
    sentence, asked = sentence_at(sources, cite), stems(question)
    place = f"{sources[locate(cite)[0]].title} {sentence.heading}"
    if sentence.kind == "row":
        label = next(iter(sentence.cells), "")
        for cell in cells_of(sentence):
            kinds = frozenset(name for name in (label, cell.column) if stems(name) & asked)
            around = frozenset(stems(f"{place} {label} {cell.column}") & asked)
            yield from [_Term(n, cell.figure.unit, kinds, around, cite)] if (n := _number(cell.figure)) else []
    elif not may_tell_of_a_fall(sentence.text):  # the sign of a figure may be in the words
        around = frozenset(stems(f"{place} {sentence.text}") & asked)
        for figure in filter(_number, figures(sentence.text)):
            is_counted = figure.unit in (None, COUNT)
            kind = figure.counts * (figure.counts in question.casefold()) if is_counted else figure.unit
            yield _Term(_number(figure), figure.unit, frozenset(filter(None, [kind])), around, cite)


def _number(figure: Figure) -> Decimal:
    """Zero unless it is one positive amount."""
    is_plain = len(figure.numbers) == 1 and not (figure.loose or figure.hedge or YEAR.fullmatch(figure.written))
    return max(*figure.numbers, Decimal(0)) if is_plain else Decimal(0)


def _are_alike(first: _Term, second: _Term, result: Figure) -> bool:
    return bool(first.kinds & second.kinds) and first.unit == second.unit and result.unit in (None, COUNT, first.unit)
