"""Files that are read only when the user names them: credentials, and the program's own output."""

import csv
import io
import json
import random
from pathlib import Path

import openpyxl
import pytest
from conftest import DATA, cli, reasons
from files import pdf, word
from servers import FACT, QUESTION, answering, browse, say

from research_agent.core.outcomes import CallFailed
from research_agent.output.render.markdown import reply
from research_agent.sources.files.folder import Folder
from research_agent.sources.files.screening import holds_credentials, is_own_output, is_own_workbook

PROSE = "A password is kept in a file that only its owner can read, and it is changed when it may be known. "
KEY = "-----BEGIN " + "OPENSSH PRIVATE KEY-----\n" + "DUMMY0" * 10


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *((name, "anything") for name in ("credentials.json", "Passwords (old).TXT", "id_rsa", "tls.key", "密码.txt")),
        *((name, "anything") for name in ("api_keys.csv", "token.json", "prod.env", "client_secret_12.json")),
        ("passwords.md", "# Passwords\n\n- bank: tulip-4471\n- mail: heron99"),
        ("notes.txt", PROSE * 50 + KEY),
        ("account.json", json.dumps({"private_key": KEY})),
        ("account.json", '{"private_key": "DUMMY-KEY-0123456789"}'),
        ("app.yaml", "database:\n  password: tulipheron\n"),
        ("app.xml", "<db><password>tulipheron</password></db>"),
        ("notes.md", "The wifi password is Tulip4471."),
        ("notes.md", "**Password:** `Tulip4471`"),
        ("notes.txt", "服务器密码：Tulip4471"),
        ("notes.txt", "postgres://app:Tulip4471@db.internal/app"),
        ("handbook.md", PROSE * 50 + "API_KEY=a8f3k2m9x7q1"),
        ("handbook.md", PROSE * 50 + "ghp" + "_" + "Dummy0" * 6),
        ("export.csv", "name,url,username,password\nBank,https://bank.example,ada,tulip"),
        ("export.csv", "folder,type,name,login_uri,login_username,login_password\n,login,Bank,,ada,tulip"),
        ("team.md", "# Team\n\n| Site | Password |\n|---|---|\n| bank | Tulip4471 |"),
    ],
)
def test_credentials_are_recognised(name, text):
    assert holds_credentials(name, text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *((name, PROSE) for name in ("passwords.md", "password-policy.txt", "choosing-passwords.txt", "secrets.html")),
        ("git-credential.txt", PROSE * 50 + "password=secr3t"),
        ("guide.md", "Set password: <your password>, or for example password: Tulip4471. A password is required."),
        ("guide.md", "-----BEGIN RSA PRIVATE KEY-----\n... (the key) ...\nAKIAIOSFODNN7EXAMPLE"),
        ("design-tokens.json", '{"blue": "#0000ff"}'),
        ("app.json", '{"password": "${PASSWORD}", "max_tokens": 100000, "key": "F10-shift"}'),
        ("en.json", '{"password": "Enter it again"}'),
        ("staff.csv", "name,password_changed\nAda,2024-01-01"),
        ("empty.txt", ""),
    ],
)
def test_a_manual_is_not(name, text):
    assert not holds_credentials(name, text)


@pytest.fixture
def docs(home):
    (folder := home / "docs").mkdir()
    (folder / "notes.txt").write_text("The Ostrel bridge is grey.")
    return folder


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("passwords.txt", FACT.encode()),
        ("a.txt", f"{FACT} Password: Tulip4471".encode("utf-16")),
        ("a.docx", word("Bridge", f"{FACT} Password: Tulip4471")),
        ("a.pdf", pdf(FACT, "Password: Tulip4471")),
    ],
    ids=["name", "text", "docx", "pdf"],
)
def test_such_a_file_is_skipped_and_named_unless_the_user_names_it(ask, model, docs, name, content):
    (path := docs / name).write_bytes(content)
    assert name in ask(docs=docs, search=(), max_rounds=1).warnings[0]
    model.script = answering([("read_file", {"path": name}), browse(path.as_uri())])
    assert reasons(ask(f"What does {path.as_uri()} say?", read_dir=docs, max_rounds=1)) == ["not_allowed"] * 2
    assert not any("640 metres" in asked.prompt for asked in model.asked)
    assert ask(docs=[docs, path], search=()).answer == FACT
    model.script = answering()
    assert ask(docs=[path, docs], search=()).answer == FACT


