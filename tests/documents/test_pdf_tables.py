"""A table's figures keep their labels, headers, caption and scale, and no header is guessed."""

import contextlib
import random
import re

import pytest
from pdfs import BOLD, Sheet

from research_agent.core.outcomes import CallFailed
from research_agent.core.text.words import unaccented
from research_agent.documents.blocks import sentences
from research_agent.documents.pdf.layout import lay_out
from research_agent.documents.pdf.reader import read_pdf
from research_agent.documents.pdf.shapes import Page, Rect, Word


def rows(sheet):
    return [each for each in sheet.read() if each.kind == "row"]


def grid(sheet, top, table, walls=(50, 150, 350, 500), bold=True):
    walls = walls[: len(table[0]) + 1]
    for at, cells in enumerate(table):
        sheet.rule(walls[0], top + 32 * at, walls[-1])
        for x, cell in zip(walls, cells, strict=False):
            sheet.lines(x + 4, top + 32 * at + 13, cell, font=BOLD if bold and not at else "Helvetica")
    sheet.rule(walls[0], top + 32 * len(table), walls[-1])
    for x in walls:
        sheet.rule(x, top, x, top + 32 * len(table))
    return sheet


def test_a_financial_statement():
    sheet = Sheet()
    sheet.put(300, 60, "Statements of Cash Flows", 12, BOLD, align=0.5)
    sheet.put(300, 74, "(in millions)", align=0.5)
    sheet.put(320, 100, "Year ended June 30,", font=BOLD, align=0.5)
    sheet.rule(250, 103, 385)
    sheet.row(114, "", "2023", "2022", font=BOLD)
    sheet.row(128, "Investing activities:")
    sheet.row(142, "Purchases of property, plant and", x=60)
    sheet.row(154, "equipment", "(1,305)", "(74)", x=66)
    sheet.put(250, 154, "$")
    sheet.row(168, "Sales of land", "", "12", x=60)
    sheet.row(182, "Margin", "4.5", "—")
    sheet.put(309, 182, "%")
    found = rows(sheet)
    assert [each.text.replace("Year ended June 30,", "FY") for each in found] == [
        "Investing activities:",
        "Investing activities › Purchases of property, plant and equipment; FY 2023: $(1,305); FY 2022: (74)",
        "Investing activities › Sales of land; FY 2022: 12",
        "Margin; FY 2023: 4.5%; FY 2022: —",
    ]
    assert {each.caption for each in found} == {"Statements of Cash Flows (in millions)"}
    assert found[1].boxes[0] == pytest.approx((1, 100, 168, 633, 195), abs=2)


def two_levels(*groups):
    sheet = Sheet()
    for x, name in groups:
        sheet.put(x, 100, name, align=0.5)
    sheet.row(114, "", "In", "Out", "In", "Out")
    sheet.row(128, "North", "11", "12", "13", "14")
    sheet.row(142, "South", "21", "22", "23", "24")
    return rows(sheet)[0]


def test_names_that_span_columns_without_rules():
    assert (
        two_levels((335, "Cargo"), (495, "Mail")).text
        == "North; Cargo In: 11; Cargo Out: 12; Mail In: 13; Mail Out: 14"
    )


def test_a_header_that_does_not_tell_its_columns_apart_goes_into_the_caption():
    row = two_levels()
    assert (row.text, row.columns, row.caption) == ("North; 11; 12; 13; 14", (), "In Out In Out")


@pytest.mark.parametrize("repeats_header", [False, True])
def test_a_table_keeps_its_header_and_caption_over_a_page_break(repeats_header):
    sheet = Sheet().lines(50, 60, "Cargo was as follows (in thousands):")
    for page, names in enumerate((["North", "South"], ["East", "West"], ["Inner", "Outer"])):
        if repeats_header or not page:
            sheet.row(80, "Pier", "2023", "2022", font=BOLD)
        for at, name in enumerate(names):
            sheet.row(100 + 14 * at, name, f"{page}{at}7", f"{page}{at}9")
        sheet.turn()
    last = rows(sheet)[-1]
    assert (last.page, last.quote) == (3, "Cargo was as follows (in thousands): — Pier: Outer; 2023: 217; 2022: 219")


