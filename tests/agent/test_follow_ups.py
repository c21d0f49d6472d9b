"""Follow-ups: understood from the talk, answered from what was read, and logged on their own."""

import json
from pathlib import Path

from conftest import cli, lines_of
from servers import FACT, QUESTION, answering, browse, html, search

OPENED = "It opened in 1931."


def test_pages_already_read_answer_with_no_fetch_and_the_log_stands_alone(ask, flags, model, site):
    first = ask()
    model.script, fetched = answering(fact=OPENED), site.requests.total()
    result = json.loads(cli("And when did it open?", "--continue", "last", "--json", "--no-cache", *flags).stdout)
    assert result["claims"][0]["citations"][0]["quote"] == OPENED and site.requests.total() == fetched
    assert [asked.role for asked in model.asked[2:]] == ["verify"] and QUESTION in model.asked[2].prompt
    Path(first.log).unlink()
    assert cli("runs", "replay", "last").returncode == 0 and lines_of(result["log"])[0]["follows"] == first.run_id


def test_what_they_cannot_answer_is_searched_for(ask, model, site):
    first, built = ask(), "Edith Marr was the builder."
    site.pages["/marr"] = html("People", built)
    model.script = answering([search("builder"), browse(f"{site.url}/ostrel")], fact=built)
    assert ask("And who built it?", follows=first, no_cache=True).citations[0].quote == built
    assert FACT in model.prompts("decide")[-1] and site.requests["/ostrel"] == 1


def test_a_page_that_is_now_blocked_is_not_recalled(ask):
    assert ask("How long again?", follows=ask().run_id, block_domain="127.0.0.1").claims == []


def test_a_long_talk_keeps_its_prompts_and_logs_bounded(ask, model, site):
    result, sizes = ask(), []
    for turn in range(20):
        fact = f"Pillar{turn:02} is painted green."
        site.pages[f"/{turn}"] = html(f"Pillar{turn:02}", fact)
        model.script = answering([search(f"Pillar{turn:02}")], fact=fact)
        result = ask(f"And pillar {turn:02}?", follows=result)
        sizes.append(len(model.prompts("decide")[-1]))
    assert result.status == "answered" and max(sizes) == sizes[5] and QUESTION in model.prompts("decide")[-1]
    assert len(lines_of(result.log)[1]["sources"]) == 12


def test_a_chat(flags, model):
    model.script = lambda asked: answering(fact=OPENED if "Question: When" in asked.prompt else FACT)(asked)
    done = cli("chat", *flags, stdin=f"{QUESTION}\n\nWhen?\n{'x' * 5000}\n/new\n{QUESTION}\n/quit\nNever asked")
    assert (done.stdout.count("**Sources**"), done.returncode) == (3, 0) and "4,000" in done.stderr
    assert [asked.role for asked in model.asked] == ["decide", "verify", "verify", "decide", "verify"]


def test_an_unknown_run_is_named(flags):
    assert "No run" in cli("Why?", "--continue", "1999", *flags).stderr
