"""Word documents read as Word shows them."""

import pytest
from files import placed, quotes, read_file, zipped

from research_agent.core.outcomes import CallFailed
from research_agent.documents.citing.read import read_citing

USUAL = "http://schemas.openxmlformats.org/{}/2006/{}"
STRICT = "http://purl.oclc.org/ooxml/{}/{}"


def word(body, spaces=USUAL, links=(), **parts):
    names = {"w": "wordprocessingml main", "r": "officeDocument relationships", "m": "officeDocument math"}
    declared = " ".join(f'xmlns:{prefix}="{spaces.format(*name.split())}"' for prefix, name in names.items())
    declared += ' xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
    parts["document"] = f"<w:body>{body}</w:body>"
    relations = "".join(
        f'<Relationship Id="{id_}" Type="a/{kind}" Target="{to}"{more}/>' for id_, kind, to, more in links
    )
    files = {f"word/{name}.xml": f"<w:{name} {declared}>{content}</w:{name}>" for name, content in parts.items()}
    return zipped({**files, "word/_rels/document.xml.rels": f"<Relationships>{relations}</Relationships>"})


def run(text, look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def p(*runs, look=""):
    return f"<w:p><w:pPr>{look}</w:pPr>{''.join(each if '<' in each else run(each) for each in runs)}</w:p>"


def table(*rows):
    cells = ("".join(f"<w:tc>{cell if '<' in cell else p(cell)}</w:tc>" for cell in row) for row in rows)
    return "<w:tbl>" + "".join(f"<w:tr>{row}</w:tr>" for row in cells) + "</w:tbl>"


def field(code, result):
    begin, separate, end = (f'<w:r><w:fldChar w:fldCharType="{step}"/></w:r>' for step in ("begin", "separate", "end"))
    return f"{begin}<w:r><w:instrText>{code}</w:instrText></w:r>{separate}{run(result)}{end}"


RAISED = '<w:vertAlign w:val="superscript"/>'
HALF = "<m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f>"
STYLES = """<w:style w:styleId="Old"><w:rPr><w:strike/></w:rPr></w:style>
<w:style w:styleId="Older"><w:basedOn w:val="Old"/></w:style>
<w:style w:styleId="Loop"><w:basedOn w:val="Loop"/></w:style>"""


@pytest.mark.parametrize("spaces", [USUAL, STRICT])
@pytest.mark.parametrize(
    ("runs", "text"),
    [
        (["It is ", run("400", "<w:strike/>"), "550"], "It is 550"),
        (["It is ", run("400", '<w:rStyle w:val="Older"/>'), run("550", '<w:rStyle w:val="Loop"/>')], "It is 550"),
        ([run("Kept", '<w:rStyle w:val="Old"/><w:strike w:val="0"/>'), run(" no", "<w:vanish/>")], "Kept"),
        (["50 ", '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>', "g"], "50 μg"),
        (["50 ", run("m", '<w:rFonts w:ascii="Symbol"/>'), "g"], "50 μg"),
        (["50 ", run("\uf06d", '<w:rFonts w:hAnsi="Symbol"/>'), "g"], "50 μg"),
        (["It is 3", f"<m:oMath>{HALF}</m:oMath>"], "It is 3 1/2"),
        (["<m:oMath><m:r><w:rPr><w:strike/></w:rPr><m:t>4</m:t></m:r><m:r><m:t>5</m:t></m:r></m:oMath>"], "5"),
        (["Rope 1", "<w:r><w:tab/></w:r>", "305"], "Rope 1; 305"),
        (["10", run("-3", '<w:position w:val="8"/>')], "10^-3"),
        (["5", '<w:r><w:sym w:font="Webdings" w:char="F041"/></w:r>', "5"], "5\ufffd5"),
        (["3 × 10", run("−", RAISED), run("6", RAISED), " m", run("2", RAISED)], "3 × 10^−6 m^2"),
        (["It has 240", run("3", RAISED), " on the 2", run("nd", RAISED)], "It has 240 [note 3] on the 2nd"),
        (["It is ", f"<m:oMath><m:r><m:t>2</m:t></m:r>{HALF}</m:oMath>"], "It is 2(1/2)"),
        (["See ", field("REF a", "4.2"), field("PAGE", "7")], "See 4.2"),
        (["Due: ", f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr>{run('Pick')}</w:sdt>"], "Due:"),
    ],
)  # fmt: skip
def test_a_line_reads_as_it_looks(runs, text, spaces):
    assert quotes(word(p(*runs), spaces, styles=STYLES)) == [text]


def numbered(text, level, list_id=1):
    return p(text, look=f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{list_id}"/></w:numPr>')


def test_clauses_are_numbered_as_word_does():
    levels = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="{start}"/><w:numFmt w:val="{style}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for at, (start, style, text) in enumerate(
            [(4, "decimal", "%1."), (1, "decimal", "%1.%2"), (1, "lowerRoman", "(%3)")]
        )
    )
    anew = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>'
    numbering = f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>' + "".join(
        f'<w:num w:numId="{n}"><w:abstractNumId w:val="0"/>{more}</w:num>' for n, more in ((1, ""), (2, ""), (3, anew))
    )
    deleted = p(look='<w:numPr><w:ilvl w:val="1"/><w:numId w:val="1"/></w:numPr><w:rPr><w:del/></w:rPr>')
    body = [numbered("End", 0), numbered("Notice", 1), deleted, numbered("Pay. Soon.", 1), numbered("cash", 2)]
    body += [numbered("Law", 0, 2), numbered("Court", 1), numbered("Annex", 0, 3), numbered("Map", 0, 3)]
    assert placed(word("".join(body), numbering=numbering)) == [
        ("", "4. End"), ("4.1", "4.1 Notice"), ("4.2", "4.2 Pay."), ("4.2", "Soon."), ("4.2 (i)", "(i) cash"),
        ("", "5. Law"), ("5.1", "5.1 Court"), ("", "1. Annex"), ("", "2. Map"),
    ]  # fmt: skip


def test_notes_follow_their_paragraph_and_only_shown_margins_are_read():
    foot, end = (f'<w:r><w:{kind}noteReference w:id="7"/></w:r>' for kind in ("foot", "end"))
    margins = '<w:headerReference r:id="h"/><w:headerReference w:type="first" r:id="x"/><w:footerReference r:id="f"/>'
    data = word(
        p("It has 240.", foot, " It is old", end, ".") + p("Next.") + f"<w:sectPr>{margins}</w:sectPr>",
        links=[("h", "header", "top.xml", ""), ("x", "header", "no.xml", ""), ("f", "footer", "/WORD/foot.xml", "")],
        footnotes=f'<w:footnote w:id="7">{p("In May.")}</w:footnote>',
        endnotes=f'<w:endnote w:id="7">{p("Very.")}</w:endnote>',
        top=p("TK-5821"), no=p("Draft"), foot=p("Secret"),
    )  # fmt: skip
    assert placed(data) == [
        ("Page header", "TK-5821"), ("", "It has 240. [note 1]"), ("", "It is old [note i]."),
        ("Footnote 1", "In May."), ("Endnote i", "Very."), ("", "Next."), ("Page footer", "Secret"),
    ]  # fmt: skip


def test_a_text_box_is_read_once_after_its_paragraph():
    box = f"<w:drawing><w:txbxContent>{p('Boxed.')}</w:txbxContent></w:drawing>"
    forms = f"<mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
    both = f"<w:r><mc:AlternateContent>{forms}</mc:AlternateContent></w:r>"
    assert quotes(word(p("It is ", both, "whole."))) == ["It is whole.", "Boxed."]


def test_an_inner_table_keeps_its_header_and_its_rows_label():
    inner = table(["Pier", "Length", "Depth"], ["South", "85", "6"])
    assert quotes(word(table(["Varn", inner], ["Ost", "none"])))[-1] == "Varn — Pier: South; Length: 85; Depth: 6"


def test_links_are_kept():
    body = p(f'<w:hyperlink r:id="a">{run("One")}</w:hyperlink>', field('HYPERLINK "https://b.example/"', "Two"))
    read = read_file(word(body, links=[("a", "hyperlink", "https://a.example/", ' TargetMode="External"')]))
    assert [(link.url, link.title) for link in read.links] == [
        ("https://a.example/", "One"),
        ("https://b.example/", "Two"),
    ]


def test_what_was_not_read_is_named():
    inserted = '<w:altChunk r:id="a"/>'
    [warning] = read_file(word(p("Yes.", '<w:r><w:footnoteReference w:id="2"/></w:r>') + inserted), "a%20b.docx").unread
    assert warning.startswith("Part of a b.docx was not read: a footnote is missing from the file; an inserted file")
    with pytest.raises(CallFailed, match="an inserted file"):
        read_file(word(inserted))


def test_notes_start_again_in_a_section_that_says_so():
    first, second, third = (p("It is.", f'<w:r><w:footnoteReference w:id="{at}"/></w:r>') for at in range(3))
    anew = '<w:footnotePr><w:numFmt w:val="lowerLetter"/><w:numRestart w:val="eachSect"/></w:footnotePr>'
    body = first + p(look="<w:sectPr/>") + second + p(look="<w:sectPr/>") + third + f"<w:sectPr>{anew}</w:sectPr>"
    notes = "".join(f'<w:footnote w:id="{at}">{p("So.")}</w:footnote>' for at in range(3))
    assert [heading for heading, _ in placed(word(body, footnotes=notes))][1::2] == [
        "Footnote 1", "Footnote 2", "Footnote a",
    ]  # fmt: skip


def test_a_deleted_break_joins_two_paragraphs():
    assert quotes(word(p("The fee is", look="<w:rPr><w:del/></w:rPr>") + p(" not due."))) == ["The fee is not due."]


@pytest.mark.parametrize("read", [read_file, lambda data: read_citing(data, "", "a", "file:///a", "")])
def test_a_small_file_of_endless_markup_is_refused_before_its_tree_is_built(read):
    with pytest.raises(CallFailed, match="more markup than can be read"):
        read(word("<w:p/>" * 2_000_000))


def test_a_document_that_is_too_long_to_check_is_refused_by_its_stored_text():
    with pytest.raises(CallFailed, match="more than 500,000 characters"):
        read_citing(word(p("word " * 2_100_000)), "", "a", "file:///a", "")
