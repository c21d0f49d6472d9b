"""The host's check of a field's value: it must be of its type, and stand in the very sentences that it cites."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

from research_agent.core.fields import FieldSpec, Typed, Value
from research_agent.core.proposals import Rejection
from research_agent.core.sources import Claim, Source, locate, sentence_at
from research_agent.core.text import urls
from research_agent.core.text.dates import dates_in
from research_agent.core.text.periods import YEAR
from research_agent.core.text.words import STOPWORDS, UNSPACED, is_unspaced, squeeze, unaccented
from research_agent.grounding.cells import Columns, cells_of, scales_named
from research_agent.grounding.claims import claim_problem, offered_by_sentence
from research_agent.grounding.figures import COUNT, Figure, figures
from research_agent.grounding.matching import unsupported
from research_agent.grounding.units import conversion, times, unit_of_label

TERM_WORDS, NAME_WORDS = 2, 6  # a longer text is a summary, which is checked as a claim is
_NO_VALUE = re.compile(
    r"\W*(unknown|not (found|stated|given|known|available|specified|mentioned)|n/a|none|null|未知|不详|不明)?\W*", re.I
)
_WORD = re.compile(rf"[{UNSPACED}]|\d+(?:[.,]\d+)*|[^\W\d_{UNSPACED}]+[+#]*")
_BOOLEANS = {"yes": True, "true": True, "是": True, "no": False, "false": False, "否": False}


def checked_values(
    values: Sequence[Value],
    fields: Sequence[FieldSpec],
    question: str,
    sources: Mapping[int, Source],
    shown: Collection[str],
) -> tuple[list[Value], list[Rejection]]:
    """Those that pass, now typed, and those that fail."""
    specs = {spec.name.casefold(): spec for spec in fields}
    passed, rejected = dict[str, Value](), list[Rejection]()
    for value in values:
        if (spec := specs.get(value.field.casefold())) and not _says_nothing(value, spec):
            value = value.model_copy(update={"field": spec.name})
            try:
                typed = _checked(value, spec, question, sources, shown)
                passed.setdefault(spec.name, value.model_copy(update={"typed": typed}))
            except ValueError as problem:
                rejected.append(Rejection(text=labelled(value), cites=value.cites, problem=str(problem)))
    return list(passed.values()), rejected


def labelled(value: Value) -> str:
    """The text of a value's rejection."""
    return f"{value.field}: {value.text}"


def _says_nothing(value: Value, spec: FieldSpec) -> bool:
    return bool(_NO_VALUE.fullmatch(value.text)) and squeeze(value.text) not in map(squeeze, spec.choices)


def _checked(
    value: Value, spec: FieldSpec, question: str, sources: Mapping[int, Source], shown: Collection[str]
) -> Typed:
    """Raises ValueError, in words for the verifier."""
    if not value.cites or any(cite not in shown for cite in value.cites):
        raise ValueError("cite the id of the sentence in the evidence that gives it")
    cited = [(sources[locate(cite)[0]], sentence_at(sources, cite)) for cite in value.cites]
    near = "\n".join(f"{sentence.quote} {sentence.heading} {source.title}" for source, sentence in cited)
    match spec.type:
        case "int" | "number":
            return _number(value, spec, f"{question}\n{spec.label}", sources)
        case "date":
            return _date(value.text, "\n".join(f"{sentence.text}\n{sentence.heading}" for _, sentence in cited))
        case "url":
            return _url(value.text, near, [source.origin for source, _ in cited])
        case "bool" | "choice":
            options: dict[str, Typed] = {squeeze(choice): choice for choice in spec.choices} or {**_BOOLEANS}
            if (chosen := options.get(squeeze(value.text))) is None:
                raise ValueError(f"give {spec.form}")
            return chosen
    items = [item.strip() for item in re.split("[;；]", value.text)] if spec.type == "list" else [value.text]
    for item in filter(None, items):
        if problem := claim_problem(Claim(text=item, cites=value.cites), question, sources, shown):
            raise ValueError(problem)
        _check_words(item, near)
    return list(dict.fromkeys(filter(None, items))) if spec.type == "list" else value.text


def _number(value: Value, spec: FieldSpec, asked: str, sources: Mapping[int, Source]) -> int | float:
    cited = [sentence_at(sources, cite) for cite in value.cites]
    rows = [sentence for sentence in cited if sentence.columns]
    others = [each for sentence in cited if not sentence.columns for each in figures(sentence.text)]
    named = spec.label if YEAR.search(spec.label) else asked
    if faults := Columns(rows, asked, [*others, *figures(asked)]).faults(f"{named}\n{value.text}"):
        raise ValueError(faults[0])
    offered = [each for cite in value.cites for each in offered_by_sentence(sources, cite, value.text, asked)]
    # A table's scale may or may not be meant for shares, so those must be written out.
    plain = (row for row in rows if scales_named(asked) or not re.search(r"(?i)\bshares\b", row.text))
    written = [*others, *(cell.figure for row in plain for cell in cells_of(row))]
    return _converted(value.text, spec, offered, [each for each in written if each.written[-1].isdigit()])


def _date(text: str, cited: str) -> str:
    if len(stated := dates_in(text)) != 1:
        raise ValueError("give a whole date as YYYY-MM-DD, or leave the field out")
    if not stated <= dates_in(cited):
        raise ValueError(f"the cited sentences do not give {text}")
    return stated.pop().isoformat()


def _url(text: str, near: str, origins: list[str]) -> str:
    """One that the sentence gives, or the cited page's own, or that page's site."""
    known = [*urls.urls_in(near), *origins, *("/".join(origin.split("/")[:3]) for origin in origins)]
    url = urls.normalise(text)
    if not url or urls.loosely(url) not in (urls.loosely(urls.normalise(each) or each) for each in known):
        raise ValueError(f"the cited sentences do not give {text}")
    return url


def _check_words(text: str, near: str) -> None:
    """A name or a term must be copied."""
    words, held = _WORD.findall(re.sub(r"\A(?:an?|the) ", "", unaccented(text))), _WORD.findall(unaccented(near))
    is_a_name = not any(word.islower() and word not in STOPWORDS for word in _WORD.findall(text))
    is_short = sum(0.5 if is_unspaced(word) else 1 for word in words) <= (NAME_WORDS if is_a_name else TERM_WORDS)
    if is_short and f" {' '.join(words)} " not in f" {' '.join(held)} ":
        raise ValueError(f"the cited sentences do not give {text}; copy the value in their own words")


def _converted(text: str, spec: FieldSpec, offered: Sequence[Figure], written: Sequence[Figure]) -> int | float:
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
