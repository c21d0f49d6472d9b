"""The offer of --contact at the first run in a terminal."""

import pytest
from conftest import cli
from models.test_providers import at_terminal
from servers import FACT, QUESTION, as_json

from research_agent.config.loading import config_file, load


@pytest.fixture
def command(site, model):
    def api(handler):
        site.agents.append(handler.headers["User-Agent"])
        return as_json({"query": {"search": [{"title": "Ostrel"}]}})

    site.agents = []
    site.pages |= {"/w/api.php": api, "/wiki/Ostrel": FACT}
    wiring = [f"--base-url={model.url}", f"--search=wikipedia={site.url}", f"--allow-private={site.address}"]
    return [QUESTION, "--model=scripted", *wiring]


def test_a_contact_is_asked_for_once_and_then_sent(command, site):
    code, shown = at_terminal(command, b"yes\no'hara@example.org\n")
    assert code == 0 and "sent to every site" in shown and "Type an email address" in shown
    assert load({}).contact == "o'hara@example.org" and site.agents[0].endswith("(+o'hara@example.org)")
    code, shown = at_terminal(command, b"\n")
    assert code == 0 and "Contact [none]" not in shown


def test_no_is_remembered_and_nothing_is_made_up(command, site):
    assert ["Contact [none]" in at_terminal(command, b"\n")[1] for _ in range(2)] == [True, False]
    assert load({}).contact is None and "(" not in site.agents[0]


def test_with_no_terminal_nothing_is_asked(command):
    done = cli(*command)
    assert done.returncode == 0 and "Contact" not in done.stderr and not config_file().parent.exists()
