"""`--docs`: the index, and what can be read through it."""

import asyncio
import contextlib
import os
import sqlite3

import pytest
from conftest import reasons
from files import pdf, word
from servers import FACT, QUESTION, answering, browse, html

from research_agent.core.outcomes import CallFailed
from research_agent.core.query import Query
from research_agent.corpus import docs as indexing
from research_agent.corpus.folder import Folder, file_url


@pytest.fixture
def folder(home):
    (path := home / "my 文档 #1").mkdir()
    (path / "other.md").write_text("# Ferries\n\nThe ferry sails hourly.\n\n渡轮每小时一班。")
    return path


@pytest.fixture
def find(folder, home, parsers):
    def search(query, notices=None):
        notify = (notices if notices is not None else []).append
        with contextlib.closing(indexing.Docs(Folder(folder), home / "cache", parsers, notify)) as docs:
            return [hit.url.rpartition("/")[2] for hit in asyncio.run(docs.search(Query(query)))]

    return search


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.html", html("Bridge", FACT).encode()),
        ("sub/a b%20.md", f"# Bridge\n\n{FACT}".encode()),
        ("A.TXT", FACT.encode("utf-16")),
        (os.fsdecode(b"caf\xe9.txt"), FACT.encode()),
        ("a.pdf", pdf("Contents", FACT)),
        ("a.docx", word("Bridge", FACT)),
        ("a.json", f'["{FACT}"]'.encode()),
    ],
    ids=["html", "markdown", "text", "odd name", "pdf", "docx", "json"],
)
def test_each_format_is_searched_and_cited(ask, folder, site, name, content):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_bytes(content)
    [citation] = ask(docs=folder, search=()).claims[0].citations
    assert (citation.url, citation.quote) == ((folder / name).as_uri(), FACT) and not site.requests


def test_the_web_is_searched_too_when_a_backend_is_named(ask, folder, site):
    (folder / "a.txt").write_text("The Ostrel bridge is grey.")
    assert ask(docs=folder).claims[0].citations[0].url == f"{site.url}/ostrel"


def test_any_query_is_plain_words(find):
    assert find("渡轮多久一班？") == find('ferry" OR (NEAR *') == ["other.md"] and find("?!") == []


def test_only_changed_files_are_read_again(find, folder, monkeypatch):
    (folder / "a.txt").write_text("alpha")
    (folder / "b.txt").write_text("beta")
    assert find("alpha") == ["a.txt"]
    (folder / "a.txt").write_text("gamma")
    (folder / "b.txt").unlink()
    read, real = [], Folder.read
    monkeypatch.setattr(Folder, "read", lambda self, url: read.append(url.rpartition("/")[2]) or real(self, url))
    assert (find("gamma"), find("alpha beta"), read) == (["a.txt"], [], ["a.txt"])


def test_a_damaged_file_is_named_and_a_damaged_index_rebuilt(find, folder, home):
    (folder / "bad.pdf").write_bytes(b"%PDF-1.4 cut")
    notices = []
    assert find("ferry", notices) == ["other.md"] and "bad.pdf" in notices[0].text
    next(home.glob("cache/docs/*.sqlite")).write_bytes(b"junk" * 2000)
    assert find("ferry") == ["other.md"]


def test_damage_that_only_a_search_meets_is_mended(find, home):
    find("ferry")
    with contextlib.closing(sqlite3.connect(next(home.glob("cache/docs/*.sqlite")))) as db, db:
        db.execute("delete from passage_content")
    assert find("ferry") == ["other.md"]


def test_nothing_outside_the_folder_can_be_read(find, folder, home):
    (home / "secret.txt").write_text("secret")
    (folder / "link.txt").symlink_to(home / "secret.txt")
    (folder / "up").symlink_to(home)
    (folder / ".hidden.txt").write_text("secret")
    os.mkfifo(folder / "pipe.txt")
    assert find("secret") == []
    for tail in ("link.txt", "up/secret.txt", "../secret.txt", "..%2Fsecret.txt", ".hidden.txt", "pipe.txt", "%00"):
        with pytest.raises(CallFailed):
            Folder(folder).read(f"{file_url(folder)}/{tail}")


def test_a_document_cannot_send_the_run_to_the_web(ask, folder, model, site):
    (folder / "a.md").write_text(f"The Ostrel bridge: see {site.url}/ostrel")
    model.script = answering([("search_web", {"query": "Ostrel"})], [browse(f"{site.url}/ostrel")])
    assert reasons(ask(docs=folder, search=())) == ["not_allowed"] and not site.requests
    assert ask(f"{QUESTION} {site.url}/ostrel", docs=folder, search=()).status == "answered"
