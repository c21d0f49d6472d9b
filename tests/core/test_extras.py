"""An install hint names the place that the project came from, never an index."""

import importlib.metadata
import json
import re
import shlex
from types import SimpleNamespace

import pytest
from conftest import ROOT

from research_agent.core.system.extras import install_hint


@pytest.mark.parametrize(
    ("origin", "ending"),
    [
        ({"url": ROOT.as_uri(), "dir_info": {"editable": True}}, ["-e", f"{ROOT}[mcp]"]),
        ({"url": ROOT.as_uri(), "dir_info": {}}, [f"{ROOT}[mcp]"]),
        (
            {"url": "https://git.example/agent", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            ["research-agent[mcp] @ git+https://git.example/agent@abc"],
        ),
        ({"url": (ROOT / "gone").as_uri(), "dir_info": {}}, [".[mcp]"]),
        (None, [".[mcp]"]),
    ],
)
def test_the_hint_follows_the_installation(monkeypatch, origin, ending):
    installed = SimpleNamespace(read_text=lambda _: origin and json.dumps(origin))
    monkeypatch.setattr(importlib.metadata, "distribution", lambda _: installed)
    assert shlex.split(install_hint("mcp"))[-len(ending) :] == ending


def test_nothing_installs_the_project_by_its_bare_name():
    for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("research_agent/**/*.py")):
        assert not re.search(r"install ['\"]?research-agent(?!(\[.*?\])? @ )", path.read_text("utf-8")), path
