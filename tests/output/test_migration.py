"""What each release logged opens, lists, shows, replays and resumes. The samples are as the releases wrote them."""

import json
import shutil
from pathlib import Path

import jsonschema
import pytest
from conftest import DATA, ROOT, cli, lines_of
from reports import bridge_pages, reporter
from servers import FACT, calls, search

from research_agent import Agent
from research_agent.agent.review.replay import replay
from research_agent.core.events import ModelRequest
from research_agent.interfaces.page.library import steps
from research_agent.output.logs.listing import summarise
from research_agent.output.logs.migration import Migration, current_result
from research_agent.output.logs.reader import logged_state, read_events

FINISHED = {
    "log-v1": ("answered", "not_judged"),
    "log-v1-docs": ("answered", "not_judged"),
    "logs/0.1.0-partial-report": ("answered", "not_judged"),
    "logs/0.1.0-resumed-by-0.2.0": ("answered", "verified"),
    "logs/0.2.0-answered": ("answered", "verified"),
    "logs/0.2.0-judge-off": ("answered", "not_judged"),
    "logs/0.2.0-check": ("degraded", "not_passed"),
    "logs/0.2.0-report": ("answered", "verified"),
}
SAID = {"verified": "answered", "not_judged": "answered (not judged)", "not_passed": "not passed"}
UNFINISHED = ["logs/0.1.0-unfinished", "logs/0.2.0-unfinished"]


@pytest.fixture
def sample(site):
    """A copy, whose pages are those of this test's site. `lines` cuts it short."""

    def copy(name, lines=None):
        text = (DATA / f"{name}.jsonl").read_text("utf-8").replace("127.0.0.1:8001", site.address)
        (log := Path("old.jsonl").absolute()).write_text("".join(text.splitlines(keepends=True)[:lines]), "utf-8")
        return log

    return copy


def endings(log):
    """As the full reader, the quick summary, a replay and the page's steps each tell it."""
    told = [logged_state(log).result, summarise(str(log)), replay(log).result]
    assert steps(log, 0)["steps"][-1]["text"].partition(":")[0] == SAID[told[0].stop_reason]
    assert len({(each.unjudged, each.partial) for each in told}) == 1
    return {(each.status, each.stop_reason) for each in told}


@pytest.mark.parametrize("name", FINISHED)
def test_every_reader_gives_a_sample_its_true_ending(name):
    assert endings(log := DATA / f"{name}.jsonl") == {FINISHED[name]}
    assert replay(log).faults == []


def test_the_commands_list_and_show_every_sample_and_change_none():
    shutil.copytree(DATA / "logs", "logs")
    listed = {Path(run["log"]).stem: run["stop_reason"] for run in json.loads(cli("runs", "list", "--json").stdout)}
    expected = {name: reason for name, (_, reason) in FINISHED.items()} | dict.fromkeys(UNFINISHED)
    assert listed == {Path(name).name: reason for name, reason in expected.items() if name.startswith("logs/")}
    for log in Path("logs").iterdir():
        shown = cli("runs", "show", log).stdout
        assert not listed[log.stem] or f" s  {SAID[listed[log.stem]]}: " in shown
        assert lines_of(log)[0]["question"] in shown and log.read_bytes() == (DATA / log).read_bytes()


@pytest.mark.parametrize("name", [*FINISHED, *UNFINISHED])
def test_a_sample_fits_the_schema_and_a_second_migration_changes_nothing(name):
    validator = jsonschema.Draft202012Validator(json.loads((ROOT / "docs/run-log.schema.json").read_bytes()))
    lines = lines_of(DATA / f"{name}.jsonl")
    assert all(map(validator.is_valid, lines))
    once = json.dumps(list(map(Migration().current, lines)))
    assert json.dumps(list(map(Migration().current, json.loads(once)))) == once


