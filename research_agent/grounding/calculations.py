"""Exact, bounded arithmetic on numbers and dates, and the figures that a result allows. Nothing is passed to `eval`."""

import ast
import math
import operator
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

from research_agent.core.sources import Sentence
from research_agent.core.text.dates import dates_in
from research_agent.grounding.cells import cells_of, scales_named
from research_agent.grounding.figures import COUNT, Figure, figures, offered_by
from research_agent.grounding.matching import is_supported
from research_agent.grounding.units import AMOUNT, TEMPERATURES, is_a_conversion

MAX_CHARS = 300
MAX_BITS = 4000  # of a numerator or denominator
MAX_EXACT_DIGITS = 60
ROUNDED_DIGITS = 15
_NUMBER = re.compile(r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e[-+]?\d{1,3}(?!\d))?|\.\d+")
_SYNTAX = "use numbers, + - * / ^ %, brackets, sqrt, abs and round"
_DATE = r"(\d{4}-\d\d?-\d\d?(?!\d)|today\b)"
_SPAN = re.compile(
    rf"""\b(days|weeks|months|years)(?:_between)?\( ?["']?{_DATE}["']? ?, ?["']?{_DATE}["']? ?\)"""
    rf"""|(?<![\d.])["']?{_DATE}["']? ?[-−–] ?["']?{_DATE}["']?""",
    re.IGNORECASE,
)
_DATE_SYNTAX = "for dates, write days, weeks, months or years(2020-01-31, today)"
# Of arithmetic and the calendar. The first kind may be added, as in 100 - 17, and the second only multiplies.
OFFSETS = frozenset(map(Decimal, [0, 1, 12, 24, 52, 60, 100, 360, 365]))
FACTORS = frozenset(map(Decimal, [*range(2, 12), 1024, *(10**power for power in range(3, 13))]))
OF_TEMPERATURES = frozenset(map(Decimal, ["1.8", "32", "273.15"]))
SHOWN_DIGITS, MAX_POWER = 6, 40


@dataclass(frozen=True)
class Calculation:
    canonical: str  # the same for every spelling of one expression
    inputs: tuple[Decimal, ...]
    result: Decimal
    sums: tuple[Decimal, ...]  # the sums and differences in it
    terms: tuple[tuple[set[Decimal], Decimal], ...]  # each side of those: its inputs, and its value


def calculate(expression: str, doubled: Collection[Decimal] = ()) -> Calculation:
    """Raises ValueError with what to change. `doubled` inputs count twice, which shows what the result depends on."""
    if len(expression) > MAX_CHARS:
        raise ValueError(f"keep it within {MAX_CHARS} characters")
    inputs: list[Decimal] = []

    def placeholder(number: re.Match[str]) -> str:
        value = Decimal(number[0].replace(",", ""))
        inputs.append(2 * value if value in doubled else value)
        return f" {len(inputs) - 1} "  # Python's parser would make a float of it

    text = re.sub("[²³]", lambda power: f"^{power[0]}", expression).lower()
    text = unicodedata.normalize("NFKC", text).translate(str.maketrans("×÷−·", "*/-*", "$€£¥")).rstrip("= ")
    text = _NUMBER.sub(placeholder, text)
    text = re.sub(r"(\d+) \s*%", r"percent(\1)", re.sub(r"\b(of|x)\b", "*", text)).replace("^", "**")
    try:
        tree = ast.parse(" ".join(text.split()).replace("#", "?"), mode="eval").body
        value = _evaluate(tree, inputs)
    except (SyntaxError, TypeError, RecursionError):
        raise ValueError(_SYNTAX) from None
    except ZeroDivisionError:
        raise ValueError("it divides by zero") from None
    sums = [node for node in ast.walk(tree) if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub)]
    sides = [side for node in sums for side in (node.left, node.right)]
    return Calculation(
        f"{ast.unparse(tree)} {[str(Fraction(n)) for n in inputs]}",
        tuple(inputs),
        _decimal(value),
        tuple(_decimal(_evaluate(node, inputs)) for node in sums),
        tuple((_inputs_of(side, inputs), _decimal(_evaluate(side, inputs))) for side in sides),
    )


