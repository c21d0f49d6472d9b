"""A table's rows carry the right header and scale, or none."""

import pytest
from files import quotes
from hypothesis import example, given
from hypothesis import strategies as st

from research_agent.documents.tables.grid import tables
from research_agent.documents.tables.table import Cell


def test_a_filings_table_joins_its_signs_to_its_figures():
    page = """<p>(In millions)</p><p>(Unaudited)</p><table>
    <tr><td><td><td colspan=7><b>Year ended</b>
    <tr><td><td><td colspan=3><b>2023</b><td><td colspan=3><b>2022</b>
    <tr><td colspan=9>Sales:
    <tr><td>Europe<td><td>$<td>1,305<td><td><td>$<td>(74<td>)
    <tr><td>Asia<sup>(1)</sup><td><td colspan=2>5,034<td><td><td colspan=2>5,034<td>
    <tr><td>Margin<td><td><td>12<td>%<td><td><td>(3<td>)%</table>"""
    assert quotes(page, "a.html")[2:] == [
        "(In millions) — Sales:",
        "(In millions) — Europe; Year ended 2023: $1,305; Year ended 2022: $(74)",
        "(In millions) — Asia [note 1]; Year ended 2023: 5,034; Year ended 2022: 5,034",
        "(In millions) — Margin; Year ended 2023: 12%; Year ended 2022: (3)%",
    ]


