"""Workbooks, slides, mail, books and notebooks.

The files in data/office were saved by XlsxWriter, pandoc and LibreOffice.
"""

import io
import json
import random
from email.message import EmailMessage

import pytest
import xlsxwriter
from conftest import DATA
from files import placed, quotes, read_file, unzipped, zipped
from PIL import Image

from research_agent.core.outcomes import CallFailed
from research_agent.documents.office import package
from research_agent.documents.read import read_source

SAVED = {path.name: path.read_bytes() for path in (DATA / "office").iterdir()}
TITLE = "Harbour budget (in thousands of crowns) — "


def changed(name, part, old, new):
    parts = unzipped(SAVED[name])
    assert old in parts[part]
    return zipped({**parts, part: parts[part].replace(old, new, 1)})


def workbook(write, **options):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, options) as book:
        write(book, book.add_worksheet("One"))
    return out.getvalue()


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_a_workbook_reads_as_it_is_shown_in_each_format(suffix):
    found = quotes(SAVED[f"budget.{suffix}"], "misnamed.docx")
    assert found[2:7] == [
        f"{TITLE}Item: Rope; 2023 Plan: 6,250; 2023 Share: 15%; 2024 Plan: ($12,500.00); 2024 Share: 20.0%",
        f"{TITLE}Item: Paint; 2023 Plan: 8,750; 2023 Share: 15%; 2024 Plan: ($17,500.00)",
        "Town: Boston; Zip: 02134; Opened: 2024-03-04",
        "Town: Area m^2; Zip: 7",
        "Source: the harbour office",
    ]
    assert {"Town: Oslo; People: 700", "River: Tana; Length: 361"} < set(found)
    assert read_file(SAVED[f"budget.{suffix}"]).unread == (
        "Part of a was not read: the sheet Budget hides a row; the sheet Old is hidden.",
    )


def test_a_huge_merge_and_the_dates_of_1904_are_read():
    def write(book, sheet):
        sheet.write_row("A1", ["Name", "Date"])
        sheet.write_row("A2", ["Varn", 366], book.add_format({"num_format": "d mmm yyyy"}))
        sheet.write("A9", "Wide")
        sheet.merge.append([8, 0, 2**20 - 1, 2**14 - 1])

    assert quotes(workbook(write, date_1904=True)) == ["Name: Varn; Date: 1 Jan 1905", "Wide"]


@pytest.mark.parametrize(
    ("built_in", "value", "text"),
    [
        (34, 45355, "2024-03-04"),
        (35, 0.5, "12:00:00"),
        (55, 0.75, "18:00:00"),
        (56, 45355.5, "2024-03-04 12:00:00"),
        (61, 1234, "1,234"),
        (67, 0.15, "15%"),
        (71, 45355, "2024-03-04"),
        (75, 0.5, "12:00"),
        (81, 45355, "2024-03-04"),
        (14, 1, "1900-01-01"),
    ],
)
def test_a_built_in_format_of_any_language_is_read(built_in, value, text):
    parts = unzipped(workbook(lambda book, sheet: sheet.write("A1", value, book.add_format({"num_format": 9}))))
    parts["xl/styles.xml"] = parts["xl/styles.xml"].replace(b'numFmtId="9"', b'numFmtId="%d"' % built_in)
    assert quotes(zipped(parts)) == [text]


def test_a_formula_with_no_stored_result_is_named():
    data = changed("budget.xlsx", "xl/worksheets/sheet1.xml", b"<v>-12500</v>", b"")
    assert "a formula in Budget has no stored result" in read_file(data).unread[0]


@pytest.mark.parametrize("suffix", ["docx", "odt", "pptx", "epub"])
def test_a_report_reads_the_same_in_each_format(suffix):
    read = read_file(SAVED[f"report.{suffix}"])
    found = [sentence.quote for sentence in read.sources[0].sentences]
    assert {
        "The fee is 550 crowns. [note 1]",
        "It holds 3 × 10^6 m^3 of H2O and employs 240 [note 3] people.",
        "1. First thing.",
        "b. inner two",
    } < set(found)
    assert any("in millions" in row and row.endswith("Item: Rope; 2023: 1,250; 2022: (74)") for row in found)
    assert (read.sources[0].title, read.unread) == ("Harbour report", ())


