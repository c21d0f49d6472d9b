"""Nothing of the user's in a table is misplaced or lost, and where it is unclear what they meant, the batch stops."""

import io
import os
import shutil
import subprocess
import unicodedata
import zipfile
from datetime import date
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter
from firms import clerk, column, edit, grid, publish, register, rows_of, run_batch, runs, save
from hypothesis import given
from hypothesis import strategies as st

from research_agent import Agent, SetupError
from research_agent.batch.input.table import plain
from research_agent.batch.merge.locating import paired
from research_agent.batch.merge.spelling import mentions

BOTH = pytest.mark.parametrize("out", ["out.csv", "out.xlsx"])
TWO = ["founded:int", "boss"]


@pytest.fixture
def batch(wiring, site, model):
    model.script = clerk
    register(site, "Alder", "Birch")
    with Agent(**wiring) as agent:
        yield lambda output, fields="founded:int", **options: run_batch(output, agent=agent, fields=fields, **options)


def records(out):
    header, *rows = grid(out)
    return [dict(zip(header, row, strict=True)) for row in rows]


def refused(batch, out, words, **options):
    before, paid = Path(out).read_bytes(), runs()
    with pytest.raises(SetupError, match=words):
        batch(out, TWO, **options)
    assert Path(out).read_bytes() == before and runs() == paid


@BOTH
@pytest.mark.parametrize("forms", [("NFC", "NFD"), ("NFD", "NFC")])
def test_an_input_saved_with_its_accents_spelt_otherwise_has_the_same_rows(batch, out, forms):
    def run(form, **options):
        text = "Order,Firm,Town\nA1,Alder,Köln\nA2,Alder,Köln\nA3,,Köln\nA4,Birch,Nîmes\n"
        Path("in.csv").write_text(unicodedata.normalize(form, text), "utf-8")
        return [row.run_id for row in batch(out, template="Tell me about {Firm} in {Town}, café.", limit=2, **options)]

    first = run(forms[0])
    top, *rest = records(out)
    save(out, [top | {"Note": "A1", "founded": 1800}, *rest])
    assert run(forms[1]) == first and len(runs()) == 2
    again = run(forms[1], redo="2")
    assert run(forms[1]) == run(forms[0]) == again and len(runs()) == 3
    assert [row["status"] for row in records(out)] == ["answered", "answered", "skipped", "pending"]
    assert (records(out)[0]["Note"], str(records(out)[0]["founded"])) == ("A1", "1800")
    assert not list(Path().glob("*earlier*"))


@BOTH
def test_notes_stay_with_their_orders_when_rows_share_a_question(batch, out):
    def run(*orders):
        Path("in.csv").write_text("Stage,Order,Firm\n" + "".join(f"{order},Alder\n" for order in orders))
        batch(out)
        return [
            tuple(str(row.get(name)) for name in ("Order", "Stage", "status", "founded", "Note"))
            for row in records(out)
        ]

    run("new,A-1", "sent,A-2")
    save(out, [row | {"Note": f"on {row['Order']}", "founded": at} for at, row in enumerate(records(out), 1)])
    first, second = ("A-1", "sent", "answered", "1", "on A-1"), ("A-2", "won", "answered", "2", "on A-2")
    assert run("won,A-2", "sent,A-1") == [first, second]
    removed, third = ("A-2", "won", "removed", "2", "on A-2"), ("A-3", "won", "answered", "1901", "")
    assert run("won,A-3", "sent,A-1") == [first, removed, third]
    assert run("lost,A-1")[0] == ("A-1", "lost", "answered", "1", "on A-1")
    assert run("sent,A-1", "won,A-2")[:2] == [first, second] and len(records(out)) == 3


