"""The quick way to a verdict: a reader marks the answer in a sentence, and the embedded model only confirms it."""

import re

from research_agent.core.language import language
from research_agent.core.proposals import Verdict
from research_agent.core.sources import locate, sentence_at
from research_agent.grounding.claims import judge
from research_agent.strategies import rerank
from research_agent.strategies.small.verify import ASKS_FOR_ALL, SmallVerdict, vetted
from research_agent.strategies.stage import Ask
from research_agent.strategies.views import VerifyView

MIN_MARGIN = 3.0
_ASKS_FOR_A_FACT = re.compile(r"\b(?:what|who|whom|whose|which|when|where|how (?:many|much|long|old|far|tall))\b", re.I)
_NEEDS_MORE = re.compile(r"\b(?:or|both|differ\w*|compare\w*|versus|vs)\b", re.I)


async def verify(view: VerifyView, reader: Ask, ask: Ask) -> Verdict | None:
    """None if it finds no answer that holds."""
    marked = await rerank.read(view, reader) if _suits(view) else None
    if not marked or marked.margin < MIN_MARGIN:
        return None
    verdict = await vetted(view, SmallVerdict(answer=marked.answer, cites=[view.shown.index(marked.cite) + 1]), ask)
    return verdict if judge(verdict, view.question, view.sources, view.shown).answers else None


def _suits(view: VerifyView) -> bool:
    """The reader knows English prose, and marks one span of it."""
    is_simple = _ASKS_FOR_A_FACT.search(view.question) and not _NEEDS_MORE.search(view.question)
    if not is_simple or ASKS_FOR_ALL.search(view.question) or view.refused or view.user_instructions:
        return False
    evidence = " ".join(sentence_at(view.sources, cite).text for cite in view.shown)
    has_results = any(view.sources[locate(cite)[0]].is_tool_result for cite in view.shown)
    return language(view.question) == language(evidence) == "en" and not has_results
