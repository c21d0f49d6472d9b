"""Signs that words carry, and figures that cannot be rounded. The cases are model-labelled."""

import pytest

from research_agent.core.proposals import Verdict
from research_agent.core.sources import Claim, Sentence, Source
from research_agent.grounding.answers import by_rules


def passes(evidence, text, answer="So", question="What is known?"):
    sentence = Sentence(evidence) if isinstance(evidence, str) else evidence
    verdict = Verdict(claims=(Claim(text=text, cites=("1.1",)),), can_reply=True, answer=answer)
    return not by_rules(verdict, question, {1: Source(id=1, origin="", sentences=[sentence])}, ["1.1"]).answer_problem


def cell(column, text):
    return Sentence(f"{column}: {text}", kind="row", columns=(column,), cells=(text,))


@pytest.mark.parametrize(
    ("evidence", "true", "false"),
    [
        ("It reached −12 °C.", "The low was 12 °C below zero.", "The low was 12 °C."),
        ("It reached −12 °C.", "It dropped to minus 12 °C.", "It dropped to about 12 °C."),
        ("It reached −12 °C.", "The lowest was -12 °C.", "Snow fell all night at 12 °C."),
        ("It reached −12 °C.", "Es waren 12 °C unter null.", "Die tiefste Temperatur war 12 °C."),
        ("It changed by −12 °C.", "It fell by 12 °C.", "It fell below 12 °C."),
        ("The low was 12 °C.", "It was 12 °C.", "It was -12 °C."),
        (cell("Low (°C)", "−12"), "The low was -12 °C.", "The low was 12 °C."),
        ("Growth was -3%.", "It saw a 3% decline.", "Growth was weak, at 3%."),
        ("Growth was -3%.", "Sales were 3% lower.", "Costs fell and sales rose 3%."),
        ("Growth was -3%.", "Sales fell from a year earlier by 3%.", "Growth fell from 3%."),
        ("Growth was -3%.", "Sales fell at a rate of 3%.", "Prices fell, but growth was 3%."),
        ("Growth was -3%.", "Les ventes ont reculé de 3 %.", "La croissance des ventes était de 3 %."),
        ("Growth was -3%.", "销售额下降了3%。", "成本下降，销售额增长3%。"),
        ("Net: -$74.", "The loss attributable to owners was $74.", "After a loss, it made a profit of $74."),
        ("Net: -$74.", "The cash used for plant and equipment was $74.", "The small firm made $74."),
        ("It was ‑12 °C.", "It was -12 °C.", "It was 12 °C."),
        ("It was 12 °C below zero.", "It was −12 °C.", "It was 12 °C."),
        ("It was negative 12 °C.", "Minus 12 °C was read.", "It was 12 °C in the fall."),
        ("In 2021 −12 °C was read.", "It was ~−12 °C.", "It was 12 °C."),
        ("High and low: 5/−12 °C.", 'It read "-12 °C".', "It was 12 °C."),
        ("It is off by +/-3%.", "It is off by 3%.", "It is off by 4%."),
        ("気温はマイナス12度だった。", "気温は-12度だった。", "気温は12度だった。"),
        ("气温-12℃。", "气温零下12℃。", "气温12℃。"),
        ("Net: -US$74.", "The net loss rose to $74.", "After a loss, sales rose to $74."),
        ("Net: -¥74.", "The deficit amounted to ¥74.", "It came to ¥74."),
        ("Growth was -3%.", "There was a drop in gross profit of 3%.", "There was a drop in growth to 3%."),
        ("It lies at -28 m.", "It lies 28 m below sea level.", "Its lowest point is at 28 m."),
    ],
)
def test_a_sign_is_lost_unless_the_figures_own_words_carry_it(evidence, true, false):
    assert passes(evidence, true) and not passes(evidence, false)


@pytest.mark.parametrize(
    "question", ["What was the low?", "What did it fall to?", "How cold was it as snow fell here?"]
)
def test_a_question_about_a_level_carries_no_sign(question):
    assert passes("It was −12 °C.", "It was −12 °C.", "−12 °C", question)
    assert not passes("It was −12 °C.", "It was −12 °C.", "12 °C", question)


@pytest.mark.parametrize(
    ("evidence", "false"),
    [
        ("The treaty was signed in 1648.", "It was signed in about 1600."),
        ("The treaty dates from 1648.", "It dates from around 1650."),
        ("In 1648 rebels took it.", "They took it in about 1600."),
        ("The 1648 treaties ended it.", "The treaties date from about 1600."),
        ("It fell in 476.", "It fell in about 480."),
        ("It was built in 2560 BC.", "It was built around 2600 BC."),
        ("条约于1648年签订。", "条约约1600年签订。"),
        ("It opened on 19 March.", "It opened around 20 March."),
        ("It left at 19:48.", "It left at about 50."),
        ("Its postcode is 90210.", "Its postcode is about 90000."),
        ("They met in room 412.", "They met in a room near about 400."),
        ("It was a Boeing 747.", "It was about 750."),
        (cell("Founded", "1648"), "It was founded in about 1600."),
        (cell("order_id", "48712"), "It is about 49,000."),
    ],
)
def test_a_year_date_or_identifier_is_not_rounded(evidence, false):
    assert not passes(evidence, false)


@pytest.mark.parametrize(
    ("evidence", "true"),
    [
        ("It had 1648 soldiers.", "It had about 1600 troops."),
        ("It resulted in 1648 deaths.", "About 1600 people died."),
        ("It is 1648 m high.", "It is about 1600 m high."),
        ("The hall seats 1648.", "It seats about 1,600."),
        ("The total number was 48712.", "It was nearly 49,000."),
        ("该村有1648人。", "该村约1600人。"),
        (cell("Sales per year", "48712"), "About 49,000 sales."),
        (cell("Population", "1648"), "It is about 1600."),
    ],
)
def test_an_amount_that_looks_like_one_is_rounded(evidence, true):
    assert passes(evidence, true)


@pytest.mark.parametrize(
    ("evidence", "true", "false"),
    [
        (cell("Price", "1 200 kr"), "It costs 1,200 kroner.", "It costs $1,200."),
        (cell("Price (NOK)", "1200"), "It costs kr 1,200.", "It costs €1,200."),
        ("It costs 1200 zł.", "It costs 1,200 zloty.", "It costs £1,200."),
        ("It costs CAD 1200.", "It costs $1,200.", "It costs 1,200 kr."),
    ],
)
def test_one_currency_does_not_pass_for_another(evidence, true, false):
    assert passes(evidence, true) and not passes(evidence, false)