def test_a_hidden_slide_is_named_and_not_read():
    data = changed("report.pptx", "ppt/slides/slide2.xml", b"<p:sld ", b'<p:sld show="0" ')
    assert "550 crowns" not in str(quotes(data)) and "slide 2 is hidden" in read_file(data).unread[0]


def test_a_chart_gives_the_values_that_it_draws():
    def write(book, sheet):
        sheet.write_row("A1", ["North", 0.25])
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"name": "Share", "categories": "=One!$A$1", "values": "=One!$B$1"})
        chart.set_title({"name": "Berths"})
        sheet.insert_chart("D1", chart)

    frame = b'<p:graphicFrame><a:chart r:id="c"/></p:graphicFrame></p:spTree>'
    parts = unzipped(changed("report.pptx", "ppt/slides/slide1.xml", b"</p:spTree>", frame))
    parts["chart.xml"] = unzipped(workbook(write))["xl/charts/chart1.xml"]
    parts["ppt/slides/_rels/slide1.xml.rels"] = '<R><Relationship Id="c" Type="a/chart" Target="/chart.xml"/></R>'
    assert "Chart: Berths — North; Share: 0.25" in quotes(zipped(parts))


def test_a_message_is_read_with_its_attachments():
    message = EmailMessage()
    message["From"], message["Subject"], message["Date"] = "a@example.org", "Kai på", "Tue, 05 Mar 2024 23:00:00 -0800"
    message.set_content("It costs £5.\n\n> It costs £4.\n", charset="cp1252", cte="base64")
    message.add_attachment("Town,Area\nOslo,454", subtype="csv", filename="towns.csv")
    message.add_attachment(zipped({"a": "b"}), "application", "zip", filename="a.zip")
    read = read_file(bytes(message))
    assert placed(bytes(message))[1:] == [
        ("", "It costs £5."),
        ("Quoted from an earlier message", "It costs £4."),
        ("Attachment towns.csv", "Town: Oslo; Area: 454"),
    ]
    assert (read.sources[0].title, read.sources[0].date) == ("Kai på", "2024-03-05")
    assert read.unread == ("Part of a was not read: the attachment a.zip: it is an archive; unpack it.",)


def test_a_message_in_two_forms_is_read_once():
    message = EmailMessage()
    message.set_content("Plain.")
    message.add_alternative("<p>Rich <s>old</s>text.", subtype="html")
    assert quotes(bytes(message), "a.eml") == ["Rich text."]


def test_a_notebook_gives_its_prose_code_and_output():
    outputs = [{"text": ["6.0\n"]}, {"data": {"image/png": "", "text/plain": "<Figure>"}}]
    cells = [
        {"cell_type": "markdown", "source": ["It drifts\n", "a lot."]},
        {"cell_type": "code", "source": "a < b", "outputs": outputs},
    ]
    data = json.dumps({"cells": cells, "nbformat": 4})
    assert quotes(data) == ["It drifts a lot.", "a < b", "6.0"]
    assert "an output is a picture" in read_file(data).unread[0]


def test_a_page_or_a_csv_that_calls_itself_xls_is_read():
    assert quotes("Town\tArea\nOslo\t454", "a.xls") == ["Town: Oslo; Area: 454"]
    assert quotes("<table><tr><th>Town<th>Area<tr><td>Oslo<td>454</table>", "a.xls") == ["Town: Oslo; Area: 454"]


def test_a_file_from_the_web_is_named_by_its_address():
    read = read_source(SAVED["budget.ods"], "text/html", "https://example.org/get?id=4")
    assert read.unread[0].startswith("Part of https://example.org/get?id=4 was not read")


