"""The calculator, and what makes its result citable."""

from decimal import Decimal

import pytest
from conftest import reasons
from hypothesis import given
from hypothesis import strategies as st
from servers import FACT, calls, search, verdict

from research_agent.grounding.calculations import calculate


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("0.1 + 0.2", "0.3"),
        ("2^3^2", "512"),
        ("-2^2", "-4"),
        ("17% of 1,200", "204"),
        ("$1,234,567.5 × 2 =", "2469135"),
        ("1 / 3 * 3", "1"),
        ("2 / 3", "0.666666666666667"),
        ("2^100", "1267650600228229401496703205376"),
        ("sqrt(2.25) + 8^(1/3)", "3.5"),
        ("round(2.665, 2)", "2.67"),
        ("1000 * (1 + 5%)^2", "1102.5"),
        ("1.5e3 - 007", "1493"),
    ],
)
def test_arithmetic_is_exact(expression, result):
    assert calculate(expression).result == Decimal(result)


@pytest.mark.parametrize(
    "expression",
    ["9^9^9", "99999^300000", "1/0", "0^-1", "(-8)^0.5", "__import__('os')", "a.b", "", "1,23", "10 % 3", "True",
     "(" * 299, "1+" * 200 + "1", "round(1, 99999999)", "1e999^999"],
)  # fmt: skip
def test_anything_else_is_refused(expression):
    with pytest.raises(ValueError, match=r"\w"):
        calculate(expression)


@given(st.lists(st.sampled_from([*"0129+-*/^%().,e ", "sqrt(", "round(", "999"]), max_size=14).map("".join))
def test_any_text_gives_a_number_or_a_reason(expression):
    try:
        assert calculate(expression).result.is_finite()
    except ValueError as error:
        assert type(error) is ValueError


def computing(expression, claim):
    def script(asked):
        if asked.role == "decide":
            return calls(("calculate", {"expression": expression}) if asked.turn else search())
        if ids := asked.ids(" = "):
            return verdict(claim, (claim, ids + asked.ids(FACT)))
        return verdict("", (FACT, asked.ids(FACT)), missing=["the length in feet"])

    return script


def test_a_computed_figure_cites_its_calculation_and_shows_what_was_assumed(ask, model):
    model.script = computing("640 * 3.281", "The Ostrel bridge is about 2,100 feet long.")
    result = ask()
    citation = result.claims[0].citations[0]
    assert (citation.url, citation.quote, citation.assumed) == ("tool:calculate", "640 * 3.281 = 2099.84", ("3.281",))
    assert "assumed, not from a source: 3.281" in result.reply


@pytest.mark.parametrize("expression", ["900 + 30", "930", "930 * 1", "640 * 0 + 900 + 30", "930 + 930 - 930"])
@pytest.mark.parametrize("question", ["How long is the Ostrel bridge?", "Is the Ostrel bridge 930 metres long?"])
def test_a_made_up_number_does_not_become_evidence(ask, model, question, expression):
    model.script = computing(expression, "The Ostrel bridge is 930 metres long.")
    result = ask(question)
    assert (result.status, reasons(result)) == ("degraded", ["invalid_args"])


@pytest.mark.parametrize(
    ("expression", "claim", "status"),
    [
        ("640 + 930", "The Ostrel bridge is 930 metres long.", "degraded"),
        ("640 + 930", "930 metres and 640 make 1,570.", "degraded"),
        ("93 + 0.1", "The Ostrel bridge is 93 metres long.", "degraded"),
        ("640 - 93", "Solberg built 547 metres.", "degraded"),
        ("93 / 640", "That is 14.5% of the Ostrel bridge.", "answered"),
    ],
)
def test_only_the_result_is_a_fact(ask, model, expression, claim, status):
    model.script = computing(expression, claim)
    assert ask("Did Solberg build 93 metres of the Ostrel bridge?").status == status
