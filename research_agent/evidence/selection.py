"""Chooses the sentences that the verifier sees, within a token budget."""

import heapq
import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from research_agent.core.sources import Source
from research_agent.core.text import estimate_tokens, squeeze
from research_agent.evidence.ranking import leans_on_previous, opening_bonuses, score, subject_share

ID_TOKENS = 4
COPIED_TOKENS = 15  # a sentence this long is not in two sources by chance
NEWEST = 1.25
JUDGED, READ_AGAIN = 0.6, 0.15  # a sentence that was judged and not cited makes way for others
NAMED = 1.3  # the decider asked for this page, or a query has its title
KEYWORDS, FAR_BEHIND = 2.0, 7.0  # in a ranker's logits


def select(
    sources: Sequence[Source],
    queries: Mapping[str, float],
    budget: int,
    *,
    cited: Sequence[str] = (),
    judged: Collection[str] = (),
    asked_for: Collection[int] = (),
    reads_again: bool = False,
    prefers_new: bool = False,
    ranks: Mapping[str, float] | None = None,
) -> list[str]:
    """Sentence ids: the best source first, each in page order.

    `cited` sentences and brief tool results stay in view. They take up to one budget, and leave at least half a budget
    for the rest, so the whole is at most one and a half budgets. With a ranker's `ranks`, only the sentences that it
    ranked compete, and those far behind the best are left out though there is room.
    """
    # Ordered by origin, so that the choice does not depend on which page arrived first.
    pick = _Selection(sorted(sources, key=lambda source: (source.origin, source.sentences[0].text)))
    scores = score(pick.rows, queries)
    rows = {cite: row for row, cite in enumerate(pick.ids)}
    shares = {source.id: subject_share(source, queries) for source in sources}
    for source in sources:
        for index, bonus in opening_bonuses(source, shares[source.id]).items():
            scores[rows[source.cite(index)]] += bonus
    newest = max(source.date or "" for source in sources) if prefers_new else ""
    for row, (source, _) in enumerate(pick.rows):
        scores[row] *= NEWEST if source.date == newest else 1
        is_named = source.id in asked_for or shares[source.id]
        scores[row] *= ((READ_AGAIN if reads_again else JUDGED) if pick.ids[row] in judged else 1) * (
            NAMED if is_named else 1
        )
    floor = -math.inf
    if ranks:
        scores = [KEYWORDS * own + ranks.get(cite, -math.inf) for cite, own in zip(pick.ids, scores, strict=True)]
        top = max(scores)
        floor = top - FAR_BEHIND
        # A page that is asked for by name holds one step of the question, and a ranker undervalues half an answer.
        for source in (source for source in sources if shares[source.id]):
            own = [rows[source.cite(at)] for at, sentence in enumerate(source.sentences) if sentence.kind != "heading"]
            for row in {*own[:1], *heapq.nlargest(2, own, key=scores.__getitem__)}:
                if pick.ids[row] in ranks:
                    scores[row] = max(scores[row], top - FAR_BEHIND / 2)

    brief = {source.id for source in sources if source.is_tool_result and _tokens(source) <= budget // 3}
    results = sorted(
        (row for row, (s, _) in enumerate(pick.rows) if s.id in brief), key=lambda r: pick.ids[r] in judged
    )
    for row in [*(rows[cite] for cite in cited), *results]:
        pick.take([row], budget)
    limit = max(budget, pick.spent + budget // 2)
    for rank, row in enumerate(sorted(range(len(scores)), key=lambda row: (-scores[row], pick.rows[row][1].aside))):
        if limit - pick.spent < 3 * ID_TOKENS or scores[row] < floor:
            break
        is_among_best = rank < 3
        if pick.rows[row][1].kind == "heading" and not is_among_best:
            continue  # it is shown above its section's sentences anyway
        taken = pick.take([*pick.needed_by(row), row], limit) or (is_among_best and pick.take([row], limit))
        if taken and is_among_best:
            pick.take(pick.whole_list(row), min(limit, pick.spent + 2 * budget // 3))

    best: dict[int, float] = defaultdict(float)
    for row in pick.chosen:
        best[pick.rows[row][0].id] = max(best[pick.rows[row][0].id], scores[row])
    return [pick.ids[row] for row in sorted(pick.chosen, key=lambda row: (-best[pick.rows[row][0].id], row))]


def _tokens(source: Source) -> int:
    return sum(estimate_tokens(sentence.text) for sentence in source.sentences)


class _Selection:
    def __init__(self, sources: Sequence[Source]) -> None:
        self.rows = [(source, sentence) for source in sources for sentence in source.sentences]
        self.ids = [source.cite(index) for source in sources for index in range(len(source.sentences))]
        self.lists: dict[tuple[int, int], list[int]] = defaultdict(list)
        for row, (source, sentence) in enumerate(self.rows):
            if sentence.group:
                self.lists[source.id, sentence.group].append(row)
        self.chosen: set[int] = set()
        self.spent = 0
        self._texts: dict[str, int] = {}
        self._labels: set[tuple[int, str]] = set()

    def take(self, rows: Sequence[int], limit: int) -> bool:
        """Takes all of the rows or none."""
        fresh = [row for row in rows if row not in self.chosen and not self._is_copy(row)]
        pairs = [self.rows[row] for row in fresh]
        labels = {(source.id, label) for source, sentence in pairs for label in (source.title, sentence.heading)}
        cost = sum(estimate_tokens(sentence.text) + ID_TOKENS for _, sentence in pairs)
        cost += sum(estimate_tokens(label) + 2 for _, label in labels - self._labels if label)
        if not rows or self.spent + cost > limit or self._is_copy(rows[-1]):
            return False
        self.spent += cost
        self.chosen.update(fresh)
        self._labels |= labels
        self._texts.update((squeeze(sentence.text), source.id) for source, sentence in pairs)
        return True

    def needed_by(self, row: int) -> list[int]:
        """The neighbours without which a sentence makes no sense."""
        sentence = self.rows[row][1]
        needed = []
        if self._same_section(row, row - 1) and leans_on_previous(sentence):
            needed.append(row - 1)
        if self._same_section(row, row + 1) and self.rows[row + 1][1].kind == "code" and sentence.kind != "code":
            needed.append(row + 1)
        return needed

    def whole_list(self, row: int) -> list[int]:
        """The list or table that a row introduces or belongs to, with its introduction."""
        source, sentence = self.rows[row]
        introduces = self._same_source(row, row + 1) and (
            sentence.text.endswith((":", "：")) or sentence.kind == "heading"
        )
        members = self.lists.get((source.id, self.rows[row + introduces][1].group), [])
        return [members[0] - 1, *members] if members and self._same_source(row, members[0] - 1) else members

    def _same_source(self, row: int, other: int) -> bool:
        return 0 <= other < len(self.rows) and self.rows[other][0] is self.rows[row][0]

    def _same_section(self, row: int, other: int) -> bool:
        return self._same_source(row, other) and self.rows[max(row, other)][1].heading.startswith(
            self.rows[min(row, other)][1].heading
        )

    def _is_copy(self, row: int) -> bool:
        """Another source has the same words. A short sentence can mean something else under another title."""
        source, sentence = self.rows[row]
        if row in self.chosen or source.is_tool_result or estimate_tokens(sentence.text) < COPIED_TOKENS:
            return False
        return self._texts.get(squeeze(sentence.text), source.id) != source.id
