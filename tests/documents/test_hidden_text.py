"""Text that a person cannot see is no evidence, and text that a person can see stays."""

import io

import pytest
import xlsxwriter
from files import quotes, zipped
from pdfs import HEIGHT, Sheet

from research_agent.documents.html import stylesheet

SPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:p="urn:p" '
    'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main" '
    'xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"'
)
THEME = f"""<a:theme {SPACES}><a:themeElements><a:clrScheme><a:accent1><a:srgbClr val="FEFEFE"/></a:accent1>
<a:accent2><a:srgbClr val="102040"/></a:accent2></a:clrScheme></a:themeElements></a:theme>"""
WHITE, DARK = '<w:color w:val="FFFFFF"/>', '<w:shd w:val="clear" w:fill="102040"/>'
STYLES = f"""<w:style w:styleId="Pale"><w:rPr>{WHITE}</w:rPr></w:style>
<w:style w:styleId="Heir"><w:basedOn w:val="Pale"/></w:style>
<w:style w:type="table" w:styleId="Banded"><w:tblStylePr><w:tcPr>{DARK}</w:tcPr></w:tblStylePr></w:style>"""


def is_read(data, name="a"):
    text = " ".join(quotes(data, name))
    assert "Plain" in text
    return "Probe" in text


def p(look="", paragraph="", text="Probe"):
    return f"<w:p><w:pPr>{paragraph}</w:pPr><w:r><w:rPr>{look}</w:rPr><w:t>{text}</w:t></w:r></w:p>"


def cell(content, own="", table=""):
    return f"<w:tbl><w:tblPr>{table}</w:tblPr><w:tr><w:tc><w:tcPr>{own}</w:tcPr>{content}</w:tc></w:tr></w:tbl>"


def box(colour):
    fill = f'<p:spPr><a:solidFill><a:srgbClr val="{colour}"/></a:solidFill></p:spPr>'
    shape = f"<p:wsp>{fill}<p:txbx><w:txbxContent>{p(WHITE)}</w:txbxContent></p:txbx></p:wsp>"
    return f"<w:p><w:r><w:drawing>{shape}</w:drawing></w:r></w:p>"


WORD = {
    "white": (p(WHITE), False),
    "nearly white": (p('<w:color w:val="FAFAFA"/>'), False),
    "squeezed": (p('<w:w w:val="1"/>'), False),
    "condensed": (p('<w:w w:val="66"/>'), True),
    "one point": (p('<w:sz w:val="2"/>'), False),
    "a style's parent": (p(paragraph='<w:pStyle w:val="Heir"/>'), False),
    "a character style": (p('<w:rStyle w:val="Pale"/>'), False),
    "the theme's background": (p('<w:color w:val="000000" w:themeColor="background1"/>'), False),
    "the theme's accent": (p('<w:color w:themeColor="accent1"/>'), False),
    "dark on dark": (cell(p('<w:color w:themeColor="accent2"/>'), DARK), False),
    "a clear cell": (cell(p(WHITE), '<w:shd w:val="clear" w:fill="auto"/>'), False),
    "a white box": (box("FFFFFF"), False),
    "a dark box": (box("102040"), True),
    "a shade of white": (p('<w:color w:themeColor="background1" w:themeShade="80"/>'), True),
    "a style undone": (p('<w:color w:val="auto"/>', '<w:pStyle w:val="Pale"/>'), True),
    "a dark cell": (cell(p(WHITE), DARK), True),
    "a table's style": (cell(p(WHITE), table='<w:tblStyle w:val="Banded"/>'), True),
    "a dark paragraph": (p(WHITE + '<w:shd w:val="nil"/>', DARK), True),
    "a highlight": (p(WHITE + '<w:highlight w:val="darkBlue"/>'), True),
    "a cover": ("<w:p><w:r><w:drawing><p:anchor><p:wrapNone/></p:anchor></w:drawing></w:r></w:p>" + p(WHITE), True),
}


