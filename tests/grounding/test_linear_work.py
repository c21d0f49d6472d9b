"""The rules' work grows with the length of a claim and its quotes, and not with their product."""

import cProfile
import pstats
import random
import string

import pytest

from research_agent.core.proposals import Verdict
from research_agent.core.sources import Claim, Sentence, Source
from research_agent.grounding.agreement import with_disputes
from research_agent.grounding.answers import by_rules
from research_agent.grounding.figures import _figures


def name(rng):
    return "".join(rng.choices(string.ascii_lowercase, k=7)).title()


PIECES = {
    "numbers": lambda rng: str(rng.randrange(3000, 9999)),
    "one number": lambda rng: "7",
    "rates": lambda rng: rng.choice(["over 1000 kg a day", f"{rng.randrange(1000, 1999)} kg a month"]),
    "dates": lambda rng: f"{rng.randrange(1, 28)} May {rng.randrange(1900, 2020)}",
    "counts": lambda rng: f"{rng.choice(['six', 'two', '3'])} {name(rng).lower()}",
    "names": lambda rng: f"Anna {name(rng)} and {name(rng)}",
}


def row(cells, rng):
    columns = tuple(f"{name(rng).lower()} {1945 + at % 10}" for at in range(len(cells)))
    return Sentence("; ".join(cells), kind="row", columns=columns, cells=tuple(cells))


SHAPES = {
    "a sentence": lambda pieces, rng: [Sentence(", ".join(pieces))],
    "a row": lambda pieces, rng: [row(pieces, rng)],
    "rows": lambda pieces, rng: [row([each], rng) for each in pieces],
}


def calls(piece, shape, count):
    """Of functions, in judging a claim of which the quotes give half."""
    rng = random.Random(1)
    pieces = [PIECES[piece](rng) for _ in range(count * 3 // 2)]
    source = Source(id=1, origin="", title="1950", sentences=SHAPES[shape](pieces[:count], rng))
    cites = tuple(map(source.cite, range(len(source.sentences))))
    claims = tuple(Claim(text=f"In 1950, {', '.join(pieces[at:][:count])}", cites=cites) for at in (0, count // 2))
    verdict = Verdict(claims=claims, can_reply=True, answer=claims[0].text)
    return calls_in(by_rules, verdict, "What is known?", {1: source}, cites)


def calls_in(rule, *args):
    _figures.cache_clear()
    with cProfile.Profile() as profile:
        rule(*args)
    return sum(stats[1] for (path, *_), stats in pstats.Stats(profile).stats.items() if "grounding" in path)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("piece", PIECES)
def test_four_times_the_text_is_about_four_times_the_work(piece, shape):
    assert calls(piece, shape, 80) < 5.5 * calls(piece, shape, 20)


def test_so_it_is_with_a_calculation_or_a_dispute():
    def work(count):
        texts = [f"Oslo has counts of {', '.join(map(str, range(at, at + count)))}." for at in (3000, 5000)]
        sources = {id_: Source(id=id_, origin="", sentences=[Sentence(text)]) for id_, text in enumerate(texts, 1)}
        claims, shown = (
            (Claim(text=f"{texts[0]} Two make 6001.", cites=("1.1",), calculation="3000 + 3001"),),
            ["1.1", "2.1"],
        )
        return (
            calls_in(by_rules, Verdict(claims=claims, can_reply=True, answer="6001"), "What has Oslo?", sources, shown),
            calls_in(with_disputes, claims, "What has Oslo?", "3000", sources, shown),
        )

    assert all(long < 5.5 * short for long, short in zip(work(200), work(50), strict=True))
