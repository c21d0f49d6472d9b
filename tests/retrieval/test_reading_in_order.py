"""browse_page's section, pages and whole, and what the decider is told of a document."""

import re
from pathlib import Path

import pytest
from conftest import lines_of
from files import pdf
from servers import Response, browse, calls, html, verdict

from research_agent import Agent
from research_agent.agent.review.replay import replay

SECTIONS = ("Origins", "Floods", "Tolls")


def entry(number):
    return f"Entry {number} of the register tells what the keeper saw from the bridge on that day."


def entries(prompt):
    return [int(number) for number in re.findall(r"(?m)^\[.*?\] Entry (\d+)", prompt)]


@pytest.fixture
def url(site):
    parts = [[f"<h2>{name}</h2>", *map(entry, range(30 * n, 30 * n + 30))] for n, name in enumerate(SECTIONS)]
    parts[1][20:20] = ["<h3>Spring</h3>", "<h4>March</h4>"]
    site.pages["/log"] = html("Register", *(text for part in parts for text in part))
    return f"{site.url}/log"


@pytest.fixture
def read(ask, model):
    """Asks for a part in each round. The verifier answers with the last entry that it sees, if it `answers`."""

    def run(url, *rounds, answers=False, **settings):
        def script(asked):
            if asked.role == "decide":
                return calls(browse(url, **rounds[min(asked.turn, len(rounds) - 1)]))
            last = entry(entries(asked.prompt)[-1])
            return verdict(last, (last, asked.ids(last))) if answers else verdict("", missing=["more"])

        model.script = script
        return ask(f"Summarise {url}", **{"evidence_tokens": 250, "max_rounds": len(rounds)} | settings)

    return run


def seen(model):
    return [number for prompt in model.prompts("verify") for number in entries(prompt)]


@pytest.mark.parametrize("name", ["Floods", "flood", "Register > Floods"])
def test_a_section_is_shown_in_order_with_its_subsections(read, url, model, name):
    result = read(url, {"section": name})
    assert seen(model) == list(range(30, 60)) and "Only 30 of the 90 sentences" in result.reply


def test_a_section_that_is_not_there_is_searched_for_as_words(read, url, model):
    read(url, {"section": "Entry 77"})
    assert 77 in seen(model) and len(model.prompts("verify")) == 1


@pytest.mark.parametrize(("pages", "shown"), [("3-5", [3, 4, 5]), (7, [7]), ("2, 8 to 999999", [2, 8, 9])])
def test_pages_of_a_pdf(read, site, model, pages, shown):
    site.pages["/log.pdf"] = Response(pdf(*map(entry, range(1, 10))), headers={"Content-Type": "application/pdf"})
    read(f"{site.url}/log.pdf", {"pages": pages})
    assert seen(model) == shown


def test_the_whole_is_judged_in_parts_within_one_round(read, url, model):
    result = read(url, {"whole": True}, answers=True)
    assert list(dict.fromkeys(seen(model))) == list(range(90)) and len(model.prompts("verify")) > 2
    assert (result.answer, result.usage.rounds, result.partly_seen) == (entry(89), 1, [])
    assert replay(Path(result.log)).faults == []


def test_asking_for_the_whole_again_does_not_read_it_again(read, url, model):
    read(url, {"whole": True}, {"whole": True})
    assert seen(model) == list(range(90)) and len(model.prompts("decide")) == 2


def test_a_read_of_the_whole_resumes_from_any_line(read, url, model, wiring):
    whole = read(url, {"whole": True}, answers=True, no_cache=True)
    log, prompts = Path(whole.log), model.prompts("verify")
    lines = log.read_bytes().splitlines(keepends=True)
    with Agent(**wiring, no_cache=True) as agent:
        for end in range(1, len(lines)):
            log.write_bytes(b"".join(lines[:end]))
            paid = sum(line["type"] == "model_reply" and line["role"] == "verify" for line in lines_of(log))
            model.asked.clear()
            assert (end, agent.resume(log).reply, model.prompts("verify")) == (end, whole.reply, prompts[paid:])


def test_a_budget_that_cuts_it_short_is_told_of(read, url, model):
    result = read(url, {"whole": True}, max_tokens=4000)
    assert result.stop_reason == "max_tokens" and 0 < len(seen(model)) < 90
    assert f"Only {len(seen(model))} of the 90 sentences of {url} were looked at." in result.reply


def test_the_decider_sees_the_outline_and_no_focused_read_as_a_repeat(read, url, model):
    read(url, {}, {"focus": "entry 77"}, {}, {})
    _, second, third, fourth = model.prompts("decide")
    count = len(entries(model.prompts("verify")[0]))
    assert f"{url} ({count} of 90 sentences seen) Sections: Origins; Floods; Spring; March; Tolls" in second
    assert "the verifier was shown that part" in third and "a repeat" not in third and "a repeat" in fourth
    assert 77 in entries(model.prompts("verify")[1])
