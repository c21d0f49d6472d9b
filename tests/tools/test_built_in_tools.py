"""The clock, dates, files and Wikipedia."""

import os
from datetime import date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from conftest import cli, lines_of, reasons
from hypothesis import given
from hypothesis import strategies as st
from servers import FACT, answering, as_json, html

from research_agent.grounding.calculations import with_spans_counted

TODAY = date(2026, 3, 1)


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "asia/tokyo", "Tokyo"])
def test_the_time_in_a_zone(ask, model, zone):
    model.script = answering([("current_time", {"zone": zone})], fact="Tokyo")
    before, quote = datetime.now(ZoneInfo("Asia/Tokyo")), ask().citations[0].quote
    assert any(f"{now:%H:%M} on {now:%A}" in quote for now in (before, datetime.now(ZoneInfo("Asia/Tokyo"))))


def test_a_wrong_zone_gets_a_hint_and_never_utc(ask, model):
    model.script = answering([("current_time", {"zone": "Asia/Tokio"}), ("current_time", {"city": "Tokyo"})])
    result = ask(max_rounds=1)
    assert reasons(result) == ["invalid_args"] * 2 and "Asia/Tokyo" in result.failures[0].detail


@pytest.mark.parametrize(
    ("expression", "counted"),
    [
        ("2024-03-01 - 2024-02-01", "(29)"),
        ("days(2024-03-01, 2024-02-01) * 24", "(-29) * 24"),
        ("years('2000-03-02', today)", "(25)"),
        ("months(2025-01-31, 2025-02-28) + weeks(2026-02-15, today)", "(0) + (2)"),
        ("2024 - 3 - 1", "2024 - 3 - 1"),
    ],
)
def test_differences_between_dates(expression, counted):
    assert with_spans_counted(expression, TODAY)[0] == counted


@pytest.mark.parametrize("expression", ["2024-03-01 + 5", "days(2023-02-29, today)", "years(1990)"])
def test_a_date_is_never_taken_for_a_subtraction(expression):
    with pytest.raises(ValueError, match="date"):
        with_spans_counted(expression, TODAY)


@given(st.dates(date(1000, 1, 1)), st.dates(date(1000, 1, 1)))
def test_days_agree_with_the_calendar(start, end):
    assert with_spans_counted(f"{end} - {start}", TODAY)[0] == f"({(end - start).days})"


def test_a_span_can_be_cited_but_only_between_dates_that_were_given(ask, model):
    spans = [("calculate", {"expression": f"days(2020-01-15, {end})"}) for end in ("2020-03-09", "2020-03-01")]
    model.script = answering(spans, fact="46")
    result = ask("How many days are there from 15 January 2020 to March 1, 2020?")
    assert (result.citations[0].quote, reasons(result)) == ("days(2020-01-15, 2020-03-01) = 46", ["invalid_args"])


def test_files_are_read_only_inside_the_named_folders(ask, model):
    os.makedirs("notes/deep")
    for name in ("notes/deep/bridge.log", "notes/.env", "secret.txt"):
        Path(name).write_text(FACT if "bridge" in name else "The password is sesame.")
    os.symlink("../secret.txt", "notes/link.txt")
    outside = ["../secret.txt", "link.txt", str(Path("secret.txt").absolute()), ".env", "."]
    model.script = answering(*([("read_file", {"path": p}) for p in paths] for paths in (outside, ["deep/bridge.log"])))
    result = ask(read_dir="notes")
    assert result.citations[0].url.endswith("/notes/deep/bridge.log") and "sesame" not in Path(result.log).read_text()
    assert len(result.failures) == 4 and "notes/deep/bridge.log" in model.prompts("decide")[1]
    assert cli("runs", "recheck", "last", "--read-dir=notes").returncode == 0
    assert reasons(ask())[0] == "unknown_tool"


def test_wikipedia_is_asked_by_name(ask, model, site):
    site.pages["/w/api.php"] = as_json({"query": {"search": [{"title": "Ostrel bridge"}]}})
    site.pages["/wiki/Ostrel_bridge"] = html("Ostrel bridge", FACT)
    model.script = answering([("search_wikipedia", {"query": "Ostrel"})])
    result = ask(search=[f"searxng={site.url}", f"wikipedia={site.url}"])
    assert result.citations[0].url == f"{site.url}/wiki/Ostrel_bridge" and not site.requests["/search"]


@pytest.mark.parametrize("flag", ["--docs=.", "--block-domain=wikipedia.org"])
def test_wikipedia_is_not_offered_where_it_is_closed(flag):
    Path("a.txt").write_text("A file.")
    assert "search_wikipedia" in cli("tools").stdout and "search_wikipedia" not in cli("tools", flag).stdout


def test_the_time_is_quoted_from_the_clock(ask, model):
    model.script = answering([("current_time", {"zone": "UTC"})])
    results = (line["result"] for line in lines_of(ask(max_rounds=1).log) if line["type"] == "tool_result")
    assert [source["title"] for result in results for source in result["sources"]] == ["Clock"]
