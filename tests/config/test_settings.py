"""Where settings come from, and how a bad one is reported."""

from pathlib import Path

import platformdirs
import pytest
from settings_table import PAGE, with_current_table

from research_agent.config.loading import load
from research_agent.core.errors import SetupError


def test_each_place_wins_over_the_next(monkeypatch):
    folder = platformdirs.user_config_path("research-agent", ensure_exists=True)
    (folder / "research-agent.toml").write_text("max_rounds=1\nmax_calls=1\nread_top=1\nconcurrency=1\nmax_tokens=1")
    Path("research-agent.toml").write_text("max_rounds=2\nmax_calls=2\nread_top=2\nconcurrency=2")
    Path(".env").write_text(
        "OTHER=x\n" + "".join(f"RESEARCH_AGENT_{n}=3\n" for n in ("MAX_ROUNDS", "MAX_CALLS", "READ_TOP"))
    )
    monkeypatch.setenv("RESEARCH_AGENT_MAX_ROUNDS", "4")
    monkeypatch.setenv("RESEARCH_AGENT_MAX_CALLS", "4")
    found = load({"max_rounds": 5})
    assert (found.max_rounds, found.max_calls, found.read_top, found.concurrency, found.max_tokens) == (5, 4, 3, 2, 1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_are_read(encoding):
    Path("research-agent.toml").write_bytes('docs = "café"\r\n'.encode(encoding))
    Path(".env").write_bytes("RESEARCH_AGENT_BLOCK_DOMAIN=https://A.example/, *.b.example\r\n".encode(encoding))
    assert (load({}).docs, load({}).block_domain) == ((Path("café"),), ("a.example", "b.example"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("research-agent.toml", "max_round = 1", "max_round in research-agent.toml is not a setting"),
        ("research-agent.toml", "MAX_COST = 1", "The nearest is max_cost;"),
        (".env", "RESEARCH_AGENT_MAX_BATCH_COSTS=5", "The nearest is RESEARCH_AGENT_MAX_BATCH_COST;"),
        (".env", "research_agent_max_cost=5", "The nearest is RESEARCH_AGENT_MAX_COST;"),
        (".env", "RESEARCHAGENT_APIKEY=5", "The nearest is RESEARCH_AGENT_API_KEY;"),
        (".env", "RESEARCH_AGENT_MAX_COST: 5", "Write it as RESEARCH_AGENT_MAX_COST=VALUE"),
        ("research-agent.toml", 'docs = "a\\u0000"', "null character"),
        ("research-agent.toml", "model = gpt", "not valid TOML"),
        ("research-agent.toml", "api_key = 'x'", "must not hold a key"),
        ("research-agent.toml", "docs = ''", "give a value"),
        ("research-agent.toml", "search = 3", "give text"),
        (".env", "RESEARCH_AGENT_MAX_SECONDS=nan", "RESEARCH_AGENT_MAX_SECONDS in .env cannot be 'nan'"),
        (".env", "RESEARCH_AGENT_SEARCH=searxng", "give a full URL"),
        (".env", "RESEARCH_AGENT_BASE_URL=http://localhost:99999", "give a full URL"),
        (".env", "RESEARCH_AGENT_BASE_URL=http://localhost:1", "needs --model"),
        (".env", "RESEARCH_AGENT_SEARCH=ddgs=http://localhost", "choose from"),
        (".env", "RESEARCH_AGENT_SINCE=31/03/2020", "give a past date"),
        (".env", "RESEARCH_AGENT_SINCE=2999", "give a past date"),
        (".env", "RESEARCH_AGENT_REGION=Germany", "give a country"),
        (".env", 'RESEARCH_AGENT_CONTACT="a@b.example\\nX: y"', "give an email address"),
        (".env", "RESEARCH_AGENT_ALLOW_PRIVATE=http://x/", "give HOST:PORT"),
    ],
)
def test_a_bad_setting_is_named_with_its_place(name, content, message, monkeypatch):
    monkeypatch.setenv("RESEARCH_AGENT_TRUST", "1")
    Path(name).write_text(content)
    with pytest.raises(SetupError, match=message):
        load({})


def test_an_unknown_variable_of_the_environment_is_an_error(monkeypatch):
    monkeypatch.setenv("RESEARCH_AGENT_Max_Cost", "5")
    with pytest.raises(
        SetupError, match="in the environment is not a setting\\. The nearest is RESEARCH_AGENT_MAX_COST;"
    ):
        load({})


def test_a_date_and_a_region_are_read_as_people_write_them():
    Path("research-agent.toml").write_text("since = 2020-03-01")
    assert {str(load({"since": typed}).since) for typed in (None, "2020-03", "2020/3/1")} == {"2020-03-01"}
    assert {load({"region": typed}).region for typed in ("gb-en", "uk-en", "en-GB", "en_gb")} == {"gb-en"}


def test_the_manual_describes_every_setting_as_the_code_does():
    page = PAGE.read_text("utf-8")
    assert page == with_current_table(page), "Run `python tests/settings_table.py`."


@pytest.mark.parametrize("text", ["", '```json\n{"mcpServers": {}}\n```'])
def test_a_file_of_mcp_servers_that_is_no_json_is_named_with_its_fix(text):
    Path("servers.json").write_text(text)
    with pytest.raises(SetupError, match=r"servers\.json is not JSON .*leave only the object"):
        load({"mcp_servers": "servers.json"})
