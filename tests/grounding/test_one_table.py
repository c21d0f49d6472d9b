"""The same table and the same claims, through every format and as a tool's result."""

import csv
import io
import json
from html import escape

import pytest
import xlsxwriter
from files import quotes, read_file, word, zipped
from pdfs import BOLD, Sheet

from research_agent.core.sources import Claim
from research_agent.grounding.claims import claim_problem
from research_agent.tools.output import as_evidence

OFFICE = "http://schemas.openxmlformats.org"


def tagged(rows, row, cell):
    return "".join(row.format("".join(cell.format(escape(text)) for text in each)) for each in rows)


def delimited(rows, separator=","):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows(rows)
    return out.getvalue()


def records(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def markdown(rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]))


def xml(rows):
    """A tag cannot start with a digit."""
    named = [{f"FY{key}" if key.isdigit() else key: cell for key, cell in each.items()} for each in records(rows)]
    body = ("".join(f"<{key}>{escape(cell)}</{key}>" for key, cell in each.items()) for each in named)
    return f"<rows>{''.join(f'<row>{each}</row>' for each in body)}</rows>"


def xlsx(rows):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"strings_to_numbers": True}) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate(rows):
            sheet.write_row(at, 0, row)
    return out.getvalue()


def open_document(rows, kind):
    names = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    cell = "<table:table-cell><text:p>{}</text:p></table:table-cell>"
    table = f'<table:table table:name="One">{tagged(rows, "<table:table-row>{}</table:table-row>", cell)}</table:table>'
    body = f"<office:body><office:{kind}>{table}</office:{kind}></office:body>"
    content = f"<office:document-content {names}>{body}</office:document-content>"
    return zipped({"mimetype": f"application/vnd.oasis.opendocument.{kind}", "content.xml": content})


def pptx(rows):
    def link(kind, target):
        one = f'<Relationship Id="r1" Type="{OFFICE}/officeDocument/2006/relationships/{kind}" Target="{target}"/>'
        return f'<Relationships xmlns="{OFFICE}/package/2006/relationships">{one}</Relationships>'

    names = (
        f'xmlns:p="{OFFICE}/presentationml/2006/main" xmlns:a="{OFFICE}/drawingml/2006/main" '
        f'xmlns:r="{OFFICE}/officeDocument/2006/relationships"'
    )
    table = tagged(rows, "<a:tr>{}</a:tr>", "<a:tc><a:txBody><a:p><a:r><a:t>{}</a:t></a:r></a:p></a:txBody></a:tc>")
    frame = f"<a:graphic><a:graphicData><a:tbl>{table}</a:tbl></a:graphicData></a:graphic>"
    shapes = f"<p:spTree><p:graphicFrame>{frame}</p:graphicFrame></p:spTree>"
    slides = '<p:sldIdLst><p:sldId r:id="r1"/></p:sldIdLst>'
    return zipped(
        {
            "_rels/.rels": link("officeDocument", "ppt/presentation.xml"),
            "ppt/presentation.xml": f"<p:presentation {names}>{slides}</p:presentation>",
            "ppt/_rels/presentation.xml.rels": link("slide", "slides/slide1.xml"),
            "ppt/slides/slide1.xml": f"<p:sld {names}><p:cSld>{shapes}</p:cSld></p:sld>",
        }
    )


def pdf(rows):
    sheet = Sheet()
    for at, row in enumerate(rows):
        sheet.row(100 + 14 * at, *row, places=(300, 420), **({} if at else {"font": BOLD}))
    return sheet.data()


FILES = {
    "csv": delimited,
    "tsv": lambda rows: delimited(rows, "\t"),
    "json": lambda rows: json.dumps(records(rows)),
    "lists.json": json.dumps,
    "split.json": lambda rows: json.dumps({"columns": rows[0], "data": rows[1:]}),
    "jsonl": lambda rows: "\n".join(map(json.dumps, records(rows))),
    "xml": xml,
    "html": lambda rows: f"<table>{tagged(rows, '<tr>{}', '<td>{}')}</table>",
    "head.html": lambda rows: f"<table>{tagged(rows[:-2], '<tr>{}', '<th>{}')}{tagged(rows[-2:], '<tr>{}', '<td>{}')}",
    "md": markdown,
    "xlsx": xlsx,
    "ods": lambda rows: open_document(rows, "spreadsheet"),
    "odt": lambda rows: open_document(rows, "text"),
    "docx": lambda rows: word("Figures", "They follow.", rows),
    "pptx": pptx,
    "pdf": pdf,
}
RESULTS = {"records": records, "lists": list, "Markdown": markdown, "CSV": delimited}


def sources_of(rows, way):
    return read_file(FILES[way](rows), f"a.{way}") if way in FILES else as_evidence("f", {}, RESULTS[way](rows))


def passing(success, cell, *claims):
    """Each claim cites the sentence that has the cell."""
    [source] = success.sources
    [cite] = [source.cite(at) for at, sentence in enumerate(source.sentences) if cell in sentence.text]
    return [text for text in claims if not claim_problem(Claim(text=text, cites=(cite,)), "What?", {0: source}, [cite])]


def years(form):
    return [["Item", "2022", "2023"], ["Rope", *map(form, (1200, 1850))], ["Tar", *map(form, (300, 410))]]


def firms(*units):
    return [["Firm", "Staff", "Revenue"], list(units), ["Acme", "120", "1250"], ["Birch", "45", "310"]]