def test_every_kind_of_reply_is_recognised(ask, model):
    results = [ask(), ask("Who painted Ostrel?", max_rounds=1, read_top=0)]
    model.script = lambda asked: say("93 metres")
    for result in (*results, ask()):
        for question in (QUESTION, "这座桥有多长？", "この橋はどのくらいながいですか"):
            assert is_own_output(text := reply(result.model_copy(update={"question": question})))
            assert is_own_output(text.replace("\n", "\r\n"))
            assert not is_own_output(f"A reply looks like this:\n\n```\n{text}\n```\n")
            assert not is_own_output(f"A reply looks like this:\n\n~~~\n{text}\n~~~\n")
            assert not is_own_output("It said:\n\n> " + text.replace("\n", "\n> "))
        assert is_own_output(result.model_dump_json(indent=2)) and is_own_output(Path(result.log).read_text())


def test_saved_and_redirected_output_is_no_evidence(ask, flags, docs):
    Path("gold.csv").write_text(f"question,answer\n{QUESTION},640 metres")
    cli(QUESTION, "-o", "docs/answer.html", *flags)
    cli("batch", "gold.csv", "-o", "docs/batch.csv", *flags)
    for name, command in {
        "export.md": ["runs", "export", "last"],
        "runs.json": ["runs", "list", "--json"],
        "quotes.json": ["runs", "recheck", "last", "--json", *flags],
        "steps.txt": ["runs", "show", "last"],
        "score.txt": ["eval", "gold.csv", *flags],
        "score.json": ["eval", "gold.csv", "--json", *flags],
    }.items():
        (docs / name).write_text(cli(*command).stdout)
    assert [path.name for path in docs.glob("[!.]*") if not is_own_output(path.read_text("utf-8-sig"))] == ["notes.txt"]
    assert ask(docs=docs, search=(), max_rounds=1).status == "degraded"
    assert ask(docs=docs / "export.md", search=()).status == "answered"


@pytest.mark.parametrize("name", ["batch-v1.jsonl", "eval-v1.jsonl", "eval-v1.grades.jsonl", "log-v1.jsonl"])
def test_the_first_releases_output_is_recognised(name):
    assert is_own_output((DATA / name).read_text())


def test_a_mark_outlasts_an_edit_and_is_only_where_it_is_not_shown(flags):
    for name in ("a.md", "a.html"):
        cli(QUESTION, "-o", name, *flags)
    cli("runs", "export", "last", "-o", "a.txt")
    assert "<!--" not in Path("a.txt").read_text() + cli("runs", "export", "last").stdout
    assert is_own_output(Path("a.md").read_text().partition("**Sources")[0])
    page = Path("a.html").read_text()
    assert is_own_output(page.partition("<style>")[0] + page.partition("</style>")[2])
    assert not is_own_output(f"Its pages begin:\n\n```\n{page}```\n")
    assert cli("check", "a.md", *flags).stdout.startswith("**1 statement: 1 supported.**")


def test_a_released_versions_page_is_recognised_in_any_colour():
    page = (DATA / "export-v1.html").read_text()
    assert "generator" not in page and is_own_output(page) and is_own_output(page.replace("#4a8fd9", "red"))


RUN = "20260301-101500-0a1b2c3d"


def batch_rows(version):
    return list(csv.reader(io.StringIO((DATA / f"batch-v{version}/out.csv").read_text("utf-8-sig"))))


