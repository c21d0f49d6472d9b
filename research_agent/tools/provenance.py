"""Sorts what a run knows by where it came from: the user's files, the user, or the web."""

import re
from dataclasses import replace
from urllib.parse import unquote, unquote_plus

from research_agent.core.outcomes import WEB_LEFT_OUT, Failure
from research_agent.core.sources import CALCULATION, Source
from research_agent.core.state import State
from research_agent.core.text import urls
from research_agent.core.text.words import shorten
from research_agent.tools.private_text import Known, private_parts

LISTING = "tool:read_file"
_ADDRESS = re.compile(r"https?://\S+|\b[\w.-]+\.[a-z]{2,}/\S*", re.IGNORECASE)
_SKIPPED_FILE = re.compile(r"(?<=\. )((?:(?!\. ).)+) was not searched")


def known_to(state: State) -> Known:
    started, files, web = state.started, list[str](), list[str]()
    for source in state.sources.values():
        if urls.is_file(source.origin) or source.origin == LISTING:
            files += _lines(source)
        elif not source.is_tool_result:  # a tool may only be repeating its arguments
            web += _lines(source)
    for outcome in state.outcomes.values():
        if isinstance(outcome, Failure):
            files += _SKIPPED_FILE.findall(outcome.detail)
            continue
        for hit in (*outcome.hits, *outcome.links):
            (files if urls.is_file(hit.url) else web).extend((unquote(hit.url), hit.title, hit.snippet))
    turns = [turn.partition(" A: ") for turn in started.context]
    if files or started.context_is_private:
        files += (answer for _, _, answer in turns)  # it may rest on a file that was not recalled
    if files:
        sums = (source for source in state.sources.values() if source.origin == CALCULATION)
        files += (sentence.text for source in sums for sentence in source.sentences)
    typed = [started.question, started.instructions, *(spec.label for spec in started.fields)]
    typed += [*(question for question, _, _ in turns), *state.config.setup.get("allow_domain", ()), started.today[:4]]
    return Known(list(dict.fromkeys(filter(None, files))), typed, web)


def private_in_url(url: str, state: State) -> list[str]:
    """A link that a file gives may be followed, unless its path tells something else that the files say."""
    known, address = known_to(state), urls.loosely(url)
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
