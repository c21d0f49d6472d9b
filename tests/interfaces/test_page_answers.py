"""What a result holds, as the web page shows it in a real Chromium."""
# ruff: noqa: F811

import re
import shutil
from pathlib import Path

from conftest import DATA
from hypothesis import given
from hypothesis import strategies as st
from servers import FACT, answering, html, say, verdict
from sources.test_browser import in_chromium
from tabs import MARKUP, chromium, visit  # noqa: F401

from research_agent.interfaces.page.run_view import markdown_tree

pytestmark = in_chromium
TABLE = (
    "<table><caption>Spans, in metres</caption><tr><th>Span</th><th>Length</th></tr>"
    "<tr><td>Ostrel</td><td>640</td></tr><tr><td>Varnik</td><td>210</td></tr></table>"
)


def test_claims_keep_their_shapes_and_say_what_kind_they_are(visit, ask, site, model):
    steps = "To cross the Ostrel bridge, stop the car and then pay the toll."
    site.pages["/ostrel"] = html("Ostrel bridge", FACT, TABLE, steps, "<pre>toll pay ostrel\n  --cash</pre>")

    def script(asked):
        if asked.role == "decide":
            return answering()(asked)
        ostrel, varnik = asked.ids("Length: 640"), asked.ids("Length: 210")
        found = verdict(
            "Ostrel",
            (FACT, asked.ids(FACT)),
            ("| Span | Length |\n|--|--|\n| Ostrel | 640 |", ostrel),
            ("| Varnik | 210 |", varnik),
            ("1. Stop the car.", asked.ids(steps)),
            ("2. Pay the toll.\n```\ntoll pay ostrel\n  --cash\n```", asked.ids(steps) + asked.ids("toll pay")),
            missing=["who built it"],
        )
        found["claims"] += [
            {"text": "They differ by 430 metres.", "cites": ostrel + varnik, "calculation": "640 - 210"},
            {"text": "Ostrel is the longer one.", "cites": ostrel + varnik, "inferred": True},
        ]
        return found | {"complete": False}

    model.script = script
    result = ask("Which bridge span is longer, Ostrel or Varnik, and who built it?", max_rounds=1)
    page = visit(f"runs/{result.run_id}")
    page.has("article q", FACT)
    assert page.locator("main").inner_text().count(FACT) == 1
    assert page.texts("article th") == ["Span", "Length"] and page.locator("article tbody tr").count() == 2
    assert [text[:12] for text in page.texts("article ol li")] == ["Stop the car", "Pay the toll"]
    assert page.texts("article pre") == ["toll pay ostrel\n  --cash"]
    assert page.texts(".calculation") == ["640 - 210 = 430"]
    page.has("article", "Ostrel is the longer one. inferred")  # among steps, it keeps its place
    page.has(".facts", "partial")
    page.has("article .notice", "a partial answer")
    page.locator("article tbody .cite").last.click()
    page.has("dialog caption", "Spans, in metres")
    assert page.texts("dialog mark") == ["Varnik", "210"] and page.texts("dialog th") == ["Span", "Length"]


def test_the_live_page_opens_at_a_numbered_item_and_at_a_row_and_code_is_code(visit, ask, site, model):
    gap, step = '<div style="height: 3000px"></div>', "Run toll-pay at the gate."
    rows = "<tr><td rowspan=2>Sweden<td>Varnik<td>210<tr id=row><td>Ostrel<td>640"
    table = f"<table><tr><th>Land<th>Span<th>Length{rows}</table>"
    steps = f"<ol><li>Stop the car.<li id=item>{step}</ol>"
    site.pages["/ostrel"] = html("Ostrel bridge", "Sweden has the Ostrel bridge.", gap, steps, gap, table, gap)

    def script(asked):
        claims = ("Run `toll-pay`.", asked.ids(step)), ("Ostrel has a length of 640.", asked.ids("Length: 640"))
        return answering()(asked) if asked.role == "decide" else verdict("Use `toll-pay`", *claims)

    model.script = script
    page = visit(f"runs/{ask().run_id}")
    page.counts("article code:text-is('toll-pay')", 2)
    for link, place in zip(page.locator(".quotes a").all(), ("item", "row"), strict=True):
        with page.context.expect_page() as opened:
            link.click()
        opened.value.wait_for_function(f"window.{place} && Math.abs({place}.getBoundingClientRect().top - 360) < 360")


