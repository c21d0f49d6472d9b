"""Scans are read by OCR and marked so, or else they are named."""

import os

import pytest
from pdfs import BOLD, Sheet
from PIL import Image
from reportlab.lib.utils import ImageReader

from research_agent.documents.pdf import ocr
from research_agent.documents.pdf.reader import read_pdf
from research_agent.documents.read import read_document

needs_ocr = pytest.mark.skipif(bool(ocr.what_is_missing()) and not os.environ.get("CI"), reason=ocr.what_is_missing())
TERMS = "The deposit for the warehouse is 9,400 crowns, and the tenant pays it\nbefore the first day of the lease."


def terms():
    return Sheet().lines(50, 100, TERMS, 15, size=12)


@needs_ocr
def test_a_scan_that_lay_askew_goes_through_the_same_layout_rules():
    original = terms()
    original.row(170, "Depot", "Lorries", "Drivers", font=BOLD, size=12)
    for at, cells in enumerate(["Brevik 31 44", "Dunmore 25 38", "Eskvale 16 23"], 1):
        original.row(170 + 18 * at, *cells.split(), size=12)
    found = Sheet().lines(50, 100, "It is typed.").turn().scan(original, 0.8).read()
    assert [(each.text, each.ocr) for each in found[:2]] == [("It is typed.", False), (TERMS.replace("\n", " "), True)]
    assert ("Depot: Dunmore; Lorries: 25; Drivers: 38", 2, True) in [(each.text, each.page, each.ocr) for each in found]


@needs_ocr
def test_a_scan_that_is_upside_down_is_turned():
    [found] = Sheet().scan(terms(), 180).read()
    assert found.text == TERMS.replace("\n", " ") and found.boxes[0][2] > 850


@needs_ocr
def test_scans_that_there_is_no_time_for_are_named_and_the_rest_is_kept(monkeypatch):
    sheet, original = Sheet().lines(50, 100, "It is typed."), terms()
    sheet.canvas.beginForm("scan")
    sheet.scan(original).canvas.endForm()
    for _ in range(150):
        sheet.turn().canvas.doForm("scan")
    monkeypatch.setattr("research_agent.documents.pdf.reader.seconds_left", lambda: 4)
    document = read_document(sheet.data(), "", "file:///a.pdf")
    assert document.blocks[0].text == "It is typed."
    assert document.unread[0].endswith("-151 could not be read in time")


def test_without_language_data_scans_are_named_with_the_remedy(monkeypatch, tmp_path):
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
    [unread] = read_pdf(terms().turn().scan(terms()).turn().scan(terms()).data()).unread
    assert unread.startswith("pages 2 and 3 are scans; to read them, install ")


@pytest.mark.parametrize("is_under", [False, True])
def test_a_scans_own_text_is_read_and_marked(is_under):
    sheet = Sheet()
    if is_under:
        sheet.lines(50, 100, "The layer says this.").scan(terms())
    else:
        sheet.scan(terms()).lines(50, 100, "The layer says this.", mode=3)
    assert [(each.text, each.ocr) for each in sheet.read()] == [("The layer says this.", True)]


STAMP = "Received by the clerk of the harbour court on the ninth of May."


@needs_ocr
def test_a_scan_under_a_typed_stamp_is_read_and_the_stamp_is_not_read_twice():
    found = Sheet().scan(terms()).lines(50, 400, STAMP).read()
    assert [(each.text, each.ocr) for each in found] == [(STAMP, False), (TERMS.replace("\n", " "), True)]


def test_a_picture_of_print_on_a_typed_page_is_named_and_a_photograph_is_not(monkeypatch, tmp_path):
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
    sheet = Sheet().scan(terms()).lines(50, 400, STAMP).turn().lines(50, 400, STAMP)
    sheet.canvas.drawImage(ImageReader(Image.effect_noise((300, 300), 60)), 50, 50, 300, 300)
    [unread] = read_pdf(sheet.turn().scan(Sheet().turn()).lines(50, 400, STAMP).data()).unread
    assert unread.startswith("page 1 has a picture whose text was not read; to read it, install ")


def test_a_scans_own_text_is_read_beside_a_long_stamp():
    sheet = Sheet().scan(terms()).lines(50, 700, "\n".join([STAMP] * 3)).lines(50, 100, "\n".join([TERMS] * 4), mode=3)
    assert sheet.texts()[0] == TERMS.replace("\n", " ")


@pytest.mark.parametrize(
    ("own", "installed", "wanted"),
    [
        ("en_US.UTF-8", "afr amh deu eng fra jpn osd", "eng+deu+fra"),
        ("ja_JP.UTF-8", "afr amh deu eng fra jpn", "eng+jpn+deu"),
        ("C", "amh eng osd", "eng+amh"),
    ],
)
def test_of_many_languages_the_users_own_is_taken_and_windows_folder_is_found(
    own, installed, wanted, tmp_path, monkeypatch
):
    (folder := tmp_path / "Tesseract-OCR/tessdata").mkdir(parents=True)
    for name in installed.split():
        (folder / f"{name}.traineddata").touch()
    monkeypatch.setattr(ocr, "_DATA_FOLDERS", [each for each in ocr._DATA_FOLDERS if not each.startswith("/")])
    monkeypatch.setattr(pytest.importorskip("tesserocr"), "PyTessBaseAPI", lambda *given: given)
    monkeypatch.delenv("TESSDATA_PREFIX", raising=False)
    monkeypatch.setenv("PROGRAMFILES", str(tmp_path))
    monkeypatch.setenv("LANG", own)
    assert ocr.open_engine() == (str(folder), wanted)
