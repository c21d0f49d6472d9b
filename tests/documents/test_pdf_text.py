"""A PDF's prose is read as a person reads it."""

import io
import re

import pypdfium2
import pytest
from pdfs import BOLD, HEIGHT, Sheet, with_font
from reportlab.lib.utils import simpleSplit
from reportlab.pdfbase import cidfonts, pdfmetrics

from research_agent.core.outcomes import CallFailed
from research_agent.documents.pdf.reader import read_pdf

STORY = (
    "The {} keeper climbed the long stair\nof the tower each night and he lit the\n"
    "lamp before the first boats came back\n"
    "from the banks with their catch of the\nday and their tired crews on board."
)
HELVETICA = "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica {} >>"


def story(name):
    return STORY.format(name).replace("\n", " ")


@pytest.mark.parametrize("places", [(50, 310), (20, 215, 410)])
def test_columns_are_read_one_after_another_whatever_the_order_of_drawing(places):
    sheet, names = Sheet(), ["first", "second", "third"][: len(places)]
    for x, name in reversed(list(zip(places, names, strict=True))):
        sheet.lines(x, 100, STORY.format(name))
    sheet.put(50, 70, "A title that runs over all of the columns below it", 20)
    assert sheet.texts() == ["A title that runs over all of the columns below it", *map(story, names)]


def test_a_sentence_goes_on_past_a_footnote_a_footer_and_a_header():
    sheet = Sheet()
    pages = [
        "It began.",
        "It went on.\nThe pilot must board every tanker that is",
        "longer than 185 metres. That is all.",
    ]
    for number, text in enumerate(pages, 1):
        sheet.put(50, 30, "Rules of the Port")
        sheet.lines(50, 100, text)
        if number == 2:
            sheet.put(50, 700, "Pilots are paid by the hour.", 7)
        sheet.put(280, 780, f"Page {number} of 3")
        sheet.turn()
    found = {each.text: each for each in sheet.read()}
    joined = found["The pilot must board every tanker that is longer than 185 metres."]
    assert joined.page == 2 and [box[0] for box in joined.boxes] == [2, 3]
    assert found["That is all."].page == 3 and found["That is all."].passage != joined.passage
    assert [text for text, each in found.items() if each.aside] == ["Rules of the Port"]
    assert len(found) == 6


def test_each_sentence_has_a_box_for_each_line_that_it_touches():
    sheet = Sheet().lines(
        60, 400, "The first sentence fills all of its own line.\nThe second one runs over the end of this\nline. End."
    )
    first, second, third = (each.boxes for each in sheet.read())
    assert [len(first), len(second), len(third)] == [1, 2, 1] and third == second[1:]
    assert first[0] == pytest.approx((1, 100, 490, 395, 502), abs=4)


@pytest.mark.parametrize(("degrees", "corner"), [(90, (877, 100)), (180, (None, 877)), (270, (115, None))])
def test_a_turned_page_is_read_upright_and_boxed_as_it_is_displayed(degrees, corner):
    document, out = pypdfium2.PdfDocument(Sheet().lines(60, 100, STORY.format("old")).data()), io.BytesIO()
    document[0].set_rotation(degrees)
    document.save(out)
    [block] = read_pdf(out.getvalue()).blocks
    assert block.text == story("old")
    assert all(side is None or abs(side - found) < 8 for side, found in zip(corner, block.boxes[0][1:3], strict=True))


def test_text_that_runs_another_way_stays_out_of_the_sentences():
    sheet = Sheet().lines(60, 400, STORY.format("old"))
    sheet.canvas.rotate(45)
    sheet.put(300, HEIGHT - 150, "DRAFT", 60, grey=0.7)
    assert [(each.text, each.aside) for each in sheet.read()] == [(story("old"), False), ("DRAFT", True)]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("They paid for the new desali-\nnation plant.", "new desalination plant"),
        ("They paid for the new Anglo-\nSaxon hall.", "new Anglo-Saxon hall"),
        ("A well-kept path led to the well-\nkept garden.", "the well-kept garden"),
        ("They took both their short-\nand long-term loans.", "short- and long-term"),
        ("It was built in the years 1990-\n1995 by hand.", "1990-1995"),
    ],
)
def test_a_hyphen_at_a_lines_end(text, wanted):
    assert wanted in Sheet().lines(50, 100, text).texts()[0]


