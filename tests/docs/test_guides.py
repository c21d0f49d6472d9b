"""Follows each guide from top to bottom, in a copy of examples/, with stand-ins for the model and the web."""

import re
import runpy
import shutil
import sys
from pathlib import Path

import httpx
import pytest
from firms import grid
from manual import GUIDES, ROOT, blocks, commands, reader
from servers import calls, html, judging, verdict
from serving import serving

from research_agent.config.providers import PROVIDERS
from research_agent.documents.blocks import sentences
from research_agent.documents.pdf.reader import read_pdf
from research_agent.interfaces.cli.main import _dispatch


@pytest.fixture
def follow(site, model, monkeypatch, capfd):
    """Gives all that a guide printed. Commands run in this process, since a new one for each would cost a second."""
    shutil.copytree(ROOT / "examples", "examples")
    site.pages["/tower"] = html("Eiffel Tower", "The Eiffel Tower is 330 metres tall.")
    model.script = reader
    model.judge = judging(lambda statement: "contradicted" if "wrought iron" in statement else "supported")
    stand_ins = {provider.url_variable: model.url for provider in PROVIDERS.values()} | {
        "RESEARCH_AGENT_MODEL": "lmstudio:scripted",
        "RESEARCH_AGENT_ALLOW_PRIVATE": site.address,
        **dict.fromkeys(("http_proxy", "https_proxy"), site.url),  # so that no edit of a guide reaches a real host
        "no_proxy": "",
    }
    for name, value in stand_ins.items():
        monkeypatch.setenv(name, value)

    def shell(words):
        match words:
            case ["export", assignment]:
                monkeypatch.setenv(*assignment.split("="))
            case ["research-agent", "serve", *flags]:
                with serving(*flags) as link:
                    url, token = link.split("/?token=")
                    runs = httpx.get(f"{url}/api/runs", headers={"Authorization": f"Bearer {token}"}, trust_env=False)
                    assert runs.json()["total"]
            case ["research-agent", *arguments]:
                with monkeypatch.context() as one_command:
                    if "--docs" not in arguments:
                        one_command.setenv("RESEARCH_AGENT_SEARCH", f"searxng={site.url}")
                    return _dispatch(arguments)
            case _:
                pytest.fail(f"This test cannot run {words}.")
        return 0

    def run(name):
        printed = [""]
        for language, text in blocks(ROOT / "docs/guides" / name):
            if language == "text":  # a part of what the block before it prints
                assert text.strip() in printed[-1]
                continue
            if language == "python":
                Path("example.py").write_text(text)
                runpy.run_path("example.py", run_name="__main__")
            else:
                for words, status in commands(text):
                    assert shell(words) == status, words
            printed.append(capfd.readouterr().out)
        return "".join(printed)

    return run


def table_in(name):
    """The cells of a guide's first table, with its header first."""
    table = re.search(r"(?m)(^\|.*\n)+", (ROOT / "docs/guides" / name).read_text("utf-8"))[0]
    lines = re.findall(r"(?m)^\| (.*) \|$", table)
    return [line.split(" | ") for line in lines]


def test_every_guide_is_followed_here():
    followed = re.findall(r'follow\("(.*?\.md)"\)', Path(__file__).read_text("utf-8"))
    assert sorted(followed) == [guide.name for guide in GUIDES]


def test_ask_a_question(follow):
    printed = follow("ask.md")
    assert "**31,750**" in printed and "330 metres" in Path("tower.html").read_text("utf-8")
    assert all(figure in Path("towns.md").read_text("utf-8") for figure in ("48,200", "31,750"))


def test_use_your_files(follow):
    printed = follow("files.md")
    assert "**18,600**" in printed and "**Wren Cycles**" in printed and "Not read" not in printed


def test_check_a_document(follow):
    printed = follow("check.md")
    for statement, _ in table_in("check.md")[1:]:
        assert statement.rstrip(".") in printed
    assert Path("checked.html").exists()


def test_fill_a_spreadsheet(follow):
    follow("spreadsheet.md")
    (header, *rows), (shown, *promised) = grid("properties.xlsx"), table_in("spreadsheet.md")
    assert [[str(row[header.index(name)]) for name in shown] for row in rows] == promised
    assert [row[header.index("ends")].year for row in rows] == [2028, 2027, 2029]


def bookkeeper(asked):
    """It takes the way that each question calls for, and answers only from what it is shown."""
    question = re.search(r"^Question: (.*)", asked.prompt, re.M)[1]
    if asked.role == "decide":
        sql = """SELECT SUM("Amount in crowns") FROM t1 WHERE "Supplier" = 'Corrin Rope'"""
        ways = {
            "add up": ("query_table", {"url": Path("examples/invoices.csv").absolute().as_uri(), "sql": sql}),
            "mention": ("search_web", {"query": "interest", "all": True}),
            "Read each": ("ask_each", {"question": "Within how many days must the buyer pay?"}),
        }
        return calls(next(call for words, call in ways.items() if words in question))

    def hits(pattern):
        return re.findall(rf"^\[(\d+\.\d+)\] (.*?{pattern}.*)", asked.prompt, re.M)

    days = hits(r"within (\d+) days")
    if "\n- days" in asked.prompt:
        values = [("days", hit[2], hit) for hit in days]
        values += [("can_leave", "no" if "Neither" in hit[1] else "yes", hit) for hit in hits("without cause")]
        return {"can_reply": True, "fields": [{"name": n, "value": v, "cites": [hit[0]]} for n, v, hit in values]}
    found = hits(r"crowns\): (\d+)") if "add up" in question else hits(r"interest at (\d%)")
    if "pay" in question:
        found = [max(days, key=lambda hit: int(hit[2]))]
    claims = ((text, [cite]) for cite, text, _ in found)
    return verdict(", ".join(hit[2] for hit in found), *claims) | {"about_all": "Within" not in question}


def test_ask_about_every_row_and_every_file(follow, model):
    model.script = bookkeeper
    printed = follow("everything.md")
    assert all(f"**{answer}**" in printed for answer in ("30225", "4%, 6%", "60")) and "Incomplete" not in printed
    assert [[str(cell) for cell in row[:3]] for row in grid("suppliers.xlsx", "Values")] == table_in("everything.md")


def test_choose_a_model(follow, model):
    follow("model.md")
    assert {asked.body["model"] for asked in model.asked} == {"gpt-6-luna", "qwen3:8b"}
    grades = re.findall(r'"grade": ?"(\w+)"', Path("local.grades.jsonl").read_text("utf-8"))
    assert grades == ["right", "right", "right", "not_attempted"]


def test_review_a_run(follow):
    printed = follow("review.md")
    assert "still there" in printed and "3,100" in Path("deposit.html").read_text("utf-8")


def test_extend_it_from_python(follow):
    printed = follow("python.md")
    assert "4,500\n3,100\n" in printed and "Quay Loft has 5 open repairs." in printed


def test_the_leases_are_those_that_their_script_writes(monkeypatch):
    def texts(folder):
        read = {path.name: sentences(read_pdf(path.read_bytes()).blocks) for path in folder.iterdir()}
        return {name: [each.quote for each in found] for name, found in read.items()}

    monkeypatch.setattr(sys, "argv", ["make_leases.py", "leases"])
    runpy.run_path(str(ROOT / "examples/make_leases.py"), run_name="__main__")
    assert texts(Path("leases")) == texts(ROOT / "examples/leases")
