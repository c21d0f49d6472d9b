"""What a task has looked at, and whether an answer about all of something can rest on that."""

import json
from collections.abc import Iterable, Mapping, Sequence
from posixpath import splitext
from typing import Any
from urllib.parse import unquote

from research_agent.core import events
from research_agent.core.outcomes import Every, Success
from research_agent.core.proposals import ASK_EACH, BROWSE, SEARCH, asks_for_whole
from research_agent.core.result import Coverage, FileAnswer, PartlySeen, Way
from research_agent.core.sources import CALCULATION, Sentence, Source, locate, passages, sentence_at
from research_agent.core.state import State, TaskState
from research_agent.core.text.words import shorten, squeeze, stems

Cites = tuple[str, ...]
COUNTS = (f"tool:{SEARCH}", f"tool:{ASK_EACH}")  # their origins
NAMES_A_SENTENCE, MAX_NAMES = 10, 200


def sentences_seen(state: State, task: TaskState, origin: str) -> tuple[int, int]:
    """How many sentences of a page or file the verifier has been shown, and how many it has, its furniture aside."""
    if not (copies := [each for each in _documents(state, task) if each.origin == origin]):
        return 0, 0
    in_view = _in_view(task)
    own = [(copy, at, each) for copy in copies for at, each in enumerate(copy.sentences) if _is_content(each)]
    seen = {(each.heading, each.text) for copy, at, each in own if copy.cite(at) in in_view}
    fullest = max(copies, key=lambda copy: len(copy.sentences))
    kept = [(each.heading, each.text) for each in fullest.sentences if _is_content(each)]
    from_other_searches = min(len(seen.difference(kept)), fullest.left_out)
    return sum(each in seen for each in kept) + from_other_searches, len(kept) + fullest.left_out


def is_seen_whole(state: State, task: TaskState, origin: str) -> bool:
    """Not if a part of it could not be read."""
    seen, size = sentences_seen(state, task, origin)
    return 0 < size <= seen and not any(each.has_unread for each in _documents(state, task) if each.origin == origin)


def partly_seen(state: State, task: TaskState) -> list[PartlySeen]:
    """The documents that the user pointed at, or that were to be read whole. A summary of a part must say so."""
    asked = (call for call in task.history if asks_for_whole(call.args) or is_pointed_at(call.subject, task.question))
    reads = (call.result for call in asked if call.action_id == BROWSE and isinstance(call.result, Success))
    origins = dict.fromkeys(state.sources[id_].origin for read in reads for id_ in read.source_ids)
    counts = {origin: sentences_seen(state, task, origin) for origin in origins if task.judged}
    return [PartlySeen(url=url, seen=seen, size=size) for url, (seen, size) in counts.items() if seen < size]


def is_pointed_at(url: str, question: str) -> bool:
    return url.split("://")[-1].rstrip("/") in question


def complete_reads(state: State, task: TaskState) -> list[tuple[events.ToolResult, Every, list[Cites]]]:
    """Each search for all the matches and each asking of every file, with the passages that it brought."""
    found = {}
    for call in task.history:
        if isinstance(outcome := state.outcome(call), Success) and (every := outcome.every):
            chosen = {locate(cite)[0] for cites in every.findings for cite in cites}
            whole = (state.sources[id_] for id_ in outcome.source_ids if id_ not in chosen)
            # The host's counts come last, where the answer is written.
            ordered = sorted(whole, key=lambda source: (source.is_tool_result, source.path))
            found[call.hash] = call, every, [*every.findings, *(p.cites for each in ordered for p in passages(each))]
    return list(found.values())


def way_to_all(state: State, task: TaskState, cites: Sequence[str], is_a_summary: bool = False) -> Way | None:
    """What lets an answer that cites these be about all of something. None if they are only a selection."""
    if task.reads_on or not cites:
        return None
    if all(state.sources[locate(cite)[0]].origin == CALCULATION for cite in cites):  # it is as whole as its figures
        cites = [*cites, *task.shown]
    in_view, cited = _in_view(task), {_words(state, cite) for cite in cites}
    for call, every, parts in (reads := complete_reads(state, task)):
        brought = [cite for part in parts for cite in part]
        if every.is_whole and in_view.issuperset(brought) and cited & {_words(state, cite) for cite in brought}:
            return "each_file" if call.by_host else "matches"
    loose = [cite for cite in cites if not _whole(state, task, cite, is_a_summary)]
    if queried := [source for cite in cites if cite not in loose and (source := state.sources[locate(cite)[0]]).query]:
        rows = sum(bool(sentence_at(state.sources, cite).columns) for cite in loose)
        is_enough = rows < 2 and not _has_unqueried_twin(state, task, queried)  # one further row may be a look-up
        return "query" if is_enough else None
    is_open = any(not every.is_whole for _, every, _ in reads)  # all were wanted, and some are lacking
    is_enough = not loose and (_has_seen_all(state, task) or (not is_open and _needs_no_other_file(state, task, cites)))
    return "whole" if is_enough else None


