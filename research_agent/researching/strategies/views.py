"""What each request may know. None gets a transcript, so a prompt stays bounded."""

import copy
import itertools
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeVar
from urllib.parse import unquote, urlsplit

from research_agent.core import coverage
from research_agent.core.findings import askings
from research_agent.core.proposals import ASK_EACH, BROWSE, QUERY, CheckedVerdict, ToolCard
from research_agent.core.sources import Hit, Outline, Passage, Sentence, Source, locate
from research_agent.core.state import State, TaskState, cites_of, may_ask_back, rounds_left
from research_agent.core.text.words import one_line, shorten
from research_agent.models.model import Reply, Request
from research_agent.retrieval.choice import PURPOSE, QUESTION, without_urls
from research_agent.retrieval.excerpt import defuse
from research_agent.retrieval.pipeline import Models, Pool
from research_agent.tools.shortlist import shortlist

T = TypeVar("T")
MAX_CALLS, MAX_HITS, MAX_CLAIMS, MAX_DOCUMENTS, MAX_DROPPED = 60, 8, 20, 4, 4
ANOTHER_SITE = "the same answer from another, independent site"
SEE_ALL = "a way to see all of it: a query of the table, all the matches, each file asked, or the document read whole"
MAX_TABLES, MAX_LINKS, MAX_SECTIONS, MEND_REACH = 6, 5, 30, 2
MAX_REPLY_TOKENS = 4000  # a reasoning model thinks within this too
USER_INSTRUCTIONS = "The user's instructions. Follow them, in the choice of language too, but keep to the reply's form:"


class Ask(Protocol):
    def __call__(self, request: Request, parse: Callable[[Reply], T]) -> Awaitable[T]: ...


class View:
    def __init__(self, state: State, task: TaskState) -> None:
        self.question, self.context = task.question, task.context
        self.today, self.user_instructions = state.started.today, state.started.instructions
        self.rounds_left = rounds_left(state, task)


class DecideView(View):
    def __init__(self, state: State, task: TaskState, tools: Mapping[str, ToolCard], links: Sequence[Hit] = ()) -> None:
        def fitting(most: int, found: int) -> int:
            return max(1, min(most, found) >> halvings)

        super().__init__(state, task)
        halvings, history, hits = state.shrinks["decide"], task.history, untried(state, task)[0]
        listed, is_one_file = shortlist(tools, state, task), state.started.file_count == 1 or len(task.files) == 1
        known = [claim.text for claim in task.claims] + [f"{name}: {each.text}" for name, each in task.values.items()]
        self.max_calls, self.read_top = state.limits.max_calls, state.limits.read_top
        self.tools = {name: card for name, card in listed.cards.items() if name != ASK_EACH or not is_one_file}
        self.index, self.unlisted = listed.index, listed.unlisted  # the names of other tools, and how many more exist
        self.calls = [(call, state.outcome(call)) for call in history[-fitting(MAX_CALLS, len(history)) :]]
        self.hits = hits[: fitting(MAX_HITS, len(hits))]  # unread
        self.links = links[: len(links) >> halvings]
        self.documents = list(itertools.islice(_seen_in_part(state, task), MAX_DOCUMENTS >> halvings))
        self.tables = _tables(state, task)[: MAX_TABLES >> halvings] if QUERY in listed.cards else []
        self.claims = known[-fitting(MAX_CLAIMS, len(known)) :]
        self.dropped = _dropped(task.verdict)[: MAX_DROPPED >> halvings] if task.verdict else []
        self.missing = list(task.missing)
        self.missing += [ANOTHER_SITE] if task.verdict and task.verdict.sites_lacking else []
        self.missing += [SEE_ALL] if task.verdict and task.verdict.is_selection else []
        self.files = _files_in_words(state, task)
        self.fields, self.has_begun, self.may_ask_back = task.unfilled, task.has_begun, may_ask_back(state, task)


class VerifyView(View):
    def __init__(self, state: State, task: TaskState) -> None:
        super().__init__(state, task)
        self.sources, self.shown, self.fields = state.sources, task.shown, task.sought
        self.refused = task.verdict if task.verdict and task.verdict.retry else None  # this request is to mend it
        if self.refused and task.files and task.fields and not self.refused.about_all:
            self.shown = _around(self.refused, task.shown) or task.shown
        self.closest = task.closest[-1] if task.closest else ()  # the best of the passages shown
        self.has_judged = bool(task.judged)  # other evidence, before this
        self.min_sources = 1 if task.parent else state.limits.min_sources
        self.notes = tuple(_notes(state, task))  # on what the evidence leaves out, and what other requests have found

    def asking(self, question: str) -> "VerifyView":
        """The same evidence, for another question."""
        other = copy.copy(self)
        other.question = question
        return other


def untried(state: State, task: TaskState) -> tuple[list[Hit], list[Hit]]:
    """The search results, and the other links in the pages read."""
    tried = {call.subject for call in task.history if call.action_id == BROWSE and call.how != "refused"}
    tried |= {state.sources[id_].origin for id_ in task.source_ids}
    hits = {hit.url: hit for hit in state.hits(task) if hit.url not in tried}
    links = {link.url: link for read in state.successes(task) for link in read.links if link.url not in tried}
    return list(hits.values()), [link for url, link in links.items() if url not in hits]


