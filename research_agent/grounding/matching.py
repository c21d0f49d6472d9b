"""Says which of a claim's figures its evidence does not give: by value, unit, sign, rate and honest rounding."""

import functools
import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

from research_agent.grounding.figures import COUNT, Figure, Value
from research_agent.grounding.units import conversion, times

MOST_ROUNDING = Decimal("0.1")  # of the figure: 1,400 is not "about 1,000"
LARGEST_COUNT = 20
SAME_OPENING = 16  # characters


class Figures:
    """Indexed by value, so that checking many figures against many does not compare every pair."""

    def __init__(self, found: Sequence[Figure]) -> None:
        self._found, self._by_counted = found, {each.counts: each for each in found}
        self._by_value: dict[Value, list[Figure]] = defaultdict(list)
        self._givers: dict[Figure, list[Figure]] = {}
        openings: dict[Figure, set[str]] = defaultdict(set)
        for figure in found:
            seen = openings[essence(figure)]
            if len(seen) < 2 and _opening(figure) not in seen:  # a claim opens like one of two at most
                seen.add(_opening(figure))
                for value in figure.values:
                    self._by_value[value].append(figure)

    def sharing_a_value(self, figure: Figure) -> Iterator[Figure]:
        return (other for value in figure.values for other in self._by_value.get(value, ()))

    def giving(self, figure: Figure) -> Iterator[Figure]:
        """Those that give it, without repeats of one essence. They are sought once for all figures of its essence."""
        if (key := essence(figure)) not in self._givers:
            near = dict.fromkeys([*self.sharing_a_value(key), *self._close_to(key)])
            self._givers[key] = [other for other in near if gives(other, key)]
        return (other for other in self._givers[key] if gives(other, figure))

    def support(self, figure: Figure) -> bool:
        """As `is_supported`, which is shown only the figures that can matter."""
        if not figure.loose:
            return any(self.giving(figure))
        rivals = [rival] if (rival := self._by_counted.get(figure.counts)) else []
        return is_supported(figure, [*self.sharing_a_value(figure), *rivals])

    def lack(self, claimed: Sequence[Figure]) -> list[Figure]:
        """In "six years later", the writer may have counted. That is for the judge, unless the evidence has a count."""
        if not (lacking := [each for each in claimed if not self.support(each)]):
            return []
        counts = [each for each in self._found if _is_small(each) and not each.loose]
        stated = Counter(value for each in claimed for value in each.values)
        repeats = {each.values: sum(stated[value] for value in each.values) for each in counts}
        if not all(repeats.values()):
            return lacking
        counted = {each.counts for each in counts}
        taken = {value for values, times_ in repeats.items() if times_ == 1 for value in values}
        return [each for each in lacking if not _is_a_small_word(each) or each.counts in counted or each.values & taken]

    def _close_to(self, figure: Figure) -> Iterator[Figure]:
        """All that may give it once they are converted, rounded or have their sign changed."""
        for unit, (sizes, holders) in self._by_size.items():
            if (factor := _factor(unit, figure)) is not None:
                converted = functools.partial(times, factor=factor)
                for stated in figure.numbers:
                    reach = _reach(stated, figure)
                    first = bisect_left(sizes, abs(stated) - reach, key=converted)
                    yield from holders[first : bisect_right(sizes, abs(stated) + reach, key=converted)]

    @functools.cached_property
    def _by_size(self) -> dict[str | None, tuple[list[Decimal], list[Figure]]]:
        """For each unit, the numbers without their signs in rising order, and the figure of each."""
        found: dict[str | None, tuple[list[Decimal], list[Figure]]] = defaultdict(lambda: ([], []))
        for number in sorted((value for value in self._by_value if isinstance(value, Decimal)), key=Decimal.copy_abs):
            for figure in self._by_value[number]:
                sizes, holders = found[figure.unit]
                sizes.append(number.copy_abs())
                holders.append(figure)
        return found


def essence(figure: Figure) -> Figure:
    """It without the text around it, so that figures which give and are given alike are equal."""
    return replace(figure, counts="", before="", after=" " if figure.before or figure.after else "")


def unsupported(claimed: Sequence[Figure], offered: Sequence[Figure]) -> list[str]:
    return list(map(with_its_unit, Figures(offered).lack(claimed)))


