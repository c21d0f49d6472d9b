"""Exact, bounded arithmetic on numbers and dates, and the figures that a result allows. Nothing is passed to `eval`."""

import ast
import math
import operator
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from datetime import date
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

from research_agent.grounding.figures import Figure, figures, offered_by
from research_agent.grounding.matching import is_supported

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
SYNTAX = "for dates, write days, weeks, months or years(2020-01-31, today)"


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
        raise ValueError(SYNTAX)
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
