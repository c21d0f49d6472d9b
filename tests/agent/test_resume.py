"""`runs resume`."""

import json
import shlex
import subprocess
import time
from pathlib import Path

import pytest
from conftest import COMMAND, DATA, cli, lines_of
from servers import FACT, Response, answering, html, refusal, search, verdict

from research_agent import Agent
from research_agent.agent.review.replay import replay

GOOD = answering()


def resume(*flags):
    return json.loads(cli("runs", "resume", "last", "--json", "--no-cache", *flags).stdout)


def cut_after(result, kind, number=1):
    lines = Path(result.log).read_bytes().splitlines(keepends=True)
    end = [at for at, line in enumerate(lines, 1) if json.loads(line)["type"] == kind][number - 1]
    Path(result.log).write_bytes(b"".join(lines[:end]))


def test_a_reply_that_was_paid_for_is_not_asked_for_again(ask, model, flags, site):
    whole = ask()
    cut_after(whole, "model_reply", 2)
    again = resume(*flags)
    assert (again["reply"], again["usage"]["input_tokens"]) == (whole.reply, whole.usage.input_tokens)
    assert (len(model.asked), site.requests["/ostrel"]) == (2, 1)


def test_a_run_that_lost_its_model_goes_on_from_there(ask, model, flags):
    model.script = lambda asked: refusal(401, "No") if len(model.asked) == 2 else GOOD(asked)
    assert (ask().status, resume(*flags)["status"]) == ("failed", "answered")
    assert [asked.role for asked in model.asked] == ["decide", "verify", "verify"]
    assert [row["status"] for row in json.loads(cli("runs", "list", "--json").stdout)] == ["answered"]
    assert cli("runs", "replay", "last").returncode == 0


@pytest.mark.parametrize(
    ("limit", "larger"), [({"max_rounds": 1}, "--max-rounds"), ({"max_tokens": 1200}, "--max-tokens")]
)
def test_a_degraded_run_goes_on_only_with_a_larger_budget(ask, model, flags, limit, larger):
    model.script = answering([search("nothing")], [search()])
    log = Path(ask(**limit).log)
    before = log.read_bytes()
    done = cli("runs", "resume", "last", *flags)
    assert done.returncode == 3 and larger in done.stderr and log.read_bytes() == before
    assert resume(*flags, f"{larger}=9000")["status"] == "answered" and len(model.asked) == 3


def test_another_model_judges_the_pages_already_read(ask, model, flags, site):
    def script(asked):
        is_weak = asked.role == "verify" and asked.body["model"] != "strong"
        return verdict("", missing=["all"]) if is_weak else GOOD(asked)

    model.script = script
    assert ask(max_rounds=1).status == "degraded"
    fetched = site.requests.total()
    assert resume(*flags, "--model=strong")["status"] == "answered"
    assert (len(model.asked), site.requests.total()) == (3, fetched)


def test_a_search_that_was_down_is_tried_again(ask, site, flags):
    site.pages["/search"] = Response("", 429, {"Retry-After": 600})
    assert ask().stop_reason == "search_unavailable"
    del site.pages["/search"]
    assert resume(*flags)["status"] == "answered"


def test_the_log_grants_nothing_and_the_error_gives_the_flags(ask, model, site):
    cut_after(ask(search=f"searxng=http://me:hunter22@{site.address}", allow_domain="127.0.0.1"), "run_started")
    asked = len(model.asked), site.requests.total()
    refused = cli("runs", "resume", "last")
    assert refused.returncode == 2 and (len(model.asked), site.requests.total()) == asked
    flags = shlex.split(refused.stderr.partition("add:")[2])
    assert set(flags[::2]) == {"--model", "--base-url", "--search", "--allow-domain", "--allow-private"}
    assert "hunter22" not in refused.stderr and resume(*flags)["status"] == "answered"


def test_the_runs_own_limits_and_restrictions_still_hold(ask, flags, site):
    cut_after(ask(block_domain="127.0.0.1", max_rounds=1), "run_started")
    Path("research-agent.toml").write_text("max_rounds = 3")
    assert resume(*flags, "--block-domain=a.example")["stop_reason"] == "max_rounds" and not site.requests["/ostrel"]


def test_a_complete_run_is_printed_and_needs_no_flags(ask):
    assert ask().model_dump(mode="json") == resume()


def test_of_two_resumes_only_one_writes(ask, model, flags):
    result = ask()
    cut_after(result, "evidence")
    model.script = lambda asked: time.sleep(1) or GOOD(asked)
    both = [subprocess.Popen([*COMMAND, "runs", "resume", "last", *flags], stdout=subprocess.DEVNULL) for _ in range(2)]
    assert sorted(process.wait() for process in both) in ([0, 0], [0, 2])
    log = lines_of(result.log)
    assert [line["seq"] for line in log] == list(range(len(log))) and len(model.asked) == 3
    assert [line["type"] for line in log].count("resumed") == 1


def test_the_runs_verifier_and_its_private_address_must_be_given_again(ask, flags, site):
    cut_after(ask(verifier_model="strong"), "tool_result")
    refused = cli("runs", "resume", "last", *flags[:-1], "--allow-private=elsewhere:1")
    assert refused.stderr.endswith(f"add: --verifier-model strong --allow-private {site.address}\n")


def test_more_evidence_is_chosen_from_the_pages_already_read(ask, flags, site, model):
    site.pages["/ostrel"] = html(
        "Ostrel", *(f"How long is the Ostrel bridge, asked visitor {n}." for n in range(60)), FACT
    )
    assert ask(max_rounds=1, evidence_tokens=250).status == "degraded"
    assert resume(*flags, "--evidence-tokens=9000")["status"] == "answered" and len(model.prompts("decide")) == 1


def test_another_model_does_not_get_past_a_spent_budget(ask, flags, model):
    ask(max_tokens=10)
    done = cli("runs", "resume", "last", *flags, "--model=strong")
    assert done.returncode == 3 and "--max-tokens above 10" in done.stderr and not model.asked


def test_a_log_cannot_raise_the_limit_on_money(ask, flags, model):
    cut_after(ask(max_cost=100, price="1/1"), "run_started")
    Path("research-agent.toml").write_text("max_cost = 0")
    assert resume(*flags, "--price=1/1")["stop_reason"] == "max_cost" and len(model.asked) == 2


def test_a_search_of_files_that_an_earlier_version_logged_replays_and_resumes(model, home):
    (home / "docs").mkdir()
    (home / "docs/bridge.md").write_text(f"# Bridge\n\n## Size\n\n{FACT}")
    logged = (DATA / "log-v1-docs.jsonl").read_text("utf-8").replace("/srv/example", str(home))
    (log := home / "old.jsonl").write_text(logged, "utf-8")
    assert replay(log).faults == []
    lines = logged.splitlines(keepends=True)
    with Agent(model="scripted", base_url=model.url, docs="docs") as agent:
        for end in range(1, len(lines)):
            log.write_text("".join(lines[:end]), "utf-8")
            assert (end, agent.resume(log).answer, replay(log).faults) == (end, FACT, [])
