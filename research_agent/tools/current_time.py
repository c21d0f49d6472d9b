"""The clock, in any IANA time zone."""

import difflib
import functools
import re
import zoneinfo
from datetime import datetime
from typing import Any

from research_agent.core.outcomes import CallFailed, Success
from research_agent.core.proposals import ToolCard
from research_agent.core.sources import Sentence, Source
from research_agent.core.state import State, TaskState
from research_agent.core.text.amounts import MONTHS
from research_agent.tools.decorator import Traits
from research_agent.tools.tool import Args, BuiltIn, Plan

WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()


class TimeArgs(Args):
    zone: str = "UTC"


class CurrentTime(BuiltIn):
    name = "current_time"
    traits = Traits(reuse=False)
    card = ToolCard(
        hint='{"zone": "IANA name"}',
        description="gives the time and date there now",
        parameters=TimeArgs.parameters(),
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
            return Success(
                sources=(Source(origin=f"tool:{self.name}", title="Clock", sentences=(Sentence(text=text),)),)
            )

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