async def best_links(links: Sequence[Hit], task: TaskState, models: Models) -> list[Hit]:
    """Those worth showing, by their text and path. Each is a source of its own, so its neighbours do not count."""
    texts = (Sentence(without_urls(f"{link.title} {unquote(urlsplit(link.url).path)}")) for link in links)
    pool = Pool([Passage(Source(id=at, origin="", sentences=(text,)), range(1)) for at, text in enumerate(texts)])
    sought = " ".join(f"{call.purpose} {call.args.get('query', '')}" for call in task.history)
    asked = without_urls(" ".join((task.question, *task.missing)))
    found = await pool.best(asked, {without_urls(sought): PURPOSE, asked: QUESTION}, models, 2 * MAX_LINKS)
    return [links[each.passage.source.id] for each in found[:MAX_LINKS]]


def _tables(state: State, task: TaskState) -> list[tuple[str, Outline]]:
    """Each with its source's URL."""
    sources = (state.sources[id_] for id_ in (*(locate(cite)[0] for cite in task.shown), *sorted(task.source_ids)))
    met = [(source.origin, table) for source in sources for table in source.tables]
    return list(dict.fromkeys([*met, *(() if task.parent else state.started.tables)]))


def _files_in_words(state: State, task: TaskState) -> str:
    if len(task.files) == 1:
        return f"The question is about one file: {task.files[0].url}"
    return f"The user has {count:,} files." if (count := state.started.file_count) > 1 else ""


def _dropped(checked_verdict: CheckedVerdict) -> list[str]:
    failed = [(claim.text, claim.problem) for claim in checked_verdict.rejected]
    if checked_verdict.answer_problem and not failed:
        failed.append((checked_verdict.answer, checked_verdict.answer_problem))
    return [f'"{shorten(text, 150)}": {shorten(problem, 200)}' for text, problem in failed]


def _seen_in_part(state: State, task: TaskState) -> Iterator[tuple[Source, int, int]]:
    """Pages and files, the closest first, each with the count of its sentences that were seen, and of them all."""
    origins = dict.fromkeys(state.sources[locate(cite)[0]].origin for cite in task.shown)
    for origin in itertools.islice(origins, 2 * MAX_CALLS):
        seen, size = coverage.sentences_seen(state, task, origin)
        copies = (state.sources[id_] for id_ in sorted(task.source_ids) if state.sources[id_].origin == origin)
        source = max(copies, key=lambda each: 0 if each.query else len(each.sentences))
        if seen < size and not source.is_tool_result:
            yield source, seen, size


def outline(source: Source) -> tuple[str, ...]:
    """Its sections, and if they are few, their subsections."""
    paths = [each.heading.split(" › ") for each in source.sentences if each.heading and not each.aside]
    names = dict.fromkeys(name for path in paths for name in path)
    return tuple(names if len(names) <= MAX_SECTIONS else dict.fromkeys(path[0] for path in paths))


def _around(refused: CheckedVerdict, shown: Sequence[str]) -> tuple[str, ...]:
    """A whole file is not sent again to mend a value."""
    cited = cites_of([*refused.claims, *refused.rejected, *refused.values])
    places = [shown.index(cite) for cite in cited if cite in shown]
    return tuple(cite for at, cite in enumerate(shown) if any(abs(at - place) <= MEND_REACH for place in places))


def _notes(state: State, task: TaskState) -> Iterator[str]:
    if task.reads_on:
        wanted = "the fields that it states" if task.fields else "a claim for all here that the answer needs"
        yield f"This is one part of the evidence, and more follows. Give {wanted}."
    elif task.shows_a_part:
        earlier = "Answer from it and the earlier findings together." if task.carried or task.values else ""
        yield f"This is the last part of the evidence. {earlier}".strip()
    elif (left_out := coverage.files_left_out(state, task)) and not coverage.complete_reads(state, task):
        yield f"These are only the best passages. Others were found in {left_out} more files, and are not shown."
    may_ask = state.started.file_count > 1 and may_ask_back(state, task) and rounds_left(state, task)
    if may_ask and not coverage.complete_reads(state, task):
        yield "If the question could mean any one of several things, do not choose: give can_reply false."
    for claim in task.carried_in_view:
        yield f"Found in an earlier part, and kept in the reply: {one_line(claim.text)} (from {', '.join(claim.cites)})"
    for claim in () if task.reads_on else task.unsettled:
        yield f"Inferred from one part, and lost unless you give it again: {one_line(claim.text)}"
    if task.values and task.shows_a_part:
        yield f"Fields found earlier, and kept: {', '.join(task.values)}"
    shown = set(task.shown)
    for asked in askings(state, task, task.results):
        for file, own in ((file, state.tasks.get(id_)) for id_, file in asked.files.items()):
            if own and own.answering and any(shown.issuperset(claim.cites) for claim in own.answering.claims):
                yield f"The checked answer of {file.path} alone: {shorten(own.answering.answer, 300)}"


def standard_request(
    instructions: str, lines: Iterable[str], wishes: str = "", evidence: str | None = None, **options: Any
) -> Request:
    """`wishes` are the user's instructions. Only `evidence` keeps its marks, since `excerpt` has defused its text."""
    if wishes:
        instructions += f"\n\n{USER_INSTRUCTIONS}\n{defuse(wishes)}"
    prompt = ("" if evidence is None else f"Evidence:\n\n{evidence}\n\n") + defuse("\n".join(lines))
    options.setdefault("max_tokens", MAX_REPLY_TOKENS)
    return Request(({"role": "system", "content": instructions},), prompt, **options)
