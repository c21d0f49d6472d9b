"""Batches: their output, resuming, limits, and faults in the night."""

import asyncio
import csv
import json
import os
import signal
import subprocess
import sys
import threading
import time
import zipfile
from pathlib import Path

import openpyxl
import pytest
from conftest import COMMAND, cli, lines_of, until
from python_calamine import CalamineWorkbook
from servers import FACT, QUESTION, Response, answering, calls, refusal, say, search

from research_agent import BatchStopped, SetupError, research_batch
from research_agent.batch.merge.table_file import CsvSheet
from research_agent.batch.merge.workbook import write_sheet
from research_agent.batch.result_cells import Layout
from research_agent.core import notices


def questions(*numbers):
    Path("in.txt").write_text("\n".join(f"{QUESTION} Asker {number}" for number in numbers))
    return "in.txt"


@pytest.fixture
def batch(wiring, monkeypatch):
    monkeypatch.setattr(notices, "FIRST_WAIT_SECONDS", 0.1)
    monkeypatch.setattr("research_agent.researching.run.model_requests.FIRST_BACKOFF_SECONDS", 0.001)

    def run(source="in.txt", output="out.jsonl", **options):
        async def collect():
            return sorted(
                [row async for row in research_batch(source, output, **wiring | options)], key=lambda r: r.row
            )

        return asyncio.run(collect())

    return run


def table(path, separator=","):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=separator))


def statuses(path="out.jsonl"):
    return [line["status"] for line in lines_of(path)]


def test_rows_run_together_keep_their_cells_and_need_sources(flags, model):
    together = threading.Barrier(3, timeout=30)
    model.script = lambda asked: (together.wait(), say("900"))[1] if asked.role == "decide" else answering()(asked)
    rows = [{"id": "007", "question": QUESTION, "note": "\ud83d"}, {"question": "Ostrel?"}, {"question": "zzzzz?"}]
    done = cli("batch", "-", "-o", "out.jsonl", "--max-rounds", 1, *flags, stdin="\n".join(map(json.dumps, rows)))
    results = lines_of("out.jsonl")
    assert [(r["row"], r["status"]) for r in results] == [(1, "answered"), (2, "answered"), (3, "degraded")]
    assert [result["input"] for result in results] == [rows[0] | {"note": "?"}, *rows[1:]] and done.returncode == 3
    assert "2 answered, 1 incomplete" in done.stderr


def test_a_table_keeps_its_columns_and_gains_cited_fields(batch, model, site):
    Path("in.csv").write_text("Id;;answer;Name\n007;=1+1;-5;Ostrel\n008;;;\n009;;;Ostrel bridge\n")
    value = {"name": "length", "value": "640"}
    model.script = lambda asked: {**answering()(asked), "fields": [{**value, "cites": asked.ids(FACT)}]}
    for name in ("out.csv", "out.xlsx"):
        batch("in.csv", name, template="How long is {Name}?", fields="length:int", limit=1)
    first, skipped, pending = table("out.csv", ";")
    assert list(first)[:9] == ["Id", "", "answer", "Name", "status", "research_answer", "sources", "missing", "run_id"]
    assert [first[name] for name in ("Id", "", "answer", "length")] == ["007", "'=1+1", "-5", "640"]
    assert (first["length_source"], first["length_quote"]) == (f"{site.url}/ostrel", FACT)
    assert (skipped["status"], pending["status"]) == ("skipped", "pending")
    cells = CalamineWorkbook.from_path("out.xlsx").get_sheet_by_name("Results", load_merged_cells=False).to_python()[1]
    assert cells[:2] == ["007", "=1+1"] and cells[9] == 640


@pytest.mark.parametrize(
    "text", ["=A1", " +cmd|x", "@SUM(1)", "-2+3", "\t=1", "{=A1}", "<r><f>1</f></r>", "http://a.b"]
)
def test_no_cell_becomes_a_formula(text):
    layout = Layout(["h"], 0, [], [], {})
    CsvSheet.write(Path("t.csv"), layout, [[text]], ",")
    book = openpyxl.Workbook(write_only=True)
    write_sheet(book.create_sheet(), layout.header, [[text]], [])
    book.save("t.xlsx")
    assert table("t.csv")[0]["h"].lstrip()[0] not in "=+-@" and table("t.csv")[0]["h"].endswith(text)
    sheet = zipfile.ZipFile("t.xlsx").read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet and b"hyperlink" not in sheet


