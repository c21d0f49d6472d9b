"""Every match, every file, and an answer about all that is whole only if it rests on those."""

import asyncio
import re

import pytest
from servers import browse, calls, html, refusal, search, verdict

from research_agent import Agent
from research_agent.agent.agent import settings_of
from research_agent.agent.engine import Engine
from research_agent.agent.review.replay import replay
from research_agent.core.errors import SetupError
from research_agent.core.notices import Person
from research_agent.core.outcomes import File
from research_agent.sources.files.docs import matching

BARRED = "cannot be run inside a transaction"
RENT = re.compile(r"^\[(\d+\.\d+)\] (The monthly rent is (\d+) crowns\.)", re.M)
EACH = ("ask_each", {"question": "What is the monthly rent?"})
HIGHEST = "Which lease has the highest rent?"
TOWNS = ["Alta", "Bergen", "Dombas", "Egersund", "Floro"]


def filler(count, seed=""):
    return "\n\n".join(f"Clause {n}{seed} speaks of the upkeep of the stairs, doors and drains." for n in range(count))


def folder_of(home, texts):
    for name, text in texts.items():
        (path := home / "papers" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    return home / "papers"


@pytest.fixture
def of_files(ask, home):
    return lambda question, **settings: ask(question, docs=home / "papers", search=(), **settings)


@pytest.fixture
def leases(home):
    texts = {f"{town}.md": f"# Lease\n\nThe monthly rent is {7100 + at} crowns." for at, town in enumerate(TOWNS)}
    return folder_of(home, texts | {"notes/garden.md": "The hedge is cut in June."})


def orders(home, count):
    note = f"{BARRED}, since it rewrites the whole ledger and every copy that the archive keeps of it."
    return folder_of(
        home, {f"o{n}.md": f"Order{n} {note if n % 2 else 'is safe.'}\n\n{filler(1)}" for n in range(count)}
    )


def listing(*rounds):
    def script(asked):
        if asked.role == "decide":
            return calls(rounds[min(asked.turn, len(rounds) - 1)])
        found = re.findall(rf"^\[(\d+\.\d+)\] (Order\d+ {BARRED}.*)", asked.prompt, re.M)
        return verdict("These orders", *((text, [id_]) for id_, text in found)) | {"about_all": True}

    return script


def clerk(first):
    def script(asked):
        if asked.role == "decide":
            return calls(first)
        if not (rents := RENT.findall(asked.prompt)):
            return verdict("", missing=["the rent"])
        id_, text, rent = max(rents, key=lambda found: int(found[2]))
        return verdict(f"{rent} crowns", (text, [id_])) | {"about_all": HIGHEST in asked.prompt}

    return script


def every(query):
    return "search_web", {"query": query, "all": True}


def test_a_list_from_some_matches_is_partial_until_all_are_asked_for(home, model, of_files):
    orders(home, 60)
    model.script = listing(search(BARRED))
    result = of_files(f"Which orders {BARRED}?", max_rounds=1)
    assert result.partial and result.stop_reason == "partial" and not result.coverage.complete
    assert "are not shown" in model.prompts("verify")[0] and "only a part of that" in result.reply
    model.script, model.asked = listing(search(BARRED), every(BARRED)), []
    result = of_files(f"Which orders {BARRED}?")
    assert "a way to see all" in model.prompts("decide")[1]
    assert (result.stop_reason, len(result.claims), result.coverage.way) == ("verified", 30, "matches")


def test_matches_that_take_several_requests_all_reach_the_reply(home, model, of_files):
    orders(home, 200)
    model.script = listing(every(BARRED))
    result = of_files(f"Which orders {BARRED}?")
    assert (result.stop_reason, len(result.claims), len(model.prompts("verify"))) == ("verified", 100, 3)
    assert "in 100 passages, in 100 of the 200 files" in model.prompts("verify")[-1]
    assert not replay(home / result.log).faults
    cut_short = of_files(f"Which orders {BARRED}?", max_tokens=12_000)
    assert cut_short.partial and 0 < len(cut_short.claims) < 100 and not cut_short.coverage.complete


@pytest.mark.parametrize(
    ("query", "passages"),
    [
        ("hedges cut", 1),
        ("rent hedge", 0),
        ("rent OR hedge", 6),
        ('"monthly rent"', 5),
        ('"rent monthly"', 0),
        ('a" NEAR(', 0),
    ],
)
def test_the_words_of_a_search_for_all(leases, model, of_files, query, passages):
    model.script = clerk(every(query))
    of_files("Who pays?", max_rounds=1)
    assert f"are in {passages} passage" in model.prompts("verify")[0]


def test_that_nothing_was_found_can_be_stated_unless_a_file_was_not_read(leases, model, of_files):
    def script(asked):
        if asked.role == "decide":
            return calls(every("pets"))
        claim = "None of the 6 files has the word pets, not even Bergen.md.", asked.ids("pets") + asked.ids("Bergen")
        return verdict("None", claim) | {"about_all": True}

    model.script = script
    (leases / "photo.jpg").write_bytes(bytes(60_000))
    result = of_files("Which leases mention pets?", max_rounds=1)
    assert result.stop_reason == "verified" and "all 6 were searched" in result.reply
    (leases / "Oslo.doc").write_bytes(b"x")
    result = of_files("Which leases mention pets?", max_rounds=1)
    assert result.partial and "Oslo.doc" in result.reply


def test_each_file_has_a_row(leases, model, of_files, home):
    model.script = clerk(EACH)
    result = of_files(HIGHEST)
    assert (result.stop_reason, result.answer, result.coverage.way) == ("verified", "7104 crowns", "each_file")
    assert [row.status for row in result.files] == [*["found"] * 5, "not_found"]
    assert "| papers/Bergen.md | 7101 crowns | “The monthly rent is 7101 crowns.” [" in result.reply
    assert "Disputed" not in result.reply and len(model.prompts("decide")) == 1 and not replay(home / result.log).faults
    (leases / "Oslo.pdf").write_bytes(b"%PDF-1.4")
    result = of_files(HIGHEST)
    assert result.partial and "| papers/Oslo.pdf | *not read* (the PDF is damaged" in result.reply
    assert "6 of 7, each asked by itself" in result.reply and not result.coverage.complete
    assert len(model.prompts("verify")) == 2 * 7  # asking again in later rounds paid for nothing twice


def test_a_search_that_shows_some_of_the_files_gives_no_whole_extreme(leases, model, of_files):
    for town in TOWNS:
        (leases / f"{town}.md").write_text((leases / f"{town}.md").read_text() + "\n\n" + filler(40))
    model.script = clerk(search("monthly rent"))
    assert of_files(HIGHEST, max_rounds=1).partial


def test_a_file_whose_model_request_fails_is_not_read(leases, model, of_files):
    script = clerk(EACH)
    model.script = lambda asked: refusal(400, "content_filter") if "7104" in asked.prompt else script(asked)
    result = of_files(HIGHEST, max_rounds=1)
    assert result.partial and result.answer == "7103 crowns" and result.files[4].status == "not_read"


def test_asking_each_stops_at_a_limit_and_a_resume_pays_only_for_the_rest(leases, model, wiring):
    model.script = clerk(EACH)
    settings = wiring | {"docs": leases, "search": (), "price": ["100/0"]}
    with Agent(**settings, max_cost=0.45) as agent:
        first = agent.research(HIGHEST)
    assert first.stop_reason == "max_cost" and {"found", "not_read"} <= {row.status for row in first.files}
    with Agent(**settings, max_cost=9) as agent:
        assert agent.resume(first).stop_reason == "verified"
    assert len(model.prompts("verify")) == 7


def test_budgets_grow_with_the_files_unless_the_user_has_set_them(home, model, of_files):
    folder_of(home, {f"{n}.md": f"The monthly rent is {n} crowns.\n\n{filler(90, n)}" for n in range(30)})
    model.script = clerk(EACH)
    result = of_files(HIGHEST)
    assert result.stop_reason == "verified" and result.usage.input_tokens > 60_000
    assert of_files(HIGHEST, max_tokens=20_000).stop_reason == "max_tokens"


def test_many_files_need_a_yes_to_their_cost(leases, model, of_files, wiring):
    model.script, told = clerk(EACH), []
    result = of_files(HIGHEST, max_files=3, max_rounds=1, price=["10/10"])
    assert not model.prompts("verify") and re.search(
        r"6 files \(--max-files is 3\).* tokens, or \\?\$0\.18", result.reply
    )
    assert of_files(HIGHEST, max_files=3, approve=lambda _, args: told.append(args["cost"]) or True).answer

    async def agrees(cost):
        told.append(cost)
        return True

    with Engine(settings_of(wiring | {"docs": leases, "max_files": 3}), print) as engine:
        assert asyncio.run(engine.ask(HIGHEST, person=Person(agrees))).answer and told[0] == told[1]


def test_a_run_that_is_confined_reads_nothing_else(leases, model, wiring, site):
    other = (leases / "Floro.md").as_uri()
    script = clerk(None)
    tries = calls(
        search("monthly rent"), browse(other), ("read_file", {"path": "Floro.md"}), browse(f"{site.url}/ostrel")
    )
    model.script = lambda asked: tries if asked.role == "decide" else script(asked)
    with Agent(**wiring, docs=leases) as agent:
        result = agent.research(f"What is the rent? {other} {site.url}/ostrel", files=["a*.md", leases / "Bergen.md"])
        assert (result.answer, result.coverage.files, len(result.failures)) == (
            "7101 crowns",
            2,
            3,
        ) and not site.requests
        with pytest.raises(SetupError, match="No file within --docs matches"):
            agent.research("What is the rent?", files="../*")


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("*", 4),
        ("*.pdf", 3),
        ("2024", 2),
        ("2024/*.PDF", 2),
        ("**/*.md", 1),
        ("top/a [1].pdf", 1),
        ("a [1].pdf", 1),
        ("202", 0),
    ],
)
def test_patterns_of_files(pattern, found):
    files = [File(path=f"top/{name}") for name in ("a [1].pdf", "b.md", "2024/c.pdf", "2024/q1/d.pdf")]
    assert len(matching(files, [pattern])) == found


