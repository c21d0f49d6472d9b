"""`runs list`, `stats`, `show`, `replay`, `recheck` and `export`."""

import json
import subprocess
import threading
from pathlib import Path

import lxml.html
import pytest
from conftest import COMMAND, cli, lines_of
from servers import FACT, QUESTION, Response, answering, as_json, calls, html, search, verdict

from research_agent import SetupError
from research_agent.agent.review.replay import replay
from research_agent.agent.review.tracing import trace
from research_agent.output.logs.listing import find_log, summaries
from research_agent.output.logs.reader import read_events


def as_data(*arguments):
    return json.loads(cli("runs", *arguments, "--json").stdout)


@pytest.fixture
def three_runs(ask, site, model, flags):
    """Answered, degraded in a batch, and interrupted; with two files that are no logs."""
    answered = ask(price="1/1")
    site.pages["/search"] = as_json({"results": [{"url": f"{site.url}/gone"}]})
    model.script = answering([search("ferry"), search("FERRY")])
    Path("in.jsonl").write_text('{"question": "渡轮多久一班？"}')
    cli("batch", "in.jsonl", "-o", "ferries.jsonl", "--max-rounds=1", *flags)
    lines = Path(answered.log).read_text().replace(answered.run_id, "old").splitlines(keepends=True)
    first = json.dumps(json.loads(lines[0]) | {"ts": "2020-06-15T12:00:00.000+00:00"})
    Path("logs/renamed.jsonl").write_text(f"{first}\n{''.join(lines[1:4])}{lines[4][:30]}")
    Path("logs/foreign.jsonl").write_text('{"question": "?"}\n')
    Path("logs/damaged.jsonl").write_text(f"{lines[0]}\0\0\0\n")
    return answered


def test_runs_are_listed_newest_first_and_filtered(three_runs):
    done = cli("runs", "list")
    assert [line.split()[3] for line in done.stdout.splitlines()[1:]] == ["incomplete", "answered", "interrupted"]
    assert done.returncode == 0 and "foreign.jsonl" in done.stderr and "damaged.jsonl" in done.stderr
    for flags, expected in [
        (["--status=answered,interrupted", "--since=2021"], "answered"),
        (["--until=2020-06"], "interrupted"),
        (["--batch=ferries"], "degraded"),
        (["--text=640 METRES"], "answered"),
        (["--limit=1"], "degraded"),
    ]:
        assert [row["status"] for row in as_data("list", *flags)] == [expected]


def test_statistics_count_outcomes_failures_and_repeats(three_runs):
    found = as_data("stats")
    assert found["outcomes"] == {"answered": 1, "degraded": 1, "interrupted": 1}
    assert (found["stop_reasons"], found["repeats_saved"]) == ({"max_rounds": 1, "verified": 1}, 2)
    assert found["failures_by_tool"]["browse_page"] == found["failures_by_domain"]["127.0.0.1"] == {"not_found": 1}
    assert (found["tokens"]["runs"], found["cost_usd"]["p50"]) == (2, three_runs.usage.cost_usd)
    shown = cli("runs", "stats").stdout
    assert all(text in shown for text in ("127.0.0.1: not found 1", "open a page: not found 1", "out of rounds 1"))
    assert "incomplete 1" in shown and "half are within" in shown and "_" not in shown


def test_a_run_is_named_by_id_prefix_last_or_path(three_runs):
    logs, log = Path("logs"), Path(three_runs.log)
    assert {find_log(name, logs) for name in (three_runs.run_id, three_runs.run_id[:-2], three_runs.log)} == {log}
    assert (find_log("old", logs).name, lines_of(find_log("last", logs))[0]["row"]) == ("renamed.jsonl", 1)
    for name, message in [("2", "2 runs start with"), ("x", "No run in logs"), ("a/b.jsonl", "no log file")]:
        with pytest.raises(SetupError, match=message):
            find_log(name, logs)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-8", "\n\n")])