@pytest.mark.parametrize("name", ["in.csv", "link.csv", "other.csv", "other.jsonl", "out.json"])
def test_no_file_of_the_users_is_overwritten(batch, model, name):
    files = {"in.csv": f"question\n{QUESTION}", "other.csv": "mine", "other.jsonl": '{"mine": 1}'}
    for path, text in files.items():
        Path(path).write_text(text)
    os.link("in.csv", "link.csv")
    with pytest.raises(SetupError, match=r"-o|format"):
        batch("in.csv", name)
    assert {path: Path(path).read_text() for path in files} == files and not model.asked
    assert sorted(os.listdir()) == sorted([*files, "link.csv"])


def test_another_batchs_results_are_refused(batch):
    batch(questions(1))
    with pytest.raises(SetupError, match="other questions"):
        batch(["Something else?"])


def test_a_batch_that_fails_as_it_starts_gives_its_lock_back(batch, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError) as kept:  # whose traceback holds the batch
        patch.setattr("research_agent.batch.batch.jobs_left", full_disk)
        batch(questions(1))
    assert [row.status for row in batch()] == ["answered"] and "space" in str(kept.value)


def test_a_table_that_was_edited_or_is_open_loses_nothing(batch, monkeypatch):
    batch(questions(1), "out.csv")
    Path("out.csv").write_text("my notes")
    batch(questions(1, 2), "out.csv")
    assert Path("out.edited-1.csv").read_text() == "my notes" and len(table("out.csv")) == 2
    replace = Path.replace

    def as_on_windows(draft, target):
        if target.name == "out.csv":
            raise PermissionError(13, "in use")
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    batch(questions(1, 2, 3), "out.csv")
    assert (len(table("out.csv")), len(table("out.new-1.csv"))) == (2, 3)


def test_rows_are_matched_by_content(batch, model):
    before = {row.question: row.run_id for row in batch(questions(1, 2, 3))}
    after = batch(questions(3, 4, 1))
    assert [before.get(row.question) == row.run_id for row in after] == [True, False, True] and len(model.asked) == 8
    assert [(line["row"], line["run_id"]) for line in lines_of("out.jsonl")] == [(r.row, r.run_id) for r in after]
    assert [line["question"][-1] for line in lines_of("out.earlier-1.jsonl")] == ["2"]
    assert [row.run_id for row in batch(questions(1, 2, 3))] == list(before.values()) and len(model.asked) == 8


def test_what_is_tried_again(batch, model):
    def script(asked):
        if "Asker 2" in asked.prompt:
            return refusal(400, "no")
        return calls(search("zzzzz")) if "Asker 3" in asked.prompt else answering()(asked)

    model.script = script
    first = batch(questions(1, 2, 3))
    assert statuses() == ["answered", "failed", "degraded"]
    model.script = answering()
    batch()
    assert statuses() == ["answered", "answered", "degraded"]
    last = batch(retry="degraded", redo="1")
    assert statuses() == ["answered"] * 3 and last[0].run_id != first[0].run_id


@pytest.mark.parametrize("ending", ["SIGTERM"] if sys.platform == "win32" else ["SIGKILL", "SIGINT", "SIGHUP"])
def test_an_interrupted_batch_goes_on_from_its_logs_and_admits_no_second_runner(flags, model, ending):
    gate = threading.Event()

    def script(asked):
        if asked.role == "verify" and "Asker 1" not in asked.prompt:
            gate.wait()
        return answering()(asked)

    model.script, command = script, ["batch", questions(1, 2, 3), "-o", "out.csv", *flags]
    with subprocess.Popen([*COMMAND, *command], stderr=subprocess.DEVNULL) as first:
        until(lambda: len(model.prompts("verify")) == 3 and Path("out.csv.jsonl").read_text())
        assert "Another batch is writing" in cli(*command).stderr
        first.send_signal(getattr(signal, ending))  # Windows kills a process that is sent SIGTERM
    if ending in ("SIGINT", "SIGHUP"):
        assert [row["status"] for row in table("out.csv")] == ["answered", "pending", "pending"]
    with open("out.csv.jsonl", "a") as results:
        results.write('{"row": 2, "ke')
    gate.set()
    assert cli(*command).returncode == 0 and statuses("out.csv.jsonl") == ["answered"] * 3
    assert len(model.prompts("decide")) == len(list(Path("logs").glob("*.jsonl"))) == 3


@pytest.mark.parametrize("status", [429, 403, 503])
def test_a_blocked_search_is_waited_for_on_no_rows_time(batch, site, model, status, capsys):
    site.pages["/search"] = Response("", status, {"Retry-After": "0"})
    threading.Timer(6, site.pages.pop, ["/search"]).start()
    rows = batch(questions(*range(6)), max_seconds=5)
    assert [row.status for row in rows] == ["answered"] * 6 and len(model.asked) == 12
    assert "Every search backend is resting" in capsys.readouterr().err


