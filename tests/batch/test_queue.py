"""Batches over a real PostgreSQL, with workers in other processes."""

import contextlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from batch.test_batch import questions, statuses, table
from conftest import COMMAND, DATA, cli, lines_of, until
from firms import clerk, column, edit, publish, register, run_batch, runs
from postgres import INITDB, PASSWORD, Postgres, worker
from servers import FACT, answering, calls, refusal
from serving import hold_the_verifier

from research_agent import SetupError
from research_agent.config.loading import load

IS_READY = INITDB and importlib.util.find_spec("dbos")
pytestmark = pytest.mark.skipif(not (IS_READY or os.environ.get("CI")), reason="needs the extra and PostgreSQL")


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def queue(postgres):
    return postgres.new_database()


def submit(queue, *more):
    return cli("batch", "in.txt", "-o", "out.jsonl", "--queue", queue, *more)


def sql(queue, statement):
    import psycopg

    with psycopg.connect(queue, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def test_a_queued_batch_gives_the_local_table_and_its_logs_come_back(queue, flags, model):
    Path("in.csv").write_text("Id;Name\n007;Ostrel\n008;\n009;Ostrel bridge\n")
    model.script = lambda a: {**answering()(a), "fields": [{"name": "size", "value": "640", "cites": a.ids(FACT)}]}
    command = ["batch", "in.csv", "--template", "How long is {Name}?", "--field", "size:int"]
    cli(*command, "-o", "local.csv", "--log-dir=elsewhere", *flags)
    assert (
        cli(*command, "-o", "queued.csv", "--queue", queue, "--detach", RESEARCH_AGENT_API_KEY="my-own-key").returncode
        == 0
    )
    assert "my-own-key" not in str(sql(queue, "select * from research_agent.batches, dbos.workflow_status"))
    with worker(queue, *flags):
        until(lambda: sql(queue, "select distinct status from dbos.workflow_status") == [("SUCCESS",)])
    assert cli(*command, "-o", "queued.csv", "--queue", queue).returncode == 0
    local, queued = (
        [row | {"run_id": "", "row_stamp": ""} for row in table(name, ";")] for name in ("local.csv", "queued.csv")
    )
    assert queued == local and queued[0]["size"] == "640" and cli("runs", "replay", "last").returncode == 0
    assert sql(queue, "select * from dbos.workflow_status") == [] and len(model.asked) == 8


def test_a_killed_worker_is_taken_over_across_a_restart_of_the_database(postgres, queue, flags, model):
    gate = hold_the_verifier(model)
    command = [*COMMAND, "batch", questions(*range(12)), "-o", "out.jsonl", "--queue", queue]
    with worker(queue, *flags) as doomed, worker(queue, *flags), contextlib.ExitStack() as stack:
        submitter = stack.enter_context(subprocess.Popen(command))
        stack.callback(submitter.kill)
        until(lambda: len(model.prompts("verify")) == 8)
        doomed.kill()
        postgres.stop()
        gate.set()
        postgres.start()
        assert submitter.wait(60) == 0
    assert [line["row"] for line in lines_of("out.jsonl")] == list(range(1, 13)) and statuses() == ["answered"] * 12
    assert len(model.prompts("decide")) == 12 + 4


def test_sigterm_hands_rows_back_and_a_batch_can_be_cancelled(queue, flags, model):
    gate = hold_the_verifier(model)
    questions(*range(6))
    submit(queue, "--detach")
    with worker(queue, *flags) as first:
        until(lambda: len(model.prompts("verify")) == 4)
        first.terminate()
        assert first.wait(30) == 0 and "Handed back 4" in first.said()
    assert sql(queue, "select distinct status from dbos.workflow_status") == [("ENQUEUED",)]
    with worker(queue, *flags):
        until(lambda: len(model.prompts("verify")) == 8)
        assert submit(queue, "--cancel").returncode == 0 and sql(queue, "select * from dbos.workflow_status") == []
        assert statuses() == []
        gate.set()
        assert submit(queue).returncode == 0 and statuses() == ["answered"] * 6
        first_run = lines_of("out.jsonl")[0]["run_id"]
        assert submit(queue, "--redo=1").returncode == 0 and lines_of("out.jsonl")[0]["run_id"] != first_run


def test_a_worker_asks_the_site_again_for_a_row_that_is_done_again(queue, flags, site, model):
    model.script = clerk
    register(site, "Alder")
    with worker(queue, *flags):
        run_batch("out.csv", queue=queue, fields="founded:int")
        publish(site, "Alder", 1951)
        run_batch("out.csv", queue=queue, fields="founded:int", redo="1")
    assert column("out.csv", "founded") + column("out.csv", "founded_support") == ["1951", "one_site"]


def test_a_row_that_keeps_killing_workers_is_parked(queue, flags, model):
    Path("fatal.py").write_text("import os\nfrom research_agent import tool\n@tool\ndef fatal(): os._exit(9)")
    model.script = lambda asked: calls(("fatal", {})) if "Asker 2" in asked.prompt else answering()(asked)
    questions(1, 2, 3)
    submit(queue, "--detach")
    deaths, waiting = 0, "select * from dbos.workflow_status where status <> 'SUCCESS'"
    for _ in range(4):
        with worker(queue, *flags, "--tools-from", Path("fatal.py").absolute()) as process:
            until(lambda: process.poll() is not None or not sql(queue, waiting))
            deaths += process.poll() == 9
        sql(queue, "update dbos.workflow_status set status = 'ENQUEUED' where status = 'PENDING'")  # spares the wait
    done = submit(queue)
    assert (deaths, done.returncode, statuses()) == (3, 1, ["answered"] * 2) and "Row 2 is parked" in done.stderr


def test_the_cap_and_the_pace_hold_across_workers(queue, flags, model):
    times, script = [], answering()
    model.script = lambda asked: times.append(time.monotonic()) or script(asked)
    questions(*range(20))
    with worker(queue, *flags, "--price=100/1"), worker(queue, *flags, "--price=100/1"):
        done = submit(queue, "--max-batch-cost=0.6", "--requests-per-minute=120")
        spent = sum(len(a.body["messages"][0]["content"] + a.prompt) // 4 * 1e-4 + 1e-5 for a in model.asked)
        assert done.returncode == 3 and "--max-batch-cost" in done.stderr and 0.4 < spent <= 0.6
        assert times[-1] - times[0] >= 0.5 * (len(times) - 3)
        assert submit(queue, "--max-batch-cost=9").returncode == 0 and statuses() == ["answered"] * 20


def test_a_worker_with_a_bad_key_leaves_and_uses_no_row(queue, flags, model):
    model.script = lambda asked: refusal(401, "Bad key")
    questions(1, 2)
    submit(queue, "--detach")
    with worker(queue, *flags) as process:
        assert process.wait(60) == 1 and "Bad key" in process.said()
    assert sql(queue, "select status from dbos.workflow_status") == [("ENQUEUED",)] * 2


def test_a_question_that_the_server_refuses_fails_alone_and_a_cancelled_row_spends_no_more(queue, flags, model):
    gate, script = threading.Event(), answering()

    def refusing(asked):
        if "Asker 3" in asked.prompt:
            gate.wait(60)
        return refusal(403, "no") if "Asker 1" in asked.prompt else script(asked)

    model.script = refusing
    questions(1, 2, 3)
    with worker(queue, *flags, "--concurrency=1", "--price=100/1"):
        submit(queue, "--detach")
        until(lambda: any("Asker 3" in asked.prompt for asked in model.asked))
        assert "$0.00," not in submit(queue, "--cancel").stderr and statuses() == ["failed", "answered"]
        gate.set()
        assert submit(queue, "--limit=2", "--redo=2").returncode == 1
    assert [asked.role for asked in model.asked if "Asker 3" in asked.prompt] == ["decide"]
    assert sql(queue, "select spent > 0.1 from research_agent.batches") == [(True,)]


def test_a_batch_can_only_narrow_what_a_worker_may_do():
    from research_agent.batch.queue.messages import batch_config, settings_for_batch

    own = load(
        {"max_tokens": 900, "allow_domain": "a.example,b.example", "model": "m", "base_url": "http://own.example"}
    )
    wishes = {"max_tokens": 5000, "max_rounds": 9, "allow_domain": "x.a.example,c.example", "tools": "search_*"}
    smuggled = {"base_url": "http://other.example", "allow_private": ["10.0.0.0/8"], "allow_tool": ["*"], "docs": "/"}
    got = settings_for_batch(own, batch_config(load(wishes)) | smuggled, ["search_web", "calculate"])
    assert (got.max_tokens, got.max_rounds, got.allow_domain, got.deny_tool) == (
        900,
        9,
        ("x.a.example",),
        ("calculate",),
    )
    assert all(getattr(got, key) == getattr(own, key) for key in smuggled)


def test_a_queued_table_keeps_its_edits_gains_a_field_and_is_refreshed(queue, flags, site, model, capsys):
    def batch(*fields, **options):
        return run_batch("out.csv", queue=queue, fields=["founded:int", *fields], **options)

    model.script = clerk
    register(site, "Alder", "Birch", "Cedar")
    with worker(queue, *flags, "--no-cache"):
        batch()
        edit("out.csv", "Alder", founded="1899")
        fetches = site.requests.total()
        batch("boss")
        assert site.requests.total() == fetches and column("out.csv", "boss") == ["Ines Roth"] * 3
        with pytest.raises(SetupError, match="--allow-domain was unset"):
            batch("boss", allow_domain="a.example")
        publish(site, "Birch", 1902, "Lena Ferris")
        del site.pages["/Cedar"]
        batch("boss", refresh=True)
    assert column("out.csv", "boss_was") == ["", "Ines Roth", ""] and len(runs()) == 3 + 3 + 1
    assert column("out.csv", "boss_support") == ["one_site", "one_site", "stale"]
    assert column("out.csv", "founded") == ["1899", "1902", "1903"] and column("out.csv", "model") == ["scripted"] * 3
    assert 'is now "Lena Ferris"' in capsys.readouterr().err and sql(queue, "select * from dbos.workflow_status") == []


def carried_on(sample, queue, flags):
    """Restores the files and the queue that a release left, and finishes the batch with two fields."""
    shutil.copytree(DATA / sample, ".", dirs_exist_ok=True)
    migrate = "import sys, dbos; dbos.DBOS.migrate(sys.argv[1])"
    subprocess.run([sys.executable, "-c", migrate, queue], check=True, capture_output=True)
    sql(queue, Path("queue.sql").read_text())
    sql(queue, "update research_agent.workers set beat = now() - interval '1 minute'")  # whatever this clock says
    with worker(queue, *flags):
        until(lambda: sql(queue, "select distinct status from dbos.workflow_status") == [("SUCCESS",)])
        results = run_batch("out.csv", queue=queue, fields=["founded:int", "boss"])
    assert sql(queue, "select version from research_agent.format") == [(3,)]
    assert [row.values for row in results] == [{"founded": 1900 + row.row, "boss": "Ines Roth"} for row in results]
    return results


def decided(model):
    return [re.search(r"Tell me about (\w+)", prompt)[1] for prompt in model.prompts("decide")]


def test_a_half_finished_queue_of_version_1_goes_on_and_gains_a_field(queue, flags, site, model):
    """Alder is done, with the judge off, and waits to be collected. Birch has not begun."""
    model.script = clerk
    register(site, "Alder", "Birch")
    assert [row.stop_reason for row in carried_on("queue-v1", queue, flags)] == ["not_judged", "verified"]
    assert decided(model) == ["Birch"]
    assert [run for run in runs() if "boss" in run] == [("Alder", "boss"), ("Birch", "boss")]


def test_a_half_finished_queue_of_version_2_goes_on(queue, flags, site, model):
    """The judge is off. Alder is corrected and waits for a field, Birch is uncollected, and Cedar's worker died."""
    model.script = clerk
    register(site, "Alder", "Birch", "Cedar")
    assert [row.stop_reason for row in carried_on("queue-v2", queue, flags)] == ["not_judged"] * 3
    assert decided(model) == ["Cedar"] and len(model.prompts("verify")) == 2
    assert column("out.csv", "founded") == ["1899", "1902", "1903"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ((PASSWORD, f"{PASSWORD}x"), "password authentication failed"),
        (("/queue", "/absent"), "does not exist"),
        ((PASSWORD, f"{PASSWORD}/@x"), "%40"),
        (("postgresql", "mysql"), "give postgresql://"),
    ],
)
def test_a_wrong_url_gets_one_line_with_no_password(queue, change, words):
    [line] = cli("worker", "--queue", queue.replace(*change)).stderr.splitlines()
    assert words in line and PASSWORD not in line
