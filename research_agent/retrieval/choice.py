"""Chooses the passages that the verifier sees, from a task's queries and within a budget of tokens."""

import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from research_agent.core import events
from research_agent.core.coverage import Cites, complete_reads
from research_agent.core.outcomes import Success
from research_agent.core.proposals import BROWSE, CALCULATE, FIND_TOOLS, asks_for_whole
from research_agent.core.sources import MAX_WHOLE_LIST, Passage, Source, locate, passages
from research_agent.core.state import State, TaskState
from research_agent.core.text.periods import is_about_now
from research_agent.core.text.questions import BESIDE_THE_QUESTION, asking_part
from research_agent.core.text.urls import is_file
from research_agent.core.text.words import estimate_tokens, squeeze
from research_agent.grounding.agreement import COPIED_TOKENS
from research_agent.retrieval.candidates import candidates
from research_agent.retrieval.excerpt import in_columns, share_a_header, table_of
from research_agent.retrieval.pipeline import Candidate, Near

ID_TOKENS = 4
AMONG_BEST = 3
QUESTION, FOCUS, QUERY, MISSING, PURPOSE, EARLIER = 1.0, 1.3, 1.0, 0.8, 0.5, 0.5
MAX_QUERIES, MAX_CLOSEST = 20, 4
LONG_FILE = 500  # sentences; one search of it must bring whole tables, and no ranker has picked among them
READING_ROOM = 3  # budgets of evidence, for each part of a document that is read in order
FULL_ROOM = 8  # likewise, of a task's own file, all the matches, or every file's findings
MAX_FINDINGS = 40  # of those in one part, since each may take a claim of the reply
SHORT_TABLE = 12  # rows
READERS = (BROWSE, "read_file")


