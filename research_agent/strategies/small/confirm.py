"""Asks a small local model whether the cited sentences alone prove its answer."""

from collections.abc import Sequence
from typing import Literal

from research_agent.core.sources import locate
from research_agent.evidence.excerpt import defuse
from research_agent.models.model import Request
from research_agent.strategies.replies import Shape, object_schema, parse
from research_agent.strategies.small.examples import earlier_lines, place, taught
from research_agent.strategies.stage import Ask
from research_agent.strategies.views import VerifyView

MAX_REPLY_TOKENS = 40


def _prompt(quotes: str, question: str, answer: str) -> str:
    return f"{quotes}\nQuestion: {question}\nAnswer: {answer}\nProved?"


_EXAMPLES = [
    ("Orla Dam: It was designed by Edith Marr.", "Who designed the Orla Dam?", "Edith Marr", "yes"),
    (
        "Anna Reyl: The painter Anna Reyl was born in Ghent.",
        "In which city was the director of Night Ferry born?",
        "Ghent",
        "no",
    ),
    (
        "Harbour Lights: Its guests include Jo Penn and Sam Oduya.",
        "Which singer from Leeds is a guest on Harbour Lights?",
        "Jo Penn",
        "no",
    ),
    (
        "Kinloch: Work on the canal stopped in 1840, when the money ran out.",
        "Why was the canal not finished?",
        "lack of money",
        "yes",
    ),
    (
        "Varn: In 2001 Varn had 4,200 inhabitants.",
        "What is the population of the town where Ida Holm grew up?",
        "4,200",
        "no",
    ),
    ("Lumo: Lumo saves a backup every hour.", "Does Lumo back up once a day?", "No, every hour", "yes"),
    ("Lumo: Run lumo prune, then lumo wipe to delete files.", "Does lumo prune delete files?", "Yes", "no"),
    ("Varn: The harbour was built by Dutch traders.", "瓦恩的港口是谁修建的？", "荷兰商人", "yes"),
    ("Brisa: In May Brisa released a picking arm.", "What progress has Brisa made?", "A new picking arm", "yes"),
]
INSTRUCTIONS = taught(
    'You check an answer against quotes. Say "yes" only if the quotes alone prove that it answers the whole question: '
    "every person, place, date and description in the question must be matched by the quotes. "
    'Say "no" if the quotes are about something else, or if a link is not stated.',
    *((_prompt(quotes, question, answer), {"proved": proved}) for quotes, question, answer, proved in _EXAMPLES),
)
SCHEMA = object_schema(proved={"enum": ["yes", "no"]})


class Confirmation(Shape):
    proved: Literal["yes", "no"]


async def confirm(view: VerifyView, cites: Sequence[str], answer: str, ask: Ask) -> bool:
    quotes = []
    for id_, index in map(locate, cites):
        source = view.sources[id_]
        sentence = source.sentences[index]
        # What a command does is often said after it.
        after = source.sentences[index + 1 :][: sentence.kind == "code" and source.cite(index + 1) in view.shown]
        text = " ".join(part.text for part in (sentence, *after))
        quotes.append(f"{place(view.sources, source.cite(index))}: {text}")
    request = Request(
        INSTRUCTIONS,
        defuse(_prompt("\n".join([*quotes, *earlier_lines(view)]), view.question, answer)),
        SCHEMA,
        MAX_REPLY_TOKENS,
        verdict_words=("yes",),
    )
    return (await ask(request, lambda reply: parse(Confirmation, reply))).proved == "yes"
