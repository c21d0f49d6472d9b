"""Deep runs: the plan, the report and its checks, and what is left when something gives out."""

import asyncio
import io
import json
import threading
from pathlib import Path

import pytest
from conftest import cli, lines_of
from reports import BRIDGES, bridge_pages, fact, part, reporter
from servers import calls, html, judging, refusal, search, verdict

from research_agent.agent.engine import Engine
from research_agent.config.loading import load
from research_agent.core.notices import Person
from research_agent.core.version import __version__
from research_agent.interfaces.cli.asking import edited_plan
from research_agent.output.render.markdown import reply

QUESTION = "Compare the bridges."
TWO = ["Ostrel", "Varnik"]


@pytest.fixture(autouse=True)
def pages(site):
    site.pages = bridge_pages()


@pytest.fixture
def deep(ask):
    return lambda **settings: ask(QUESTION, depth="deep", **settings)


def texts(sentences):
    return [sentence.text for sentence in sentences]


def test_six_questions_run_together_in_one_log_that_replays(deep, model):
    together = threading.Barrier(6, timeout=30)
    model.script = reporter(BRIDGES, decide=lambda asked: (together.wait(), None)[1])
    result = deep()
    assert (result.status, len(result.report.sections), len(list(Path("logs").glob("*.jsonl")))) == ("answered", 6, 1)
    assert all(sentence.citations for sentence in result.report.parts)
    assert "## How long is Keldum?\n\nIn all, Keldum is 975 metres long. [3]" in result.reply
    replayed = cli("runs", "replay", "last")
    assert (replayed.returncode, replayed.stdout.strip()) == (0, result.reply) and "checks agree" in replayed.stderr
    assert "[3] Section" in cli("runs", "show", "last").stdout


def test_a_dependent_question_waits_and_a_second_wave_fills_a_gap(deep, model, site):
    def plan(asked):
        if "\n3. " in asked.prompt:
            return {"questions": ["How long is Varnik?"]}  # a repeat
        if "\n1. " in asked.prompt:
            return {"questions": ["How long is Varnik?"]}
        first, second = {"question": "How long is Ostrel?", "after": [2]}, {"question": "Its twin?", "after": [1, 9]}
        return {"questions": [first, second]}

    model.script = reporter([], plan=plan, decide=lambda a: calls(search("Ostrel")) if "twin" in a.prompt else None)
    result = deep()
    assert [section.heading for section in result.report.sections] == ["How long is Ostrel?", "How long is Varnik?"]
    assert all("Ostrel is 640 metres" in a.prompt for a in model.asked if "Question: Its twin" in a.prompt)
    assert result.missing == ["Its twin?"] and site.requests["/Ostrel"] == 1


@pytest.mark.parametrize(("settled", "is_partial"), [([], True), ([1], False)])
def test_a_report_is_partial_while_a_gap_is_open(deep, model, site, settled, is_partial):
    del site.pages["/Varnik"]
    summary = {"sentences": [{"text": "Ostrel is 640 metres long.", "claims": [1]}], "settled": settled}
    model.script = reporter(TWO, summary=lambda _: summary)
    result = deep(max_rounds=1)
    assert (result.status, result.partial, "a partial answer" in result.reply) == ("answered", is_partial, is_partial)


def test_a_partial_report_replays_in_its_first_form_and_a_resume_fills_its_gap(deep, model, site, flags):
    del site.pages["/Varnik"]
    model.script = reporter(TWO)
    log = Path(deep(max_rounds=1, no_cache=True).log)
    assert '"partial":true,' in log.read_text()
    Path("first.jsonl").write_text(unmarked := log.read_text().replace('"partial":true,', ""))
    assert "another `partial`" in cli("runs", "replay", "first.jsonl").stderr
    Path("first.jsonl").write_text(unmarked.replace(f'"version":"{__version__}"', '"version":"0.1.0"'))
    assert cli("runs", "replay", "first.jsonl").returncode == 0
    assert "no rounds left" in cli("runs", "resume", log, *flags).stderr
    site.pages = bridge_pages()
    model.script = reporter(TWO, decide=lambda _: calls(search("Varnik span")))
    resumed = json.loads(cli("runs", "resume", log, "--json", "--max-rounds=2", *flags).stdout)
    assert "Varnik is 210 metres" in resumed["answer"] and "partial" not in resumed