def test_an_answer_is_copied_and_saved_and_no_mark_joins_its_figure(visit, ask, site, model):
    site.pages["/ostrel"] = html("Ostrel bridge", toll := "The toll of the Ostrel bridge is 900")
    model.script = answering(fact=toll)
    page = visit(f"runs/{ask().run_id}", {"permissions": ["clipboard-read", "clipboard-write"]})
    page.locator(".answer").select_text()
    page.keyboard.press("Control+C")
    assert re.search(r"900\s\[1\]", page.evaluate("navigator.clipboard.readText()"))
    page.press_button("Copy")
    page.has(".saving", "Copied")
    assert f"**{toll}** [1]" in page.evaluate("navigator.clipboard.readText()")
    assert "<h1" in page.evaluate(
        "async () => (await (await navigator.clipboard.read())[0].getType('text/html')).text()"
    )
    for label, opening in {"Word": b"PK", "HTML": b"<!doc", "Markdown": b"# ", "BibTeX": b"@", "RIS": b"TY"}.items():
        with page.expect_download() as saved:
            page.press_button(label)
        assert saved.value.path().read_bytes().startswith(opening)
    assert saved.value.suggested_filename == "How long is the Ostrel bridge.ris"


def test_what_was_not_judged_is_never_called_verified(visit, ask):
    result = ask(entailment=False)
    shutil.copy(DATA / "log-v1.jsonl", "logs/old.jsonl")
    page = visit()
    for name, question in ((result.run_id, result.question), ("old", "default model")):
        page.show(f"runs/{name}")
        page.has("h1", question)
        page.has(".facts", "not judged")
        page.has("article", "Not verified")


def test_a_scan_a_paper_and_an_inferred_answer_are_named(visit, ask):
    log = Path(ask().log)
    paper = '"paper":{"authors":["Ada Varn"],"year":2021,"doi":"10.1000/182","abstract_only":true}'
    text = (
        log.read_text()
        .replace('"read_at":', f'{paper},"read_at":')
        .replace('"failures":', '"answer_is_inferred":true,"failures":')
    )
    for key in ("quote", "text"):
        text = text.replace(f'"{key}":"{FACT}"', f'"ocr":true,"{key}":"{FACT}"')
    log.write_text(text)
    page = visit(f"runs/{log.stem}")
    page.has(".answer .badge", "inferred")
    page.has(".quotes", "Ada Varn · 2021 · doi:10.1000/182 · only the abstract was read · read from a scan by OCR")
    page.locator(".quotes .cite").click()
    page.has("dialog .notice", "a letter or digit may be wrong")


def test_a_direct_reply_renders_its_markdown_and_loads_nothing(visit, ask, model):
    unsafe = f"![x](http://a.example/x.png) [y](javascript:a()) {MARKUP}"
    reply = f"# Tea\n\n3. **Boil** it\n4. `pour`\n\n|a|b|\n|-|-|\n|1|2|\n\n{unsafe}"
    model.script = lambda asked: say(reply)
    page = visit(f"runs/{ask('Write me a recipe.').run_id}")
    page.has(".direct ol[start='3'] strong", "Boil")
    assert page.texts(".direct :is(h3, code, td)") == ["Tea", "pour", "1", "2"]
    page.has(".direct", unsafe)
    assert page.locator("article :is(img, a)").count() == 0


@given(
    st.lists(st.sampled_from([*"*_`>#|-[]()<&\n x", "\n\n", "1. ", "```", "<b>", "http://a.example"]), max_size=40),
    st.sampled_from([0, 1, 3000]),
)
def test_markdown_gives_only_plain_elements_and_no_deep_tree(pieces, stars):
    def tags(nodes, depth=0):
        assert depth < 40
        return {
            tag for node in nodes if isinstance(node, dict) for tag in (node["tag"], *tags(node["children"], depth + 1))
        }

    found = tags(markdown_tree("*" * stars + "".join(pieces) + "*" * stars))
    assert all(
        re.fullmatch("p|[uo]l|li|pre|code|em|strong|blockquote|[hb]r|h[1-6]|t(able|head|body|[rhd])", tag)
        for tag in found
    )
