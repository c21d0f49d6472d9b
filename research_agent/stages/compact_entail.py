"""The entailment request for a small local model: one claim at a time, taught by example."""

from collections.abc import Mapping, Sequence
from typing import Literal

from research_agent.core.sources import Claim, Source
from research_agent.evidence.excerpt import defuse
from research_agent.models.model import Request
from research_agent.stages.entail import UNSUPPORTED, quotes_of
from research_agent.stages.examples import taught
from research_agent.stages.replies import Shape, object_schema, parse
from research_agent.stages.stage import Ask

_EXAMPLES = [
    (
        "Orla Dam",
        "It was designed by Edith Marr and finished in 1931.",
        "Edith Marr was the Orla Dam's designer.",
        "yes",
    ),
    ("Kinloch", "Varn beat Kinloch 3-1 in the 1988 final.", "Kinloch won the 1988 final against Varn.", "no"),
    ("Night Ferry", "The film was nominated for two Lark Awards.", "Night Ferry received two Lark Awards.", "no"),
    ("Canal", "Work stopped in 1840, when the money ran out.", "A lack of funds halted the canal in 1840.", "yes"),
    ("Ida Holm", "Her brother Jon founded a school in Ghent.", "Ida Holm set up a school in Ghent.", "no"),
    ("Lumo", "Lumo, made by Brisa, keeps old backups for a week.", "Brisa makes Lumo.", "yes"),
    ("Tomas Reyl", "He declined an offer to lead the Ghent opera.", "Tomas Reyl agreed to lead the Ghent opera.", "no"),
    ("Varn", "Varn is one of the oldest ports on the coast.", "Varn is the coast's oldest port.", "no"),
    ("Brisa", "Some of its robots were later sold to Orla Ltd.", "Orla Ltd bought some of Brisa's robots.", "yes"),
]


def _case(quotes: str, claim: str) -> str:
    return f"{quotes}\nClaim: {claim}"


INSTRUCTIONS = taught(
    'You check a claim against a quote. Say "yes" if the quote states it, in any words. Say "no" if the claim '
    "reverses the quote, swaps who did what, is about someone or something else, or says more than the quote.",
    *((_case(f"Quote ({page}): {quote}", claim), {"supported": word}) for page, quote, claim, word in _EXAMPLES),
)
SCHEMA = object_schema(supported={"enum": ["yes", "no"]})
MAX_REPLY_TOKENS = 40


class CompactCheck(Shape):
    supported: Literal["yes", "no"]


async def entail(claims: Sequence[Claim], sources: Mapping[int, Source], ask: Ask) -> dict[Claim, str]:
    failed = {}
    for claim in claims:
        prompt = defuse(_case(quotes_of(claim, sources), claim.text))
        request = Request(INSTRUCTIONS, prompt, SCHEMA, MAX_REPLY_TOKENS)
        if (await ask(request, lambda reply: parse(CompactCheck, reply))).supported == "no":
            failed[claim] = UNSUPPORTED
    return failed