def _inputs_of(tree: ast.expr, inputs: list[Decimal]) -> set[Decimal]:
    return {inputs[n.value] for n in ast.walk(tree) if isinstance(n, ast.Constant) and isinstance(n.value, int)}


def _evaluate(node: ast.expr, inputs: list[Decimal]) -> Fraction:
    match node:
        case ast.Constant(value=int(index)):
            value = Fraction(inputs[index])
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
            value = _evaluate(operand, inputs) * (-1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            value = _OPERATORS[type(op)](_evaluate(left, inputs), _evaluate(right, inputs))
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if name in _FUNCTIONS:
            value = _FUNCTIONS[name](*(_evaluate(arg, inputs) for arg in args))
        case _:
            raise ValueError(_SYNTAX)
    _check_size(_bits(value))
    return value


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _check_size(bits: Fraction | int) -> None:
    if bits > MAX_BITS:
        raise ValueError("a number in it grows too large")


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    if exponent.denominator == 1 and _bits(base) * abs(exponent) <= MAX_BITS:
        return base**exponent.numerator
    if base <= 0:
        raise ValueError("this power needs a positive base")
    _check_size(Fraction(abs(math.log2(base.numerator) - math.log2(base.denominator))) * abs(exponent))
    _check_size(abs(exponent) / 10**9)
    context = Context(prec=MAX_EXACT_DIGITS + 20)  # more digits than are ever shown as exact
    return Fraction(context.power(*(context.divide(n.numerator, n.denominator) for n in (base, exponent))))


def _round(value: Fraction, places: Fraction = Fraction(0)) -> Fraction:
    """Half away from zero, as taught in school."""
    scale = _power(Fraction(10), Fraction(int(places)))
    return math.floor(abs(value) * scale + Fraction(1, 2)) / scale * (-1 if value < 0 else 1)


def _decimal(value: Fraction) -> Decimal:
    exact = Context(prec=MAX_EXACT_DIGITS).divide(value.numerator, value.denominator)
    context = Context(prec=MAX_EXACT_DIGITS if Fraction(exact) == value else ROUNDED_DIGITS)
    return context.normalize(exact)


_OPERATORS: dict[type[ast.operator], Callable[[Fraction, Fraction], Fraction]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: _power,
}
_FUNCTIONS: dict[str, Callable[..., Fraction]] = {
    "percent": lambda value: value / 100,
    "sqrt": lambda value: value and _power(value, Fraction(1, 2)),
    "abs": abs,
    "round": _round,
}


@dataclass(frozen=True)
class Span:
    start: date
    end: date
    unit: str

    @property
    def count(self) -> int:
        """Whole units, as an age is counted."""
        (first, last), sign = sorted((self.start, self.end)), 1 if self.start <= self.end else -1
        months = 12 * (last.year - first.year) + last.month - first.month - (last.day < first.day)
        days = (last - first).days
        return sign * {"days": days, "weeks": days // 7, "months": months, "years": months // 12}[self.unit]


def with_spans_counted(expression: str, today: date) -> tuple[str, list[Span]]:
    """Raises ValueError for a date that does not exist, or stands in no difference."""
    spans: list[Span] = []

    def day(text: str) -> date:
        try:
            return today if text.lower() == "today" else date(*map(int, text.split("-")))
        except ValueError:
            raise ValueError(f"{text} is no date") from None

    def counted(match: re.Match[str]) -> str:
        unit, start, end, later, earlier = match.groups()
        spans.append(Span(day(start or earlier), day(end or later), (unit or "days").lower()))
        return f"({spans[-1].count})"

    rest = _SPAN.sub(counted, expression)
    if re.search(r"(?i)(?<![\d.])\d{4}-\d\d-\d\d(?![\d.])|\b(today|days|weeks|months|years|date)\b", rest):
        raise ValueError(_DATE_SYNTAX)
    return rest, spans


def result_of(sentence: str) -> Decimal:
    return Decimal(sentence.rpartition(" = ")[2])


def written_out(result: Decimal) -> str:
    return f"{result:f}" if abs(result.adjusted()) < MAX_EXACT_DIGITS else f"{result:e}"


def offered_by_calculation(sentence: str, claimed: list[Figure]) -> list[Figure]:
    """The result, which may be rounded. The inputs count only beside it, or an assumed one would pass for a fact."""
    inputs = [replace(figure, unit=None) for figure in offered_by(sentence.rpartition(" = ")[0])]
    written = (figure.values for figure in inputs if figure.written)
    exact, taken = result_of(sentence), frozenset().union(*written)  # or 93 + 0.1 would prove 93
    results = [as_figure(exact, None, taken), as_figure(100 * exact, "%", taken)]
    return [*results, *inputs] if any(is_supported(each, results) for each in claimed if not each.loose) else []


def numbers_in(texts: Iterable[str]) -> set[Decimal]:
    """Each as written and as meant: "3 million" may enter as 3, and "17%" as 0.17."""
    found: set[Decimal] = set()
    for figure in (figure for text in texts for figure in figures(text)):
        values = {*map(abs, figure.numbers), *without_scale(figure)}
        found |= values | {value / 100 for value in values if figure.unit == "%"}
    return found


def without_scale(figure: Figure) -> set[Decimal]:
    """3, of "3 million"."""
    if figure.written.isdecimal():
        return {Decimal(figure.written)}
    return {value for bare in figures(re.sub(r"(?<=\d) ?[^\d.,]+$", "", figure.written)) for value in bare.numbers}


def roundings(exact: Decimal) -> list[Decimal]:
    """To any number of decimals, or to three or more significant digits."""
    coarsest = max(0 if abs(exact) >= 1 else exact.adjusted(), exact.adjusted() - 2)
    places = range(exact.adjusted() - 20, coarsest + 1)
    return [exact, *(exact.quantize(Decimal(1).scaleb(place), ROUND_HALF_UP) for place in places)]


def as_figure(result: Decimal, unit: str | None, taken: frozenset[Decimal | str] = frozenset()) -> Figure:
    """With either sign, since a fall is worked out both ways round. It is not rounded to what is `taken`."""
    rounded = {*roundings(result), *roundings(-result)} - taken
    return Figure("" if taken else str(result), frozenset({result, *rounded}), unit)


@dataclass(frozen=True)
class Worked:
    shown: str  # with its result
    results: list[Figure]
    further: list[Figure]  # that a claim may state beside the result: the steps to it, and the user's inputs


def worked_out(calculation: str, cited: Sequence[Sentence], question: str, claim: str) -> Worked:
    """Raises ValueError with what is wrong."""
    expression = re.split("[=≈]", calculation)[0].strip()
    if re.search(r"(?i)\btoday\b", expression):
        raise ValueError("write today's date out")
    arithmetic, spans = with_spans_counted(expression, date.min)
    worked, texts = calculate(arithmetic), [f"{sentence.quote}\n{sentence.heading}" for sentence in cited]
    read = numbers_in(texts) | {Decimal(abs(span.count)) for span in spans}
    units = {figure.unit for text in (*texts, claim) for figure in figures(text) if figure.unit}
    unknown = [f"{number:f}" for number in _unknown(worked, read | numbers_in([question]), units)]
    days = dates_in("\n".join([*texts, question])) if spans else set()
    unknown += [str(day) for span in spans for day in (span.start, span.end) if day not in days]
    if unknown:
        raise ValueError(f"neither the cited sentences nor the question give {', '.join(dict.fromkeys(unknown))}")
    used = read.intersection(worked.inputs)
    # Two figures that are equal look like one that cancels itself.
    if not used or (worked.result not in (0, 1, 100) and all(_with(arithmetic, {n}) == worked.result for n in used)):
        raise ValueError("it rests on no figure of the cited sentences")
    if abs(worked.result.adjusted()) > MAX_POWER:
        raise ValueError("its result is too large or too small")
    shown = Context(max(SHOWN_DIGITS, worked.result.adjusted() + 3), ROUND_HALF_UP).plus(worked.result)
    measures = {number: found for number in used if (found := set(_measures(number, cited)))}
    powers = {power for found in measures.values() for _, power in found} or {0}
    steps = [as_figure(step.scaleb(power), None) for step in worked.sums[:5] for power in powers if "/" in arithmetic]
    return Worked(
        f"{expression} {'=' if shown == worked.result else '≈'} {written_out(shown)}",
        _results(arithmetic, worked, measures, scales_named(f"{question}\n{claim}"), "\n".join([*texts, question])),
        [*steps, *(figure for figure in figures(question) if numbers_in([figure.written]) & {*worked.inputs})],
    )


def states_its_result(text: str, shown: str) -> bool:
    """Of a calculation as the host shows it. The text may round the result, or give it in another scale."""
    results = numbers_in(re.findall(r"[=≈] ([^;]+)", shown))
    scaled = (result.scaleb(power) for result in results for power in (0, 2, 3, 6, 9))
    return not numbers_in([text]).isdisjoint(each for result in scaled for each in roundings(result))


def _unknown(worked: Calculation, given: set[Decimal], units: set[str]) -> Iterator[Decimal]:
    offsets = OFFSETS | (OF_TEMPERATURES if units.intersection(TEMPERATURES) else set())
    yield from (n for n in worked.inputs if n not in given | offsets | FACTORS and not is_a_conversion(n, units))
    yield from (value for inputs, value in worked.terms if inputs.isdisjoint(given) and abs(value) not in offsets)


def _with(arithmetic: str, doubled: Collection[Decimal]) -> Decimal | None:
    try:
        return calculate(arithmetic, doubled).result
    except ValueError:
        return None


Measure = tuple[str | None, int]  # a unit, and a power of ten


def _measures(number: Decimal, cited: Sequence[Sentence]) -> Iterator[Measure]:
    """What an input may be a number of, where it stands."""
    for sentence in cited:
        cells = cells_of(sentence) if sentence.kind == "row" else []
        cells = [cell for cell in cells if number in map(abs, cell.figure.numbers)]
        for cell in cells:
            yield from ((cell.figure.unit, p) for p in (*cell.powers, *([0] if cell.may_be_unscaled else [])))
        for figure in () if cells else figures(sentence.text):
            values, unit = set(map(abs, figure.numbers)), None if figure.unit == COUNT else figure.unit
            if number in values | without_scale(figure):
                yield from ((unit, power) for power in range(13) if number.scaleb(power) in values)


def _results(
    arithmetic: str, worked: Calculation, measures: dict[Decimal, set[Measure]], stated: set[int], context: str
) -> list[Figure]:
    """`stated` are the scales that the claim or its question names."""
    exact = worked.result
    if not re.search(r"[^-+−–\d\s.,()$€£]", arithmetic):
        shared = _shared(measures.values())
        shared |= {(unit, 0) for unit, power in shared if power in stated}
        shared |= {("pp", power) for unit, power in shared if unit == "%"}
        return [as_figure(exact.scaleb(power), unit) for unit, power in shared]
    scaled = {number for number, found in measures.items() if any(power for _, power in found)}
    powers = {power for number in scaled for _, power in measures[number]}
    if changes_scale := {Decimal(number).adjusted() for number in worked.inputs if number in (10**3, 10**6)}:
        powers |= {max(0, power + sign * change) for power in powers for change in changes_scale for sign in (1, -1)}
    # An average of millions is millions, and doubles with them. A ratio of them does not.
    is_an_amount = scaled and abs((_with(arithmetic, scaled) or 0) - 2 * exact) <= abs(exact).scaleb(-9)
    powers |= {0} if not is_an_amount or powers & stated else set()
    is_in_percent = 100 in worked.inputs or any(unit in ("%", "pp") for found in measures.values() for unit, _ in found)
    is_in_percent = is_in_percent or bool(re.search(r"(?i)%|per ?cent", context) and "/" not in arithmetic)
    found = [as_figure(exact.scaleb(power), None if is_in_percent else AMOUNT) for power in powers]
    is_times_100 = re.search(r"[*×x] ?100\b(?!,\d)|\b100 ?[*×x]", arithmetic)
    return found if is_times_100 else [*found, as_figure(100 * exact, "%")]


def _shared(measures: Collection[set[Measure]]) -> set[Measure]:
    """Those that all terms of a sum have. A term with no unit may have any."""
    every = set[Measure]().union(*measures)
    shared = {(unit, power) for unit, power in every if all(own & {(unit, power), (None, power)} for own in measures)}
    if every and not shared:
        raise ValueError("its terms differ in their unit or scale, so convert them")
    return shared or {(None, 0)}