def test_a_list_field_grows_from_part_to_part_and_an_absent_field_is_not_found(home, model, wiring):
    folder = folder_of(home, {"deed.md": f"Ada Varn is a party.\n\n{filler(600)}\n\nBo Holt is a party."})

    def script(asked):
        found = [(name, ids) for name in ("Ada Varn", "Bo Holt") if (ids := asked.ids(name))][-1:]
        return verdict("") | {"fields": [{"name": "parties", "value": name, "cites": ids} for name, ids in found]}

    model.script = script
    with Agent(**wiring, docs=folder, fields=["parties:list", "penalty"]) as agent:
        result = agent.research("What does it say?", files="deed.md")
    assert result.values == {"parties": ["Ada Varn", "Bo Holt"], "penalty": None} and not model.prompts("decide")
    assert (result.status, result.fields["penalty"].status, result.coverage.way) == ("answered", "not_found", "whole")
    model.asked = []
    with Agent(**wiring, docs=folder, fields="parties") as agent:
        assert agent.research("Who?", files="deed.md").values == {"parties": "Ada Varn"} and len(model.asked) == 1


@pytest.mark.parametrize(
    ("question", "whole", "is_partial"),
    [
        ("Summarise", False, True),
        ("请总结", False, True),
        ("Summarise", True, False),
        ("Who keeps the drains?", False, False),
    ],
)
def test_a_summary_of_a_part_is_partial(site, model, ask, question, whole, is_partial):
    site.pages["/deed"], url = html("Deed", *filler(150).split("\n\n")), f"{site.url}/deed"

    def script(asked):
        if asked.role == "decide":
            return calls(browse(url, whole=whole))
        id_, text = re.search(r"^\[(\d+\.\d+)\] (Clause.*)", asked.prompt, re.M).groups()
        return verdict(text, (text, [id_]))

    model.script = script
    assert ask(f"{question} {url}", max_rounds=1, instructions="In English.").partial == is_partial


