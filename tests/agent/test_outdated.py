"""What a run read before a long pause is read again or marked, when it is resumed or followed up."""

import re
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from conftest import cli, lines_of
from reports import BRIDGES, bridge_pages, reporter
from servers import FACT, QUESTION, Response, answering, calls, html, search, verdict

from research_agent import Agent, check, tool
from research_agent.agent.review.replay import replay

NOW, CHANGED = "How long is the Ostrel bridge right now?", FACT.replace("640", "655")


def aged(result, end=None):
    """Its log up to that line, as if written 20 days ago."""

    def earlier(found):
        return f"{found[1]}{(datetime.fromisoformat(found[2]) - timedelta(20)).date()}"

    lines = (log := Path(result.log)).read_text().splitlines(keepends=True)[:end]
    log.write_text(re.sub(r'("(?:ts|read_at|today)":")([\d-]{10})', earlier, "".join(lines)))
    return log


def quoting(asked):
    if asked.role == "decide":
        return calls(search())
    found = re.search(r"^\[(\d+\.\d+)\] (.*metres long\.)", asked.prompt, re.M)
    return verdict(found[2], (found[2], [found[1]])) if found else verdict("", missing=["all"])


def quotes(result):
    assert replay(Path(result.log)).faults == []
    return [(each.quote, each.unconfirmed) for each in result.citations]


@pytest.mark.parametrize("of_files", [False, True])
def test_a_question_about_now_reads_again_wherever_it_was_cut(wiring, site, model, home, of_files):
    (file := home / "bridge.txt").write_text(FACT)
    model.script = quoting
    with Agent(**wiring | ({"docs": file, "search": ()} if of_files else {}), max_rounds=1) as agent:
        whole = (log := Path((first := agent.research(NOW)).log)).read_text()
        site.pages = {"/moved": html("Ostrel bridge", CHANGED)}
        file.write_text(f"{CHANGED}\n")
        for end in range(1, whole.count("\n") + 1):
            log.write_text(whole)
            assert (end, quotes(agent.resume(aged(first, end)))) == (end, [(CHANGED, False)])
    assert all(cli("runs", each, "last").returncode == 0 for each in ("show", "export", "replay"))


@pytest.mark.parametrize(("page", "expected"), [(None, [(FACT, False)]), (Response("", 404), [])])
def test_an_old_page_counts_only_if_it_is_confirmed(ask, wiring, site, page, expected):
    log = aged(first := ask(NOW))
    site.pages["/ostrel"] = page or site.pages["/ostrel"]
    with Agent(**wiring) as agent:
        again = agent.resume(log)
    assert quotes(again) == expected and all(each.read_at >= first.citations[0].read_at for each in again.citations)


def test_a_short_pause_costs_nothing(ask, wiring, site):
    lines = (log := Path(ask(NOW).log)).read_text().splitlines(keepends=True)
    log.write_text("".join(lines[:-1]))
    with Agent(**wiring) as agent:
        assert quotes(agent.resume(log)) == [(FACT, False)] and site.requests["/ostrel"] == 1


@pytest.mark.parametrize("end", [-1, None])
def test_any_other_run_marks_what_it_read(ask, wiring, site, end):
    with Agent(**wiring) as agent:
        again = agent.resume(aged(ask(), end))
    assert quotes(again) == [(FACT, True)] and "not checked again" in again.reply and site.requests["/ostrel"] == 1


def test_a_report_about_now_starts_over(ask, wiring, site, model):
    site.pages, model.script = bridge_pages(), reporter(BRIDGES)
    first = ask(f"Compare the bridges {', '.join(BRIDGES)} as they are today", depth="deep")
    site.requests.clear()
    with Agent(**wiring) as agent:
        again = agent.resume(aged(first, -1))
    assert quotes(again) == quotes(first) != [] and site.requests["/search"]


def test_a_side_effect_is_not_repeated(wiring, model):
    sent = []

    @tool(side_effects=True)
    def send(text: str) -> str:
        """Sends a note."""
        sent.append(text)
        return "The note was sent."

    model.script = answering([("send", {"text": "hello"}), search()])
    with Agent(**wiring, tools=[send], allow_tool="send") as agent:
        assert quotes(agent.resume(aged(agent.research(NOW), -1))) == [(FACT, False)]
    assert sent == ["hello"] and "hello" in model.prompts("decide")[-1]


@pytest.mark.parametrize(("question", "expected"), [(NOW, (CHANGED, False)), (QUESTION, (FACT, True))])
def test_a_late_follow_up_reads_again_if_the_talk_is_about_now(ask, site, model, question, expected):
    model.script = quoting
    aged(first := ask(question))
    site.pages["/ostrel"] = html("Ostrel bridge", CHANGED)
    assert quotes(ask("And in metres?", follows=first)) == [expected]


@pytest.mark.parametrize("has_finished", [False, True])
def test_a_resumed_check_asks_the_sites_and_judges_only_what_changed(wiring, site, model, has_finished):
    site.pages["/toll"] = html("Tolls", "The toll is 5 euros.")
    first = check(
        text=f"{FACT} [1]\n\nThe toll is 5 euros. [2]\n\n[1] {site.url}/ostrel\n[2] {site.url}/toll", **wiring
    )
    lines = (log := Path(first.log)).read_text().splitlines(keepends=True)
    log.write_text("".join(lines if has_finished else lines[:-1]))
    site.pages["/ostrel"] = html("Ostrel bridge", CHANGED)
    with Agent(**wiring) as agent:
        again = agent.resume(log)
    assert first.passed and [each.verdict for each in again.statements] == ["contradicted", "supported"]
    assert quotes(again)[0] == (CHANGED, False) and not again.citations[-1].unconfirmed and len(model.judged) == 1
    assert [line["seq"] for line in lines_of(log)] == list(range(len(lines_of(log))))