THIS_YEAR, LAST_YEAR = "Rope sold 1,850 in 2023.", "Rope sold 1,200 in 2023."


@pytest.mark.parametrize("way", [*FILES, *RESULTS])
def test_a_table_means_the_same_in_every_format(way):
    for form in (str, "{:,} €".format, "CHF {:,}".format):
        assert passing(sources_of(years(form), way), "Rope", THIS_YEAR, LAST_YEAR) == [THIS_YEAR]
    true = ["Acme's revenue is $1,250 million.", "Acme has 120 staff."]
    false = ["Acme's revenue is $1,250.", "Acme's revenue is €1,250 million.", "Acme has 120 million staff."]
    for units in (("", "people", "USD millions"), ("Unit", "(people)", "($ in millions)"), ("", "", "$m")):
        assert passing(sources_of(firms(*units), way), "Acme", *true, *false) == true, units


@pytest.mark.parametrize(
    "form", ["{} kr", "R$ {},00", "{} zł", "₹{}", "{}円", "{} kg", "{} units", "{}*", "about {}", "{} (est.)", "{}/t"]
)
def test_a_figure_keeps_its_column_whatever_stands_around_it(form):
    assert passing(sources_of(years(form.format), "csv"), "Rope", THIS_YEAR, LAST_YEAR) == [THIS_YEAR]


@pytest.mark.parametrize(
    "value",
    [
        {"Item": "Rope", "2022": 1200, "2023": 1850},
        {"item": "Rope", "sales_2022": 1200, "sales_2023": 1850},
        {"name": "Rope", "sales": {"2022": 1200, "2023": 1850}},
        {"Rope": {"2022": 1200, "2023": 1850}, "Tar": {"2022": 300, "2023": 410}},
        {"Item": ["Rope", "Tar"], "2022": [1200, 300], "2023": [1850, 410]},
        {"data": [{"Item": "Tar", "2023": 410}, {"2023": 1850, "Item": "Rope", "2022": 1200, "tags": [{"a": 1}]}]},
        {"Item": "Rope", "2022": 1200, "2023": 1850} | {f"note {n}": "a long remark " * 5 for n in range(30)},
    ],
)
def test_records_of_any_shape_keep_their_columns(value):
    for success in (read_file(json.dumps(value), "a.json"), as_evidence("f", {}, value)):
        assert passing(success, "1850", THIS_YEAR, LAST_YEAR) == [THIS_YEAR]


@pytest.mark.parametrize(
    ("record", "true", "false"),
    [
        ({"python": "3.10"}, "It needs version 3.10.", "It needs version 3.11."),
        ({"temp": 3}, "It is 3 degrees.", "It is -3 degrees."),
        ({"weight_kg": 5}, "It weighs 5,000 g.", "It weighs 5 lb."),
        ({"price_per_kg": 5}, "It costs $5.", "It costs $6."),
        ({"sales_millions": 5}, "Sales were 5 million.", "Sales were 5."),
        ({"Sales (in millions)": None, "Staff": 5}, "It has 5 staff.", "It has 5 million staff."),
        ({"price": "R$ 1.200"}, "It costs R$ 1,200.", "It costs €1,200."),
    ],
)
def test_a_value_is_read_with_its_key(record, true, false):
    assert passing(as_evidence("f", {}, record), ":", true, false) == [true]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("Firm,Share,Load\n,%,kg\nAcme,4,5", "Firm: Acme; Share (%): 4; Load (kg): 5"),
        ("Firm,Staff,Sales\n,,€m\nAcme,3,4", "Firm: Acme; Staff: 3; Sales (€m): 4"),
        ("Firm,Town,Sales\n-,-,'000\nAcme,Oslo,4", "Firm: Acme; Town: Oslo; Sales ('000): 4"),
        ("Depth,Flow\nm,l/s\n4,5", "Depth (m): 4; Flow (l/s): 5"),
        ("Id,Day,Hay,Land\n,d.m.y,t,ha\nA,1.2.24,4,5", "Id: A; Day (d.m.y): 1.2.24; Hay (t): 4; Land (ha): 5"),
        ("Farm,Hay\nUnits,bales\nVarn,4", "Farm: Varn; Hay (bales): 4"),
        ("Name,Mon,Tue\nAnn,h,x\nBo,4,5\nCy,6,7\nDi,8,9", "Name: Ann; Mon: h; Tue: x"),
        ("Name,Mark,Rank\n,absent,excused\nBo,4,5\nCy,6,7", "Mark: absent; Rank: excused"),
        ("Name,Unit,Price\n,kg,\nRope,m,5\nTar,l,6", "Unit: kg"),
        ("Name,Staff,Sales\nUnit,4,5\nBo,6,7", "Name: Unit; Staff: 4; Sales: 5"),
        ("Name,Staff,Sales\n,people,5\nBo,6,7\nCy,8,9", "Staff: people; Sales: 5"),
    ],
)
def test_a_row_of_units_is_told_from_a_row_of_data(text, first):
    assert quotes(text, "a.csv")[0] == first


def test_a_results_first_row_is_no_header_just_because_it_lacks_a_figure():
    for first in (("Ann", "Oslo", "pending"), ("Ann", None, None)):
        [source] = as_evidence("f", {}, [first, ("Bo", "Varn", 6), ("Cy", "Tana", 7)]).sources
        assert [sentence.text for sentence in source.sentences[1:]] == ["Bo, Varn, 6", "Cy, Tana, 7"]