@pytest.mark.parametrize("case", WORD)
def test_word(case):
    body, is_seen = WORD[case]
    parts = {
        "word/document.xml": f"<w:document {SPACES}><w:body>{p(text='Plain')}{body}</w:body></w:document>",
        "word/styles.xml": f"<w:styles {SPACES}>{STYLES}</w:styles>",
        "word/theme/theme1.xml": THEME,
    }
    assert is_read(zipped(parts)) == is_seen


def fill(name):
    return f'<a:solidFill><a:schemeClr val="{name}"/></a:solidFill>'


def shape(ink="", paper="", x=0, size=1800, text="Probe", mark=""):
    place = f'<a:xfrm><a:off x="{x}" y="0"/><a:ext cx="9" cy="9"/></a:xfrm>'
    words = f'<p:txBody><a:p><a:r><a:rPr sz="{size}">{ink}</a:rPr><a:t>{text}</a:t></a:r></a:p></p:txBody>'
    return f"<p:sp><p:nvSpPr><p:nvPr>{mark}</p:nvPr></p:nvSpPr><p:spPr>{place}{paper}</p:spPr>{words}</p:sp>"


PLACE = '<p:ph idx="1"/>'
SLIDES = {
    "white": (shape(fill("bg1")), "", False),
    "one point": (shape(size=100), "", False),
    "dark on dark": (shape(fill("accent2"), fill("accent2")), "", False),
    "beside a dark shape": (shape(paper=fill("tx1"), x=50, text="") + shape(fill("bg1")), "", False),
    "in a dark shape": (shape(fill("bg1"), fill("accent2")), "", True),
    "over a dark shape": (shape(paper=fill("tx1"), x=5, text="") + shape(fill("bg1")), "", True),
    "a dark layout": (shape(fill("bg1")), f"<p:bg><p:bgPr>{fill('tx1')}</p:bgPr></p:bg>", True),
    "a dark placeholder": (shape(fill("bg1"), mark=PLACE), shape(paper=fill("tx1"), x=50, mark=PLACE), True),
}


@pytest.mark.parametrize("case", SLIDES)
def test_slides(case):
    shapes, layout, is_seen = SLIDES[case]
    link = '<R><Relationship Id="a" Type="a/{}" Target="{}.xml"/></R>'
    parts = {
        "ppt/presentation.xml": f'<presentation {SPACES}><sldIdLst><sldId r:id="a"/></sldIdLst></presentation>',
        "ppt/_rels/presentation.xml.rels": link.format("slide", "slide"),
        "ppt/slide.xml": f"<p:sld {SPACES}><p:cSld>{shape(text='Plain')}{shapes}</p:cSld></p:sld>",
        "ppt/_rels/slide.xml.rels": link.format("slideLayout", "layout"),
        "ppt/layout.xml": f"<p:sldLayout {SPACES}><p:cSld>{layout}</p:cSld></p:sldLayout>",
        "ppt/_rels/layout.xml.rels": link.format("slideMaster", "master"),
        "ppt/master.xml": "<master/>",
        "ppt/theme/theme1.xml": THEME,
    }
    assert is_read(zipped(parts)) == is_seen


def test_a_workbook():
    out, white = io.BytesIO(), {"font_color": "white"}
    with xlsxwriter.Workbook(out) as book:
        sheet = book.add_worksheet()
        looks = [white, {"font_size": 1}, {"theme": 0, "font_color": "navy", "bg_color": "navy"}]
        for row, look in enumerate(looks):
            sheet.write_row(row, 0, ["Secret", 77], book.add_format(look))
        sheet.write(3, 0, "Banner", book.add_format(white | {"bg_color": "navy"}))
        sheet.write(4, 0, "Ruled", book.add_format(white))
        sheet.conditional_format("A5", {"type": "no_blanks", "format": book.add_format({"bg_color": "red"})})
        sheet.write_rich_string(5, 0, "It is ", book.add_format(white), "not ", "paid")
    assert quotes(out.getvalue()) == ["Banner", "Ruled", "It is paid"]