def test_each_sentence_and_cell_is_checked_against_its_claims(deep, model):
    def cell(text, *claims):
        return {"text": text, "claims": claims}

    def section(asked):
        wrong = "Ostrel is not 640 metres long." if "Ostrel" in asked.prompt else "Varnik was built by Brunel."
        return {"sentences": [cell(wrong, 1), cell("It is famous."), cell("And it is", 1)]}

    rows = [
        {"name": "Ostrel", "cells": [cell("640 | metres", 1)]},
        {"name": "Varnik", "cells": [cell("640 metres", 2)]},
    ]
    sentences = [cell("Ostrel is 640 metres long and Varnik 210. [1][2]", 1, 2), cell("They average 425 metres.", 1, 2)]
    summary = {"sentences": sentences, "columns": ["Bridge", "Length"], "rows": rows}
    model.script = reporter(TWO, section=section, summary=lambda _: summary)
    model.judge = judging(lambda text: "contradicted" if " not " in text else "supported")
    result = deep()
    assert [texts(s.sentences) for s in result.report.sections] == [[f"{n} is {BRIDGES[n]} metres long."] for n in TWO]
    assert result.answer == "Ostrel is 640 metres long and Varnik 210."
    assert "| Bridge | Length |\n| --- | --- |\n| Ostrel | 640 \\| metres [1] |\n\n" in result.reply
    assert cli("runs", "replay", "last").returncode == 0


def test_a_report_tells_both_sides_and_a_heading_cannot_carry_a_name(deep, model, site):
    site.pages["/later"] = html("Ostrel span", "The Ostrel span is 655 metres long.")
    one_side = {"sentences": [{"text": "两座桥中，Ostrel 全长640米【1】。", "claims": [1]}]}
    table = {
        "columns": ["Bridges that Brunel built", "Length"],
        "rows": [{"name": "Ostrel", "cells": [{"text": "640", "claims": [1]}]}],
    }
    model.script = reporter(["Ostrel"], section=lambda _: one_side, summary=lambda _: one_side | table)
    result = deep()
    assert texts(result.report.summary) == ["两座桥中，Ostrel 全长640米。", "The Ostrel span is 655 metres long."]
    assert "(disputed)" in result.reply and "Brunel" not in result.reply
    assert deep(min_sources=2).status == "degraded"


@pytest.mark.parametrize("lost_at", ["section", "summary"])
def test_a_lost_model_leaves_the_checked_claims_and_a_resume_finishes(deep, model, flags, lost_at):
    model.script = reporter(TWO, **{lost_at: lambda _: refusal(400, "gone")})
    result = deep()
    assert (result.status, result.stop_reason) == ("degraded", "model_error")
    assert "Varnik is 210 metres long. [2]" in result.reply
    model.script, before = reporter(TWO), len(model.asked)
    resumed = json.loads(cli("runs", "resume", "last", "--json", *flags).stdout)
    assert resumed["status"] == "answered" and {"decide", "verify"}.isdisjoint(map(part, model.asked[before:]))


def test_a_summary_that_was_written_with_the_judge_off_is_not_verified(deep, model, flags):
    model.script = reporter(TWO, summary=lambda _: refusal(400, "gone"))
    assert not deep().unjudged
    model.script = reporter(TWO)
    resumed = json.loads(cli("runs", "resume", "last", "--json", "--no-entailment", *flags).stdout)
    assert (resumed["status"], resumed["unjudged"]) == ("answered", True)
    assert "answered (not judged)" in cli("runs", "show", "last").stdout


@pytest.mark.parametrize("tokens", [1500, 4000, 6000])
def test_all_tasks_share_one_budget(deep, model, tokens):
    model.script = reporter(BRIDGES)
    result = deep(max_tokens=tokens)
    assert (result.status, result.stop_reason) == ("degraded", "max_tokens")
    assert result.usage.input_tokens + result.usage.output_tokens <= tokens
    assert all(sentence.text.endswith(".") and sentence.citations for sentence in result.report.parts)


def test_a_deep_run_goes_on_from_any_line(deep, model, wiring):
    model.script = reporter(TWO)
    whole = deep()
    lines = Path(whole.log).read_bytes().splitlines(keepends=True)

    async def from_each_line(agent):
        for end in range(1, len(lines)):
            Path("cut.jsonl").write_bytes(b"".join(lines[:end]))
            assert (await agent.resume(Path("cut.jsonl"))).reply == whole.reply, end

    with Engine(load(wiring | {"depth": "deep", "no_cache": True}), print) as agent:
        asyncio.run(from_each_line(agent))


