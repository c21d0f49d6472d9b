"""What a follow-up takes from the run before it: a few lines of the talk, and the pages already read."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from research_agent.config.settings import Settings
from research_agent.core import events
from research_agent.core.coverage import COUNTS
from research_agent.core.outcomes import Success
from research_agent.core.proposals import BROWSE, call_hash
from research_agent.core.result import Result
from research_agent.core.sources import Source, locate
from research_agent.core.state import State, cites_of, final_claims
from research_agent.core.text.periods import needs_fresh
from research_agent.core.text.questions import BASIS, QUESTION_MARKS, checked_question
from research_agent.core.text.urls import is_file
from research_agent.core.text.words import shorten, without_passwords
from research_agent.output.logs.listing import find_log
from research_agent.output.logs.reader import logged_state
from research_agent.retrieval.trimming import is_oversized, trimmed

MAX_TURNS = 4  # the first, which usually names the subject, and the latest
MAX_SOURCES, MAX_QUOTED, MAX_CHARS = 12, 200, 2_000_000


@dataclass(frozen=True)
class Earlier:
    run_id: str
    context: tuple[str, ...]
    recalled: events.Recalled
    has_read_files: bool
    has_asked_back: bool = False


def for_a_follow_up(state: State, question: str, settings: Settings, may_use: Callable[[Source], bool]) -> Earlier:
    """One about the present takes over nothing. One that follows a run about the present takes only what is recent."""
    if needs_fresh(question, settings.instructions or "", *(spec.label for spec in settings.fields)):
        return recall(state, lambda _: False)
    was_about_now = state.is_about_now
    return recall(state, lambda source: may_use(source) and not (was_about_now and state.is_long_ago(source.read_at)))


def with_reply(question: str, reply: str) -> str:
    """A reply such as "the north pier" asks nothing by itself. One that ends in a question mark is a new question."""
    return reply if checked_question(reply).endswith(QUESTION_MARKS) else f"{question} ({reply.strip()})"


def recall(state: State, may_use: Callable[[Source], bool]) -> Earlier:
    result = state.result
    said = [result.answer, *(claim.text for claim in result.claims[:1])] if result else []
    answer = shorten(BASIS.join(dict.fromkeys(filter(None, said))), 400) or "(none was found)"
    if result and state.asked_back:
        answer = shorten(result.stop_detail, 400)
    if state.is_out_of_date:
        answer += f" (as of {state.started.today}; it may have changed)"
    turns = (*state.started.context, f"Q: {shorten(state.started.question, 300)} A: {answer}")
    cited = cites_of(claim for task in state.tasks.values() for claim in final_claims(task))
    quoted = {locate(cite)[0] for cite in cited}
    fresh = [source for source in state.sources.values() if source.id not in state.recalled]
    every = [*fresh, *(state.sources[id_] for id_ in state.recalled)]
    usable = (source for source in every if source.id not in state.withdrawn and may_use(source))
    ids, sources, room = dict[int, int](), list[Source](), MAX_CHARS
    for source in sorted(usable, key=lambda source: source.id not in quoted):
        is_wanted = len(ids) < (MAX_QUOTED if source.id in quoted else MAX_SOURCES)
        if is_wanted and (size := sum(len(sentence.text) for sentence in source.sentences)) <= room:
            ids[source.id], room = len(ids) + 1, room - size
            sources.append(source.model_copy(update={"id": ids[source.id], "unconfirmed": True}))
    reads = {call.hash for call in state.calls if call.action_id == BROWSE}
    hashes = {
        hash_: tuple(ids[id_] for id_ in outcome.source_ids)
        for hash_, outcome in state.outcomes.items()
        if hash_ in reads | state.recalled_hashes
        and isinstance(outcome, Success)
        and ids.keys() >= {*outcome.source_ids}
    }
    context = tuple(map(without_passwords, (*turns[:1], *turns[1:][1 - MAX_TURNS :])))  # an answer may quote one
    met = [*(source.origin for source in every), *(hit.url for t in state.tasks.values() for hit in state.hits(t))]
    has_read_files = state.started.context_is_private or any(is_file(url) or url in COUNTS for url in met)
    kept = (f"{ids[id_]}.{at + 1}" for id_, at in map(locate, cited) if id_ in ids)
    recalled = events.Recalled(sources=tuple(sources), hashes=hashes, cited=tuple(kept))
    return Earlier(state.started.run_id, context, recalled, has_read_files, state.asked_back)


def with_pages(
    recalled: events.Recalled, kept: Sequence[Source], pages: Mapping[str, Sequence[Source]], question: str
) -> events.Recalled:
    """The sources of `recalled` that are `kept`, after `pages` that have just been read, by their URLs."""
    sources, hashes = list[Source](), dict[str, tuple[int, ...]]()
    now = datetime.now(UTC).isoformat(timespec="seconds")

    def add(source: Source) -> int:
        sources.append(source.model_copy(update={"id": len(sources) + 1, "read_at": source.read_at or now}))
        return len(sources)

    for url, read in pages.items():
        fitted = (trimmed(source, {question: 1}) if is_oversized(source) else source for source in read)
        hashes[call_hash(BROWSE, {"url": url})] = tuple(map(add, fitted))
    ids = {source.id: add(source) for source in kept}
    earlier = {hash_: tuple(ids[id_] for id_ in old) for hash_, old in recalled.hashes.items() if ids.keys() >= {*old}}
    return events.Recalled(sources=tuple(sources), hashes=earlier | hashes)


def log_of(run: str | os.PathLike[str] | Result, settings: Settings) -> Path:
    return find_log(run.log if isinstance(run, Result) else os.fspath(run), settings.log_dir)


def earlier_state(run: str | os.PathLike[str] | Result | None, settings: Settings) -> State | None:
    """Of the run that a follow-up continues, however it is named."""
    return None if run is None else logged_state(log_of(run, settings))
