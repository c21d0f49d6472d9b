"""Runs over all the files, and runs that ask the user something, in a real Chromium."""
# ruff: noqa: F811

import re
from pathlib import Path

import pytest
from reports import bridge_pages, reporter
from servers import FACT, QUESTION, answering, calls, search, verdict
from sources.test_browser import in_chromium
from tabs import MARKUP, PHONE, chromium, visit  # noqa: F401

pytestmark = in_chromium


def send(page, text):
    page.locator("textarea:focus").fill(text)
    page.keyboard.press("Enter")


@pytest.fixture
def docs(home):
    (folder := home / "docs").mkdir()
    (folder / "bridge.txt").write_text(FACT)
    (folder / "tolls.csv").write_text("Day,Toll\n" + "".join(f"Day {n},{n}\n" for n in range(100)))
    return folder


def test_each_file_is_asked_after_a_yes_and_has_a_row(visit, wiring, model, docs):
    (docs / "broken.pdf").write_text("%PDF-")
    model.script = answering([("ask_each", {"question": QUESTION})])
    page = visit("", PHONE, **wiring | {"docs": "docs", "search": (), "max_files": 1, "max_rounds": 1})
    send(page, QUESTION)
    page.has(".asks", "Asking each of 2 files")
    assert not model.prompts("verify")
    page.press_button("Go ahead")
    page.has(".files tbody", re.compile(f"bridge.txt{FACT}.*broken.pdfnot read.*tolls.csvnot found"))
    page.has(".coverage", re.compile("Files looked at: .* of 3"))
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.locator(".files .cite").click()
    page.has("dialog mark", FACT)


def test_a_query_is_shown_with_its_rows(visit, ask, model, docs):
    sql = f"select sum(Toll) as total from t1 where Day != '{MARKUP}'"
    query = "query_table", {"url": (docs / "tolls.csv").as_uri(), "sql": sql}
    model.script = answering([query], fact="total: 4950")
    page = visit(f"runs/{ask('What is the total toll?', docs='docs', search=()).run_id}", docs="docs")
    page.has(".quotes", f"{sql}from 100 rows")
    page.has(".coverage", "a query over every row")
    page.locator("article .cite").click()
    page.has("dialog", re.compile(f"{re.escape(sql)}.*4950"))
    assert page.locator("dialog .notice, main img").count() == 0


def test_a_question_back_takes_a_reply_and_a_lost_step_leaves_a_gap(visit, wiring, model):
    def script(asked):
        if asked.role == "decide":
            back = {"next_step": "clarify", "tool_calls": [], "reply": "Which bridge?"}
            return back if asked.turn == 1 else calls(search())
        steps = [(f"{n}. {text}", asked.ids(FACT)) for n, text in enumerate(["Go.", "Pay 77 crowns.", "Stop."], 1)]
        return verdict("Walk.", *steps) if asked.turn else verdict("", missing=["which"])

    model.script = script
    page = visit(**wiring | {"max_rounds": 2})
    send(page, "How do I cross the bridge?")
    page.has(".answer", "Which bridge?")
    assert "degraded" not in page.locator("main").inner_text()
    send(page, "Ostrel")
    page.has("h1", "How do I cross the bridge? (Ostrel)")
    page.has(".numbered", re.compile(r"Go\..*missing.*Stop\."))
    assert page.locator(".numbered li").evaluate_all("all => all.map(each => each.value)") == [1, 2, 3]


def test_a_reports_plan_is_edited_and_it_has_a_title_a_chart_and_notes(visit, wiring, site, model):
    def summary(_):
        cells = [("Ostrel", "640 metres", 1), ("Keldum", "975 metres", 2)]
        return {
            "title": "Two Spans",
            "sentences": [{"text": "Ostrel is 640 metres long.", "claims": [1]}],
            "assessment": [{"text": "Keldum is the greater work.", "claims": [1, 2]}],
            "columns": ["Bridge", "Length"],
            "rows": [{"name": name, "cells": [{"text": text, "claims": [n]}]} for name, text, n in cells],
        }

    site.pages, model.script = bridge_pages(), reporter(["Ostrel", "Varnik"], summary=summary)
    page = visit(**wiring)
    page.get_by_label("Depth").select_option("deep")
    page.get_by_label("Let me edit the plan").check()
    page.locator("textarea").focus()
    send(page, "Compare the bridges.")
    plan = page.locator(".asks textarea")
    assert plan.input_value() == "How long is Ostrel?\nHow long is Varnik?"
    plan.fill("")
    page.press_button("Go ahead")
    page.has(".asks .problem", "A plan has from 1 to")
    plan.fill("How long is Ostrel?\n\nHow long is Keldum?")
    page.press_button("Go ahead")
    page.has("article", "Keldum is 975 metres")
    assert "Varnik" not in page.locator("article").inner_text()
    page.has("h1", "Two Spans")
    [log] = Path("logs").glob("*.jsonl")
    log.write_text(log.read_text().replace('"text":"975 metres"', '"calculation":"1 + 974 = 975","text":"975 metres"'))
    page.reload()
    page.has("article", re.compile(r"greater work\. inferred.*975 metres \(a\).*Notes\(a\) 1 \+ 974 = 975"))
    short, long = (bar.bounding_box()["width"] for bar in page.locator(".compared .bar").all())
    assert short / long == pytest.approx(640 / 975, 0.01)