def test_the_fallback_takes_over_once_for_all_tasks(deep, model):
    script = reporter(BRIDGES)
    model.script = lambda a: refusal(400, "no") if part(a) == "verify" and a.body["model"] == "scripted" else script(a)
    result = deep(fallback_model="second")
    assert (len(result.report.sections), len(result.warnings)) == (6, 1)


def test_a_sub_question_cannot_open_a_url(deep, model, site):
    url = f"{site.url}/Tallis"
    model.script = reporter(
        [], plan=lambda _: {"questions": [url]}, decide=lambda _: calls(("browse_page", {"url": url}))
    )
    assert deep().failures[0].reason == "unseen_url"


def test_sections_appear_as_they_end_and_the_report_is_saved(flags, model):
    model.script = reporter(TWO)
    done = cli(QUESTION, "--depth", "deep", "-o", "report.html", *flags)
    assert (
        done.stderr.index("2. How long is Varnik?") < done.stderr.index("In all, Varnik") < done.stderr.index("Summary")
    )
    assert "<h2>How long is Ostrel?</h2>" in Path("report.html").read_text()
    before = len(model.asked)
    assert "already exists" in cli(QUESTION, "-o", "report.html", *flags).stderr and len(model.asked) == before


def test_a_depth_is_a_preset_that_flags_override(ask, model):
    model.script = reporter([])
    limits = lines_of(ask("Ostrel?", depth="quick", read_top=1).log)[0]["limits"]
    assert (limits["max_rounds"], limits["read_top"], len(model.asked)) == (2, 1, 2)


def test_this_years_progress_from_dated_pages_in_two_languages(ask, site, model):
    def dated(title, day, text):
        return html(title, text).replace("<head>", f'<head><meta property="article:published_time" content="{day}">')

    news = {
        "en": "Qingyu Robotics opened a plant in Porto.",
        "zh": "青屿机器人发布了新的机械臂。",
        "old": "青屿机器人完成了融资。",
    }
    site.pages = {
        "/en": dated("Qingyu plant", "2026-09-02", news["en"]),
        "/zh": dated("青屿新品", "2026-05-11", news["zh"]),
        "/old": dated("青屿融资", "2025-03-20", news["old"]),
    }

    def script(asked):
        if asked.role == "decide":
            return calls(search("青屿机器人 进展"), search("Qingyu Robotics progress"))
        assert all(day in asked.prompt for day in ("2026-09-02", "2026-05-11", "2025-03-20"))
        claims = [
            ("据2026年5月的报道，青屿发布了新的机械臂。", "zh"),
            ("据2026年9月的报道，青屿在波尔图建厂。", "en"),
            ("2025年青屿完成了融资。", "old"),
        ]
        return verdict("发布机械臂并建厂", *((text, asked.ids(news[page])) for text, page in claims))

    model.script = script
    result = ask("青屿机器人今年有哪些进展？")
    assert (result.status, result.usage.rounds) == ("answered", 1)
    assert [citation.date for citation in result.citations] == ["2026-05-11", "2026-09-02"]
    assert "截至 2026-09-02" in result.reply


def test_findings_stand_under_headings_and_a_follow_up_joins_its_section(deep, model):
    waves = [
        [("How long is Ostrel?", "Northern spans"), ("How long is Varnik?", "Spans that Brunel built")],
        [("How long is Keldum?", "northern spans")],
        [],
    ]

    def plan(_):
        return {"questions": [{"question": text, "heading": heading} for text, heading in waves.pop(0)]}

    model.script = reporter([], plan=plan)
    sections = deep().report.sections
    assert [(each.heading, len(each.sentences)) for each in sections] == [
        ("Northern spans", 2),
        ("How long is Varnik?", 1),
    ]


def test_a_reports_figure_keeps_its_unit(deep, model):
    def row(name, text, claim):
        return {"name": name, "cells": [{"text": text, "claims": [claim]}]}

    def table(label):
        rows = [row("Ostrel", "640", 1), row("Varnik", "210 m", 2)]
        model.script = reporter(TWO, summary=lambda _: {"sentences": [], "columns": ["Bridge", label], "rows": rows})
        return [cells[1].text for cells in deep(no_cache=True).report.rows]

    assert (table("Length"), table("Length (m)")) == (["210 m"], ["640", "210 m"])


