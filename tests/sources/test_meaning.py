"""Finding passages by meaning, with the real embedder, which is downloaded from the hub."""

import asyncio
import contextlib
import itertools
import sqlite3
import time
import types

import numpy as np
import pytest
from conftest import cli, lines_of
from hypothesis import given
from hypothesis import strategies as st
from manual import reader
from servers import html
from serving import serving

from research_agent.agent import engine
from research_agent.config.loading import load
from research_agent.config.settings import cache_folder
from research_agent.core.result import PARTLY_BY_MEANING
from research_agent.core.sources import Hit, Sentence, Source
from research_agent.core.state import TaskState
from research_agent.models import configured
from research_agent.models.local.weights import EMBEDDER, is_downloaded, obtain
from research_agent.researching.check.passages import Finder
from research_agent.researching.strategies.views import best_links
from research_agent.retrieval import meaning
from research_agent.retrieval.embedder import LENGTH, embed
from research_agent.retrieval.pipeline import Models, Signal, fused
from research_agent.sources.files import vectors
from research_agent.sources.files.docs import Docs
from research_agent.sources.files.folder import Folder

STAFF, ASKED = "At year end we employed 29,239 people.", "headcount of workers"


@pytest.fixture(scope="module")
def weights(pytestconfig):
    return obtain(EMBEDDER, pytestconfig.cache.mkdir("model"), lambda notice: None)


@pytest.fixture
def stored(weights):
    (cache_folder() / "models").mkdir(parents=True)
    (cache_folder() / "models" / weights.name).symlink_to(weights)


@pytest.fixture
def folder(home):
    (path := home / "files").mkdir()
    (path / "tides.md").write_text("\n\n".join(f"## Day {n}\n\nThe tide rose {n} inches." for n in range(20)))
    (path / "year.md").write_text(f"## One\n\nRevenue grew a little.\n\n## Two\n\n{STAFF}")
    return path


@pytest.fixture
def opened(folder, parsers, weights):
    with contextlib.ExitStack() as stack:

        def open_docs(notify=lambda notice: None):
            docs = stack.enter_context(contextlib.closing(Docs([Folder(folder)], cache_folder(), parsers, notify)))
            docs.embedder = weights
            return docs

        yield open_docs


def search(docs, query):
    return asyncio.run(docs.search(query))


def test_the_vectors_are_the_publishers(weights):
    """The figures are those of transformers with the publisher's tokenizer, in 32 bits."""
    texts = ["number of employees", STAFF, "Zahl der Mitarbeiter", "大桥有多长？ 🦉"]
    found = np.frombuffer(embed(weights, texts), np.int8).reshape(4, -1) / LENGTH
    assert found[1:] @ found[0] == pytest.approx([0.723, 0.985, 0.553], abs=0.01)
    alone = np.frombuffer(embed(weights, texts[1:2]), np.int8) / LENGTH
    assert alone == pytest.approx(found[1], abs=1.01 / LENGTH)


@pytest.mark.parametrize("query", [ASKED, "Wie viele Mitarbeiter?", "员工人数"])
def test_other_words_and_other_languages_find_the_passage(opened, query):
    docs = opened()
    assert not search(docs, query).hits
    docs.add_vectors()
    found = search(docs, query)
    assert STAFF in found.hits[0].snippet and not found.warnings


def test_a_part_is_said_to_be_a_part_and_the_rest_follows_later(opened):
    first = opened()
    assert first.add_blocks(1) and 0 < (done := first.vector_counts()[0]) < 22
    first.close()
    second = opened((notices := []).append)
    assert second.vector_counts() == (done, 22)
    found = search(second, "tide 19")
    assert "19 inches" in found.hits[0].snippet and found.warnings[0].startswith(PARTLY_BY_MEANING)
    second.add_vectors()
    assert second.vector_counts() == (22, 22) and notices[-1].fraction == 1


def test_a_short_while_goes_to_the_file_that_the_words_favour(opened, folder):
    for name in "az":
        (folder / f"{name}.md").write_text("\n\n".join(f"## {n}\n\nIt rained." for n in range(200)))
    docs = opened()
    docs.add_vectors(1e-6, "revenue")
    assert docs.vector_counts()[0] < 200 and STAFF in search(docs, ASKED).hits[0].snippet


def test_a_changed_file_loses_its_vectors_even_while_they_are_made(opened, folder):
    docs, embedded = opened(), Docs._embed

    def change_it(texts):
        for path in folder.iterdir():
            path.write_text("The ferry sails hourly.")
        docs.prepare()
        return embedded(docs, texts)

    docs._embed = change_it
    docs.add_blocks(1)
    assert docs.vector_counts() == (0, 2)


def test_a_damaged_embedder_leaves_the_words(opened, home):
    docs = opened((notices := []).append)
    docs.add_vectors()
    docs.embedder = home
    assert STAFF in search(docs, "people").hits[0].snippet and "Only words are searched" in notices[-1].text


def test_another_model_uses_the_vectors_of_the_index_command_and_makes_none(folder, stored, ask, model):
    model.script = reader

    def shown():
        result = ask(f"What is the {ASKED}?", docs=folder, search=(), max_rounds=1)
        return result, "".join(model.prompts("verify"))

    assert "29,239" not in shown()[1]
    done = cli("index", folder)
    assert (done.returncode, done.stdout) == (0, "22 passages are indexed.\n") and "100%" in done.stderr
    result, prompts = shown()
    assert "29,239" in prompts and "by meaning" not in result.reply
    (folder / "new.md").write_text("The ferry sails hourly.")
    assert "Only a part of the files was searched by meaning" in shown()[0].reply