@pytest.mark.parametrize(("rows", "is_partial"), [(8, False), (300, True)])
def test_the_largest_row_needs_the_whole_table(site, model, ask, rows, is_partial):
    body = "".join(
        f"<tr><td>Ship{n}</td><td>{'largest ferry' if n < 2 else 'barge'}</td><td>{500 + n}</td></tr>"
        for n in range(rows)
    )
    prose = (f"The largest ferry of year {n} was praised for its length by the fleet's owners." for n in range(90))
    site.pages["/fleet"] = html(
        "Fleet", *prose, f"<table><tr><th>Name</th><th>Kind</th><th>Tons</th></tr>{body}</table>"
    )

    def script(asked):
        if asked.role == "decide":
            return calls(browse(f"{site.url}/fleet", focus="largest ferry tons"))
        id_, name = re.findall(r"^\[(\d+\.\d+)\] .*(Ship\d+)", asked.prompt, re.M)[-1]
        return verdict(name, (f"It is {name}.", [id_])) | {"about_all": True}

    model.script = script
    result = ask(f"Which is the largest ship? {site.url}/fleet", max_rounds=1)
    assert result.partial == is_partial and (is_partial or result.answer == "Ship7")


@pytest.mark.parametrize(("about", "queried", "is_partial"), [("", 1, True), ("", 2, False), (" of 2023", 1, False)])
def test_a_query_of_one_of_several_like_files_is_no_total(home, model, of_files, about, queried, is_partial):
    rows = "Item,Amount\n" + "".join(f"bolt{n},{n}\n" for n in range(100))
    folder_of(home, {"sales_2023.csv": rows, "sales_2024.csv": f"{rows}nut,7\n"})
    sql = 'SELECT SUM("Amount") FROM t1'
    queries = calls(*(("query_table", {"url": f"sales_{2023 + n}.csv", "sql": sql}) for n in range(queried)))

    def script(asked):
        found = verdict("4,950", ("It is 4,950.", asked.ids("4,950") or asked.ids("4950")))
        return queries if asked.role == "decide" else found | {"about_all": True}

    model.script = script
    result = of_files(f"What do the sales{about} add up to?", max_rounds=1)
    assert (result.status, result.partial) == ("answered", is_partial)
