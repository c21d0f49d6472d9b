"""The web page, in a real Chromium: asking, watching, and getting about."""
# ruff: noqa: F811

import json
import re
import shlex
import shutil
from pathlib import Path

from conftest import DATA, cli, lines_of
from reports import bridge_pages, reporter
from servers import FACT, QUESTION, Response, answering, browse, completion, html, refusal, search, verdict
from serving import hold_the_verifier
from sources.test_browser import in_chromium
from tabs import MARKUP, PHONE, chromium, visit  # noqa: F401

from research_agent.interfaces.page.routes import STATIC

pytestmark = in_chromium


def asked_on(page, question=QUESTION):
    page.locator("textarea:focus").wait_for()
    page.keyboard.type(f"{question}\n")
    page.locator("h1.question").wait_for()
    return page


def test_by_keyboard_from_a_question_to_its_quote_and_a_follow_up_with_markup_as_text(visit, wiring, site, model):
    quote, escaped = f"{FACT[:-1]} {MARKUP} in all.", MARKUP.replace("<", "&lt;")
    site.pages["/ostrel"] = html(f"Ostrel {escaped}", "A ferry once crossed here.", quote.replace(MARKUP, escaped))

    def script(asked):
        if asked.role == "decide":
            return answering([search(), search(), browse("https://unseen.example/")])(asked)
        return verdict("640 metres", (quote, asked.ids("640")), ("It is 900 metres long.", asked.ids("640")))

    gate = hold_the_verifier(model, script)
    page = asked_on(visit(**wiring), f"{QUESTION} {MARKUP}")
    page.has(".steps", "Round 1")
    gate.set()
    page.has(".answer", "640 metres")
    page.has("h1", MARKUP)
    page.tab_to("article .cite").press("Enter")
    page.has("dialog mark", quote)
    page.has("dialog h2", MARKUP)
    assert page.locator("dialog a").get_attribute("href").startswith(f"{site.url}/ostrel#:~:text=The%20Ostrel")
    assert page.locator("main img, dialog img").count() == 0
    page.close_sheet()
    page.counts("article .cite:focus", 1)
    assert set(page.texts(".waterfall .badge")) == {"repeat", "failed", "rejected"}
    page.tab_to("button:text('2. read the passages')").press("Enter")
    page.has("dialog", "You judge whether")
    page.close_sheet()
    page.tab_to("button:text('Recheck')").press("Enter")
    page.has(".quotes", "still there")
    page.tab_to("textarea").type("How long again?\n")
    page.has(".thread", re.compile(f"{re.escape(MARKUP)}.*640 metres"))
    page.tab_to(".thread a").press("Enter")
    page.has("section .thread", "How long again?")


def test_a_restart_is_named_and_the_new_link_mends_every_tab(visit, ask):
    page = visit()
    page.locator("textarea:focus").fill("Half a questi")
    assert "token" not in page.url
    page.stop_server()
    page.come_back()
    page.has(".problem", "may be out of date. The server cannot be reached")
    link = page.start_server()
    ask()
    page.come_back()
    page.has("#token", "The server has been restarted")
    (other := page.context.new_page()).goto(f"{page.url}runs")
    other.get_by_label("Link or token").fill("a guess")
    other.keyboard.press("Enter")
    other.get_by_text("That is not this server's").wait_for()
    other.get_by_label("Link or token").fill(f" {link} ")
    other.keyboard.press("Enter")
    other.get_by_text(QUESTION).wait_for()
    page.has(".list", QUESTION)
    page.counts("#token *, .problem", 0)
    assert page.locator("textarea").input_value() == "Half a questi"