@pytest.mark.parametrize(
    ("rows", "last"),
    [
        ("<caption>Sales ($m)</caption><tr><th>Land<th>2023<tr><td>NO<td>5", "Sales ($m) — Land: NO; 2023: 5"),
        ("<tr><th>(in millions)<th>2023<tr><td>NO<td>5", "(in millions) — NO; 2023: 5"),
        ("<tr><th><th>2023<tr><td><td>(in thousands)<tr><td>NO<td>5", "(in thousands) — NO; 2023: 5"),
        ("<tr><th>Land<th>Area<tr><td>NO<td>5<tr><th>River<th>Length<tr><td>Tana<td>9", "River: Tana; Length: 9"),
        ("<tr><th>Land<th>Area<tr><td>NO<td>5<tr><th>Total<th>5", "Land: Total; Area: 5"),
        (
            "<tr><td><td>2023<td>2022<tr><td>A<td>5<td>6<tr><td><td>2021<td>2020<tr><td>A<td>7<td>8",
            "A; 2021: 7; 2020: 8",
        ),
        ("<tr><th>Item<th>Unit<th>Sum<tr><td>Rope<td>$<td>5", "Item: Rope; Unit: $; Sum: 5"),
        ("<tr><th>Rank<th>Name<th>Sum<tr><th>1<th>Ann<td><tr><th>2<td>Bo<td>5", "Rank: 2; Name: Bo; Sum: 5"),
        ("<tr><td><b>Ann</b> Lee<td><b>Oslo</b> east<tr><td>Bo<td>Varn", "Bo: Varn"),
        ("<tr><td>Mon<td>shut<td>shut<tr><td>Tue<td>9<td>17", "First row: Mon; shut; shut — Tue; 9; 17"),
        ("<tr><th>Name<td>Ann<th>Town<td>Oslo<tr><th>Age<td>40<th>Staff<td>12", "Age; 40; Staff; 12"),
        ("<tr><td>Name<td>Ann<tr><td>Age<td>40", "Age: 40"),
        ("<tr><th colspan=2>Varn<tr><th>Height<td>47<tr><th>Built<td>1871", "Built: 1871"),
    ],
)
def test_a_row_has_its_own_header_and_scale(rows, last):
    assert quotes(f"<table>{rows}</table>", "a.html")[-1] == last


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("Acme,Oslo,120\nBorvik,Bergen,45", "Borvik; Bergen; 45"),
        ("Acme,2020-01-02\nBorvik,2021-03-04", "Borvik: 2021-03-04"),
        ("Ann,a@b.org,Oslo\nBo,b@b.org,Varn", "Bo; b@b.org; Varn"),
        ("Ann,Oslo,cook\nBo,Oslo,pilot", "Bo; Oslo; pilot"),
        ("Ann,Oslo,cook\nBo,Varn,pilot", "First row: Ann; Oslo; cook — Bo; Varn; pilot"),
        ("fish,habitat\nCod,Sea\nPike,Lake", "fish: Pike; habitat: Lake"),
        ("Task,Owner\nPaint,Bo", "Task: Paint; Owner: Bo"),
        ("Ann,Oslo,Product Owner\nBo,Varn,Cook", "First row: Ann; Oslo; Product Owner — Bo; Varn; Cook"),
        ("Name,Home\nBo,Varn", "Name: Bo; Home: Varn"),
        ("Exported,2019-01-13\nFirm,Town,Staff\nBorvik,Bergen,45", "Firm: Borvik; Town: Bergen; Staff: 45"),
        (
            "Staff list,,\n,,\nFirm,Town,Staff\n\nAcme,Oslo,4\n\nBorvik,Varn,n/a",
            "Staff list — Firm: Borvik; Town: Varn; Staff: n/a",
        ),
        ("Town,Area\nOslo,454\n\nRiver,Length\nTana,361", "River: Tana; Length: 361"),
        (",2023,,2024,\nItem,Q1,Q2,Q1,Q2\nRope,1,2,3,4", "Item: Rope; 2023 Q1: 1; 2023 Q2: 2; 2024 Q1: 3; 2024 Q2: 4"),
        ("Item,2023,,2024,\n,Q1,Q2,Q1,Q2\nRope,1,2,3,4", "Item: Rope; 2023 Q1: 1; 2023 Q2: 2; 2024 Q1: 3; 2024 Q2: 4"),
        ("Sales ($m),Staff\n4,5", "Sales ($m): 4; Staff: 5"),
        ("ITEM,RANK\nRope,5", "ITEM: Rope; RANK: 5"),
        ("Exported,2019-01-13\nFirm,Staff\nAcme,120", "Firm: Acme; Staff: 120"),
        ("Item,2023\nRent,500", "Item: Rent; 2023: 500"),
        ("Peru,Cape Town\nChad,Varn", "First row: Peru; Cape Town — Chad; Varn"),
        ("Ann,2020-01-02\nBo,pending\nCy,2021-03-04", "Cy: 2021-03-04"),
        ("Depth,Flow\n(m),(l/s)\n4,5", "Depth (m): 4; Flow (l/s): 5"),
        ("Town,Area\nOslo,454\n\nSource: a census", "Source: a census"),
    ],
)
def test_a_data_files_header_is_never_guessed(text, last):
    assert quotes(text, "a.csv")[-1] == last


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (
            "<ol start=3><li>Mix it. Wait.<li value=7>Bake<ol type=a><li>well</ol></ol>",
            ["3. Mix it.", "Wait.", "7. Bake", "a. well"],
        ),
        ("<ol reversed style='list-style: upper-roman'><li>Two<li>One</ol>", ["II. Two", "I. One"]),
        ("<ol style='list-style:none'><li>Plain</ol><ol><li>(a) Own</ol>", ["Plain", "(a) Own"]),
        ("<p>Now <span style='text-decoration: red line-through'>400</span>550", ["Now 550"]),
        (
            "<style>.price > .was, .old b {text-decoration-line:line-through}</style>"
            "<p class=price>Now <i class=was>4</i>5<p class=old>Or <b>6</b>7<p class=was>8",
            ["Now 5", "Or 7", "8"],
        ),
        (
            "<style>.tabs p {display:none} .tabs p:first-child {display:block}</style><div class=tabs><p>Seen</div>",
            ["Seen"],
        ),
        (
            "<p>It has 24<sup><a href=#n>3</a></sup> of 2<sup>32</sup>, x<sup>n+1</sup>",
            ["It has 24 [note 3] of 2^32, x^(n+1)"],
        ),
        ("<p>It is 2<sup>2<sup>3</sup></sup> or x<sup>a<sub>1</sub></sup>", ["It is 2^(2^3) or x^a1"]),
        ("<p>It is 2<sup>(3+1)<sup>2</sup></sup>", ["It is 2^((3+1)^2)"]),
        ("<p>It has 24<sup><sup>4</sup>–<sup>7</sup></sup>", ["It has 24 [note 4–7]"]),
        ("<style>.c3{vertical-align:super}</style><p>It has 240<sup><a class=c3>3</a></sup>", ["It has 240 [note 3]"]),
        ("<style>.c3{vertical-align:super}</style><p>It has 240<span class=c3>3</span>", ["It has 240 [note 3]"]),
        ("<style>.n{position:relative;top:-.5em}</style><p>It has 2<a class=n href=#n>3</a>", ["It has 2 [note 3]"]),
        ("<p>12<sup>1</sup>, 4.5<sup>a</sup>, 3<sup>1</sup>/<sub>2</sub>", ["12 [note 1], 4.5 [note a], 3 1/2"]),
        ("<p>50 <font face=Symbol>m</font>g or 5 <span style='font-family:Symbol'>m</span>l", ["50 μg or 5 μl"]),
        ("<style>.b{display:block}</style><p><span class=b>400</span><span class=b>550</span>", ["400 550"]),
        ("<div style='display:flex'><b>12</b><b>34</b></div><p><span>5</span><span>6</span>", ["12 34", "56"]),
        (
            "<style>.r{list-style:upper-roman} ol ol{list-style-type:lower-alpha}</style>"
            "<ol><li>Mix<ol><li>well</ol><ol class=r><li>Bake</ol></ol>",
            ["1. Mix", "a. well", "I. Bake"],
        ),
        ("<style><!-- @media screen{.x{display:none}} --></style><p class=x>No<p>Yes", ["Yes"]),
        ("<p>It is <math><msup><mn>10</mn><mn>6</mn></msup><mfrac><mn>1</mn><mn>2</mn></mfrac>", ["It is 10^6 1/2"]),
        ("<p>It is 10<span style='vertical-align:super'>6</span>, or 11<sub>2</sub>", ["It is 10^6, or 11_2"]),
    ],
)
def test_a_page_reads_as_it_is_shown(markup, expected):
    assert quotes(markup, "a.html") == expected


