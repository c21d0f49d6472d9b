"""The calculator. Its result is evidence, so it must not turn a made-up number into a source."""

import re
from datetime import date
from decimal import Decimal
from typing import Any

from research_agent.core.outcomes import CallFailed, Success
from research_agent.core.proposals import CALCULATE, ToolCard
from research_agent.core.sources import CALCULATION, Sentence, Source, locate, sentence_at
from research_agent.core.state import State, TaskState
from research_agent.core.text.amounts import dates_in
from research_agent.core.text.words import one_line
from research_agent.grounding.calculations import (
    Calculation,
    Span,
    calculate,
    numbers_in,
    result_of,
    with_spans_counted,
    written_out,
)
from research_agent.tools.tool import Args, BuiltIn, Plan

_TIMES_ZERO = re.compile(r"[*×] *0(?![\d.])|(?<![\d.,])0 *[*×]")  # makes a sourced input a mere disguise


class CalculateArgs(Args):
    expression: str


class Calculate(BuiltIn):
    name = CALCULATE
    card = ToolCard(
        hint='{"expression": "arithmetic, or days|months|years(2020-01-31, today)"}',
        description="works out a figure from numbers in the question or the findings",
        parameters=CalculateArgs.parameters(),
    )

    def plan(self, args: dict[str, Any], state: State, task: TaskState) -> Plan:
        expression = one_line(CalculateArgs.model_validate(args).expression).rstrip("= ")
        try:
            today = date.fromisoformat(state.started.today)
            arithmetic, spans = with_spans_counted(expression, today)
            worked = calculate(arithmetic)
        except ValueError as error:
            raise CallFailed("invalid_args", f"expression: {error}") from None
        dated = re.sub(r"(?i)\btoday\b", today.isoformat(), expression)
        source = Source(
            origin=CALCULATION,
            title="Calculation" + (f", in {spans[0].unit}" if re.fullmatch(r"\(-?\d+\)", arithmetic) and spans else ""),
            sentences=(Sentence(text=f"{dated} = {written_out(worked.result)}"),),
            assumed=_assumed(arithmetic, worked, _checked_counts(spans, state, task), state, task),
        )

        async def run() -> Success:
            return Success(sources=(source,))

        return Plan({"expression": " ".join([worked.canonical, *map(str, spans)])}, run)


def _checked_counts(spans: list[Span], state: State, task: TaskState) -> set[Decimal]:
    """Refuses a date that neither the question nor the evidence gives."""
    texts = [
        state.started.question,
        state.started.today,
        *(sentence_at(state.sources, cite).text for cite in task.judged),
    ]
    for day in (day for span in spans for day in (span.start, span.end)):
        if day not in dates_in("\n".join(texts)):
            raise CallFailed("invalid_args", f"{day} is not in the question or the evidence; find it first")
    return {Decimal(abs(span.count)) for span in spans}


def _assumed(
    expression: str, worked: Calculation, counts: set[Decimal], state: State, task: TaskState
) -> tuple[str, ...]:
    """The inputs that nothing gave. Refuses a calculation that has no other kind, or that only repeats a number."""
    shown = [(state.sources[id_], index) for id_, index in map(locate, task.judged)]
    read = counts | numbers_in(source.sentences[index].text for source, index in shown if source.origin != CALCULATION)
    asked = numbers_in([state.started.question])
    computed = {
        abs(result_of(source.sentences[index].text)): source.assumed
        for source, index in shown
        if source.origin == CALCULATION
    }
    unknown = [number for number in worked.inputs if number not in read | asked and number not in computed]
    if len(unknown) == len(worked.inputs) or _TIMES_ZERO.search(expression):
        raise CallFailed("invalid_args", "it rests on no number from the question or the evidence; find them first")
    if worked.result in worked.inputs and worked.result not in read and (unknown or len(set(worked.inputs)) == 1):
        raise CallFailed("invalid_args", f"it only repeats {worked.result:f}, which no source gives")
    inherited = [text for number in worked.inputs if number not in read | asked for text in computed.get(number, ())]
    return tuple(dict.fromkeys([*inherited, *(f"{number:f}" for number in unknown)]))
