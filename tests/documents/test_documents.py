"""Bytes to sentences."""

import contextlib
import io

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from files import pdf, word
from hypothesis import given
from hypothesis import strategies as st
from servers import html

from research_agent.core.outcomes import CallFailed
from research_agent.core.text.words import estimate_tokens, squeeze
from research_agent.documents.blocks import MAX_CODE_TOKENS, Block, sentences
from research_agent.documents.read import read_source


def read(data, kind="text/html"):
    return read_source(data.encode() if isinstance(data, str) else data, kind, "https://example.org/a/").sources[0]


def texts(*args):
    return [sentence.text for sentence in read(*args).sentences]


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. Ames met E.I. du Pont in the U.S. in 1802.", "Version 3.7.0 followed."],
        ["大桥长六百四十米。", "它于1931年通车！", "谁建的？"],
        ["橋の長さは640メートルです。", "1931年に開通しました。"],
        ["Die Brücke wurde am 3. Mai 1931 eröffnet.", "Sie ist lang und nicht breit."],
    ],
)
def test_sentences_are_cut_in_each_language(expected):
    assert texts(html("t", ("" if expected[0][0] > "\u3000" else " ").join(expected))) == expected


def test_a_table_row_carries_its_column_names_across_spans():
    table = """<table><tr><th rowspan=2>Bridge<th colspan=2>Size<tr><th>long<th>wide
        <tr><td>Ostrel<td rowspan=2>640<td>12<tr><td>Varn<td>9</table>"""
    assert texts(html("t", table)) == [
        "Bridge: Ostrel; Size long: 640; Size wide: 12",
        "Bridge: Varn; Size long: 640; Size wide: 9",
    ]


def test_code_keeps_its_whitespace_and_items_their_terms_and_headings():
    page = html("t", "<h2>Modes</h2><dl><dt>--soft<dd><p>Keeps it. Truly.</dl><pre>if a:\n    b()  # c. D</pre>")
    assert [(s.text, s.kind, s.heading) for s in read(page).sentences] == [
        ("Modes", "heading", "Modes"),
        ("--soft: Keeps it.", "item", "Modes › --soft"),
        ("Truly.", "text", "Modes › --soft"),
        ("if a:\n    b()  # c. D", "code", "Modes"),
    ]


def test_hidden_text_and_terminal_codes_are_not_evidence():
    page = html("t", "<p hidden>No.</p><p style='DISPLAY:NONE'>No.</p><script>no</script>", "Y\u200bes&#27;[2J.")
    assert texts(page) == ["Yes."]


@pytest.mark.parametrize(
    "style",
    [
        "font-size:0", "font: 0/0 a", "font-size: 1px", "opacity:0", "position:absolute; left:-9999px",
        "text-indent:-999em", "height:0;overflow:hidden", "clip:rect(0,0,0,0)", "color:transparent",
        "color:#FFF;background:white", "display:/**/none !important",
    ],
)  # fmt: skip
def test_text_that_a_style_hides_is_not_evidence(style):
    assert texts(html("t", f"<p style='{style}'>No <b>no</b>.</p>", "Yes.")) == ["Yes."]
    sheet = f"<style>@import 'a'; @media print {{ .b {{ color: red }} }} p, .x, #y {{ {style} }}</style>"
    assert texts(html("t", sheet, "<p class='a x'>No.</p><p id=y>No.</p>", "Yes.")) == ["Yes."]