def _whole(state: State, task: TaskState, cite: str, is_a_summary: bool) -> bool:
    """Whether the verifier saw all of the result, list, table or document that holds a sentence."""
    source, sentence, in_view = state.sources[locate(cite)[0]], sentence_at(state.sources, cite), _in_view(task)
    if source.query or source.is_tool_result:
        is_cut = source.left_out or source.has_unread or (source.query and source.query.is_cut)
        is_shown = in_view.issuperset(map(source.cite, range(len(source.sentences))))
        return is_shown and not is_cut and source.origin not in COUNTS
    members = [at for at, each in enumerate(source.sentences) if sentence.group and each.group == sentence.group]
    is_complete = members and len(members) >= (sentence.group_size or (source.left_out and len(members) + 1))
    if is_complete and not is_a_summary and in_view.issuperset(map(source.cite, members)):
        return True
    copies = {id_ for id_ in task.source_ids if state.sources[id_].origin == source.origin}
    calls = (call for call in task.history if isinstance(call.result, Success) and copies & {*call.result.source_ids})
    sections = (squeeze(str(call.args.get("section") or "")) for call in calls)
    is_named = any(name and name in squeeze(task.question) and name in squeeze(sentence.heading) for name in sections)
    return is_named or is_seen_whole(state, task, source.origin)


def _has_unqueried_twin(state: State, task: TaskState, queried: Sequence[Source]) -> bool:
    """Whether another file came up that has the same columns, as each month's does, and fits the question as well."""

    def fit(url: str) -> int:
        return len(stems(task.question) & stems(splitext(unquote(url))[0].replace("_", " ")))

    sources = [state.sources[id_] for id_ in task.source_ids]
    tables = [*state.started.tables, *((each.origin, table) for each in sources if each.path for table in each.tables)]
    own = {tuple(column.name for column in table.columns) for each in queried for table in each.tables}
    twins = {url for url, table in tables if tuple(column.name for column in table.columns) in own}
    least, done = min(fit(each.origin) for each in queried), {each.origin for each in sources if each.query}
    return not task.parent and any(fit(url) >= least for url in twins - done)


def _needs_no_other_file(state: State, task: TaskState, cites: Sequence[str]) -> bool:
    """The question names the files cited and no other that came up, or it is about a table that no other has."""
    asked = stems(task.question)

    def fit(source: Source) -> int:
        name = splitext(source.path.partition("/")[2] or source.path)[0]
        return len(asked & stems(f"{name} {splitext(source.title)[0]}".replace("_", " ")))

    places = [(state.sources[locate(cite)[0]], sentence_at(state.sources, cite)) for cite in cites]
    places = [(source, sentence) for source, sentence in places if source.path]
    if not places or (len(task.files) or state.started.file_count) == 1:
        return True
    least, own = min(fit(source) for source, _ in places), {source.origin for source, _ in places}
    rivals = [each for each in _documents(state, task) if each.path and each.origin not in own and fit(each) >= least]
    if (columns := places[0][1].columns) and len({(source.origin, row.group) for source, row in places}) == 1:
        return all(row.columns != columns for each in rivals for row in each.sentences)
    return least > 0 and not rivals


def files_left_out(state: State, task: TaskState) -> int:
    """How many have passages that a search found, and of which the verifier has seen nothing."""
    return len({each.origin for each in _documents(state, task) if each.path} - _files_seen(state, [task]))


def of_files(state: State, rows: Iterable[FileAnswer], way: Way | None, is_complete: bool) -> Coverage | None:
    if not (count := state.started.file_count):
        return None
    asked = {row.path for row in rows if row.status != "not_read"}
    seen, way = (len(asked), "each_file") if asked else (len(_files_seen(state, state.tasks.values())), way)
    return Coverage(files=max(count, seen), seen=seen, complete=is_complete, way=way or "passages")


def way_taken(state: State, task: TaskState, cites: Sequence[str]) -> Way | None:
    """The way in which a task saw everything, if it did, even if its answer is not about all."""
    if any(source.query for source in state.sources.values()) and way_to_all(state, task, cites) == "query":
        return "query"
    for call, every, parts in complete_reads(state, task):
        if every.is_whole and task.judged.issuperset(cite for part in parts for cite in part):
            return "each_file" if call.by_host else "matches"
    return "whole" if _has_seen_all(state, task) else None


def _has_seen_all(state: State, task: TaskState) -> bool:
    seen, count = _files_seen(state, [task]), len(task.files) or state.started.file_count
    return 0 < count <= len(seen) and all(is_seen_whole(state, task, each) for each in seen)


def _files_seen(state: State, tasks: Iterable[TaskState]) -> set[str]:
    sources = (state.sources[id_] for task in tasks for id_ in {locate(cite)[0] for cite in _in_view(task)})
    return {source.origin for source in sources if source.path}


def _documents(state: State, task: TaskState) -> list[Source]:
    return [source for id_ in sorted(task.source_ids) if not (source := state.sources[id_]).query]


def _in_view(task: TaskState) -> set[str]:
    return task.judged.union(task.shown) if task.phase == "verify" and not task.stopped else task.judged


def _words(state: State, cite: str) -> tuple[str, str]:
    """Each search of a file gives a source of its own, so one sentence may have several ids."""
    return state.sources[locate(cite)[0]].origin, sentence_at(state.sources, cite).text


def _is_content(sentence: Sentence) -> bool:
    return not sentence.aside and sentence.kind != "heading"


def counts_source(
    tool: str, args: Mapping[str, Any], opening: Sequence[str], lists: Mapping[str, Sequence[str]]
) -> Source:
    """`lists` has the names of files, by the words that introduce them."""
    texts = list(opening)
    for words, names in lists.items():
        starts = range(0, min(len(names), MAX_NAMES), NAMES_A_SENTENCE)
        texts += [f"{words} {', '.join(names[at : at + NAMES_A_SENTENCE])}." for at in starts]
        texts += [f"{words} {len(names) - MAX_NAMES} more files."] if len(names) > MAX_NAMES else []
    return Source(
        origin=f"tool:{tool}",
        title="Counts of the files",
        args=shorten(json.dumps(args, ensure_ascii=False), 400),
        sentences=tuple(Sentence(text, passage=1) for text in texts),
    )