def test_waiting_has_a_limit_and_uses_no_row(batch, site):
    site.pages["/search"] = Response("", 403)
    with pytest.raises(BatchStopped, match="--max-wait"):
        batch(questions(1, 2), max_wait=0.3)
    assert statuses() == []


def test_a_query_that_the_engine_always_refuses_stops_no_other_row(batch, site, model):
    respond = site.respond
    site.respond = lambda handler: Response("", 400) if "poison" in handler.path else respond(handler)
    model.script = lambda asked: answering([search("poison" if "Asker 1" in asked.prompt else QUESTION)])(asked)
    assert [row.stop_reason for row in batch(questions(1, 2))] == ["search_unavailable", "verified"]


def test_a_bad_key_stops_the_batch_and_uses_no_row(batch, model, site, monkeypatch):
    model.script = lambda asked: refusal(429, "no credit", "insufficient_quota")
    with pytest.raises(BatchStopped, match="no credit"):
        batch(questions(*range(20)))
    assert len(model.asked) <= 5 and statuses() == []
    model.script, site.pages["/keyed/search"] = answering(), Response("", 401)
    monkeypatch.setenv("TAVILY_API_KEY", "a-wrong-one")
    with pytest.raises(BatchStopped, match="TAVILY_API_KEY"):
        batch(search=f"tavily={site.url}/keyed")
    assert statuses() == [] and {row.status for row in batch()} == {"answered"}


@pytest.mark.parametrize(("rows", "back_at"), [(12, 45), (6, 45), (3, 12)])
def test_an_outage_of_the_model_is_outlasted(batch, model, rows, back_at):
    model.script = lambda asked: refusal(503, "down") if 4 <= len(model.asked) < back_at else answering()(asked)
    batch(questions(*range(rows)), concurrency=1)
    assert statuses() == ["answered"] * rows


@pytest.mark.parametrize("status", [400, 403, 500])
def test_a_row_that_the_server_always_refuses_stops_no_other(batch, model, status):
    model.script = lambda asked: refusal(status, "no") if "Asker 2" in asked.prompt else answering()(asked)
    batch(questions(1, 2, 3), concurrency=1)
    assert statuses() == ["answered", "failed", "answered"]


def test_a_fault_of_every_row_stops_the_batch_and_a_failed_redo_keeps_the_answer(batch, model):
    batch(questions(*range(20)), limit=1)
    model.script = lambda asked: refusal(400, "no")
    batch(limit=1, redo="1")
    with pytest.raises(BatchStopped, match="Row after row"):
        batch(concurrency=1)
    assert statuses() == ["answered", *["failed"] * 4]


def test_a_redo_that_was_stopped_goes_on_where_it_was(batch, model):
    batch(questions(1, 2, 3))
    model.script = lambda asked: refusal(401, "no") if len(model.asked) in (9, 10) else answering()(asked)
    with pytest.raises(BatchStopped):
        batch(redo="1-3", concurrency=1)
    batch(redo="1-3")
    assert len(model.asked) == 6 + 6 + 2


def test_the_cost_cap_holds_across_resumes(flags, model):
    command = ["batch", questions(*range(30)), "-o", "out.jsonl", "--price", "100/1", *flags]
    for _ in range(2):
        done = cli(*command, "--max-batch-cost", 0.5)
        replies = [
            line for log in Path("logs").glob("*.jsonl") for line in lines_of(log) if line["type"] == "model_reply"
        ]
        assert 0.3 < sum(reply["cost_usd"] for reply in replies) <= 0.5
        assert done.returncode == 3 and "--max-batch-cost" in done.stderr and set(statuses()) == {"answered"}
    assert cli(*command, "--max-batch-cost", 5).returncode == 0 and len(model.asked) == 60


def test_requests_are_paced_on_no_rows_time(batch, model):
    began = time.monotonic()
    rows = batch(questions(1, 2, 3, 4), None, requests_per_minute=60, max_seconds=4)
    assert time.monotonic() - began >= 7 and {row.status for row in rows} == {"answered"}


def test_a_dry_run_needs_no_key_and_writes_nothing():
    done = cli("batch", questions(*range(9)), "-o", "o.csv", "--dry-run", "--model", "openai:x", "--price", "1/10")
    assert f"1. {QUESTION} Asker 0" in done.stdout and "9 of 9 rows" in done.stdout and "at most $5.40" in done.stdout
    assert os.listdir() == ["in.txt"]


def test_a_terminal_gets_a_bar(flags):
    ours, theirs = pytest.importorskip("pty").openpty()
    subprocess.run(
        [*COMMAND, "batch", questions(1, 2), "-o", "o.csv", "--price=1/1", *flags], stderr=theirs, check=True
    )
    shown = os.read(ours, 10_000).decode()
    assert "[##########----------] 1/2, $0.00" in shown and " left; 1 answered" in shown