@pytest.mark.parametrize(
    ("before", "small", "rise", "after", "wanted"),
    [
        ("It holds 3 × 10", "6", 4, " litres.", "It holds 3 × 10^6 litres."),
        ("It employs 240", "3", 4, " people.", "It employs 240 [note 3] people."),
        ("It covers 40 m", "2", 4, ".", "It covers 40 m^2."),
        ("It rose by 12", "(a)", 3, " points.", "It rose by 12 [note a] points."),
        ("It takes 2.08", "3", 4, " days.", "It takes 2.08 [note 3] days."),
        ("It has 2", "32", 4, " keys.", "It has 2^32 keys."),
        ("It is the 4", "th", 4, " day.", "It is the 4th day."),
        ("It gives off CO", "2", -2, " at night.", "It gives off CO2 at night."),
    ],
)
def test_raised_and_lowered_text(before, small, rise, after, wanted):
    sheet = Sheet()
    sheet.put(sheet.put(sheet.put(50, 100, before), 100 - rise, small, 6.5), 100, after)
    assert sheet.texts() == [wanted]


def test_what_cannot_be_seen_or_is_struck_out_is_not_read():
    sheet = Sheet()
    start = sheet.put(50, 100, "The fee is ")
    end = sheet.put(start, 100, "400")
    sheet.rule(start, 97, end)
    sheet.put(sheet.put(sheet.put(end, 100, "55"), 100, "9", grey=1), 100, " crowns.")
    sheet.put(50, 130, "White on white.", grey=1)
    sheet.put(50, 160, "Not painted.", mode=3)
    sheet.put(700, 190, "Off the page.")
    sheet.put(50, 220, "Too small.", 0.5)
    sheet.put(50, 250, "Under a black bar.")
    sheet.fill(45, 238, 200, 256, 0)
    sheet.fill(45, 268, 200, 286, 0.2)
    sheet.put(50, 280, "White on dark.", grey=1)
    assert sheet.texts() == ["The fee is 55 crowns.", "White on dark."]


def test_line_numbers_stay_out_of_the_text():
    sheet = Sheet().lines(100, 100, STORY.format("old"), 24).lines(50, 100, "1\n2\n3\n4\n5\n6\n7", 24)
    assert sheet.texts() == [story("old")]


def test_headings_and_lists():
    sheet = Sheet("Microsoft Word - x.doc")
    sheet.put(50, 60, "Harbour handbook", 20, BOLD)
    for y, name in ((100, "Fees"), (200, "Hours")):
        sheet.put(50, y, name, 13, BOLD)
        sheet.lines(50, y + 20, "• Boats pay by the day in every season of\n  the year.\n• Ferries are free.")
    found = sheet.read()
    assert read_pdf(sheet.data()).title == "Harbour handbook"
    assert [(each.kind, each.text) for each in found[1:4]] == [
        ("heading", "Fees"),
        ("item", "Boats pay by the day in every season of the year."), ("item", "Ferries are free."),
    ]  # fmt: skip
    assert (found[2].heading, found[-1].heading) == ("Harbour handbook › Fees", "Harbour handbook › Hours")


def test_an_accent_that_is_drawn_apart_joins_its_letter():
    data = with_font(r"BT /F 10 Tf 50 700 Td [(Z) -110 (\310) 443 (urich is \256ne.)] TJ ET", HELVETICA.format(""))
    assert read_pdf(data).blocks[0].text == "Zürich is fine."


def test_right_to_left_text_keeps_its_numbers():
    letters = " ".join(f"/uni{0x5D0 + at:04X}" for at in range(7))
    font = HELVETICA.format(f"/FirstChar 32 /Widths [{'500 ' * 80}] /Encoding << /Differences [97 {letters}] >>")
    assert read_pdf(with_font("BT /F 10 Tf 400 700 Td (.gfe 240 dc ba) Tj ET", font)).blocks[0].text == "אב גד 240 הוז."


def test_lines_of_an_unspaced_script_are_joined_without_a_space():
    pdfmetrics.registerFont(cidfonts.UnicodeCIDFont("STSong-Light"))
    sheet = Sheet().lines(50, 100, "这座大桥建于一九三一年，全长六百\n四十米。", font="STSong-Light")
    assert sheet.texts() == ["这座大桥建于一九三一年，全长六百四十米。"]


def test_a_filled_form_is_read_with_its_entries():
    sheet = Sheet()
    sheet.put(50, 100, "Tenant: __________")
    sheet.canvas.acroForm.textfield(name="a", value="Ada Berg", x=88, y=HEIGHT - 104, width=200, height=16)
    for y, label, checked in ((150, "Has a dog", True), (200, "Has a cat", False)):
        sheet.canvas.acroForm.checkbox(name=label, checked=checked, x=50, y=HEIGHT - y - 2, size=12)
        sheet.put(68, y, label)
    assert sheet.texts() == ["Tenant: Ada Berg", "[x] Has a dog", "[ ] Has a cat"]


def test_a_locked_or_damaged_file_says_so():
    with pytest.raises(CallFailed, match="locked with a password"):
        read_pdf(Sheet(encrypt="secret").lines(50, 100, "Text.").data())
    with pytest.raises(CallFailed, match="damaged"):
        read_pdf(b"%PDF-1.4 cut")


