"""What the prompts for a small local model share."""

import json
import re
from collections.abc import Mapping
from typing import Any

from research_agent.core.sources import Source, heading_above, locate, sentence_at
from research_agent.core.text.questions import BASIS
from research_agent.core.text.words import one_line, shorten
from research_agent.researching.strategies.views import View

_RELATIVE_TIME = re.compile(
    r"\b(?:this|last|next) (?:year|month|week)|\b(?:today|yesterday|now|current|latest|recent|ago\b|how old)"
    r"|今年|去年|今天|现在|目前|最近|最新",
    re.IGNORECASE,
)


def taught(system: str, *examples: tuple[str, Any]) -> tuple[dict[str, str], ...]:
    """A system message, then each example as a question and its answer."""
    messages = [{"role": "system", "content": system}]
    for prompt, reply in examples:
        compact = reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False, separators=(",", ":"))
        messages += [{"role": "user", "content": prompt}, {"role": "assistant", "content": compact}]
    return tuple(messages)


def place(sources: Mapping[int, Source], cite: str) -> str:
    """A sentence's file, title and headings, with nothing said twice: each ten words take a CPU half a second."""
    source = sources[locate(cite)[0]]
    title = re.sub(r" [-–—|] [^-–—|]*(?i:documentation|manual|version)[^-–—|]*$", "", source.title)
    headings = [name for name in heading_above(sentence_at(sources, cite)).split(" › ") if name != title]
    return " > ".join(dict.fromkeys(filter(None, (source.path, f"{title} {source.args}".strip(), *headings))))


def opening_lines(view: View, *before_the_question: str) -> list[str]:
    """The date only when the question needs it: a small model works any date that it sees into its replies."""
    lines = [f"Today: {view.today}"] if _RELATIVE_TIME.search(view.question) else []
    lines += [f"The user wishes: {one_line(view.user_instructions)}"] if view.user_instructions else []
    # With only the short answers, since the model gives its own answer the shape of theirs.
    lines += [f"Earlier: {shorten(turn.partition(BASIS)[0], 300)}" for turn in view.context[-2:]]
    return [*lines, *before_the_question, f"Question: {view.question}"]