def test_a_log_reads_the_same_however_it_was_saved(ask, encoding, newline):
    log = Path(ask(QUESTION + " <meta charset=gbk> é" * 150).log)
    before = replay(log), list(summaries(log.parent, pytest.fail))
    log.write_bytes(log.read_text("utf-8").rstrip().replace("\n", newline).encode(encoding))
    assert (replay(log), list(summaries(log.parent, pytest.fail))) == before


@pytest.mark.parametrize(
    "arguments",
    [
        "nonsense",
        "list --status=good",
        "list --since=soon",
        "list --log-dir=gone",
        "show last --request=9",
        "show last --find=?",
    ],
)
def test_a_mistake_gets_one_line(ask, arguments):
    ask()
    done = cli("runs", *arguments.split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


@pytest.fixture
def eventful(ask, site, model):
    """A run in which some text stops at each stage."""
    filler = [f"The Ostrel bridge had {n} painters, however long it is." for n in range(100, 200)]
    site.pages["/ostrel"] = html(
        "Ostrel bridge",
        FACT,
        "The Ostrel bridge is long and grey.",
        *filler,
        "Otters nest. Eels too. 1,200 nests in Zürich.",
    )
    hits = [{"url": f"{site.url}/{name}", "content": f"About {name}"} for name in ("barred", "ostrel", "unread")]
    site.pages |= {"/search": as_json({"results": hits}), "/barred": Response("", 401)}

    def script(asked):
        wrong = ("The bridge is 9 metres tall.", asked.ids("grey"))
        return verdict("640 metres", (FACT, asked.ids(FACT)), wrong) if asked.role == "verify" else calls(search())

    model.script = script
    return ask(read_top=1)


def test_the_timeline_has_purposes_failures_verdicts_and_the_reply(eventful):
    shown = cli("runs", "show", "last").stdout
    for text in (
        "Round 1",
        "(to know)",
        "login required",
        "request 3: check the quotes",
        "rejected: The bridge is 9",
        "verdict: enough",
        eventful.reply,
    ):
        assert text in shown
    whole = as_data("show", "last")
    assert whole["result"] == eventful.model_dump(mode="json") and "Otters" not in json.dumps(whole)


def test_each_request_is_shown_as_the_model_got_it(eventful, model):
    shown = [each["messages"] for each in as_data("show", "last", "--requests")]
    assert sorted(map(str, shown)) == sorted(str(a.body["messages"]) for a in (*model.asked, *model.judged))
    assert model.asked[1].prompt in cli("runs", "show", "last", "--request=2").stdout


def test_find_says_how_far_a_text_got(eventful):
    stages = {
        "walrus": "in_no_hit",
        "40 metres": "in_no_hit",
        "1200 nests in Zurich": "read_not_selected",
        "200 nests": "in_no_hit",
        "about unread": "hit_not_read",
        "NEST, eels": "read_not_selected",
        "100 painters": "shown_not_used",
        "grey": "rejected_claim",
        "9 metres": "rejected_claim",
        "640  metres": "cited",
    }
    assert {text: trace(read_events(Path(eventful.log)), text).stage for text in stages} == stages
    assert "login required" in cli("runs", "show", "last", "--find=about barred").stdout


def test_follow_prints_a_live_run_until_it_ends(model, flags):
    verifying, may_answer, script = threading.Event(), threading.Event(), answering()
    model.script = lambda asked: (asked.role == "verify" and (verifying.set() or may_answer.wait(60)), script(asked))[1]
    with subprocess.Popen([*COMMAND, QUESTION, *flags], stdout=subprocess.DEVNULL):
        verifying.wait(60)
        status, refused = as_data("list")[0]["status"], cli("runs", "resume", "last", *flags)
        with subprocess.Popen(
            [*COMMAND, "runs", "show", "last", "--follow"], stdout=subprocess.PIPE, text=True
        ) as follower:
            next(line for line in follower.stdout if "request 2: read the passages" in line)
            may_answer.set()
            assert FACT in follower.stdout.read()
    assert (status, refused.returncode) == ("running", 2) and "still writing" in refused.stderr


def test_replay_needs_only_the_log(eventful, site, model):
    asked = len(model.asked), site.requests.total()
    assert as_data("replay", eventful.log) == eventful.model_dump(mode="json")
    assert (len(model.asked), site.requests.total()) == asked


@pytest.mark.parametrize(
    ("kind", "old", "new", "said", "code"),
    [
        ("tool_result", "640", "641", "lacks the quote", 3),
        ("run_finished", '"quote":"The', '"quote":"Not the', "lacks the quote", 3),
        ("run_started", "How long", "How old", "another question", 3),
        ("verdict", "is 640", "is 700", "another `claims`", 3),
        ("verdict", "9 metres tall", "grey", "Today's check passes", 0),
        ("tool_result", '"sources"', '"gone"', "is damaged", 2),
    ],
)
def test_replay_says_where_a_log_disagrees(eventful, kind, old, new, said, code):
    lines = Path(eventful.log).read_text().splitlines(keepends=True)
    Path(eventful.log).write_text(
        "".join(line.replace(old, new) if f'"type":"{kind}"' in line else line for line in lines)
    )
    done = cli("runs", "replay", "last")
    assert done.returncode == code and said in done.stderr


@pytest.mark.parametrize(
    ("page", "status", "more"),
    [
        (html("New title", "New text.", FACT.replace(" is ", "\n is  ")), "still_there", {}),
        (html("t", "It is grey.", FACT.replace("640", "650")), "changed", {"nearest": FACT.replace("640", "650")}),
        (html("t", f"It is false that {FACT}"), "changed", {}),
        (html("t", FACT.replace("640", "6 40")), "changed", {}),
        (html("t", "<h2>Myths</h2>", FACT), "still_there", {"detail": 'it is now under "Myths", not ""'}),
        (Response("", 404), "unreachable", {"reason": "not_found"}),
    ],
)
def test_recheck_reads_the_page_afresh(ask, site, page, status, more):
    ask()
    site.pages["/ostrel"] = page
    done = cli("runs", "recheck", "last", "--json", f"--allow-private={site.address}")
    [quote] = json.loads(done.stdout)["quotes"]
    assert {"status": status, **more}.items() <= quote.items() and done.returncode == 3 * (status != "still_there")


def test_recheck_takes_no_permission_from_the_log(ask, site, home):
    ask()
    assert "--allow-private" in cli("runs", "recheck", "last").stdout and site.requests["/ostrel"] == 1
    (home / "docs").mkdir()
    (home / "docs/a.txt").write_text(FACT)
    ask(docs="docs", search=())
    assert [cli("runs", "recheck", "last", *flags).returncode for flags in ([], ["--docs=docs"])] == [3, 0]


def test_an_export_stands_alone_and_a_logs_text_stays_text(ask, site):
    markup = "<script>a()</script> ![x](http://a.example/x.png) [y](javascript:a()) \\u001b[2J ``` </pre>"
    log = Path(ask().log)
    log.write_text(
        log.read_text().replace("Ostrel bridge", markup).replace("/ostrel", "/a> <img src=x> <javascript:a()")
    )
    assert cli("runs", "export", "last", "-o", "run.html").returncode == 0
    page = lxml.html.parse("run.html").getroot()
    assert (
        not page.xpath("//script | //img | //link | //*[@src]")
        and "<script>a()</script>" in page.find(".//h1").text_content()
    )
    assert set(page.xpath("//@href[not(starts-with(., $url))]", url=site.url)) == {"#q1"}
    assert "Round 1" in page.text_content()
    for command in ("export last", "show last", "show last --requests", "replay last", "list"):
        shown = cli("runs", *command.split()).stdout
        assert "a()" in shown and "\x1b" not in shown


def test_an_export_overwrites_nothing_unasked(ask):
    log = ask().log
    Path("mine.md").write_text("mine")
    assert cli("runs", "export", "last", "-o", "mine.md").returncode == 2 and Path("mine.md").read_text() == "mine"
    assert cli("runs", "export", "last", "-o", log, "--format=md", "--force").returncode == 2 and lines_of(log)
    assert (
        cli("runs", "export", "last", "-o", "mine.md", "--force").returncode == 0
        and FACT in Path("mine.md").read_text()
    )
