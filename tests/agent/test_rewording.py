"""Recheck gives a quote's own new wording, and never another row."""

import json
import random

import pytest
from conftest import cli
from servers import answering, search

from research_agent.agent.review.recheck import new_wording
from research_agent.core.result import Citation
from research_agent.core.sources import Sentence, Source

WOODS, THINGS = "Oak,Ash,Red pine,Old dark elm,Teak".split(","), "chair,table,bed,book shelf".split(",")
ITEMS = [(wood, thing) for wood in WOODS for thing in THINGS]
PATTERNS = [
    ("row", "Product: {wood} {thing}; Price: {price}; Unit: each"),
    ("row", "Wood: {wood}; Kind: {thing}; Price: {price}"),
    ("row", "No: {place}; Product: {wood} {thing}; Price: {price}"),
    ("row", "Code: SKU-{code}; Price: {price}"),
    ("row", "{wood} {thing} | {price} | in stock"),
    ("item", "{wood} {thing}: sold for {price} euros a piece"),
    ("text", "Product {code} costs {price} euros."),
    ("text", "The price of the {wood} {thing} is {price} euros in every shop."),
]


@pytest.mark.parametrize(("kind", "pattern"), PATTERNS)
@pytest.mark.parametrize("is_partial", [False, True])
def test_a_row_is_known_by_its_key(kind, pattern, is_partial):
    def page(prices):
        return [
            Sentence(
                pattern.format(wood=ITEMS[at][0], thing=ITEMS[at][1], code=at + 100, place=place, price=price),
                kind=kind,
            )
            for place, (at, price) in enumerate(prices.items(), 1)
        ]

    for seed in range(20):
        dice = random.Random(seed)
        prices = {at: dice.randint(30, 36) for at in range(len(ITEMS))}
        old = page(prices)
        kept = [old[seed]] if is_partial else old
        stored = [Source(origin="u", sentences=tuple(kept), left_out=len(old) - len(kept))]
        cited = Citation(url="u", title="", quote=old[seed].quote)
        prices = {at: price + dice.randint(0, 1) for at, price in prices.items()} | {seed: 99}
        assert new_wording(cited, page(prices), stored) == page(prices)[seed].quote
        del prices[seed]
        assert new_wording(cited, page(prices), stored) is None


@pytest.mark.parametrize(
    ("now", "is_its_own"),
    [("The bridge is 655 metres long.", True), ("The tunnel is 200 metres long.", False)],
)
def test_a_lone_sentence_may_have_stood_in_the_part_that_was_not_kept(now, is_its_own):
    stored = [Source(origin="u", sentences=(Sentence(quote := "The bridge is 640 metres long."),), left_out=9)]
    assert new_wording(Citation(url="u", title="", quote=quote), [Sentence(now)], stored) == (
        now if is_its_own else None
    )


def test_a_row_that_is_deleted_from_a_long_csv_is_no_longer_in_the_source(ask, model, home):
    rows = {n: f"Widget {n},{n % 90}.50\n" for n in range(1000, 4000)}

    def write():
        (home / "prices.csv").write_text("product,price\n" + "".join(rows.values()))

    def recheck():
        write()
        return json.loads(cli("runs", "recheck", "last", "--json", "--docs=prices.csv").stdout)["quotes"][0]

    write()
    model.script = answering([search("Widget 2500")], fact="Widget 2500")
    assert ask("What does Widget 2500 cost?", docs="prices.csv", search=()).citations
    rows[2500] = "Widget 2500,99.00\n"
    assert "Widget 2500" in recheck()["nearest"]
    del rows[2500]
    assert recheck().items() >= {"nearest": None, "detail": "it is no longer in the source"}.items()


@pytest.mark.parametrize("lead", ["Price: 1{}", "Date: 2024-03-0{}", "Id: 100{}"])
def test_a_row_that_takes_over_a_deleted_rows_price_date_or_number_is_another(lead):
    def page(woods, count=5):
        return [
            Sentence(f"{lead.format(at)}; Wood: {wood}; Left: {count}", kind="row") for at, wood in enumerate(woods, 1)
        ]

    old = page(WOODS)
    cited, stored = Citation.model_construct(quote=old[1].quote, heading=""), [Source(origin="u", sentences=tuple(old))]
    assert new_wording(cited, page([WOODS[0], *WOODS[2:]]), stored) is None
    assert new_wording(cited, page(WOODS, 7), stored) == page(WOODS, 7)[1].quote