def test_a_damaged_page_is_named_and_the_others_are_read():
    data = with_font("BT /F 10 Tf 50 700 Td (Whole.) Tj ET", HELVETICA.format(""))
    document = read_pdf(data.replace(b"/Count 1 /Kids [3 0 R]", b"/Count 2 /Kids [3 0 R 9 0 R]"))
    assert ([block.text for block in document.blocks], document.unread) == (["Whole."], ["page 2 is damaged"])


def test_glyphs_without_letters_are_not_passed_off_as_text():
    names = " ".join(f"/g{at}" for at in range(26))
    font = HELVETICA.format(f"/FirstChar 32 /Widths [{'500 ' * 90}] /Encoding << /Differences [65 {names}] >>")
    with pytest.raises(CallFailed, match="page 1 has a font whose letters cannot be decoded"):
        read_pdf(with_font("BT /F 10 Tf 50 700 Td (WKH IHH LV GXH) Tj ET", font))


def test_large_text_with_nothing_under_it_is_no_heading():
    sheet = Sheet().lines(50, 100, STORY.format("old")).turn().lines(50, 300, "Closed on Mondays", size=24)
    assert [(each.kind, each.text) for each in sheet.read()][-1] == ("text", "Closed on Mondays")


def test_a_header_that_names_each_chapter_beside_the_page_number():
    sheet = Sheet()
    for number, name in enumerate(("Tides", "Lamps", "Boats"), 201):
        sheet.row(30, str(number), name, places=(550,))
        sheet.lines(50, 100, STORY.format(name.lower())).turn()
    assert [each.text for each in sheet.read() if not each.aside] == [story("tides"), story("lamps"), story("boats")]


@pytest.mark.parametrize("is_annotation", [False, True])
@pytest.mark.parametrize(("old", "new"), [("$400", "$550"), ("four hundred and twenty crowns", "Five")])
def test_struck_text_is_cut_from_what_touches_it(old, new, is_annotation):
    sheet = Sheet()
    sheet.put(50, 100, f"The fee is {old}{new} a year.")
    left, right = (
        50 + sheet.canvas.stringWidth(text, "Helvetica", 10) for text in ("The fee is ", f"The fee is {old}")
    )
    if is_annotation:
        sheet.canvas.highlightAnnotation("", (left, 698, right, 709))
    else:
        sheet.rule(left, 97, right)
    data = sheet.data().replace(b"/Highlight", b"/StrikeOut")
    assert [block.text for block in read_pdf(data).blocks] == [f"The fee is {new} a year."]


def test_an_attached_file_is_named():
    pdf, out = pypdfium2.PdfDocument(Sheet().lines(50, 100, "See the annex.").data()), io.BytesIO()
    pdf.new_attachment("annex.txt").set_data(b"It is 5.")
    pdf.save(out)
    assert read_pdf(out.getvalue()).unread == ["a file is attached to it"]


def test_a_sentence_goes_on_past_a_figure():
    sheet = Sheet().lines(50, 100, "The board asked whether the old fee\nshould be raised at once to")
    sheet.turn()
    sheet.lines(90, 100, "north").lines(70, 200, "Figure 1: The pier.").lines(50, 260, "550 crowns in May.")
    assert sheet.texts()[0] == "The board asked whether the old fee should be raised at once to 550 crowns in May."


def drawn(content, font=None):
    data = with_font(f"BT /F 10 Tf 50 700 Td {content} ET", font or HELVETICA.format(""))
    return [block.text for block in read_pdf(data).blocks]


def test_an_accent_lands_on_the_letter_under_it_whenever_it_is_drawn():
    assert drawn(r"(Investigacion en Mexico) Tj 48.7 0 Td (\302) Tj 36.2 0 Td (\302) Tj") == ["Investigación en México"]


def test_an_accent_that_begins_where_its_letter_does():
    assert drawn(r"[(Fern\302) 333 (andez)] TJ") == ["Fernández"]


def test_overprinted_letters_are_read_once():
    twice = " ".join(f"({each}) 480 ({each})" for each in "bend")
    assert drawn(f"[(The ) {twice} ( of 1100 committees.)] TJ") == ["The bend of 1100 committees."]


def test_figures_and_ligatures_in_a_bitmap_font_of_tex():
    names, shape = [f"/a{code} " for code in range(128)], "500 0 0 0 400 700 d1 0 0 400 700 re f"
    font = (
        "<< /Type /Font /Subtype /Type3 /FontBBox [0 0 500 700] /FontMatrix [.001 0 0 .001 0 0] /FirstChar 0 "
        f"/Widths [{'500 ' * 128}] /Encoding << /Differences [0 {''.join(names)}] >> "
        f"/CharProcs << {'9 0 R '.join(names)} 9 0 R >> >>\nendobj\n"
        f"9 0 obj\n<< /Length {len(shape)} >>\nstream\n{shape}\nendstream"
    )
    assert drawn(r"(The \034nal fee is 50\02559.) Tj", font) == ["The final fee is 50–59."]


