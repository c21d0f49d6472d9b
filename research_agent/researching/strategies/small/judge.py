"""The judge's request for a small local model: one statement at a time, taught by example."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Literal

from research_agent.core.proposals import Judgement, Statement
from research_agent.core.sources import Source, locate, sentence_at
from research_agent.core.text.language import language
from research_agent.core.text.questions import BASIS
from research_agent.core.text.words import one_line, shorten, stems
from research_agent.models.model import Request
from research_agent.researching.strategies.replies import Shape, object_schema
from research_agent.researching.strategies.small.examples import place, taught
from research_agent.researching.strategies.small.tables import needs_no_judge
from research_agent.researching.strategies.views import Ask
from research_agent.retrieval.excerpt import defuse

MAX_REPLY_TOKENS = 40
MAX_LACKING = 0.25  # of a question's words, in quotes that are near to it
_CLAIMS = [
    ("Orla Dam", "It was designed by Edith Marr and built in 1931.", "Edith Marr was the Orla Dam's designer.", True),
    ("Kinloch", "Varn beat Kinloch 3-1 in the 1988 final.", "Kinloch won the 1988 final against Varn.", False),
    ("Night Ferry", "The film was nominated for two Lark Awards.", "Night Ferry received two Lark Awards.", False),
    ("Canal", "Work stopped in 1840, when the money ran out.", "A lack of funds halted the canal in 1840.", True),
    ("Ida Holm", "Her brother Jon founded a school in Ghent.", "Ida Holm set up a school in Ghent.", False),
    ("Lumo", "Lumo, made by Brisa, keeps old backups for a week.", "Brisa makes Lumo.", True),
    ("Tomas Reyl", "He declined an offer to lead the opera.", "Tomas Reyl agreed to lead the opera.", False),
    ("Varn", "Varn is one of the oldest ports on the coast.", "Varn is the coast's oldest port.", False),
    ("Brisa", "Some of its robots were later sold to Orla Ltd.", "Orla Ltd bought some of Brisa's robots.", True),
    ("Jo Penn", "Penn joined Varn FC in 2004.", "Jo Penn joined Varn FC in 2004 and became its captain.", False),
    ("Ida Holm", "She was a niece of the painter Anna Reyl.", "Anna Reyl was an aunt of Ida Holm.", True),
    ("Orla FC", "While Orla folded in 1921, Tay United still plays.", "Tay United folded in 1921.", False),
    ("Varn", "However, most goods still arrive by sea.", "The majority of Varn's goods come in by ship.", True),
]  # fmt: skip
_ANSWERS = [
    ("Orla Dam", "It was designed by Edith Marr.", "Who designed the Orla Dam?", "Edith Marr", True),
    ("Anna Reyl", "The painter was born in Ghent.", "Where was the director of Night Ferry born?", "Ghent", False),
    ("Harbour Lights", "Its guests include Jo Penn.", "Which Leeds singer is on Harbour Lights?", "Jo Penn", False),
    ("Kinloch", "Work on the canal stopped when the money ran out.", "Why is it unfinished?", "lack of money", True),
    ("Varn", "In 2001 Varn had 4,200 inhabitants.", "How many live in Ida Holm's home town?", "4,200", False),
    ("Lumo", "Lumo saves a backup every hour.", "Does Lumo back up once a day?", "No, every hour", True),
    ("Lumo", "Run lumo prune, then lumo wipe to delete files.", "Does lumo prune delete files?", "Yes", False),
    ("Varn", "The harbour was built by Dutch traders.", "瓦恩的港口是谁修建的？", "荷兰商人", True),
    ("Calculation", "850 * 12% = 102", "What is 12% of 850?", "102", True),
    ("Brisa", "In May Brisa released a picking arm.", "What progress has Brisa made?", "A new picking arm", True),
]  # fmt: skip
_EARLIER = [f"Q: How long is the Orla Dam? A: 310 m{BASIS}The Orla Dam is 310 m long."]
_FOLLOW_UPS = [
    ("Kinloch Dam", "The dam is 42 m high.", "And the Kinloch Dam?", "42 m", False),
    ("Kinloch Dam", "The dam is 95 m long.", "And the Kinloch Dam?", "95 m", True),
]


def _case(quotes: Sequence[tuple[str, str]], text: str, question: str = "", context: Sequence[str] = ()) -> str:
    texts = "".join(f'Text from "{page}": {quote}\n' for page, quote in quotes)
    if question:
        earlier = "".join(f"Earlier: {shorten(turn, 300)}\n" for turn in context[-2:])
        return f"{earlier}{texts}Question: {question}\nAnswer: {text}\nDoes the text prove this answer, yes or no?"
    return f"{texts}Statement: {text}\nAccording to the text, is the statement true or false?"


INSTRUCTIONS = taught(
    "Read the text, then say whether it bears out a statement, or an answer to a question. Other words are fine, and "
    "so is leaving things out. Check who did what, and words such as not, some, all and first. Every person, place, "
    "date and description in the statement or the question must be matched by the text.",
    *((_case([(page, quote)], claim), {"verdict": str(holds).lower()}) for page, quote, claim, holds in _CLAIMS),
    *(
        (_case([(page, quote)], answer, question, context), {"verdict": "yes" if holds else "no"})
        for context, cases in ((_EARLIER, _FOLLOW_UPS), ((), _ANSWERS))
        for page, quote, question, answer, holds in cases
    ),
)


class SmallJudgement(Shape):
    verdict: Literal["true", "false", "yes", "no"]


async def judge(
    statements: Sequence[Statement], sources: Mapping[int, Source], context: Sequence[str], ask: Ask
) -> list[Judgement]:
    """It cannot tell a contradiction from a silence, nor say which sentence decides."""
    return [
        Judgement("supported", each.cites) if await _holds(each, sources, context, ask) else Judgement("not_stated")
        for each in statements
    ]


async def _holds(statement: Statement, sources: Mapping[int, Source], context: Sequence[str], ask: Ask) -> bool:
    if needs_no_judge(statement, sources):
        return True
    words, quotes = ("yes", "no") if statement.question else ("true", "false"), _quotes(statement, sources)
    prompt = defuse(_case(quotes, one_line(statement.text), one_line(statement.question), context))
    schema = object_schema(verdict={"enum": list(words)})
    biased = words if _must_be_sure(statement, quotes, sources) else words[:1]
    request = Request(INSTRUCTIONS, prompt, schema, MAX_REPLY_TOKENS, verdict_words=biased)
    return (await ask(request, SmallJudgement.parse)).verdict in ("true", "yes")


def _must_be_sure(statement: Statement, quotes: Sequence[tuple[str, str]], sources: Mapping[int, Source]) -> bool:
    """Quotes that lack the question's words may say it in others, or be about a neighbour, or give only a first step.

    The judge says "yes" to all three, but less firmly to the last two, so "no" then gets its bias as well.
    """
    has_a_result = any(sources[locate(cite)[0]].is_tool_result for cite in statement.cites)
    if has_a_result or language(statement.question) != "en":
        return False
    asked = stems(statement.question)
    return len(asked - stems(" ".join(itertools.chain(*quotes)))) > max(1, MAX_LACKING * len(asked))


def _quotes(statement: Statement, sources: Mapping[int, Source]) -> list[tuple[str, str]]:
    together = itertools.groupby(statement.cites, lambda cite: place(sources, cite))
    quotes = [(page, " ".join(sentence_at(sources, cite).quote for cite in cites)) for page, cites in together]
    cited = dict.fromkeys(locate(cite)[0] for cite in statement.cites)
    quotes += [("The query that gave it", query.sql) for id_ in cited if (query := sources[id_].query)]
    return [(page, one_line(text)) for page, text in (*quotes, *(("Calculation", c) for c in statement.calculations))]
