"""A cell reads as its number format shows it."""

import datetime as dt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from research_agent.documents.tables.number_formats import shown

ACCOUNTING = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'
NOON = dt.datetime.fromisoformat("2024-03-04 13:05:09")
CASES = [
    (7.0, "General", "7"), (0.1 + 0.2, None, "0.3"), (-2.5, "@", "-2.5"),
    (123456789012345678, "", "123456789012345678"),
    (0.15, "0%", "15%"), (0.12345, "0.0%", "12.3%"), (2134, "00000", "02134"), (2.675, "0.00", "2.68"),
    (73400, "#,##0", "73,400"), (-1234567.5, "#,##0", "-1,234,568"), (0.5, "#.##", "0.5"), (-0.001, "0.0", "0.0"),
    (1234.5, ACCOUNTING, "$1,234.50"), (-1234.5, ACCOUNTING, "$(1,234.50)"), (0, ACCOUNTING, "$-"),
    ("n/a", ACCOUNTING, "n/a"), (-5, "0;[Red]0", "-5"), (-5, '0" up";0" down"', "5 down"), (-5, "$0", "-$5"),
    (9.5, "#,##0.00\\ [$€-407]", "9.50 €"), (1234567, '0.0,,"M"', "1.2M"), (1234567, "#,##0,", "1,235"),
    (5551234567, "[<=9999999]###-####;(###) ###-####", "(555) 123-4567"), (12345, "0.00E+00", "1.23E+04"),
    (0.00099999, "0.0E+0", "1.0E-3"), (12345, "##0.0E+0", "12.3E+3"), (2.75, "# ?/?", "2 3/4"), (0.5, "?/8", "4/8"),
    (5, ";;;", ""), ("a", ";;;", ""), (True, "0", "TRUE"), (None, "0", ""), (12, '0 "km/h"', "12 km/h"),
    (NOON, "mm-dd-yy", "2024-03-04"), (45355, "dd/mm/yyyy", "2024-03-04"), (NOON, "d mmmm yyyy", "4 March 2024"),
    (NOON, "mmm-yy", "Mar-2024"), (NOON, "h:mm AM/PM", "1:05 PM"), (NOON, "m/d/yy h:mm", "2024-03-04 13:05"),
    (NOON, 'yyyy"年"m"月"d"日"', "2024年3月4日"), (NOON, "General", "2024-03-04 13:05:09"),
    (NOON.date(), "", "2024-03-04"),
    (NOON, "[$-F800]dddd\\,\\ mmmm\\ dd\\,\\ yyyy", "Monday, March 04, 2024"), (1.5, "[h]:mm", "36:00"),
    (dt.time(0, 1, 2, 500000), "mm:ss.0", "01:02.5"), (dt.timedelta(hours=30), None, "30:00:00"),
]  # fmt: skip


@pytest.mark.parametrize(("value", "number_format", "text"), CASES)
def test_a_value_reads_as_it_is_shown(value, number_format, text):
    assert shown(value, number_format) == text


@pytest.mark.parametrize(
    "shape", ['"₹"{}', "[$CHF-807] {}", '{} "kr"', "{}\\ zł", '"R$ "{}', "₩{}", "${}", "{}.-", '{} "(net)"', "{}"]
)
@pytest.mark.parametrize("colour", ["[Red]", "[Color 3]", ""])
def test_a_loss_that_only_a_colour_marks_keeps_its_sign(shape, colour):
    section = shape.replace("zł", '"zł"').format("#,##0")
    assert shown(-1234, f"{section}_);{colour}{section}") == f"-{shown(1234, section)}"


@pytest.mark.parametrize(
    ("section", "text"),
    [('"₹"0', "-₹5"), ('"USD "0', "-USD 5"), ("(0)", "(5)"), ("0-", "5-"), ('"▲"0', "▲5"), ('0" CR"', "5 CR")],
)
def test_a_loss_has_one_sign(section, text):
    assert shown(-5, f"0;[Red]{section}") == text


@pytest.mark.parametrize(
    ("number_format", "text"),
    [
        ('[$-411]ggge"年"m"月"d"日"', "令和6年3月4日"),
        ("[$-411]ge.m.d", "R6.3.4"),
        ('ggee"年"', "令06年"),
        ('[$-404]"民國"e"年"m"月"d"日"', "民國113年3月4日"),
        ("[$-404]e/m/d", "2024-03-04"),
        ("ee-mm-dd", "2024-03-04"),
        ('e"年"', "2024年"),
        ("aaaa", "Monday"),
        ('m"月"d"日"(aaa)', "3月4日(Mon)"),
        ('上午/下午h"時"mm"分"', "PM1時05分"),
        ('d mmmm "พ.ศ." bbbb', "4 March พ.ศ. 2567"),
        ("d/m/bb", "2024-03-04"),
        ("ว/ด/ปปปป ช:นน", "2024-03-04 13:05"),
        ("B1yyyy/mm/dd", "2024-03-04"),
        ("G/標準", "2024-03-04 13:05:09"),
    ],
)
def test_east_asian_and_thai_dates(number_format, text):
    assert shown(NOON, number_format) == text


def test_an_era_begins_on_its_day():
    days = (dt.date(2019, 4, 30), dt.date(2019, 5, 1), dt.date(1989, 1, 7))
    assert [shown(day, "ggge") for day in days] == ["平成31", "令和1", "昭和64"]


CODES = [*'0#?.,%;/ "\\_*@[]$-ymdhsgebaวช', "E+", "[h]", "[>5]", "General", "AM/PM"]


@given(st.floats() | st.integers(-(10**30), 10**30) | st.datetimes(), st.lists(st.sampled_from(CODES), max_size=12))
def test_no_format_fails(value, codes):
    assert isinstance(shown(value, "".join(codes)), str)


@given(st.integers(-(10**14), 10**14))
def test_digits_are_grouped_and_none_is_lost(number):
    assert shown(number, "#,##0.00") == f"{number:,}.00"
