"""The figures that a calculation's sentence, `expression = result`, lets a claim state."""

from dataclasses import replace
from decimal import ROUND_HALF_UP, Decimal

from research_agent.grounding.figures import Figure, offered_by


def result_of(sentence: str) -> Decimal:
    return Decimal(sentence.rpartition(" = ")[2])


def offered_by_calculation(sentence: str, claimed: list[Figure]) -> list[Figure]:
    """The result, which may be rounded. The inputs count only beside it, or an assumed one would pass for a fact."""
    exact = result_of(sentence)
    inputs = [replace(figure, unit=None) for figure in offered_by(sentence.rpartition(" = ")[0])]
    written = (figure.values for figure in inputs if figure.written)
    rounded = {*roundings(exact), *roundings(abs(exact))}.difference(*written)  # or 93 + 0.1 would prove 93
    results = [Figure(str(exact), frozenset({exact, *rounded}))]
    if any(figure.unit == "%" for figure in claimed):
        results.append(Figure(str(exact), frozenset(roundings(100 * exact)), "%"))
    states_result = any(figure.values & other.values for figure in claimed for other in results)
    return [*results, *inputs] if states_result else []


def roundings(exact: Decimal) -> list[Decimal]:
    """To any number of decimals, or to three or more significant digits."""
    coarsest = max(0 if abs(exact) >= 1 else exact.adjusted(), exact.adjusted() - 2)
    places = range(exact.adjusted() - 20, coarsest + 1)
    return [exact, *(exact.quantize(Decimal(1).scaleb(place), ROUND_HALF_UP) for place in places)]
