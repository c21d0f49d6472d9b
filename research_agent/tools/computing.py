"""The tools that work their own evidence out: the calculator, and the clock."""

import difflib
import functools
import re
import zoneinfo
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from research_agent.core.outcomes import CallFailed, Success
from research_agent.core.proposals import CALCULATE
from research_agent.core.sources import CALCULATION, Sentence, Source, locate
from research_agent.core.state import State, TaskState
from research_agent.core.text.dates import MONTHS, dates_in
from research_agent.core.text.words import one_line
from research_agent.grounding import calculations
from research_agent.grounding.calculations import Calculation, Span, numbers_in, result_of
from research_agent.tools.tool import Args, Plan, Tool, Traits

_TIMES_ZERO = re.compile(r"[*×] *0(?![\d.])|(?<![\d.,])0 *[*×]")  # makes a sourced input a mere disguise

WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()


class CalculateArgs(Args):
    expression: str


class Calculate(Tool):
    """Its result is evidence, so it must not turn a made-up number into a source."""

    name = CALCULATE
    card = CalculateArgs.card(
        '{"expression": "arithmetic, or days|months|years(2020-01-31, today)"}',
        "works out a figure from numbers in the question or the findings",
    )

    def plan(self, args: dict[str, Any], state: State, task: TaskState) -> Plan:
        expression = one_line(CalculateArgs.model_validate(args).expression).rstrip("= ")
        try:
            today = date.fromisoformat(state.started.today)
            arithmetic, spans = calculations.with_spans_counted(expression, today)
            worked = calculations.calculate(arithmetic)
        except ValueError as error:
            raise CallFailed("invalid_args", f"expression: {error}") from None
        dated = re.sub(r"(?i)\btoday\b", today.isoformat(), expression)
        source = Source(
            origin=CALCULATION,
            title="Calculation" + (f", in {spans[0].unit}" if re.fullmatch(r"\(-?\d+\)", arithmetic) and spans else ""),
            sentences=(Sentence(text=f"{dated} = {calculations.written_out(worked.result)}"),),
            assumed=_assumed(arithmetic, worked, spans, state, task),
        )

        async def run() -> Success:
            return Success(sources=(source,))

        return Plan({"expression": " ".join([worked.canonical, *map(str, spans)])}, run)


def _assumed(expression: str, worked: Calculation, spans: list[Span], state: State, task: TaskState) -> tuple[str, ...]:
    """The numbers that nothing gave. Refuses such a date, a calculation with no other kind, and a mere repetition."""
    shown = [(state.sources[id_], index) for id_, index in map(locate, task.judged)]
    texts = [state.started.question, state.started.today, *(source.sentences[index].text for source, index in shown)]
    for day in (day for span in spans for day in (span.start, span.end)):
        if day not in dates_in("\n".join(texts)):
            raise CallFailed("invalid_args", f"{day} is not in the question or the evidence; find it first")
    counts = {Decimal(abs(span.count)) for span in spans}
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


class TimeArgs(Args):
    zone: str = "UTC"


class CurrentTime(Tool):
    name = "current_time"
    traits = Traits(reuse=False)
    card = TimeArgs.card(
        '{"zone": "IANA name"}',
        "gives the time and date there now",
        cue=r"time is it|(current|local) (time|date)|time (right )?now|the time in|(day|date) is (it|today)"
        r"|today's date|几点|幾點|几号|星期几|何時|时间是|wie spät|quelle heure|qué hora",
    )

    def plan(self, args: dict[str, Any], state: State, task: TaskState) -> Plan:
        if stray := args.keys() - {"zone", "timezone"}:  # or it would silently give UTC
            raise CallFailed("invalid_args", f"{min(stray)}: the only argument is zone")
        zone = _zone(TimeArgs.model_validate({"zone": args.get("timezone", "")} | args).zone or "UTC")

        async def run() -> Success:
            now = datetime.now(zoneinfo.ZoneInfo(zone))
            day = f"{WEEKDAYS[now.weekday()]}, {now.day} {MONTHS[now.month - 1]} {now.year}"
            offset = now.isoformat(timespec="minutes")[16:]
            text = f"The time in {zone.replace('_', ' ')} is {now:%H:%M} on {day} ({now.tzname()}, UTC{offset})."
            clock = Source(origin=f"tool:{self.name}", title="Clock", sentences=(Sentence(text=text),))
            return Success(sources=(clock,))

        return Plan({"zone": zone}, run)


def _zone(typed: str) -> str:
    """Its IANA name, from that in any letter case, or from its city alone."""
    key = re.sub(r"\s+", "_", typed).casefold()
    if key in _zones():
        return _zones()[key]
    near = dict.fromkeys(_zones()[name] for name in difflib.get_close_matches(key, _zones(), 3, 0.75))
    raise CallFailed("invalid_args", f"zone: give an IANA name, such as {' or '.join(near) or 'Asia/Shanghai'}")


@functools.cache
def _zones() -> dict[str, str]:
    names = sorted(zoneinfo.available_timezones(), reverse=True)
    cities = {name.rpartition("/")[2].casefold(): name for name in names if not name.startswith("Etc/")}
    return cities | {name.casefold(): name for name in names}
