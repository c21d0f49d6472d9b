"""Asks one real question through the user's own search and model, and says how far it got."""

import dataclasses
from collections import Counter
from fnmatch import fnmatchcase

from research_agent.agent.approval import asking_at_terminal
from research_agent.agent.doctor import SEARCH_FIX, Diagnosis
from research_agent.agent.engine import Engine
from research_agent.config.settings import Settings
from research_agent.core import events
from research_agent.core.activity import Watcher, watched
from research_agent.core.errors import SetupError
from research_agent.core.notices import Notice, Notify
from research_agent.core.outcomes import Failure
from research_agent.core.proposals import BROWSE, SEARCH
from research_agent.core.result import Result
from research_agent.core.system.loop_thread import run_blocking
from research_agent.output.render.progress import counted
from research_agent.output.render.timeline import Timeline

PAGE_FIX = "Check the network, the proxy variables, --allow-domain and --block-domain"


def ask_live(question: str, settings: Settings, notify: Notify, watcher: Watcher) -> tuple[list[Diagnosis], list[str]]:
    """What worked, and the run's steps."""
    seen: list[events.Event] = []
    try:
        with Engine(_public(settings), notify) as engine:
            notify(Notice(f"Asking: {question}"))
            result = run_blocking(watched(engine.ask(question, seen.append), watcher))
    except SetupError as error:
        return [Diagnosis("live question", False, str(error))], []
    calls = [event for event in seen if isinstance(event, events.ToolResult) and event.how != "reused"]
    findings = [
        _of_calls("live search", [call for call in calls if call.action_id == SEARCH], SEARCH_FIX),
        _of_calls("live page", [call for call in calls if call.action_id == BROWSE], PAGE_FIX),
        _of_answer(result),
    ]
    timeline = Timeline()
    return findings, [line for event in seen for line in timeline.lines(event)]


def _public(settings: Settings) -> Settings:
    """The report is for others to read, so the run gets nothing of the user's own. A cache would hide a fault."""

    def of_the_web(rules: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(rule for rule in rules if fnmatchcase(SEARCH, rule) or fnmatchcase(BROWSE, rule))

    return dataclasses.replace(
        asking_at_terminal(settings),
        docs=(), read_dir=(), tools_from=(), mcp_servers=(), instructions=None, fields=(),
        tools=(SEARCH, BROWSE), allow_tool=(), tool_limit=(),
        ask_tool=of_the_web(settings.ask_tool), deny_tool=of_the_web(settings.deny_tool),
        depth="normal", require_sources=True, no_cache=True,
    )  # fmt: skip


def _of_calls(part: str, calls: list[events.ToolResult], fix: str) -> Diagnosis:
    if not calls:
        return Diagnosis(part, False, "the run did not get that far")
    reasons = Counter(call.result.reason for call in calls if isinstance(call.result, Failure))
    worked = len(calls) - reasons.total()
    text = "; ".join([f"{worked} of {len(calls)} worked", *(f"{count} {reason}" for reason, count in reasons.items())])
    return Diagnosis(part, worked > 0, text if worked else f"{text}. {fix}.")


def _of_answer(result: Result) -> Diagnosis:
    if result.status == "answered":
        return Diagnosis("live answer", True, f"{result.answer} ({counted(len(result.citations), 'checked quote')})")
    fix = result.stop_detail or "If the search and the page worked, try a stronger --model."
    return Diagnosis("live answer", False, f"{result.status} ({result.stop_reason}). {fix}")
