"""Stored logs stay readable. data/log-v1.jsonl is the sample of format version 1."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import jsonschema
import pytest
from conftest import COMMAND, ROOT, cli, lines_of
from servers import FACT, QUESTION, browse, calls, html, search, verdict

from research_agent import SetupError
from research_agent.core.events import EVENT_TYPES
from research_agent.core.findings import findings
from research_agent.core.folding import fold
from research_agent.core.state import next_step
from research_agent.interfaces.page.library import steps
from research_agent.output.logs.listing import UNFINISHED_TYPES, summarise
from research_agent.output.logs.reader import read_events
from research_agent.retrieval.trimming import MAX_SOURCE_BYTES

SAMPLE = ROOT / "tests/data/log-v1.jsonl"


def test_the_sample_folds_to_the_result_that_it_records():
    state = fold(read_events(SAMPLE))
    task = state.tasks["main"]
    found = findings(state, task, next_step(state, task))
    assert found.status == "answered" and found.unjudged  # as the default then was
    assert all(value == getattr(state.result, name) for name, value in found)


def test_unknown_types_unknown_fields_and_a_torn_line_are_passed_over():
    first, rest = SAMPLE.read_bytes().replace(b'{"v":1,', b'{"v":1,"later":[],').split(b"\n", 1)
    Path("later.jsonl").write_bytes(first + b'\n{"v":1,"type":"later"}\n' + rest + b'{"v":1,"ty')
    assert fold(read_events(Path("later.jsonl"))) == fold(read_events(SAMPLE))


@pytest.mark.parametrize("content", ["", "[]\n", '{"type": "other"}\n', "text\n"])
def test_another_kind_of_file_is_refused(content):
    Path("other.jsonl").write_text(content)
    with pytest.raises(SetupError, match="not a run"):
        read_events(Path("other.jsonl"))


@pytest.mark.parametrize(
    "command", ["list", "stats", "show last", "show last --requests", "replay last", "resume last", "export last"]
)
def test_each_command_opens_the_sample(command):
    Path("logs").mkdir()
    shutil.copy(SAMPLE, "logs")
    done = cli("runs", *command.split())
    assert done.returncode == 0 and re.search("default model|answered", done.stdout)


def test_a_later_format_is_named():
    Path("later.jsonl").write_bytes(SAMPLE.read_bytes().replace(b'{"v":1,', b'{"v":2,'))
    with pytest.raises(SetupError, match="Upgrade"):
        read_events(Path("later.jsonl"))


def test_the_published_schema_is_current_and_fits_real_logs(ask):
    schema = json.loads((ROOT / "docs/run-log.schema.json").read_bytes())
    assert schema == json.loads(cli("runs", "schema").stdout)
    validator, lines = jsonschema.Draft202012Validator(schema), [*lines_of(SAMPLE), *lines_of(ask().log)]
    assert [error for line in lines for error in validator.iter_errors(line)] == []
    assert validator.is_valid(lines[0] | {"type": "later"}) and not validator.is_valid(lines[0] | {"question": 1})


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
def test_the_manuals_recipes_print_what_they_promise(ask, model, site):
    def script(asked):
        if asked.role == "decide":
            return calls(search(), browse(f"{site.url}/gone"))
        return verdict(FACT, (FACT, asked.ids(FACT)), ("It has 77 piers.", asked.ids(FACT)))

    model.script = script
    result = ask(price="2/10")
    Path("manual/logs").mkdir(parents=True)
    shutil.copy(result.log, "manual/logs/RUN.jsonl")
    recipes = re.findall(r"(?m)^jq .*", (ROOT / "docs/run-logs.md").read_text("utf-8"))
    answers, quotes, queries, failures, rejected, stored, dollars = (
        subprocess.check_output(recipe, shell=True, cwd="manual", text=True).splitlines() for recipe in recipes
    )
    assert answers == [f"answered\t{QUESTION}\t{FACT}"]
    assert quotes == [f"{site.url}/ostrel\t{FACT}"] and queries == [QUESTION]
    assert [(reason, args["url"]) for reason, args in map(json.loads, failures)] == [("unseen_url", f"{site.url}/gone")]
    assert re.fullmatch(r"It has 77 piers\.: .*77.*", rejected[0])
    assert FACT in stored
    assert float(dollars[0]) == pytest.approx(result.usage.cost_usd) and result.usage.cost_usd > 0


def test_a_huge_source_adds_only_the_part_that_bears_on_the_question(ask, site):
    site.pages["/ostrel"] = html("Ostrel", *(f"Entry {n} {'of the register ' * 20}ends." for n in range(8000)), FACT)
    result = ask(fetch_timeout=120)
    [source] = fold(read_events(Path(result.log))).sources.values()
    assert result.status == "answered" and source.left_out > 2000 and Path(result.log).stat().st_size < MAX_SOURCE_BYTES


def test_a_full_disk_costs_the_log_and_not_the_answer(flags):
    resource = pytest.importorskip("resource")

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))

    done = subprocess.run([*COMMAND, QUESTION, *flags], capture_output=True, text=True, preexec_fn=small_disk)
    assert (
        done.returncode == 0 and FACT in done.stdout and "is incomplete" in done.stderr and "--log-dir" in done.stderr
    )
    [log] = Path("logs").glob("*.jsonl")
    assert lines_of(log) and FACT in cli("runs", "resume", "last", *flags).stdout


def test_a_line_of_a_later_type_does_not_hide_the_result():
    Path("later.jsonl").write_bytes(SAMPLE.read_bytes() + json.dumps(lines_of(SAMPLE)[1] | {"type": "later"}).encode())
    assert summarise("later.jsonl").status == "answered" and {*UNFINISHED_TYPES, "run_finished"} == set(EVENT_TYPES)


@pytest.mark.parametrize("has_only_a_value", [False, True])
def test_no_view_of_a_run_that_the_first_release_did_not_judge_calls_it_verified(has_only_a_value):
    *lines, last = map(json.loads, SAMPLE.read_bytes().splitlines())
    if has_only_a_value:
        value = {"value": "granite", "status": "found", "citations": last["result"]["claims"][0]["citations"]}
        last["result"] |= {"claims": [], "fields": {"name": value}}
    (log := Path("old.jsonl")).write_text("".join(f"{json.dumps(line)}\n" for line in (*lines, last)))
    assert summarise(str(log)).stop_reason == "not_judged"
    assert steps(log, 0)["steps"][-1]["text"].startswith("answered (not judged)")
