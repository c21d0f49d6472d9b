"""The decisions that the host takes for a small model, which would spend seconds on coming to the same."""

import re
from collections.abc import Mapping, Sequence

from research_agent.core.proposals import SEARCH, Call, Decision
from research_agent.core.sources import Source, locate
from research_agent.core.state import State, TaskState
from research_agent.core.steps import WEB_AND_SUMS
from research_agent.core.text.small_talk import is_small_talk
from research_agent.core.text.sought import asking_part
from research_agent.core.text.words import keywords
from research_agent.retrieval.choice import has_one_aim
from research_agent.retrieval.scoring import score, subject
from research_agent.tools.search_web import MAX_QUERY_CHARS

MAX_NAMES, BEST_SENTENCES = 4, 2
_WORD = r"[A-ZÀ-ÖØ-Þ][\w&'’-]*(?<!['’]s)(?<!['’])\b(?:(?<=\b\w)\.|(?<=St)\.)?"
_NAME = re.compile(rf"(?<!\w)(?:\d{{4}} )?{_WORD}(?: (?:(?:of|the|de|van|von|&) )*{_WORD})*")
_OF_A_PEOPLE = re.compile(r"(?:\d{4} )?(?:[A-Z][a-z]+(?:ian|[cbm]an|ese|ish)|French|Dutch)")


def own_decision(state: State, task: TaskState) -> Decision | None:
    """None leaves it to the model, as does any run with tools of the user's, or where the model did more than search.

    A plain question about files is searched for as it stands. After a first miss on the web, the names that were met
    are looked up. After a second miss, the research ends.
    """
    is_plain = has_one_aim(state, task) and (WEB_AND_SUMS | {"read_file"}).issuperset(state.started.tools)
    if not is_plain or SEARCH not in state.started.tools or "read_dir" in state.config.setup:
        return None
    has_only_files = state.config.has_only_files
    if not task.has_begun:
        return _searches(state, [task.question]) if has_only_files and _is_a_plain_question(task.question) else None
    has_only_searched = {call.action_id for decision in task.decisions for call in decision.calls} == {SEARCH}
    if not (has_only_searched and task.verdict and task.round > task.reopened_at):
        return None
    if task.round > task.reopened_at + 1:
        return Decision()
    if has_only_files:
        return None
    names = names_to_search(task.question, {id_: state.sources[id_] for id_ in task.source_ids}, task.shown)
    if not names:
        return None
    searched = {call.subject for call in task.decisions[0].calls}
    return _searches(state, [query for query in dict.fromkeys([task.question, *names]) if query not in searched])


def _is_a_plain_question(text: str) -> bool:
    """It has no page or sum for the model to choose. If it misses, the next search is in English too."""
    has_choices = re.search(r"://|\d\s*[-+*/x×%]\s|\d[+*/×%]", text)
    return asking_part(text).rstrip().endswith(("?", "？")) and not is_small_talk(text, "") and not has_choices


def _searches(state: State, queries: Sequence[str]) -> Decision:
    calls = (Call(action_id=SEARCH, args={"query": query[:MAX_QUERY_CHARS]}, purpose="") for query in queries)
    return Decision(calls=tuple(calls)[: state.limits.max_calls])


def names_to_search(question: str, sources: Mapping[int, Source], shown: Sequence[str]) -> list[str]:
    """The second step of a question is mostly on a page about one of its names, or of the sentences that best match it.

    A name is left out once a page about it has been read.
    """
    rows = [(sources[id_], sources[id_].sentences[index]) for id_, index in map(locate, shown)]
    scores = score(rows, {question: 1.0})
    best = sorted(range(len(rows)), key=lambda row: -scores[row])[:BEST_SENTENCES]
    known = [set(keywords(subject(source))) for source in sources.values()]
    found = []
    for name in sorted(_names([question, *(rows[row][1].text for row in best)]), key=lambda name: " " not in name):
        if (words := set(keywords(name))) and not any(words <= other for other in known):
            known.append(words)
            found.append(name)
    return found[:MAX_NAMES]


def _names(texts: Sequence[str]) -> list[str]:
    """A lone word that opens a sentence has its capital for that reason."""
    names = (name[0] for text in texts for name in _NAME.finditer(text) if name.start() or " " in name[0])
    return [name for name in names if not _OF_A_PEOPLE.fullmatch(name)]
