"""A batch that gains a field, is refreshed, or is run under other settings."""

import contextlib
import json
import re
import shutil
import time
from pathlib import Path

import pytest
from conftest import cli, lines_of
from firms import TEMPLATE, clerk, column, files, grid, publish, register, rows_of, run_batch, runs
from reports import bridge_pages, reporter
from servers import Response, as_json, html, refusal, verdict

from research_agent import BatchStopped, SetupError

TWO = ["founded:int", "boss"]


@pytest.fixture
def batch(wiring, site, model):
    model.script = clerk
    register(site, "Alder", "Birch")
    return lambda fields="founded:int", out="out.csv", **options: run_batch(out, fields=fields, **wiring | options)


def test_a_new_field_costs_only_itself(batch, site, model):
    first, fetches, decisions = batch(), site.requests.total(), len(model.prompts("decide"))
    second = batch(TWO, no_cache=True, model="another")
    assert (site.requests.total(), len(model.prompts("decide"))) == (fetches, decisions)
    assert runs() == [("Alder", "boss"), ("Alder", "founded"), ("Birch", "boss"), ("Birch", "founded")]
    assert [row.values for row in second] == [{"founded": year, "boss": "Ines Roth"} for year in (1901, 1902)]
    assert [row.run_id for row in second] == [row.run_id for row in first] and "Ines Roth" in second[0].reply
    assert second[0].usage.input_tokens > first[0].usage.input_tokens
    assert column("out.csv", "model") == ["scripted, another"] * 2
    assert cli("runs", "replay", second[0].backing["boss"].run_id).returncode == 0
    batch()
    assert column("out.csv", "boss") == ["Ines Roth"] * 2 and len(runs()) == 4


@pytest.mark.parametrize(("answer", "shown"), [("1901", "1901; "), ("", "")])
def test_the_progress_of_a_new_field_shows_it_beside_the_old(batch, model, flags, answer, shown):
    model.script = lambda asked: clerk(asked) | ({"answer": answer} if asked.role == "verify" else {})
    batch(limit=1)
    fields = [f"--field={name}" for name in TWO]
    done = cli("batch", "in.csv", "-o", "out.csv", "--template", TEMPLATE, "--limit=1", *fields, *flags)
    assert f"row 1 answered: {shown}founded: 1901; boss: Ines Roth\n" in done.stderr


def test_research_goes_further_only_where_the_sources_lack_the_field(batch, site, model):
    publish(site, "Alder", 1901, "Ines Roth", "Alder has its seat in Oslo.")
    batch()
    model.asked.clear()
    rows = batch(["founded:int", "town"])
    assert [(row.status, row.fields["town"].status) for row in rows] == [
        ("answered", "found"),
        ("degraded", "not_found"),
    ]
    assert model.prompts("decide") and all("Birch" in prompt for prompt in model.prompts("decide"))
    site.pages["/Birch"] = html("Birch", "Birch was founded in an unknown year.")
    retried = batch(["founded:int", "town"], retry="degraded", no_cache=True)[1]
    assert (retried.answer, retried.values["founded"]) == ("1902", 1902)
    assert batch(["founded:int", "town"], redo="2", no_cache=True)[1].values["founded"] is None


def test_a_new_field_is_filled_although_the_logs_are_gone(batch, model):
    batch()
    shutil.rmtree("logs")
    model.asked.clear()
    assert [row.values["boss"] for row in batch(TWO)] == ["Ines Roth"] * 2 and not model.prompts("decide")


def test_a_lost_model_leaves_the_new_field_pending_and_the_rest_as_it_was(batch, model):
    batch()
    model.script = lambda asked: refusal(400, "no")
    batch(TWO)
    assert column("out.csv", "boss_status") == ["pending"] * 2 and column("out.csv", "founded") == ["1901", "1902"]
    model.script = clerk
    assert [row.values["boss"] for row in batch(TWO)] == ["Ines Roth"] * 2 and len(runs()) == 4


def test_a_refresh_asks_only_what_changed_and_ends_with_a_list(batch, site, flags):
    register(site, "Alder", "Birch", "Cedar")
    batch(TWO)
    before = runs()
    publish(site, "Birch", 1902, "Lena Ferris")
    site.pages["/Cedar"] = Response("", 404)
    fields = (f"--field={field}" for field in TWO)
    done = cli("batch", "in.csv", "-o", "out.csv", "--template", TEMPLATE, *fields, "--refresh", *flags)
    assert runs() == sorted([*before, ("Birch", "founded", "boss")]) and done.returncode == 0
    assert column("out.csv", "boss") == ["Ines Roth", "Lena Ferris", "Ines Roth"]
    assert column("out.csv", "boss_was") == ["", "Ines Roth", ""] and column("out.csv", "founded_was") == [""] * 3
    assert column("out.csv", "boss_support") == ["one_site", "one_site", "stale"]
    summary, birch, *cedar = done.stderr.splitlines()[-5:]
    assert "changed: 1" in summary and birch.endswith('boss: "Ines Roth" is now "Lena Ferris"')
    assert all("Cedar" in line and "is no longer confirmed" in line for line in cedar)
    publish(site, "Cedar", 1903)
    batch(TWO, refresh=True)
    assert column("out.csv", "boss_support") == ["one_site"] * 3 and column("out.csv", "boss_was") == [""] * 3
    assert len(runs()) == len(before) + 1