def with_its_unit(figure: Figure) -> str:
    unit = "" if figure.unit in (None, COUNT, "am", "pm") else f" {figure.unit}"
    written = f'"{figure.written}"' if figure.ordinal_word else figure.written  # or it reads as a word of the message
    return written + unit + (f" per {figure.period}" if figure.period else "")


def is_supported(figure: Figure, offered: Sequence[Figure]) -> bool:
    if figure.loose:
        rivals = [other for other in offered if figure.counts and other.counts == figure.counts]
        return not rivals or any(other.written for other in offered if other.values & figure.values)
    return any(gives(other, figure) for other in offered)


def gives(source: Figure, claimed: Figure) -> bool:
    if source.period and claimed.period and source.period != claimed.period:
        return False
    if (factor := _factor(source.unit, claimed)) is None:
        return False
    if claimed.hedge == "exactly" and source.hedge not in ("", "exactly"):
        return False
    if factor == 1 and source.values & claimed.values:
        return True
    is_a_figure = source.unit != COUNT and not source.loose and bool(source.written or source.before or source.after)
    roles = {source.role, claimed.role}
    is_an_amount = is_a_figure and "amount" in roles and "label" not in roles
    return any(
        exact == stated or (is_an_amount and _rounds_to(exact, stated, claimed))
        for value in source.numbers
        for stated in claimed.numbers
        for exact in _signed(times(value, factor), stated, source, claimed)
    )


def _factor(unit: str | None, claimed: Figure) -> Fraction | None:
    return conversion(unit, None if claimed.unit == COUNT else claimed.unit)


def _signed(value: Decimal, stated: Decimal, source: Figure, claimed: Figure) -> Iterator[Decimal]:
    """Whether "fell 3%" stands for -3% is for the judge to say."""
    yield value
    may_be_in_words = claimed.may_be_negative if value < 0 else source.may_be_negative
    if value * stated < 0 and may_be_in_words and not _open_alike(source, claimed):
        yield -value


def _open_alike(one: Figure, two: Figure) -> bool:
    """The same words lead up to both, so the sign is not in them."""
    return bool(_opening(one)) and _opening(one) == _opening(two)


def _opening(figure: Figure) -> str:
    words = figure.before.rstrip("-–$€£ ")
    return words[-SAME_OPENING:] if len(words) >= SAME_OPENING else ""


def _rounds_to(exact: Decimal, stated: Decimal, claimed: Figure) -> bool:
    reach, excess = _reach(stated, claimed), abs(exact) - abs(stated)
    if not reach or exact * stated < 0 or abs(excess) > reach:
        return False
    if claimed.hedge in ("", "about"):
        return excess < _precision(stated, claimed)[0] / 2  # a half is rounded up
    return excess > 0 if claimed.hedge == "above" else excess < 0


def _reach(stated: Decimal, claimed: Figure) -> Decimal:
    """The most that rounding can have changed it."""
    if not stated or claimed.hedge == "exactly":
        return Decimal(0)
    step, digits = _precision(stated, claimed)
    if claimed.hedge in ("above", "below"):
        return min(step, abs(stated) / 2)
    # With no such word, "5.3 billion" and "47 m" are understood to be rounded, but "1,200" and "Python 3.1" are not.
    has_scale = not claimed.written[-1:].isdigit()
    is_rounded = claimed.hedge or (digits > 1 and (has_scale or (step <= 1 and claimed.unit not in (None, COUNT))))
    return min(step / 2, MOST_ROUNDING * abs(stated)) if is_rounded else Decimal(0)


def _precision(stated: Decimal, claimed: Figure) -> tuple[Decimal, int]:
    """The worth of its last significant digit, and how many of those it has."""
    _, digits, exponent = stated.normalize().as_tuple()
    zeros = re.search(r"\.\d*?(0*)(?!\d)", claimed.written)
    padding = len(zeros[1]) if zeros else 0  # 5.30 is more exact than 5.3
    return Decimal(10) ** (int(exponent) - padding), len(digits) + padding


def _is_a_small_word(figure: Figure) -> bool:
    is_a_word = figure.written.isascii() and figure.written.isalpha()
    return is_a_word and not figure.loose and not figure.ordinal_word and _is_small(figure)


def _is_small(figure: Figure) -> bool:
    return bool(figure.written) and any(0 < value <= LARGEST_COUNT for value in figure.numbers)