@pytest.mark.parametrize(
    ("name", "lines", "ending"),
    [
        ("logs/0.1.0-unfinished", None, ("answered", "verified")),  # nobody chose to go without the judge
        ("logs/0.2.0-unfinished", None, ("answered", "verified")),
        ("logs/0.2.0-judge-off", 5, ("answered", "not_judged")),
        ("logs/0.1.0-resumed-by-0.2.0", -2, ("answered", "verified")),
        ("logs/0.2.0-check", 3, ("degraded", "not_passed")),
        ("logs/0.2.0-report", -2, ("answered", "verified")),
    ],
)
def test_a_sample_that_was_cut_short_resumes_and_keeps_its_lines(sample, wiring, model, name, lines, ending):
    model.script = reporter([]) if "report" in name else model.script
    before = (log := sample(name, lines)).read_bytes()
    with Agent(**wiring) as agent:
        assert agent.resume(log).stop_reason == ending[1]
    assert endings(log) == {ending} and replay(log).faults == [] and log.read_bytes().startswith(before)


@pytest.mark.parametrize("name", ["answered", "judge-off", "report"])
def test_a_finished_sample_is_not_taken_up_again(sample, wiring, name):
    before = (log := sample(f"logs/0.2.0-{name}")).read_bytes()
    with Agent(**wiring) as agent:
        assert agent.resume(log).stop_reason == FINISHED[f"logs/0.2.0-{name}"][1] and log.read_bytes() == before


def test_a_finished_check_of_an_earlier_release_reads_again(sample, wiring, site):
    before = (log := sample("logs/0.2.0-check")).read_bytes()
    with Agent(**wiring) as agent:
        assert agent.resume(log).stop_reason == "not_passed" and site.requests["/ostrel"] == 1
    assert replay(log).faults == [] and log.read_bytes().startswith(before)


def test_a_report_that_the_first_release_left_open_is_partial_and_can_be_completed(sample, wiring, site, model):
    log = sample("logs/0.1.0-partial-report")
    assert summarise(str(log)).partial
    site.pages, model.script = bridge_pages(), reporter([], decide=lambda _: calls(search("Keldum span")))
    with Agent(**wiring, max_rounds=3) as agent:
        result = agent.resume(log)
    assert "975 metres" in result.reply and not result.partial and endings(log) == {("answered", "not_judged")}


def test_a_page_that_0_2_0_read_in_part_is_marked(sample):
    log = sample("logs/0.2.0-answered")
    assert not any(source.has_unread for source in logged_state(log).sources.values())
    lines = lines_of(log)
    read = next(line["result"] for line in lines if line.get("result", {}).get("sources"))
    read["unread"] = ["Part of it was not read: a picture."]
    log.write_text("".join(f"{json.dumps(line)}\n" for line in lines), "utf-8")
    assert [id_ for id_, each in logged_state(log).sources.items() if each.has_unread] == [read["sources"][0]["id"]]


def test_the_first_releases_files_get_their_paths_and_its_reader_a_role_of_today():
    Path("old.jsonl").write_bytes((DATA / "log-v1-docs.jsonl").read_bytes().replace(b'"verify"', b'"read"'))
    state = logged_state(Path("old.jsonl"))
    assert [(each.path, each.quote) for each in state.result.citations] == [("docs/bridge.md", FACT)]
    assert {source.path for source in state.sources.values()} == {"docs/bridge.md"}
    assert [each.role for each in read_events(Path("old.jsonl")) if isinstance(each, ModelRequest)][-1] == "verify"


@pytest.mark.parametrize(
    ("stored", "reason"),
    [
        ({"stop_reason": "verified"}, "verified"),
        ({"stop_reason": "verified", "partial": True}, "partial"),
        ({"stop_reason": "verified", "partial": True, "unjudged": True}, "not_judged"),
        ({"stop_reason": "no_progress", "statements": []}, "not_passed"),
        ({"stop_reason": "no_progress", "unjudged": True}, "no_progress"),
        ({"stop_reason": "max_tokens", "statements": []}, "max_tokens"),
    ],
)
def test_a_stored_result_gets_its_true_reason(stored, reason):
    before = dict(stored)
    assert current_result(current_result(stored)) == stored | {"stop_reason": reason} and stored == before
