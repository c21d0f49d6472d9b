"""The HTTP API of `serve`, and its guards."""

import contextlib
import json
import shlex
import shutil
import socket
from pathlib import Path

import httpx
import pytest
from conftest import DATA, cli, lines_of
from servers import FACT, QUESTION, answering, html, verdict
from serving import hold_the_verifier, serving

from research_agent.config.loading import load
from research_agent.core.sources import Sentence
from research_agent.interfaces.page.choices import resume_command
from research_agent.interfaces.page.run_view import live_link
from research_agent.output.logs.reader import logged_state

TOKEN = "a-token-of-some-length"
RAW = {"Content-Type": "application/octet-stream"}


@pytest.fixture
def api(flags):
    with serving(*flags, "--concurrency=2") as link:
        url, token = link.split("?token=")
        headers = {"Authorization": f"Bearer {token}"}
        with httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as client:
            yield client


def start(api, question=QUESTION, **more):
    return "/api/runs/" + api.post("/api/runs", json={"question": question, **more}).json()["run_id"]


def events(lines):
    for line in lines:
        if line == "event: end":
            return
        if line.startswith("data: "):
            yield json.loads(line[6:])


def finished(api, question=QUESTION, **more):
    api.get(f"{(run := start(api, question, **more))}/events")
    return run


def test_a_run_from_its_question_to_its_recheck(api, site):
    view = api.get(run := finished(api)).json()
    [citation] = view["citations"]
    stored = api.get(f"{run}/sources/{citation['source']}").json()
    assert stored["sentences"][citation["sentence"] - 1]["text"] == FACT and view["status"] == "answered"
    assert [span["name"] for span in view["waterfall"]] == ["decide", "search_web", "browse_page", "verify", "entail"]
    assert FACT in api.get(f"{run}/requests/2").json()["messages"][-1]["content"]
    site.pages["/ostrel"] = html("Ostrel bridge", FACT.replace("640", "655"))
    assert api.post(f"{run}/recheck").json()["quotes"][0]["status"] == "changed"
    assert api.get(finished(api, "How long again?", follows=view["run_id"])).json()["follows"] == view["run_id"]
    assert api.get("/api/stats").json() == json.loads(cli("runs", "stats", "--json").stdout)


def test_the_sentence_that_was_cited_is_marked_though_its_words_stand_twice(api, site, model):
    site.pages["/ostrel"] = html(
        "Ostrel", "This is Varnik. It is 640 metres long.", "This is Ostrel. It is 640 metres long."
    )
    model.script = lambda a: answering()(a) if a.role == "decide" else verdict("640", ("It is 640.", a.ids("640")[1:]))
    assert api.get(finished(api)).json()["citations"][0]["sentence"] == 4


def test_twenty_clients_follow_and_one_that_comes_back_misses_nothing(api, model):
    gate = hold_the_verifier(model)
    run = start(api)
    with api.stream("GET", f"{run}/events") as first:
        early = [event for event, _ in zip(events(first.iter_lines()), range(4), strict=False)]
    with contextlib.ExitStack() as stack:
        streams = [stack.enter_context(api.stream("GET", f"{run}/events")) for _ in range(20)]
        back = stack.enter_context(api.stream("GET", f"{run}/events", headers={"Last-Event-ID": "3"}))
        gate.set()
        seen = [[*early, *events(back.iter_lines())], *(list(events(stream.iter_lines())) for stream in streams)]
    log = lines_of(seen[0][-1]["result"]["log"])
    assert all([{k: v for k, v in event.items() if k != "lines"} for event in each] == log for each in seen)


def test_runs_are_capped_and_can_be_cancelled(api, model):
    hold_the_verifier(model)
    first, _ = start(api), start(api)
    assert api.post("/api/runs", json={"question": "Why?"}).status_code == 429
    assert api.get(first).json()["status"] == "running" and api.post(f"{first}/recheck").status_code == 409
    assert [api.post(f"{first}/cancel").status_code for _ in range(2)] == [200, 409]
    assert [run["status"] for run in api.get("/api/runs").json()["runs"]] == ["running", "interrupted"]
    assert api.post("/api/runs", json={"question": "Why?"}).status_code == 202


def test_lists_are_filtered_and_paged(api, flags):
    cli("batch", "-", "-o", "out.csv", *flags, stdin="\n".join(f"{QUESTION} {word}" for word in ("one", "two", "six")))
    shutil.copy(DATA / "log-v1.jsonl", "logs/renamed.jsonl")
    Path("logs/other.jsonl").write_text("not a log")
    page = api.get("/api/runs?batch=out.csv&limit=2&offset=2").json()
    assert (page["total"], len(page["runs"]), api.get("/api/runs?text=TWO").json()["total"]) == (3, 1, 1)
    assert [(b["name"], b["outcomes"]) for b in api.get("/api/batches").json()["batches"]] == [
        ("out.csv", {"answered": 3})
    ]
    assert page["damaged"] == {"count": 1, "names": ["other.jsonl"]}
    assert api.get(f"/api/runs/{lines_of('logs/renamed.jsonl')[0]['run_id']}").json()["citations"][0]["sentence"]
    assert [api.get(path).status_code for path in ("/api/runs/other", "/api/runs?since=x", "/api/runs?limit=-1")] == [
        400
    ] * 3


