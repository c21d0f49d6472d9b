"""JSON, XML, CSV and feeds."""

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from research_agent.documents.read import read_source

ROWS = ["Bridge: Ostrel, old; Length: 640,5", "Bridge: Varn; Length: 007"]


def read(text, kind, name="a", encoding="utf-8"):
    return read_source(text.encode(encoding), kind, f"https://example.org/{name}")


def lines(*args, **kwargs):
    return [(sentence.heading, sentence.text) for sentence in read(*args, **kwargs).sources[0].sentences]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    ("encoding", "above"), [("utf-8", ""), ("utf-8-sig", "sep={0}\r\n"), ("utf-16", "List{0}\n\n")]
)
def test_a_csv_row_carries_its_column_names_however_it_was_saved(separator, encoding, above):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows(
        [["Bridge", "Length"], ["Ostrel,\nold", "640,5"], [], ["Varn", "007"]]
    )
    found = lines(above.format(separator) + out.getvalue(), "text/csv", encoding=encoding)
    assert [text for _, text in found if text != "List"] == ROWS


@pytest.mark.parametrize("kind", ["text/plain", "application/octet-stream", "application/vnd.ms-excel", ""])
def test_a_vague_type_gives_way_to_the_name(kind):
    assert lines("Bridge,Length\nVarn,007", kind, "a.CSV") == [("", ROWS[1])]


@pytest.mark.parametrize(
    ("text", "last"),
    [
        (",height\nOst,12\nVarn,47", "Varn; height: 47"),
        (",2019,2020\nNO,1,2", "NO; 2019: 1; 2020: 2"),
        ("# Source: NOAA, Boulder\n#\nyear,mean,unc\n2019,411,0.1", "year: 2019; mean: 411; unc: 0.1"),
        (
            "Source,Bank,\n\nUpdated,May,\nLand,Code,1960,1961\nNorway,NOR,5,6",
            "Land: Norway; Code: NOR; 1960: 5; 1961: 6",
        ),
        ("#,Name\n1,Varn", "#: 1; Name: Varn"),
        ("1,2\n3,4", "3; 4"),
        ('[["NAME", "POP"], ["Varn", 47]]', "NAME: Varn; POP: 47"),
    ],
)
def test_the_header_is_found_where_tools_put_it(text, last):
    assert lines(text, "application/json" if text[0] == "[" else "text/csv")[-1][1] == last


def test_html_is_read_as_html_whatever_it_is_called():
    assert lines("<!DOCTYPE html><p>Yes.", "application/pdf") == lines("<html><p>Yes.", "binary/octet-stream")


def test_json_records_carry_their_keys_and_their_path():
    text = (
        '{"name": "Ostrel", "version": 1.10, "open": true, "tags": ["a", "b"], "spans": [{"metres": 640, "x": null}]}'
    )
    assert lines(text, "application/ld+json") == [
        ("", "name: Ostrel; version: 1.10; open: true; tags: a, b"),
        ("Ostrel › spans", "metres: 640"),
    ]
    assert lines('{"a": 1}\n{"a": 2}\n', "application/x-ndjson") == [("", "a: 1"), ("", "a: 2")]
    assert lines('{"cut": "short', "application/json") == [("", '{"cut": "short')]


def test_xml_keeps_neighbouring_values_apart_and_reads_no_outside_entity(home):
    (home / "secret").write_text("secret")
    text = f'<!DOCTYPE r [<!ENTITY e SYSTEM "{home}/secret">]><r><b id="1"><m>6</m><n>40</n></b><b><m>&e;7</m></b></r>'
    first, second = lines(text, "text/xml")
    assert first == ("b", "id: 1; m: 6; n: 40") and "secret" not in second[1]


RSS = """<?xml version="1.0"?><rss version="2.0"><channel><title>News</title><item>
<title>Bridge &amp; pier</title><link>/b</link><pubDate>Mon, 05 Apr 2021 01:00:00 +0800</pubDate>
<description><![CDATA[<p>It is <b>open</b>.</p><p style="display:none">No.</p>]]></description>
</item></channel></rss>"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><title>News</title><entry><title>Bridge &amp; pier</title>
<link href="/b"/><updated>2021-04-05T10:00:00Z</updated><summary>It is open.</summary></entry></feed>"""


@pytest.mark.parametrize(("text", "kind"), [(RSS, "application/rss+xml"), (RSS, "text/html"), (ATOM, "text/xml")])
def test_a_feed_entry_has_its_own_date_and_link(text, kind):
    heading = "Bridge & pier (2021-04-05)"
    assert lines(text, kind) == [(heading, "Bridge & pier"), (heading, "It is open.")]
    assert (read(text, kind).sources[0].title, read(text, kind).links[0].url) == ("News", "https://example.org/b")


WORD = st.text("abc", min_size=4, max_size=6)


def leaves(value):
    inner = value.values() if isinstance(value, dict) else value
    return [value] if isinstance(value, str) else [leaf for item in inner for leaf in leaves(item)]


@given(
    st.recursive(
        WORD, lambda inner: st.lists(inner, min_size=1) | st.dictionaries(WORD, inner, min_size=1), max_leaves=12
    )
)
def test_no_json_value_is_lost(value):
    kept = " ".join(text for _, text in lines(json.dumps(value), "application/json"))
    assert [leaf for leaf in leaves(value) if leaf not in kept] == []


@given(st.lists(st.lists(WORD | st.just('a "b", c;'), min_size=2, max_size=5), max_size=6), st.sampled_from(",;\t"))
def test_no_cell_below_a_ragged_header_is_lost(rows, separator):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows([["One", "Two"], *rows])
    kept = " ".join(text for _, text in lines(out.getvalue(), "text/csv"))
    assert [cell for row in rows for cell in row if cell.isalpha() and cell not in kept] == []