def edited(rows, chance):
    """Its columns are renamed, moved and removed at random, but one of those that hold ids stays."""
    header, *body = rows
    kept = [at for at in range(len(header)) if chance.random() < 0.5]
    kept += [header.index("row_stamp")] if "row_stamp" in header else [header.index("run_id"), header.index("status")]
    places = chance.sample(sorted(set(kept)), len(set(kept)))
    body = [[*(row[at] for at in places), "mine,\nall mine"] for row in chance.sample(body, len(body))]
    return [["My title"], [], [*(f"Column {at}" for at in places), "Notes"], *body]


def as_csv(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("version", [1, 2])
def test_a_batchs_table_is_recognised_after_any_edit(version):
    chance = random.Random(version)
    for _ in range(200):
        dialect = {"delimiter": chance.choice(",;\t|"), "quoting": chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])}
        assert is_own_output(as_csv(edited(batch_rows(version), chance), **dialect))


@pytest.mark.parametrize(
    "kept",
    [
        "Firm founded run_id",
        "Firm status answer sources answer_quote",
        "Firm status answer founded_quote founded_support",
    ],
)
def test_its_run_ids_alone_tell_and_so_do_its_columns(kept):
    rows = batch_rows(2)
    assert is_own_output(as_csv([row[rows[0].index(name)] for name in kept.split()] for row in rows))


def workbook(path, rows, hidden=""):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for letter in hidden:
        book.active.column_dimensions[letter].hidden = True
    book.save(path)


def test_a_batchs_workbook_is_skipped_whatever_is_renamed_or_hidden_and_a_users_own_is_read(ask, docs):
    workbook(docs / "moved.xlsx", edited(batch_rows(1), random.Random(0)))
    workbook(docs / "ids.xlsx", [["Firm", "Run"], *([row[1], row[6]] for row in batch_rows(2)[1:])])
    workbook(docs / "hidden.xlsx", batch_rows(2), hidden="CEFGIJKLMNOPQ")
    workbook(docs / "mine.xlsx", [["Note", "Run"], [FACT, RUN], ["Paint it", None]])
    result = ask(docs=docs, search=())
    assert result.answer == FACT
    assert sorted(note.split()[0] for note in result.warnings) == [
        "docs/hidden.xlsx",
        "docs/ids.xlsx",
        "docs/moved.xlsx",
    ]
    with pytest.raises(CallFailed, match="own output"):
        Folder(docs).read((docs / "hidden.xlsx").as_uri())
    assert Folder(docs / "hidden.xlsx").read((docs / "hidden.xlsx").as_uri())


def test_a_damaged_workbook_is_left_to_its_reader(home):
    workbook(home / "a.xlsx", [["Note"], [FACT]])
    data, chance = (home / "a.xlsx").read_bytes(), random.Random(0)
    for _ in range(500):
        at = chance.randrange(len(data))
        assert not is_own_workbook(data[:at] + chance.randbytes(4) + data[at + chance.choice([4, 4, 900]) :])


@pytest.mark.parametrize(
    "text",
    [
        "## Sources\n\nA book\n> [1] A quote",
        '{"run_id": "7"}',
        f'{{"ticket": 4, "run_id": "{RUN}", "status": "open"}}',
        "question,status,answer,sources\nWhy?,answered,yes,a book",
        f"# Bug\n\nrun_id: {RUN}\nstatus: answered\n",
        f"We compared {RUN}, {RUN}, and more.\nThen {RUN}, {RUN}, which it answered.",
        f"| Run | Status |\n|---|---|\n| {RUN} | answered |\n| {RUN} | degraded |",
        f"ticket,run,status\n1,{RUN},failed\n2,,open",
        f"ticket,note,status\n1,see {RUN},answered\n2,see run {RUN},answered",
        "<!doctype html>\n<style>a { color: #4a8fd9 }</style><p>Its pages say &lt;meta name=generator&gt;.",
    ],
)
def test_a_users_own_file_is_not(text):
    assert not is_own_output(text)