def select(
    sources: Mapping[int, Source],
    found: Sequence[Candidate],
    budget: int,
    *,
    cited: Sequence[str] = (),
    judged: Collection[str] = (),
) -> list[str]:
    """Sentence ids: the best source first, each in page order.

    `cited` sentences and brief tool results stay in view. They take up to one budget, and leave at least half a budget
    for the rest, so the whole is at most one and a half budgets.
    """
    pick = _Selection()
    brief = (source for source in sources.values() if source.is_tool_result and _tokens(source) <= budget // 3)
    results = (source.cite(at) for source in sorted(brief, key=_order) for at in range(len(source.sentences)))
    for id_, at in map(locate, [*cited, *sorted(results, key=judged.__contains__)]):
        pick.take(sources[id_], [at], budget)
    limit = max(budget, pick.spent + budget // 2)
    for place, each in enumerate(found):
        source, span = each.passage.source, each.passage.span
        if limit - pick.spent < 3 * ID_TOKENS:
            break
        if _is_in_a_matched_table(each) and pick.take(source, _whole_list(each), limit):
            continue
        if place >= AMONG_BEST:
            if each.passage.text:  # a heading is shown above its section's sentences anyway
                pick.take(source, span, limit)
        elif pick.take(source, span, limit):
            pick.take(source, _whole_list(each), min(limit, pick.spent + 2 * budget // 3))
        elif each.rank is None or not place:
            pick.take(source, [each.best], limit)
    for each in (each for each in found[: 2 * AMONG_BEST] if (each.passage.source.id, each.best) in pick.chosen):
        rows = _whole_list(each) if each.passage.source.sentences[each.best].kind == "row" else []
        if len(rows) <= SHORT_TABLE + 1:  # its largest or its last row need not have a word of the question
            pick.take(each.passage.source, rows, max(limit, budget + budget // 2))
    places = {each.passage.source.id: place for place, each in reversed(list(enumerate(found)))}
    order = sorted(pick.chosen, key=lambda at: (places.get(at[0], len(found)), _order(sources[at[0]]), at))
    return [sources[id_].cite(at) for id_, at in order]


def cost(source: Source, indexes: Iterable[int]) -> int:
    total = 0
    for (_, _, columns), together in itertools.groupby((source.sentences[at] for at in indexes), table_of):
        rows = list(together)
        is_grid = share_a_header(rows)
        total += sum(estimate_tokens(in_columns(row.cells) if is_grid else row.text) + ID_TOKENS for row in rows)
        total += estimate_tokens(in_columns(columns)) if is_grid else 0
    return total


def _order(source: Source) -> tuple[str, str]:
    return source.origin, source.sentences[0].text


def _tokens(source: Source) -> int:
    return sum(estimate_tokens(sentence.text) for sentence in source.sentences)


def _is_in_a_matched_table(found: Candidate) -> bool:
    """The index matched it as a whole, and a ratio or a comparison needs rows that the question does not name."""
    row = found.passage.source.sentences[found.best]
    return found.rank is None and bool(row.columns) and 0 < row.group_size <= MAX_WHOLE_LIST


def _whole_list(found: Candidate) -> list[int]:
    """The list or table that a passage introduces or belongs to, with its introduction."""
    sentences, span = found.passage.source.sentences, found.passage.span
    last = sentences[span[-1]]
    # In a file that was searched, the next sentence may come from far away.
    is_followed = span.stop < len(sentences) and sentences[span.stop].passage <= last.passage + 1
    introduces = is_followed and (last.kind == "heading" or last.text.endswith((":", "：")))
    groups = [sentence.group for sentence in sentences[found.best : span.stop + introduces] if sentence.group]
    members = [at for at, sentence in enumerate(sentences) if sentence.group == groups[0]] if groups else []
    if not members or (found.rank is not None and members[0] < span.start):
        return []  # a ranker has picked the rows that matter
    return list(range(max(members[0] - 1, 0), members[0])) + members


class _Selection:
    def __init__(self) -> None:
        self.chosen: set[tuple[int, int]] = set()
        self.spent = 0
        self._texts: dict[str, int] = {}
        self._labels: set[tuple[int, str]] = set()

    def take(self, source: Source, indexes: Sequence[int], limit: int) -> bool:
        """Takes all of the sentences or none."""
        fresh = [at for at in indexes if (source.id, at) not in self.chosen]
        sentences = [source.sentences[at] for at in fresh]
        above = (name for each in sentences for name in (each.heading, each.caption))
        names = (f"{source.title} {source.path}", *above)
        labels = {(source.id, name) for name in names if name} - self._labels
        price = cost(source, fresh) + sum(estimate_tokens(name) + 2 for _, name in labels)
        if not fresh or self.spent + price > limit:
            return bool(indexes) and not fresh
        if self._is_copy(source, [sentence.text for sentence in sentences]):
            return False
        self.spent += price
        self.chosen.update((source.id, at) for at in fresh)
        self._labels |= labels
        self._texts.update((squeeze(sentence.text), source.id) for sentence in sentences)
        return True

    def _is_copy(self, source: Source, texts: list[str]) -> bool:
        """Another page has the same words. In a short text, a result or a file, they may be about something else."""
        if source.is_tool_result or source.path or sum(map(estimate_tokens, texts)) < COPIED_TOKENS:
            return False
        return all(self._texts.get(squeeze(text), source.id) != source.id for text in texts)


def task_candidates(state: State, task: TaskState, near: Near | None = None) -> list[Candidate]:
    """Empty if the round's calls were only repeats and refusals, which are no reason to ask the verifier again."""
    calls, reads = _latest(task), _reads(task)
    is_idle = task.phase == "calls" and task.shown and calls and not reads and all(call.how != "ran" for call in calls)
    # A wish to finish gets one last look at other passages, unless a ranker has shown all that were close.
    last_closest = next(filter(None, reversed(task.closest)), ())
    is_spent = task.shown and not calls and any(each.rank is not None for each in last_closest)
    in_order = _in_order(state, task)
    own = [call for call in calls if not call.by_host]
    is_all_in_order = own and len(in_order) == len(own) and _next_part(state, task)[0]
    if is_idle or is_spent or is_all_in_order or task.reads_on or not task.source_ids:
        return []
    return candidates(
        [state.sources[id_] for id_ in task.source_ids],
        queries(task),
        near=near,
        judged=task.judged,
        reads_again=_reads_again(task),
        prefers_new=is_about_now(task.question),
    )


def choose_evidence(state: State, task: TaskState, found: Sequence[Candidate]) -> events.EvidenceChosen:
    in_order, more, is_part = _next_part(state, task)
    if not found and not in_order:
        return events.EvidenceChosen(task=task.id, shown=task.shown)
    told = task.carried_from if complete_reads(state, task) else set()  # or each part would claim them all again
    claims = (claim for claim in reversed(task.claims) if not told.issuperset(claim.cites))
    settled = [*(value.cites for value in task.values.values()), *(claim.cites for claim in claims)]
    is_shown = set(in_order).issuperset  # so it leaves the budget to the round's other calls
    found = [each for each in found if not is_shown(each.passage.cites)] if in_order else found
    shown = select(
        {id_: state.sources[id_] for id_ in task.source_ids},
        found,
        _budget(state, task, found),
        cited=[cite for cites in settled for cite in cites],
        judged=task.judged,
    )
    unsettled = [cite for claim in task.unsettled for cite in claim.cites if not more]
    if in_full := [*in_order, *unsettled, *_cited_before(state, task)]:
        shown = sorted({*shown, *in_full}, key=locate)
    best = [each for each in found if each.passage.text and each.passage.source.cite(each.best) in shown]
    closest = tuple(
        events.Closest(
            cites=tuple(cite for cite in each.passage.cites if cite in shown),
            rank=each.rank,
            best=each.passage.source.cite(each.best),
        )
        for each in best[:MAX_CLOSEST]
    )
    return events.EvidenceChosen(task=task.id, shown=tuple(shown), closest=closest, more=more, is_part=is_part)


def _cited_before(state: State, task: TaskState) -> Iterator[str]:
    """What the reply before a follow-up cited. "Which of them is largest?" has no word that would find it again."""
    room = 0 if task.judged or state.most_evidence else READING_ROOM * state.limits.evidence_tokens
    for id_, at in map(locate, state.recalled_cites):
        if id_ in task.source_ids and (room := room - cost(state.sources[id_], [at])) >= 0:
            yield state.sources[id_].cite(at)


def _latest(task: TaskState) -> list[events.ToolResult]:
    return [call for round_ in task.results[-1:] for call in round_.values()]


def _reads(task: TaskState) -> list[tuple[events.ToolResult, Success]]:
    """The pages and files that the decider itself asked for in this round."""
    own = (call for call in _latest(task) if call.action_id in READERS and not call.by_host)
    return [(call, call.result) for call in sorted(own, key=lambda call: call.slot) if isinstance(call.result, Success)]


def _reads_again(task: TaskState) -> bool:
    return bool(task.judged) and any(call.how == "reused" for call, _ in _reads(task))


def _budget(state: State, task: TaskState, found: Sequence[Candidate]) -> int:
    """Several lines of inquiry get more room, up to double. So do a page that is asked for again, and a long file."""
    inquiries = max(_inquiries(task, state.limits.read_top), len(task.unfilled) - 1, state.limits.min_sources)
    is_long = any(each.rank is None and each.passage.source.left_out > LONG_FILE for each in found[:1])
    # A ranker keeps only a few passages, and for a question in other words the right one is often the last.
    is_ranked = any(each.rank is not None and each.passage.source.path for each in found[:1])
    if _reads_again(task) or is_long or is_ranked:
        inquiries += 2
    budget = int(state.limits.evidence_tokens * min(2, max(1, (inquiries + 1) / 2)))
    return min(budget, state.most_evidence or budget)


def _inquiries(task: TaskState, read_top: int) -> float:
    """The decider's calls in this round. A search that mostly finds another's pages is a rewording, and counts half."""
    own = (call for call in _latest(task) if not call.by_host and call.how != "refused")
    calls = {call.hash: call for call in own if call.action_id not in (CALCULATE, FIND_TOOLS)}
    count, found = 0.0, set[str]()
    for call in sorted(calls.values(), key=lambda call: call.slot):
        hits = call.result.hits[:read_top] if isinstance(call.result, Success) else ()
        pages = {hit.url for hit in hits if not is_file(hit.url)}  # one file holds many subjects
        count += 0.5 if 2 * len(pages & found) > len(hits) else 1
        found |= pages
    return count


def _in_order(state: State, task: TaskState) -> dict[str, list[Cites]]:
    """By slot, what this round's calls asked to have shown in order, without what has been judged of that."""
    earlier = [_part_named(call) for round_ in task.results[:-1] for call in round_.values()]
    found = {}
    for call in sorted(_latest(task), key=lambda call: call.slot):
        read = state.outcome(call)
        if call.by_host or not isinstance(read, Success):
            continue
        sources = [state.sources[id_] for id_ in read.source_ids]
        parts = [part for source in sources if source.query for part in passages(source)]
        if call.action_id in READERS:
            parts += [part for source in sources for part in parts_asked_for(source, call.args)]
        is_a_repeat = call.action_id in READERS and _part_named(call) in earlier  # which is not paid for twice
        done = task.judged if is_a_repeat else task.read_in_order
        if parts or read.every or read.files:
            found[call.slot] = [part.cites for part in parts if not done.issuperset(part.cites)]
    return found


def _next_part(state: State, task: TaskState) -> tuple[list[str], bool, bool]:
    """As much as fits of what is shown in full; whether more is left; and whether this is one of several parts.

    All the matches, or every file's findings, stay in view from round to round if they fit in one part.
    """

    def price(cites: Cites) -> int:
        places = itertools.groupby(map(locate, cites), lambda place: place[0])
        return sum(cost(state.sources[id_], [at for _, at in own]) for id_, own in places)

    every = [cites for *_, parts in complete_reads(state, task) for cites in parts]
    room = state.most_evidence or (FULL_ROOM if every or task.files else READING_ROOM) * state.limits.evidence_tokens
    fits = len(every) <= MAX_FINDINGS + 1 and sum(map(price, every)) <= room  # the host's counts are one more
    items = [] if fits else [cites for cites in every if not task.carried_from.issuperset(cites)]
    lasting, taken, more = [cite for cites in every if fits for cite in cites], list[str](), False
    for at, cites in enumerate([*items, *(each for parts in _in_order(state, task).values() for each in parts)]):
        room -= price(cites)
        if more := bool(taken) and (room < 0 or MAX_FINDINGS == at < len(items) - 1):
            break
        taken += cites
    return [*lasting, *taken], more, bool(taken and (more or items or task.reads_on))


def _part_named(call: events.ToolResult) -> tuple[object, ...]:
    return call.hash, call.args.get("section"), call.args.get("pages"), asks_for_whole(call.args)


def has_one_aim(state: State, task: TaskState) -> bool:
    """A ranker orders sentences for one question, so it would starve a second field or a second site."""
    return not (task.fields or task.context or state.limits.min_sources > 1)


def queries(task: TaskState) -> dict[str, float]:
    weighted = [*_parts(task.question, QUESTION), *((gap, MISSING) for gap in task.missing)]
    weighted += [(f"{task.question[:200]} {spec.label}", QUESTION) for spec in task.unfilled]
    weighted += [(spec.label, MISSING) for spec in task.unfilled]
    weighted += [(f"{task.question} {earlier}", PURPOSE) for earlier in task.context[-1:]]
    for decision in task.decisions:
        age = 1.0 if decision is task.decisions[-1] else EARLIER
        for call in decision.calls:
            sought = (
                (call.args.get("focus"), FOCUS),
                (call.args.get("section"), FOCUS),
                (call.args.get("query"), QUERY),
                (call.purpose, PURPOSE),
            )
            weighted += [part for text, weight in sought if text for part in _parts(str(text), weight * age)]
    strongest = sorted(weighted, key=lambda pair: -pair[1])[:MAX_QUERIES]
    return {without_urls(text): weight for text, weight in reversed(strongest)}


def without_urls(text: str) -> str:
    return re.sub(r"(?:https?|file)://[!-~]+", " ", text)


def _parts(text: str, weight: float) -> list[tuple[str, float]]:
    asking = asking_part(text)
    return [(text, weight)] if asking == text.strip() else [(asking, weight), (text, weight * BESIDE_THE_QUESTION)]


def parts_asked_for(source: Source, args: Mapping[str, Any]) -> list[Passage]:
    """What the decider asked to have read in order: a section, some pages, or the whole."""
    section = squeeze(re.split(" [›>] ", str(args.get("section") or ""))[-1])
    pages, is_whole = _pages(str(args.get("pages") or "")), asks_for_whole(args)
    if not (section or pages or is_whole):
        return []
    every = passages(source)
    if in_section := _section(every, section) if section else []:
        return in_section
    if on_pages := [part for part in every if (page := part.sentences[0].page) and any(page in span for span in pages)]:
        return on_pages
    return ([part for part in every if not part.sentences[-1].aside] or every) if is_whole else []


def _section(every: list[Passage], name: str) -> list[Passage]:
    """Under a heading of just that name, or else under those that hold it."""
    headings = [[squeeze(each) for each in part.sentences[0].heading.split(" › ")] for part in every]
    names = {each for above in headings for each in above}
    wanted = {name} & names or {each for each in names if name in each}
    found, within = [], set[str]()
    for part, above in zip(every, headings, strict=True):
        # A path keeps only its last two headings, so a deep subsection is known by the one above it.
        start = next((at for at, each in enumerate(above) if each in wanted or (not at and each in within)), None)
        within = set() if start is None else within.union(above[start:])
        found += [part] if within else []
    return found


def _pages(typed: str) -> list[range]:
    spans = re.findall(r"([0-9]{1,6})(?:\s*(?:[-–—]|to)\s*([0-9]{1,6}))?", typed)
    return [range(int(first), int(last or first) + 1) for first, last in spans]