def test_a_summary_of_bare_quotes_says_what_each_is_about(deep, model):
    def quoting(asked):
        quote = next(fact(name) for name in TWO if f"Question: How long is {name}" in asked.prompt)
        return verdict(quote, (quote, asked.ids(quote)))

    nothing = {"sentences": []}
    model.script = reporter(TWO, verify=quoting, section=lambda _: nothing, summary=lambda _: nothing)
    result = deep()
    summary = result.reply.split("## ")[1]
    for section, quote in zip(result.report.sections, result.report.summary, strict=True):
        assert f"*{section.heading}* “{quote.text}”" in summary


def concluding(assessment):
    def cell(name, number):
        return {"name": name, "cells": [{"text": f"{BRIDGES[name]} metres", "claims": [number]}]}

    return lambda _: {
        "title": "Two Spans Compared",
        "sentences": [{"text": "Ostrel is 640 metres long.", "claims": [1]}],
        "assessment": [{"text": assessment, "claims": [1, 2]}],
        "columns": ["Bridge", "Length"],
        "rows": [cell("Ostrel", 1), cell("Varnik", 2)],
    }


def test_a_report_has_a_title_an_assessment_that_is_judged_as_an_inference_and_a_chart(deep, model):
    model.script = reporter(TWO, summary=concluding("By length, Ostrel is the greater work."))
    result = deep()
    assert "## Assessment\n\nBy length, Ostrel is the greater work. (inferred) [1][2]" in result.reply
    assert "greater work.\n  Sentences: " in model.judged[-1].prompt and "an inference" in model.judged[-1].prompt
    assert result.report.title == "Two Spans Compared" and not result.partial
    assert [(bar.name, bar.value) for bar in result.report.charts[0].bars] == [("Ostrel", 640), ("Varnik", 210)]


def test_an_assessment_that_fails_is_named_as_a_gap(deep, model):
    model.script = reporter(TWO, summary=concluding("By length, Varnik is the greater work."))
    model.judge = judging(lambda text: "contradicted" if "greater" in text else "supported")
    result = deep()
    assert result.partial and "greater" not in result.reply and "assessment that was asked for" in result.missing[0]


def test_a_sum_and_a_run_of_marks_go_in_notes(deep, model):
    model.script = reporter(["Ostrel", "Varnik", "Keldum"])
    result = deep()
    first, quotes = result.report.summary[0], result.citations
    cells = [{"text": "Ostrel", "citations": []}, {"calculation": "640 - 210 = 430"}, {"citations": quotes * 2}]
    table = {"columns": ["Bridge", "More", "All"], "rows": [[first.model_copy(update=each) for each in cells]]}
    text = reply(result.model_copy(update={"report": result.report.model_copy(update=table)}))
    assert "long. (a) [1] | In all, Ostrel is 640 metres long. (b) |" in text
    assert "## Notes\n\n(a) 640 - 210 = 430\n\n(b) [1][1][2]" in text


def test_the_user_may_edit_the_plan(model, wiring):
    async def edit(questions):
        return [questions[1], "How long is Keldum?", " "]

    model.script = reporter(TWO)
    with Engine(load(wiring | {"depth": "deep"}), print) as engine:
        result = asyncio.run(engine.ask(QUESTION, person=Person(edits_plan=edit)))
    assert [each.heading for each in result.report.sections] == ["How long is Varnik?", "How long is Keldum?"]


def test_the_plan_is_edited_at_a_terminal(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("1\n1. Why?\n7\nWhen?\n\n"))
    assert asyncio.run(edited_plan(["Who?", "What?", "Where?"])) == ["Why?", "Where?", "When?"]


def test_a_follow_up_is_shown_all_that_the_report_cited(deep, ask, model, site):
    for name in BRIDGES:
        talk = (f"Note {n} says which of them is greatest, to the people of {name}." for n in range(40))
        site.pages[f"/{name}"] = html(f"{name} span", *talk, fact(name))
    model.script = reporter(BRIDGES)
    report, model.asked = deep(), []
    ask("Which of them is greatest?", follows=report, max_rounds=1)
    assert all(fact(name) in model.prompts("verify")[0] for name in BRIDGES)
