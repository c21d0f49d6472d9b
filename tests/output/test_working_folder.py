"""What the program leaves in a repository, and what it will not take from one."""

from pathlib import Path

import pytest

from research_agent.config.providers import DEFAULT_MODEL
from research_agent.models.local import weights
from research_agent.output.logs.writer import check_writable


@pytest.mark.parametrize("name", [DEFAULT_MODEL.removeprefix("local:"), weights.RANKER])
def test_a_folder_does_not_stand_in_for_a_default_model(home, name):
    Path(name).mkdir(parents=True)
    Path(name, "model.gguf").touch()
    assert not weights.is_downloaded(name, home / "cache") and weights.is_downloaded(f"./{name}", home / "cache")


def test_only_a_new_log_folder_is_kept_out_of_git(home):
    check_writable(home / "logs")
    check_writable(home)
    assert (home / "logs/.gitignore").read_text() == "*\n" and not (home / ".gitignore").exists()
