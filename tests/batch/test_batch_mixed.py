"""Edits, sorting, new fields, refreshes and kills in any order lose no edit and no paid result."""

import contextlib
import random
import shutil
from collections import Counter
from pathlib import Path

import pytest
from firms import clerk, edit, publish, register, rows_of, run_batch, runs, save

from research_agent import Agent
from research_agent.batch.merge.merging import History
from research_agent.batch.stored import Ledger, Results
from research_agent.output.logs.writer import Log

FIRMS = ("Alder", "Birch", "Cedar")
FIELDS = ("founded:int", "boss", "margin:number", "listed:date")
WRITES = [(Ledger, "note"), (Results, "append"), (History, "save"), (Path, "replace"), (Log, "append")]


@contextlib.contextmanager
def killed(rng, monkeypatch):
    """Leaves the folder as it was just before or after one of the command's writes, which is all that a kill does."""
    owner, name = rng.choice(WRITES)
    write, turn, is_after = getattr(owner, name), [rng.randrange(25 if owner is Log else 3)], rng.random() < 0.5

    def watched(*arguments, **more):
        turn[0] -= 1
        result = write(*arguments, **more) if is_after else None
        if turn[0] == -1:
            shutil.copytree(".", "../killed")
        return result if is_after else write(*arguments, **more)

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, watched)
        yield
    if turn[0] < 0:
        for path in Path().iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        shutil.copytree("../killed", ".", dirs_exist_ok=True)
        shutil.rmtree("../killed")


@pytest.mark.parametrize("seed", range(6))
def test_nothing_is_lost(seed, wiring, site, model, home, monkeypatch):
    rng, out, model.script = random.Random(seed), ("out.csv", "out.xlsx")[seed % 2], clerk
    (home / "work").mkdir()
    monkeypatch.chdir(home / "work")
    register(site, *FIRMS)
    count, edits, order, bosses = 1, {}, [], {firm: ["Ines Roth"] for firm in FIRMS}

    def check():
        rows = rows_of(out)
        assert {(firm, name): str(rows[firm][name]) for firm, name in edits} == edits
        assert list(rows) == (order or list(FIRMS))

    with Agent(**wiring, no_cache=True) as agent:
        for step in range(24):
            action, firm = rng.choice(["edit", "edit", "sort", "field", "news", "run", "run", "run"]), rng.choice(FIRMS)
            if action == "field":
                count = min(count + 1, len(FIELDS))
            elif action == "news":
                bosses[firm].append(f"Pat {'ABCDEFGHIJKLMNOPQRSTUVWXYZ'[step]}ole")
                publish(site, firm, 1901 + FIRMS.index(firm), bosses[firm][-1])
            elif action == "run" or not Path(out).exists():
                options = {"refresh": rng.random() < 0.5, "limit": rng.choice([2, None])}
                with killed(rng, monkeypatch) if rng.random() < 0.7 else contextlib.nullcontext():
                    run_batch(out, agent=agent, fields=FIELDS[:count], **options)
                if Path(out).exists():
                    check()
            elif action == "sort":
                rows = rows_of(out)
                order = rng.sample(FIRMS, len(FIRMS))
                save(out, [rows[each] for each in order])
            else:
                name = rng.choice(
                    [each for each in ("founded", "boss", "answer") if each in rows_of(out)[firm]] + ["Notes"]
                )
                edits[firm, name] = str(2000 + step)
                edit(out, firm, **{name: edits[firm, name]})
        for _ in range(2):  # the first may only finish one that was killed
            results = run_batch(out, agent=agent, fields=FIELDS, refresh=True)
    check()
    rows, paid = rows_of(out), Counter((firm, name) for firm, *names in runs() for name in names)
    for firm, result in zip(FIRMS, results, strict=True):
        truth = {"founded": 1901 + FIRMS.index(firm), "boss": bosses[firm][-1], "margin": 3.25, "listed": "2004-03-02"}
        assert result.values == truth
        for name, value in truth.items():
            assert rows[firm][f"{name}_status"] == ("edited" if (firm, name) in edits else "found")
            assert (firm, name) in edits or str(rows[firm][name]).startswith(str(value))
            # Once for each version of its page.
            # A later field's run may replace the copy that a refresh compares with.
            later_fields = len(truth) - 1 - list(truth).index(name)
            assert 1 <= paid[firm, name] <= len(bosses[firm]) + later_fields