def test_another_model_downloads_nothing(folder, ask):
    ask(docs=folder, search=(), max_rounds=1)
    assert not is_downloaded(EMBEDDER, cache_folder())


def test_the_index_command_needs_a_path():
    done = cli("index")
    assert done.returncode == 2 and "Name the folders" in done.stderr


@pytest.mark.parametrize("is_idle", [False, True])
def test_the_default_model_adds_vectors_before_a_run_and_while_idle(
    folder, stored, wiring, monkeypatch, opened, is_idle
):
    monkeypatch.setattr(configured, "DEFAULT_MODEL", wiring["model"])
    with engine.Engine(load(wiring | {"docs": [folder], "max_rounds": 1}), lambda notice: None) as built:
        docs, ends = opened(), time.monotonic() + 120
        if is_idle:
            built.index_while_idle()
            while docs.vector_counts()[0] < 22 and time.monotonic() < ends:
                time.sleep(0.1)
        else:
            asyncio.run(built.ask("How high is the tide?"))
        assert docs.vector_counts() == (22, 22)


def test_a_server_adds_vectors_before_any_question(folder, stored, opened):
    with serving("--docs", str(folder)):
        docs, ends = opened(), time.monotonic() + 120
        while docs.vector_counts()[0] < 22 and time.monotonic() < ends:
            time.sleep(0.1)
    assert docs.vector_counts() == (22, 22)
    assert [path.name for path in (cache_folder() / "models").iterdir()] == [docs.embedder.name]


@pytest.mark.parametrize("is_default", [False, True])
def test_only_the_default_model_finds_a_pages_passage_by_meaning(stored, site, model, wiring, monkeypatch, is_default):
    model.script = reader
    if is_default:
        monkeypatch.setattr(configured, "DEFAULT_MODEL", wiring["model"])
    tides = "".join(f"<h2>Day {n}</h2><p>The tide at the Ostrel bridge rose by {n} inches.</p>" for n in range(24))
    site.pages = {"/ostrel": html("Ostrel bridge", f"<!-- Mitarbeiter -->Notes.</p>{tides}<h2>Last</h2><p>{STAFF}")}
    with engine.Engine(load(wiring | {"max_rounds": 1, "evidence_tokens": 250}), lambda notice: None) as built:
        result = asyncio.run(built.ask("Wie viele Mitarbeiter?"))
    asked = [line["prompt"] for line in lines_of(result.log) if line.get("role") == "verify" and "prompt" in line]
    assert (STAFF in asked[0]) == is_default


def test_links_and_the_evidence_of_a_statement_are_found_by_meaning(weights, parsers):
    models = Models(meaning.Meaning(weights, parsers, print).near)
    links = [Hit(url=f"http://a.test/{at}", title=title) for at, title in enumerate(["Tides", "Our employees", "Maps"])]
    task = TaskState("main", "Mitarbeiter", (), ())
    assert [asyncio.run(best_links(links, task, each))[:1] for each in (Models(), models)] == [[], [links[1]]]
    texts = [*(f"The tide rose {n} inches." for n in range(9)), STAFF]
    finder, said = Finder(Source(id=1, origin="", sentences=tuple(map(Sentence, texts)))), "Viele Mitarbeiter."
    found = [finder.closest(said, 12, asyncio.run(finder.clauses(said, each))) for each in (Models(), models)]
    assert found == [[], ["1.10"]]


def test_meaning_covers_the_first_texts_when_time_is_short_and_goes_on_from_there(weights, parsers, monkeypatch):
    near, texts = meaning.Meaning(weights, parsers, print).near, [f"Day {n}" for n in range(12)]
    monkeypatch.setattr(meaning, "time", types.SimpleNamespace(monotonic=itertools.count().__next__))
    monkeypatch.setattr(meaning, "SECONDS", 2)
    assert [len(near(["tide"], texts)[0]) for _ in range(2)] == [meaning.BLOCK - 1, 12]


def test_a_damaged_embedder_is_told_of_once_for_pages(parsers, home):
    near = meaning.Meaning(home, parsers, (notices := []).append).near
    assert [near(["tide"], [str(n) for n in range(40)]) for _ in range(2)] == [[], []] and len(notices) == 1


@given(st.lists(st.tuples(st.integers(1, 20), st.booleans()), min_size=1, max_size=5), st.integers(1, 9))
def test_the_nearest_are_those_that_comparing_each_would_find(files, most):
    chance, known = np.random.default_rng(0), {}
    query = chance.integers(-127, 128, 16, np.int8)
    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        db.executescript(vectors.SCHEMA)
        store = vectors.Vectors(db, lambda first, last: [])
        for file, (size, is_embedded) in enumerate(files):
            store.expect(ids := range(100 * file, 100 * file + size))
            for first in ids[:: vectors.BLOCK] if is_embedded else ():
                own = {id_: chance.integers(-127, 128, 16, np.int8) for id_ in ids[first % 100 :][: vectors.BLOCK]}
                store.add(first, [], b"".join(each.tobytes() for each in own.values()))
                known |= {id_: int(each.astype(int) @ query) for id_, each in own.items()}
        found = store.nearness(query.tobytes(), most, [(0, 1000)], [0, 999])
    assert set(found) == {*sorted(known, key=known.get, reverse=True)[:most], *({0} & set(known))}


def test_a_signal_has_no_say_on_what_it_leaves_out():
    assert list(fused(Signal(1, {"a": 1, "b": 0.5}), Signal(3, {"a": 0})).items()) == [("b", 0.5), ("a", 0.25)]