@pytest.mark.parametrize(
    "markup",
    [
        "<p style='opacity:0; transform:translateY(9px)'>Seen.</p>",
        "<p style='opacity:0.5; font-size:0.9em; left:-10px'>Seen.</p>",
        "<div style='font-size:0'><p class=column>Seen.</p></div>",
        "<p hidden=until-found>Seen.</p>",
        "<style>.tab {display:none} .tab.open {display:block}</style><p class='tab open'>Seen.</p>",
        "<style>@media (max-width:600px) {.wide {display:none}}</style><p class=wide>Seen.</p>",
        "<div aria-hidden=true><main>Seen.</main></div>",
        "<aside>Seen.</aside>",
        "</body></html><p>Seen.",
        "<style>.tab {display:none} .on {display:block}</style><p class='tab on'>Seen.</p><p class=tab>No.</p>",
        r"<style>.hidden{display:none} @media (min-width:9px){.md\:block{display:block}}</style>"
        "<p class='hidden md:block'>Seen.</p>",
        "<style media='(max-width:600px)'>.wide {display:none}</style><p class=wide>Seen.</p>",
        "<style>.row {font-size:0} .row p {font-size:16px}</style><div class=row><p>Seen.</p></div>",
        "<style>.a:not(.ready) p, .a:not(:hover), [v-cloak], .a::before {display:none}</style>"
        "<div class=a v-cloak><p>Seen.",
        "<style>.a p {display:none} .a:hover p {display:block}</style><div class=a><p>Seen.",
        "<style>.a > :first-child {display:none} .a.on > * {display:block}</style><div class=a><p>Seen.",
        "<style>[data-x] {opacity:0} [data-x].shown {opacity:1}</style><p data-x>Seen.",
        "<style>.a {display:none} #b p {display:block}</style><div id=b><p class=a>Seen.</div><p class=a>No.",
        "<style>.a {max-height:0; overflow:hidden} .on {max-height:9em}</style><p class='a on'>Seen.",
        "<style>.a {display:none; &.on {display:block}} .b {opacity:0; @media (width>9px) {opacity:1}}</style>"
        "<p class='a b'>Seen.",
        "<style>@media print {p[data-x] {display:none}} @supports not (top:0) {.a {display:none}}</style>"
        "<p class=a data-x>Seen.",
        "<style>[hidden] {display:none}</style><p hidden=until-found>Seen.",
        "<style>.a {display:none} .b {content:'}'} .a {display:block}</style><p class=a>Seen.",
        "<style>/* } .a {display:none} */ .a:what(, |, [*|b] {display:none}</style><p class=a>Seen.",
        pytest.param(
            f"<style>.a {{top:{'(' * 30_000}}}</style><p class=a style='top:{'9' * 5000}'>Seen.", id="endless"
        ),
        "<div hidden id='S:0'>Seen.</div><dialog>No.</dialog><video>No.</video>",
        "<div class=cookie-bars>Seen.</div><div class=cookieBar>No.</div>",
        "<div><template shadowrootmode=open>Seen.</template></div>",
        "<footer><a href=/a>About</a><p>Seen.</p></footer>",
        "<nav><a href=/>Home</a><div><p>Seen.",
    ],
)
def test_text_that_a_person_sees_is_kept(markup):
    assert texts(html("t", markup)) == ["Seen."]


@pytest.mark.parametrize(
    "selector", ["p[data-x]", "[data-x='a, .b']", ".a > :nth-child(2n + 3)", "p:last-child", ".b + p", r".c\:d"]
)
def test_a_sheet_hides_by_attribute_and_by_place(selector):
    page = "<div class=a><script></script><p class=b>Yes.<p class=c:d data-x='a, .b'>No.</div>"
    assert texts(f"<style><![CDATA[ {selector} {{display:none}} ]]></style>{page}") == ["Yes."]


def test_a_huge_sheet_still_hides_by_a_class():
    def read_with(rule):
        sheet = "".join(rule % number for number in range(30_000))
        return texts(f"<style>.b {{display:none}} {sheet}</style><p class=a>One.<p class=b>Two.")

    assert read_with(".other%d {display:none}") == ["One."]
    assert read_with(".a:nth-child(%d) {display:none}") == ["One."]


@pytest.mark.parametrize(
    ("markup", "last"),
    [
        ("<p>It costs <del>$49</del><ins>$29</ins>.", "It costs $29."),
        ("<p>Built by <button>Ada</button> in 1871.", "Built by Ada in 1871."),
        ("<footer><p>Written by <b><a href=/a>Ada</a></b> in May.", "Written by Ada in May."),
        ("<h2>Using C#</h2>", "Using C#"),
        ("<dl><div><dt>Height<dd>47 m</div></dl>", "Height: 47 m"),
        (
            "<p>It has <span class=mathml style='display:none'><math alttext='2^6'><mn>2</mn></math></span> sides.",
            "It has 2^6 sides.",
        ),
        (
            "<table><tr><td>Name<td>Height<td>Built<tr><td>Varn<td>47<td>1871</table>",
            "Name: Varn; Height: 47; Built: 1871",
        ),
        ("<table><tr><td><b>Name</b><td><b>Open</b><tr><td>Varn<td><img alt=Yes></table>", "Name: Varn; Open: Yes"),
        ("<table><thead><th>Plan<th>Price</thead><tr><td><h3>Pro</h3><td>47</table>", "Plan: Pro; Price: 47"),
    ],
)
def test_words_stay_with_what_they_belong_to(markup, last):
    assert texts(html("t", markup))[-1] == last