def test_a_firms_only_order_passes_nothing_on_to_the_one_that_replaces_it(batch):
    def run(order):
        Path("in.csv").write_text(f"Id,Invoice,Firm\n{order},Alder\n")
        batch("out.csv")
        return [(row["Invoice"], row["status"], row["founded"], row.get("Note")) for row in records("out.csv")]

    run("1,4471")
    edit("out.csv", "Alder", founded=1899, Note="paid")
    assert run("2,4471") == [("4471", "answered", "1899", "paid")]
    assert run("2,4490") == run("2,4490") == [("4471", "removed", "1899", "paid"), ("4490", "answered", "1901", "")]


def test_a_row_keeps_its_own_result_when_its_twin_moves_or_leaves(batch):
    def run(*orders):
        Path("in.csv").write_text("Order,Firm\n" + "".join(f"{order},Alder\n" for order in orders))
        return {result.input["Order"]: result.run_id for result in batch("out.csv")}

    first = run("A-1", "A-2", "A-3")
    edit("out.csv", "Alder", Notes="so that it is merged")
    assert run("A-3", "A-1", "A-2") == first and run("A-2") == {"A-2": first["A-2"]}


def test_a_correction_is_marked_in_a_row_that_leaves_at_once(batch):
    batch("out.csv")
    edit("out.csv", "Birch", founded=1899)
    Path("in.csv").write_text("Id,Firm\n001,Alder\n")
    batch("out.csv")
    assert (column("out.csv", "status")[1], column("out.csv", "founded_status")) == ("removed", ["found", "edited"])


def test_without_an_id_an_edit_is_not_told_from_a_new_row():
    before = {1: ["Ann", "new", "x"], 2: ["Bo", "sent", "x"]}
    now = {"a": ["Cy", "sent", "x"], "b": ["Ann", "new", "y"]}
    assert list(paired(before, now, ["Who", "Stage", "Kind"])) == [(1, "b")]


@pytest.mark.parametrize("names", [["Bestellung", "Stage"], ["Bestellung", "Zip code"], ["PO", "SKU"]])
def test_a_new_order_is_not_known_by_a_code_that_it_shares_with_an_old_one(names):
    before, now = {1: ["1001", "S1"], 2: ["1002", "S2"]}, {"a": ["1003", "S1"], "b": ["1002", "S2"]}
    assert list(paired(before, now, names)) == [(2, "b")]


@given(st.permutations(range(5)), st.integers(1, 5), st.lists(st.sampled_from("abcde"), min_size=9, max_size=9))
def test_a_twin_is_paired_only_with_its_own_id(order, count, stages):
    before = {at: [stages[at], str(at)] for at in range(4)}
    now = {str(at): [stages[4 + at], str(at)] for at in order[:count]}
    assert dict(paired(before, now, ["Stage", "Order no."])) == {at: str(at) for at in before if str(at) in now}


def test_a_copied_sheet_stops_the_batch_until_one_is_named(batch):
    batch("out.xlsx")
    book = openpyxl.load_workbook("out.xlsx")
    book.copy_worksheet(book["Results"]).title, book["Results"].title = "April", "March (frozen)"
    book.create_sheet("Summary").append(["Firm", "status"])
    book.save("out.xlsx")
    refused(batch, "out.xlsx", "'March \\(frozen\\)' and 'April' could each be.*'Results'")
    book["April"].title = "Results"
    book.save("out.xlsx")
    batch("out.xlsx", TWO)
    assert ["boss" in next(sheet.values) for sheet in openpyxl.load_workbook("out.xlsx")] == [True, False, True, False]


@BOTH
def test_a_copied_column_or_row_stops_the_batch(batch, out):
    batch(out)
    alder, birch = records(out)
    save(out, [{"founded ": row["founded"]} | row for row in (alder, birch)])
    refused(batch, out, "more than one column 'founded'")
    save(out, [alder, birch, alder])
    refused(batch, out, "rows 2 and 4 are copies")
    save(out, [alder | {"row_stamp": ""}, birch, alder])
    batch(out, TWO)
    assert [row["boss"] for row in records(out)] == ["", "Ines Roth", "Ines Roth"]