def stream_renamed(name):
    old, new = (f"{each}\0".encode("utf-16-le") for each in ("Workbook", name))
    at = SAVED["budget.xls"].index(old)
    return SAVED["budget.xls"][:at] + new.ljust(64, b"\0") + bytes([len(new), 0]) + SAVED["budget.xls"][at + 66 :]


MANY = b'<table:table-row table:number-rows-repeated="999999"><table:table-cell table:number-columns-repeated="999">'
FILLED = MANY + b"<text:p>x</text:p></table:table-cell></table:table-row><table:table-row "


@pytest.mark.parametrize(
    ("data", "reason", "detail"),
    [
        (SAVED["report.doc"], "unsupported_type", "save it as docx"),
        (stream_renamed("PowerPoint Document"), "unsupported_type", "save it as pptx"),
        (stream_renamed("EncryptedPackage"), "unreadable", "locked with a password"),
        (zipped({"META-INF/manifest.xml": "<a><encryption-data/></a>"}), "unreadable", "locked with a password"),
        (zipped({"notes.txt": "Words."}), "unsupported_type", "unpack it"),
        (changed("budget.ods", "content.xml", b"<table:table-row ", FILLED), "too_large", "2,000,000 cells"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_not_read_says_what_to_do(data, reason, detail):
    with pytest.raises(CallFailed, match=detail) as failure:
        read_file(data)
    assert failure.value.reason == reason


@pytest.mark.parametrize("name", ["report.docx", "report.odt", "report.pptx", "report.epub", "budget.xlsx"])
def test_no_zip_unpacks_past_the_limit(name, monkeypatch):
    monkeypatch.setattr(package, "MAX_UNPACKED_BYTES", 3000)
    with pytest.raises(CallFailed, match="unpacks to more than"):
        read_file(SAVED[name])


@pytest.mark.parametrize("name", sorted(SAVED))
def test_a_file_that_was_cut_short_is_refused_or_read_whole(name):
    whole = name != "report.doc" and quotes(SAVED[name])
    for end in random.Random(1).sample(range(8, len(SAVED[name])), 10):
        try:
            assert quotes(SAVED[name][:end], name) == whole
        except CallFailed as failure:
            assert failure.reason in ("unreadable", "unsupported_type")


LARGE = ("Part of a was not read: a large picture may hold text.",)


@pytest.mark.parametrize(("scale", "wanted"), [(1, LARGE), (0.2, ())])
def test_a_workbook_names_a_large_picture(scale, wanted):
    picture = io.BytesIO()
    Image.new("1", (600, 600)).save(picture, "png")

    def write(_, sheet):
        sheet.write("A1", "Words.")
        sheet.insert_image("B2", "scan.png", {"image_data": picture, "x_scale": scale, "y_scale": scale})

    assert read_file(workbook(write)).unread == wanted


@pytest.mark.parametrize(
    ("kind", "around"),
    [
        ("text", "<p>Words.{}</p>"),
        ("presentation", "<page><p>Words.</p>{}</page>"),
        ("spreadsheet", "<table><shapes>{}</shapes><table-row><table-cell><p>W</p></table-cell></table-row></table>"),
    ],
)
@pytest.mark.parametrize(("side", "wanted"), [("15.2cm", LARGE), ("6in", LARGE), ("30mm", ()), ("50%", ())])
def test_open_document_names_a_large_picture_once(kind, around, side, wanted):
    body = around.format(f'<frame width="{side}" height="{side}"><image href="a.svg"/><image href="a.png"/></frame>')
    assert read_file(zipped({"content.xml": f"<c><body><{kind}>{body}</{kind}></body></c>"})).unread == wanted


@pytest.mark.parametrize("rent", [6200.5, 1200.12, 1999.99, 950.5])
def test_an_amount_after_an_empty_row_starts_no_new_header(rent):
    def write(_, sheet):
        for at, row in enumerate([["House", "Rent"], ["Alder", 18600], [], ["Mill", rent], ["Quay", 900]]):
            sheet.write_row(at, 0, row)

    assert quotes(workbook(write))[-2:] == [f"House: Mill; Rent: {rent}", "House: Quay; Rent: 900"]