def test_a_second_header_starts_a_second_table():
    sheet = Sheet()
    for y, year in ((100, 2023), (150, 2021)):
        sheet.row(y, "", str(year), str(year - 1))
        sheet.row(y + 14, "Sales", "10", "20")
        sheet.row(y + 28, "Costs", "30", "40")
    assert [each.text for each in rows(sheet)][1::2] == ["Costs; 2023: 30; 2022: 40", "Costs; 2021: 30; 2020: 40"]


def test_rows_of_words_among_figures_are_no_header():
    sheet = Sheet()
    sheet.row(100, "Model", "Alpha", "Beta", font=BOLD)
    for at, cells in enumerate(["Colour Red Blue", "Weight 12 14", "Case Steel Wood", "Price 5 6"], 1):
        sheet.row(100 + 14 * at, *cells.split())
    assert [each.columns for each in rows(sheet)] == [("Model", "Alpha", "Beta")] * 4


def test_a_ruled_table_of_words_with_wrapped_and_empty_cells():
    table = [
        ("Role", "Duty", "Reports to"),
        ("Pilot", "Boards each tanker at\nOuter Buoy", "Master"),
        ("Night\nWatch", "", "Pilot"),
    ]
    assert [each.text for each in rows(grid(Sheet(), 100, table))] == [
        "Role: Pilot; Duty: Boards each tanker at Outer Buoy; Reports to: Master",
        "Role: Night Watch; Reports to: Pilot",
    ]


def test_the_first_of_a_list_of_facts_is_no_header():
    table = [("Tenant", "Ada Berg"), ("Rent", "4,000"), ("Deposit", "8,000"), ("Floors", "3")]
    assert [each.text for each in rows(grid(Sheet(), 100, table, bold=False))] == ["; ".join(row) for row in table]


TOKENS = "$ ( ) % — - . 1 2 12 2023 (74) 1,305 4.5% N/A • 1. (a)".split()
TOKENS += "Total of and well- Sales: ´ ... ____ שלום 大桥 \ufffd".split()


@pytest.mark.parametrize("seed", range(4))
def test_any_layout_is_read_without_a_crash_and_loses_no_word(seed):
    rng = random.Random(seed)
    for _ in range(100):
        pages, marked = [], set()
        for number in range(1, rng.randint(2, 4)):
            page = Page(number, 600, 800, turns=rng.randrange(4), mirrored=rng.random() < 0.1)
            places, y, mess = sorted(rng.sample(range(20, 560, 20), rng.randint(1, 7))), 20, rng.choice((0, 0, 5))
            for _ in range(rng.randrange(25)):
                y, bold = y + rng.choice((3, 12, 12, 12, 14, 30)), rng.random() < 0.2
                for x in rng.sample(places, rng.choice((1, len(places), rng.randint(1, len(places))))):
                    text = rng.choice(TOKENS)
                    if rng.random() < 0.2:
                        marked.add(text := rng.choice("Qq") + "".join(rng.choices("bcdfghjk", k=9)))
                    left, size = x + rng.uniform(-mess, mess), rng.choice((10, 10, 10, 10, 6, 20))
                    page.words.append(
                        Word(text, left, left + rng.choice((0, 5, 15, 15, 90)), y + rng.uniform(0, mess), size, bold)
                    )
                if rng.random() < 0.3:
                    page.rules.append(Rect(rng.choice(places) - 3, y + 2, rng.randrange(600), y + 2.5))
            if rng.random() < 0.4:
                page.walls = [Rect(x - 6, rng.choice((0, 0, 100)), x - 5, 800) for x in (*places, 700)]
            pages.append(page)
        found = sentences(lay_out(pages)[0])
        said = unaccented(" ".join(text for each in found for text in (each.quote, *each.columns)))
        assert not [word for word in marked if word.lower() not in said]
        assert all(each.boxes and each.page == each.boxes[0][0] for each in found)
        assert all(0 <= side <= 1000 for each in found for box in each.boxes for side in box[1:])


