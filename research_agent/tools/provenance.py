"""Sorts what a run knows by where it came from: the user's files, the user, or the web."""

import re
from dataclasses import replace
from urllib.parse import unquote, unquote_plus

from research_agent.core.outcomes import WEB_LEFT_OUT, Failure, Success
from research_agent.core.proposals import SEARCH
from research_agent.core.sources import CALCULATION, Source
from research_agent.core.state import State
from research_agent.core.text import urls
from research_agent.core.text.words import shorten
from research_agent.tools.private_text import Known, private_parts

LISTING = "tool:read_file"
_ADDRESS = re.compile(r"https?://\S+|\b[\w.-]+\.[a-z]{2,}/\S*", re.IGNORECASE)


def private_in(text: str, state: State) -> list[str]:
    return list(dict.fromkeys(part for known in _known_to(state) for part in private_parts(text, known)))


def _known_to(state: State) -> list[Known]:
    """The files' text, then each note about them. A note is weighed alone, or its small letters would unmake names."""
    started, files, web = state.started, list[str](), list[str]()
    for source in state.sources.values():
        if urls.is_file(source.origin) or source.origin == LISTING:
            files += _lines(source)
        elif not source.is_tool_result:  # a tool may only be repeating its arguments
            web += _lines(source)
    for outcome in state.outcomes.values():
        for hit in (*outcome.hits, *outcome.links) if isinstance(outcome, Success) else ():
            (files if urls.is_file(hit.url) else web).extend((unquote(hit.url), hit.title, hit.snippet))
    turns = [turn.partition(" A: ") for turn in started.context]
    if files or started.context_is_private:
        files += (answer for _, _, answer in turns)  # it may rest on a file that was not recalled
    if files:
        sums = (source for source in state.sources.values() if source.origin == CALCULATION)
        files += (sentence.text for source in sums for sentence in source.sentences)
    typed = [started.question, started.instructions, *(spec.label for spec in started.fields)]
    typed += [*(question for question, _, _ in turns), *state.config.setup.get("allow_domain", ()), started.today[:4]]
    backends = [spec.partition("=")[0] for spec in state.config.setup.get("search", ())]
    notes = (Known([note], [*typed, *backends], web) for note in _notes_on_files(state))
    return [Known(list(dict.fromkeys(filter(None, files))), typed, web), *notes]


def _notes_on_files(state: State) -> list[str]:
    """What the decider was told of each search of the files that found nothing, which may name those it skipped."""
    searches = (call for task in state.tasks.values() for call in task.history if call.action_id == SEARCH)
    outcomes = map(state.outcome, searches) if "docs" in state.config.setup else ()
    return list(dict.fromkeys(o.detail for o in outcomes if isinstance(o, Failure) and o.reason == "no_results"))


def private_in_url(url: str, state: State) -> list[str]:
    return list(dict.fromkeys(part for known in _known_to(state) for part in _in_url(url, known, state)))


def _in_url(url: str, known: Known, state: State) -> list[str]:
    """A link that a file gives may be followed, unless its path tells something else that the files say."""
    address = urls.loosely(url)
    given = (*urls.urls_in(state.started.question), *(line for line in known.web if line.startswith("http")))
    if not known.files or any(unquote(urls.loosely(each)) == unquote(address) for each in given):
        return []
    host = urls.hostname(url).removeprefix("www.")
    if any(address in map(urls.loosely, urls.urls_in(line)) for line in known.files if host in line):
        known = replace(known, files=[_ADDRESS.sub(" ", line) for line in known.files])
        address = address.partition("/")[2]
    return private_parts(unquote_plus(address), known)


def why_left_out(private: list[str]) -> str:
    parts = shorten(", ".join(private), 100)
    return f"{WEB_LEFT_OUT}, since this is known only from the user's files: {parts}. Leave it out to reach the web."


def _lines(source: Source) -> list[str]:
    headings = dict.fromkeys(sentence.heading for sentence in source.sentences)
    address = "" if source.is_tool_result else unquote(source.origin)
    return [address, source.title, *headings, *(sentence.text for sentence in source.sentences)]
