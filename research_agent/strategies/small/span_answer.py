"""The quick way to a verdict: a reader marks the answer in a sentence, and the embedded model only confirms it."""

import re

from research_agent.core.language import language
from research_agent.core.proposals import Verdict
from research_agent.core.sources import locate, sentence_at
from research_agent.core.text import estimate_tokens
from research_agent.grounding.claims import judge
from research_agent.run.skimming import Skimmer
from research_agent.strategies.small.verify import SmallVerdict, vetted
from research_agent.strategies.stage import Ask
from research_agent.strategies.views import VerifyView

MIN_MARGIN, READER_TOKENS = 3.0, 400
_ASKS_FOR_A_FACT = re.compile(r"\b(?:what|who|whom|whose|which|when|where|how (?:many|much|long|old|far|tall))\b", re.I)
_NEEDS_MORE = re.compile(r"\b(?:or|both|differ\w*|compare\w*|versus|vs)\b", re.I)


async def verify(view: VerifyView, ask: Ask, skimmer: Skimmer) -> Verdict | None:
    """None if it finds no answer that holds."""
    texts = [sentence_at(view.sources, cite).text for cite in view.shown]
    fits = sum(map(estimate_tokens, texts)) <= READER_TOKENS
    span = await skimmer.read(view.question, texts) if fits and _suits(view) else None
    if not span or span.margin < MIN_MARGIN:
        return None
    verdict = await vetted(view, SmallVerdict(answer=span.answer, cites=[span.passage + 1]), ask)
    return verdict if judge(verdict, view.question, view.sources, view.shown).answers else None


def _suits(view: VerifyView) -> bool:
    """The reader knows English prose, and marks one span of it."""
    is_simple = _ASKS_FOR_A_FACT.search(view.question) and not _NEEDS_MORE.search(view.question)
    if not is_simple or view.refused or view.user_instructions or view.context or view.min_sources > 1:
        return False
    evidence = " ".join(sentence_at(view.sources, cite).text for cite in view.shown)
    has_results = any(view.sources[locate(cite)[0]].is_tool_result for cite in view.shown)
    has_lists = any(sentence_at(view.sources, cite).kind == "item" for cite in view.shown)
    return language(view.question) == language(evidence) == "en" and not has_results and not has_lists