def test_six_tabs_behind_a_token_can_cancel_and_the_resume_command_works(visit, wiring, model, home, monkeypatch):
    gate = hold_the_verifier(model)
    monkeypatch.setenv("RESEARCH_AGENT_TOKEN", "a-token-of-some-length")
    page = visit(**wiring, log_dir="my logs")
    page.get_by_label("Link or token").type("a-token-of-some-length\n")
    asked_on(page).has(".steps", "read the passages")
    for tab in (page.context.new_page() for _ in range(6)):
        tab.goto(page.url)
        tab.locator(".steps li").first.wait_for()
    page.press_button("Cancel")
    page.has(".notice", "cancelled")
    gate.set()
    (home / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    program, *arguments = shlex.split(page.locator(".command").inner_text())
    assert program == "research-agent" and FACT in cli(*arguments).stdout
    monkeypatch.chdir(home)


def test_on_a_phone_steps_stay_in_view_and_back_closes_the_source(visit, wiring, model):
    gate = hold_the_verifier(model, answering([search(f"Ostrel bridge {'length ' * n}") for n in range(5)]))
    page = asked_on(visit(device=PHONE, **wiring))
    page.has(".steps", "read the passages")
    assert page.evaluate("scrollY") > 0
    for shown in (".steps li >> nth=-1", "button:text('Cancel')"):
        box = page.locator(shown).bounding_box()
        assert 0 <= box["y"] <= PHONE["viewport"]["height"] - box["height"]
    gate.set()
    page.locator("article .cite").tap()
    page.has("dialog[open] mark", FACT)
    page.go_back()
    page.counts("dialog[open]", 0)
    page.has(".answer", FACT)
    page.locator("article .cite").tap()
    page.get_by_label("Close").tap()
    page.close_sheet()
    page.go_back()
    page.has("h1", "What do you want to know?")


def test_back_keeps_the_place_and_the_typed_question_and_recent_runs_update(visit, ask):
    log = Path(ask().log)
    for number in range(40):
        (log.parent / f"{number}.jsonl").write_text(log.read_text().replace(log.stem, f"copy-{number:04}"))
    page = visit()
    page.locator("textarea:focus").type("Half a questi")
    ask("How long is the Ostrel bridge, once more?")
    page.come_back()
    page.has(".list", "once more")
    page.get_by_role("link", name="Runs", exact=True).click()
    page.counts(".list tbody tr", 42)
    (link := page.locator(".list a").nth(35)).scroll_into_view_if_needed()
    top = page.evaluate("scrollY")
    link.click()
    page.has(".answer", FACT)
    page.go_back()
    page.counts(".list tr:nth-child(36) a:focus", 1)
    assert page.evaluate("scrollY") == top > 0
    page.get_by_label("Question, answer or id").type("copy-0017\n")
    page.has(".pager", "1–1 of 1")
    page.evaluate("history.go(-2)")
    assert page.locator("textarea").input_value() == "Half a questi"


def test_a_day_is_the_day_that_the_list_shows_and_a_damaged_log_is_named(visit, ask):
    log = Path(ask().log)
    first, *rest = log.read_text().splitlines(keepends=True)
    log.write_text(json.dumps(json.loads(first) | {"ts": "2025-03-10T20:00:00.000+00:00"}) + "\n" + "".join(rest))
    log.with_name("head.jsonl").write_text("".join([first[20:], *rest]))
    log.with_name("tail.jsonl").write_text("".join([first, *rest[:-1], rest[-1][20:]]))
    middle = [first, *(line for line in rest if '"task_started"' not in line)]
    log.with_name("middle.jsonl").write_text("".join(middle).replace(log.stem, "middle"))
    page = visit("runs?since=2025-03-11&until=2025-03-11", {"timezone_id": "Pacific/Auckland", "locale": "en-US"})
    page.has(".list", "Mar 11, 2025")
    page.show("runs?since=2025-03-10&until=2025-03-10")
    page.has("main", "No runs match")
    for view, title in {"": "What", "runs": "Runs", "batches": "Batches", "stats": "Statistics"}.items():
        page.show(view)
        page.has("h1", title)
        page.has(".notice", "damaged or not a run's log: head.jsonl, tail.jsonl.")
    page.show("runs")
    page.counts(".badge:text('damaged')", 1)
    page.locator("tr:has-text('Its log, middle.jsonl, is damaged') a").click()
    page.has(".problem", "middle.jsonl is damaged: a line is missing or changed. Use another copy.")


def test_statistics_hide_no_site_and_call_nothing_unjudged_verified(visit, ask):
    log = Path(ask(entailment=False).log)
    failures = [
        {"action_id": "browse_page", "args": {"url": f"https://site{n}.example/"}, "reason": "timeout", "detail": ""}
        for n in range(13)
    ]
    log.write_text(log.read_text().replace('"failures":[]', f'"failures":{json.dumps(failures)}'))
    shutil.copy(DATA / "log-v1.jsonl", "logs")
    page = visit("stats")
    page.get_by_text("and 5 more").click()
    assert page.locator("dt:visible", has_text=".example").count() == 13
    assert "not judged" in page.texts("dt") and "verified" not in page.locator("main").inner_text()
    page.show("runs")
    page.counts(".list .badge:text('not judged')", 2)


def test_with_no_answer_it_says_why_in_the_list_and_on_the_run(visit, ask, site):
    page, grey = visit(), "The Ostrel bridge is grey."
    closed = {"/ostrel": html("Ostrel bridge"), "/robots.txt": "User-agent: *\nDisallow: /"}
    for site.pages, said, shown in (
        ({"/ostrel": "<p>Other.</p>"}, "The search found nothing.", "no results"),
        ({"/ostrel": html("Bridge", grey)}, "No answer was found in what was read.", grey),
        (closed, "None of the pages", "closed by robots.txt"),
    ):
        ask(max_rounds=1, no_cache=True)
        page.show("runs")
        page.has(".list tbody tr", said)
        page.get_by_text(QUESTION).first.click()
        page.has(".why", said)
        page.has("article", shown)
        page.has("section:has(> h2:text('What was searched'))", QUESTION)
        assert not re.search("degraded|entail", page.locator("main").inner_text())


def test_ask_again_keeps_the_depth_and_resume_is_offered_only_where_it_works(visit, wiring, ask, site, model):
    site.pages["/ostrel"] = html("Ostrel bridge", "The Ostrel bridge is grey.")
    page = visit(f"runs/{ask(depth='quick').run_id}", **wiring, max_seconds=0.001)
    page.press_button("Show it in its source")
    page.has("dialog mark", "The Ostrel bridge is grey.")
    page.close_sheet()
    page.press_button("Ask again")
    assert page.locator("textarea:focus").input_value() == QUESTION
    page.keyboard.press("Enter")
    page.has("article", re.compile("The time ran out.*--max-seconds above 0.001. Restart the server"))
    page.counts("button:text-is('Resume')", 0)
    assert lines_of(f"logs/{page.url.rpartition('/')[2]}.jsonl")[0]["limits"]["max_tokens"] == 20_000
    site.pages["/sizes"], model.script = html("Sizes", FACT), answering([search("metres")])
    page.stop_server()
    page.goto(f"{page.start_server(max_seconds=100)}#{page.url.partition('#')[2]}")
    page.press_button("Resume")
    page.has(".answer", FACT)


def test_a_follow_up_that_lost_its_search_says_so_and_resumes(visit, wiring, ask, site, model):
    page = visit(f"runs/{ask().run_id}", **wiring)
    site.pages |= {"/search": Response("", 400), "/toll": html("Toll", toll := "Crossing costs nine crowns.")}
    model.script = answering([search("crossing costs")], fact=toll)
    page.get_by_label("Ask a follow-up").type("And the toll?\n")
    page.has("article", re.compile("The search failed.*then resume"))
    del site.pages["/search"]
    page.press_button("Resume")
    page.has(".answer", toll)


def test_a_partial_answer_outlasts_a_resume_that_is_cancelled_or_fails(visit, wiring, ask, model):
    def partly(asked):
        whole = answering()(asked)
        return whole if asked.role == "decide" else whole | {"complete": False, "missing": ["who built it"]}

    model.script = partly
    page = visit(f"runs/{ask(max_rounds=1).run_id}", **wiring)
    page.has(".facts", "partial")
    (other := page.context.new_page()).goto(page.url)
    model.script = lambda asked: model.closing.wait(60)
    other.get_by_role("button", name="Resume").click()
    other.locator(".steps").wait_for(state="attached")
    page.come_back()
    page.press_button("Cancel")
    page.has("main", re.compile(f"Resuming was cancelled.*{FACT}"))
    with page.expect_download() as saved:
        page.press_button("Markdown")
    assert FACT in saved.value.path().read_text()
    model.script = lambda asked: refusal(400, "No such thing")
    page.press_button("Resume")
    page.has("article", re.compile(f"{FACT}.*The model failed.*No such thing"))


def test_a_recheck_tells_gone_from_changed_from_down(visit, wiring, ask, site):
    sibling = FACT.replace("Ostrel", "Varnik")
    site.pages["/ostrel"] = html("Bridges", FACT, sibling)
    page = visit(f"runs/{ask().run_id}", **wiring)
    for now, said in (
        (html("Bridges", sibling, "It is painted grey."), "no longer in the source"),
        (html("Bridges", sibling, FACT.replace("640", "655")), "changed"),
        (Response("", 500), "could not be checked"),
    ):
        site.pages["/ostrel"] = now
        page.press_button("Recheck")
        page.has("section:has(.quotes)", f"1 of 1 {said}")
        assert ("It now says: The Ostrel bridge is 655" in page.locator(".quotes").inner_text()) == (said == "changed")
        assert "Varnik" not in page.locator(".quotes").inner_text()


def test_a_cut_off_reply_and_an_http_error_are_marked(visit, ask, model):
    model.script = lambda asked: refusal(400, "No such thing") if asked.turn else completion('{"next', "length")
    page = visit(f"runs/{ask().run_id}")
    page.press_button("1. choose a step")
    page.has(".sheet-head .notice", "cut off")
    page.close_sheet()
    page.press_button("2. choose a step")
    page.has(".sheet-head .problem", re.compile("The request failed.*No such thing"))


def test_a_chinese_run_gets_chinese_labels(visit, ask, site, model):
    fact, question = "奥斯特雷尔大桥全长640米。", "奥斯特雷尔大桥有多长？"
    site.pages["/ostrel"], model.script = html("大桥", fact), answering([search(question)], fact=fact)
    page = visit(f"runs/{ask(question).run_id}")
    page.has("main[lang=zh] .facts", "已回答")
    page.locator("article .cite").click()
    page.has("dialog", "读取于")
    labels = page.texts(":is(main, dialog) :is(h2, .badge, .heading button, .primary, .sheet-head a)")
    assert len(labels) > 5 and not re.search("[a-z]", "".join(labels))
    page.show("runs")
    page.has("main[lang=en] .list", "answered")


def test_every_label_is_translated():
    table = (STATIC / "translations.js").read_text("utf-8")
    labels = {text for path in STATIC.glob("*.js") for text in re.findall(r'\bt\(\s*"(.*?)"', path.read_text("utf-8"))}
    assert len(labels) > 50 and not [text for text in labels if f'"{text}":' not in table and f" {text}:" not in table]


def test_every_view_fits_a_narrow_window(visit, ask, site, model):
    site.pages, model.script = bridge_pages(), reporter(["Ostrel", "Varnik"])
    report = ask("Compare the bridges.", depth="deep")
    page = visit(device=PHONE)
    views = {"": "Recent", "runs?text=bridges": "1 of 1", "batches": "No batches", "stats": "Outcomes"}
    for view, text in (views | {f"runs/{report.run_id}": "How long is Varnik?", "runs/absent": "no run"}).items():
        page.show(view)
        page.has("main", text)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_label("Switch between light and dark").click()
    assert page.locator("html").get_attribute("data-theme") == "dark"