def test_a_merged_word_cell_counts_in_each_of_its_rows():
    document, out = docx.Document(), io.BytesIO()
    table = document.add_table(3, 3)
    for at, text in enumerate(["Site", "Part", "Height", "Varn", "tower", "47", "", "mast", "12"]):
        table.cell(*divmod(at, 3)).text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    document.save(out)
    assert texts(out.getvalue(), "")[-1] == "Site: Varn; Part: mast; Height: 12"


@pytest.mark.parametrize(
    "markup",
    [
        "<p class=date>Posted 03/04/2024</p>",
        '<p>On <time datetime="2001-05-06">a Sunday</time> it fell.</p>',
        '<div id=comments><ol><li><div><div><time datetime="2020-01-02">then</time>',
        '<script type="application/ld+json">{"review": [{"datePublished": "2020-01-02"}]}</script>',
        "<span class=expiry-date>2020-01-02</span><span class=date hidden>2020-01-02</span>",
        "</article><header><span class=date>2020-01-02</span></header>",
    ],
)
def test_another_things_date_is_not_the_pages(markup):
    assert read(html("t", "Text.", markup)).date is None


def test_noscript_counts_only_when_it_holds_the_article():
    assert texts(html("t", "<noscript>No.</noscript>", "Yes.")) == ["Yes."]
    assert texts(html("t", f"<noscript><p>{'Long. ' * 300}</p></noscript>"))[0] == "Long."


def test_links_follow_the_base_and_hidden_ones_are_left_out():
    page = "<base href=/b/><nav><a href=about>About</a></nav><p>See <a href=c>this</a><a hidden href=d>d</a>."
    links = read_source(page.encode(), "text/html", "https://example.org/a/").links
    assert [link.url for link in links] == ["https://example.org/b/c", "https://example.org/b/about"]


@pytest.mark.parametrize(
    "stated",
    [
        '<script type="application/ld+json">{"datePublished": "2021-04-05"}</script>',
        '<header><time datetime="2021-04-05">Monday</time></header>',
        '<span class="post-date">April 5, 2021</span>',
        "<div>发布时间：2021年4月5日</div>",
    ],
)
def test_a_dateline_is_a_stated_date(stated):
    assert read(html("t", stated, "It opened on 3 May 1999.")).date == "2021-04-05"


def test_only_a_stated_date_is_kept():
    guesses = (
        '<link rel=canonical href="https://example.org/2018/02/03/a"><meta property=og:image content=/2017/02/03/a.png>'
        '<div class=comment><time datetime="2020-01-02">then</time></div>'
    )
    page = html("t", "It opened on 3 May 1999, and closed 2001-02-03 10:00:00.", "© 2019", guesses)
    assert read(page).date is None
    meta = '<head><meta property="article:published_time" content="2021-04-05T10:00:00Z">'
    assert read(page.replace("<head>", meta)).date == "2021-04-05"


def test_a_declared_charset_is_obeyed():
    page = html("桥", "林镕主持修建。").replace("<head>", '<head><meta charset="gb2312">')
    assert texts(page.encode("gbk")) == ["林镕主持修建。"]


@pytest.mark.parametrize("kind", ["text/plain", "text/markdown"])
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_text_reads_the_same_however_it_was_saved(kind, encoding, newline):
    text = "Café\n====\n\nThe first line is wrapped in the middle of its\nsentence.\n\n"
    text += "大桥长\n六百米。\n\n- one\n- two\n\n```\na  b\n```\n"
    source = read(text.replace("\n", newline).encode(encoding), kind)
    assert source.title == "Café"
    assert [s.text for s in source.sentences] == [
        "The first line is wrapped in the middle of its sentence.", "大桥长六百米。", "one", "two", "a  b",
    ]  # fmt: skip