def test_the_same_label_in_two_sections_is_told_apart():
    sheet = Sheet()
    for at, cells in enumerate(["|2023|2022", "Basic:", "Net income|3.92|1.65", "Diluted:", "Net income|3.85|1.63"]):
        sheet.row(100 + 14 * at, *cells.split("|"))
    assert [each.cells[0] for each in rows(sheet)][1::2] == ["Basic › Net income", "Diluted › Net income"]


def test_figures_that_are_centred_beside_wrapped_labels():
    sheet = Sheet()
    sheet.row(100, "", "2023", "2022")
    for y, label, figures in (
        (118, "Yield on the\nlong bonds", ("4.5", "4.1")),
        (146, "Rate on the\nloans", ("2", "3")),
    ):
        sheet.lines(50, y, label).row(y + 6, "", *figures)
    assert [each.text for each in rows(sheet)] == [
        "Yield on the long bonds; 2023: 4.5; 2022: 4.1",
        "Rate on the loans; 2023: 2; 2022: 3",
    ]


def test_wild_numbers_in_a_file_cause_no_crash(monkeypatch, tmp_path):
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))  # no OCR, for speed
    sheet, rng = (
        grid(Sheet(pageCompression=0), 100, [("A", "B", "C"), ("x", "1", "2"), ("y", "3", "4")]),
        random.Random(0),
    )
    sheet.fill(40, 280, 90, 310, 0.3)
    parts, read = re.split(rb"(?<= )([\d.]+)(?= )", sheet.lines(50, 300, "White", grey=1).data()), 0
    for _ in range(200):
        changed = list(parts)
        for at in rng.sample(range(1, len(parts), 2), 5):
            changed[at] = rng.choice([b"0", b"-1", b"99999", b"2000000000", b".0001"])
        with contextlib.suppress(CallFailed):
            read += bool(read_pdf(b"".join(changed)).blocks)
    assert read > 100


def test_a_sum_without_a_label_is_no_header():
    sheet = Sheet()
    for at, cells in enumerate(["|$272,539", "Debts|(12)", "Goodwill|193,209"]):
        sheet.row(100 + 14 * at, *cells.split("|"))
    assert [each.text for each in rows(sheet)] == ["$272,539", "Debts; (12)", "Goodwill; 193,209"]


def test_a_heading_ends_a_table_and_its_header():
    sheet = Sheet()
    for at, cells in enumerate(["Group|Size|Mean", "Control|40|5.2", "Treated|42|6.1", "", "Young|4.5|5.5", "Old|7|8"]):
        sheet.row(100 + 20 * at, *cells.split("|"))
    sheet.put(50, 160, "Rates", 14, BOLD)
    assert rows(sheet)[-1].quote == "Rates — Old; 7; 8"


def test_figures_that_look_like_years_are_no_header_among_rows_of_years():
    sheet = Sheet()
    for at, cells in enumerate(["Year|Tons|Staff", "2018|1950|2010", "2019|2100|1800", "2020|1990|1900", "2021|23|17"]):
        sheet.row(100 + 14 * at, *cells.split("|"))
    assert [each.text for each in rows(sheet)][::3] == [
        "Year: 2018; Tons: 1950; Staff: 2010",
        "Year: 2021; Tons: 23; Staff: 17",
    ]


def test_a_scale_is_found_earlier_in_the_paragraph_above():
    sheet = Sheet().lines(50, 70, "Sums are in thousands of euros. The board reviews them. They were as follows.")
    for at, cells in enumerate(["|2023|2022", "Ferries|305|200", "Cargo|74|34"]):
        sheet.row(100 + 14 * at, *cells.split("|"))
    assert "in thousands of euros" in rows(sheet)[-1].caption


def test_a_lists_items_are_no_header():
    sheet = Sheet().lines(90, 100, "a. First item.\nb. Second item.")
    sheet.row(130, "12", "34", places=(120,))
    assert sheet.texts()[:2] == ["a. First item.", "b. Second item."]