def test_a_refresh_sees_news_beside_a_quote_and_keeps_a_value_that_is_gone(batch, site):
    batch(TWO)
    publish(site, "Alder", 1901, "Ines Roth", "The chief of Alder is Omar Vale.")
    site.pages["/Birch"] = html("Birch", "Birch was founded in 1902.", "It makes boats, masts and oars.")
    alder, birch = batch(TWO, refresh=True)
    assert (alder.values["boss"], alder.backing["boss"].was) == ("Omar Vale", "Ines Roth")
    assert (birch.values["boss"], birch.backing["boss"].stale, birch.status) == ("Ines Roth", True, "answered")


def successor(asked):
    """Takes the new chief, if the sentence that names him is among the evidence."""
    reply, cites = clerk(asked), asked.ids("Kim Lund") if asked.role == "verify" else []
    for field in reply["fields"] if cites else ():
        field |= {"value": "Kim Lund", "cites": cites} if field["name"] == "boss" else {}
    return reply


def test_a_refresh_searches_a_changed_page_whatever_its_new_words(batch, site, model):
    batch(TWO)
    model.script = successor
    publish(site, "Alder", 1901, "Ines Roth", "Kim Lund took over in May.")
    batch([*TWO, "margin:number"], refresh=True)
    assert column("out.csv", "boss") == ["Kim Lund", "Ines Roth"]


def test_news_that_was_read_for_another_field_is_still_news_to_a_refresh(batch, site, model):
    batch(TWO, no_cache=True)
    batch(TWO, refresh=True)
    model.script, stored = successor, Path("out.csv.jsonl")
    stored.write_text(re.sub(r'("(?:checked|read_at)": ")\d{4}', r"\g<1>2020", stored.read_text()))
    publish(site, "Alder", 1901, "Ines Roth", "Kim Lund took over in May.")
    batch([*TWO, "margin:number"])
    assert batch(TWO, refresh=True)[0].values["boss"] == "Kim Lund"


@pytest.mark.parametrize("days", [1500, 17_000], ids=["long", "too long for a log"])
def test_a_refresh_searches_a_long_file_again_only_when_it_has_changed(batch, model, days):
    diary = [f"On day {day} the yard of Alder tarred {day + 7} planks." for day in range(days)]
    lines = ["Alder was founded in 1901.", "The chief of Alder is Ines Roth.", *diary]
    Path("docs").mkdir()
    Path("docs/Alder.txt").write_text("\n\n".join(lines))
    options, model.script = {"docs": "docs", "search": (), "limit": 1}, successor
    batch(TWO, **options)
    assert batch(TWO, refresh=True, **options)[0].values["boss"] == "Ines Roth" and len(runs()) == 1
    lines[-100] = "Ines Roth left in May, and the chief is now Kim Lund."
    Path("docs/Alder.txt").write_text("\n\n".join(lines))
    batch(TWO, refresh=True, **options)
    assert [rows_of("out.csv")["Alder"][name] for name in ("boss", "boss_was")] == ["Kim Lund", "Ines Roth"]


def test_a_deep_row_that_lacks_a_part_is_partial_and_is_retried(flags, site, model):
    site.pages, model.script = bridge_pages(), reporter(["Ostrel", "Varnik"])
    whole = site.pages.pop("/Varnik")
    Path("in.txt").write_text("How long are the Ostrel and Varnik bridges?")
    command = ["batch", "in.txt", "-o", "out.csv", "--depth=deep", "--max-rounds=1", *flags]
    said = cli(*command).stderr
    assert "row 1 partial: " in said and "1 partial: " in said.splitlines()[-1] and grid("out.csv")[1][1] == "partial"
    site.pages["/Varnik"] = whole
    assert "row 1 answered: " in cli(*command, "--retry=degraded").stderr and grid("out.csv")[1][1] == "answered"


def test_a_table_without_fields_shows_its_quote_and_is_refreshed_from_files(batch):
    Path("docs").mkdir()
    for firm in ("Alder", "Birch"):
        Path(f"docs/{firm}.txt").write_text(f"{firm} was founded in 1901.")
    batch((), docs="docs", search=())
    Path("docs/Birch.txt").write_text("Birch was founded in 1950.")
    batch((), docs="docs", search=(), refresh=True)
    assert column("out.csv", "answer_quote") == ["Alder was founded in 1901.", "Birch was founded in 1950."]
    assert column("out.csv", "answer_was") == ["", "1901"] and len(runs()) == 3