def test_a_comment_is_read_as_one():
    sheet = Sheet().lines(50, 100, "The fee is 400 crowns.")
    sheet.canvas.textAnnotation("It was raised to 550.")
    assert [(each.text, each.heading) for each in sheet.read()][1:] == [
        ("It was raised to 550.", "Comment by a reviewer")
    ]


MINUTES = (
    "The harbour board met in May and looked at the state of the northern pier, which the winter storms had damaged in "
    "12 places. Its members agreed that the repairs should begin before the herring season, and that the town would "
    "borrow 450 crowns for the timber. Nobody could say whether the old foundations would bear a heavier deck, so an "
    "engineer was asked to inspect them at low water and to report within three weeks. "
)


@pytest.mark.parametrize(("width", "gutter"), [(120, 12), (85, 10), (70, 12), (100, 6)])
@pytest.mark.parametrize("is_justified", [True, False])
def test_four_narrow_columns_of_prose_are_read_down(width, gutter, is_justified):
    sheet = Sheet()
    lines = simpleSplit(MINUTES * 3, "Helvetica", 10, width)
    height = -(-len(lines) // 4)
    for at, line in enumerate(lines):
        x, words = 30 + at // height * (width + gutter), line.split()
        spare = (width - sheet.canvas.stringWidth(line, "Helvetica", 10)) * (is_justified and at + 1 < len(lines))
        for word in words:
            x = sheet.put(x, 100 + 12 * (at % height), word) + 2.8 + spare / max(1, len(words) - 1)
    assert sheet.texts() == re.split(r"(?<=\.) ", (MINUTES * 3).strip())


def read_in_font(drawing, name, differences=""):
    font = f"<< /Type /Font /Subtype /Type1 /BaseFont /{name} /Encoding << /Differences [{differences}] >> >>"
    document = read_pdf(with_font(f"BT /F 10 Tf 50 700 Td {drawing} ET", font))
    return [block.text for block in document.blocks], document.unread


def test_a_space_that_is_drawn_as_a_wide_set_pair_of_letters():
    drawing = "(Open a ne) Tj 3 Tc (wp) Tj 0 Tc [300 (ier in May.)] TJ"
    assert read_in_font(drawing, "Helvetica") == (["Open a new pier in May."], [])


def test_ligatures_and_old_style_digits_with_no_plain_code():
    names = "28 /g28 65 /oneoldstyle /twooldstyle"
    assert read_in_font(r"(The \034rst pier cost AB crowns.) Tj", "Helvetica", names) == (
        ["The first pier cost 12 crowns."],
        [],
    )


def test_a_sign_that_cannot_be_read_is_marked_and_its_page_is_named():
    texts, unread = read_in_font("(The northern pier cost 4A0 crowns.) Tj", "Helvetica", "65 /g65")
    assert texts == ["The northern pier cost 4\ufffd0 crowns."]
    assert unread == ["page 1 has signs that cannot be decoded"]


def test_a_note_in_the_margin_stays_out_of_the_sentence_beside_it():
    lines = simpleSplit(MINUTES, "Helvetica", 10, 380)
    sheet = Sheet().lines(150, 100, "\n".join(lines))
    sheet.put(50, 112, "Repairs")
    assert sheet.texts() == ["Repairs", *re.split(r"(?<=\.) ", MINUTES.strip())]


def test_a_lowered_letter_stays_in_its_word():
    sheet = Sheet()
    sheet.put(sheet.put(sheet.put(50, 100, "It was set in T") - 1, 102.2, "E") - 1, 100, "X that year.")
    assert sheet.texts() == ["It was set in TEX that year."]


@pytest.mark.parametrize(("before", "read"), [("It fell by ", "by 1/2 that"), ("It fell by 3", "by 3 1/2 that")])
def test_a_stacked_fraction_is_one_figure(before, read):
    sheet = Sheet()
    x = sheet.put(50, 100, before) + 0.5
    sheet.put(x, 96, "1", size=7)
    sheet.put(sheet.put(x, 103, "2", size=7) + 3, 100, "that year.")
    assert sheet.texts() == [f"It fell {read} year."]


def test_the_gaps_of_justified_lines_make_no_table():
    sheet = Sheet()
    for y, line in [(100, "Repairs begin before"), (112, "herring boats return.")]:
        x = 50
        for word in line.split():
            x = sheet.put(x, y, word) + 25
    assert sheet.texts() == ["Repairs begin before herring boats return."]