@BOTH
@pytest.mark.parametrize("is_marked", [True, False])
def test_a_corrected_column_that_is_renamed_stops_the_batch(batch, out, is_marked):
    batch(out)
    edit(out, "Alder", founded=1899)
    if is_marked:
        batch(out)
    rows = records(out)
    save(out, [{"Year" if name == "founded" else name: cell for name, cell in row.items()} for row in rows])
    refused(batch, out, "'founded' is gone, and 'Year' looks like it")
    save(out, [{"Year": row["founded"]} | {name: row[name] for name in row if name != "founded"} for row in rows])
    refused(batch, out, "'founded' is gone, and 'Year' looks like it")


@BOTH
def test_a_rejected_value_does_not_come_back_with_its_deleted_column(batch, out):
    batch(out)
    edit(out, "Alder", founded=1899, Notes="rang")
    batch(out)
    save(out, [{name: row[name] for name in row if name != "founded"} for row in records(out)])
    for _ in range(2):
        batch(out)
        assert (column(out, "founded"), column(out, "founded_status")) == (["", "1902"], ["edited", "found"])


@BOTH
def test_a_correction_outlasts_an_input_column_of_its_name(batch, out):
    def rename(names):
        save(out, [{names.get(name, name): cell for name, cell in row.items()} for row in records(out)])

    batch(out)
    edit(out, "Alder", founded=1899)
    plain_input = Path("in.csv").read_text()
    Path("in.csv").write_text("Id,Firm,founded\n001,Alder,old\n002,Birch,older\n")
    refused(batch, out, "'founded' is now called 'research_founded'")
    rename({"founded": "research_founded"})
    batch(out)
    assert (column(out, "research_founded"), column(out, "founded")) == (["1899", "1902"], ["old", "older"])
    Path("in.csv").write_text(plain_input)
    refused(batch, out, "'research_founded' is now called 'founded'")
    rename({"founded": "Age", "research_founded": "founded"})
    batch(out)
    assert (column(out, "founded"), column(out, "founded_status")) == (["1899", "1902"], ["edited", "found"])


@BOTH
@pytest.mark.parametrize(("said", "restated"), [("{}", "1899"), ("Founded in {}", "founded: 1899; boss: Ines Roth")])
def test_the_answer_drops_a_rejected_value_for_as_long_as_it_is_rejected(batch, model, out, said, restated):
    model.script = lambda asked: (r := clerk(asked)) | ({"answer": said.format(r["answer"])} if "fields" in r else {})
    batch(out, TWO)
    edit(out, "Alder", founded=1899)
    for _ in range(2):
        assert list(batch(out, TWO)[0].edits) == ["founded"]
        assert column(out, "answer") == [restated, said.format(1902)]
        assert column(out, "answer_support") == ["", "one_site"]
    edit(out, "Alder", founded="", founded_status="")
    batch(out, TWO)
    assert column(out, "answer")[0] == said.format(1901)


def test_a_value_is_known_in_an_answer_however_it_is_spelt():
    text = "On 2 March 2004, Ines Roth paid 3.5 million."
    assert all(mentions(text, cell) for cell in (plain(date(2004, 3, 2)), 3500000, "ines roth", "Bo; Ines Roth"))
    assert not any(mentions(text, cell) for cell in (plain(date(2004, 3, 3)), 200, "Rot", ""))


@BOTH
@pytest.mark.parametrize("is_saved", [True, False])
def test_a_row_that_is_hidden_in_the_input_keeps_its_cells(batch, out, is_saved):
    def run(is_hidden):
        book = openpyxl.Workbook()
        for row in (["Firm"], ["Alder"], ["Birch"]):
            book.active.append(row)
        book.active.row_dimensions[2].hidden = is_hidden
        book.save("in.xlsx")
        batch(out, source="in.xlsx")
        return grid(out)

    run(False)
    if is_saved:
        edit(out, "Alder", Notes="mine")
    before = grid(out)
    assert run(True) == run(True) == run(False) == before and len(runs()) == 2


