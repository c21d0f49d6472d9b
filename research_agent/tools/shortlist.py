"""What the decider is told of the tools: a few in full, and the rest by name."""

import itertools
import math
import re
import sqlite3
from collections import Counter
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from research_agent.core.outcomes import CallFailed, Success
from research_agent.core.proposals import FIND_TOOLS, QUERY, ToolCard
from research_agent.core.state import State, TaskState
from research_agent.core.text.words import is_unspaced, keywords, terms
from research_agent.tools.tool import Plan, Tool, WordsArgs

ALL_FIT = 8  # so many of the user's own tools need no choosing
FEWEST_IN_FULL, MOST_RECALLED = 5, 8
INDEX_CHARS = 900
# Choosing may add this share to the prompt that five average tools would make, of which the rest is about so long.
GROWTH, OTHER_CHARS = 0.4, 1500
MAX_FOUND = 4
WEIGHTS = {"name": 2.0, "description": 1.0, "arguments": 0.6}
BY_TOPIC, BY_RELATIVE, LONE_CHARACTER, BY_FULL_NAME = 1.0, 0.5, 0.25, 100
MAX_KEYWORDS = 60
# Each line has the words that a tool on some topic is described in, then those that people ask for it in.
TOPICS = [line.split(": ") for line in Path(__file__).with_name("topics.txt").read_text("utf-8").splitlines()]


@dataclass(frozen=True)
class Shortlist:
    cards: Mapping[str, ToolCard]  # in full: the built-in ones, then the user's, the likeliest first
    index: tuple[str, ...] = ()
    unlisted: int = 0


def shortlist(cards: Mapping[str, ToolCard], state: State, task: TaskState) -> Shortlist:
    own = {name: card for name, card in cards.items() if card.is_own}
    built_in = {name: card for name, card in cards.items() if not card.is_own}
    if not _may_meet_a_table(state, task):
        built_in.pop(QUERY, None)
    sought = dict.fromkeys([task.question, *task.missing, *(spec.label for spec in task.unfilled)], 1.0)
    order = list(dict.fromkeys([*_ranked(own, {state.started.instructions: 0.3} | sought), *own])) if own else []
    if FIND_TOOLS not in cards:
        return Shortlist(built_in | {name: own[name] for name in order})
    sizes = {name: len(name) + len(card.usage) for name, card in own.items()}
    usual = FEWEST_IN_FULL * sum(sizes.values()) / len(sizes)
    room = usual + GROWTH * (OTHER_CHARS + usual) - min(INDEX_CHARS, len(" ".join(own)))
    chosen = dict.fromkeys(_recalled(own, state, task))
    for rank, name in enumerate(order[: 3 * FEWEST_IN_FULL]):
        if rank < FEWEST_IN_FULL or sizes[name] <= room:
            chosen[name], room = None, room - sizes[name]
    rest = [name for name in order if name not in chosen]
    listed = sum(total <= INDEX_CHARS for total in itertools.accumulate(len(name) + 1 for name in rest))
    return Shortlist(built_in | {name: own[name] for name in chosen}, tuple(sorted(rest[:listed])), len(rest) - listed)


def _may_meet_a_table(state: State, task: TaskState) -> bool:
    has_files = state.config.setup.get("docs") or state.config.setup.get("read_dir")
    return bool(has_files) or any(state.sources[id_].tables for id_ in task.source_ids)


def _recalled(own: Mapping[str, ToolCard], state: State, task: TaskState) -> list[str]:
    """The tools that the decider has lately called or asked for."""
    names: list[str] = []
    for call in reversed(task.history):
        outcome = state.outcome(call)
        names += [call.action_id, *(outcome.tools if isinstance(outcome, Success) else ())]
    return [name for name in dict.fromkeys(names) if name in own][:MOST_RECALLED]


class FindTools(Tool):
    """The decider's way to ask for the schemas of tools that it knows only by name."""

    name = FIND_TOOLS
    card = WordsArgs.card('{"query": "names, or a need"}', "describes more tools")

    def __init__(self, cards: Mapping[str, ToolCard]) -> None:
        self._cards = cards

    def plan(self, args: dict[str, Any], state: State, task: TaskState) -> Plan:
        query = WordsArgs.model_validate(args).query

        async def run() -> Success:
            if not (names := _ranked(self._cards, {query: 1.0})[:MAX_FOUND]):
                raise CallFailed("no_results", "no tool matches that")
            return Success(tools=tuple(names))

        return Plan({"query": query.casefold()}, run)


def _ranked(cards: Mapping[str, ToolCard], queries: Mapping[str, float]) -> list[str]:
    """Those whose names, descriptions or arguments match at all, the best first."""
    scores = Counter[str]()
    with closing(_index(cards)) as index:
        for query, weight in queries.items():
            words = keywords(query)[:MAX_KEYWORDS]
            clues = [{word: LONE_CHARACTER if is_unspaced(word) and len(word) == 1 else 1.0} for word in words]
            for row in sorted({row for word in words for row in _find(index, "asked", word)}):
                described, asked = map(str.split, TOPICS[row])
                clues.append(dict.fromkeys(asked, BY_RELATIVE) | dict.fromkeys(described, BY_TOPIC))
            for clue in clues:
                scores.update({name: weight * value for name, value in _best_of(clue, index, list(cards)).items()})
            named = (name for name in re.findall(r"[\w-]+", query) if name in cards and "_" in name)
            scores.update(dict.fromkeys(named, BY_FULL_NAME))
    return [name for name, _ in scores.most_common()]


def _index(cards: Mapping[str, ToolCard]) -> sqlite3.Connection:
    """SQLite finds and stems the words."""
    index = sqlite3.connect(":memory:")
    columns = {
        "name": list(cards),
        "description": [card.description for card in cards.values()],
        "arguments": [card.hint for card in cards.values()],
        "asked": [" ".join(topic) for topic in TOPICS],
    }
    for table, texts in columns.items():
        index.execute(f"create virtual table {table} using fts5(words, content='', tokenize='porter unicode61')")
        spaced = (" ".join(terms(re.sub("(?<=[a-z])(?=[A-Z])", " ", text))) for text in texts)
        index.executemany(f"insert into {table}(rowid, words) values (?, ?)", enumerate(spaced))
    return index


def _best_of(words: Mapping[str, float], index: sqlite3.Connection, names: list[str]) -> dict[str, float]:
    """For each tool, the worth of the rarest and most prominent of these words that it has."""
    best: dict[str, float] = {}
    for word, worth in words.items():
        holders = {row: weight for table, weight in reversed(WEIGHTS.items()) for row in _find(index, table, word)}
        for row, weight in holders.items():
            value = worth * weight * math.log(1 + len(names) / len(holders))
            best[names[row]] = max(value, best.get(names[row], 0))
    return best


def _find(index: sqlite3.Connection, table: str, word: str) -> list[int]:
    return [row for (row,) in index.execute(f"select rowid from {table} where {table} match ?", (f'"{word}"',))]
