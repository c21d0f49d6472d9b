"""The one reader of a cell's number."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from research_agent.core.text.amounts import decimal_mark_of, read_amount


@pytest.mark.parametrize(
    ("cell", "value", "around"),
    [
        ("1,200 €", "1200", {"currency": "€"}),
        ("1\u202f200\xa0kr", "1200", {"currency": "kr"}),
        ("kr. 1 200,-", "1200", {"currency": "kr."}),
        ("CHF 1'200.50", "1200.50", {"currency": "CHF"}),
        ("R$ 1.200,50", "1200.50", {"currency": "R$"}),
        ("₹12,34,567", "1234567", {"currency": "₹"}),
        ("－1,200百万円", "-1.2e9", {"currency": "円", "scale": "百万"}),
        ("0,125", "0.125", {}),
        ("$(74)", "-74", {"currency": "$"}),
        ("(3.5)%", "-3.5", {"unit": "%"}),
        ("1200-", "-1200", {}),
        ("1.5E+03", "1500", {}),
        ("€47m", "47e6", {"currency": "€", "scale": "m"}),
        ("47m", "47", {"unit": "m"}),
        ("47 m/s", "47", {"unit": "m/s"}),
        ("300 K", "300", {"unit": "K"}),
        ("47k", "47000", {"scale": "k"}),
        ("1,2 Mio. €", "1.2e6", {"currency": "€", "scale": "Mio"}),
        ("5 MSEK", "5e6", {"currency": "SEK", "scale": "M"}),
        ("5 MXN", "5", {"currency": "MXN"}),
        ("2 million people", "2e6", {"scale": "million", "unit": "people"}),
        ("$5 per month", "5", {"currency": "$", "unit": "per month"}),
        ("<.5 kg* [note 3]", "0.5", {"bound": "<", "unit": "kg", "notes": "* [note 3]"}),
    ],
)
def test_a_cell_gives_its_value_and_what_stands_around_it(cell, value, around):
    amount = read_amount(cell)
    found = {name: text for name in ("currency", "scale", "unit", "bound", "notes") if (text := getattr(amount, name))}
    assert (amount.value(), found) == (Decimal(value), around)


@pytest.mark.parametrize(
    "cell",
    [
        "",
        "—",
        "2024-03-05",
        "5.3.2024",
        "14:05",
        "1.2.3",
        "3-5",
        "Q1",
        "1200, 300",
        "12 Main Street",
        "2023 €m",
        "2019-",
    ],
)
def test_other_cells_are_no_number(cell):
    assert read_amount(cell) is None


def test_a_column_shows_its_decimal_mark():
    columns = ["1.200", "3,5"], ["1.200", "1,200.5"], ["1.200", "35"]
    assert [decimal_mark_of(map(read_amount, column)) for column in columns] == [",", ".", None]


@given(
    st.integers(-(10**12), 10**12),
    st.integers(0, 4),
    st.sampled_from([",.", ".,", " ,", "\xa0,", "'.", "’."]),
    st.sampled_from(["{}", "${}", "{} €", "{} kr", "CHF {}", "R$ {}", "{} zł", "₹{}", "{}円", "{} %", "{} kg", "{}*"]),
    st.sampled_from(["-{}", "−{}", "– {}", "({})"]),
)
@settings(derandomize=True, max_examples=400)
def test_a_number_comes_back_however_it_is_written(whole, places, marks, form, minus):
    number = Decimal(whole).scaleb(-places)
    cell = form.format(f"{abs(number):,f}".translate(str.maketrans(",.", marks)))
    assert read_amount(minus.format(cell) if number < 0 else cell).value(marks[1]) == number


@given(st.text("0129٣.,' -−()%€$eEkKmM万*/ſ", max_size=12))
@settings(derandomize=True, max_examples=500)
def test_whatever_is_read_has_a_value(cell):
    amount = read_amount(cell)
    assert amount is None or all(amount.value(mark).is_finite() for mark in ".,")
