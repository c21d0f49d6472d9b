"""The entailment request for a small local model: one claim at a time, taught by example."""

from collections.abc import Mapping, Sequence
from typing import Literal

from research_agent.core.sources import Claim, Source
from research_agent.evidence.excerpt import defuse
from research_agent.grounding.quotes import quotes_of
from research_agent.models.model import Request
from research_agent.strategies.replies import Shape, object_schema, parse
from research_agent.strategies.small.examples import taught
from research_agent.strategies.stage import Ask
from research_agent.strategies.standard.entail import UNSUPPORTED

MAX_REPLY_TOKENS = 40
_EXAMPLES = [
    (
        "Orla Dam",
        "It was designed by Edith Marr and finished in 1931.",
        "Edith Marr was the Orla Dam's designer.",
        True,
    ),
    ("Kinloch", "Varn beat Kinloch 3-1 in the 1988 final.", "Kinloch won the 1988 final against Varn.", False),
    ("Night Ferry", "The film was nominated for two Lark Awards.", "Night Ferry received two Lark Awards.", False),
    ("Canal", "Work stopped in 1840, when the money ran out.", "A lack of funds halted the canal in 1840.", True),
    ("Ida Holm", "Her brother Jon founded a school in Ghent.", "Ida Holm set up a school in Ghent.", False),
    ("Lumo", "Lumo, made by Brisa, keeps old backups for a week.", "Brisa makes Lumo.", True),
    (
        "Tomas Reyl",
        "He declined an offer to lead the Ghent opera.",
        "Tomas Reyl agreed to lead the Ghent opera.",
        False,
    ),
    ("Varn", "Varn is one of the oldest ports on the coast.", "Varn is the coast's oldest port.", False),
    ("Brisa", "Some of its robots were later sold to Orla Ltd.", "Orla Ltd bought some of Brisa's robots.", True),
    ("Ida Holm", "She was a niece of the painter Anna Reyl.", "Anna Reyl was an aunt of Ida Holm.", True),
    ("Orla FC", "While Orla folded in 1921, Tay United still plays.", "Tay United folded in 1921.", False),
    ("Varn", "However, most goods still arrive by sea.", "The majority of Varn's goods come in by ship.", True),
]


def _case(quotes: Sequence[tuple[str, str]], claim: str) -> str:
    texts = "\n".join(f'Text from the article "{page}": {quote}' for page, quote in quotes)
    return f"{texts}\nStatement: {claim}\nAccording to the text, is the statement true or false?"


INSTRUCTIONS = taught(
    "Read the text, then say whether the statement is true or false according to it. The statement may use other "
    "words, and may leave things out. Check who did what, and words such as not, some, all and first.",
    *(
        (_case([(page, quote)], claim), {"statement": str(is_true).lower()})
        for page, quote, claim, is_true in _EXAMPLES
    ),
)
SCHEMA = object_schema(statement={"enum": ["true", "false"]})


class SmallCheck(Shape):
    statement: Literal["true", "false"]


async def entail(claims: Sequence[Claim], sources: Mapping[int, Source], ask: Ask) -> dict[Claim, str]:
    failed = {}
    for claim in claims:
        prompt = defuse(_case(quotes_of(claim, sources), claim.text))
        request = Request(INSTRUCTIONS, prompt, SCHEMA, MAX_REPLY_TOKENS, verdict_words=("true",))
        if (await ask(request, lambda reply: parse(SmallCheck, reply))).statement == "false":
            failed[claim] = UNSUPPORTED
    return failed
