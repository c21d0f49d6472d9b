"""The web page, in a real Chromium."""

import shutil

import pytest
from reports import bridge_pages, reporter
from servers import FACT, QUESTION, answering, browse, html, search, verdict
from serving import hold_the_verifier, serving
from test_browser import in_chromium

from research_agent.web.browser import PROGRAMS

pytestmark = in_chromium
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def page():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=next(filter(None, map(shutil.which, PROGRAMS))))
        tab, errors = browser.new_context().new_page(), []
        tab.on("pageerror", lambda error: errors.append(error))
        tab.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
        tab.has = lambda selector, text: expect(tab.locator(selector).first).to_contain_text(text)
        yield tab
        browser.close()
        assert not errors


def test_by_keyboard_from_a_question_to_its_quote_with_markup_as_text(page, flags, site, model):
    quote, escaped = f"{FACT[:-1]} {MARKUP} in all.", MARKUP.replace("<", "&lt;")
    site.pages["/ostrel"] = html(f"Ostrel {escaped}", "A ferry once crossed here.", quote.replace(MARKUP, escaped))

    def script(asked):
        if asked.role == "decide":
            return answering([search(), search(), browse("https://unseen.example/")])(asked)
        return verdict("640 metres", (quote, asked.ids("640")), ("It is 900 metres long.", asked.ids("640")))

    gate = hold_the_verifier(model, script)
    with serving(*flags) as url:
        page.goto(url)
        page.locator("textarea:focus").wait_for()
        page.keyboard.type(f"{QUESTION} {MARKUP}\n")
        page.has(".steps", "Round 1")
        gate.set()
        page.has(".answer", "640 metres")
        page.has("h1", MARKUP)
        page.locator("article .cite").focus()
        page.keyboard.press("Enter")
        page.has("dialog mark", quote)
        page.has("dialog h2", MARKUP)
        assert page.locator("dialog a").get_attribute("href").startswith(f"{site.url}/ostrel#:~:text=The%20Ostrel")
        assert page.locator("main img, dialog img").count() == 0
        page.keyboard.press("Escape")
        assert set(page.locator(".waterfall .badge").all_text_contents()) == {"repeat", "failed", "rejected"}
        page.get_by_role("button", name="2. verify").click()
        page.has("dialog", "You judge whether")
        page.keyboard.press("Escape")
        page.get_by_role("button", name="Recheck").click()
        page.has(".quotes", "still there")
        page.get_by_label("Ask a follow-up").fill("How long again?")
        page.keyboard.press("Enter")
        page.has(".facts", "follows an earlier run")


def test_a_file_is_shown_with_its_path_and_a_miss_with_its_closest_passages(page, ask, home):
    (home / "notes").mkdir()
    others = "".join(f"## Ferry {n}\n\nA ferry sails hourly.\n\n" for n in range(3))
    (home / "notes/river.md").write_text(f"# River\n\n{others}## Size\n\n{FACT}")
    found = ask(docs="notes", search=())
    (home / "notes/river.md").write_text("The Ostrel bridge is grey.")
    missed = ask(docs="notes", search=(), max_rounds=1)
    with serving() as link:
        page.goto(link)
        page.has("main", QUESTION)
        page.goto(f"{link.partition('/?')[0]}/#/runs/{found.run_id}")
        page.has(".quotes", "notes/river.md · Size")
        page.locator("article .cite").click()
        page.has("dialog .notice", "only the passages of the file that matched")
        page.keyboard.press("Escape")
        page.goto(f"{link.partition('/?')[0]}/#/runs/{missed.run_id}")
        page.has(".closest", "The Ostrel bridge is grey.")
        page.has("article", "were not found to answer the question")


def test_after_the_link_a_new_tab_needs_no_token(page, ask):
    ask()
    with serving() as link:
        page.goto(link)
        page.has("main", QUESTION)
        assert "token" not in page.url
        other = page.context.new_page()
        other.goto(f"{page.url}#/runs")
        other.get_by_text(QUESTION).wait_for()


def test_cancelling_behind_a_token(page, flags, model):
    hold_the_verifier(model)
    with serving(*flags, RESEARCH_AGENT_TOKEN="a-token-of-some-length") as url:
        page.goto(url)
        page.get_by_label("Token").fill("a-token-of-some-length")
        page.keyboard.press("Enter")
        page.locator("textarea").fill(QUESTION)
        page.keyboard.press("Enter")
        page.has(".steps", "verify")
        page.get_by_role("button", name="Cancel").click()
        page.has(".notice", "runs resume")


def test_every_view_fits_a_narrow_window(page, ask, site, model):
    site.pages, model.script = bridge_pages(), reporter(["Ostrel", "Varnik"])
    report = ask("Compare the bridges.", depth="deep")
    page.set_viewport_size({"width": 360, "height": 700})
    views = {"": "Recent", "runs?text=bridges": "1 of 1", "batches": "No batches", "stats": "Outcomes"}
    with serving() as link:
        page.goto(link)
        url = link.partition("/?")[0]
        for view, text in (views | {f"runs/{report.run_id}": "How long is Varnik?", "runs/absent": "no run"}).items():
            page.goto(f"{url}/#/{view}")
            page.has("main", text)
            assert page.locator("html").bounding_box()["width"] == page.evaluate("document.body.scrollWidth") == 360
        page.get_by_label("Switch between light and dark").click()
        assert page.locator("html").get_attribute("data-theme") == "dark"