def test_what_is_refused(api, model):
    Path("outside.jsonl").write_bytes((DATA / "log-v1.jsonl").read_bytes())
    asked = {"question": QUESTION}
    refusals = [
        (403, api.get("/api/runs", headers={"Host": "elsewhere.example"})),
        (403, api.post("/api/runs", json=asked, headers={"Origin": "http://localhost:1"})),
        (403, api.get("/api/runs", headers={"Sec-Fetch-Site": "cross-site"})),
        (415, api.post("/api/runs", content=json.dumps(asked))),
        (413, api.post("/api/runs", json={"question": "x" * 70_000})),
        (400, api.post("/api/runs", json={**asked, "model": "other", "docs": "/"})),
        (400, api.post("/api/runs", json={"question": " "})),
        (400, api.post("/api/runs", json=[1])),
        (400, api.post("/api/runs", json={**asked, "depth": "endless"})),
        (400, api.post("/api/runs", json={**asked, "uploads": True})),
        (400, api.post("/api/runs", json={**asked, "uploads": "/"})),
        (415, api.post("/api/uploads?name=a.txt", content="Text.")),
        (413, api.post("/api/uploads?name=a.txt", content=bytes(30 * 2**20 + 1), headers=RAW)),
        (404, api.get("/api/batches/grid?batch=/absent.csv")),
        (404, api.post("/api/runs", json={**asked, "follows": "../outside"})),
        (404, api.get("/api/runs/..%2Foutside")),
        (404, api.get("/static/..%2Fserver.py")),
    ]
    assert [reply.status_code for _, reply in refusals] == [status for status, _ in refusals] and not model.asked
    assert all(reply.json()["error"] and "'none'" in reply.headers["Content-Security-Policy"] for _, reply in refusals)


def test_each_start_makes_a_token_without_which_nothing_stored_is_given(api):
    run = finished(api)
    with serving() as other:
        for token in ("", "Bearer", f"Bearer {other.split('?token=')[1]}"):
            paths = (
                "/api/runs",
                "/api/stats",
                run,
                f"{run}/sources/1",
                f"{run}/events",
                f"{run}/sources/1/file",
                "/api/uploads",
            )
            assert {api.get(path, headers={"Authorization": token}).status_code for path in paths} == {401}


def test_a_token_of_ones_own_is_needed_beyond_loopback_and_then_by_every_route():
    assert "RESEARCH_AGENT_TOKEN" in cli("serve", "--host=0.0.0.0").stderr
    with serving(RESEARCH_AGENT_TOKEN=TOKEN) as url, httpx.Client(base_url=url, trust_env=False) as client:
        assert TOKEN not in url
        given = [{}, {"Authorization": "Bearer wrong"}, {"Authorization": f"Bearer {TOKEN}", "Host": "box.example"}]
        assert [client.get("/api/runs", headers=headers).status_code for headers in given] == [401, 401, 200]


def test_a_port_in_use_gets_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("serve", "--port", taken.getsockname()[1])
    assert done.returncode == 2 and done.stderr.endswith("Name another --port.\n")


@pytest.mark.parametrize(
    ("place", "link"),
    [
        (
            ("https://a.example/p", "A well-known, long & old"),
            "https://a.example/p#:~:text=A%20well%2Dknown%2C%20long%20%26%20old",
        ),
        (
            ("http://a.example/", " ".join("abcdefghijkl")),
            "http://a.example/#:~:text=a%20b%20c%20d%20e,h%20i%20j%20k%20l",
        ),
        (("https://a.example/p.pdf", "Text", ("page", 3)), "https://a.example/p.pdf#page=3"),
        (("http://a.example/", "Name: A b; Size: 6", ("kind", "row")), "http://a.example/#:~:text=A%20b-,6&text=A%20b"),
        (("http://a.example/", "iv. Pay it.", ("kind", "item")), "http://a.example/#:~:text=Pay%20it."),
        (("javascript:alert(1)", "Text"), None),
        (("file:///notes.md", "Text"), None),
    ],
)
def test_only_a_web_address_is_a_link(place, link):
    url, text, *more = place
    assert live_link(url, Sentence(text=text, **dict(more))) == link


def test_the_resume_command_names_each_file_of_mcp_servers_and_no_key(home):
    entry = {"command": "tides", "env": {"KEY": "hunter2"}}
    Path("my servers.json").write_text(json.dumps({"mcpServers": {"sea": entry, "land": entry}}))
    settings = load({"mcp_servers": ["my servers.json", json.dumps({"mcpServers": {"inline": entry}})]})
    log = DATA / "log-v1.jsonl"
    command = resume_command(log, logged_state(log), settings)
    named = [word for word in shlex.split(command) if word.startswith("--mcp-servers")]
    assert named == [f"--mcp-servers={home / 'my servers.json'}"] and "hunter2" not in command
