"""The number that a field's value stands for, in the unit and the scale that the field asks for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal

from research_agent.core.fields import FieldSpec
from research_agent.grounding.cells import scales_named
from research_agent.grounding.figures import COUNT, Figure, figures
from research_agent.grounding.matching import unsupported
from research_agent.grounding.units import conversion, times, unit_of_label


def number_of(text: str, spec: FieldSpec, offered: Sequence[Figure], written: Sequence[Figure]) -> int | float:
    """`written` are the cited figures that have no word of scale, as they stand. Raises ValueError."""
    if len(stated := figures(text)) != 1:
        raise ValueError(f"give just {spec.form}")
    asked = unit_of_label(spec.label)
    unit = asked or stated[0].unit
    power = max(scales_named(re.sub(r"(?<!in)(?<!of) (\w+s)$", r" in \1", spec.label)), default=0)
    offered = list(_in_unit(offered, unit))
    readings = {value for figure in _in_unit(stated, unit) for value in _given(figure, offered, power)}
    if not readings:
        raise ValueError(f"the cited sentences do not give {text}" + (f" in {unit}" if asked else ""))
    # The digits as they stand are meant if they may be: in a row "per share", or where the scale was asked for.
    bare = {value for figure in written for number in figure.numbers for value in (number, -number)}
    readings = readings & bare or {value.scaleb(-power) for value in readings}
    whole = {value for value in readings if value == int(value)}
    number, *others = whole if whole and spec.type == "int" else readings
    if others:
        raise ValueError("it can be read in two ways; write it in plain digits")
    if spec.type == "int" and number != int(number):
        raise ValueError(f"it is not {spec.form}")
    if (spec.minimum is not None and number < spec.minimum) or (spec.maximum is not None and number > spec.maximum):
        raise ValueError("it is outside the range of this field")
    return int(number) if number == int(number) else float(number)


def _in_unit(found: Sequence[Figure], unit: str | None) -> Iterator[Figure]:
    for figure in found:
        factor = conversion(None if figure.unit == COUNT else figure.unit, None if unit == COUNT else unit)
        if factor == 1:
            yield figure
        elif factor:
            values = frozenset(times(value, factor) for value in _readings(figure))
            yield replace(figure, written=figure.written and f"{min(values, default=0):f}", values=values, unit=unit)


def _given(stated: Figure, offered: list[Figure], power: int) -> set[Decimal]:
    """Its readings that the evidence has exactly."""
    written = [figure for figure in offered if figure.written and not figure.loose]
    own = set[Decimal]().union(*map(_readings, written))
    # What a sentence only implies fills a cell just where it scales a figure: "sales, in millions".
    scaled = {value for figure in offered for value in _readings(figure) if abs(value) >= 1000 and -value not in own}
    own |= scaled - {value for figure in written for value in figure.numbers}
    # A figure that was copied is read as its own language and its table read it.
    is_negative = any(value < 0 for value in stated.numbers)
    copies = (figure for figure in written if figure.written == stated.written)
    if copied := {value for figure in copies for value in _readings(figure) if (value < 0) == is_negative}:
        return copied
    exact = set() if unsupported([stated], offered) else _readings(stated) & own
    return exact or {value.scaleb(power) for value in _readings(stated) if power} & own


def _readings(figure: Figure) -> set[Decimal]:
    """ "47m" may be metres, but "47M" is millions."""
    last = figure.written[-1:]
    is_scaled = last in tuple("kKMB") or (last.isalpha() and figure.unit not in (None, "m"))
    return {max(figure.numbers, key=abs)} if figure.numbers and is_scaled else figure.numbers