def test_a_quoted_row_is_confirmed_until_its_caption_changes(batch, site, model):
    def page(scale):
        rows = "<tr><th>Firm</th><th>Sales</th></tr><tr><td>Alder</td><td>53</td></tr><tr><td>Elm</td><td>7</td></tr>"
        return html("Alder", "Alder makes boats.", f"<table><caption>Sales, in {scale}</caption>{rows}</table>")

    def script(asked):
        row = re.search(r"^\[(\d+\.\d+)\] (.*Alder.*\b53\b.*)", asked.prompt, re.M)
        answer = "53 million" if "millions" in asked.prompt else "53 thousand"
        return verdict(answer, (row[2], [row[1]])) if asked.role == "verify" else clerk(asked)

    model.script, site.pages["/Alder"] = script, page("millions")
    assert batch((), limit=1)[0].answer == "53 million"
    assert batch((), limit=1, refresh=True)[0].refreshed and len(runs()) == 1
    site.pages["/Alder"] = page("thousands")
    assert batch((), limit=1, refresh=True)[0].answer == "53 thousand"


def test_a_refresh_by_age_leaves_younger_rows_alone(batch, site):
    batch(out="out.jsonl")
    lines = lines_of("out.jsonl")
    lines[1]["backing"]["founded"]["checked"] = "2020-01-01T00:00:00+00:00"
    Path("out.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    site.requests.clear()
    for _ in range(2):
        batch(out="out.jsonl", refresh="30d")
    assert (site.requests["/Alder"], site.requests["/Birch"]) == (0, 1)
    with pytest.raises(SetupError, match="30d"):
        batch(refresh="soon")


@pytest.mark.parametrize("status", [401, 400], ids=["stopped", "rows failed"])
def test_an_unfinished_refresh_goes_on_and_lists_every_change(batch, site, model, capsys, status):
    register(site, "Alder", "Birch", "Cedar")
    batch()
    for firm in ("Alder", "Birch", "Cedar"):
        publish(site, firm, 1950)
    model.script = lambda asked: clerk(asked) if "Alder" in asked.prompt else refusal(status, "no")
    with pytest.raises(BatchStopped) if status == 401 else contextlib.nullcontext():
        batch(refresh=True, concurrency=1)
    model.script = clerk
    capsys.readouterr()
    batch(refresh=True)
    assert column("out.csv", "founded_was") == ["1901", "1902", "1903"] and len(runs()) == 6
    assert capsys.readouterr().err.count("founded: ") == 3


@pytest.mark.parametrize(
    ("year", "more", "support"),
    [
        (1901, "It is run from a mill by the river, " * 9, "several_sites"),
        (1901, None, "one_site"),
        (1950, "", "disputed"),
    ],
    ids=["another site", "a copy", "a rival"],
)
def test_each_value_says_how_well_it_is_backed(batch, site, model, year, more, support):
    def citing_all(asked):
        reply = clerk(asked)
        if asked.role == "verify" and "fields" in reply:
            cites = asked.ids("founded in 1901")
            reply["fields"] = [{"name": "founded", "value": "1901", "cites": cites}]
            reply |= {"answer": "1901", "claims": []}
        return reply

    with type(site)() as other:
        other.pages["/Alder"] = html("Alder", f"Alder was founded in {year}.", more or "")
        other.pages["/Alder"] = site.pages["/Alder"].replace("3.25", "3") if more is None else other.pages["/Alder"]
        hits = [{"url": f"{each.url}/Alder", "title": "Alder"} for each in (site, other)]
        site.pages["/search"], model.script = as_json({"results": hits}), citing_all
        batch(limit=1, allow_private=[site.address, other.address])
    assert rows_of("out.csv")["Alder"]["founded_support"] == support


@pytest.mark.parametrize(
    "change",
    [{"instructions": "In French."}, {"block_domain": "a.example"}, {"since": "7d"}, {"docs": "in.csv"}],
    ids=lambda change: next(iter(change)),
)
def test_other_settings_are_another_job(batch, change):
    first, name = batch(limit=1), next(iter(change)).replace("_", "-")
    before = files()
    with pytest.raises(SetupError, match=f"--{name} was unset, and is now.*-o.*--new-settings.*--redo all"):
        batch(**change)
    assert files() == before
    assert batch(**change, limit=1, new_settings=True)[0].run_id == first[0].run_id
    assert batch(**change, limit=1, redo="all", max_rounds=2)[0].run_id != first[0].run_id


def test_a_field_that_changes_its_meaning_stops_all_but_a_trial(batch, monkeypatch):
    batch(TWO)
    batch(["founded:int", "boss:text:the chief"])
    monkeypatch.setattr("research_agent.batch.output.MAX_TRIAL_ROWS", 1)
    with pytest.raises(SetupError, match=r"boss \(text\): the chief.*is now 'boss \(text\)'"):
        batch(TWO)
    assert [run[1:] for run in runs()] == [("boss",), ("founded", "boss")] * 2


def test_a_page_that_was_read_again_for_a_new_field_is_no_news_to_the_next_refresh(batch):
    batch(limit=1, no_cache=True)
    batch(limit=1, no_cache=True, refresh=True)
    time.sleep(1)  # a page's time of reading is kept to the second
    batch(TWO, limit=1, no_cache=True)
    batch(TWO, no_cache=True, refresh=True)
    assert runs().count(("Alder", "founded")) == 1