NESTED = st.recursive(
    st.sampled_from(["", "1", "24", "–", "It is long."]),
    lambda inner: st.builds(
        lambda tag, parts: f"<{tag}>{''.join(parts)}</{tag}>",
        st.sampled_from("sup sub math msup a em li td table".split()),
        st.lists(inner, min_size=1, max_size=3),
    ),
)


@given(NESTED)
@example("<math><math>1</math></math>")
def test_no_nesting_of_tags_loses_the_page(markup):
    assert "The pier is long." in quotes(f"<p>The pier is long.</p><div>{markup}</div>", "a.html")


@pytest.mark.parametrize(
    "above",
    [
        "<p>Sums are in millions. The board reviews them each quarter. They follow.</p><table>",
        f"<table><caption>Sales of {'rope and ' * 40}tar (in millions)</caption>",
    ],
)
def test_a_scale_is_found_in_a_long_introduction(above):
    assert "in millions" in quotes(f"{above}<tr><th>Land<th>2023<tr><td>NO<td>5</table>", "a.html")[-1]


WORDS = ["", "", "$", ")", "%", "2023", "2022", "(in millions)", "Name", "rope", "1,305", "(74", "n/a"]
CELLS = st.tuples(
    st.builds(Cell, st.sampled_from(WORDS), st.booleans(), st.booleans()), st.sampled_from([1, 1, 1, 2, 5])
)


@given(st.lists(st.lists(CELLS, max_size=5), max_size=8), st.booleans())
def test_no_grid_loses_a_cell(rows, is_data_file):
    grid = [[cell for cell, span in row for _ in range(span)] for row in rows]
    kept = str(list(tables(grid, is_data_file)))
    assert [cell.text for row in grid for cell in row if cell.text not in kept] == []
