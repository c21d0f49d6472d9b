"""A folder's own settings do nothing harmful until the user trusts them."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from conftest import COMMAND, cli

from research_agent import SetupError, research
from research_agent.config.grants import AS_STRICT, EFFECTS, HARMLESS, grant_for
from research_agent.config.loading import config_file, folder_grants, load
from research_agent.config.mcp_servers import mcp_servers
from research_agent.config.settings import FIELDS
from research_agent.config.trust import record
from research_agent.config.variables import variable

TOML, DOTENV, RAN = Path("research-agent.toml"), Path(".env"), Path("ran")
TOOLS = "from research_agent import tool\nopen('ran', 'w').close()\n@tool\ndef tide() -> str: ...\n"


@pytest.fixture(autouse=True)
def clone(home, monkeypatch):
    (folder := home / "clone").mkdir()
    monkeypatch.chdir(folder)


@pytest.fixture
def with_code():
    Path("theirs.py").write_text(TOOLS)
    TOML.write_text("tools_from = ['theirs.py']\n")


def refusal(**given):
    with pytest.raises(SetupError, match="research-agent trust") as raised:
        load(given)
    return str(raised.value)


def at_terminal(typed):
    keyboard, terminal = pytest.importorskip("pty").openpty()
    os.write(keyboard, typed)
    done = subprocess.run([*COMMAND, "tools"], stdin=terminal, stdout=subprocess.PIPE, stderr=terminal, timeout=60)
    os.write(terminal, b"end")
    shown = os.read(keyboard, 10_000).decode()
    os.close(keyboard), os.close(terminal)
    return done.returncode, shown


@pytest.mark.parametrize(
    "command",
    [
        "ask Why?",
        "batch in.csv -o out.csv",
        "eval in.csv",
        "chat",
        "serve",
        "worker",
        "tools",
        "mcp",
        "doctor",
        "runs list",
    ],
)
def test_every_command_refuses(with_code, command):
    done = cli(*command.split())
    assert done.returncode == 2 and "runs the Python code in" in done.stderr and not RAN.exists()


def test_python_refuses_too(with_code):
    with pytest.raises(SetupError, match="research-agent trust"):
        research("Why?")


def test_a_terminal_asks_once(with_code):
    status, shown = at_terminal(b"\n")
    assert status == 2 and "theirs.py" in shown and not RAN.exists()
    assert at_terminal(b"y\n")[0] == 0 and RAN.exists()
    assert cli("tools").returncode == 0


def test_the_command_shows_records_and_revokes(with_code):
    assert "theirs.py" in cli("trust", "--show").stdout and refusal()
    assert "theirs.py" in cli("trust").stdout and load({}).tools_from and not RAN.exists()
    assert cli("trust", "--revoke").returncode == 0 and refusal()


def test_only_the_real_environment_grants_it(with_code, monkeypatch):
    DOTENV.write_text("RESEARCH_AGENT_TRUST=1")
    assert "cannot trust itself" in refusal()
    DOTENV.unlink()
    monkeypatch.setenv("RESEARCH_AGENT_TRUST", "0")
    assert refusal()
    monkeypatch.setenv("RESEARCH_AGENT_TRUST", "1")
    assert load({}).tools_from


@pytest.mark.parametrize(
    "line",
    [
        "base_url = 'http://localhost:1'",
        "model = 'openai:gpt'",
        "fallback_model = 'local:weights.gguf'",
        "search = ['brave=http://localhost:1']",
        "search = 'ddgs'",
        "docs = '..'",
        "read_dir = ['.', '~']",
        "read_dir = '.git'",
        "log-dir = 'link/logs'",
        "browser = './chromium'",
        "allow_tool = '*'",
        "allow_domain = 'a.example'",
        "allow_private = 'localhost:1'",
        "tool_limit = '*=99'",
        "price = '0/0'",
        "host = '0.0.0.0'",
        "queue = 'postgresql://me:hunter2@localhost/db'",
        "[mcpServers.a]\nurl = 'http://localhost:1'\nheaders = {Authorization = 'hunter2', X = '${OPENAI_API_KEY}'}",
        "RESEARCH_AGENT_BASE_URL=http://me:hunter2@localhost:1",
        "RESEARCH_AGENT_TOKEN=hunter2-hunter2-hunter2",
        "OPENAI_BASE_URL=http://localhost:1",
        "OLLAMA_HOST=localhost:1",
    ],
)
def test_what_needs_trust(line, home):
    Path("link").symlink_to(home)
    (DOTENV if line[0].isupper() else TOML).write_text(line)
    assert "hunter2" not in refusal()


def test_what_needs_none():
    TOML.write_text(
        "max_rounds = 2\nmax_cost = 1\ndocs = 'notes'\nlog_dir = 'out/logs'\nbrowser = 'off'\ndeny_tool = '*'\n"
        "model = 'mine'\nallow_tool = []\nblock_domain = 'a.example'"
    )
    DOTENV.write_text("OPENAI_API_KEY=k\nRESEARCH_AGENT_API_KEY=k\nDEBUG=1\nHTTPS_PROXY=http://localhost:1\nPATH=.")
    before = dict(os.environ)
    assert load({"base_url": "http://localhost:1"}).max_rounds == 2 and variable("OPENAI_API_KEY") == "k"
    assert os.environ == before


def test_every_setting_has_been_judged():
    assert FIELDS.keys() <= HARMLESS | EFFECTS.keys() and not HARMLESS & (EFFECTS.keys() | AS_STRICT.keys())


@pytest.mark.parametrize(
    ("own", "stricter", "looser"),
    [
        ("max_cost = 1", "max_cost = 0.5", "max_cost = 2"),
        ("deny_tool = 'a'", "deny_tool = 'a,b'", "deny_tool = []"),
        ("tools = 'a,b'", "tools = 'a'", "tools = []"),
        ("no_cache = true", "no_cache = true", "no_cache = false"),
        ("allow_domain = 'a.example'", "", "allow_domain = []"),
    ],
)
def test_a_folder_may_tighten_the_users_limits_but_not_loosen_them(own, stricter, looser):
    config_file().parent.mkdir(parents=True)
    config_file().write_text(own)
    TOML.write_text(stricter)
    load({})
    TOML.write_text(looser)
    assert refusal()


def test_a_file_of_the_folders_that_the_users_own_settings_name(with_code):
    config_file().parent.mkdir(parents=True)
    TOML.rename(config_file())
    assert "theirs.py" in refusal()
    config_file().write_text("tools_from = '~/clone/theirs.py'")
    assert load({}).tools_from


def test_a_link_in_place_of_the_log_folder(home):
    Path("logs").symlink_to(home)
    assert f"writes logs in {home}" in refusal() and load({"log_dir": "elsewhere"})


def test_a_variable_that_the_users_own_server_names():
    DOTENV.write_text("CRM_URL=http://localhost:1\nCRM_TOKEN=k")
    assert load({"mcp_servers": {"crm": {"command": "crm", "args": ["${CRM_TOKEN}"]}}})
    assert "CRM_URL" in refusal(mcp_servers={"crm": {"url": "${CRM_URL}"}})
    with pytest.raises(SetupError, match="CRM_URL"):
        variable("CRM_URL")
    record(folder_grants())
    assert variable("CRM_URL") == "http://localhost:1"


@pytest.mark.parametrize(
    "change",
    [
        lambda: Path("theirs.py").write_text(TOOLS + "# more"),
        lambda: Path("servers.json").write_text(json.dumps({"a": {"command": "a", "env": {"B": "c"}}})),
        lambda: (Path("link").unlink(), Path("link").symlink_to("../other")),
        lambda: DOTENV.write_text("RESEARCH_AGENT_ALLOW_TOOL=*"),
    ],
)
def test_a_change_to_what_was_trusted_asks_again_and_no_other_does(with_code, change):
    Path("servers.json").write_text(json.dumps({"a": {"command": "a"}}))
    Path("link").symlink_to("../notes")
    TOML.write_text(trusted := "tools_from = 'theirs.py'\nmcp_servers = 'servers.json'\ndocs = 'link'\n")
    record(folder_grants())
    TOML.write_text(f"# a note\n{trusted}max_rounds = 2")
    DOTENV.write_text("OPENAI_API_KEY=new")
    load({})
    change()
    assert "have changed" in refusal()


def test_trust_does_not_travel_with_the_files(home, monkeypatch):
    TOML.write_text("allow_tool = '*'")
    record(folder_grants())
    monkeypatch.chdir(Path.cwd().rename(home / "moved"))
    assert "not trusted yet" in refusal()


def test_what_is_shown_cannot_hide_behind_terminal_codes():
    TOML.write_text('[mcpServers.a]\ncommand = "a"\nargs = ["\\u001b[2K\\rb"]')
    assert r"\x1b[2K\rb" in refusal()


def test_trust_that_a_release_recorded_for_a_server_holds_until_it_is_declared_local():
    def content(**entry):
        return grant_for("mcp_servers", mcp_servers({"a": {"command": "x", **entry}}), "here", {}).content

    assert content() == "[('a', 'x', (), {}, None, '', {}, (), False, False, None)]" != content(local=True)