def open_document(body, kind="text"):
    looks = {
        "White": '<text-properties color="#ffffff" background-color="transparent"/>',
        "Tiny": '<text-properties font-size="1pt"/>',
        "Dark": '<paragraph-properties background-color="#102040"/>',
        "Filled": '<graphic-properties fill="solid" fill-color="#102040"/>',
    }
    styles = "".join(f'<style name="{name}">{look}</style>' for name, look in looks.items())
    styles += '<style name="Heir" parent-style-name="White"/>'
    return zipped({"content.xml": f"<c><styles>{styles}</styles><body><{kind}>{body}</{kind}></body></c>"})


PALE = '<p style-name="White">Probe</p>'
OPEN = {
    '<p style-name="Heir">Probe</p>': False,
    '<p><span style-name="Tiny">Probe</span></p>': False,
    '<p><hidden-paragraph condition="ooow:a" is-hidden="true"/>Probe</p>': False,
    '<p><hidden-text is-hidden="true">Probe</hidden-text></p>': False,
    '<p><hidden-paragraph condition="ooow:a" is-hidden="false"/>Probe</p>': True,
    "<p>The <title>Probe</title></p>": True,
    "<p>By <creator>Probe</creator></p>": True,
    '<p style-name="Dark"><span style-name="White">Probe</span></p>': True,
    f'<table><table-row><table-cell style-name="Dark">{PALE}</table-cell></table-row></table>': True,
    f'<p><rect style-name="Filled">{PALE}</rect></p>': True,
}


@pytest.mark.parametrize("body", OPEN)
def test_open_document_text(body):
    assert is_read(open_document(f"<p>Plain</p>{body}")) == OPEN[body]


@pytest.mark.parametrize(("behind", "is_seen"), [("", False), ('<rect style-name="Filled"/>', True)])
def test_open_document_slides(behind, is_seen):
    page = f"<page>{behind}<frame><text-box><p>Plain</p>{PALE}</text-box></frame></page>"
    assert is_read(open_document(page, "presentation")) == is_seen


@pytest.mark.parametrize("in_a_form", [False, True])
@pytest.mark.parametrize(
    ("corners", "is_seen"),
    [
        ([(0, 0), (0, 0), (0, 0), (0, 0)], False),
        ([(0, 0), (40, 0), (40, 40), (0, 40)], False),
        ([(0, 300), (600, 300), (600, 0)], False),  # its bounds hold the word
        ([(0, 0), (600, 0), (0, 300)], True),
        ([(0, 0), (70, 0), (70, 300), (0, 300)], True),  # most of the word
    ],
)
def test_clipped_text_in_a_pdf(corners, is_seen, in_a_form):
    sheet = Sheet()
    sheet.put(50, 50, "Plain")
    canvas = sheet.canvas
    canvas.beginForm("words")
    sheet.put(50, 100, "Probe")
    canvas.endForm()
    path = canvas.beginPath()
    for at, (x, y) in enumerate(corners):
        (path.lineTo if at else path.moveTo)(x, HEIGHT - y)
    path.close()
    canvas.clipPath(path, stroke=0)
    canvas.doForm("words") if in_a_form else sheet.put(50, 100, "Probe")
    assert is_read(sheet.data()) == is_seen


@pytest.mark.parametrize(
    "padding", [".a:nth-child(2) {color:red}" * 50, ".a {color:red}" * 50, "a{color:" + "(" * 30_000 + "}"], ids=len
)
@pytest.mark.parametrize("limit", ["MAX_CHARS", "MAX_MATCHES"])
def test_padding_a_style_sheet_shows_nothing(monkeypatch, limit, padding):
    monkeypatch.setattr(stylesheet, limit, 20)
    rules = """/* } */ .b, #c {content:"}"; display: none !important} @media screen {.d {font-size:0}}
    @media print {.e {display:none}} .tab {display:none} .open .tab {display:block}"""
    body = "<p class=a>One.<p class='a b'>No.<p id=c>No.<p class=d>No.<p class=e>Two.<p class=tab>Three."
    assert quotes(f"<style>{rules}{padding}</style>{body}", "a.html") == ["One.", "Two.", "Three."]