def test_a_pdf_is_known_by_its_bytes_and_numbers_its_pages():
    found = read(pdf("One.", "Two."), "application/octet-stream").sentences
    assert [(sentence.text, sentence.page) for sentence in found] == [("One.", 1), ("Two.", 2)]


def test_a_word_document_keeps_its_tables():
    source = read(word("Bridges", "A list.", [("Name", "Length", "Built"), ("Ostrel", "640", "1931")]), "")
    assert source.title == "Bridges" and source.sentences[-1].text == "Name: Ostrel; Length: 640; Built: 1931"
    assert texts(word("Ann", "", [("Age", "40"), ("Town", "Varn")]), "")[1:] == ["Age: 40", "Town: Varn"]


def test_tracked_changes_in_word_are_read_as_accepted():
    document, out = docx.Document(), io.BytesIO()
    runs = "<w:r><w:t>It is</w:t></w:r><w:del><w:r><w:delText>x</w:delText></w:r></w:del>"
    runs += '<w:ins><w:r><w:t xml:space="preserve"> not 10</w:t></w:r></w:ins>'
    runs += '<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>6</w:t></w:r>'
    control = f"<w:sdt {nsdecls('w')}><w:sdtContent><w:p>{runs}</w:p></w:sdtContent></w:sdt>"
    document.element.body.insert(0, parse_xml(control))
    document.save(out)
    assert texts(out.getvalue(), "") == ["It is not 10^6"]


def test_a_tag_that_markdown_only_mentions_is_text():
    text = "Add a <script> tag to <branch>.\n\nIt is <b>bold</b>.<!-- no -->"
    assert texts(text, "text/markdown") == ["Add a <script> tag to <branch>.", "It is bold."]


def test_plain_text_tells_lists_rules_and_fences_from_prose():
    text = "The number of people who were hurt in the fall was\n12. Run:\n```\na  b\n```\n\n-----\n\nEnd.\n\n-----"
    found = read(text, "text/plain").sentences
    assert "was 12." in found[0].text and [s.text for s in found if s.kind == "code"] == ["a  b"]


def test_unclosed_inline_tags_do_not_make_a_page_unreadable():
    assert texts("<font>" * 900 + "Deep.") == ["Deep."]


@pytest.mark.parametrize(
    ("data", "kind", "reason"),
    [
        (b"", "text/html", "empty_content"),
        (b"\x89PNG", "image/png", "unsupported_type"),
        (b"\x89PNG" + bytes(99), "text/html", "unsupported_type"),
        (b"<div>" * 2100, "text/html", "too_large"),
        (b"[" * 300 + b"]" * 300, "application/json", "too_large"),
        (b"%PDF-1.4 cut", "application/pdf", "unreadable"),
        (b"PK\x03\x04 cut", "", "unreadable"),
    ],
)
def test_a_document_without_text_says_why(data, kind, reason):
    with pytest.raises(CallFailed) as failure:
        read(data, kind)
    assert failure.value.reason == reason


@given(st.lists(st.sampled_from(["word ", "Dr. ", "3.5", ". ", "。", "字", '"', "(", "\n", "x" * 700, "语" * 150])))
def test_splitting_loses_no_text_and_bounds_each_sentence(parts):
    for kind in ("text", "row", "code"):
        found = [sentence.text for sentence in sentences([Block("".join(parts), kind=kind)])]
        assert squeeze("".join(found)) == squeeze("".join(parts))
        assert all(estimate_tokens(text) <= MAX_CODE_TOKENS for text in found)


TAGS = "p div ul li dl dt dd table tr td th h1 h2 pre br b caption".split()


@given(st.lists(st.sampled_from([f"<{slash}{tag}>" for tag in TAGS for slash in ("", "/")]), max_size=25))
def test_no_tag_soup_loses_a_word(tags):
    kept = ""
    with contextlib.suppress(CallFailed):
        page = "<title>t</title>" + "".join(f"{tag} word{n}x " for n, tag in enumerate(tags))
        kept = " ".join(f"{sentence.heading} {sentence.text}" for sentence in read(page).sentences)
    assert [n for n in range(len(tags)) if f"word{n}x" not in kept] == []
