"""Chooses the sentences of a statement's sources that it is weighed on."""

import asyncio
import functools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from research_agent.core.check import CitingStatement
from research_agent.core.sources import Passage, Sentence, Source, locate, refers_back, sentence_at
from research_agent.core.text.language import language
from research_agent.core.text.words import estimate_tokens, keywords, shorten, stems
from research_agent.grounding.figures import figures, offered_by
from research_agent.grounding.matching import is_supported
from research_agent.grounding.names import unsupported_names
from research_agent.retrieval.pipeline import Models, Pool

LOOK_TOKENS = 220  # what the embedded judge is tuned on
LEAST_TOKENS = 60  # for each of many sources
FURTHER_SHARE = 0.7  # of a first look
CAPABLE_TOKENS, WHOLE = 800, 2  # a judge with so much room for evidence reads a source of up to twice that whole
MAX_SEARCHED, MAX_CLAUSES, MAX_RANKED, MAX_AWAY = 300, 4, 6, 3
FIGURE, CLAUSE, TOLD_AGAIN, NEIGHBOUR = 5.0, 2.0, 0.15, 1.25  # two weights; what is left of one; a bonus
LEAST_SHARE = 0.06  # of the best sentence's worth
_CLAUSE_END = re.compile(r"[,;:] (?!\d)|[，；]| (?=(?:and|but|which|who|while|after|before|because) )")
Clue = tuple[float, set[int]]  # how much a part of a statement weighs, and the sentences that have it


@dataclass(frozen=True)
class Evidence:
    closest: tuple[str, ...]  # few enough to quote
    shown: tuple[str, ...]  # for the judge: those, and more if it has the room


def subject_of(statement: CitingStatement) -> str:
    """What its "it" or "she" stands for, in few words, since a small judge would check any that it is given."""
    if not (statement.context and refers_back(statement.text)):
        return ""
    names = (name for text in statement.context for name in unsupported_names(text, "en", "", [])[:1])
    return " or ".join(dict.fromkeys(names)) or shorten(statement.context[-1], 80)


