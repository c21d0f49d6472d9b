"""Fills typed fields with a small local model, by asking for one at a time."""

import re
from dataclasses import replace

from research_agent.core.fields import FieldSpec, Value
from research_agent.core.proposals import Verdict
from research_agent.researching.strategies.small import verify as single_verify
from research_agent.researching.strategies.stage import Ask
from research_agent.researching.strategies.views import VerifyView

_ASKING = {
    "int": "as a number",
    "number": "as a number",
    "bool": "yes or no",
    "date": "as a date",
    "list": "with ; between the items",
}


async def verify(view: VerifyView, ask: Ask) -> Verdict:
    values, missing, reasons = list[Value](), list[str](), list[str]()
    for spec in view.fields:
        single = replace(view, question=f"{view.question.rstrip()} What is the {spec.label}?", fields=(), refused=None)
        verdict = await single_verify.verify(single, ask, _wording(view.question, spec))
        if verdict.can_reply:
            cites = tuple(cite for claim in verdict.claims for cite in claim.cites)
            values.append(Value(field=spec.name, text=_value(verdict.answer, spec), cites=cites))
        else:
            missing.append(f"{view.question} {spec.label}")
            reasons.append(f"{spec.name}: {verdict.abstained}")
    return Verdict(values=tuple(values), missing=tuple(missing), can_reply=not missing, abstained="; ".join(reasons))


def _wording(question: str, spec: FieldSpec) -> str:
    """Asked "what is the director?" after a broad question, the model answers the broad one."""
    form = spec.form if spec.choices else _ASKING.get(spec.type)
    return f"{question.rstrip()}\ngive only: {spec.label}" + (f", {form}" if form else "")


def _value(answer: str, spec: FieldSpec) -> str:
    """The model tends to give a reason after its choice."""
    choices = sorted(("yes", "no") if spec.type == "bool" else spec.choices, key=len, reverse=True)
    return next((each for each in choices if re.match(rf"{re.escape(each)}\b", answer, re.I)), answer.rstrip(".。"))
