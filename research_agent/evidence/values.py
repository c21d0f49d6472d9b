"""The host's check of a field's value: it must be of its type, and stand in the very sentences that it cites."""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from decimal import Decimal

from research_agent.core import urls
from research_agent.core.fields import FieldSpec, Typed, Value, spelled
from research_agent.core.proposals import Judgement, Rejection, Verdict
from research_agent.core.sources import CALCULATION, Claim, Source, locate, sentence_at
from research_agent.core.text import is_unspaced, squeeze, terms
from research_agent.evidence.claims import claim_problem, judge
from research_agent.evidence.computed import offered_by_calculation
from research_agent.evidence.figures import Figure, figures, offered_by, unsupported

SHORT_VALUE_WORDS = 6  # a longer value is a description, and may have words of its own
_NO_VALUE = re.compile(
    r"\W*(unknown|not (found|stated|given|known|available|specified|mentioned)|n/?a|none|null|未知|不详|不明)?\W*", re.I
)
_BOOLEANS = {"yes": True, "true": True, "是": True, "no": False, "false": False, "否": False}


def judge_with_fields(
    verdict: Verdict,
    question: str,
    sources: Mapping[int, Source],
    shown: Collection[str],
    fields: Sequence[FieldSpec] = (),
    earlier: Collection[Value] = (),
) -> Judgement:
    """As `judge`. Checked values support the answer as claims do, and are the answer if it has none."""
    specs = {spec.name.casefold(): spec for spec in fields}
    passed, rejected = dict[str, Value](), list[Rejection]()
    for value in verdict.values:
        if (spec := specs.get(value.field.casefold())) and not _says_nothing(value, spec):
            try:
                typed = _checked(value, spec, question, sources, shown)
                passed.setdefault(spec.name, value.model_copy(update={"field": spec.name, "typed": typed}))
            except ValueError as problem:
                rejected.append(Rejection(text=f"{spec.name}: {value.text}", cites=value.cites, problem=str(problem)))
    known = {value.field: value for value in earlier} | passed
    support = [Claim(text=f"{name}: {spelled(value.typed)}", cites=value.cites) for name, value in known.items()]
    if support and not verdict.answer:
        verdict = verdict.model_copy(update={"answer": "; ".join(claim.text for claim in support)})
    judgement = judge(verdict, question, sources, shown, support)
    return judgement.model_copy(update={"values": tuple(passed.values()), "rejected": (*judgement.rejected, *rejected)})


def _says_nothing(value: Value, spec: FieldSpec) -> bool:
    return bool(_NO_VALUE.fullmatch(value.text)) and squeeze(value.text) not in map(squeeze, spec.choices)


def _checked(
    value: Value, spec: FieldSpec, question: str, sources: Mapping[int, Source], shown: Collection[str]
) -> Typed:
    """Raises ValueError, in words for the verifier."""
    if not value.cites or any(cite not in shown for cite in value.cites):
        raise ValueError("cite the id of the sentence in the evidence that gives it")
    cited = [(sources[locate(cite)[0]], sentence_at(sources, cite)) for cite in value.cites]
    offered = [
        figure
        for source, sentence in cited
        for figure in (
            offered_by_calculation(sentence.text, figures(value.text))
            if source.origin == CALCULATION
            else offered_by(f"{sentence.text}\n{sentence.heading}")
        )
    ]
    near = "\n".join(f"{sentence.text} {sentence.heading} {source.title}" for source, sentence in cited)
    match spec.type:
        case "int" | "number":
            return _number(value.text, spec, offered)
        case "date":
            return _date(value.text, offered)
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


def _number(text: str, spec: FieldSpec, offered: list[Figure]) -> int | float:
    stated = figures(text)
    if len(stated) != 1:
        raise ValueError(f"give just {spec.form}")
    # "A company" implies the figure 1, which is no reason to fill a cell with it.
    given = {value for figure in offered if not figure.loose and figure.values != {1} for value in figure.values}
    given |= {value for figure in offered if figure.written and not figure.loose for value in figure.values}
    readings = sorted(Decimal(value) for value in stated[0].values & given if isinstance(value, Decimal))
    if not readings or unsupported(stated, offered):
        raise ValueError(f"the cited sentences do not give {text}")
    number = readings[0]
    if spec.type == "int" and number != int(number):
        raise ValueError(f"it is not {spec.form}")
    if (spec.minimum is not None and number < spec.minimum) or (spec.maximum is not None and number > spec.maximum):
        raise ValueError("it is outside the range of this field")
    return int(number) if number == int(number) else float(number)


def _date(text: str, offered: list[Figure]) -> str:
    stated = figures(text)
    values = [value for figure in stated for value in figure.values]
    months = [int(value[6:]) for value in values if isinstance(value, str) and value.startswith("month ")]
    numbers = sorted(int(value) for value in values if isinstance(value, Decimal))
    try:
        [month], [day, year] = months, numbers
        found = date(year, month, day)
    except (ValueError, OverflowError):
        raise ValueError("give a whole date as YYYY-MM-DD, or leave the field out") from None
    # Its three parts must stand together, or two dates in a sentence would make a third.
    parts = [figure.values for figure in offered if figure.written]
    wanted = (Decimal(year), f"month {month}", Decimal(day))
    if not any(all(any(part in each for each in parts[at : at + 3]) for part in wanted) for at in range(len(parts))):
        raise ValueError(f"the cited sentences do not give {text}")
    return found.isoformat()


def _url(text: str, near: str, origins: list[str]) -> str:
    """One that the sentence gives, or the cited page's own, or that page's site."""
    known = [*urls.urls_in(near), *origins, *("/".join(origin.split("/")[:3]) for origin in origins)]
    url = urls.normalise(text)
    if not url or urls.loosely(url) not in (urls.loosely(urls.normalise(each) or each) for each in known):
        raise ValueError(f"the cited sentences do not give {text}")
    return url


def _check_words(text: str, near: str) -> None:
    held = set(terms(near))
    held |= {word.removesuffix("s") for word in held}
    words = [word for word in terms(text) if not word.isdigit() and not (is_unspaced(word) and len(word) == 1)]
    words = words or [word for word in terms(text) if not word.isdigit()]
    absent = [word for word in words if word.removesuffix("s") not in held and word not in ("a", "an", "the", "and")]
    if len(absent) > (len(words) // 2 if len(words) > SHORT_VALUE_WORDS else 0):
        raise ValueError(f"the cited sentences do not give {', '.join(absent)}; copy the value in their own words")
