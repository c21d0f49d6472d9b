"""A small model's questions about all of a table's rows, which the host answers by a query or not at all."""

import openpyxl
import pytest
from conftest import cli
from test_small_prompts import YES, Replies

from research_agent import research
from research_agent.documents.read import read_source
from research_agent.documents.tables.database import store
from research_agent.documents.tables.query import run_query
from research_agent.researching.strategies.small.table_question import as_sql

REGIONS = ["North", "North", "South", "West"]
INVOICES = "Invoice,Region,Amount,Days late,Date\n" + "".join(
    f"A{n},{REGIONS[n % 4]},${100 + n}.00,{n % 7},{2020 + n % 2}-03-{1 + n % 28:02}\n" for n in range(80)
)


@pytest.fixture(scope="module")
def answer(tmp_path_factory):
    path, url = tmp_path_factory.mktemp("tables") / "t.sqlite", "file:///invoices.csv"
    store(path, "", INVOICES.encode(), "", url, None)
    source = read_source(INVOICES.encode(), "", url).sources[0]
    cells = dict(
        zip(source.sentences[0].columns, zip(*(row.cells for row in source.sentences), strict=True), strict=True)
    )

    def run(question):
        sql = as_sql(question, "invoices.csv", source.tables[0], cells)
        return sql and "; ".join(row.cells[0] for row in run_query(path, sql, url).sources[0].sentences)

    return run


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How many invoices are there?", "80"),
        ("How many invoices are from the North or the West?", "60"),
        ("How many invoices are over $170?", "9"),
        ("How many invoices in 2021 have an amount of at least 175?", "3"),
        ("What is the total number of invoices in the West?", "20"),
        ("What is the total number of times the region was West?", "20"),
        ("How many different regions are there?", "3"),
        ("What is the total amount in the south?", "2800"),
        ("What is the average amount?", "139.5"),
        ("What do the invoices of the South add up to?", "2800"),
        ("Which is the largest invoice?", "A79"),
        ("Which is the longest invoice?", None),
        ("What is the lowest amount in the West?", "103"),
        ("Which invoice has the highest amount?", "A79"),
        ("Which region has the most invoices?", "North"),
        ("Which region has the highest total amount?", "North"),
        ("What is the most common region?", "North"),
        ("How many invoices are not from the North?", None),
        ("How many invoices are unpaid?", None),
        ("How many invoices are from the East?", None),
        ("How many invoices were on time?", None),
        ("How many customers are in the North?", None),
        ("How many invoices are from the North or over $170?", None),
        ("How many invoices are over €170?", None),
        ("What is the total amount in March?", None),
        ("What is the total amount by region?", None),
        ("What is the average amount of the first 3?", None),
        ("Which invoice has the second highest amount?", None),
        ("Which invoice has a higher amount than A70?", None),
        ("Which region has the highest average amount?", None),
        ("", None),
    ],
)
def test_a_question_is_a_query_only_if_no_word_is_left_over(answer, question, expected):
    assert answer(question) == expected


@pytest.mark.parametrize("name", ["Amount in crowns", "Amount (EUR)", "amount_usd"])
def test_a_column_need_not_be_named_with_its_unit(name):
    source = read_source(INVOICES.replace("Amount", name).encode(), "", "file:///invoices.csv").sources[0]
    sql = as_sql("What is the total amount of the invoices?", "invoices.csv", source.tables[0], {})
    assert sql == f'SELECT SUM("{name}") FROM t1'


@pytest.fixture
def ask(home):
    (home / "invoices.csv").write_text(INVOICES)
    return lambda question, *replies: research(question, model=Replies(replies), docs="invoices.csv")


def test_the_answer_comes_from_every_row_with_no_request(ask):
    result = ask("What is the total amount in the South?")
    assert (result.answer, result.partial, result.usage.model_requests) == ("2800", False, 0)
    assert "SUM" in result.reply and cli("runs", "replay", "last").returncode == 0


def test_any_other_question_about_all_rows_gets_the_totals_and_no_answer(ask):
    result = ask("Which invoice has the second highest amount?")
    assert not result.answer and "stronger model" in result.reply and "SUM(Amount): 11160" in result.reply


def test_a_question_about_one_row_is_still_the_models(ask):
    assert ask("How much was billed in invoice A17?", "$117.00", YES).answer == "$117.00"


@pytest.mark.parametrize(
    ("question", "expected", "is_partial"),
    [
        ("How many trees are in Ash Park?", "2", False),
        ("Which tree has the highest density?", "Yew", True),
        ("Which keeper has the most trees?", "", False),
    ],
)
def test_untidy_cells_give_no_wrong_answer(home, question, expected, is_partial):
    rows = "Elm,Ash Park,500,Vacant\nOak,Ash Park.,700,Vacant\nYew,Mere,900[citation needed],Ida\nFir,Fell,light,Jon\n"
    (home / "trees.csv").write_text("Name,Site,Density,Keeper\n" + rows)
    result = research(question, model=Replies([]), docs="trees.csv")
    assert (result.answer, result.partial) == (expected, is_partial)


@pytest.mark.parametrize(("hides_a_row", "total"), [(False, "2800"), (True, "2698")])
def test_a_query_of_a_file_with_an_unread_part_is_not_whole(home, hides_a_row, total):
    book = openpyxl.Workbook()
    for line in INVOICES.splitlines():
        book.active.append(line.split(","))
    book.active.row_dimensions[4].hidden = hides_a_row
    book.save(home / "invoices.xlsx")
    result = research("What is the total amount in the South?", model=Replies([]), docs="invoices.xlsx")
    assert (result.answer, result.partial, result.coverage.complete) == (total, hides_a_row, not hides_a_row)