class Passages:
    def __init__(self, sources: Mapping[int, Source], evidence_tokens: int) -> None:
        self._sources, self._most = sources, evidence_tokens
        self._finder = functools.cache(lambda id_: Finder(sources[id_]))
        self.language = functools.cache(lambda id_: language(_opening(sources[id_])))

    async def evidence(self, statement: CitingStatement, ids: Sequence[int], models: Models) -> Evidence:
        sought = f"{statement.text} {subject_of(statement)} {statement.calculation}".strip()
        closest, more = list[str](), list[str]()
        for id_ in ids:
            finder, room = await asyncio.to_thread(self._finder, id_), self._most // len(ids)
            clues = await finder.clauses(sought, models)
            closest += await asyncio.to_thread(finder.closest, sought, self._budget(ids), clues)
            closest += await asyncio.to_thread(self._besides, statement, id_, self._budget(ids), room)
            if self._most >= CAPABLE_TOKENS:
                whole = _if_short(self._sources[id_], WHOLE * room)
                more += whole or await asyncio.to_thread(finder.closest, sought, room, clues, 0)
        return Evidence(_in_order(closest), _in_order(closest + more))

    def _besides(self, statement: CitingStatement, id_: int, budget: int, room: int) -> list[str]:
        """Words cannot find the place in another language, nor a paraphrase, so a very short source is shown whole."""
        source, own = self._sources[id_], self.language(id_)
        found = _if_short(source, budget) if language(statement.text, own) == own else _from_the_top(source, room)
        return found + [cite for hint in statement.hints for cite in self._finder(id_).closest(hint, LEAST_TOKENS)]

    def further(self, statement: CitingStatement, ids: Sequence[int], seen: Sequence[str]) -> tuple[str, ...]:
        """All that was seen, and what else has a part of the statement that it lacks. Empty if there is no such."""
        labels = [self._sources[id_].title for id_ in ids]
        had = stems(" ".join([*labels, *(sentence_at(self._sources, cite).quote for cite in seen)]))
        rest = " ".join(word for word in keywords(statement.text) if stems(word) - had)
        room = int(FURTHER_SHARE * self._budget(ids))
        found = {cite for id_ in ids for cite in self._finder(id_).closest(rest, room)}
        return _in_order([*seen, *found]) if found.difference(seen) else ()

    def _budget(self, ids: Sequence[int]) -> int:
        whole = max(LOOK_TOKENS, self._most // 3)
        return max(LEAST_TOKENS, min(whole, 3 * whole // (2 * len(ids))))


def _opening(source: Source) -> str:
    return " ".join(each.text for each in source.sentences[:200] if not each.aside and each.kind != "code")


def _from_the_top(source: Source, budget: int) -> list[str]:
    found = []
    for at, sentence in enumerate(source.sentences):
        if not sentence.aside:
            if (budget := budget - estimate_tokens(sentence.quote)) < 0:
                break
            found.append(source.cite(at))
    return found


def _if_short(source: Source, budget: int) -> list[str]:
    top = _from_the_top(source, budget)
    return top if len(top) == sum(not each.aside for each in source.sentences) else []


def _in_order(cites: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(cites), key=locate))


class Finder:
    """Finds the sentences that a statement would cite. One for each source, since it may serve many statements."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._pool = Pool([Passage(source, range(at, at + 1)) for at in range(len(source.sentences))])
        self._offered = functools.cache(lambda at: offered_by(source.sentences[at].quote))

    async def clauses(self, text: str, models: Models) -> list[Clue]:
        """For the statement and each of its clauses, the best sentence, the best two, and so on."""
        parts = [part for part in _CLAUSE_END.split(text) if len(keywords(part)) > 2][:MAX_CLAUSES]
        found = [await self._pool.best(part, {part: 1}, models, MAX_RANKED) for part in dict.fromkeys([text, *parts])]
        return [(CLAUSE, {each.best for each in own[:most]}) for own in found for most in (1, 2, 4)]

    def closest(self, text: str, budget: int, also: Sequence[Clue] = (), least_share: float = LEAST_SHARE) -> list[str]:
        """The ids, in page order. Each is chosen for what it adds, so that they cover all parts of the statement."""
        sentences, chosen, least = self._source.sentences, set[int](), 0.0
        # Only a sentence's own words count, since those around it would not be quoted.
        clues = [(weight, {at for at in reach if reach[at] >= 1}) for weight, reach in self._pool.words.clues(text)]
        clues += also

        def worth(at: int) -> float:
            bonus = 1 if chosen.isdisjoint((at - 1, at + 1)) else NEIGHBOUR
            total = sum(weight for weight, holders in clues if at in holders)
            return bonus * total / (1 + estimate_tokens(sentences[at].text) / 200)

        left = sorted(range(len(sentences)), key=worth, reverse=True)[:MAX_SEARCHED]
        for figure in (figure for figure in figures(text) if not figure.loose):
            clues.append((FIGURE, {at for at in left if is_supported(figure, self._offered(at))}))
        left = list(filter(worth, left))
        while left and worth(best := max(left, key=worth)) > least:
            least = least or least_share * worth(best)
            left.remove(best)
            taken = _with_its_subject(sentences, best) - chosen
            if (cost := sum(estimate_tokens(sentences[at].quote) for at in taken)) <= budget or not chosen:
                chosen, budget = chosen | taken, budget - cost
                clues = [(weight * (TOLD_AGAIN if best in holders else 1), holders) for weight, holders in clues]
        return list(map(self._source.cite, sorted(chosen)))


def _with_its_subject(sentences: Sequence[Sentence], at: int) -> set[int]:
    """All the pieces of a sentence that was cut, and those before it back to what its "it" or "she" stands for."""

    def runs_on(at: int) -> bool:
        one, other = sentences[at - 1 : at + 1]
        return other.kind == "text" and (other.text[:1].islower() or one.text.endswith((",", ";", "，", "；", "、")))

    first = last = at
    while first > max(0, at - MAX_AWAY) and (runs_on(first) or refers_back(sentences[first].text.lstrip('"“'))):
        first -= 1
    while last < min(len(sentences) - 1, at + MAX_AWAY) and runs_on(last + 1):
        last += 1
    return set(range(first, last + 1))
