"""What earlier releases stored opens and resumes, with nothing asked again and nothing lost.

Each sample is what its release wrote against the stand-ins in `firms`, with only the paths changed.
"""

import contextlib
import shutil
from pathlib import Path

import pytest
from conftest import DATA, cli, lines_of
from firms import TEMPLATE, clerk, column, edit, files, grid, register, rows_of, run_batch, runs
from servers import QUESTION

from research_agent import SetupError
from research_agent.batch.stored import Ledger

TWO = ["founded:int", "boss"]
OF_VERSION_1 = {"source": "in.xlsx", "template": "{Id}: " + TEMPLATE}


@pytest.fixture
def batch(wiring, model):
    model.script = clerk
    return lambda fields, out="out.csv", **options: run_batch(out, fields=fields, **wiring | options)


@pytest.fixture
def version_1(site):
    """Alder is done, with the judge off. Birch was killed at its verdict, and Cedar has not begun."""
    register(site, "Alder", "Birch", "Cedar")
    shutil.copytree(DATA / "batch-v1", ".", dirs_exist_ok=True)


@pytest.fixture
def version_2(site):
    """Alder is corrected, and gained a field. A refresh changed Birch. Cedar and Rowan were made with the judge off.

    Dogwood lacks a value, Rowan has left the input, and Hazel was killed at its verdict.
    """
    register(site, "Alder", "Birch", "Cedar", "Dogwood", "Rowan", "Hazel")
    whole = Path("in.csv").read_text()
    Path("whole.csv").write_text(whole)
    Path("in.csv").write_text(whole.replace("005,Rowan\n", ""))
    shutil.copytree(DATA / "batch-v2", ".", dirs_exist_ok=True)


def spent(results):
    with contextlib.ExitStack() as stack:
        return Ledger(Path(results), stack).spent


@pytest.mark.parametrize("first", ["founded:int", TWO], ids=["then a field", "with a field"])
def test_a_half_finished_table_of_version_1_goes_on(version_1, batch, model, first):
    edit("out.csv", "Alder", founded="1899", Notes="mine")
    with pytest.raises(SetupError, match="--instructions was unset"):
        batch(first, instructions="In French.", **OF_VERSION_1)
    for fields in (first, TWO):
        results = batch(fields, **OF_VERSION_1)
    assert all("003: Tell me about Cedar" in prompt for prompt in model.prompts("decide"))
    assert [run[0] for run in runs() if "founded" in run] == ["Alder", "Birch", "Cedar"]
    assert column("out.csv", "founded") == ["1899", "1902", "1903"] and column("out.csv", "boss") == ["Ines Roth"] * 3
    assert column("out.csv", "founded_status") == ["edited", "found", "found"]
    assert column("out.csv", "Notes") == ["mine", "", ""] and {line["v"] for line in lines_of("out.csv.jsonl")} == {3}
    assert (results[0].stop_reason, results[2].stop_reason) == ("not_judged", "verified")


def test_a_dry_run_counts_the_rows_of_version_1_and_writes_nothing(version_1):
    before, template = files(), OF_VERSION_1["template"]
    done = cli("batch", "in.xlsx", "-o", "out.csv", "--template", template, "--field=founded:int", "--dry-run")
    assert "2 of 3 rows to do" in done.stdout and files() == before


def test_a_row_of_version_1_that_left_the_input_comes_back_unpaid(version_1, batch, model):
    options = {"source": "in.csv", "template": OF_VERSION_1["template"]}
    with contextlib.ExitStack() as stack:
        ledger = Ledger(Path("out.csv.jsonl"), stack)
        ledger.note(input=str(Path("in.csv").resolve()))  # the same input, so that the batch goes on without the row
    for rows in ("2,Birch\n", "1,Alder\n2,Birch\n"):
        Path("in.csv").write_text("Id,Firm\n" + rows)
        results = batch("founded:int", **options)
    assert [result.values["founded"] for result in results] == [1901, 1902] and not model.prompts("decide")


def test_results_of_version_1_with_no_fields_and_no_logs_keep_their_cost_and_are_not_called_verified(wiring, model):
    for sample, name in (("batch-v1.jsonl", "out.jsonl"), ("batch-v1.ledger", ".out.jsonl.batch")):
        shutil.copy(DATA / sample, name)
    [stored] = lines_of("out.jsonl")
    old, new = run_batch("out.jsonl", [f"{QUESTION} Asker {number}" for number in (1, 2)], template=None, **wiring)
    assert (old.run_id, old.answer, old.stop_reason) == (stored["run_id"], stored["answer"], "not_judged")
    assert new.stop_reason == "verified" and len(model.asked) == 2
    assert spent("out.jsonl") == pytest.approx(stored["usage"]["cost_usd"])


@pytest.mark.parametrize("out", ["out.csv", "out.xlsx"])
def test_a_half_finished_table_of_version_2_goes_on(version_2, batch, site, model, out):
    before, stored = rows_of(out), lines_of(f"{out}.jsonl")
    assert spent(f"{out}.jsonl") > sum(line["usage"]["cost_usd"] for line in stored) > 0
    batch(TWO, out, limit=4)
    restated = {"answer": "1899", "answer_support": "", "row_stamp": rows_of(out)["Alder"]["row_stamp"]}
    assert rows_of(out) == before | {"Alder": before["Alder"] | restated} and not model.asked
    cells = grid(out)
    renamed = zip(stored, ["verified", "verified", "not_judged", "no_progress"], strict=True)
    assert lines_of(f"{out}.jsonl") == [line | {"v": 3, "stop_reason": reason} for line, reason in renamed]

    alder, birch, _, _, rowan, hazel = batch(TWO, out, source="whole.csv")
    assert [asked.role for asked in model.asked] == ["verify"] and not site.requests
    assert grid(out)[:5] == cells[:5] and rows_of(out)["Alder"]["Notes"] == "mine"
    assert (alder.edits, birch.backing["boss"].was) == ({"founded": "1899"}, "Ines Roth")
    assert (rowan.stop_reason, hazel.stop_reason) == ("not_judged", "verified")
    assert column(out, "status")[4:] == ["answered"] * 2 and column(out, "founded")[4:] == ["1905", "1906"]


@pytest.mark.parametrize("out", ["out.csv", "out.xlsx"])
def test_the_history_of_version_2_tells_a_new_correction_from_a_new_result(version_2, batch, out):
    edit(out, "Cedar", boss="Omar Vale")
    batch(TWO, out, limit=4, redo="all")
    assert column(out, "boss")[:4] == ["Ines Roth", "Ines Roth", "Omar Vale", "Ines Roth"]
    assert column(out, "boss_status")[:4] == ["found", "found", "edited", "found"]
    assert column(out, "founded")[0] == "1899" and column(out, "missing")[3] == ""


@pytest.mark.parametrize("name", ["out.csv.jsonl", ".out.csv.jsonl.batch"])
def test_the_files_of_a_later_release_are_refused_and_left_alone(version_2, batch, name):
    Path(name).write_text(Path(name).read_text().replace('"v": 2', '"v": 99'))
    before = files()
    with pytest.raises(SetupError, match="A later version"):
        batch(TWO)
    assert files() == before
