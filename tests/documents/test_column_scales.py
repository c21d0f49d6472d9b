"""A scale under one column is that column's, unless the columns are alike."""

import pytest
from files import quotes
from pdfs import BOLD, Sheet


@pytest.mark.parametrize(
    ("names", "row"),
    [
        (("Staff", "Revenue"), "Oslo; Staff: 120; Revenue (USD millions): 45"),
        (("Staff 2023", "Revenue 2023"), "Oslo; Staff 2023: 120; Revenue 2023 (USD millions): 45"),
        (("Staff", "Revenue", "Sites"), "Oslo; Staff: 120; Revenue (USD millions): 45; Sites: 7"),
        (("2022", "2023"), "(USD millions) — Oslo; 2022: 120; 2023: 45"),
        (("Sales Q1", "Sales Q2"), "(USD millions) — Oslo; Sales Q1: 120; Sales Q2: 45"),
    ],
)
def test_a_scale_under_one_column_of_a_pdf(names, row):
    sheet = Sheet()
    sheet.row(100, "", *names, font=BOLD)
    sheet.row(112, "", "", "(USD millions)")
    for at, label in enumerate(("Oslo", "Bergen", "Bodø")):
        sheet.row(128 + 14 * at, label, *("120", "45", "7")[: len(names)])
    assert row in [each.quote for each in sheet.read()]


def test_a_scale_in_the_middle_of_many_columns_is_for_all():
    sheet, places = Sheet(), (220, 300, 380, 460, 540)
    sheet.row(100, "", "Total", "Soon", "Later", "Last", "Never", places=places, font=BOLD)
    sheet.put(365, 112, "(in thousands)", align=0.5)
    for at, label in enumerate(("Notes", "Leases", "Loans")):
        sheet.row(128 + 14 * at, label, *["12,000"] * 5, places=places)
    assert [each.caption for each in sheet.read() if each.kind == "row"] == ["(in thousands)"] * 3


def test_a_scale_under_one_of_two_columns_of_the_same_year_in_a_grid():
    rows = "Town,Staff 2023,Revenue 2023\n,,(USD millions)\nOslo,120,45\nBergen,80,30\n"
    assert quotes(rows, "a.csv")[0] == "Town: Oslo; Staff 2023: 120; Revenue 2023 (USD millions): 45"
