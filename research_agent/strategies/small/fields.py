"""Fills typed fields with a small local model, by asking for one at a time."""

from dataclasses import replace
from typing import Any

from research_agent.core.fields import FieldSpec, Value
from research_agent.core.proposals import Verdict
from research_agent.strategies.small import verify as single_verify
from research_agent.strategies.stage import Ask
from research_agent.strategies.views import VerifyView

_NUMBER = {"type": "string", "pattern": r"^-?[0-9][0-9,.]{0,20}( thousand| million| billion)?$"}
_ASKING = {
    "int": "as a number",
    "number": "as a number",
    "bool": "yes or no",
    "date": "as a date",
    "list": "with ; between the items",
}


async def verify(view: VerifyView, ask: Ask) -> Verdict:
    values, missing = list[Value](), list[str]()
    for spec in view.fields:
        single = replace(view, question=_question(view.question, spec), fields=(), refused=None)
        verdict = await single_verify.verify(single, ask, _answer_schema(spec))
        if verdict.can_reply:
            cites = tuple(cite for claim in verdict.claims for cite in claim.cites)
            values.append(Value(field=spec.name, text=verdict.answer.rstrip(".。"), cites=cites))
        else:
            missing.append(f"{view.question} {spec.label}")
    return Verdict(values=tuple(values), missing=tuple(missing), can_reply=not missing)


def _question(question: str, spec: FieldSpec) -> str:
    form = spec.form if spec.choices else _ASKING.get(spec.type)
    return f"{question.rstrip()}\nGive only: {spec.label}" + (f", {form}" if form else "")


def _answer_schema(spec: FieldSpec) -> dict[str, Any]:
    if spec.type in ("bool", "choice"):
        return {"enum": list(spec.choices or ("yes", "no"))}
    return _NUMBER if spec.type in ("int", "number") else single_verify.ONE_SENTENCE
