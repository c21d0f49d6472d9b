"""Chooses the passages that the verifier sees, within a token budget."""

import itertools
from collections.abc import Collection, Iterable, Mapping, Sequence

from research_agent.core.passages import MAX_WHOLE_LIST
from research_agent.core.sources import Source, locate
from research_agent.core.text.words import estimate_tokens, squeeze
from research_agent.grounding.sites import COPIED_TOKENS
from research_agent.retrieval.candidates import Candidate
from research_agent.retrieval.excerpt import in_columns, share_a_header, table_of

ID_TOKENS = 4
AMONG_BEST = 3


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
        names = (
            f"{source.title} {source.path}",
            *(name for each in sentences for name in (each.heading, each.caption)),
        )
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
