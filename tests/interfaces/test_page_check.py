"""Checking a document on the web page, in a real Chromium."""
# ruff: noqa: F811

import re

from files import word
from servers import FACT, Response, html, judging
from sources.test_browser import in_chromium
from tabs import MARKUP, PHONE, chromium, visit  # noqa: F401

pytestmark = in_chromium
COPY = """([text, markup]) =>
  navigator.clipboard.write([new ClipboardItem({ "text/plain": text, "text/html": markup })])"""


def test_a_pasted_document_is_stepped_through_by_keyboard_beside_its_sources(visit, wiring, site, model):
    url, site.pages["/down"] = f"{site.url}/ostrel", Response("", 500)
    model.judge = judging(lambda statement: "contradicted" if "never" in statement else "supported")
    page = visit("check", **wiring)
    page.locator("textarea:focus").fill(
        f"# Bridges\n\n{FACT} [1]\n\nNo ferry, never, crossed here [1].\n\nPeople write `{MARKUP}` on it.\n\n"
        f"The toll is [two crowns]({site.url}/down).\n\n[1] {url}\n"
    )
    page.tab_to(".primary").press("Enter")
    page.has(".tally", re.compile("1 contradicted.*1 unreachable.*1 supported.*1 uncited"))
    page.has("aside", re.compile("Statement 2 of 4contradicted.*A ferry once crossed here"))
    page.has("article", MARKUP)
    assert page.texts(".statement b") == ["✓", "✗", "", "⊘"] and page.locator("main img").count() == 0
    page.tab_to(".statement[aria-current=true]").press("ArrowLeft")
    page.has("aside", re.compile(f"Statement 1 of 4supported.*{FACT}"))
    page.tab_to("aside .cite[title*=metres]").press("Enter")
    page.has("dialog mark", FACT)
    page.close_sheet()
    for number in (2, 4, 2):
        page.press_button("Next problem")
        page.has("aside", f"Statement {number} of 4")
    site.pages["/down"] = html("Tolls", "The toll is two crowns.")
    page.press_button("Resume")
    page.has(".tally", "2 supported")
    page.show("runs")
    page.has(".list tbody .faint", re.compile("^4 statements: 1 contradicted"))


def test_a_copied_text_keeps_its_links_and_a_file_is_checked_against_uploads(visit, wiring, site, home):
    page = visit("check", PHONE | {"permissions": ["clipboard-read", "clipboard-write"]}, **wiring)
    page.locator("textarea:focus").wait_for()
    page.evaluate(COPY, [FACT, "<p>" + FACT.replace("640 metres", f'<a href="{site.url}/ostrel">640 metres</a>')])
    page.keyboard.press("Control+V")
    page.has("main", "links of the pasted text are kept")
    page.press_button("Check")
    page.has(".tally", "1 supported")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.show("")
    page.has("h1", "What do you")
    page.locator("input[type=file]").set_input_files({"name": "a.txt", "mimeType": "", "buffer": FACT.encode()})
    page.counts(".uploads li", 1)
    page.show("check")
    page.get_by_label("Check uncited statements against").select_option("my files")
    (home / "empty.md").write_text("")
    page.locator("input[type=file]").set_input_files("empty.md")
    page.has(".problem", "Cannot check empty.md")
    (home / "draft.docx").write_bytes(word("Draft", FACT))
    page.locator("input[type=file]").set_input_files("draft.docx")
    page.has("aside", re.compile("supported.*uploads/a.txt"))
