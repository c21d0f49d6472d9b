"""Nothing in a folder is left out in silence, and its files are told apart by their names."""

import contextlib
import re

import pytest
from conftest import unix_only
from files import pdf
from servers import FACT, answering, html, search

from research_agent.core.outcomes import CallFailed
from research_agent.sources.files import index
from research_agent.sources.files.docs import Docs
from research_agent.sources.files.finding import Names, named_by
from research_agent.sources.files.folder import Folder


@pytest.fixture
def folder(home):
    (path := home / "papers").mkdir()
    (path / "bridge.txt").write_text(FACT)
    return path


@unix_only
def test_what_was_not_read_is_named_in_the_reply_and_the_warnings(ask, folder, home):
    for name, data in {"old.doc": b"x", "bad.pdf": b"%PDF-1.4", "a.css": b"x", "icon.png": b"x"}.items():
        (folder / name).write_bytes(data)
    (home / "far.txt").write_text("Far away.")
    (folder / "link.txt").symlink_to(home / "far.txt")
    result = ask(docs=folder, search=())
    assert result.status == "answered" and result.unread == result.warnings and "save it as docx" in result.reply
    assert sorted(note.split()[0] for note in result.unread) == ["papers/bad.pdf", "papers/link.txt", "papers/old.doc"]


def test_many_are_counted_and_the_rare_one_is_still_named(ask, folder):
    for name in ("z.pdf", *(f"{number}.jpg" for number in range(30))):
        (folder / name).write_bytes(bytes(60_000))
    unread = ask(docs=folder, search=()).unread
    assert len(unread) == 2 and "z.pdf" in unread[0] and unread[-1].endswith("31 in all (30 .jpg, 1 .pdf).")


@pytest.mark.parametrize("query", ["Ostrel", "nothing here matches"])
def test_a_field_that_an_unread_file_might_fill_could_not_be_looked_for(ask, folder, model, query):
    model.script = answering([search(query)])
    assert ask(docs=folder, search=(), fields="toll:int").fields["toll"].status == "not_found"
    (folder / "tolls.doc").write_bytes(b"x")
    result = ask(docs=folder, search=(), fields="toll:int")
    assert result.fields["toll"].status == "could_not_look" and "tolls.doc" in result.warnings[0]


@pytest.mark.parametrize(("faults", "reads"), [(1, 2), (9, index.MAX_TRIES)])
def test_a_timeout_is_not_held_against_a_file_unless_it_recurs(folder, home, parsers, monkeypatch, faults, reads):
    tries, real = [], parsers.run_blocking

    def slow(*job):
        tries.append(job)
        if len(tries) <= faults:
            raise CallFailed("timeout", "its text could not be extracted in time")
        return real(*job)

    monkeypatch.setattr(parsers, "run_blocking", slow)
    for _ in range(5):
        notices = []
        with contextlib.closing(Docs([Folder(folder)], home / "cache", parsers, notices.append)) as docs:
            docs.prepare()
            docs.prepare()
    assert len(tries) == reads and bool(notices) == (faults > 1)


FILES = ["2021/NORTHSTAR_report.pdf", "2022/NORTHSTAR_report.pdf", "2022/Orla_report.pdf", "timeout.html"]


@pytest.mark.parametrize(
    ("query", "best"),
    [("North Star's sales in FY21?", 0), ("sales of Northstar in 2022", 1), ("Orla sales", 2), ("the timeout", None)],
)
def test_a_name_and_a_year_pick_a_file_but_an_ordinary_word_does_not(query, best):
    named = named_by(query, {at: Names.of(f"papers/{path}", "", "") for at, path in enumerate(FILES)})
    assert next(iter(named.fits), None) == best and "sales" not in named.words


def test_a_file_with_a_useless_name_is_known_by_its_first_page(ask, folder, model):
    for number, town in enumerate(["Varnik", "Keldum", "Morvat", "Sundry"]):
        (folder / f"scan{number}.pdf").write_bytes(pdf(f"Lease of a shed in {town}.", f"The rent is {number}5 crowns."))
    model.script = answering([search("What is the rent in Keldum?")], fact="15 crowns")
    ask("What is the rent in Keldum?", docs=folder, search=())
    assert re.search(r"\d+ crowns", model.prompts("verify")[0])[0] == "15 crowns"


def test_a_table_is_shown_whole_with_its_caption_and_header_once(ask, folder, model):
    rows = "".join(f"<tr><td>Pier {name}<td>{at}1<td>{'' if at else 7}<td>{at}3" for at, name in enumerate("ABCDEF"))
    table = f"<table><caption>Tolls (in thousands)</caption><tr><th>Item<th>2023<th>2022<th>2021{rows}</table>"
    (folder / "tolls.html").write_text(html("Accounts", table))
    model.script = answering([search("Pier C tolls")], fact="Pier C")
    result = ask("Pier C tolls?", docs=folder, search=())
    shown = model.prompts("verify")[0]
    years = re.findall(r"(?<![\w-])2022\b", shown)  # not in a hash or a temporary path
    assert len(years) == shown.count("in thousands") == 1 and "] Pier F | 51 |  | 53" in shown
    assert "] Item: Pier C; 2023: 21; 2021: 23" in shown  # the best match
    assert result.citations[0].quote == "Tolls (in thousands) — Item: Pier C; 2023: 21; 2021: 23"


@pytest.mark.parametrize(
    ("question", "fields"), [("Tell me about Mill Yard.", ()), ("Who rents Mill Yard?", "deposit")]
)
def test_a_named_file_is_found_by_its_name_alone_and_by_the_fields_to_fill(ask, folder, model, question, fields):
    for name, deposit in {"mill-yard": 6200, "quay-loft": 3100}.items():
        (folder / f"{name}.md").write_text(f"# Lease\n\nA baker rents it.\n\n## Security\n\nThe deposit is {deposit}.")
    model.script = answering([search(question)])
    ask(question, docs=folder, search=(), fields=fields, max_rounds=1)
    assert re.search(r"deposit is (\d+)", model.prompts("verify")[0])[1] == "6200"


def test_a_pdf_that_is_opened_gets_as_long_as_the_index_gave_it(ask, folder, model, parsers, monkeypatch):
    (folder / "scan.pdf").write_bytes(pdf(FACT))
    limits, real = {}, parsers._run

    def timed(cores, seconds, function, args):
        limits[function.__name__, args[1]] = seconds
        return real(cores, seconds, function, args)

    monkeypatch.setattr(parsers, "_run", timed)
    model.script = answering([("read_file", {"path": "scan.pdf"})])
    ask(docs=folder, search=())
    assert limits["read_source", "application/pdf"] == limits["read_passages", "application/pdf"]
    assert limits["read_source", "application/pdf"] > limits["read_passages", "text/plain"]


def test_a_possible_log_is_left_out_on_purpose_but_one_that_was_named_and_fails_is_unread(ask, folder):
    (folder / "LOG.JSONL").write_text('{"a": 1}')
    (folder / "named.jsonl").write_bytes(b"%PDF-1.4")
    result = ask(docs=[folder, folder / "named.jsonl"], search=())
    assert [note.split()[0] for note in result.unread] == ["named.jsonl"]
    assert any("LOG.JSONL" in warning for warning in result.warnings)