def with_the_users_work(path):
    """As Excel stores it: formulas with their results, a large note, and a range that may be edited."""
    cells, book = grid(path), xlsxwriter.Workbook(made := io.BytesIO())
    sheet, sums = book.add_worksheet("Results"), book.add_worksheet("My sums")
    for down, row in enumerate(cells):
        sheet.write_row(down, 0, row)
    sheet.write_comment("B2", "Ring them.", {"visible": True, "width": 400, "height": 300, "font_size": 14})
    sheet.protect()
    sheet.unprotect_range("H2:H9", "Years")
    formulas = {
        "=2026-Results!H2": 125,
        '=Results!B2&"!"': "Alder!",
        "=A1>1": True,
        "=A5+1": 1902,
        "=SUM(Results!H:H)": 1901,
    }
    for down, (formula, result) in enumerate(formulas.items()):
        sums.write_formula(down, 0, formula, None, result)
    book.close()
    Path(path).write_bytes(made.getvalue())


def stored_sums(path):
    return [cell.value for cell in openpyxl.load_workbook(path, data_only=True)["My sums"]["A"]]


def test_a_merge_keeps_notes_protected_ranges_and_the_results_that_still_hold(batch):
    def parts(wanted):
        with zipfile.ZipFile("out.xlsx") as archive:
            return [archive.read(name) for name in archive.namelist() if wanted in name and "rels" not in name]

    batch("out.xlsx", limit=1)
    with_the_users_work("out.xlsx")
    [box], [note] = parts(".vml"), parts("comments")
    for fields in ("founded:int", TWO):
        batch("out.xlsx", fields)
        assert stored_sums("out.xlsx") == [125, "Alder!", True, None, None]
        assert parts(".vml") == [box] and note in parts("comments")
        assert b'/><protectedRanges><protectedRange sqref="H2:H9" name="Years"/>' in parts("sheet1.xml")[0]
    assert column("out.xlsx", "founded") == ["1901", "1902"] and not list(Path().glob("out.before*"))


@pytest.mark.skipif(not (shutil.which("soffice") or os.environ.get("CI")), reason="needs LibreOffice")
def test_libreoffice_works_out_the_formulas_that_a_merge_outdated(batch, home):
    batch("out.xlsx", limit=1)
    with_the_users_work("out.xlsx")
    batch("out.xlsx")
    command = ["soffice", f"-env:UserInstallation={(home / 'profile').as_uri()}", "--headless", "--convert-to", "xlsx"]
    subprocess.run([*command, "--outdir", "saved", "out.xlsx"], check=True, capture_output=True)
    assert stored_sums("saved/out.xlsx") == [125, "Alder!", True, 3804, 3803]
    assert openpyxl.load_workbook("saved/out.xlsx")["Results"]["B2"].comment.text == "Ring them."


@BOTH
def test_a_value_from_a_stored_copy_is_marked_until_the_site_confirms_it(batch, site, out):
    batch("first.csv")
    publish(site, "Birch", 1951)
    batch(out)
    assert (column(out, "founded"), column(out, "founded_support")) == (["1901", "1902"], ["unconfirmed"] * 2)
    batch(out, refresh=True)
    assert (column(out, "founded"), column(out, "founded_support")) == (["1901", "1951"], ["one_site"] * 2)
    assert rows_of(out)["Alder"]["answer_support"] == "one_site"


@pytest.mark.parametrize("again", [{"redo": "2"}, {"retry": "degraded"}])
def test_a_row_that_is_done_again_asks_its_site_again(batch, site, again):
    batch("out.csv", ["founded:int", "town"])
    publish(site, "Birch", 1951, "Ines Roth", "Birch has its seat in Oslo.")
    batch("out.csv", ["founded:int", "town"], **again)
    assert [rows_of("out.csv")["Birch"][name] for name in ("founded", "town", "town_support")] == [
        "1951",
        "Oslo",
        "one_site",
    ]
