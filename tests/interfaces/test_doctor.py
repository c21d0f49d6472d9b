"""`doctor --live`, and the check of the ranker."""

import asyncio
import json
from pathlib import Path

import pytest
from conftest import cli
from servers import FACT, QUESTION, Response, answering, as_json, refusal, search

from research_agent.agent.doctor import examine
from research_agent.config.loading import load
from research_agent.config.settings import cache_folder
from research_agent.interfaces.cli.options import LIVE_QUESTION
from research_agent.models.local.weights import RANKER, obtain

KEY = "dummy-key-0123456789"


@pytest.fixture
def live(model, site):
    """A script that greets and researches, and a search that finds the bridge for any query."""
    good = answering([search()])
    model.script = lambda asked: "Hello" if asked.prompt == "Hello" else good(asked)
    site.pages["/search"] = as_json({"results": [{"url": f"{site.url}/ostrel?token=sesame", "title": QUESTION}]})


def failed(done):
    return {check["part"]: check["text"] for check in json.loads(done.stdout)["checks"] if not check["ok"]}


@pytest.mark.usefixtures("live")
def test_a_live_report_shows_each_step_and_nothing_private(flags, model, site, home):
    Path("merger").mkdir()
    Path("merger/plan.txt").write_text("The Ostrel bridge is for sale.")
    script = model.script
    model.script = lambda asked: refusal(500, f"Hello, {KEY}") if len(model.asked) == 2 else script(asked)
    own = ["--docs=merger", "--instructions=Mind the merger", "--contact=me@example.org", "--deny-tool=read_file"]
    own += [f"--search=searxng=http://me:hunter22@{site.address}"]
    done = cli("doctor", "--live", QUESTION, *flags, *own, RESEARCH_AGENT_API_KEY=KEY)
    assert done.returncode == 0, done.stdout
    for shown in ("agently 4.", "docs = set", "live page: 1 of 1 worked", f"live answer: {FACT}", "HTTP 500", "~/logs"):
        assert shown in done.stdout
    for private in (KEY, "merger", "me@example", "hunter22", "sesame", str(home)):
        assert private not in done.stdout
    assert not [asked for asked in model.asked if "merger" in json.dumps(asked.body) or "sale" in asked.prompt]


@pytest.mark.usefixtures("live")
def test_a_live_check_finds_a_page_that_is_refused_though_it_is_cached(ask, flags, model, site):
    assert ask().status == "answered"
    site.pages["/ostrel"] = Response("No", 403)
    done = cli("doctor", "--json", *flags, "--live")
    assert done.returncode == 1 and list(failed(done)) == ["live page", "live answer"]
    assert any(LIVE_QUESTION in step for step in json.loads(done.stdout)["steps"])


def test_a_live_check_that_cannot_begin_says_why(flags):
    done = cli("doctor", "--live", "--json", *flags, "--verifier-model=groq:m")
    assert done.returncode == 1 and "GROQ_API_KEY" in failed(done)["live question"]


def test_the_ranker_is_checked_if_it_is_used(wiring, pytestconfig):
    def check(**settings):
        findings = []
        asyncio.run(examine(load(wiring | settings), lambda notice: None, findings.append))
        return [(finding.ok, finding.text) for finding in findings if finding.part == "ranker"]

    assert check() == []
    [(ok, text)] = check(skim=True)
    assert ok and "not tried" in text
    weights = obtain(RANKER, pytestconfig.cache.mkdir("model"), lambda notice: None)
    (stored := cache_folder() / "models" / weights.name).parent.mkdir(parents=True)
    stored.write_bytes(b"GGUF")
    [(ok, text)] = check(skim=True)
    assert not ok and f"Delete {stored}" in text
    stored.unlink()
    stored.symlink_to(weights)
    [(ok, text)] = check(skim=True)
    assert ok and "right passage first" in text
